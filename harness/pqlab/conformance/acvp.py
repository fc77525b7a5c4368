"""Puts an ACVP set's cases to a build, and judges its answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pqlab.builds.driver import Answer
from pqlab.conformance import errata, key_checks
from pqlab.conformance.candidate import OWN_RANDOMNESS, Candidate
from pqlab.conformance.tally import Tally, difference, mismatch, resembles
from pqlab.vectors import acvp_set, finding
from pqlab.vectors.acvp_file import Key
from pqlab.vectors.acvp_set import VERDICT, AcvpSet, Answers, Question
from pqlab.vectors.case import Case

_UNJUDGED = "the prompt came without its expected results, so the answers are written down, not judged"
_MOST_SLIPS = 1  # of each kind, that a set's own answers are thought to have


@dataclass
class Outcome:
    tally: Tally
    answers: dict[Key, Answers] = field(default_factory=dict)  # as a response has them


def check_default(candidate: Candidate) -> list[Tally]:
    sets = finding.default(candidate.family)
    if isinstance(sets, str):
        tally = Tally("acvp")
        tally.skipped[sets] = 0
        return [tally]
    return [check(candidate, vectors).tally for vectors in sets]


def check(candidate: Candidate, vectors: AcvpSet) -> Outcome:
    sha256 = (vectors.answers or vectors.prompt).sha256
    about = f"{vectors.name}, SHA-256 {sha256[:12]}"
    outcome = Outcome(Tally("acvp", about, cases=f"{vectors.prompt.sha256} {sha256}"))
    questions = [question for question in vectors.questions if question.algorithm == candidate.algorithm]
    for question, answer in zip(questions, _ask(candidate, questions), strict=True):
        where = f"{vectors.name}, group {question.key[0]}, case {question.key[1]}"
        if answer.status != "ok" and (question.outputs or answer.status != "rejected"):
            outcome.tally.judge(where, answer, mismatch(answer, {}))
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


def require_own_answers(vectors: AcvpSet, sound: Sequence[Outcome]) -> None:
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


def _ask(candidate: Candidate, questions: Sequence[Question]) -> list[Answer]:
    unchecked = key_checks.absent(candidate) if any(q.is_key_check for q in questions) else set()
    plan = [_case_or_reason(candidate, question, unchecked) for question in questions]
    replies = iter(candidate.ask_all([case for case in plan if isinstance(case, Case)]))
    answers = [
        Answer("unsupported", reason=case)
        if isinstance(case, str)
        else _if_replayed(candidate, question, case, next(replies))
        for question, case in zip(questions, plan, strict=True)
    ]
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
    return [
        Answer("unsupported", reason=OWN_RANDOMNESS)
        if index in drawing and drawing[index] not in direct
        else answer
        for index, answer in enumerate(answers)
    ]


def _is_near(question: Question, answer: Answer) -> bool:
    return any(
        isinstance(value, bytes) and resembles(answer.outputs.get(question.outputs[name], b""), value)
        for name, value in (question.expected or {}).items()
    )


def _case_or_reason(candidate: Candidate, question: Question, unchecked: set[str]) -> Case | str:
    if question.needs and question.needs[0] not in candidate.features:
        return question.needs[1]
    if isinstance(question.case, Case) and question.is_key_check and question.case.operation in unchecked:
        return key_checks.LEFT_TO_CALLER[question.case.operation]
    return question.case


def _if_replayed(candidate: Candidate, question: Question, case: Case, answer: Answer) -> Answer:
    """An answer counts only if the library took the case's randomness, or needs none."""
    if answer.status != "ok" or answer.draws or "random" not in case.inputs:
        return answer
    if candidate.ask_all([case])[0].outputs != answer.outputs:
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
