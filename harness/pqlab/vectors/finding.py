"""Turns the paths that a user gave into sets of vectors, and finds the default ones."""

import functools
import itertools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from pqlab.builds import sources
from pqlab.config import reading
from pqlab.model.errors import InputError, PqlabError
from pqlab.vectors import acvp_file, acvp_set, kat_file
from pqlab.vectors.acvp_file import AcvpFile
from pqlab.vectors.acvp_set import AcvpSet
from pqlab.vectors.kat_file import KatFile

log = logging.getLogger(__name__)

Vectors = AcvpSet | KatFile
_SUFFIXES = (".json", ".rsp")
_DEFAULT_FAMILIES = ("ML-KEM", "ML-DSA")


@functools.cache
def default(family: str | None) -> list[AcvpSet] | str:
    """NIST's vectors as the pinned liboqs carries them, or why an algorithm that has some must do without."""
    if family == "SLH-DSA":
        return "the pinned liboqs has no vectors for it; give NIST's with --vectors"
    if family not in _DEFAULT_FAMILIES:
        return []
    try:
        folder = sources.pinned("liboqs").path / "tests" / "ACVP_Vectors"
    except PqlabError as error:
        return f"the vectors come with the pinned liboqs, which could not be downloaded: {error}"
    files = filter(None, map(acvp_file.read, sorted(folder.glob(f"{family}-*/internalProjection.json"))))
    return [acvp_set.make(file, file, str(file.path.relative_to(folder))) for file in files]


def find(paths: Sequence[Path], named: Sequence[str] = ()) -> list[Vectors]:
    """`named` are the algorithms that the user named."""
    found: list[Vectors] = []
    files: list[AcvpFile] = []
    for path, was_given in _files(paths).items():
        if reading.plain_name(path).endswith(".rsp"):
            found.append(kat_file.read(path, named))
        elif file := _read_acvp(path, was_given):
            files.append(file)
    found += _pair(files)
    if not found:
        raise InputError(f"{', '.join(map(str, paths))}: there are no vectors there that pqlab can run.")
    return found


def _files(paths: Sequence[Path]) -> dict[Path, bool]:
    """Each file once, and whether it was given by name. A prompt brings the answers beside it."""
    files: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        if path.is_dir():
            brought = [p for p in sorted(path.rglob("*")) if reading.plain_name(p).endswith(_SUFFIXES)]
        elif path.is_file():
            files[path.resolve()] = path, True
            brought = [other for other in sorted(path.parent.iterdir()) if _is_named_for(other, path)]
        else:
            raise InputError(f"{path}: there is no such file or folder.")
        for other in brought:
            if other.is_file() and not other.name.startswith("."):
                files.setdefault(other.resolve(), (other, False))
    return dict(files.values())


def _is_named_for(answers: Path, prompt: Path) -> bool:
    name = reading.plain_name(prompt)
    wanted = name.replace("prompt", "expectedresults")
    return answers.parent == prompt.parent and reading.plain_name(answers) == wanted != name


def _read_acvp(path: Path, was_given: bool) -> AcvpFile | None:
    file = acvp_file.read(path)
    why = acvp_set.why_unknown(file) if file and (file.asks or "algorithm" in file.header) else None
    if was_given and (why or not file):
        raise InputError(f"{path}: {why or 'this is no ACVP vector set: it has no testGroups'}.")
    if why and file and file.asks:
        log.warning("%s is left out: %s.", path, why)
    return None if why else file


def _pair(files: Sequence[AcvpFile]) -> list[AcvpSet]:
    sets = [acvp_set.make(file, file) for file in files if file.asks and acvp_set.holds_answers(file)]
    prompts = [file for file in files if file.asks and not any(file is whole.prompt for whole in sets)]
    results = [file for file in files if not file.asks]
    answers: dict[Path, AcvpFile] = {}
    rules: list[Callable[[AcvpFile, AcvpFile], bool]] = [
        lambda prompt, result: _is_named_for(result.path, prompt.path),
        lambda prompt, result: prompt.path.parent == result.path.parent and not prompt.disagreement(result),
        lambda prompt, result: not prompt.disagreement(result),
        lambda prompt, result: len(results) == len(prompts) - len(answers) == 1,  # the two that are left
    ]
    for belong, prompt in itertools.product(rules, prompts):
        fitting = [result for result in results if belong(prompt, result)]
        if fitting and prompt.path not in answers:
            answers[prompt.path] = fitting[0]
            results.remove(fitting[0])
    for result in results:
        if all(whole.prompt.disagreement(result) for whole in sets):
            raise InputError(f"{result.path}: these are answers, and none of the prompts is theirs.")
    paired = [acvp_set.make(prompt, answers.get(prompt.path)) for prompt in prompts]
    # NIST's folders have a set in both forms, and it counts once.
    return [whole for whole in sets if all(whole.questions != pair.questions for pair in paired)] + paired
