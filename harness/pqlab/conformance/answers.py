"""Puts a set of ACVP's or Wycheproof's cases to a build, and judges its answers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from pqlab.builds.driver import Answer, Case
from pqlab.builds.implementations import Implementation
from pqlab.conformance import asking, errata, key_checks, signature_checks
from pqlab.conformance.tally import Tally, difference, mismatch
from pqlab.vectors import acvp_set, defaults
from pqlab.vectors.acvp_set import AcvpSet
from pqlab.vectors.defaults import MissingVectors
from pqlab.vectors.fields import CaseId
from pqlab.vectors.questions import VERDICT, Answers, Question, QuestionSet, places

_UNJUDGED = "the prompt came without its expected results, so the answers are written down, not judged"
_MOST_SLIPS = 1  # of each kind, that a set's own answers are thought to have


@dataclass
class SetOutcome:
    tally: Tally
    answers: dict[CaseId, Answers] = field(default_factory=dict)  # as a response has them


def check_default(implementation: Implementation, *, quick: bool) -> list[Tally]:
    return [
        Tally(vectors.check, skipped=Counter({vectors.reason: 0}))
        if isinstance(vectors, MissingVectors)
        else check(implementation, vectors).tally
        for vectors in defaults.of(implementation.algorithm, quick=quick)
    ]


def check(implementation: Implementation, vectors: QuestionSet) -> SetOutcome:
    tally = Tally(vectors.check, f"{vectors.name}, SHA-256 {vectors.sha256[:12]}", cases=vectors.identity)
    outcome, unasked, questions = SetOutcome(tally), defaultdict(list), []
    for question in (one for one in vectors.questions if one.algorithm == implementation.algorithm):
        if isinstance(question.case, str):
            unasked[question.case].append(question.key)
        else:
            questions.append(question)
    for why, keys in unasked.items():
        tally.skipped[f"{vectors.name}, {places(keys)}: {why}"] += len(keys)
    for question, (answer, sequel) in zip(questions, asking.ask(implementation, questions), strict=True):
        _judge(outcome, f"{vectors.name}, {places([question.key])}", question, answer, sequel)
    return outcome


def _judge(
    outcome: SetOutcome, where: str, question: Question, answer: Answer, sequel: Answer | None
) -> None:
    tally, case, expected = outcome.tally, question.case, question.expected
    assert isinstance(case, Case)
    if answer.status == "rejected" and question.may_refuse:
        tally.passed += 1
        return
    if answer.status != "ok" and (question.outputs or answer.status != "rejected"):
        tally.judge_refusal(where, answer)
        return
    found: Answers = {name: answer.outputs.get(ours, b"") for name, ours in question.outputs.items()}
    outcome.answers[question.key] = found = found or {VERDICT: answer.status == "ok"}
    took_the_invalid = answer.status == "ok" and expected == {VERDICT: False}
    if expected is None:
        tally.skipped[_UNJUDGED] += 1
    elif errata.corrects(found, expected):
        tally.skipped[f"{where}: {errata.WHY}"] += 1
    elif took_the_invalid and question.leeway:
        tally.skipped[question.leeway] += 1
    elif took_the_invalid and (flaw := key_checks.flaw(question.algorithm, case)):
        tally.took_bad_key(case.operation, where, flaw)
    elif found != expected and (
        known := signature_checks.known_fault(question.algorithm, case, was_accepted=took_the_invalid)
    ):
        tally.known_faults.append(f"{where}: {known}")
        tally.unchecked.update([case.operation] if took_the_invalid else [])
    else:
        tally.count(where, _fault(found, expected) or _sequel_fault(question, sequel))
        if question.outputs or case.operation == "verify":  # To refuse an input proves no answer.
            tally.operations.add(case.operation)


def require_own_answers(vectors: AcvpSet, sound: Sequence[SetOutcome]) -> None:
    """NIST reuses its ids, so another set's answers can look like this one's until they are tried.

    `sound` are the outcomes of a build that reproduces the algorithms' published KATs.
    """
    if not vectors.answers or vectors.answers is vectors.prompt:
        return
    expected = {question.key: question.expected for question in vectors.questions}
    pairs = [(found, expected[key]) for outcome in sound for key, found in outcome.answers.items()]
    fits = [found == wanted for found, wanted in pairs if VERDICT not in found]
    reversals = [found[VERDICT] for found, wanted in pairs if VERDICT in found and found != wanted]
    if (len(fits) > _MOST_SLIPS and not any(fits)) or min(map(reversals.count, (True, False))) > _MOST_SLIPS:
        wrong = sum(found != wanted for found, wanted in pairs)
        why = f"{wrong} of {len(pairs)} differ from those of a build that reproduces the published KAT"
        raise acvp_set.another_sets(vectors.prompt, vectors.answers, why)


def _fault(found: Answers, expected: Answers) -> str | None:
    for name, value in expected.items():
        ours = found[name]
        if isinstance(ours, bytes) and isinstance(value, bytes):
            if fault := difference(name, ours, value):
                return fault
        elif ours != value:
            return "the library rejected a valid input" if value else "the library accepted an invalid input"
    return None


def _sequel_fault(question: Question, answer: Answer | None) -> str | None:
    if not question.sequel or not answer or answer.status == "unsupported":
        return None
    case, outputs = question.sequel
    fault = mismatch(answer, outputs)
    return fault and f"in {case.operation} of the expected answer, {fault}"
