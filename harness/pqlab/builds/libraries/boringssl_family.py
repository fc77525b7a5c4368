"""BoringSSL and its fork AWS-LC, which have the same CMake options and the same classical API."""

import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pqlab.builds import cache, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries.base import Compiled, Configuration
from pqlab.builds.libraries.dispatching import DispatchingLibrary, assembly
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Code
from pqlab.model.errors import InputError

# The classes of micro/adapters/boringssl_classical.h.
CLASSICAL_SCHEMES: dict[str, tuple[str, ...]] = {
    "X25519": ("X25519Exchange",),
    "ECDH-P256": ("Ecdh", "EC_group_p256()"),
    "ECDH-P384": ("Ecdh", "EC_group_p384()"),
    "ECDSA-P256": ("Ecdsa", "EC_group_p256()", "EVP_sha256()"),
    "ECDSA-P384": ("Ecdsa", "EC_group_p384()", "EVP_sha384()"),
    "Ed25519": ("Ed25519",),
    **{f"RSA-{bits}": ("Rsa", str(bits)) for bits in (2048, 3072, 4096)},
    "AES-128-GCM": ("Aead", "EVP_aead_aes_128_gcm()"),
    "AES-256-GCM": ("Aead", "EVP_aead_aes_256_gcm()"),
    "ChaCha20-Poly1305": ("Aead", "EVP_aead_chacha20_poly1305()"),
}
# Names of the tuned functions that both have.
MONTGOMERY = assembly(
    r"^_*(bn_)?(mulx?|sqrx?)[48]x_|^bn_powerx?5|^bn_mul_mont(_nohw|_words)?$|^rsaz_1024_|^bignum_(kmul|ksqr)_"
)
CHACHA: dict[Code, str] = {
    "avx2": r"^chacha20_poly1305_(seal|open)_avx2",
    "neon": r"^chacha20_poly1305_(seal|open)$",
}
ARM_AES = r"^(aes_gcm_(enc|dec)_kernel|aesv8_gcm_|vpaes_)"  # The last is for a core with no AES instructions.


class BoringsslFamily(DispatchingLibrary):
    title: str
    landmark: str  # a file that only a source tree of it, with ML-KEM and ML-DSA, has
    cmake_options: Sequence[str]
    measured_objects: str  # a regular expression found in the paths of the objects that the adapter needs

    def __init__(self, sources: Sequence[Source]) -> None:
        super().__init__(sources)
        if not (self.root / self.landmark).exists():
            problem = f"{self.root}: this is no source tree of {self.title} with ML-KEM and ML-DSA."
            raise InputError(problem, f"It lacks {self.landmark}.")

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        archive = self.archive(wanted, self.measured_objects)
        return Compiled(
            table=self.table(wanted.algorithms),
            objects=[str(archive)],
            flags=[*archive.with_name("flags").read_text(encoding="utf-8").split(), *wanted.cflags],
            adapter_flags=self.adapter_flags(wanted),
            is_fully_hooked=True,
        )

    def adapter_flags(self, wanted: Configuration) -> list[str]:
        """For a program that includes the library's headers and micro/adapters/boringssl_cpu.h."""
        defined = {"portable": ["-DOPENSSL_NO_ASM"], "avx2": ["-DPQLAB_WITHOUT_AVX512"]}
        return [f"-I{self.root / 'include'}", f"-I{self.root}", *defined.get(wanted.variant.code, [])]

    def archive(self, wanted: Configuration, objects: str, *more_options: str) -> Path:
        """Those of its CMake's objects whose paths have the regular expression `objects`.

        One archive serves every choice of algorithms, and both `avx2` and `avx512`.
        """
        tools = wanted.toolchain
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=OFF", *self.cmake_options]
        options += ["-DOPENSSL_NO_ASM=ON"] if wanted.variant.code == "portable" else []
        options += [*more_options, *wanted.settings.options]

        def make(folder: Path) -> None:
            with tempfile.TemporaryDirectory(dir=folder) as name:
                scratch = Path(name)
                self._configure(wanted, options, scratch)
                targets = toolchain.run(["ninja", "-t", "targets", "all"], scratch)
                every_object = re.findall(r"^(\S+\.o): ", targets, re.MULTILINE)
                chosen = [path for path in every_object if re.search(objects, path)]
                toolchain.run(["ninja", f"-j{toolchain.jobs()}", *chosen], scratch)
                toolchain.run([tools.tool("ar"), "qcs", folder / "library.a", *chosen], scratch)
                (folder / "flags").write_text(_flags_of_the_module(scratch), encoding="utf-8")

        ours = [self.revision, [file_hash(path) for path in self.glue]]
        identity = [ours, objects, options, self.sources[0].sha256, tools.facts, wanted.cflags]
        return cache.entry(f"builds/{self.title.lower()}-{cache.digest(identity)}", make) / "library.a"

    def _configure(self, wanted: Configuration, options: Sequence[str], folder: Path) -> None:
        """The C compiler compiles the C++ too. Nothing of the library's own is linked, so that is enough."""
        included = [f"-include{shutil.copy(path, folder)}" for path in self.glue]
        # BoringSSL asks for debugging information, and clang's for RISC-V crashes Debian 12's linker.
        undebugged = ["-g0"] if wanted.toolchain.architecture == "riscv64" else []
        flags = [*toolchain.SECTION_FLAGS, "-Wno-error", *undebugged, *included, *wanted.cflags]
        compiler = wanted.toolchain.wrapper(folder, flags)
        defined = [f"-DCMAKE_{language}_COMPILER={compiler}" for language in ("C", "CXX", "ASM")]
        defined += ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={wanted.toolchain.architecture}"]
        defined += ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
        toolchain.run(["cmake", "-GNinja", "-S", self.root, *defined, *options], folder)


def _flags_of_the_module(folder: Path) -> str:
    """One file, bcm.c or bcm.cc, includes the code of nearly every algorithm."""
    commands = json.loads((folder / "compile_commands.json").read_bytes())
    command = next(each["command"] for each in commands if Path(each["file"]).stem == "bcm")
    return " ".join(re.findall(r"(?<= )(?:-[Ofm]\S+|-DOPENSSL_NO_ASM)", command))
