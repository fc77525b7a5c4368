"""A build as users name it: LIBRARY[:VARIANT][@SOURCE]."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pqlab.builds import elf, libraries, sources
from pqlab.builds.libraries import starter
from pqlab.builds.libraries.base import Library
from pqlab.builds.libraries.provider import Provider
from pqlab.builds.libraries.vendor import Vendor, matching
from pqlab.builds.platform import Platform
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import EVERY_VARIANT, Settings, Variant
from pqlab.config import files
from pqlab.config.library import LibraryFile, shipped
from pqlab.model.errors import InputError, unknown
from pqlab.model.groups import distinct


@dataclass(frozen=True)
class Spec:
    name: str  # the library's, or its file's
    library: Library
    variant: str | None  # None: for each algorithm, the fastest that has it
    source: str | None  # as the user wrote it
    settings: Settings

    def __str__(self) -> str:
        return spelled(self.name, self.variant, self.source)

    def on(self, platform: Platform) -> "Spec":
        """With the files that the library has on this platform. It raises `UnsuitedError` if it has none."""
        return replace(self, library=self.library.on(platform))

    def offered(self) -> list[str]:
        """Its algorithms, in any variant on any platform."""
        variants = self.library.variants(EVERY_VARIANT)
        return distinct(name for variant in variants for name in self.library.offers(variant))

    def choose(self, platform: Platform, algorithm: str) -> Variant | str:
        """The variant that serves this algorithm on this platform, or the reason why none does."""
        if algorithm not in self.offered():
            return f"{self.name} does not have it"
        if reason := self.library.lacks(algorithm):
            return reason
        runnable = [v for v in self.library.variants(platform.variants) if self.variant in (None, v.name)]
        if not runnable:
            return f"{platform.name} cannot run {self.variant or 'any of its variants'}"
        serving = [variant for variant in runnable if algorithm in self.library.offers(variant)]
        return serving[0] if serving else f"{self.name} has no {runnable[0].code} code for it"


def spelled(library: str, variant: str | None, source: str | None) -> str:
    name = f"{library}:{variant}" if variant else library
    return f"{name}@{source}" if source else name


def parse(text: str, settings: Settings | None = None) -> Spec:
    """Fetches the source, to learn what it offers, but builds nothing."""
    head, at, source = text.partition("@")
    name, _, variant = head.partition(":")
    if at and not source:
        raise InputError(f'"{text}" has no source after its @.')
    settings = settings or Settings.given()
    tree = sources.named(source) if source else None
    if name.casefold() in shipped():
        name, library = name.casefold(), libraries.of_source(name.casefold(), tree)
    else:
        path = files.find("library", name, shipped())
        if elf.is_elf(path):
            raise starter.refusal(path)
        file = files.load(path, LibraryFile)
        name, library = path.stem, _described(path, file, tree)
        settings = settings.then(Settings(file.cc, file.cflags, file.options))
    variants = distinct(known.name for known in library.variants(EVERY_VARIANT))
    if variant and variant.casefold() not in variants:
        raise unknown(f"variant of {name}", variant, variants)
    shown = sources.without_credentials(source)
    return Spec(name, library, variant.casefold() or None, shown or None, settings)


def _described(path: Path, file: LibraryFile, tree: Source | None) -> Library:
    if file.source and not tree:
        tree = sources.named(file.source, path.parent)
    if file.api == "nist":
        return Vendor(path, file, tree)
    if file.api == "openssl-provider":
        return Provider(path, file, tree)
    if not file.shared_libraries:
        return libraries.of_source(file.api, tree)
    if tree == sources.SYSTEM:
        raise InputError(f'{path}: api "{file.api}" takes `shared_libraries` or the source system, not both.')
    library = libraries.of_source(file.api, sources.SYSTEM)
    library.shared_files = matching(file.shared_libraries, tree.path if tree else path.parent, path)
    return library


def parse_all(texts: Sequence[str], settings: Settings | None = None) -> list[Spec]:
    return [parse(text, settings) for text in distinct(texts)]
