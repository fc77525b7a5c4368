"""The one way in which a TOML file is found, read and validated."""

from pathlib import Path
from typing import Any

import tomli

from pqlab.config import reading
from pqlab.config.validation import M, validated
from pqlab.files import paths
from pqlab.model.errors import InputError, unknown

MAX_BYTES = 1_000_000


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
        table = tomli.loads(reading.read_text(path, MAX_BYTES).replace("\N{NO-BREAK SPACE}", " "))
    except tomli.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None
    except RecursionError:
        raise reading.too_deep(path) from None
    except ValueError:
        raise InputError(f"{path}: it has a number with thousands of digits.") from None
    reading.check_depth(path, table)
    return table


def load(path: Path, model: type[M]) -> M:
    return validated(model, read_table(path), path)
