"""What every table that users write is checked by, and the one way in which its faults are put into words."""

import re
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from pqlab.model import units
from pqlab.model.errors import InputError, suggest

M = TypeVar("M", bound=BaseModel)
_MOST_PROBLEMS = 10


class Model(BaseModel):
    """A table of a file, or a command's options. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _parsed_by(parse: Callable[..., float], *unit: str) -> BeforeValidator:
    def number(written: Any) -> float:
        try:
            return parse(str(written), *unit)
        except InputError as error:
            raise ValueError(str(error)) from None

    return BeforeValidator(number)


BitRate = Annotated[float, _parsed_by(units.parse_quantity, "bit/s")]
Seconds = Annotated[float, _parsed_by(units.parse_quantity, "s")]
Bytes = Annotated[float, _parsed_by(units.parse_quantity, "B")]
Share = Annotated[float, _parsed_by(units.parse_quantity, "ratio")]
PlainSeconds = Annotated[float, _parsed_by(units.parse_seconds)]  # where a number with no unit will do


def validated(model: type[M], table: object, source: object = "", *, noun: str = "key") -> M:
    """`source` is where the table is from, such as its file."""
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise explained(error, source, model, noun) from None


def explained(
    error: ValidationError, source: object, model: type[BaseModel] = BaseModel, noun: str = "key"
) -> InputError:
    """A line for each problem, such as `my.toml, layer 2: unknown key "rotat". Did you mean "rotate"?`."""
    problems = error.errors()
    # A mistyped key is also a missing one, and the first is the more helpful message.
    mistyped = [problem for problem in problems if problem["type"] == "extra_forbidden"]
    lines = []
    for problem in (mistyped or problems)[:_MOST_PROBLEMS]:
        location, cause = problem["loc"], problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            location, name = location[:-1], str(location[-1])
            cause = f'unknown {noun} "{name}". {suggest(name, _keys_at(model, location))}'
        elif problem["type"] == "missing":
            location, cause = location[:-1], f'the {noun} "{location[-1]}" is missing'
        elif problem["type"] != "value_error":
            cause = f"{cause[0].lower()}{cause[1:]}, not {problem['input']!r:.60}"
        if problem["type"] == "literal_error":
            hint = suggest(str(problem["input"]), re.findall(r"'(.+?)'", problem["ctx"]["expected"]))
            cause += f". {hint}" if hint.endswith("?") else ""  # The choices are listed already.
        sentence = cause if cause.endswith(("?", ".")) else f"{cause}."
        place = _place(source, location)
        lines.append(f"{place}: {sentence}" if place else sentence)
    return InputError("\n".join(lines))


def _place(source: object, location: Sequence[str | int]) -> str:
    """`my.toml, layer 2, ppk`: people count from one."""
    parts = (f" {part + 1}" if isinstance(part, int) else f", {part}" for part in location)
    return (str(source) + "".join(parts)).removeprefix(", ")


def _keys_at(model: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    models = [model]
    for part in location:
        # A part that is no field is an index, a user's own name for a table, or a union's tag.
        fields = [f for m in models for name, f in m.model_fields.items() if part == (f.alias or name)]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [field.alias or name for m in models for name, field in m.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
