"""A claims file: what should be true of a run's results."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, model_validator
from typing_extensions import Self

from pqlab.config import files
from pqlab.config.validation import Model, Share, validated
from pqlab.model import units
from pqlab.model.errors import InputError

Wanted = str | float | bool
Selector = dict[str, Wanted | list[Wanted]]  # a list means any of its values


@dataclass(frozen=True)
class Limit:
    value: float  # in base units
    unit: str | None  # None for a plain number


def parse_selector(written: Any) -> Selector:
    if not isinstance(written, dict) or not written:
        raise ValueError('write a table that selects results, such as { subject = "ppk" }')
    for key, value in written.items():
        values = value if isinstance(value, list) else [value]
        if not values or not all(isinstance(each, str | int | float) for each in values):
            hint = (
                " Write a key of params directly in the selector, as you would a column."
                if key == "params"
                else ""
            )
            raise ValueError(f'"{key}" takes a text, a number, or a list of them.{hint}')
    return written


def _against(written: Any) -> Selector | Literal["baseline"]:
    if not isinstance(written, str):
        return parse_selector(written)
    if written.strip().casefold() != "baseline":
        raise ValueError(f'write "baseline", or a table of changes, such as {{ subject = "{written}" }}')
    return "baseline"


def parse_limit(written: Any) -> Limit:
    try:
        return Limit(*units.split_quantity(str(written)))
    except InputError as error:
        raise ValueError(str(error)) from None


class Claim(Model):
    name: str = Field(min_length=1)
    of: Annotated[Selector, PlainValidator(parse_selector)]
    against: Annotated[Selector | Literal["baseline"], PlainValidator(_against)] | None = None
    within: Share | None = None
    at_least: Annotated[Limit, PlainValidator(parse_limit)] | None = None
    at_most: Annotated[Limit, PlainValidator(parse_limit)] | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.within is None) == (not self.limits):
            raise ValueError('give either "within", or one or both of "at_least" and "at_most"')
        if self.within is not None and self.against is None:
            raise ValueError('"within" needs "against", which names the result to compare with')
        if self.against is not None and any(limit.unit for limit in self.limits):
            raise ValueError(
                'with "against", a limit is a plain number such as 1.05, which applies to "of"'
                ' divided by "against"'
            )
        if len({limit.unit for limit in self.limits if limit.value}) > 1:
            raise ValueError('"at_least" and "at_most" have different units')
        if self.low > self.high:
            raise ValueError('"at_least" is above "at_most", so nothing could satisfy it')
        return self

    @property
    def limits(self) -> list[Limit]:
        return [limit for limit in (self.at_least, self.at_most) if limit]

    @property
    def low(self) -> float:
        if self.within is not None:
            return 1 - self.within
        return self.at_least.value if self.at_least else -math.inf

    @property
    def high(self) -> float:
        if self.within is not None:
            return 1 + self.within
        return self.at_most.value if self.at_most else math.inf


class _File(Model):
    description: str = ""
    claim: list[Claim] = Field(min_length=1)


def shipped() -> dict[str, Path]:
    return files.shipped_names("suites", ".toml")


def find(name: str) -> Path:
    return files.find("claims", name, shipped())


def load(path: Path) -> list[Claim]:
    return files.load(path, _File).claim


def make(**keys: Any) -> Claim:
    """A claim that comes from no file, such as a keyword's."""
    return validated(Claim, keys)
