"""How a field of a measurement's options is written on the command line.

Options are declared once, as a `Model`. The command, the keyword and the Python API all go through it.
"""

from dataclasses import dataclass
from typing import Any

from pydantic import BeforeValidator

from pqlab.config.validation import M, validated


@dataclass(frozen=True)
class Argument:
    help: str
    metavar: str | None = None
    is_needed: bool = False  # on the command line, though a keyword may leave it out


@dataclass(frozen=True)
class Flag:
    """A field that is a list takes it once for each item, and a bool takes no value."""

    metavar: str | None
    help: str
    name: str | None = None  # by default the field's, as in `--time-limit`


def split(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _listed(given: Any) -> Any:
    return split(given) if isinstance(given, str) else given


Commas = BeforeValidator(_listed)  # A list may also be one text, with commas.


def parse(model: type[M], **given: object) -> M:
    """None, an empty text and an empty list all mean the default."""
    stated = {name: value for name, value in given.items() if value not in (None, "", [], ())}
    return validated(model, stated, noun="option")
