"""Tables and text as Markdown, in which nobody's text is markup."""

import re
from collections.abc import Iterable

from pqlab.model.words import printable
from pqlab.views.artifacts import full_caption
from pqlab.views.tables import Table

_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$!#]")


def text(words: str) -> str:
    return "<br>".join(map(printable, _SYNTAX.sub(r"\\\g<0>", words).splitlines()))


def table(shown: Table) -> str:
    headings, *rows = shown.lines
    rule = _line("---" if is_prose else "---:" for is_prose in shown.are_prose)
    lines = [f"**{text(full_caption(shown).strip())}**", "", _line(map(text, headings)), rule]
    lines += [_line(map(text, row)) for row in rows]
    if any(amount.low != amount.high for cell in shown.texts for amount in cell.amounts):
        lines += ["", "Every interval is a 95% interval."]
    return "\n".join(lines) + "\n"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
