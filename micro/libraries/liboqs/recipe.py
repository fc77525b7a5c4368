"""liboqs, built by its own CMake with only the algorithms that are asked for."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from pqlab.builds import toolchain
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Code, Variant
from pqlab.config import algorithms
from pqlab.model.errors import InputError, PqlabError

# Always given, never detected: detection would describe the machine that builds, not the one that runs.
_INSTRUCTIONS = {
    "portable": (),
    "avx2": ("SSE", "SSE2", "SSE3", "AVX", "AVX2", "BMI1", "BMI2", "POPCNT", "AES", "PCLMULQDQ"),
    "neon": ("ARM_NEON",),
}
_SUFFIXES = {"portable": "", "avx2": "_(?:avx2|avx|x86_64)", "neon": "_aarch64"}
_AVX2_WITHOUT_SWITCH = ("BIKE", "FrodoKEM")  # Their AVX2 code is chosen by the instruction flags alone.
# The hashes and AES, which all algorithms share, say nothing of which code an algorithm has.
_NOT_SHARED = r"^(?!.*Keccak|_*(?i:oqs_|ossl_)?(?i:sha|aes))"


class Liboqs(Library):
    adapter = Path(__file__).with_name("adapter.cc")

    def __init__(self, sources: Sequence[Source]) -> None:
        super().__init__(sources)
        try:
            self._headers = self._read("src/kem/kem.h") + self._read("src/sig/sig.h")
            self._switches = self._read(".CMake/alg_support.cmake")
        except OSError as error:
            problem = f"{self.root}: this is no liboqs source tree: it lacks {error.filename}."
            raise InputError(problem) from None
        found = re.findall(r'^#define OQS_(KEM|SIG)_alg_(\w+) "(.+)"', self._headers, re.MULTILINE)
        # Our name for each algorithm, with its switch and liboqs's name.
        self._names = {
            algorithms.canonical(name.replace("_PURE_", "_")): (f"{kind}_{switch}", name)
            for kind, switch, name in found
        }

    def offers(self, variant: Variant) -> Sequence[str]:
        if variant.code == "portable":
            return list(self._names)
        return [name for name in self._names if self._has_code(name, variant, self._switches)]

    def tuned_functions(self, algorithm: str) -> Mapping[Code, str]:
        # mlkem-native's C has the architecture in its names too, so only its assembly counts.
        neon = r"_AARCH64_\w*asm" if algorithms.family(algorithm) == "ML-KEM" else r"(_AARCH64_|_neon_)"
        return {"avx2": rf"{_NOT_SHARED}.*_(?i:avx2?)(_|\b)", "neon": rf"{_NOT_SHARED}.*{neon}"}

    def kat_digests(self, algorithm: str) -> Mapping[str, str]:
        switch, name = self._names[algorithm]
        path = self.root / "tests" / "KATs" / switch[:3].lower() / "kats.json"
        digests = json.loads(path.read_bytes()).get(name, {}) if path.exists() else {}
        return {"single": digests} if isinstance(digests, str) else digests  # Before 0.10 it was a string.

    def configure(self, wanted: Configuration, folder: Path, *options: str) -> None:
        compiler = wanted.toolchain.wrapper(folder, [*toolchain.SECTION_FLAGS, *wanted.cflags])
        has_hqc = any(name.startswith("HQC") for name in wanted.algorithms)
        definitions = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": wanted.toolchain.architecture,
            "CMAKE_C_COMPILER": compiler,
            "CMAKE_ASM_COMPILER": compiler,
            "CMAKE_AR": shutil.which(wanted.toolchain.tool("ar")),
            "CMAKE_RANLIB": shutil.which(wanted.toolchain.tool("ranlib")),
            "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
            "OQS_BUILD_ONLY_LIB": "ON",
            "OQS_DIST_BUILD": "OFF",
            "OQS_OPT_TARGET": "generic",
            "OQS_USE_OPENSSL": "OFF",
            "OQS_PERMIT_UNSUPPORTED_ARCHITECTURE": "ON",
            "OQS_ENABLE_KEM_HQC": "ON" if has_hqc else "OFF",
            "OQS_MINIMAL_BUILD": ";".join(self._names[name][0] for name in wanted.algorithms),
            **{f"OQS_USE_{name}_INSTRUCTIONS": "ON" for name in _INSTRUCTIONS[wanted.variant.code]},
        }
        defined = [f"-D{name}={value}" for name, value in definitions.items()]
        defined += [*wanted.settings.options, *options]
        toolchain.run(["cmake", "-GNinja", "-S", self.root, *defined], folder)

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        self.configure(wanted, scratch)
        configuration = (scratch / "include/oqs/oqsconfig.h").read_text(encoding="utf-8")
        enabled = "\n".join(re.findall(r"^#define .*", configuration, re.MULTILINE))
        for name in wanted.algorithms:
            if not self._has_code(name, wanted.variant, enabled):
                raise PqlabError(f"liboqs's oqsconfig.h has no {wanted.variant.code} code for {name}.")
        toolchain.run(["ninja", f"-j{toolchain.jobs()}", "oqs"], scratch)
        command = json.loads((scratch / "compile_commands.json").read_bytes())[0]["command"]
        no_context = [] if "sig_with_ctx_support" in self._headers else ["-DPQLAB_NO_CONTEXT"]
        return Compiled(
            table=[f'{{"{name}", "{self._names[name][1]}"}},' for name in wanted.algorithms],
            objects=[shutil.copy(scratch / "lib/liboqs.a", str(kept))],
            flags=[*re.findall(r"(?<= )-[Ofm]\S+", command), *wanted.cflags],
            adapter_flags=[f"-I{shutil.copytree(scratch / 'include', kept / 'include')}", *no_context],
        )

    def _has_code(self, name: str, variant: Variant, switches: str) -> bool:
        unswitched = variant.code == "avx2" and algorithms.family(name) in _AVX2_WITHOUT_SWITCH
        suffix = "" if unswitched else _SUFFIXES[variant.code]
        return bool(re.search(rf"\bOQS_ENABLE_{self._names[name][0]}{suffix}\b", switches))

    def _read(self, name: str) -> str:
        return (self.root / name).read_text(encoding="utf-8")


LIBRARY = Liboqs
