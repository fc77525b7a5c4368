"""liboqs, built by its own CMake with only the algorithms that are asked for."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from pqlab.builds import libraries, toolchain
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.libraries.provider import ProviderHost
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Code, Settings, Variant
from pqlab.config import algorithms
from pqlab.model.errors import InputError, PqlabError

# Always given, never detected: detection would describe the machine that builds, not the one that runs.
_INSTRUCTIONS: dict[Code, tuple[str, ...]] = {
    "portable": (),
    "avx2": ("SSE", "SSE2", "SSE3", "AVX", "AVX2", "BMI1", "BMI2", "POPCNT", "AES", "PCLMULQDQ"),
    "avx512": (),  # liboqs takes its AVX-512 SHA-3 only in a build that chooses when it runs.
    "neon": ("ARM_NEON",),
}
_X86_SUFFIX = "_(?:avx2|avx|x86_64)"
_SUFFIXES = {"portable": "", "avx2": _X86_SUFFIX, "avx512": _X86_SUFFIX, "neon": "_aarch64"}
_AVX2_WITHOUT_SWITCH = ("BIKE", "FrodoKEM")  # Their AVX2 code is chosen by the instruction flags alone.
# The hashes and AES, which all algorithms share, say nothing of which code an algorithm has.
_NOT_SHARED = r"^(?!.*Keccak|_*(?i:oqs_|ossl_)?(?i:sha|aes))"
_AVX512_SHA3 = "OQS_USE_SHA3_AVX512VL"  # from 0.14
_WITH_MUCH_SHA3 = r"^(ML-|Kyber|Dilithium|Falcon)|SHAKE"
# By default liboqs takes SHA-2 from OpenSSL, and AES too on Arm. These are the algorithms that use them.
_WITH_SHA2 = r"SHA2|sntrup"
_IN_OPENSSL = r"^_*(sha(256|512)_block|aes_v8_|vpaes_|(ossl_)?bsaes_)"
_FROM_OPENSSL = {"avx2": _WITH_SHA2, "neon": rf"{_WITH_SHA2}|-AES|^MAYO|^OV-|^SNOVA"}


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
        self._names |= self._stateful_names()
        self.codes = [code for code in _INSTRUCTIONS if code != "avx512" or _AVX512_SHA3 in self._switches]

    def _stateful_names(self) -> dict[str, tuple[str, str]]:
        header = self.root / "src/sig_stfl/sig_stfl.h"
        text = header.read_text(encoding="utf-8") if header.exists() else ""
        found = re.findall(r'^#define OQS_SIG_STFL_alg_(\w+) "(\S+)"', text, re.MULTILINE)
        named = {algorithms.canonical(name): (f"SIG_STFL_{switch}", name) for switch, name in found}
        return {name: named[name] for name in algorithms.STATEFUL if name in named}

    def offers(self, variant: Variant) -> Sequence[str]:
        if variant.code == "portable":
            return list(self._names)
        return [name for name in self._names if self._is_tuned(name, variant)]

    def tuned_functions(self, algorithm: str) -> Mapping[Code, str]:
        # mlkem-native's C has the architecture in its names too, so only its assembly counts.
        neon = r"_AARCH64_\w*asm" if algorithms.family(algorithm) == "ML-KEM" else r"(_AARCH64_|_neon_)"
        own: dict[Code, str] = {
            "avx2": rf"{_NOT_SHARED}.*_(?i:avx2?)(_|\b)",
            "neon": rf"{_NOT_SHARED}.*{neon}",
        }
        found = {
            code: own[code] if self._has_own_code(algorithm, code, self._switches) else _IN_OPENSSL
            for code in own
        }
        return found | {"avx512": "(?i)avx512vl"}

    def borrowed(self, algorithm: str, variant: Variant) -> str | None:
        pattern = _FROM_OPENSSL.get(variant.code)
        return "openssl" if pattern and re.search(pattern, algorithm) else None

    def kat_digests(self, algorithm: str) -> Mapping[str, str]:
        if algorithm in algorithms.STATEFUL:
            return {}
        switch, name = self._names[algorithm]
        path = self.root / "tests" / "KATs" / switch[:3].lower() / "kats.json"
        digests = json.loads(path.read_bytes()).get(name, {}) if path.exists() else {}
        return {"single": digests} if isinstance(digests, str) else digests  # Before 0.10 it was a string.

    def configure(self, wanted: Configuration, folder: Path, *options: str) -> None:
        # OQS_MINIMAL_BUILD passes the stateful schemes by, and oqsconfig.h forgets the taller sets of LMS.
        stateful = [f"OQS_ENABLE_{self._names[n][0]}" for n in wanted.algorithms if n in algorithms.STATEFUL]
        unwanted = set(re.findall(r"OQS_ENABLE_SIG_STFL_[a-z]\w+", self._switches)) - set(stateful)
        flags = [*toolchain.SECTION_FLAGS, *(f"-D{switch}=1" for switch in stateful), *wanted.cflags]
        compiler = wanted.toolchain.wrapper(folder, flags)
        switches = [self._names[name][0] for name in wanted.algorithms]
        if "sntrup761" in wanted.algorithms:  # A minimal build would switch its AVX2 code off.
            switches.append(f"{self._names['sntrup761'][0]}_avx2")
        families, is_avx512 = set(map(algorithms.family, wanted.algorithms)), wanted.variant.code == "avx512"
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
            "OQS_DIST_BUILD": _switch(is_avx512),
            _AVX512_SHA3: _switch(is_avx512),
            "OQS_OPT_TARGET": "generic",
            "OQS_USE_OPENSSL": "OFF",
            "OQS_PERMIT_UNSUPPORTED_ARCHITECTURE": "ON",
            "OQS_ENABLE_KEM_HQC": _switch("HQC" in families),
            "OQS_ENABLE_SIG_STFL_LMS": _switch("LMS" in families),
            "OQS_ENABLE_SIG_STFL_XMSS": _switch("XMSS" in families),
            "OQS_HAZARDOUS_EXPERIMENTAL_ENABLE_SIG_STFL_KEY_SIG_GEN": _switch(
                bool(families & {"LMS", "XMSS"})
            ),
            **dict.fromkeys(sorted(unwanted) if stateful else [], "OFF"),
            "OQS_MINIMAL_BUILD": ";".join(switches),
            **{f"OQS_USE_{name}_INSTRUCTIONS": "ON" for name in _INSTRUCTIONS[wanted.variant.code]},
        }
        defined = [f"-D{name}={value}" for name, value in definitions.items()]
        defined += [*wanted.settings.options, *options]
        toolchain.run(["cmake", "-GNinja", "-S", self.root, *defined], folder)

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        is_borrowing = self.borrowed(wanted.algorithms[0], wanted.variant)
        options, archives, includes = _libcrypto(wanted, kept) if is_borrowing else ([], [], [])
        self.configure(wanted, scratch, *options)
        self._require_tuned_code(wanted, scratch / "include/oqs/oqsconfig.h")
        toolchain.run(["ninja", f"-j{toolchain.jobs()}", "oqs"], scratch)
        command = json.loads((scratch / "compile_commands.json").read_bytes())[0]["command"]
        no_context = [] if "sig_with_ctx_support" in self._headers else ["-DPQLAB_NO_CONTEXT"]
        return Compiled(
            table=list(map(self._row, wanted.algorithms)),
            objects=[shutil.copy(scratch / "lib/liboqs.a", str(kept)), *archives],
            flags=[*re.findall(r"(?<= )-[Ofm]\S+", command), *wanted.cflags],
            adapter_flags=[
                f"-I{shutil.copytree(scratch / 'include', kept / 'include')}",
                *includes,
                *no_context,
            ],
        )

    def _row(self, name: str) -> str:
        row: list[object] = [name, self._names[name][1]]
        if name in algorithms.STATEFUL:
            row += [algorithms.tree_height(name), algorithms.is_only_verified(name)]
        return f"{{{', '.join(map(json.dumps, row))}}},"

    def _is_tuned(self, name: str, variant: Variant) -> bool:
        if variant.code == "avx512" and not re.search(_WITH_MUCH_SHA3, name):
            return False
        return self._has_own_code(name, variant.code, self._switches) or bool(self.borrowed(name, variant))

    def _require_tuned_code(self, wanted: Configuration, header: Path) -> None:
        """CMake leaves out in silence what it cannot build."""
        enabled = "\n".join(re.findall(r"^#define .*", header.read_text(encoding="utf-8"), re.MULTILINE))
        code = wanted.variant.code
        for name in wanted.algorithms:
            is_expected = name not in algorithms.STATEFUL and self._has_own_code(name, code, self._switches)
            if is_expected and not self._has_own_code(name, code, enabled):
                raise PqlabError(f"liboqs's oqsconfig.h has no {code} code for {name}.")
        if code == "avx512" and _AVX512_SHA3 not in enabled:
            raise PqlabError("liboqs's oqsconfig.h has no AVX-512 SHA-3.")

    def _has_own_code(self, name: str, code: Code, switches: str) -> bool:
        unswitched = code.startswith("avx") and algorithms.family(name) in _AVX2_WITHOUT_SWITCH
        suffix = "" if unswitched else _SUFFIXES[code]
        return bool(re.search(rf"OQS_ENABLE_{self._names[name][0]}{suffix}\b", switches))

    def _read(self, name: str) -> str:
        return (self.root / name).read_text(encoding="utf-8")


def _switch(is_on: bool) -> str:
    return "ON" if is_on else "OFF"


def _libcrypto(wanted: Configuration, kept: Path) -> tuple[list[str], list[str], list[str]]:
    """CMake's options, the archive and the adapter's flags, for the pinned OpenSSL as `bench` builds it."""
    openssl = libraries.of_source("openssl", None)
    assert isinstance(openssl, ProviderHost)
    folder = openssl.libcrypto(Configuration(wanted.toolchain, Variant("default"), Settings(), ()))
    for headers in (openssl.root / "include/openssl", folder / "include/openssl"):
        shutil.copytree(headers, kept / "openssl/openssl", dirs_exist_ok=True)
    archive, include = f"{folder}/libcrypto.a", kept / "openssl"
    options = [
        "-DOQS_USE_OPENSSL=ON",
        f"-DOPENSSL_INCLUDE_DIR={include}",
        f"-DOPENSSL_CRYPTO_LIBRARY={archive}",
    ]
    return options, [archive], [f"-I{include}"]


LIBRARY = Liboqs
