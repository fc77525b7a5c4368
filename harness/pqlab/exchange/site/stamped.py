"""A site's files. The first line of each says what it was made from, and shows that it is still ours.

There is no list of them that could get out of step, so a site that was interrupted is simply written again.
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pqlab.files import outputs

_COMMENTS = {".html": "<!-- {} -->", ".js": "/* {} */"}
_STAMP = re.compile(rb"(?:<!--|/\*) pqlab site: of (\w+), from (\w+), content (\w+) ")
_LONGEST_STAMP = 200


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Stamp:
    subject: str  # tells one database's run 12 from another's
    inputs: str
    content: str


@dataclass(frozen=True)
class SiteFile:
    name: str  # within the site
    inputs: str  # a digest of all that it shows. While that stays, the file is not written again.
    make: Callable[[], str]
    subject: str = "all"

    def is_current(self, folder: Path) -> bool:
        stamp = stamp_of(folder / self.name)
        return stamp is not None and stamp.inputs == self.inputs

    def write(self, folder: Path) -> None:
        text = self.make()
        content = _content(self.name, text.encode(errors="replace"))
        stamp = f"pqlab site: of {self.subject}, from {self.inputs}, content {content}"
        outputs.write(folder / self.name, f"{_COMMENTS[Path(self.name).suffix].format(stamp)}\n{text}")


def stamp_of(path: Path) -> Stamp | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        found = _STAMP.match(file.readline(_LONGEST_STAMP))
    return Stamp(*(part.decode() for part in found.groups())) if found else None


def is_ours(folder: Path, name: str) -> bool:
    """Not if someone has edited it, or copied it to this name."""
    if not (stamp := stamp_of(folder / name)):
        return False
    return stamp.content == _content(name, (folder / name).read_bytes().partition(b"\n")[2])


def _content(name: str, data: bytes) -> str:
    """Git may change the ends of lines."""
    return hashlib.sha256(name.encode(errors="replace") + data.replace(b"\r", b"")).hexdigest()[:24]
