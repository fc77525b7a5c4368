"""A study: a paper's figures, and its claims as tests of our results. docs/studies.md is its reference."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, PlainValidator, model_validator
from typing_extensions import Self

from pqlab.config import files
from pqlab.config.claims import Claim, Limit, Selector, parse_limit, parse_selector
from pqlab.config.validation import Model, Share
from pqlab.model.errors import suggest

JOB = "study "  # begins the name of the provenance in which a run keeps its study's file

_Selector = Annotated[Selector, PlainValidator(parse_selector)]


class PublishedFigure(Model):
    """A number that the paper gives. With `against` it is the ratio of ÷ against."""

    name: str = Field(min_length=1)
    where: str  # in the paper
    value: Annotated[Limit, PlainValidator(parse_limit)]
    of: _Selector  # our results of the same thing
    against: _Selector | None = None
    detail: str | None = None  # ours is this exact detail of those results, in place of their value

    @model_validator(mode="after")
    def _says_what_it_is_of(self) -> Self:
        for key in ("subject", "metric"):
            if not isinstance(self.of.get(key), str):
                raise ValueError(f'"of" needs one {key}')
        if self.against and self.value.unit:
            raise ValueError('with "against", the value is a plain number for of ÷ against')
        return self

    def claim(self, near: float) -> Claim:
        """That ours is the published figure, to within this share of it."""
        low, high = (f"{self.value.value * share}{self.value.unit or ''}" for share in (1 - near, 1 + near))
        stated = {"name": self.name, "of": self.of, "against": self.against}
        return Claim.model_validate(stated | {"at_least": low, "at_most": high})


class PublishedTable(Model):
    """Figures as the paper lays them out. The report puts our row under each of its rows."""

    name: str = Field(min_length=1)
    where: str
    columns: tuple[str, ...] = Field(min_length=1)
    rows: tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...]  # a name, then figures, or "" for none

    @model_validator(mode="after")
    def _fills_its_columns(self) -> Self:
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("two of its columns have one name")
        for name, *cells in self.rows:
            if len(cells) != len(self.columns):
                raise ValueError(
                    f'the row "{name}" has {len(cells)} figures, for {len(self.columns)} columns'
                )
        return self

    @property
    def figures(self) -> tuple[str, ...]:
        return tuple(name for _, *cells in self.rows for name in cells if name)


class PaperTest(Claim):
    name: str = "test"


class PaperClaim(Model):
    name: str = Field(min_length=1)
    where: str
    figures: tuple[str, ...] = ()  # Ours must be `near` each of these,
    near: Annotated[Share, Field(gt=0, lt=1)] | None = None
    test: tuple[PaperTest, ...] = ()  # and all of these must hold.
    given: _Selector | None = None  # Only such results can judge it.
    needs: str | None = None  # what a run lacked, if it has none
    unusable: str | None = None  # why the paper gives nothing to test
    note: str = ""

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if bool(self.figures) != bool(self.near):
            raise ValueError('"figures" and "near" go together')
        if self.unusable and (self.figures or self.test or self.needs):
            raise ValueError('a claim that is "unusable" has nothing to test, and needs nothing')
        if not (self.unusable or self.figures or self.test or self.needs):
            raise ValueError('give "figures" and "near", a "test", "needs" or "unusable"')
        if any(test.against == "baseline" for test in self.test):
            raise ValueError("a study is judged within one run, so it has no baseline")
        return self


class Study(Model):
    title: str = Field(min_length=1)
    citation: str = Field(min_length=1)
    note: str = ""
    figure: dict[str, PublishedFigure] = Field(default_factory=dict)
    table: tuple[PublishedTable, ...] = ()
    claim: tuple[PaperClaim, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_its_figures(self) -> Self:
        named = {f"claim {n}": claim.figures for n, claim in enumerate(self.claim, start=1)}
        named |= {f"table {n}": table.figures for n, table in enumerate(self.table, start=1)}
        for place, names in named.items():
            for name in names:
                if name not in self.figure:
                    raise ValueError(f'{place}: unknown figure "{name}". {suggest(name, self.figure)}')
        return self


def load(path: Path) -> Study:
    return files.load(path, Study)
