"""An ACVP prompt with its answers, as questions."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pqlab.model.errors import InputError
from pqlab.vectors import acvp_cases, questions
from pqlab.vectors.acvp_file import AcvpFile
from pqlab.vectors.fields import CaseFields, CaseId, MalformedCaseError
from pqlab.vectors.questions import VERDICT, Answers, Question, QuestionSet

MODES = {
    "ML-KEM": ("keyGen", "encapDecap"),
    "ML-DSA": ("keyGen", "sigGen", "sigVer"),
    "SLH-DSA": ("keyGen", "sigGen", "sigVer"),
}
_REMARKS = ("tgId", "tcId", "testType", "deferred", "reason", "comment")


@dataclass(frozen=True, kw_only=True)
class AcvpSet(QuestionSet):
    prompt: AcvpFile
    answers: AcvpFile | None  # the same file, for an internal projection


def why_unknown(file: AcvpFile) -> str | None:
    """Answers may leave out the algorithm and the mode, which their prompt has."""
    algorithm, mode = file.header.get("algorithm"), file.header.get("mode")
    if algorithm is None and not file.asks:
        return None
    if str(algorithm) not in MODES:
        return f'its algorithm is "{algorithm!s:.40}", and pqlab runs {", ".join(MODES)}'
    modes = MODES[str(algorithm)]
    if mode is None and file.asks:
        return f'it has no "mode", which for {algorithm} is one of {", ".join(modes)}'
    if mode is not None and mode not in modes:
        return f'its mode is "{mode!s:.40}", and {algorithm} has {", ".join(modes)}'
    return None


def make(
    prompt: AcvpFile, answers: AcvpFile | None, name: str | None = None, keys: Iterable[CaseId] | None = None
) -> AcvpSet:
    """With `keys`, of only those cases."""
    if answers and (why := prompt.disagreement(answers)):
        raise another_sets(prompt, answers, why)
    judged = answers or prompt
    name = name or str(judged)
    identity = " ".join(filter(None, [prompt.sha256, judged.sha256, prompt.part]))
    keys = {**prompt.tests, **judged.tests} if keys is None else keys
    asked = questions.settled(name, [_question(prompt, answers, key) for key in keys])
    return AcvpSet(
        name=name,
        check="acvp",
        sha256=judged.sha256,
        identity=identity,
        questions=asked,
        prompt=prompt,
        answers=answers,
    )


def another_sets(prompt: AcvpFile, answers: AcvpFile, why: str) -> InputError:
    return InputError(f"{answers}: these are another set's answers, not those of {prompt}: {why}.")


def _question(prompt: AcvpFile, answers: AcvpFile | None, key: CaseId) -> Question:
    asked = prompt.tests.get(key, {})
    given = answers.tests.get(key, {}) if answers else {}
    test = CaseFields({**asked, **given}, _REMARKS)

    def name_algorithm() -> str:
        if key not in prompt.tests:
            raise MalformedCaseError(f"{prompt} does not ask it")
        return questions.parameter_set(prompt.header["algorithm"], test.word("parameterSet"))

    def ask(algorithm: str) -> Question:
        if flaw := prompt.flaws.get(key) or (answers and answers.flaws.get(key)):
            raise MalformedCaseError(flaw)
        question = acvp_cases.question(key, algorithm, prompt.header["mode"], test)
        if answers and key not in answers.tests:
            raise MalformedCaseError("the expected results have no answer to it")
        if answers:
            expected: Answers = {name: test.hex(name) for name in question.outputs}
            question = replace(question, expected=expected or {VERDICT: test.flag(VERDICT)})
        for name in given.keys() & asked.keys() - {*question.outputs, VERDICT} if given is not asked else ():
            if str(given[name]).casefold() != str(asked[name]).casefold():
                raise MalformedCaseError(f'its "{name:.40}" is not the same in the prompt')
        test.require_all_read()
        return question

    return questions.guarded(key, name_algorithm, ask)
