"""Rows of verdicts, for a CI system: JUnit XML, and Markdown for a pull request."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from pqlab import outputs
from pqlab.gate.verdicts import Judgement

FAILING = ("fails", "slower", "invalid", "failed")
_SKIPPED = ("skipped", "added", "removed")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$!#]")
_WRAPPER = textwrap.TextWrapper(
    100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False, break_long_words=False
)


class Row(NamedTuple):
    """Any verdict that is not failing, skipped or `inconclusive` passes: holds, same, faster."""

    name: str
    verdict: str
    text: str
    lacks_results: bool = False  # Then it does not pass even where an inconclusive verdict is allowed.


def row_of(judgement: Judgement) -> Row:
    return Row(judgement.claim.name, judgement.verdict, judgement.text, judgement.lacks_results)


def exit_status(rows: Sequence[Row], *, allow_inconclusive: bool = False) -> int:
    if any(row.verdict in FAILING or (row.verdict == "removed" and row.lacks_results) for row in rows):
        return 1
    open_rows = [row for row in rows if row.verdict == "inconclusive"]
    return 3 if any(row.lacks_results or not allow_inconclusive for row in open_rows) else 0


def as_text(rows: Sequence[Row]) -> str:
    """For the terminal. A command in backquotes is never broken over two lines."""
    lines = []
    for row in rows:
        lines.append(f"{row.verdict.upper()}  {row.name}")
        for line in row.text.splitlines():
            whole = re.sub("`[^`]*`", lambda command: command[0].replace(" ", "\0"), line)
            lines += [part.replace("\0", " ") for part in _WRAPPER.wrap(whole)]
    return "\n".join(lines)


def tally(rows: Sequence[Row]) -> str:
    """`fails: 1, holds: 2`."""
    counts = Counter(row.verdict for row in sorted(rows, key=_rank))
    return ", ".join(f"{verdict}: {count}" for verdict, count in counts.items())


def write_junit(rows: Sequence[Row], out: Path, *, title: str, allow_inconclusive: bool = False) -> None:
    """A test case a row. As in the exit status, an inconclusive one fails unless it is allowed."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=title, tests=str(len(rows)), errors="0")
    for row in rows:
        case = ElementTree.SubElement(suite, "testcase", classname=title, name=row.name)
        message = f"{row.verdict}: {row.text.partition(chr(10))[0]}"
        if exit_status([row], allow_inconclusive=allow_inconclusive):
            ElementTree.SubElement(case, "failure", type=row.verdict, message=message).text = row.text
        elif row.verdict in (*_SKIPPED, "inconclusive"):
            ElementTree.SubElement(case, "skipped", message=message)
        ElementTree.SubElement(case, "system-out").text = row.text
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    ElementTree.indent(root)
    xml = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", ElementTree.tostring(root, encoding="unicode"))
    outputs.write(out, f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n')


def write_markdown(rows: Sequence[Row], out: Path, *, title: str) -> None:
    """A table with the bad news first."""
    lines = [f"### {_plain(title)}", "", tally(rows), "", "| Verdict | Name | Detail |", "|---|---|---|"]
    for row in sorted(rows, key=_rank):
        verdict = f"**{_plain(row.verdict)}**" if exit_status([row]) else _plain(row.verdict)
        lines.append(f"| {verdict} | {_plain(row.name)} | {_plain(row.text)} |")
    outputs.write(out, "\n".join(lines) + "\n")


def _rank(row: Row) -> int:
    return 0 if row.verdict in FAILING else 1 if row.verdict == "inconclusive" else 2


def _plain(text: str) -> str:
    return "<br>".join(_MARKDOWN_SYNTAX.sub(r"\\\g<0>", text).splitlines())
