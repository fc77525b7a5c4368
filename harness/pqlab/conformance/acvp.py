"""Puts an ACVP set's cases to a build, and judges its answers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pqlab.builds.driver import Answer, Case
from pqlab.builds.implementations import Implementation
from pqlab.conformance import errata, key_checks
from pqlab.conformance.tally import OWN_RANDOMNESS, Tally, difference, resembles
from pqlab.vectors import acvp_set, finding
from pqlab.vectors.acvp_file import CaseId
from pqlab.vectors.acvp_set import VERDICT, AcvpSet, Answers, Question

_UNJUDGED = "the prompt came without its expected results, so the answers are written down, not judged"
_MOST_SLIPS = 1  # of each kind, that a set's own answers are thought to have


@dataclass
class AcvpOutcome:
    tally: Tally
    answers: dict[CaseId, Answers] = field(default_factory=dict)  # as a response has them


def check_default(implementation: Implementation) -> list[Tally]:
    sets = finding.default(implementation.family)
    if isinstance(sets, str):
        return [Tally("acvp", skipped=Counter({sets: 0}))]
    return [check(implementation, vectors).tally for vectors in sets]


def check(implementation: Implementation, vectors: AcvpSet) -> AcvpOutcome:
    sha256 = (vectors.answers or vectors.prompt).sha256
    about = f"{vectors.name}, SHA-256 {sha256[:12]}"
    outcome = AcvpOutcome(Tally("acvp", about, cases=f"{vectors.prompt.sha256} {sha256}"))
    questions = [question for question in vectors.questions if question.algorithm == implementation.algorithm]
    for question, answer in zip(questions, _ask(implementation, questions), strict=True):
        where = f"{vectors.name}, group {question.key[0]}, case {question.key[1]}"
        if answer.status != "ok" and (question.outputs or answer.status != "rejected"):
            outcome.tally.judge_refusal(where, answer)
            continue
        found: Answers = {name: answer.outputs.get(ours, b"") for name, ours in question.outputs.items()}
        outcome.answers[question.key] = found = found or {VERDICT: answer.status == "ok"}
        if question.expected is None:
            outcome.tally.skipped[_UNJUDGED] += 1
        elif errata.corrects(found, question.expected):
            outcome.tally.skipped[f"{where}: {errata.WHY}"] += 1
        else:
            outcome.tally.count(where, _fault(found, question.expected))
            if isinstance(question.case, Case) and not question.is_key_check:
                outcome.tally.operations.add(question.case.operation)
    return outcome


def require_own_answers(vectors: AcvpSet, sound: Sequence[AcvpOutcome]) -> None:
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


def _ask(implementation: Implementation, questions: Sequence[Question]) -> list[Answer]:
    unchecked = key_checks.absent(implementation) if any(q.is_key_check for q in questions) else set()
    plan = [_case_or_reason(implementation, question, unchecked) for question in questions]
    replies = iter(implementation.ask_all([case for case in plan if isinstance(case, Case)]))
    answers = []
    for question, case in zip(questions, plan, strict=True):
        if isinstance(case, str):
            answers.append(Answer("unsupported", reason=case))
        else:
            answers.append(_if_replayed(implementation, question, case, next(replies)))
    return _unless_only_seeds(questions, answers)


def _unless_only_seeds(questions: Sequence[Question], answers: Sequence[Answer]) -> list[Answer]:
    """A library may use the system's randomness only to seed a generator of its own, and be sound.

    So such answers count only if one of that operation's is seen to come from the case's very bytes.
    """
    drawing = {
        index: question.case.operation
        for index, (question, answer) in enumerate(zip(questions, answers, strict=True))
        if isinstance(question.case, Case) and "random" in question.case.inputs
        if question.expected and answer.status == "ok" and answer.from_system
    }
    direct = {operation for index, operation in drawing.items() if _is_near(questions[index], answers[index])}
    seeding = {index for index, operation in drawing.items() if operation not in direct}
    unsupported = Answer("unsupported", reason=OWN_RANDOMNESS)
    return [unsupported if index in seeding else answer for index, answer in enumerate(answers)]


def _is_near(question: Question, answer: Answer) -> bool:
    return any(
        isinstance(value, bytes) and resembles(answer.outputs.get(question.outputs[name], b""), value)
        for name, value in (question.expected or {}).items()
    )


def _case_or_reason(implementation: Implementation, question: Question, unchecked: set[str]) -> Case | str:
    if question.needs and question.needs[0] not in implementation.features:
        return question.needs[1]
    if isinstance(question.case, Case) and question.is_key_check and question.case.operation in unchecked:
        return key_checks.LEFT_TO_CALLER[question.case.operation]
    return question.case


def _if_replayed(implementation: Implementation, question: Question, case: Case, answer: Answer) -> Answer:
    """An answer counts only if the library took the case's randomness, or needs none."""
    if answer.status != "ok" or answer.draws or "random" not in case.inputs:
        return answer
    if implementation.ask_all([case])[0].outputs != answer.outputs:
        return Answer("unsupported", reason=OWN_RANDOMNESS)
    return Answer("unsupported", reason="the library has no hedged signing") if question.is_hedged else answer


def _fault(found: Answers, expected: Answers) -> str | None:
    for name, value in expected.items():
        ours = found[name]
        if isinstance(ours, bytes) and isinstance(value, bytes):
            if fault := difference(name, ours, value):
                return fault
        elif ours != value:
            return "the library rejected a valid input" if value else "the library accepted an invalid input"
    return None
