"""Resolves the builds and algorithms that a user named, before a run is begun."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pqlab.builds import libraries
from pqlab.builds.implementations import build_ahead
from pqlab.builds.platform import Platform
from pqlab.builds.spec import Spec, parse_all
from pqlab.builds.toolchain import Settings
from pqlab.config import algorithms
from pqlab.model.records import Check, Facts, Result

DEFAULT_BUILD = "liboqs"
_CLASSICAL_BUILD = "openssl"
_ALL = "all"


@dataclass(frozen=True)
class Selection:
    specs: Sequence[Spec]
    algorithms: Sequence[str]
    patterns: dict[str, list[str]]  # each name, family or glob that the user gave, with what it means
    builds_were_named: bool

    @property
    def facts(self) -> Facts:
        return {"builds": [str(spec) for spec in self.specs], "algorithms": self.algorithms}

    def build_ahead(self, platform: Platform) -> None:
        for spec in self.specs:
            build_ahead(spec, platform, self.algorithms)

    def fruitless(self, yielded: Sequence[Result | Check]) -> list[str]:
        """What was asked for by name, and yielded nothing but skips. That is a failure."""
        real = [record for record in yielded if not _is_skip(record)]
        subjects = {record.subject for record in real}
        names = [pattern for pattern, meant in self.patterns.items() if subjects.isdisjoint(meant)]
        if self.builds_were_named:
            names += [str(spec) for spec in self.specs if not any(is_of(record, spec) for record in real)]
        return names


def select(patterns: Sequence[str], builds: Sequence[str], settings: Settings | None = None) -> Selection:
    """With no build named it takes the default one, and the classical one for what that lacks."""
    if is_all(builds):
        return _of_all(patterns, builds, settings)
    selection = select_among(parse_all(builds or [DEFAULT_BUILD], settings), patterns)
    if builds:
        return selection
    specs, offered = list(selection.specs), set(selection.specs[0].offered())
    if (set(selection.algorithms) - offered) & set(libraries.recipe(_CLASSICAL_BUILD).algorithms):
        fallback = parse_all([_CLASSICAL_BUILD], settings)
        specs = fallback if offered.isdisjoint(selection.algorithms) else specs + fallback
    return replace(selection, specs=specs, builds_were_named=False)


def is_all(builds: Sequence[str]) -> bool:
    return _ALL in map(str.casefold, builds)


def _of_all(patterns: Sequence[str], builds: Sequence[str], settings: Settings | None) -> Selection:
    """Every library that has any of the algorithms. One that a platform cannot run is only skipped."""
    others = [name for name in builds if name.casefold() != _ALL]
    selection = select_among(parse_all([*libraries.of_users(), *others], settings), patterns)
    having = [spec for spec in selection.specs if not set(selection.algorithms).isdisjoint(spec.offered())]
    return replace(selection, specs=having or selection.specs, builds_were_named=False)


def select_among(specs: Sequence[Spec], patterns: Sequence[str]) -> Selection:
    """With no algorithm named it takes the core families or, if the builds have none of those, all theirs."""
    offered = list(dict.fromkeys(name for spec in specs for name in spec.offered()))
    meant = {pattern: algorithms.select(pattern, offered) for pattern in patterns}
    chosen = list(dict.fromkeys(name for names in meant.values() for name in names))
    core = [name for name in algorithms.select_all(algorithms.CORE_FAMILIES) if name in offered]
    return Selection(specs, chosen or core or offered, meant, builds_were_named=True)


def _is_skip(record: Result | Check) -> bool:
    return record.status == "skipped" if isinstance(record, Result) else record.verdict == "skip"


def is_of(record: Result | Check, spec: Spec) -> bool:
    same_source = not isinstance(record, Result) or record.params.get("source") == spec.source
    return record.library == spec.name and spec.variant in (None, record.variant) and same_source
