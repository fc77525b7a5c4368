"""Rows of verdicts, for a CI system: JUnit XML, and Markdown for a pull request."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from pqlab.files import outputs
from pqlab.model.verdicts import VerdictRow, exit_status, rank
from pqlab.views import markdown

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WRAPPER = textwrap.TextWrapper(
    100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False, break_long_words=False
)


def as_text(rows: Sequence[VerdictRow]) -> str:
    """For the terminal. A command in backquotes is never broken over two lines."""
    lines = []
    for row in rows:
        lines.append(f"{row.verdict.upper()}  {row.name}")
        for line in row.text.splitlines():
            whole = re.sub("`[^`]*`", lambda command: command[0].replace(" ", "\0"), line)
            lines += [part.replace("\0", " ") for part in _WRAPPER.wrap(whole)]
    return "\n".join(lines)


def tally(rows: Sequence[VerdictRow]) -> str:
    """`fails: 1, holds: 2`."""
    counts = Counter(row.verdict for row in sorted(rows, key=_rank))
    return ", ".join(f"{verdict}: {count}" for verdict, count in counts.items())


def write_junit(
    rows: Sequence[VerdictRow], out: Path, *, title: str, allow_inconclusive: bool = False
) -> None:
    """A test case a row. As in the exit status, an inconclusive one fails unless it is allowed."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=title, tests=str(len(rows)), errors="0")
    for row in rows:
        case = ElementTree.SubElement(suite, "testcase", classname=title, name=row.name)
        message = f"{row.verdict}: {row.text.partition(chr(10))[0]}"
        if exit_status([row], allow_inconclusive=allow_inconclusive):
            ElementTree.SubElement(case, "failure", type=row.verdict, message=message).text = row.text
        elif row.counts_as != "holds":
            ElementTree.SubElement(case, "skipped", message=message)
        ElementTree.SubElement(case, "system-out").text = row.text
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    ElementTree.indent(root)
    xml = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", ElementTree.tostring(root, encoding="unicode"))
    outputs.write(out, f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n')


def write_markdown(rows: Sequence[VerdictRow], out: Path, *, title: str) -> None:
    """A table with the bad news first."""
    lines = [
        f"### {markdown.text(title)}",
        "",
        tally(rows),
        "",
        "| Verdict | Name | Detail |",
        "|---|---|---|",
    ]
    for row in sorted(rows, key=_rank):
        verdict = f"**{markdown.text(row.verdict)}**" if exit_status([row]) else markdown.text(row.verdict)
        lines.append(f"| {verdict} | {markdown.text(row.name)} | {markdown.text(row.text)} |")
    outputs.write(out, "\n".join(lines) + "\n")


def _rank(row: VerdictRow) -> int:
    return -rank(row.counts_as or "holds")
