"""The answer to the report's title: what each thing costs before and after it goes post-quantum.

A measurement gives its rows from the function `switches(page)` in its folder's answer.py.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from pqlab.stats.intervals import Interval
from pqlab.views.blocks import Block, Gallery, Paragraph, Section
from pqlab.views.entries import Entry, worked_out
from pqlab.views.figures import Figure
from pqlab.views.interval_figures import interval_plot
from pqlab.views.ratios import Ratio, multiple_cell
from pqlab.views.tables import Content, Table, TableRow, Text

NAME = "answer"
Topic = Literal["Key exchange", "Signature", "TLS handshake", "IKE handshake", "Tunnel"]
_HOW_TO_READ = "2× means twice as much as before, and 1× means no change. Each ± is a 95% interval."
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

    @property
    def name(self) -> str:
        return f"{self.topic}: {self.before} → {self.after}"


def sections(switches: Sequence[Switch]) -> Iterator[Section]:
    if not switches:
        return
    switches = sorted(switches, key=lambda switch: get_args(Topic).index(switch.topic))
    meanings = {switch.topic: switch.meaning for switch in switches}
    is_headline = len(meanings) >= _FEWEST_TOPICS
    blocks: list[Block] = [
        Table("What post-quantum security costs", list(map(_row, switches)), is_headline=is_headline),
        Gallery(_figure(switches)),
        Paragraph(_HOW_TO_READ, is_headline=is_headline),
        *(Paragraph(text, f"{topic}.", is_headline=is_headline) for topic, text in meanings.items()),
    ]
    yield Section(NAME, "The answer", blocks)


def _row(switch: Switch) -> TableRow:
    row: dict[str, Content] = {"What": switch.topic, "Before → after": f"{switch.before} → {switch.after}"}
    for measure, ratio in (("Time", switch.time), ("Bytes", switch.size)):
        if ratio:
            row[f"{measure} before"], row[f"{measure} after"] = _plain(ratio.bottom), _plain(ratio.top)
            row[f"{measure} ratio"] = _multiple(ratio)
    return row


def _multiple(ratio: Ratio) -> Text:
    is_open = ratio.interval.may_be(1) and ratio.interval.low != ratio.interval.high
    return multiple_cell(ratio.interval, ratio.sides, note="no sure change" if is_open else "", restates=True)


def _plain(entry: Entry) -> Text:
    """Without the name of its counter. Bytes that hardly vary are given to the byte."""
    interval = Interval.of(entry.result)
    if entry.result.unit == "B" and not 0.005 < interval.relative_margin < math.inf:
        return Text.quoting(entry, f"{entry.value:,.0f}")
    return Text.quoting(entry)


def _figure(switches: Sequence[Switch]) -> Iterator[Figure]:
    multiples = []
    for switch in switches:
        for series, ratio in (("time", switch.time), ("bytes", switch.size)):
            if ratio and math.isfinite(ratio.interval.high or 0):
                parts = [source for side in ratio.sides for source in side.sources]
                fields = {"metric": "relative_cost", "unit": "ratio", "counter": None, "expected": 1.0}
                multiple = worked_out(parts, ratio.interval, **fields)
                multiples.append(replace(multiple, name=switch.name, series=series))
    if multiples:
        figure = interval_plot("After ÷ before", "times the classical cost", multiples)
        yield replace(
            figure, keys=[replace(k, text="no change") if k.glyph == "|" else k for k in figure.keys]
        )
