"""The opening sentences about algorithms."""

from collections.abc import Sequence

from pqlab.model.groups import grouped
from pqlab.model.words import joined, listed
from pqlab.views.blocks import Quote
from pqlab.views.entries import Entry, caveat

_FEATURED = ("ML-KEM-768", "ML-DSA-65")  # the usual choices, which a reader looks for first
_MOST_SCALES = 4
_MOST_NAMED = 3


def costs(scales: Sequence[Sequence[Sequence[Entry]]]) -> list[Quote]:
    """Each scale has its families. With one platform, a sentence a family; with more, one a platform."""
    if len(scales) != 1:
        return [_cost(families[0]) for families in scales[:_MOST_SCALES]]
    return list(map(_cost, scales[0]))


def multiples(relative: Sequence[Entry]) -> list[Quote]:
    """What the usual choices cost, as multiples of what they would replace."""
    by_pair = grouped(relative, lambda entry: (entry.title, str(entry.result.params.get("against"))))
    pairs = [pair for pair in by_pair if pair[0] in _FEATURED] or list(by_pair)[:1]
    texts = []
    for name, against in pairs[:_MOST_NAMED]:
        best, said = _best_build(by_pair[name, against])
        where = f"{name} from {best[0].series} on {best[0].result.platform}"
        texts.append(Quote(f"Against {against}, {where} costs {said}{caveat(best)}.", best))
    return texts


def _cost(family: Sequence[Entry]) -> Quote:
    by_name = grouped(family, lambda entry: entry.name)
    name = next((name for name in _FEATURED if name in by_name), next(iter(by_name)))
    best, said = _best_build(by_name[name])
    first, what = best[0].result, joined(name, best[0].series, sep=" from ")
    return Quote(f"On {first.platform}, {what} takes {said}{caveat(best, first.counter)}.", best)


def _best_build(entries: Sequence[Entry]) -> tuple[list[Entry], str]:
    """The results of the build that has the most, at the least cost, and those in words."""
    builds = grouped(entries, lambda entry: (entry.result.platform, entry.series)).values()
    best = min(builds, key=lambda own: (-len(own), sum(entry.value for entry in own)))
    return best, listed([f"{entry.estimate} for {entry.result.operation}" for entry in best])
