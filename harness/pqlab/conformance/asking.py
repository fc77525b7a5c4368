"""Gets a build's answers to questions. An answer that did not come from the case's randomness is none."""

from collections.abc import Sequence
from dataclasses import replace

from pqlab.builds.driver import Answer, Case
from pqlab.builds.implementations import Implementation
from pqlab.conformance.tally import OWN_RANDOMNESS, mismatch, resembles
from pqlab.vectors import standards
from pqlab.vectors.questions import Question, SeedKey

_UNREPLAYED = Answer("unsupported", reason=OWN_RANDOMNESS)


def ask(implementation: Implementation, questions: Sequence[Question]) -> list[tuple[Answer, Answer | None]]:
    """Each question's answer, and that of its sequel."""
    keys = _keys_from_seeds(implementation, [one.seed_key.seed for one in questions if one.seed_key])
    plan = [_case_or_answer(implementation, question, keys) for question in questions]
    replies = iter(implementation.ask_all([case for case in plan if isinstance(case, Case)]))
    answers = [
        _if_replayed(implementation, question, case, next(replies)) if isinstance(case, Case) else case
        for question, case in zip(questions, plan, strict=True)
    ]
    answers = _unless_only_seeds(questions, answers)
    sequels = {
        i: one.sequel[0] for i, one in enumerate(questions) if one.sequel and answers[i].status == "ok"
    }
    later = dict(zip(sequels, implementation.ask_all(list(sequels.values())), strict=True))
    return [(answer, later.get(index)) for index, answer in enumerate(answers)]


def _keys_from_seeds(implementation: Implementation, seeds: Sequence[bytes]) -> dict[bytes, Answer]:
    seeds = list(dict.fromkeys(seeds))
    keys = dict(
        zip(seeds, implementation.ask_all([Case("keygen", {"random": s}) for s in seeds]), strict=True)
    )
    made = {seed: answer for seed, answer in keys.items() if answer.status == "ok"}

    def took(seed: bytes, answer: Answer) -> bool:
        halves = (answer.outputs.get(name, b"") for name in ("public_key", "secret_key"))
        is_hooked = bool(answer.draws) and not answer.from_system
        return is_hooked or standards.shows_its_seed(implementation.algorithm, seed, *halves)

    if any(took(seed, answer) for seed, answer in made.items()):
        return keys
    return keys | dict.fromkeys(made, _UNREPLAYED)


def _case_or_answer(
    implementation: Implementation, question: Question, keys: dict[bytes, Answer]
) -> Case | Answer:
    case = question.case
    assert isinstance(case, Case)
    if question.needs and question.needs[0] not in implementation.features:
        return Answer("unsupported", reason=question.needs[1])
    if not question.seed_key:
        return case
    made = keys[question.seed_key.seed]
    if made.status == "unsupported":
        return made
    if fault := mismatch(
        made, _wanted(question.seed_key, made)
    ):  # It fails even a case that wants a refusal.
        return Answer("crashed", reason=f"in keygen from the case's seed, {fault}")
    return replace(case, inputs={**case.inputs, "secret_key": made.outputs["secret_key"]})


def _wanted(seed_key: SeedKey, made: Answer) -> dict[str, bytes]:
    keeps_the_seed = made.outputs.get("secret_key") == seed_key.seed
    halves = {
        "public_key": seed_key.public_key,
        "secret_key": None if keeps_the_seed else seed_key.secret_key,
    }
    return {name: value for name, value in halves.items() if value}


def _if_replayed(implementation: Implementation, question: Question, case: Case, answer: Answer) -> Answer:
    """Outputs count only if the library took the case's randomness, or needs none."""
    if answer.status != "ok" or answer.draws or "random" not in case.inputs or not question.outputs:
        return answer
    if implementation.ask_all([case])[0].outputs != answer.outputs:
        return _UNREPLAYED
    return Answer("unsupported", reason="the library has no hedged signing") if question.is_hedged else answer


def _unless_only_seeds(questions: Sequence[Question], answers: Sequence[Answer]) -> list[Answer]:
    """A library may use the system's randomness only to seed a generator of its own, and be sound.

    So such answers count only if one of that operation's is seen to come from the case's very bytes.
    """
    drawing = {
        index: question.case.operation
        for index, (question, answer) in enumerate(zip(questions, answers, strict=True))
        if isinstance(question.case, Case) and "random" in question.case.inputs and question.outputs
        if question.expected and answer.status == "ok" and answer.from_system
    }
    direct = {operation for index, operation in drawing.items() if _is_near(questions[index], answers[index])}
    seeding = {index for index, operation in drawing.items() if operation not in direct}
    return [_UNREPLAYED if index in seeding else answer for index, answer in enumerate(answers)]


def _is_near(question: Question, answer: Answer) -> bool:
    return any(
        isinstance(value, bytes) and resembles(answer.outputs.get(question.outputs[name], b""), value)
        for name, value in (question.expected or {}).items()
    )
