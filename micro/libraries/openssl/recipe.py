"""OpenSSL's libcrypto, which chooses its own code for the CPU when it runs."""

import json
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pqlab.builds import cache, packages, shared_objects, toolchain
from pqlab.builds.libraries import installed_openssl
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.libraries.provider import ProviderHost
from pqlab.builds.platform import Platform
from pqlab.builds.sources import SYSTEM, Source
from pqlab.builds.toolchain import Code, Variant
from pqlab.config.algorithms import CIPHER_FAMILIES, FAMILIES, family
from pqlab.config.library import LibraryAlgorithm
from pqlab.model.errors import InputError

_OLDEST = (3, 5)  # the first with ML-KEM, ML-DSA and SLH-DSA
_TARGETS = {"x86_64": "linux-x86_64", "aarch64": "linux-aarch64", "riscv64": "linux64-riscv64"}
# Only what nothing here measures, to save a third of the build. Not `deprecated`: that breaks riscv64.
_LEFT_OUT = (
    "shared tests apps docs makedepend module legacy engine quic async comp cmp cms ct ocsp srp ts rfc3779 "
    "argon2 aria bf blake2 camellia cast ec2m gost idea md4 mdc2 ocb rc2 rc4 rmd160 scrypt seed siv "
    "sm2 sm3 sm4 whirlpool dgram"
)
_FAST_CURVES = "enable-ec_nistp_64_gcc_128"  # as Debian and Fedora build it; P-384 is much slower without
_FIRST_WITH_LMS = (3, 6)
_FIRST_WITH = {**dict.fromkeys(("ML-KEM", "hybrid", "ML-DSA", "SLH-DSA"), _OLDEST), "LMS": _FIRST_WITH_LMS}
_DEFAULT = Variant("default")
# `avx2` stands for all its assembly for x86, much of which is not vector code.
_TUNED: dict[Code, str] = {
    "avx512": r"^(?!.*(capable|eligible)).*(avx512|_ifma256|ChaCha20_(16x|[48]xvl)|vpmadd52)",
    "avx2": r"^__KeccakF1600|^sha(256|512)_block_data_order_(shaext|avx|ssse3)|^x25519_fe(51|64)_"
    r"|^_*ecp_nistz256_(point_add|point_double|mul_mont|sqr_mont)|^_*(bn_)?(mulx?|sqrx?)[48]x_|^rsaz_1024_"
    r"|_avxifma256|^_?aesni_(gcm|ctr32)_|^ChaCha20_[48]x$",
}
_WITHOUT_ASSEMBLY = ("ECDH-P384", "ECDSA-P384", "Ed25519")  # Their arithmetic is C in every build.


@dataclass(frozen=True)
class _Row:
    """A row of the adapter's table."""

    form: str
    key_type: str
    group: str = ""
    signature: str = ""
    features: tuple[str, ...] = ()
    digest: str = ""  # for a libcrypto that is too old to know `signature`

    def text(self, name: str) -> str:
        names = ", ".join(map(json.dumps, (self.key_type, self.group, self.signature, self.digest)))
        features = ", ".join(map(json.dumps, ("prepared", "any-length", *self.features)))
        return f"{{{json.dumps(name)}, Form::{self.form}, {names}, {{{features}}}}},"


_ROWS = {
    **{name: _Row("kem", name) for name in [*FAMILIES["ML-KEM"], "X25519MLKEM768"]},
    "SecP256r1MLKEM768": _Row("hybrid", "ML-KEM-768", "P-256"),
    "SecP384r1MLKEM1024": _Row("hybrid", "ML-KEM-1024", "P-384"),
    **{name: _Row("signature", name, "", name, ("context", "internal", "mu")) for name in FAMILIES["ML-DSA"]},
    **{name: _Row("signature", name, "", name, ("context", "internal")) for name in FAMILIES["SLH-DSA"]},
    **{name: _Row("lms", "LMS", "", "LMS", ("verify-only",)) for name in FAMILIES["LMS"]},
    "X25519": _Row("exchange", "X25519"),
    "ECDH-P256": _Row("exchange", "EC", "P-256"),
    "ECDH-P384": _Row("exchange", "EC", "P-384"),
    "FFDHE-3072": _Row("exchange", "DH", "ffdhe3072"),
    "ECDSA-P256": _Row("signature", "EC", "P-256", "ECDSA-SHA256", digest="SHA256"),
    "ECDSA-P384": _Row("signature", "EC", "P-384", "ECDSA-SHA384", digest="SHA384"),
    "Ed25519": _Row("signature", "ED25519", "", "ED25519"),
    **{name: _Row("signature", "RSA", name[4:], "RSA-SHA256", digest="SHA256") for name in FAMILIES["RSA"]},
    **{name: _Row("aead", name) for members in CIPHER_FAMILIES.values() for name in members},
}


class Openssl(ProviderHost):
    adapter = Path(__file__).with_name("adapter.cc")
    revision = 2
    algorithms = tuple(_ROWS)
    own_variants = (_DEFAULT, Variant("avx2", "avx2"), Variant("portable"))
    has_system = True

    def __init__(self, sources: Sequence[Source]) -> None:
        super().__init__(sources)
        self._is_installed = sources[0] == SYSTEM
        if self._is_installed:
            self.version = ()  # until `on` has found the platform's
            return
        version_file = self.root / "VERSION.dat"
        text = version_file.read_text(encoding="utf-8") if version_file.exists() else ""
        self.version = tuple(map(int, re.findall(r"^(?:MAJOR|MINOR|PATCH)=(\d+)", text, re.MULTILINE)))
        if self.version < _OLDEST:
            problem = f"{self.root}: this is no source tree of OpenSSL 3.5 or later."
            raise InputError(problem, "See its VERSION.dat.")

    def on(self, platform: Platform) -> Library:
        if self.sources[0] != SYSTEM:
            return self
        bound = self.loading(installed_openssl.find(platform, self.shared_files))
        bound.version, bound.glue = installed_openssl.version(bound.shared), installed_openssl.headers()
        return bound

    def variants(self, runnable: Sequence[Variant]) -> Sequence[Variant]:
        """An installed one is measured as it is. Its users need no -march, so `avx2` is given none."""
        names = [] if self._is_installed else [variant.name for variant in runnable]
        return [own for own in self.own_variants if own == _DEFAULT or own.name in names]

    def offers(self, variant: Variant) -> Sequence[str]:
        return [name for name in _ROWS if variant.code != "avx2" or name not in _WITHOUT_ASSEMBLY]

    def tuned_functions(self, algorithm: str) -> Mapping[Code, str]:
        return {"avx512": _TUNED["avx512"]} if algorithm in _WITHOUT_ASSEMBLY else _TUNED

    def lacks(self, algorithm: str) -> str | None:
        first = _FIRST_WITH.get(family(algorithm) or "", ())
        if not self.version or self.version >= first:
            return None
        own, needed = (".".join(map(str, version)) for version in (self.version, first))
        return f"this is OpenSSL {own}, and {algorithm} came in {needed}"

    def row_of(self, provided: LibraryAlgorithm) -> str:
        """Of a standard algorithm's interfaces, a provider is asked only for the external one."""
        name = provided.openssl_name or provided.name
        row = _ROWS.get(provided.name, _Row(provided.resolved_kind or "", name, "", name))
        if provided.openssl_name:
            row = replace(row, key_type=name, signature=name)
        if provided.resolved_kind == "kem":  # The adapter tells the two kinds apart by this name.
            row = replace(row, signature="")
        return replace(row, features=tuple(set(row.features) & {"context"})).text(provided.name)

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        if self.shared:
            return Compiled(
                table=[_ROWS[name].text(name) for name in wanted.algorithms],
                objects=[],
                flags=installed_openssl.flags(self.shared),
                adapter_flags=installed_openssl.include_flags(kept),
                link_flags=shared_objects.link_flags(self.shared),
                is_fully_hooked=True,
            )
        folder = self.libcrypto(wanted)
        masked = ["-DPQLAB_WITHOUT_AVX512"] if wanted.variant.name == "avx2" else []
        return Compiled(
            table=[_ROWS[name].text(name) for name in wanted.algorithms],
            objects=[f"{folder}/libcrypto.a"],
            flags=[*(folder / "flags").read_text(encoding="utf-8").split(), *wanted.cflags],
            adapter_flags=[f"-I{folder / 'include'}", f"-I{self.root / 'include'}", *masked],
            is_fully_hooked=True,
        )

    def libcrypto(self, wanted: Configuration) -> Path:
        """A folder with the archive and its generated headers.

        One serves every choice of algorithms, and both `default` and `avx2`.
        """
        tools = wanted.toolchain
        target = _TARGETS.get(tools.architecture, "linux-generic64")
        options = [target, *(f"no-{part}" for part in _LEFT_OUT.split()), _FAST_CURVES]
        options += ["enable-lms"] if self.version >= _FIRST_WITH_LMS else []
        options += ["no-asm"] if wanted.variant.name == "portable" else []
        options += wanted.settings.options

        def make(folder: Path) -> None:
            packages.require({"make": "make", "/usr/share/perl": "perl"})
            with tempfile.TemporaryDirectory(dir=folder) as name:
                scratch = Path(name)
                compiler = tools.wrapper(scratch, [*toolchain.SECTION_FLAGS, *wanted.cflags])
                programs = [f"CC={compiler}", f"AR={tools.tool('ar')}", f"RANLIB={tools.tool('ranlib')}"]
                (scratch / "apps/include").mkdir(parents=True)  # 4.1 writes there, even with no-apps.
                toolchain.run(["perl", self.root / "Configure", *options, *programs], scratch)
                for goal in ("build_generated", "libcrypto.a"):
                    toolchain.run(["make", f"-j{toolchain.jobs()}", goal], scratch)
                makefile = (scratch / "Makefile").read_text(encoding="utf-8")
                flags = re.search(r"^CFLAGS=(.*)", makefile, re.MULTILINE)
                (folder / "flags").write_text(flags[1] if flags else "", encoding="utf-8")
                for product in ("libcrypto.a", "include", "configdata.pm"):
                    shutil.move(scratch / product, folder)

        identity = [options, self.sources[0].sha256, tools.facts, wanted.cflags]
        return cache.entry(f"builds/libcrypto-{cache.digest(identity)}", make)


LIBRARY = Openssl
