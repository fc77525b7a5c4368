"""A JSON file of vectors, before its format is known."""

import hashlib
from pathlib import Path
from typing import Any

from pqlab.config import reading


def parse(path: Path, text: str) -> tuple[str, list[dict[str, Any]]]:
    """The SHA-256 of the text, and the objects at its top: one, or those of the ACVP server's array."""
    document = reading.parse_json(path, text)
    elements = document if isinstance(document, list) else [document]
    elements = [inner for one in elements for inner in (one if isinstance(one, list) else [one])]
    return hashlib.sha256(text.encode()).hexdigest(), [one for one in elements if isinstance(one, dict)]


def read(path: Path) -> tuple[str, list[dict[str, Any]]]:
    return parse(path, reading.read_data(path))
