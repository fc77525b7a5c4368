"""Every pair of builds exchanges keys, ciphertexts and signatures, both ways."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence

from pqlab.config import algorithms
from pqlab.conformance import exchange
from pqlab.conformance.tally import Tally
from pqlab.measurements.conformance import blame
from pqlab.measurements.conformance.blame import Examined, Exchange
from pqlab.model.records import Check


def check(examined: Sequence[Examined]) -> Iterator[Check]:
    """The builds all have one algorithm. An exchange that works counts for the owner of its keys."""
    tallies = {one: Tally("interop") for one in examined}
    partners: dict[Examined, list[str]] = {one: [] for one in examined}
    for owner, peer in itertools.permutations(examined, 2):
        if why := _why_not(owner, peer):
            tallies[owner].skipped[f"with {peer.implementation}: {why}"] += 0
            continue
        partners[owner].append(str(peer.implementation))
        if owner.verdict.failure and not peer.verdict.failure:  # The sound build's tally leaves this one out.
            for tried in (*_exchanges(owner, peer), *_exchanges(peer, owner)):
                tallies[owner].add(tried.outcome)
            continue
        for tried in _exchanges(owner, peer):
            if not tried.outcome.failures:
                tallies[owner].add(tried.outcome)
                continue
            culprits, why = blame.assign(tried)
            for culprit in culprits:
                tallies[culprit].failures.append(f"{tried.outcome.failures[0]} ({why})")
            if owner not in culprits:
                tallies[owner].skipped[f"with {peer.implementation}: the fault is that build's"] += 1
    for one, tally in tallies.items():
        if len(examined) == 1:
            tally.skipped["this check needs a second build with the algorithm"] += 0
        tally.about = f"its keys, with {', '.join(partners[one])}"
        tally.cases = hashlib.sha256("\n".join(sorted(partners[one])).encode()).hexdigest()
        yield from tally.checks(one.implementation)


def _why_not(own: Examined, other: Examined) -> str | None:
    ours, theirs = own.verdict, other.verdict
    if ours.version and theirs.version and not ours.version.is_like(theirs.version):
        first, second = sorted([str(ours.version), str(theirs.version)])
        return f"{first} and {second} are not meant to interoperate"
    if own.implementation.only_verifies:
        return f"{own.implementation} only verifies, and so has no keys of its own"
    if not ours.specimen:
        return f"{own.implementation} fails its own round trip"
    if not theirs.specimen or (theirs.failure and not ours.failure):
        return "it fails its own checks"
    return None


def _exchanges(owner: Examined, peer: Examined) -> Iterator[Exchange]:
    """First as a protocol would. Then the secret key moves over, and the two change places."""
    assert owner.verdict.specimen
    kind = owner.implementation.kind
    keys = {name: value for name, value in owner.verdict.specimen.fields.items() if name.endswith("_key")}
    has_contexts = "context" in owner.implementation.features and "context" in peer.implementation.features
    for holder, other, context in ((owner, peer, b""), (peer, owner, b"pqlab" if has_contexts else b"")):
        if holder is peer and owner.implementation.algorithm in algorithms.STATEFUL:
            return  # No standard says how such a secret key is stored.
        sender, receiver = (holder, other) if kind == "signature" else (other, holder)
        where, outcome = f"from {sender.implementation} to {receiver.implementation}", Tally("interop")
        made, sent = exchange.seal(sender.implementation, kind, keys, where, context)
        exchange.take_back(outcome, where, receiver.implementation, made, sent)
        yield Exchange(owner, sender, receiver, keys, context, made, sent, outcome)
