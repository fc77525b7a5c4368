"""Finds the result that matches another in all but what a claim changes."""

from collections.abc import Collection, Sequence

from pqlab.analysis.selectors import value_of
from pqlab.model import kinds, params
from pqlab.model.key import COLUMNS, PLACE, SETTING, ResultKey
from pqlab.model.records import Result
from pqlab.stats import ratios

_PLACE = (*PLACE, *SETTING)
# What may come along with a change: OpenSSL has no `avx2`, and plain traffic has no data plane.
_FOLLOWS = {
    "subject": ("data_plane", "negotiated"),
    "library": ("variant", "source", "peer"),
    "source": ("peer",),  # A daemon that is its own peer names none.
    "build": ("library", "variant", "source", "peer"),
    "build_id": ("library", "variant", "source"),
    "platform": (*_PLACE, "variant"),
    "testbed": (*_PLACE, "generator"),
    "origin": (*_PLACE, "generator"),
    "data_plane": _PLACE,
    "counter": _PLACE,
    "metric": ("counter",),
    "run_id": (*_PLACE, "source"),
    "label": (*_PLACE, "source"),
    "result_id": COLUMNS,
}


def partners(result: Result, candidates: Sequence[Result], changed: Collection[str]) -> list[Result]:
    """The nearest matches, one for each key. More than one means that the claim is ambiguous."""
    scored = []
    for candidate in candidates:
        others = [key for key in result.key.differences(candidate.key) if key not in changed]
        if all(_may_differ(key, result, candidate, changed) for key in others):
            scored.append((len(others), candidate))
    fewest = min((score for score, _ in scored), default=0)
    nearest = [candidate for score, candidate in scored if score == fewest]
    # Of repeats, take the one that was measured in alternation with it, or else nearest in time.
    nearest.sort(key=lambda c: (not ratios.pairs(result, c), abs(c.id - result.id)))
    by_key: dict[ResultKey, Result] = {}
    for candidate in nearest:
        by_key.setdefault(candidate.key, candidate)
    return list(by_key.values())


def _may_differ(key: str, result: Result, candidate: Result, changed: Collection[str]) -> bool:
    if any(key in _FOLLOWS.get(change, ()) for change in changed):
        return True
    if params.of(key).may_change and key != "source":
        return True  # The claim then says why the two have no ratio, if they have none.
    if candidate.status != "ok" and value_of(candidate, key) is None:
        return True  # It failed before that could be known.
    # A parameter that one side lacks: verifying is not hedged. But no rate is another link.
    one_sided = key not in (*COLUMNS, "source") and (key in result.params) != (key in candidate.params)
    return one_sided and not kinds.of(result).shares_params and bool({"subject", "operation"} & set(changed))
