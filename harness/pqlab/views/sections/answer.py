"""The answer to the report's title: what each thing costs before and after it goes post-quantum.

A measurement gives its rows from the function `switches(page)` in its folder's answer.py.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from pqlab.stats.intervals import Interval
from pqlab.views import terms
from pqlab.views.blocks import Block, Gallery, Paragraph, Section
from pqlab.views.entries import Entry, marks_of, worked_out
from pqlab.views.figures import Figure
from pqlab.views.interval_figures import interval_plot
from pqlab.views.ratios import Ratio, multiple_cell
from pqlab.views.tables import Content, Table, TableRow, Text

NAME = "answer"
Topic = Literal["Key exchange", "Signature", "TLS handshake", "IKE handshake", "Tunnel, per GB"]
_HOW_TO_READ = (
    "2× means twice as much as before, and 1× means no change. Each ± or range is a 95% interval. A ratio is"
    " often more precise than the times beside it, because before and after were measured in turns."
)
_TO_THE_BYTE = 0.005  # A size that varies by less than this share is given without its interval.
_GIGABYTE = 1e9
_FEWEST_TOPICS = 3  # The terminal prints fewer only with --all, since their own tables say as much.


@dataclass(frozen=True)
class Switch:
    """One thing, classical and post-quantum. Each ratio is after ÷ before, so that more is always worse."""

    topic: Topic
    before: str
    after: str
    time: Ratio
    size: Ratio | None
    meaning: str  # for a newcomer: what the topic and its terms are, and what was measured
    cycles: Ratio | None = None  # in place of the ratio of two times that may be of different clock speeds

    @property
    def cost(self) -> Ratio:
        return self.cycles or self.time

    @property
    def name(self) -> str:
        return f"{self.topic}: {self.before} → {self.after}"


def sections(switches: Sequence[Switch]) -> Iterator[Section]:
    if not switches:
        return
    switches = sorted(switches, key=lambda switch: get_args(Topic).index(switch.topic))
    meanings = {switch.topic: switch.meaning for switch in switches}
    is_headline = len(meanings) >= _FEWEST_TOPICS
    table = Table("What post-quantum security costs", list(map(_row, switches)), is_headline=is_headline)
    marks = terms.in_sentences(mark for text in table.texts for mark in text.marks)
    blocks: list[Block] = [
        table,
        Gallery(_figure(switches)),
        Paragraph(_HOW_TO_READ, is_headline=is_headline),
        *(Paragraph(text, f"{topic}.", is_headline=is_headline) for topic, text in meanings.items()),
        *(Paragraph(text, f"{mark.capitalize()}:", is_headline=is_headline) for mark, text in marks.items()),
    ]
    yield Section(NAME, "The answer", blocks)


def _row(switch: Switch) -> TableRow:
    time, size = switch.time, switch.size
    row: dict[str, Content] = {"What": switch.topic, "Before → after": f"{switch.before} → {switch.after}"}
    row |= {"Time before": Text.quoting(time.bottom), "Time after": Text.quoting(time.top)}
    row["Time ratio"] = _multiple(switch.cost)
    if size:
        is_marked = set(marks_of(size.sides)) <= set(marks_of(time.sides))  # Once in a row is enough.
        for heading, entry in (("Bytes before", size.bottom), ("Bytes after", size.top)):
            row[heading] = Text.quoting(entry, _bytes(entry), restates=is_marked)
        row["Bytes ratio"] = _multiple(size)
    return row


def _shown(ratio: Ratio) -> Interval:
    """Sizes that hardly vary are given as exact, and so is their ratio."""
    is_exact = ratio.top.result.unit == "B" and all(map(_is_steady, ratio.sides))
    return Interval(*[ratio.interval.value] * 3) if is_exact else ratio.interval


def _multiple(ratio: Ratio) -> Text:
    interval = _shown(ratio)
    is_open = interval.may_be(1) and interval.low != interval.high
    return multiple_cell(interval, ratio.sides, note="no sure change" if is_open else "", restates=True)


def _is_steady(size: Entry) -> bool:
    return not _TO_THE_BYTE < Interval.of(size.result).relative_margin < math.inf


def _bytes(size: Entry) -> str:
    if not _is_steady(size):
        return size.estimate
    return f"{size.value:,.0f}" if size.value < _GIGABYTE else f"{size.value / _GIGABYTE:.3f} GB"


def _figure(switches: Sequence[Switch]) -> Iterator[Figure]:
    multiples = []
    for switch in switches:
        for series, ratio in (("time", switch.cost), ("bytes", switch.size)):
            if ratio and math.isfinite(ratio.interval.high or 0):
                parts = [source for side in ratio.sides for source in side.sources]
                fields = {"metric": "relative_cost", "unit": "ratio", "counter": None, "expected": 1.0}
                multiple = worked_out(parts, _shown(ratio), **fields)
                multiples.append(replace(multiple, name=switch.name, series=series))
    if multiples:
        figure = interval_plot("After ÷ before", "times the classical cost", multiples)
        yield replace(
            figure, keys=[replace(k, text="no change") if k.glyph == "|" else k for k in figure.keys]
        )
