"""Counts one check's cases, and words what went wrong."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pqlab.builds.driver import Answer
from pqlab.builds.implementations import Implementation
from pqlab.model.checks import KEY_CHECK, SIGNATURE_CHECK
from pqlab.model.records import OTHER_CASES, Check
from pqlab.model.verdicts import CheckVerdict

OWN_RANDOMNESS = "the library makes its own randomness, so its answers cannot be replayed"
_BAD_KEYS = "keys that FIPS 203 says to refuse"
_FAILURES_QUOTED = 5
_SEED_BYTES = 32


@dataclass
class Tally:
    name: str
    about: str = ""  # what the cases are, such as their file
    passed: int = 0
    failures: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    notices: list[str] = field(default_factory=list)  # what the user should know, though nothing failed
    operations: set[str] = field(default_factory=set)  # those that it vouches for, if it passes
    cases: str | None = "built in"  # A failure lasts until the same cases pass. With None, it does not last.
    # The cases that belong to key-check or signature-check, whose failures never last.
    bad_keys_refused: int = 0
    bad_keys_taken: list[str] = field(default_factory=list)
    known_faults: list[str] = field(default_factory=list)  # of ML-DSA's verification
    unchecked: set[str] = field(default_factory=set)  # the operations that leave out a check of their input

    @property
    def is_lax(self) -> bool:
        return bool(self.bad_keys_taken or self.known_faults)

    def add(self, other: "Tally") -> None:
        self.passed += other.passed
        self.failures += other.failures
        self.skipped.update(other.skipped)

    def count(self, where: str, fault: str | None) -> None:
        if fault:
            self.failures.append(f"{where}: {fault}")
        else:
            self.passed += 1

    def took_bad_key(self, operation: str, where: str, key: str) -> None:
        self.bad_keys_taken.append(f"{where}: it took {key}")
        self.unchecked.add(operation)

    def judge(self, where: str, answer: Answer, fault: str | None) -> None:
        """`fault` is what is wrong with the answer, if the library gave one."""
        if answer.status == "unsupported":
            self.skipped[answer.reason] += 1
        else:
            self.count(where, answer.reason if answer.status == "crashed" else fault)

    def judge_refusal(self, where: str, answer: Answer) -> None:
        """The input was valid, and the answer is not ok."""
        self.judge(where, answer, mismatch(answer, {}))

    def checks(self, implementation: Implementation) -> list[Check]:
        """One row for the cases that ran, and one for each reason to skip: a skipped case never passes."""
        row = functools.partial(Check, **implementation.columns)
        rows = []
        for name, passed, failures, about, cases in (
            (self.name, self.passed, self.failures, self.about, self.cases),
            (KEY_CHECK, self.bad_keys_refused, self.bad_keys_taken, _BAD_KEYS, None),
            (SIGNATURE_CHECK, 0, self.known_faults, "", None),
        ):
            if ran := passed + len(failures):
                verdict: CheckVerdict = "fail" if failures else "pass"
                detail = _quoted(failures) or about
                rows.append(
                    row(name=name, verdict=verdict, passed=passed, total=ran, detail=detail, cases=cases)
                )
        skip = functools.partial(row, name=self.name, verdict="skip", passed=0, cases=self.cases)
        return rows + [skip(total=count, detail=why) for why, count in self.skipped.items()]


def _quoted(failures: Sequence[str]) -> str:
    first, others = "; ".join(failures[:_FAILURES_QUOTED]), failures[_FAILURES_QUOTED:]
    return "\n".join([f"{first}; and {len(others)} more", OTHER_CASES, *others]) if others else first


def difference(name: str, found: bytes, expected: bytes) -> str | None:
    """The first byte that differs, counted from 0."""
    if found == expected:
        return None
    at = next((i for i, (a, b) in enumerate(zip(found, expected, strict=False)) if a != b), None)
    lengths = f"has {len(found)} bytes, not {len(expected)}"
    if at is None:
        return f"{name} {lengths}"
    differs = f"{name} differs at byte {at} ({found[at]:02X}, not {expected[at]:02X})"
    return differs if len(found) == len(expected) else f"{differs} and {lengths}"


def resembles(found: bytes, expected: bytes) -> bool:
    """Whether the two share a seed's worth of random bytes, and so were made from the same randomness."""
    blocks = (slice(at, at + _SEED_BYTES) for at in range(0, len(expected), _SEED_BYTES))
    return any(found[at] == expected[at] and len(set(expected[at])) > _SEED_BYTES // 2 for at in blocks)


def mismatch(answer: Answer, expected: Mapping[str, bytes]) -> str | None:
    """What is wrong with the answer to a valid input."""
    if answer.status != "ok":
        return answer.reason or "the library rejected a valid input"
    faults = (
        difference(f"the {name.replace('_', ' ')}", answer.outputs.get(name, b""), value)
        for name, value in expected.items()
    )
    return next(filter(None, faults), None)
