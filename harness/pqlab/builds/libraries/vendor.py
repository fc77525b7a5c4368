"""A vendor's sources or binaries with the NIST API, as a library file describes them."""

import glob
import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pqlab.builds import elf, shared_objects, sources
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries import declarations, interception, linker_flags
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.libraries.nist_api import NistLibrary, SourceFiles, Unit
from pqlab.builds.platform import Platform
from pqlab.builds.shared_objects import SharedObject
from pqlab.builds.sources import SYSTEM, Source
from pqlab.builds.toolchain import VARIANT_NAMES, Variant
from pqlab.config.library import LibraryAlgorithm, LibraryFile
from pqlab.model.errors import InputError, suggest
from pqlab.model.groups import distinct

_HARMLESS_TWICE = {"_init", "_fini", "randombytes", "PQCLEAN_randombytes"}


class Vendor(NistLibrary):
    file: LibraryFile
    glue = (*NistLibrary.glue, *interception.FOR_SHARED)

    def __init__(self, path: Path, file: LibraryFile, source: Source | None) -> None:
        self._path, self.file = path, file
        tree = None if source == SYSTEM else source
        self._folder = tree.path if tree else path.parent.resolve()
        for name in set(file.variants) - set(VARIANT_NAMES):
            raise InputError(f'{path}, variants: unknown variant "{name}".', suggest(name, VARIANT_NAMES))
        self._linking = linker_flags.sorted_out(file.ldflags, self._folder, f"{path}, ldflags")
        named = distinct(name for table in (file, *file.algorithm) for name in table.shared_libraries)
        if source == SYSTEM and (not named or self._linking.shared or "/" in "".join(named)):
            remedy = 'List them all by name, as in shared_libraries = ["libacme.so.1"].'
            raise InputError(
                f"{path}: the source `system` takes only shared libraries that are installed.", remedy
            )
        self._installed = named if source == SYSTEM else []
        self.shared_files = [] if self._installed else [*self._find(named), *self._linking.shared]
        for shared in self.shared_files:
            elf.read(shared)  # A bad file is refused before a run begins.
        self._units = {algorithm.name: self._unit(algorithm) for algorithm in file.algorithm}
        super().__init__(self._sources(tree) or [SYSTEM])

    def on(self, platform: Platform) -> Library:
        if self._installed:
            shared = shared_objects.of_system(self._installed, platform)
        elif self.shared_files:
            shared = shared_objects.of_files(self.shared_files, platform)
        else:
            return self
        self._refuse_clashes(shared[: len(set(self._installed or self.shared_files))])
        self._require_functions(shared)
        return self.loading(shared)

    def variants(self, runnable: Sequence[Variant]) -> Sequence[Variant]:
        return [variant for variant in runnable if variant.name in self.file.variants]

    def unit(self, algorithm: str, variant: Variant) -> Unit:
        return self._units[algorithm]

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        compiled = super().compile(wanted, scratch, kept)
        link_flags = compiled.link_flags
        if self.shared:
            link_flags = interception.for_shared(
                [each.elf.name for each in self.shared], wanted.toolchain, kept
            )
            link_flags += shared_objects.link_flags(self.shared)
        return replace(compiled, link_flags=[*link_flags, *self._linking.flags])

    def _unit(self, algorithm: LibraryAlgorithm) -> Unit:
        file = self.file
        flags = [f"-I{folder}" for folder in self._find(algorithm.include + file.include)]
        flags += algorithm.cflags
        return Unit(
            name=algorithm.name,
            style=algorithm.style,
            header=self._header(algorithm),
            prefix=algorithm.prefix,
            own=SourceFiles(self._find(algorithm.sources), flags),
            common=SourceFiles(self._find(file.sources), flags),
            static_libraries=self._find(algorithm.static_libraries + file.static_libraries)
            + self._linking.static,
        )

    def _header(self, algorithm: LibraryAlgorithm) -> Path | str:
        is_shared = self.shared_files or self._installed
        is_needed = "header" in algorithm.model_fields_set or not (is_shared or algorithm.functions)
        is_known = algorithm.name in declarations.LENGTHS
        if is_needed or (
            not is_known and not algorithm.functions and (self._folder / algorithm.header).exists()
        ):
            return self._find([algorithm.header])[0]
        if not is_known:
            problem = (
                f'{self._path}: the name "{algorithm.name}" does not tell pqlab the lengths of its keys.'
            )
            raise InputError(problem, "Give it a `header` that declares them and its functions.")
        return declarations.header(algorithm)

    def _find(self, patterns: Sequence[str]) -> list[Path]:
        return matching(patterns, self._folder, self._path)

    def _sources(self, tree: Source | None) -> list[Source]:
        """All that it is compiled from, so that a change in any makes a new build. `on` adds the rest."""
        folders, archives = set(), set()
        for unit in self._units.values():
            files = [unit.header, *unit.own.sources, *unit.common.sources]
            folders |= {path.parent for path in files if isinstance(path, Path)}
            folders |= {self._folder / flag[2:] for flag in unit.own.flags if flag.startswith("-I")}
            archives |= set(unit.static_libraries)
        # A binary may lie among any other files, and those are no part of it.
        trees = [tree or sources.named(str(self._folder))] if folders else []
        trees += [
            sources.named(str(each)) for each in sorted(folders) if not each.is_relative_to(self._folder)
        ]
        return trees + [Source(path, file_hash(path), {"file": str(path)}) for path in sorted(archives)]

    def _refuse_clashes(self, listed: Sequence[SharedObject]) -> None:
        """The loader would give no error, and one library's code would serve both."""
        for one, other in itertools.combinations((each.elf for each in listed), 2):
            if common := sorted(one.functions & other.functions - _HARMLESS_TWICE):
                problem = f"{self._path}: {one.name} and {other.name} both define {common[0]}."
                raise InputError(problem, "Give each a library file of its own.")

    def _require_functions(self, shared: Sequence[SharedObject]) -> None:
        exported = {function for each in shared for function in each.elf.functions}
        for algorithm in self.file.algorithm:
            unit = self._units[algorithm.name]
            if (
                isinstance(unit.header, Path)
                or unit.own.sources
                or unit.common.sources
                or unit.static_libraries
            ):
                continue
            if lacking := [name for name in declarations.functions(algorithm) if name not in exported]:
                problem = (
                    f"{self._path}, {algorithm.name}: {shared[0].elf.name} has no function {lacking[0]}."
                )
                raise InputError(
                    problem, f"To see the functions that it has, give --build {shared[0].origin}."
                )


def matching(patterns: Sequence[str], folder: Path, library_file: Path) -> list[Path]:
    """The files that a library file's paths and globs mean, each of which must mean some."""
    found: list[Path] = []
    for pattern in patterns:
        matches = sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
        if not matches:
            raise InputError(f'{library_file}: "{pattern}" matches nothing in {folder}.')
        found += [(folder / match).resolve() for match in matches]
    return found
