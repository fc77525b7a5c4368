"""Finds the result that matches another in all but what a claim changes."""

from collections.abc import Collection, Sequence

from pqlab.gate.history import MAY_CHANGE
from pqlab.gate.selectors import value_of
from pqlab.records import Result
from pqlab.stats import ratios

_IDENTITY = (
    *("kind", "subject", "operation", "metric", "unit", "library", "variant", "generator"),
    *("platform", "testbed", "origin", "counter", "data_plane"),
)
_PLACE = ("platform", "testbed", "origin", "counter", "data_plane")
# What may come along with a change: OpenSSL has no `avx2`, and plain traffic has no data plane.
_FOLLOWS = {
    "subject": ("data_plane",),
    "library": ("variant", "source"),
    "build": ("library", "variant", "source"),
    "build_id": ("library", "variant", "source"),
    "platform": (*_PLACE, "variant"),
    "testbed": (*_PLACE, "generator"),
    "origin": (*_PLACE, "generator"),
    "data_plane": _PLACE,
    "counter": _PLACE,
    "metric": ("counter",),
    "run_id": (*_PLACE, "source"),
    "label": (*_PLACE, "source"),
    "result_id": _IDENTITY,
}


def differences(one: Result, other: Result) -> list[str]:
    keys = dict.fromkeys([*_IDENTITY, *one.params, *other.params])
    return [key for key in keys if value_of(one, key) != value_of(other, key)]


def partners(result: Result, candidates: Sequence[Result], changed: Collection[str]) -> list[Result]:
    """The nearest matches, one of each kind. More than one means that the claim is ambiguous."""
    scored = []
    for candidate in candidates:
        others = [key for key in differences(result, candidate) if key not in changed]
        if all(_may_differ(key, result, candidate, changed) for key in others):
            scored.append((len(others), candidate))
    fewest = min((score for score, _ in scored), default=0)
    nearest = [candidate for score, candidate in scored if score == fewest]
    # Of repeats, take the one that was measured in alternation with it, or else nearest in time.
    nearest.sort(
        key=lambda c: (not ratios.pairs(result, c), abs((c.result_id or 0) - (result.result_id or 0)))
    )
    kinds: list[Result] = []
    for candidate in nearest:
        if all(differences(candidate, kind) for kind in kinds):
            kinds.append(candidate)
    return kinds


def _may_differ(key: str, result: Result, candidate: Result, changed: Collection[str]) -> bool:
    if any(key in _FOLLOWS.get(change, ()) for change in changed):
        return True
    if key in MAY_CHANGE and key != "source":
        return True  # The claim then says why the two have no ratio, if they have none.
    if candidate.status != "ok" and value_of(candidate, key) is None:
        return True  # It failed before that could be known.
    # A parameter that one side lacks: verifying is not hedged. But no rate is another link.
    one_sided = key not in (*_IDENTITY, "source") and (key in result.params) != (key in candidate.params)
    return one_sided and result.kind == "micro" and bool({"subject", "operation"} & set(changed))
