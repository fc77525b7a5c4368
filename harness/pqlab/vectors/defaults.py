"""The vectors that a build is held to when the user gives none: all of them, or those before a timing."""

import functools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pqlab.builds import sources
from pqlab.config import algorithms
from pqlab.model.errors import PqlabError
from pqlab.vectors import acvp_file, acvp_set, documents, wycheproof
from pqlab.vectors.acvp_file import AcvpFile
from pqlab.vectors.fields import CaseId
from pqlab.vectors.questions import QuestionSet

_PINS = Path(__file__).parent
_QUICK = "the quick cases"
# Before a timing, ACVP and the KAT already cover these: plain key generation, and signing with a whole key.
_NOT_BEFORE_A_TIMING = ("keygen_seed", "sign_noseed")


@dataclass(frozen=True)
class MissingVectors:
    check: str
    reason: str


def of(algorithm: str, *, quick: bool) -> list[QuestionSet | MissingVectors]:
    family = algorithms.family(algorithm)
    if family == "SLH-DSA":
        return _slh_dsa(algorithm, quick)
    if family in ("ML-KEM", "ML-DSA"):
        return [*_lattice_acvp(family), *_wycheproof(algorithm, quick)]
    return []


@functools.cache
def _folder(name: str, quick: bool) -> Path | str:
    """Or why it cannot be had. A timing does not wait for a download that has just failed."""
    try:
        return sources.pinned(name, _PINS, patient=not quick).path
    except PqlabError as error:
        return f"could not be downloaded: {sources.without_credentials(str(error))}"


@functools.cache
def _lattice_acvp(family: str) -> list[QuestionSet | MissingVectors]:
    """As the pinned liboqs carries them. All are quick."""
    try:
        folder = sources.pinned("liboqs").path / "tests" / "ACVP_Vectors"
    except PqlabError as error:
        reason = f"the vectors come with the pinned liboqs, which could not be downloaded: {error}"
        return [MissingVectors("acvp", reason)]
    files = map(_read_acvp, sorted(folder.glob(f"{family}-*/internalProjection.json")))
    return [acvp_set.make(file, file, str(file.path.relative_to(folder))) for file in files]


@functools.cache
def _wycheproof(algorithm: str, quick: bool) -> list[QuestionSet | MissingVectors]:
    folder = _folder("wycheproof", quick)
    if isinstance(folder, str):
        return [MissingVectors("wycheproof", f"Wycheproof's cases {folder}")]
    sets: list[QuestionSet | MissingVectors] = []
    prefix = algorithm.lower().replace("-", "", 1).replace("-", "_")
    for path in sorted(folder.glob(f"{prefix}_*test.json")):
        if quick and any(word in path.name for word in _NOT_BEFORE_A_TIMING):
            continue
        sha256, [body] = documents.read(path)
        tests = wycheproof.tests_in(path.name, body)
        keys = _one_of_each(tests, lambda test: (test["result"], *test.get("flags", ()))) if quick else tests
        vectors = wycheproof.make(path.name, sha256, body, {key: tests[key] for key in keys})
        sets.append(_as_quick(vectors) if quick else vectors)
    return sets


def _slh_dsa(algorithm: str, quick: bool) -> list[QuestionSet | MissingVectors]:
    """Before a timing: one key pair, one signature of a fast set, and a verdict of each kind."""
    folder = _folder("acvp-slh-dsa", quick)
    if isinstance(folder, str):
        return [MissingVectors("acvp", f"NIST's vectors for SLH-DSA {folder}")]
    sets: list[QuestionSet | MissingVectors] = []
    for stem in ("keyGen", "sigGen", "verify"):
        if quick and stem == "sigGen" and algorithm.endswith("s"):  # Such a signature takes seconds.
            continue
        prompt, answers = _slh_dsa_files(folder, stem)
        keys = [key for key, test in prompt.tests.items() if test["parameterSet"] == algorithm]
        if quick:
            pure = [key for key in keys if prompt.tests[key].get("preHash", "pure") == "pure"]
            keys = _one_of_each(
                {key: answers.tests[key] for key in pure}, lambda test: test.get("testPassed")
            )
        vectors = acvp_set.make(prompt, answers, f"SLH-DSA-{prompt.header['mode']}-FIPS205", keys)
        sets.append(_as_quick(vectors) if quick else vectors)
    return sets


@functools.cache
def _slh_dsa_files(folder: Path, stem: str) -> tuple[AcvpFile, AcvpFile]:
    return _read_acvp(folder / f"{stem}_prompt.json.gz"), _read_acvp(folder / f"{stem}_results.json.gz")


def _read_acvp(path: Path) -> AcvpFile:
    [file] = acvp_file.sets_in(path, *documents.read(path))
    return file


def _one_of_each(
    tests: Mapping[CaseId, Mapping[str, Any]], kind: Callable[[Mapping[str, Any]], Hashable]
) -> list[CaseId]:
    firsts: dict[Hashable, CaseId] = {}
    for key, test in tests.items():
        firsts.setdefault(kind(test), key)
    return list(firsts.values())


def _as_quick(vectors: QuestionSet) -> QuestionSet:
    """To pass some cases does not end a failure of the whole set."""
    return replace(vectors, name=f"{vectors.name} ({_QUICK})", identity=f"{vectors.identity} {_QUICK}")
