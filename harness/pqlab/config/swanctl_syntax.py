"""The syntax of strongswan.conf and swanctl.conf. The files hold secrets, so no error quotes them."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pqlab.config import files, reading
from pqlab.model.errors import InputError

MAX_FILES = 2_000  # that one file includes
MAX_SECTIONS = 100_000  # with all references followed

Settings = dict[str, "str | Settings"]

_NAME = r'[^#{}:.,="\s]+'
_BLANK = r"\s*(?:#.*(?!.)\s*)*"
_PATH = rf"{_NAME}(?:\.{_NAME})*"
_STRING = r'"[^\\"]*(?:\\[\s\S][^\\"]*)*"'
_BARE = r'[^#}"\n]*'
_REFERENCES = rf":{_BLANK}(?P<references>{_PATH}(?:{_BLANK},{_BLANK}{_PATH})*){_BLANK}"
_STATEMENT = re.compile(
    r"(?P<end>\})"
    rf'|include[\t ]+(?![\t =])(?P<pattern>{_STRING}|(?:\\["#}} ]|[^"#}}\s])+)'
    rf"|(?P<key>{_NAME})[\t ]*=(?P<value>{_BARE}(?:{_STRING}{_BARE})*)(?![^#}}\n])"
    rf"|(?P<section>{_NAME}){_BLANK}(?:{_REFERENCES})?\{{"
)
_VALUE_PART = re.compile(rf'{_STRING}|[^"\t ]+')
_SKIP = re.compile(_BLANK)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}


@dataclass(eq=False)
class _Section:
    values: dict[str, str | None] = field(default_factory=dict)  # None clears one that it would inherit
    sections: dict[str, "_Section"] = field(default_factory=dict)
    references: list[str] = field(default_factory=list)


def read(path: Path) -> Settings:
    """With its includes read and its references followed. Keys are in lower case."""
    reader = _Reader(path)
    reader.add(path, reader.root, 0)
    return reader.merged([reader.root], 0)


def written(settings: Settings) -> str:
    return "".join(_lines(settings))


def sections(settings: Settings, name: str) -> Settings:
    """The section of this name in any letter case, or an empty one."""
    found = (inner for key, inner in settings.items() if key.casefold() == name)
    return next((inner for inner in found if isinstance(inner, dict)), {})


def _lines(settings: Settings) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from (f"{name} {{\n", *_lines(value), "}\n")
        else:
            escaped = re.sub(r'["\\]', r"\\\g<0>", value).replace("\n", r"\n").replace("\r", r"\r")
            yield f'{name} = "{escaped}"\n'


def _unquoted(part: str) -> str:
    if not part.startswith('"'):
        return part
    return re.sub(r"\\([\s\S])", lambda escape: _ESCAPES.get(escape[1], escape[1]), part[1:-1])


class _Reader:
    def __init__(self, path: Path) -> None:
        self.root, self._path = _Section(), path
        self._files = self._sections = 0

    def add(self, path: Path, into: _Section, depth: int) -> None:
        self._files += 1
        if self._files > MAX_FILES:
            raise InputError(f"{self._path}: it includes over {MAX_FILES:,} files.")
        if depth > reading.MAX_DEPTH:
            raise InputError(f"{path}: its includes go round in a circle.")
        text = reading.read_text(path, files.MAX_BYTES)
        opened: list[tuple[_Section, int]] = [(into, 0)]
        position = 0

        def fault(at: int, cause: str) -> InputError:
            line = text.count("\n", 0, at) + 1
            return InputError(f"{path}, line {line}: not a valid swanctl.conf: {cause}.")

        while (blanks := _SKIP.match(text, position)) and (position := blanks.end()) < len(text):
            current, found = opened[-1][0], _STATEMENT.match(text, position)
            if not found:
                raise fault(position, "expected `name = value` with its quotes closed, `name {` or `}`")
            if found["end"]:
                opened.pop()
                if not opened:
                    raise fault(position, "this } closes no section")
            elif found["pattern"]:
                for included in _matching(path, found["pattern"]):
                    self.add(included, current, depth + 1)
            elif found["key"]:
                parts = _VALUE_PART.findall(found["value"])
                current.values[found["key"].casefold()] = " ".join(map(_unquoted, parts)) if parts else None
            else:
                inner = current.sections.setdefault(found["section"], _Section())
                inner.references += re.findall(_PATH, re.sub("#.*", "", found["references"] or ""))
                opened.append((inner, position))
            position = found.end()
        if len(opened) > 1:
            raise fault(opened[-1][1], "the section that starts here has no }")

    def merged(self, alike: Sequence[_Section], depth: int) -> Settings:
        """Of sections that have one name. What a section says itself comes before what it inherits."""
        self._sections += 1
        if depth > reading.MAX_DEPTH:
            raise reading.too_deep(self._path)
        if self._sections > MAX_SECTIONS:
            raise InputError(f"{self._path}: it has over {MAX_SECTIONS:,} sections.")
        values: dict[str, str | None] = {}
        inner: dict[str, list[_Section]] = {}
        for section in self._with_inherited(alike):
            values |= {key: value for key, value in section.values.items() if key not in values}
            for name, each in section.sections.items():
                inner.setdefault(name, []).append(each)
        settings: Settings = {key: value for key, value in values.items() if value is not None}
        return settings | {name: self.merged(some, depth + 1) for name, some in inner.items()}

    def _with_inherited(self, own: Sequence[_Section]) -> list[_Section]:
        found: dict[_Section, None] = {}
        waiting = list(reversed(own))
        while waiting:
            if (section := waiting.pop()) not in found:
                found[section] = None
                waiting += filter(None, map(self._referenced, reversed(section.references)))
        return list(found)

    def _referenced(self, reference: str) -> _Section | None:
        """As in strongSwan, a reference that leads nowhere is passed over."""
        section: _Section | None = self.root
        for name in reference.split("."):
            section = section.sections.get(name) if section else None
        return section


def _matching(path: Path, written_pattern: str) -> list[Path]:
    is_quoted = written_pattern.startswith('"')
    pattern = _unquoted(written_pattern) if is_quoted else re.sub(r'\\(["#} ])', r"\1", written_pattern)
    found = (path.parent / name for name in sorted(glob.glob(pattern, root_dir=path.parent)))  # noqa: PTH207
    return [each for each in found if each.is_file()]
