"""Finds the absolute paths in a text. Any part of one may be someone's name."""

import re
from collections.abc import Collection, Iterator

# To the next blank, quote or bracket of markup. "O'Brien" and "Jane Doe/" are parts of a path.
_REST = r"""(?:[^\s"'`<>|:]|:(?![\d/\s]|$)|'(?=\w)| (?=[A-Z][\w'-]*[/\\]))*"""
_BEGINS = r"(?:(?<![\w./*<>)\]}%~])|(?<=\\[nt]))"
_FLAG = r"(?<![\w-])-[A-Za-z]+"  # such as -I and -isystem
_PATTERNS = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"(?:{_BEGINS}|{_FLAG}|\b(?:file|unix)://)(?P<path>/[\w.]{_REST})",
        r"""(?<!\w)(["'`])(?P<path>/[\w.][^\n"'`:]*/[^\n"'`:]*)\1""",
        rf"""\b[a-z]+://[^/\s"']+/(?P<path>[\w.~]{_REST})""",  # on another machine
        rf"(?<![\w\\])(?P<path>(?:[A-Za-z]:[\\/](?!/)|\\\\\w+\\)\\?\w{_REST})",  # on Windows
    )
)
# A path that climbs this far may spell out most of an absolute one.
_CLIMBING = re.compile(rf"(?<![\w./])(?P<path>(?:\.\./){{2,}}{_REST})")
_WHOLE = re.compile(r"(?:^|(?<=[@=]))/[\w.](?:(?! -|: | /).)*$")
_SENTENCE_MARKS = ".,;)]}"
_SHORTEST = len("/tmp")  # "/s" is of a unit.


def whole(value: str) -> str | None:
    """The path with which a setting or a command's argument ends, blanks and all."""
    found = _WHOLE.search(value)
    return found[0] if found else None


def spans(text: str, known: Collection[str] = ()) -> Iterator[tuple[int, int]]:
    """They may overlap. `known` are paths with blanks in them, whose end no pattern could tell."""
    if "/" not in text and "\\" not in text:
        return
    own = [re.compile(f"(?P<path>{re.escape(path)}{_REST})") for path in known if path in text]
    for pattern in (*_PATTERNS, *own, _CLIMBING):
        for match in pattern.finditer(text):
            path = match["path"].rstrip(_SENTENCE_MARKS)
            is_one_part = path.rfind("/") == 0
            if is_one_part and (len(path) < _SHORTEST or path[1:].isdigit()):
                continue  # It is a division.
            yield match.start("path"), match.start("path") + len(path)
