"""Which algorithms each cost is set against: those that the user names, or else the one that it replaces."""

from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.builds.spec import Spec
from pqlab.config import algorithms
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.model.groups import distinct

NONE = "none"


@dataclass(frozen=True)
class References:
    named: Sequence[str] | None = None  # None: each algorithm's classical twin
    lenders: Sequence[tuple[Spec, str]] = ()  # for each named one that none of the run's builds has

    def names_for(self, algorithm: str) -> list[str]:
        names = [algorithms.replaces(algorithm)] if self.named is None else self.named
        return [name for name in names if name and name != algorithm]

    def wanted_of(self, spec: Spec, asked: Sequence[str]) -> list[str]:
        """What the build must have: the algorithms asked for, and its own code for their references."""
        offered = spec.offered()
        more = self.named or [name for one in asked if one in offered for name in self.names_for(one)]
        return distinct([*asked, *(name for name in more if name in offered)])

    def of(
        self, implementation: CheckedImplementation, checked: Sequence[CheckedImplementation]
    ) -> list[CheckedImplementation]:
        """Each in the same library if that has it, and else in the first build that does."""

        def distance(other: CheckedImplementation) -> tuple[bool, bool]:
            own, its = implementation.build, other.build
            is_same_library = (own.library, own.source) == (its.library, its.source)
            return not is_same_library, is_same_library and own.variant != its.variant

        alike = [other for other in checked if other.kind == implementation.kind]
        choices = (
            [o for o in alike if o.algorithm == name] for name in self.names_for(implementation.algorithm)
        )
        return [min(some, key=distance) for some in choices if some]
