"""What a case of ACVP or Wycheproof asks of a library, and what the library must answer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pqlab.builds.driver import Case
from pqlab.config import algorithms
from pqlab.model.errors import InputError, suggest
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import listed
from pqlab.vectors.fields import CaseId, MalformedCaseError, UnaskableCaseError

VERDICT = "testPassed"  # the answer of a case that asks whether its input is valid
Answers = Mapping[str, bytes | bool]
_MOST_NAMED = 20
NEEDS_MU = ("mu", "the API takes no external mu")
NEEDS_INTERNAL = ("internal", "the API has no internal interface")
NEEDS_PREHASH = ("internal", "the API has no way to pre-hash")


@dataclass(frozen=True)
class SeedKey:
    """The library makes the case's secret key from this seed first."""

    seed: bytes
    public_key: bytes | None = None  # The library must make those of the two that the file has.
    secret_key: bytes | None = None


@dataclass(frozen=True)
class Question:
    key: CaseId
    algorithm: str
    case: Case | str  # or why no library can be asked
    outputs: Mapping[str, str] = field(default_factory=dict)  # the file's names for ours; none for a verdict
    needs: tuple[str, str] | None = None  # a feature of the build, and the reason to skip without it
    is_hedged: bool = False
    expected: Answers | None = None
    seed_key: SeedKey | None = None
    # The case's other fields, as a further operation that must succeed, and its outputs under our names.
    sequel: tuple[Case, Mapping[str, bytes]] | None = None
    leeway: str = ""  # why a library may take this input, though the file has it as invalid
    may_refuse: bool = False  # though the input is valid
    is_malformed: bool = False


@dataclass(frozen=True, kw_only=True)
class QuestionSet:
    name: str
    check: str  # its row in the table of checks
    sha256: str
    identity: str  # A failure lasts until a set of the same identity passes.
    questions: Sequence[Question]

    @property
    def algorithms(self) -> list[str]:
        return distinct(question.algorithm for question in self.questions)

    def faults(self) -> Iterator[str]:
        """A sentence for each thing that is wrong with some of its cases."""
        malformed = (question for question in self.questions if question.is_malformed)
        for why, alike in grouped(malformed, lambda question: question.case).items():
            yield f"{self.name}, {places([question.key for question in alike])}: {why}."


def places(keys: Sequence[CaseId]) -> str:
    """`group 1, case 2`, or `group 1, cases 2, 3 and 7; group 4, case 9`."""
    named = []
    for group, own in grouped(keys[:_MOST_NAMED], lambda key: key[0]).items():
        numbers = [str(case) if case >= 0 else f"at position {-case}" for _, case in own]
        named.append(f"group {group}, case{'s' * (len(own) > 1)} {listed(numbers)}")
    more = [f"and {len(keys) - _MOST_NAMED:,} more"] if len(keys) > _MOST_NAMED else []
    return "; ".join(named + more)


def parameter_set(family: str, name: str) -> str:
    algorithm = algorithms.canonical(name)
    if algorithm not in algorithms.FAMILIES[family]:
        known = suggest(algorithm[:40], algorithms.FAMILIES[family]).rstrip(".")
        raise MalformedCaseError(f'{family} has no parameter set "{algorithm:.40}". {known}')
    return algorithm


def guarded(key: CaseId, name_algorithm: Callable[[], str], make: Callable[[str], Question]) -> Question:
    """The question, or one that says why the case is skipped."""
    algorithm = ""
    try:
        algorithm = name_algorithm()
        return make(algorithm)
    except (MalformedCaseError, UnaskableCaseError) as error:
        return Question(key, algorithm, str(error), is_malformed=isinstance(error, MalformedCaseError))


def settled(name: str, questions: Sequence[Question]) -> list[Question]:
    """A case of no known algorithm is counted with the set's first. A set with no sound case is refused."""
    if not questions:
        raise InputError(f"{name}: it has no cases.")
    first = next((one.algorithm for one in questions if one.algorithm and not one.is_malformed), None)
    if first is None:
        raise InputError(f"{name}, {places([questions[0].key])}: {questions[0].case}.")
    return [one if one.algorithm else replace(one, algorithm=first) for one in questions]
