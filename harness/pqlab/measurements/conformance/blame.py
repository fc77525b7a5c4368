"""Says which of two builds that disagree is wrong."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

from pqlab.builds.driver import Answer
from pqlab.builds.implementations import Implementation
from pqlab.conformance import exchange, witnesses
from pqlab.conformance.exchange import Specimen
from pqlab.conformance.tally import Tally
from pqlab.conformance.verdict import Conformance


@dataclass(eq=False)
class Examined:
    implementation: Implementation
    verdict: Conformance
    failed_vectors: bool = False  # a user's, in this run or in an earlier one
    passed_vectors: bool = False

    @property
    def credit(self) -> int:
        """What known answers say of it: -1, 0 if nothing, or 1."""
        if self.verdict.failure or self.failed_vectors:
            return -1
        return int(self.passed_vectors or self.verdict.evidence == "full")


@dataclass(frozen=True)
class Exchange:
    owner: Examined  # of the keys: the sender or the receiver
    sender: Examined
    receiver: Examined
    keys: Mapping[str, bytes]
    context: bytes
    made: Answer
    sent: Specimen
    outcome: Tally


def assign(failed: Exchange) -> tuple[list[Examined], str]:
    """The builds that the failure is held against, and why."""
    version = failed.sender.verdict.version or failed.receiver.verdict.version
    with contextlib.closing(witnesses.each(failed.owner.implementation.algorithm)) as each:
        witness = next((one for one, its in each if version is None or version.is_like(its)), None)
        if witness and (found := _try_again(failed, witness)):
            return found
    worse, better = sorted((failed.sender, failed.receiver), key=lambda one: one.credit)
    if worse.credit < better.credit:
        return [worse], f"known answers speak for {better.implementation}"
    return [worse, better], "no known answer shows which of the two is wrong"


def _try_again(failed: Exchange, witness: Implementation) -> tuple[list[Examined], str] | None:
    """The witness takes the place of both, and then of the receiver."""
    tally, who = Tally("interop"), f"the pinned {witness}, which gives the known answers,"
    own = exchange.seal(witness, witness.kind, failed.keys, "witness", failed.context)
    if not exchange.take_back(tally, "", witness, *own):
        found = [failed.owner], f"{who} cannot use these keys"
    elif not exchange.take_back(tally, "", witness, failed.made, failed.sent):
        found = [failed.sender], f"{who} disagrees with the sender too"
    else:
        found = [failed.receiver], f"{who} agrees with the sender"
    return None if tally.skipped else found
