"""The check `which-code`: a variant that falls back to other code in silence would give a wrong number."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pqlab.builds import toolchain
from pqlab.builds.driver import DEFAULT_SECONDS, Case, Value, request
from pqlab.builds.implementations import ExpectedCode, Implementation
from pqlab.builds.toolchain import Code
from pqlab.conformance.exchange import Specimen
from pqlab.conformance.verdict import Conformance
from pqlab.hosts.process import HostLostError
from pqlab.microbench import hits, instructions
from pqlab.microbench.hits import Hit
from pqlab.microbench.tasks import PACKET_BYTES, Task
from pqlab.model.errors import PqlabError
from pqlab.model.groups import distinct
from pqlab.model.records import Check
from pqlab.model.words import listed

NAME = "which-code"
# For each operation: the samples to take, and the most milliseconds of CPU time for them. The second look is
# only for code that the first did not see. It misses 0.5% of one operation's time twice in a billion tries.
_GLANCE, _SEARCH = (200, 100), (4000, 60_000)
_SLOW_SIGNING = ("SLH-DSA", "SPHINCS+", "LMS", "XMSS")
_NAMED = 2  # functions in a sentence


@dataclass(frozen=True)
class SeenCode:
    check: Check
    widest: Mapping[str, str]  # the vector instructions of each operation that was sampled

    def details(self, task: Task) -> dict[str, str]:
        is_sampled = not task.is_cipher or task.message_bytes == max(PACKET_BYTES)
        found = self.widest.get(task.operation)
        return {"widest_vectors": found} if found and is_sampled else {}

    def added_to(self, found: Conformance) -> Conformance:
        """The summary is what each result carries as its evidence."""
        checks, summary = (*found.checks, self.check), found.summary
        if self.check.verdict == "skip":
            return replace(found, checks=checks)
        summary = replace(summary, passed=summary.passed + self.check.passed, total=summary.total + 1)
        if self.check.verdict == "pass":
            detail = f"{summary.detail}; {self.check.detail}"
            return replace(found, checks=checks, summary=replace(summary, detail=detail))
        failure = f"failed {NAME}: {self.check.detail}"
        return replace(
            found,
            checks=checks,
            summary=replace(summary, verdict="fail", detail=failure),
            failure=failure,
            by_operation=dict.fromkeys(found.by_operation, "none"),
        )


@dataclass(frozen=True)
class Sighting:
    """The library's own samples, held to what its variant says."""

    expected: ExpectedCode
    architecture: str
    own: Sequence[Hit]

    @property
    def widest(self) -> str | None:
        return instructions.widest(hit.vectors for hit in self.own)

    @property
    def lack(self) -> str | None:
        """What should have been seen, and was not."""
        code = self.expected.variant.code
        if code in self.expected.functions and not self._functions(code):
            return f"none of its {code} functions ran"
        is_held = self.expected.is_claimed and instructions.is_known(code)
        if is_held and not instructions.satisfies(self.widest, code):
            return f"its library file says {code}, but no {instructions.name(code)} instruction ran"
        return None

    @property
    def excess(self) -> str | None:
        """Code of a faster kind than its variant's."""
        for code in self._faster():
            if functions := self._functions(code):
                return f"it ran {code} code, such as {listed(functions)}, and is named {self._variant}"
        return None

    @property
    def account(self) -> str:
        possible = {variant.code for variant in toolchain.VARIANTS.get(self.architecture, ())}
        kinds = [code for code in self.expected.functions if code in possible and self._functions(code)]
        ran = [f"it ran its {code} code, such as {listed(self._functions(code))}" for code in kinds]
        if not self.widest:
            return "; ".join([*ran, "no vector instruction was seen to run"])
        return "; ".join([*ran, f"its widest vector instructions were {instructions.name(self.widest)}"])

    @property
    def _variant(self) -> str:
        return self.expected.variant.name

    def _functions(self, code: Code) -> list[str]:
        """The costliest of this kind."""
        pattern = self.expected.functions.get(code)
        names = [name for name, _ in hits.by_function(self.own).most_common()]
        return [name for name in names if pattern and re.search(pattern, name)][:_NAMED]

    def _faster(self) -> list[Code]:
        """A variant that is not one of the usual, and names no code, chooses its code when it runs."""
        variant = self.expected.variant
        codes = distinct(each.code for each in toolchain.VARIANTS.get(self.architecture, ()))
        chooses = variant.code == "portable" and variant.name not in toolchain.VARIANT_NAMES
        return [] if chooses or variant.code not in codes else codes[: codes.index(variant.code)]


def look(implementation: Implementation, expected: ExpectedCode, specimen: Specimen) -> SeenCode:
    """It runs the operations on the specimen, so that a slow algorithm needs no new keys or signatures."""
    architecture = implementation.platform.architecture
    seen: dict[str, list[Hit]] = defaultdict(list)
    blank = Check(name=NAME, verdict="pass", passed=1, total=1, **implementation.columns)

    def sighting(*operations: str) -> Sighting:
        own = [hit for operation in operations or seen for hit in seen[operation] if not hit.is_runtime]
        return Sighting(expected, architecture, own)

    cases = [case for case in _cases(specimen) if case.operation in implementation.operations]
    quick = [case for case in cases if not _is_slow(implementation, case.operation)]
    try:
        with implementation.driver:
            for looked_at, effort in [(quick, _GLANCE), *(([case], _SEARCH) for case in cases)]:
                for operation, hit in _sample(implementation, looked_at, *effort):
                    seen[operation].append(hit)
                if not sighting().lack:
                    break
    except HostLostError:
        raise
    except PqlabError as error:
        detail = f"its code could not be sampled: {error}"
        if sighting().lack:
            return SeenCode(replace(blank, verdict="fail", passed=0, detail=detail), {})
        return SeenCode(replace(blank, verdict="skip", passed=0, total=0, detail=detail), {})

    whole = sighting()
    widest = {operation: instructions.name(sighting(operation).widest) for operation in seen}
    if whole.lack:
        samples = sum(hit.samples for own in seen.values() for hit in own)
        busiest = [name for name, _ in hits.by_function(whole.own).most_common(_NAMED)]
        instead = f". Its time went to {listed(busiest)}, among others" if busiest else ""
        fault: str | None = f"{whole.lack} in {samples:,} samples of {listed(list(seen))}{instead}"
    else:
        fault = whole.excess
    if fault:
        return SeenCode(replace(blank, verdict="fail", passed=0, detail=fault), widest)
    if not seen:
        return SeenCode(replace(blank, verdict="skip", passed=0, total=0, detail="no sample was taken"), {})
    return SeenCode(replace(blank, detail=whole.account), widest)


def _cases(specimen: Specimen) -> list[Case]:
    """The quickest first."""

    def case(operation: str, *names: str) -> Case:
        return Case(operation, {name: specimen.fields.get(name, b"") for name in names})

    if specimen.kind == "kem":
        return [case("encaps", "public_key"), specimen.opening(), case("keygen")]
    if specimen.kind == "signature":
        return [specimen.opening(), case("sign", "secret_key", "message"), case("keygen")]
    keyed = case("encrypt", "secret_key", "nonce", "context")
    return [Case("encrypt", {**keyed.inputs, "message": bytes(max(PACKET_BYTES))})]


def _is_slow(implementation: Implementation, operation: str) -> bool:
    if operation == "keygen":
        return not implementation.is_quick
    return operation == "sign" and (implementation.family or "").startswith(_SLOW_SIGNING)


def _sample(
    implementation: Implementation, cases: Sequence[Case], samples: int, milliseconds: int
) -> Iterator[tuple[str, Hit]]:
    how: dict[str, Value] = {"algorithm": implementation.algorithm}
    how |= {"samples": samples, "milliseconds": milliseconds}
    requests = [request("sample", operation=case.operation, **how, **case.inputs) for case in cases]
    replies = implementation.driver.ask_all(requests, timeout=DEFAULT_SECONDS + milliseconds / 100)
    for case, reply in zip(cases, replies, strict=True):
        for hit in hits.read(reply, implementation, implementation.build.executable):
            yield case.operation, hit
