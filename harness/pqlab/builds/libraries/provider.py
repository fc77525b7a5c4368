"""An OpenSSL provider that a library file describes, loaded into our own libcrypto."""

import json
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pqlab.builds import interception, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries.base import Compiled, Recipe
from pqlab.builds.libraries.openssl import ENTRIES, Entry, Openssl
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Toolchain, Variant
from pqlab.config.library import LibraryAlgorithm, LibraryFile
from pqlab.model.errors import InputError


class Provider(Openssl):
    def __init__(self, path: Path, file: LibraryFile, source: Source | None) -> None:
        super().__init__(source)
        self._module = path.parent / (file.module or "")
        if not self._module.is_file():
            raise InputError(f"{path}, module: there is no file {self._module}.")
        self._properties = file.properties
        self._algorithms = {algorithm.name: algorithm for algorithm in file.algorithm}
        module = Source(self._module, file_hash(self._module), {"module": str(self._module.resolve())})
        self.sources, self.description = [*self.sources, module], file.model_dump()
        self.composition = file.composition

    def offers(self, variant: Variant) -> Sequence[str]:
        return list(self._algorithms)

    def kat_digests(self, algorithm: str) -> Mapping[str, str]:
        digest = self._algorithms[algorithm].kat_sha256
        return {"single": digest} if digest else {}

    def compile(self, recipe: Recipe, scratch: Path, kept: Path) -> Compiled:
        """A provider links to libcrypto.so.3. Ours takes that name, so that its randomness is ours too."""
        static = super().compile(replace(recipe, algorithms=()), scratch, kept)
        (scratch / "exports").write_text(self._version_script(), encoding="utf-8")
        shared = kept / f"libcrypto.so.{self.version[0]}"
        options = f"-Wl,-soname={shared.name},-Bsymbolic,--version-script=exports,--whole-archive"
        link = [recipe.toolchain.tool("gcc"), "-shared", "-o", str(shared), options, *static.objects]
        toolchain.run([*link, "-Wl,--no-whole-archive", "-pthread", "-ldl"], scratch)
        macros = {"MODULE": shutil.copy(self._module, kept / "provider.so"), "PROPERTIES": self._properties}
        defined = [f"-DPQLAB_PROVIDER_{name}={json.dumps(str(value))}" for name, value in macros.items()]
        return replace(
            static,
            table=[_entry(self._algorithms[name]).row(name) for name in recipe.algorithms],
            objects=[str(shared)],
            adapter_flags=[*static.adapter_flags, *defined],
            link_flags=[f"-Wl,--disable-new-dtags,-rpath={kept}"],
        )

    def linked(self, compiled: Compiled, tools: Toolchain, folder: Path) -> list[str]:
        return [*compiled.objects, *interception.exported()]

    def _version_script(self) -> str:
        """A provider asks for each symbol by the release that added it, which libcrypto.num lists."""
        symbols = defaultdict(list)
        for line in (self.root / "util/libcrypto.num").read_text(encoding="utf-8").splitlines():
            name, _, release, _ = line.split()
            symbols[release.replace("_", ".")].append(name)
        return "".join(
            f"OPENSSL_{release} {{ {'; '.join(names)}; }};\n" for release, names in symbols.items()
        )


def _entry(algorithm: LibraryAlgorithm) -> Entry:
    """Of a standard algorithm's interfaces, a provider is asked only for the external one."""
    name = algorithm.openssl_name or algorithm.name
    standard = ENTRIES.get(algorithm.name, Entry(algorithm.resolved_kind or "", name, "", name))
    entry = replace(standard, features=tuple(set(standard.features) & {"context"}))
    return replace(entry, key_type=name, signature=name) if algorithm.openssl_name else entry
