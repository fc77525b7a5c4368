"""Turns the builds and algorithms that a user named into implementations, and the reason for each gap."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pqlab.builds import loaded
from pqlab.builds.build import Build, obtain
from pqlab.builds.driver import DEFAULT_SECONDS, Answer, Case, Driver, Value
from pqlab.builds.platform import Platform
from pqlab.builds.shared_objects import UnsuitedError
from pqlab.builds.spec import Spec
from pqlab.builds.toolchain import Code, Variant, toolchain_for
from pqlab.config.algorithms import OPERATIONS, AlgorithmKind, family
from pqlab.model.errors import InputError, PqlabError

_QUICK_FAMILIES = ("ML-KEM", "Kyber", "ML-DSA", "Dilithium")  # under a millisecond an operation
_QUICK_SECONDS = 10.0  # after which a case of theirs is a hang
_failed_ahead: dict[Hashable, PqlabError] = {}  # so that what does not compile is not compiled twice


@dataclass(frozen=True)
class ExpectedCode:
    """What a build's variant says of the code that runs."""

    variant: Variant
    functions: Mapping[Code, str]  # the recipe's `tuned_functions`
    is_claimed: bool  # A library file names the variant, and so says that its code has those instructions.

    @staticmethod
    def of(spec: Spec, variant: Variant, algorithm: str) -> "ExpectedCode":
        file = spec.library.file
        is_claimed = file is not None and variant.name in file.variants
        return ExpectedCode(variant, spec.library.tuned_functions(algorithm), is_claimed)


@dataclass(frozen=True, eq=False)
class Implementation:
    """One build's code for one algorithm, on a platform."""

    platform: Platform
    build: Build
    driver: Driver  # which the build's other algorithms share. Ask it within a `with`.
    algorithm: str
    kind: AlgorithmKind
    features: Sequence[str]  # of: context, internal, mu, any-length, prepared, verify-only, runtime
    # None of a build that a gate takes from the cache: the run that made it has held it to its variant.
    expected_code: ExpectedCode | None = field(default=None, kw_only=True)

    def __str__(self) -> str:
        return str(self.build)

    @property
    def family(self) -> str | None:
        return family(self.algorithm)

    @property
    def is_quick(self) -> bool:
        return self.family in _QUICK_FAMILIES

    @property
    def has_runtime(self) -> bool:
        """Whether it has threads, stacks and a heap of its own, as Go does."""
        return "runtime" in self.features

    @property
    def only_verifies(self) -> bool:
        return "verify-only" in self.features

    @property
    def operations(self) -> tuple[str, ...]:
        return ("verify",) if self.only_verifies else OPERATIONS[self.kind]

    @property
    def columns(self) -> dict[str, Any]:
        """Those that say whose a result or a check is."""
        build = self.build
        of_build = {"library": build.library, "variant": build.variant, "build_id": build.build_id}
        return {"platform": self.platform.name, "subject": self.algorithm, **of_build}

    def ask(self, operation: str, **inputs: Value) -> Answer:
        return self.ask_all([Case(operation, inputs)])[0]

    def ask_all(self, cases: Sequence[Case]) -> list[Answer]:
        is_prompt = self.is_quick and self.platform.origin == "measured"
        return self.driver.cases(self.algorithm, cases, _QUICK_SECONDS if is_prompt else DEFAULT_SECONDS)


@dataclass(frozen=True)
class Gap:
    """A library that lacks an algorithm is skipped. One that does not build or start has failed."""

    platform: Platform
    spec: Spec
    variant: str | None
    algorithm: str
    status: Literal["skipped", "failed"]
    reason: str

    def __str__(self) -> str:
        return str(self.spec)

    @property
    def columns(self) -> dict[str, Any]:
        of_build = {"library": self.spec.name, "variant": self.variant}
        return {"platform": self.platform.name, "subject": self.algorithm, **of_build}


def in_build(build: Build, platform: Platform) -> dict[str, Implementation]:
    """By algorithm, as the executable itself describes them."""
    with Driver(platform, build.executable) as driver:
        return {
            row["name"]: Implementation(platform, build, driver, row["name"], row["kind"], row["features"])
            for row in driver.describe()
        }


def _builds(spec: Spec, platform: Platform, algorithms: Sequence[str]) -> list[tuple[Variant, list[str]]]:
    """The executables that it takes to have these algorithms."""
    wanted: dict[tuple[Variant, str | None], list[str]] = defaultdict(list)
    for name in algorithms:
        if isinstance(variant := spec.choose(platform, name), Variant):
            wanted[variant, spec.library.borrowed(name, variant)].append(name)
    return [(variant, names) for (variant, _), names in wanted.items()]


def build_ahead(spec: Spec, platform: Platform, algorithms: Sequence[str]) -> list[Build]:
    """Fills the cache for `resolve`, and runs nothing on the platform. `resolve` reports what fails."""
    try:
        spec, builds = spec.on(platform), []
    except PqlabError:
        return []
    for variant, names in _builds(spec, platform, algorithms):
        try:
            builds.append(obtain(spec, platform.architecture, variant, names))
        except PqlabError as error:
            key = (str(spec), platform.name, *names)
            _failed_ahead[key] = error
    return builds


def resolve(spec: Spec, platform: Platform, algorithms: Sequence[str]) -> dict[str, Implementation | Gap]:
    """Builds what is missing. The result is in the order of `algorithms`."""
    fastest = next((variant.name for variant in spec.library.variants(platform.variants)), None)
    try:
        spec = spec.on(platform)
    except InputError:
        raise
    except PqlabError as error:
        return {name: _without_files(spec, platform, name, fastest, error) for name in algorithms}
    found: dict[str, Implementation | Gap] = {}
    for name in algorithms:
        if isinstance(reason := spec.choose(platform, name), str):
            found[name] = Gap(platform, spec, spec.variant or fastest, name, "skipped", reason)
    for variant, names in _builds(spec, platform, algorithms):
        try:
            if failure := _failed_ahead.pop((str(spec), platform.name, *names), None):
                raise failure
            tools = toolchain_for(platform.architecture, spec.settings.cc)
            tools.require_runtime_on(platform.name, platform.features)
            build = loaded.identified(obtain(spec, platform.architecture, variant, names), platform)
            built = in_build(build, platform)
        except InputError:
            raise
        except PqlabError as error:
            found |= {name: Gap(platform, spec, variant.name, name, "failed", str(error)) for name in names}
            continue
        for name in names:
            if name in built:
                found[name] = replace(built[name], expected_code=ExpectedCode.of(spec, variant, name))
            else:
                reason = "the library was built without it"
                found[name] = Gap(platform, spec, variant.name, name, "skipped", reason)
    return {name: found[name] for name in algorithms}


def _without_files(spec: Spec, platform: Platform, name: str, fastest: str | None, error: PqlabError) -> Gap:
    choice = spec.choose(platform, name)
    if isinstance(choice, str):
        return Gap(platform, spec, spec.variant or fastest, name, "skipped", choice)
    is_skipped = isinstance(error, UnsuitedError)
    return Gap(platform, spec, choice.name, name, "skipped" if is_skipped else "failed", str(error))
