"""A vendor's sources or static library with the NIST API, as a library file describes them."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path

from pqlab.builds import sources
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries.base import Compiled, Library, Recipe
from pqlab.builds.libraries.nist_api import Files, Unit, compile_units
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import VARIANTS, Variant
from pqlab.config.library import LibraryAlgorithm, LibraryFile
from pqlab.model.errors import InputError, suggest


class Vendor(Library):
    def __init__(self, path: Path, file: LibraryFile, source: Source | None) -> None:
        self._path, self._file = path, file
        self._root = source.path if source else path.parent.resolve()
        known = {variant.name for variants in VARIANTS.values() for variant in variants}
        for variant in set(file.variants) - known:
            raise InputError(
                f'{path}, variants: unknown variant "{variant}". {suggest(variant, sorted(known))}'
            )
        self._digests = {algorithm.name: algorithm.kat_sha256 for algorithm in file.algorithm}
        self._units = {algorithm.name: self._unit(algorithm) for algorithm in file.algorithm}
        self.sources = [source or sources.named(str(self._root)), *self._outside_the_source()]
        self.description, self.composition = file.model_dump(), file.composition

    def variants(self, runnable: Sequence[Variant]) -> Sequence[Variant]:
        return [variant for variant in runnable if variant.name in self._file.variants]

    def offers(self, variant: Variant) -> Sequence[str]:
        return list(self._units)

    def kat_digests(self, algorithm: str) -> Mapping[str, str]:
        digest = self._digests[algorithm]
        return {"single": digest} if digest else {}

    def compile(self, recipe: Recipe, scratch: Path, kept: Path) -> Compiled:
        return compile_units([self._units[name] for name in recipe.algorithms], recipe, scratch, kept)

    def _unit(self, algorithm: LibraryAlgorithm) -> Unit:
        file = self._file
        flags = [
            *(f"-I{folder}" for folder in self._find(algorithm.include + file.include)),
            *algorithm.cflags,
        ]
        return Unit(
            name=algorithm.name,
            style="kem" if algorithm.resolved_kind == "kem" else algorithm.signatures,
            header=self._find([algorithm.header])[0],
            prefix=algorithm.prefix,
            own=Files(self._find(algorithm.sources), flags),
            common=Files(self._find(file.sources), flags),
            static_libraries=self._find(algorithm.static_libraries + file.static_libraries),
        )

    def _find(self, patterns: Sequence[str]) -> list[Path]:
        found: list[Path] = []
        for pattern in patterns:
            matches = sorted(glob.glob(pattern, root_dir=self._root, recursive=True))  # noqa: PTH207
            if not matches:
                raise InputError(f'{self._path}: "{pattern}" matches nothing in {self._root}.')
            found += [(self._root / match).resolve() for match in matches]
        return found

    def _outside_the_source(self) -> list[Source]:
        """What the source folder's hash leaves out, so that a change there makes a new build too."""
        folders, archives = set(), set()
        for unit in self._units.values():
            folders |= {path.parent for path in (unit.header, *unit.own.sources, *unit.common.sources)}
            folders |= {self._root / flag[2:] for flag in unit.own.flags if flag.startswith("-I")}
            archives |= set(unit.static_libraries)
        return [
            *(
                sources.named(str(folder))
                for folder in sorted(folders)
                if not folder.is_relative_to(self._root)
            ),
            *(Source(path, file_hash(path), {"file": str(path)}) for path in sorted(archives)),
        ]
