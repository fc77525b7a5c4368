"""A bundle's list of its files, with their hashes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from pqlab import __version__
from pqlab.builds.contents import file_hash
from pqlab.config import reading
from pqlab.config.validation import validated
from pqlab.model.errors import InputError

NAME, DATABASE = "manifest.json", "results.db"
_FORMAT = 1
LAYOUT = 2  # of the figures and tables. In layout 1, a table's CSV had the words of its cells.
_MAX_BYTES = 10_000_000


class Manifest(BaseModel):
    format: int = _FORMAT
    layout: int = 1
    pqlab: str
    runs: list[int]
    drawn_with: dict[str, str] = {}
    files: dict[str, str]  # SHA-256, by path within the bundle


def hashes(folder: Path) -> dict[str, str]:
    """Of all that is there but the manifest and hidden files, such as git's. A link or a pipe is not read."""
    return {
        path.relative_to(folder).as_posix(): file_hash(path) if _is_plain(path) else ""
        for path in sorted(folder.rglob("*"))
        if path != folder / NAME and (path.is_symlink() or not path.is_dir())
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    }


def write(folder: Path, run_ids: Sequence[int], drawn_with: Mapping[str, str]) -> None:
    runs, files = list(run_ids), hashes(folder)
    made = Manifest(layout=LAYOUT, pqlab=__version__, runs=runs, drawn_with=dict(drawn_with), files=files)
    (folder / NAME).write_text(json.dumps(made.model_dump(), indent=1) + "\n", encoding="utf-8")


def read(folder: Path) -> Manifest:
    path = folder / NAME
    if not _is_plain(path):
        raise InputError(f"{folder}: it has no {NAME}, so it is not a bundle. `pqlab publish` writes one.")
    table = reading.parse_json(str(path), reading.read_text(path, _MAX_BYTES))
    if isinstance(table, dict) and table.get("format", _FORMAT) != _FORMAT:
        raise InputError(
            f"{path}: it has format {table['format']!r:.20}, and pqlab {__version__} reads {_FORMAT}."
            " Upgrade pqlab."
        )
    return validated(Manifest, table, path)


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
