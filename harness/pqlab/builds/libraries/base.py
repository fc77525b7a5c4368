"""The interface that all libraries share."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from typing_extensions import Self

from pqlab.builds.platform import Platform
from pqlab.builds.shared_objects import SharedObject
from pqlab.builds.sources import SYSTEM, Source
from pqlab.builds.toolchain import Code, Settings, Toolchain, Variant
from pqlab.config.library import LibraryFile


@dataclass(frozen=True)
class Configuration:
    """What a recipe is asked to compile, and with what."""

    toolchain: Toolchain
    variant: Variant
    settings: Settings
    algorithms: Sequence[str]

    @property
    def cflags(self) -> tuple[str, ...]:
        return self.variant.flags + self.settings.cflags


@dataclass(frozen=True, kw_only=True)
class Compiled:
    """A library, ready to be linked with its adapter."""

    table: Sequence[str]  # the lines of the adapter's algorithms.inc
    objects: Sequence[str]  # and archives; they and the adapter's headers must outlive the scratch folder
    flags: Sequence[str]  # that the library's code was compiled with, for the record
    adapter_flags: Sequence[str] = ()
    link_flags: Sequence[str] = ("-static",)
    is_fully_hooked: bool = False  # All its randomness passes the adapter's hook, so no call is intercepted.


class Library(ABC):
    """One library's source, and what it takes to build it. A recipe.py has a subclass as `LIBRARY`."""

    adapter: Path  # the C++ file that defines OpenLibrary
    glue: Sequence[Path] = ()  # our files that `compile` compiles along with the library's
    revision = 1  # Raise it with any change in how the recipe compiles a source that it compiled before.
    algorithms: Sequence[str] = ()  # if every source and variant of it has the same
    codes: Sequence[Code] = ("portable", "avx2", "neon")  # the kinds of code that it has
    own_variants: Sequence[Variant] = ()  # in place of a platform's, if it chooses its code when it runs
    is_for_measurement = False  # It is pqlab's own code, which `--build all` leaves out.
    file: LibraryFile | None = None  # that describes it
    has_system = False  # whether it takes the source `system`
    shared_files: Sequence[Path] = ()  # the `shared_libraries` of its file
    shared: Sequence[SharedObject] = ()  # all that it loads on one platform, once `on` has found them

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources, self.root = sources, sources[0].path

    def on(self, platform: Platform) -> "Library":
        """The library as this platform has it, or can have it. It raises `UnsuitedError` if it cannot."""
        return self

    def loading(self, shared: Sequence[SharedObject]) -> Self:
        """For `on`: a copy that loads these, and has them among its sources."""
        bound = copy.copy(self)
        bound.shared = shared
        bound.sources = [*(own for own in self.sources if own != SYSTEM), *(each.source for each in shared)]
        return bound

    def lacks(self, algorithm: str) -> str | None:
        """Why it does not have, on its platform, an algorithm that it offers."""
        return None

    def compilers(self, tools: Toolchain) -> dict[str, str]:
        """What compiles it, for a build's identity and facts. Another language replaces `compiler`."""
        return tools.facts

    def variants(self, runnable: Sequence[Variant]) -> Sequence[Variant]:
        """Its variants, fastest first, given those that a platform can run."""
        return self.own_variants or [variant for variant in runnable if variant.code in self.codes]

    def offers(self, variant: Variant) -> Sequence[str]:
        """The algorithms for which the source has this variant's code."""
        return [algorithm.name for algorithm in self.file.algorithm] if self.file else self.algorithms

    def borrowed(self, algorithm: str, variant: Variant) -> str | None:
        """The pinned library that this algorithm's code calls. Those that differ in it are built apart."""
        return None

    def tuned_functions(self, algorithm: str) -> Mapping[Code, str]:
        """For each kind of tuned code that it has, a pattern that is found only in those functions' names.

        A variant must be seen to run in its own, and in none of a faster kind.
        """
        return {}

    @abstractmethod
    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled: ...

    def kat_digests(self, algorithm: str) -> Mapping[str, str]:
        """The source's own SHA-256 of the KAT file: "single" is of its first record, "all" of all."""
        digests = {each.name: each.kat_sha256 for each in self.file.algorithm} if self.file else {}
        return {"single": digest} if (digest := digests.get(algorithm)) else {}
