"""One use of an algorithm: what it sends, and the operations that it takes."""

from collections.abc import Sequence
from typing import NamedTuple

from pqlab.microbench.figures import doubts
from pqlab.model.groups import grouped
from pqlab.model.records import Sample
from pqlab.stats.intervals import Interval
from pqlab.views.entries import Entry, worked_out


class Use(NamedTuple):
    sent: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()


# A key exchange makes a key each time. A key that signs is made once, long before.
USES = {
    "kem": Use(("public_key_size", "ciphertext_size"), ("keygen", "encaps", "decaps")),
    "signature": Use(("public_key_size", "signature_size"), ("sign", "verify")),
}


def total_of(parts: Sequence[Entry], operation: str | None = None) -> Entry:
    """Their margins are added, which holds however their errors go together.

    The rounds that all of them were timed in are its samples, so that a ratio of two totals is paired.
    """
    results = [part.result for part in parts]
    lows, highs = ([getattr(result, end) for result in results] for end in ("ci_low", "ci_high"))
    total = sum(part.value for part in parts)
    interval = Interval(total) if None in lows + highs else Interval(total, sum(lows), sum(highs))
    rounds = grouped((s for result in results for s in result.samples if s.pair_id), lambda s: s.pair_id)
    samples = [
        Sample(sum(s.value for s in own), key) for key, own in rounds.items() if len(own) == len(parts)
    ]
    name = operation or "+".join(result.operation for result in results)
    return worked_out(parts, interval, operation=name, samples=tuple(samples), details=doubts(results))
