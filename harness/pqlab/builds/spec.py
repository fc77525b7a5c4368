"""A build as users name it: LIBRARY[:VARIANT][@SOURCE]."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pqlab.builds import sources
from pqlab.builds.libraries import BUILT_IN, DESCRIBED
from pqlab.builds.libraries.base import Library
from pqlab.builds.platform import Platform
from pqlab.builds.toolchain import VARIANTS, Settings, Variant
from pqlab.config import files
from pqlab.config.library import LibraryFile
from pqlab.model.errors import InputError, unknown

_ALL_VARIANTS = list(dict.fromkeys(variant for variants in VARIANTS.values() for variant in variants))


@dataclass(frozen=True)
class Spec:
    name: str  # the library's, or its file's
    library: Library
    variant: str | None  # None: for each algorithm, the fastest that has it
    source: str | None  # as the user wrote it
    settings: Settings

    def __str__(self) -> str:
        return (
            self.name
            + (f":{self.variant}" if self.variant else "")
            + (f"@{self.source}" if self.source else "")
        )

    def offered(self) -> list[str]:
        """Its algorithms, in any variant on any platform."""
        variants = self.library.variants(_ALL_VARIANTS)
        return list(dict.fromkeys(name for variant in variants for name in self.library.offers(variant)))

    def choose(self, platform: Platform, algorithm: str) -> Variant | str:
        """The variant that serves this algorithm on this platform, or the reason why none does."""
        if algorithm not in self.offered():
            return f"{self.name} does not have it"
        runnable = [v for v in self.library.variants(platform.variants) if self.variant in (None, v.name)]
        if not runnable:
            return f"{platform.name} cannot run {self.variant or 'any of its variants'}"
        serving = [variant for variant in runnable if algorithm in self.library.offers(variant)]
        return serving[0] if serving else f"{self.name} has no {runnable[0].code} code for it"


def parse(text: str, settings: Settings | None = None) -> Spec:
    """Fetches the source, to learn what it offers, but builds nothing."""
    head, at, source = text.partition("@")
    name, _, variant = head.partition(":")
    if at and not source:
        raise InputError(f'"{text}" has no source after its @.')
    settings = settings or Settings.given()
    tree = sources.named(source) if source else None
    if name.casefold() in BUILT_IN:
        name = name.casefold()
        library = BUILT_IN[name](tree)
    else:
        path = files.find("library", name, {known: Path() for known in BUILT_IN})
        file = files.load(path, LibraryFile)
        tree = tree or (sources.named(file.source, path.parent) if file.source else None)
        library = DESCRIBED[file.api](path, file, tree) if file.api in DESCRIBED else BUILT_IN[file.api](tree)
        name, settings = path.stem, settings.then(Settings(file.cc, file.cflags, file.options))
    variants = list(dict.fromkeys(known.name for known in library.variants(_ALL_VARIANTS)))
    if variant and variant.casefold() not in variants:
        raise unknown(f"variant of {name}", variant, variants)
    return Spec(
        name, library, variant.casefold() or None, sources.without_credentials(source) or None, settings
    )


def parse_all(texts: Sequence[str], settings: Settings | None = None) -> list[Spec]:
    return [parse(text, settings) for text in dict.fromkeys(texts)]
