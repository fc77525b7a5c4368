"""The interface that all libraries share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pqlab.builds import interception
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Settings, Toolchain, Variant


@dataclass(frozen=True)
class Recipe:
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

    adapter: str  # a file in micro/adapters
    table: Sequence[str]  # the lines of the adapter's algorithms.inc
    objects: Sequence[str]  # and archives; they and the adapter's headers must outlive the scratch folder
    flags: Sequence[str]  # that the library's code was compiled with, for the record
    adapter_flags: Sequence[str] = ()
    link_flags: Sequence[str] = ("-static",)


class Library(ABC):
    """One library's source, and what it takes to build it."""

    sources: Sequence[Source]
    description: object = None  # whatever else makes two builds of the same sources differ
    composition: object = None  # the part of that which decides the code

    def variants(self, runnable: Sequence[Variant]) -> Sequence[Variant]:
        """Its variants, fastest first, given those that a platform can run."""
        return runnable

    @abstractmethod
    def offers(self, variant: Variant) -> Sequence[str]:
        """The algorithms for which the source has this variant's code."""

    @abstractmethod
    def compile(self, recipe: Recipe, scratch: Path, kept: Path) -> Compiled: ...

    def linked(self, compiled: Compiled, tools: Toolchain, folder: Path) -> list[str]:
        """What the linker is given for the library, such that its randomness comes from the driver."""
        return interception.rerouted(compiled.objects, tools, folder)

    def kat_digests(self, algorithm: str) -> Mapping[str, str]:
        """The source's own SHA-256 of the KAT file: "single" is of its first record, "all" of all."""
        return {}
