"""Runs, platforms and builds against a reference, and the trade-offs between algorithms."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pqlab.model import metrics
from pqlab.model.errors import InputError, suggest
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import counted, joined, listed
from pqlab.views import sides, tradeoffs
from pqlab.views.page import Page, Quote, Section, caveat
from pqlab.views.ratios import Ratio, times
from pqlab.views.sides import Lineup
from pqlab.views.tables import Cell, Row, Table, Text

_MOST_VIEWS = 6  # With more sides than this, the page has only the chosen reference's table.
_MOST_NAMED, _MOST_CAUSES = 3, 5
_WAYS = {
    "faster": "faster in {}",
    "tie": "tied in {}",
    "slower": "slower in {}",
    "": "undecided in {}",
}


def build(page: Page) -> Section | None:
    lineups = sides.lineups(page)
    every = distinct(side for lineup in lineups for side in lineup.sides)
    if page.reference and not any(_is_named(side, page.reference) for side in every):
        raise InputError(
            f'"{page.reference}" is not among what is compared. {suggest(page.reference, every)}'
        )
    shown, answers, unlike = [], [], list[Ratio]()
    for lineup in lineups:
        reference = _reference(lineup, page.reference)
        others = [side for side in lineup.sides if side != reference] * (len(lineup.sides) <= _MOST_VIEWS)
        views = [(side, table) for side in (reference, *others) if (table := _table(lineup, side)).rows]
        shown.append({"title": joined(lineup.title, lineup.about), "views": views})
        ratios = [pair for _, found in lineup.ratios(reference) for pair in found.items()]
        answers += _answer(lineup, reference, ratios)
        unlike += [ratio for _, ratio in ratios if ratio.unlike]
    context = {
        "lineups": shown,
        "sizes": list(tradeoffs.speed_against_size(page)),
        "roles": list(tradeoffs.roles(page)),
        "classical": list(tradeoffs.against_classical(page)),
    }
    if not any(context.values()):
        return None
    return Section("comparison", "Comparison", context, answers, cautions=list(_cautions(unlike)))


def _is_named(side: str, name: str) -> bool:
    """`run 3 (vendor)` is also `3` and `vendor`, and `liboqs:avx2` also `liboqs`."""
    number, _, label = side.removeprefix("run ").partition(" (")
    spellings = [side, side.partition(":")[0], number, label.removesuffix(")")]
    return name.casefold() in map(str.casefold, spellings)


def _reference(lineup: Lineup, asked: str | None) -> str:
    """The one asked for; or the first run; or of builds, the one that is most often the fastest."""
    usable = [side for side in lineup.sides if next(lineup.ratios(side), None)]
    if named := [side for side in usable if asked and _is_named(side, asked)]:
        return min(named, key=len)
    if lineup.title != "Builds":
        return usable[0]

    def wins(side: str) -> int:
        return sum(all(r.interval.value >= 1 for r in found.values()) for _, found in lineup.ratios(side))

    return max(usable, key=wins)


def _table(lineup: Lineup, reference: str) -> Table:
    found = list(lineup.ratios(reference))
    others = [side for side in lineup.sides if any(side in ratios for _, ratios in found)]
    rows = []
    for own, ratios in found:
        labels = [own.name, own.result.operation]
        labels += [joined(own.result.build, own.result.place)] * (lineup.title == "Runs")
        build = own.result.build if lineup.title == "Platforms" else None
        cells: list[Cell] = [Text(own.estimate, [own], note=joined(own.result.counter, build))]
        for ratio in map(ratios.get, others):
            if ratio is None:
                cells.append(Text())
            else:
                metric = f"by {ratio.top.result.metric}" * (ratio.bottom is not own)
                cells.append(ratio.cell(joined(metric, build and ratio.top.result.build)))
        rows.append(Row(labels, cells))
    headings = ["Subject", "Operation", *["Where"] * (lineup.title == "Runs"), reference, *others]
    return Table(f"{lineup.title} against {reference}", headings, rows, lineup.about)


def _answer(lineup: Lineup, reference: str, ratios: Sequence[tuple[str, Ratio]]) -> list[Quote]:
    parts = []
    by_side = grouped(ratios, lambda pair: (pair[0], metrics.of(pair[1].top.result).group == "rate"))
    for (side, is_rate), own in list(by_side.items())[:_MOST_NAMED]:
        values = sorted(ratio.interval.value for _, ratio in own)
        ways = Counter(ratio.verdict for _, ratio in own)
        span = " to ".join(distinct(f"{times(value)}×" for value in (values[0], values[-1])))
        tally = ", ".join(words.format(ways[way]) for way, words in _WAYS.items() if ways[way])
        parts.append(f"{side} {'carries' if is_rate else 'costs'} {span} as much ({tally})")
    if rest := len(by_side) - len(parts):
        parts.append(f"the table has {rest} more")
    quoted = [entry for _, ratio in ratios for entry in (ratio.top, ratio.bottom)]
    where = f" {lineup.about}" * (lineup.title == "Builds")
    return [Quote(f"Against {reference}{where}, {listed(parts)}{caveat(quoted)}.", quoted)]


def _cautions(ratios: Sequence[Ratio]) -> Iterator[str]:
    if ways := distinct(way for ratio in ratios for way in ratio.unlike):
        rest = [f"{len(ways) - _MOST_CAUSES} more"] * (len(ways) > _MOST_CAUSES)
        named = "; ".join([*ways[:_MOST_CAUSES], *rest])
        yield f"In {counted(len(ratios), 'ratio')}, the sides may not have done the same work: {named}."
