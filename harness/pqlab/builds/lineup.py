"""Turns the builds and algorithms that a user named into executables, and into the reasons for each gap."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pqlab.builds import build
from pqlab.builds.build import Build
from pqlab.builds.driver import Described, Driver
from pqlab.builds.platform import Platform
from pqlab.builds.spec import Spec
from pqlab.builds.toolchain import Variant
from pqlab.model.errors import InputError, PqlabError


@dataclass(frozen=True)
class Entrant:
    """One build's code for one algorithm."""

    build: Build
    algorithm: str
    described: Described


@dataclass(frozen=True)
class Gap:
    """A library that lacks an algorithm is skipped. One that does not build or start has failed."""

    spec: Spec
    variant: str | None
    algorithm: str
    status: Literal["skipped", "failed"]
    reason: str


def line_up(spec: Spec, platform: Platform, algorithms: Sequence[str]) -> dict[str, Entrant | Gap]:
    """Builds what is missing. The result is in the order of `algorithms`."""
    fastest = next((variant.name for variant in spec.library.variants(platform.variants)), None)
    found: dict[str, Entrant | Gap] = {}
    wanted: dict[Variant, list[str]] = defaultdict(list)
    for name in algorithms:
        choice = spec.choose(platform, name)
        if isinstance(choice, str):
            found[name] = Gap(spec, spec.variant or fastest, name, "skipped", choice)
        else:
            wanted[choice].append(name)
    for variant, names in wanted.items():
        try:
            made = build.obtain(spec, platform, variant, names)
            with Driver(platform, made.executable) as driver:
                has = driver.describe()
        except InputError:
            raise
        except PqlabError as error:
            found |= {name: Gap(spec, variant.name, name, "failed", str(error)) for name in names}
            continue
        for name in names:
            lacking = Gap(spec, variant.name, name, "skipped", "the library was built without it")
            found[name] = Entrant(made, name, has[name]) if name in has else lacking
    return {name: found[name] for name in algorithms}
