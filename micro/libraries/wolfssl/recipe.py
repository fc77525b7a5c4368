"""wolfSSL's wolfCrypt, configured by a user_settings.h, with only the algorithms that are asked for."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pqlab.builds import cache, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries.base import Compiled, Configuration
from pqlab.builds.libraries.dispatching import DispatchingLibrary, parts
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Code, Settings
from pqlab.config.algorithms import FAMILIES, STATEFUL, is_only_verified, tree_height
from pqlab.model.errors import InputError
from pqlab.model.groups import distinct

_SETTINGS = Path(__file__).with_name("user_settings.h")
_LANDMARK = "wolfssl/wolfcrypt/wc_mldsa.h"
# Those that its configure script gives: to all code, and with --enable-intelasm or --enable-armasm.
_FLAGS = ("-O2", "-fwrapv", "-fvisibility=hidden")
_TUNED_FLAGS = {"x86_64": ("-maes",), "aarch64": ("-mcpu=generic+crypto", "-mstrict-align")}
# Only their own files and SHA-2 get these, since certificates and TLS would otherwise draw that code in.
_TREE_MACROS = ("-DWOLFSSL_HAVE_LMS", "-DWOLFSSL_LMS_SHA256_192", "-DWOLFSSL_HAVE_XMSS")
_TREE_FILES = [f"wolfcrypt/src/wc_{name}{part}.c" for name in ("lms", "xmss") for part in ("", "_impl")]


class _Files(NamedTuple):
    """Files of wolfcrypt/src that go together: those of every variant, and those of one kind of code."""

    common: str
    portable: str = ""
    x86_64: str = ""
    aarch64: str = ""


_ARM = "port/arm/armv8"
_GROUPS = {
    "core": _Files("cpuid.c memory.c random.c wc_port.c"),
    "sha2": _Files(
        "hash.c hmac.c sha.c sha256.c sha512.c",
        x86_64="sha256_asm.S sha512_asm.S",
        aarch64=f"{_ARM}-sha256-asm.S {_ARM}-sha512-asm.S",
    ),
    "sha3": _Files("sha3.c", x86_64="sha3_asm.S", aarch64=f"{_ARM}-sha3-asm.S"),
    "mlkem": _Files("wc_mlkem.c wc_mlkem_poly.c", x86_64="wc_mlkem_asm.S", aarch64=f"{_ARM}-mlkem-asm.S"),
    "mldsa": _Files("wc_mldsa.c", x86_64="wc_mldsa_asm.S"),
    "slhdsa": _Files("wc_slhdsa.c"),
    "falcon": _Files("falcon.c"),
    "25519": _Files(
        "curve25519.c ed25519.c fe_operations.c ge_operations.c",
        x86_64="fe_x25519_asm.S",
        aarch64=f"{_ARM}-curve25519.S",
    ),
    "numbers": _Files(
        "asn.c dh.c ecc.c rsa.c sp_int.c wolfmath.c",
        portable="sp_c64.c",
        x86_64="sp_x86_64.c sp_x86_64_asm.S",
        aarch64="sp_arm64.c",
    ),
    "aes": _Files("aes.c", x86_64="aes_asm.S aes_x86_64_asm.S aes_gcm_asm.S", aarch64=f"{_ARM}-aes-asm.S"),
    "chacha": _Files(
        "chacha.c chacha20_poly1305.c poly1305.c",
        x86_64="chacha_asm.S poly1305_asm.S",
        aarch64=f"{_ARM}-chacha-asm.S {_ARM}-poly1305-asm.S",
    ),
}
# The groups that each class of the adapter needs, besides the core.
_NEEDS = {
    "MlKem": ("mlkem", "sha3"),
    "MlDsa": ("mldsa", "sha3"),
    "SlhDsa": ("slhdsa", "sha2", "sha3"),
    "Falcon": ("falcon", "sha3"),
    **dict.fromkeys(["X25519Exchange", "Ed25519"], ("25519", "sha2")),
    **dict.fromkeys(["Ecdh", "Ecdsa", "Rsa", "Ffdhe"], ("numbers", "sha2", "sha3")),
    **dict.fromkeys(["Lms", "Xmss"], ("sha2", "sha3")),
    "AesGcm": ("aes",),
    "ChaChaPoly": ("chacha",),
}


def _slh_dsa_set(name: str) -> str:
    return name.upper().replace("SLH-DSA-", "SLHDSA_").replace("SHAKE-", "SHAKE").replace("-", "_")


def _tree(name: str) -> tuple[str, ...]:
    scheme = "Lms" if name in FAMILIES["LMS"] else "Xmss"
    return scheme, str(tree_height(name)), str(is_only_verified(name)).lower()


_SCHEMES = {
    **{f"ML-KEM-{size}": ("MlKem", f"WC_ML_KEM_{size}") for size in (512, 768, 1024)},
    **{f"ML-DSA-{size}": ("MlDsa", f"WC_ML_DSA_{size}") for size in (44, 65, 87)},
    **{name: ("SlhDsa", _slh_dsa_set(name)) for name in FAMILIES["SLH-DSA"]},
    "Falcon-512": ("Falcon", "FALCON_LEVEL1"),
    "Falcon-1024": ("Falcon", "FALCON_LEVEL5"),
    **{name: _tree(name) for name in STATEFUL},
    "X25519": ("X25519Exchange",),
    "ECDH-P256": ("Ecdh", "ECC_SECP256R1"),
    "ECDH-P384": ("Ecdh", "ECC_SECP384R1"),
    "FFDHE-3072": ("Ffdhe", "WC_FFDHE_3072"),
    "ECDSA-P256": ("Ecdsa", "ECC_SECP256R1", "wc_Sha256Hash"),
    "ECDSA-P384": ("Ecdsa", "ECC_SECP384R1", "wc_Sha384Hash"),
    "Ed25519": ("Ed25519",),
    **{f"RSA-{bits}": ("Rsa", str(bits)) for bits in (2048, 3072, 4096)},
    **{f"AES-{bits}-GCM": ("AesGcm", str(bits)) for bits in (128, 256)},
    "ChaCha20-Poly1305": ("ChaChaPoly",),
}

_ARM_KECCAK = r"^BlockSha3_(base|crypto)"  # It is all the assembly that ML-DSA has on Arm.
_SHA2: dict[Code, str] = {
    "avx2": r"^Transform_Sha256_(AVX|SSE2)",
    "neon": r"^Transform_Sha256_Len_(neon|crypto)",
}
_SHAKE: dict[Code, str] = {"avx2": r"^sha3_blocksx4_avx2", "neon": _ARM_KECCAK}
# A name ends with the count of a number's words. The C keeps spare bits in each, and so has other counts.
_NUMBERS: dict[Code, str] = {
    "avx2": r"^sp_\d+_\w+_avx2_\d+",
    "neon": r"^sp_\d+_(mont_)?(mul|sqr|reduce)_(4|6|12|16|24|32|48|64)$",
}
_TUNED: dict[str, dict[Code, str]] = {
    "ML-KEM": {"avx512": "_avx512", "avx2": r"^mlkem_\w+_avx2", "neon": r"^mlkem_\w+_(neon|crypto)$"},
    "ML-DSA": {"avx512": "_avx512", "avx2": r"^wc_mldsa_\w+_avx2", "neon": _ARM_KECCAK},
    **{name: _SHA2 if "SHA2" in name else _SHAKE for name in FAMILIES["SLH-DSA"]},
    **dict.fromkeys(["LMS", "XMSS"], _SHA2),
    "Falcon": {"avx2": r"^falcon_\w+_avx2", "neon": r"^falcon_\w+_neon"},
    "X25519": {"avx512": "_avx512", "avx2": r"^curve25519_(base_)?avx2", "neon": r"^fe_cmov_table$"},
    "Ed25519": {"avx512": "_avx512", "avx2": r"^(fe|ge)_\w+_avx2", "neon": r"^fe_cmov_table$"},
    **dict.fromkeys(["ECDH-P256", "ECDH-P384", "ECDSA", "FFDHE", "RSA"], _NUMBERS),
    "AES": {"avx512": "_avx512", "avx2": r"^AES_GCM_\w+_(avx2|vaes)", "neon": r"^AES_\w+_(AARCH64|NEON)"},
    "ChaCha20": {
        "avx512": "_avx512|_ifma",
        "avx2": r"^(chacha|poly1305)_\w+_avx2",
        "neon": "^wc_chacha_crypt_",
    },
}


class Wolfssl(DispatchingLibrary):
    adapter = Path(__file__).with_name("adapter.cc")
    glue = (_SETTINGS,)
    revision = 2
    schemes = _SCHEMES
    tuned = _TUNED

    def __init__(self, sources: Sequence[Source]) -> None:
        super().__init__(sources)
        if not (self.root / _LANDMARK).exists():
            problem = f"{self.root}: this is no source tree of wolfSSL with its own ML-DSA."
            raise InputError(problem, f"It lacks {_LANDMARK}.")

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        classes = [self.schemes[part][0] for name in wanted.algorithms for part in parts(name)]
        groups = distinct(["core", *(group for name in classes for group in _NEEDS[name])])
        has_trees = not set(STATEFUL).isdisjoint(wanted.algorithms)
        objects = self.wolfcrypt(wanted, [group for group in groups if group != "sha2" or not has_trees])
        if has_trees:
            wanted = replace(wanted, settings=Settings(options=_TREE_MACROS).then(wanted.settings))
            objects += [*self.wolfcrypt(wanted, ["sha2"]), *self.objects(wanted, _TREE_FILES)]
        return Compiled(
            table=self.table(wanted.algorithms),
            objects=objects,
            flags=self._flags(wanted),
            adapter_flags=self.adapter_flags(wanted, kept),
            is_fully_hooked=True,
        )

    def adapter_flags(self, wanted: Configuration, kept: Path) -> list[str]:
        """For a program that includes wolfssl_setup.h. The library's structs depend on its settings."""
        shutil.copy(_SETTINGS, kept)
        defined = [flag for flag in self._flags(wanted) if flag.startswith(("-D", "-U"))]
        masked = ["-DPQLAB_WITHOUT_AVX512"] if wanted.variant.code == "avx2" else []
        return [f"-I{kept}", f"-I{self.root}", *defined, *masked]

    def wolfcrypt(self, wanted: Configuration, groups: Sequence[str] = tuple(_GROUPS)) -> list[str]:
        """The objects of these groups of files."""
        kind = "portable" if wanted.variant.code == "portable" else wanted.toolchain.architecture
        objects = []
        for group in (_GROUPS[name] for name in groups):
            names = f"{group.common} {getattr(group, kind)}".split()
            objects += self.objects(wanted, [f"wolfcrypt/src/{name}" for name in names])
        return objects

    def objects(self, wanted: Configuration, files: Sequence[str]) -> list[str]:
        """They serve every choice of algorithms that needs these files, and both `avx2` and `avx512`."""
        flags = self._flags(wanted)
        compiler = [*wanted.toolchain.cc, f"-I{_SETTINGS.parent}", f"-I{self.root}", *flags, "-c"]

        def make(folder: Path) -> None:
            with ThreadPoolExecutor(toolchain.jobs()) as pool:
                list(pool.map(lambda file: toolchain.run([*compiler, self.root / file], folder), files))

        identity = [files, flags, file_hash(_SETTINGS), self.sources[0].sha256, wanted.toolchain.facts]
        folder = cache.entry(f"builds/wolfssl-{cache.digest(identity)}", make)
        return [str(folder / f"{Path(file).stem}.o") for file in files]

    def _flags(self, wanted: Configuration) -> list[str]:
        """It has no build system here, so a user's options are macros, such as -DWOLFSSL_MLKEM_CACHE_A."""
        flags = [*_FLAGS, *toolchain.SECTION_FLAGS, "-DWOLFSSL_USER_SETTINGS"]
        if wanted.variant.code != "portable":
            flags += ["-DPQLAB_TUNED", *_TUNED_FLAGS[wanted.toolchain.architecture]]
        return [*flags, *wanted.settings.options, *wanted.cflags]


LIBRARY = Wolfssl
