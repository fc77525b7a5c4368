"""An OpenSSL provider that a library file describes, loaded into our own libcrypto."""

import json
import shutil
from abc import abstractmethod
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from pqlab.builds import libraries, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries import interception
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.platform import Platform
from pqlab.builds.shared_objects import HIDING_OUR_SYMBOLS
from pqlab.builds.sources import Source
from pqlab.config.library import LibraryAlgorithm, LibraryFile
from pqlab.model.errors import InputError


class ProviderHost(Library):
    """What a provider, or a library that calls libcrypto, needs of OpenSSL's recipe."""

    version: tuple[int, ...]

    @abstractmethod
    def row_of(self, provided: LibraryAlgorithm) -> str:
        """Its line of the adapter's table."""

    @abstractmethod
    def libcrypto(self, wanted: Configuration) -> Path:
        """A folder with the archive and its generated headers."""


class Provider(Library):
    file: LibraryFile
    revision = 3

    def __init__(self, path: Path, file: LibraryFile, source: Source | None) -> None:
        host = libraries.of_source("openssl", source)
        assert isinstance(host, ProviderHost)
        self._host, self._module, self.file = host, path.parent / (file.module or ""), file
        if not self._module.is_file():
            raise InputError(f"{path}, module: there is no file {self._module}.")
        module = Source(self._module, file_hash(self._module), {"module": str(self._module.resolve())})
        super().__init__([*host.sources, module])
        # The host's other variants would say nothing of the provider's code.
        self.adapter, self.own_variants = host.adapter, host.own_variants[:1]
        self.revision += host.revision

    def on(self, platform: Platform) -> Library:
        host = self._host.on(platform)
        assert isinstance(host, ProviderHost)
        bound = self.loading(host.shared)
        bound._host, bound.glue = host, host.glue
        return bound

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        libcrypto = self._host.compile(replace(wanted, algorithms=()), scratch, kept)
        if not self.shared:
            libcrypto = self._made_shared(libcrypto, wanted, scratch, kept)
        module = shutil.copy(self._module, kept / "provider.so")
        macros = {"MODULE": module, "PROPERTIES": self.file.properties}
        defined = [f"-DPQLAB_PROVIDER_{name}={json.dumps(str(value))}" for name, value in macros.items()]
        provided = {algorithm.name: algorithm for algorithm in self.file.algorithm}
        # The provider must see our sources of randomness.
        link_flags = [flag for flag in libcrypto.link_flags if flag != HIDING_OUR_SYMBOLS]
        return replace(
            libcrypto,
            table=[self._host.row_of(provided[name]) for name in wanted.algorithms],
            adapter_flags=[*libcrypto.adapter_flags, *defined],
            link_flags=[*link_flags, *interception.exported()],
        )

    def _made_shared(self, static: Compiled, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        """A provider links to libcrypto.so.3. Ours takes that name, so that its randomness is ours too."""
        (scratch / "exports").write_text(self._version_script(), encoding="utf-8")
        shared = kept / f"libcrypto.so.{self._host.version[0]}"
        options = f"-Wl,-soname={shared.name},-Bsymbolic,--version-script=exports,--whole-archive"
        link = [wanted.toolchain.tool("gcc"), "-shared", "-o", str(shared), options, *static.objects]
        toolchain.run([*link, "-Wl,--no-whole-archive", "-pthread", "-ldl"], scratch)
        return replace(static, objects=[str(shared)], link_flags=[f"-Wl,--disable-new-dtags,-rpath={kept}"])

    def _version_script(self) -> str:
        """A provider asks for each symbol by the release that added it, which libcrypto.num lists."""
        symbols = defaultdict(list)
        for line in (self.root / "util/libcrypto.num").read_text(encoding="utf-8").splitlines():
            name, _, release, _ = line.split()
            symbols[release.replace("_", ".")].append(name)
        return "".join(f"OPENSSL_{since} {{ {'; '.join(names)}; }};\n" for since, names in symbols.items())
