"""The one way in which a TOML file is found, read and validated."""

import tomllib
import typing
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from pqlab import paths, units
from pqlab.config import reading
from pqlab.errors import InputError, suggest, unknown

MAX_BYTES = 1_000_000


class Model(BaseModel):
    """A table of a file. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _quantity(unit: str) -> Callable[[Any], float]:
    def parse(written: Any) -> float:
        try:
            return units.parse_quantity(str(written), unit)
        except InputError as error:
            raise ValueError(str(error)) from None

    return parse


BitRate = Annotated[float, BeforeValidator(_quantity("bit/s"))]
Seconds = Annotated[float, BeforeValidator(_quantity("s"))]
Bytes = Annotated[float, BeforeValidator(_quantity("B"))]
Share = Annotated[float, BeforeValidator(_quantity("ratio"))]

M = TypeVar("M", bound=Model)


def shipped_names(folder: str, suffix: str) -> dict[str, Path]:
    """The files of one kind that come with pqlab, by name."""
    return {path.stem: path for path in sorted(paths.shipped(folder).glob(f"*{suffix}"))}


def find(what: str, name: str, shipped: dict[str, Path]) -> Path:
    """The shipped file with this name, in any letter case, or else the user's own file at this path."""
    for known, path in shipped.items():
        if known.casefold() == name.casefold():
            return path
    if Path(name).exists():
        return Path(name)
    if "/" in name or Path(name).suffix in (".toml", ".robot"):
        raise InputError(f"{name}: there is no such {what} file.")
    raise unknown(what, name, shipped)


def read_table(path: Path) -> dict[str, Any]:
    try:
        # An example that is copied from a web page has such spaces, and no editor shows them.
        table = tomllib.loads(reading.read_text(path, MAX_BYTES).replace("\N{NO-BREAK SPACE}", " "))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None
    except RecursionError:
        raise reading.too_deep(path) from None
    except ValueError:
        raise InputError(f"{path}: it has a number with thousands of digits.") from None
    reading.check_depth(path, table)
    return table


def load(path: Path, model: type[M]) -> M:
    table = read_table(path)
    try:
        return model.model_validate(table)
    except ValidationError as error:
        problems = error.errors()
        # A mistyped key is also a missing one, and the first is the more helpful message.
        mistyped = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        raise InputError("\n".join(_explain(path, model, p) for p in mistyped or problems)) from None


def _explain(path: Path, model: type[Model], problem: Any) -> str:
    location = problem["loc"]
    if problem["type"] == "extra_forbidden":
        keys = _keys_at(model, location[:-1])
        return f'{_place(path, location[:-1])}: unknown key "{location[-1]}". {suggest(location[-1], keys)}'
    if problem["type"] == "missing":
        return f'{_place(path, location[:-1])}: the key "{location[-1]}" is missing.'
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] != "value_error":
        message = f"{message[0].lower()}{message[1:]}, not {problem['input']!r:.60}"
    return f"{_place(path, location)}: {message}{'' if message.endswith('?') else '.'}"


def _place(path: Path, location: Sequence[str | int]) -> str:
    """`my.toml, layer 2, ppk`: people count from one."""
    return str(path) + "".join(f" {part + 1}" if isinstance(part, int) else f", {part}" for part in location)


def _keys_at(model: type[Model], location: Sequence[str | int]) -> list[str]:
    models = [model]
    for part in location:
        # A part that is no field is an index, a user's own name for a table, or a union's tag.
        fields = [f for m in models for name, f in m.model_fields.items() if part == (f.alias or name)]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [field.alias or name for m in models for name, field in m.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[Model]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
