"""Finds each ACVP prompt's expected results, whatever their files are called."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pqlab.config import reading
from pqlab.model.errors import InputError
from pqlab.model.groups import grouped
from pqlab.vectors import acvp_set
from pqlab.vectors.acvp_file import AcvpFile
from pqlab.vectors.acvp_set import AcvpSet


def is_named_for(answers: Path, prompt: Path) -> bool:
    name = reading.plain_name(prompt)
    wanted = {name.replace("prompt", word) for word in ("expectedresults", "results")} - {name}
    return answers.parent == prompt.parent and reading.plain_name(answers) in wanted


def _fits(prompt: AcvpFile, result: AcvpFile) -> bool:
    return not prompt.disagreement(result)


def _fits_wholly(prompt: AcvpFile, result: AcvpFile) -> bool:
    return prompt.tests.keys() == result.tests.keys() and _fits(prompt, result)


# The surest first.
_RULES: Sequence[Callable[[AcvpFile, AcvpFile], bool]] = (
    lambda prompt, result: is_named_for(result.path, prompt.path) and not (prompt.part or result.part),
    lambda prompt, result: prompt.path.parent == result.path.parent and _fits_wholly(prompt, result),
    _fits_wholly,
    lambda prompt, result: prompt.path.parent == result.path.parent and _fits(prompt, result),
    _fits,
)


def pair(
    files: Sequence[AcvpFile], foreign: Sequence[AcvpFile], warn: Callable[[str], None]
) -> list[AcvpSet]:
    """`foreign` are the prompts of algorithms that pqlab does not run. Every result is judged or named."""
    wholes = [file for file in files if file.asks and file.has_answers]
    prompts = [file for file in files if file.asks and not file.has_answers]
    results = [file for file in files if not file.asks]
    answers = _match([*prompts, *foreign], results)
    taken = set(answers.values())
    spare = [result for result in results if result not in taken]
    unanswered = [prompt for prompt in prompts if prompt not in answers]
    if len(spare) == len(unanswered) == 1 and not any(_fits(whole, spare[0]) for whole in wholes):
        answers[unanswered[0]] = spare.pop()  # Then the error says how the two differ.
    sets = [acvp_set.make(prompt, answers.get(prompt)) for prompt in prompts]
    for result in spare:  # such as a second response to a prompt, or the answers beside a projection
        owner = next((one for rule in _RULES for one in (*prompts, *wholes) if rule(one, result)), None)
        if owner is None:
            raise InputError(f"{result}: these are answers, and none of the prompts is theirs.")
        sets.append(acvp_set.make(owner, result))
    for prompt in (prompt for prompt in foreign if prompt in answers):
        warn(f"{answers[prompt]} is left out: it has the answers to {prompt}.")
    return _each_once([acvp_set.make(whole, whole) for whole in wholes], sets)


def _match(prompts: Sequence[AcvpFile], results: Sequence[AcvpFile]) -> dict[AcvpFile, AcvpFile]:
    answers: dict[AcvpFile, AcvpFile] = {}
    by_id = grouped(results, lambda result: str(result.header.get("vsId")))
    for belongs, prompt in itertools.product(_RULES, prompts):
        if prompt in answers:
            continue
        own_id = prompt.header.get("vsId")
        for pool in by_id.values() if own_id is None else (by_id.get(str(own_id), []), by_id.get("None", [])):
            if result := next((one for one in pool if belongs(prompt, one)), None):
                answers[prompt] = result
                pool.remove(result)
                break
    return answers


def _each_once(wholes: Sequence[AcvpSet], pairs: Sequence[AcvpSet]) -> list[AcvpSet]:
    """NIST's folders have a set in both forms. The projection has more fields, and the prompt a response."""
    if not pairs:
        return list(wholes)
    left = grouped(wholes, _gist)
    merged = [
        replace(one, questions=twins.pop().questions) if (twins := left.get(_gist(one))) else one
        for one in pairs
    ]
    return [whole for alike in left.values() for whole in alike] + merged


def _gist(vectors: AcvpSet) -> str:
    return repr([(q.key, q.case, q.expected, q.seed_key and q.seed_key.seed) for q in vectors.questions])
