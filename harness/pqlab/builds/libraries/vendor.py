"""A vendor's sources or static library with the NIST API, as a library file describes them."""

import glob
from collections.abc import Sequence
from pathlib import Path

from pqlab.builds import sources
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries.nist_api import NistLibrary, SourceFiles, Unit
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import VARIANT_NAMES, Variant
from pqlab.config.library import LibraryAlgorithm, LibraryFile
from pqlab.model.errors import InputError, suggest


class Vendor(NistLibrary):
    file: LibraryFile

    def __init__(self, path: Path, file: LibraryFile, source: Source | None) -> None:
        self._path, self.file = path, file
        self.root = source.path if source else path.parent.resolve()
        for name in set(file.variants) - set(VARIANT_NAMES):
            raise InputError(f'{path}, variants: unknown variant "{name}".', suggest(name, VARIANT_NAMES))
        self._units = {algorithm.name: self._unit(algorithm) for algorithm in file.algorithm}
        super().__init__([source or sources.named(str(self.root)), *self._outside_the_source()])

    def variants(self, runnable: Sequence[Variant]) -> Sequence[Variant]:
        return [variant for variant in runnable if variant.name in self.file.variants]

    def unit(self, algorithm: str, variant: Variant) -> Unit:
        return self._units[algorithm]

    def _unit(self, algorithm: LibraryAlgorithm) -> Unit:
        file = self.file
        flags = [f"-I{folder}" for folder in self._find(algorithm.include + file.include)]
        flags += algorithm.cflags
        return Unit(
            name=algorithm.name,
            style="kem" if algorithm.resolved_kind == "kem" else algorithm.signatures,
            header=self._find([algorithm.header])[0],
            prefix=algorithm.prefix,
            own=SourceFiles(self._find(algorithm.sources), flags),
            common=SourceFiles(self._find(file.sources), flags),
            static_libraries=self._find(algorithm.static_libraries + file.static_libraries),
        )

    def _find(self, patterns: Sequence[str]) -> list[Path]:
        found: list[Path] = []
        for pattern in patterns:
            matches = sorted(glob.glob(pattern, root_dir=self.root, recursive=True))  # noqa: PTH207
            if not matches:
                raise InputError(f'{self._path}: "{pattern}" matches nothing in {self.root}.')
            found += [(self.root / match).resolve() for match in matches]
        return found

    def _outside_the_source(self) -> list[Source]:
        """What the source folder's hash leaves out, so that a change there makes a new build too."""
        folders, archives = set(), set()
        for unit in self._units.values():
            folders |= {path.parent for path in (unit.header, *unit.own.sources, *unit.common.sources)}
            folders |= {self.root / flag[2:] for flag in unit.own.flags if flag.startswith("-I")}
            archives |= set(unit.static_libraries)
        trees = [sources.named(str(each)) for each in sorted(folders) if not each.is_relative_to(self.root)]
        return trees + [Source(path, file_hash(path), {"file": str(path)}) for path in sorted(archives)]
