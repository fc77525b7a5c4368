"""The opening sentences about algorithms."""

from collections import Counter
from collections.abc import Sequence

from pqlab.model import comparable
from pqlab.model.groups import grouped
from pqlab.model.words import counted, listed
from pqlab.views.page import Entry, Quote, caveat

_FEATURED = ("ML-KEM-768", "ML-DSA-65")  # the usual choices, which a reader looks for first
_MOST_SCALES = 4
_MOST_NAMED = 3

Family = Sequence[Entry]


def sentences(scales: Sequence[Sequence[Family]]) -> list[Quote]:
    """With one platform, a sentence a family; with more, one a platform."""
    if len(scales) != 1:
        return [_cost(families[0]) for families in scales[:_MOST_SCALES]]
    return list(map(_cost, scales[0]))


def comparisons(ratios: Sequence[Entry]) -> list[Quote]:
    judged = [entry for entry in ratios if "verdict" in entry.result.details]
    if not judged:
        return []
    verdicts = Counter(str(entry.result.details["verdict"]) for entry in judged)
    tally = listed([f"{count} {verdict}" for verdict, count in verdicts.most_common()])
    text = f"Of {counted(len(judged), 'operation')} compared with the base: {tally}{caveat(judged)}."
    if slower := [entry for entry in judged if entry.result.details["verdict"] == "slower"]:
        worst = max(slower, key=lambda entry: entry.value)
        text += f" The most slowed is {worst.name} {worst.result.operation}, at {worst.estimate}."
    return [Quote(text, judged)]


def multiples(relative: Sequence[Entry]) -> list[Quote]:
    """What the usual choices cost, as multiples of what they would replace."""
    by_pair = grouped(relative, lambda e: (comparable.title(e.result), str(e.result.params.get("against"))))
    pairs = [pair for pair in by_pair if pair[0] in _FEATURED] or list(by_pair)[:1]
    texts = []
    for name, against in pairs[:_MOST_NAMED]:
        builds = grouped(by_pair[name, against], lambda e: (e.result.platform, e.series)).values()
        best = min(builds, key=lambda entries: (-len(entries), sum(entry.value for entry in entries)))
        costs = listed([f"{entry.estimate} for {entry.result.operation}" for entry in best])
        where = f"{name} from {best[0].series} on {best[0].result.platform}"
        texts.append(Quote(f"Against {against}, {where} costs {costs}{caveat(best)}.", best))
    return texts


def _cost(family: Family) -> Quote:
    by_name = grouped(family, lambda entry: entry.name)
    name = next((name for name in _FEATURED if name in by_name), next(iter(by_name)))
    builds = grouped(by_name[name], lambda entry: entry.series).values()
    best = min(builds, key=lambda entries: (-len(entries), sum(entry.value for entry in entries)))
    costs = listed([f"{entry.estimate} for {entry.result.operation}" for entry in best])
    first = best[0].result
    build = f" from {best[0].series}" if best[0].series else ""
    return Quote(f"On {first.platform}, {name}{build} takes {costs}{caveat(best, first.counter)}.", best)
