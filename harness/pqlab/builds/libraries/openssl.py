"""OpenSSL's libcrypto, which chooses its own code for the CPU when it runs."""

import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from pqlab.builds import cache, packages, sources, toolchain
from pqlab.builds.libraries.base import Compiled, Library, Recipe
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Toolchain, Variant
from pqlab.config.algorithms import FAMILIES
from pqlab.model.errors import InputError

_OLDEST = (3, 5)  # the first with ML-KEM, ML-DSA and SLH-DSA
_TARGETS = {"x86_64": "linux-x86_64", "aarch64": "linux-aarch64", "riscv64": "linux64-riscv64"}
# Only what nothing here measures, to save a third of the build. Not `deprecated`: that breaks riscv64.
_LEFT_OUT = (
    "shared tests apps docs makedepend module legacy engine quic async comp cmp cms ct ocsp srp ts rfc3779 "
    "argon2 aria bf blake2 camellia cast chacha ec2m gost idea md4 mdc2 ocb rc2 rc4 rmd160 scrypt seed siv "
    "sm2 sm3 sm4 whirlpool"
)


@dataclass(frozen=True)
class Entry:
    """A row of the adapter's table."""

    form: str
    key_type: str
    group: str = ""
    signature: str = ""
    features: tuple[str, ...] = ()

    def row(self, name: str) -> str:
        names = ", ".join(map(json.dumps, astuple(self)[1:4]))
        features = ", ".join(map(json.dumps, ("prepared", "any-length", *self.features)))
        return f"{{{json.dumps(name)}, Form::{self.form}, {names}, {{{features}}}}},"


ENTRIES = {
    **{name: Entry("kem", name) for name in [*FAMILIES["ML-KEM"], "X25519MLKEM768"]},
    **{
        name: Entry("signature", name, "", name, ("context", "internal", "mu")) for name in FAMILIES["ML-DSA"]
    },
    **{name: Entry("signature", name, "", name, ("context", "internal")) for name in FAMILIES["SLH-DSA"]},
    "X25519": Entry("exchange", "X25519"),
    "ECDH-P256": Entry("exchange", "EC", "P-256"),
    "ECDH-P384": Entry("exchange", "EC", "P-384"),
    "ECDSA-P256": Entry("signature", "EC", "P-256", "ECDSA-SHA256"),
    "Ed25519": Entry("signature", "ED25519", "", "ED25519"),
    "RSA-3072": Entry("signature", "RSA", "", "RSA-SHA256"),
    "AES-256-GCM": Entry("aead", "AES-256-GCM"),
}


class Openssl(Library):
    def __init__(self, source: Source | None) -> None:
        source = source or sources.pinned("openssl")
        self.sources, self.root = [source], source.path
        version_file = self.root / "VERSION.dat"
        text = version_file.read_text(encoding="utf-8") if version_file.exists() else ""
        self.version = tuple(map(int, re.findall(r"^(?:MAJOR|MINOR|PATCH)=(\d+)", text, re.MULTILINE)))
        if self.version < _OLDEST:
            raise InputError(
                f"{self.root}: this is no source tree of OpenSSL 3.5 or later; see its VERSION.dat."
            )

    def variants(self, runnable: Sequence[Variant]) -> Sequence[Variant]:
        return [Variant("default")]

    def offers(self, variant: Variant) -> Sequence[str]:
        return list(ENTRIES)

    def compile(self, recipe: Recipe, scratch: Path, kept: Path) -> Compiled:
        folder = self.libcrypto(recipe)
        return Compiled(
            adapter="openssl.cc",
            table=[ENTRIES[name].row(name) for name in recipe.algorithms],
            objects=[f"{folder}/libcrypto.a"],
            flags=[*(folder / "flags").read_text(encoding="utf-8").split(), *recipe.cflags],
            adapter_flags=[f"-I{folder / 'include'}", f"-I{self.root / 'include'}"],
        )

    def linked(self, compiled: Compiled, tools: Toolchain, folder: Path) -> list[str]:
        """All of libcrypto's randomness passes the adapter's hook."""
        return list(compiled.objects)

    def libcrypto(self, recipe: Recipe) -> Path:
        """A folder with the archive and its generated headers. One serves every choice of algorithms."""
        tools = recipe.toolchain
        options = [
            _TARGETS.get(tools.architecture, "linux-generic64"),
            *(f"no-{x}" for x in _LEFT_OUT.split()),
        ]
        options += recipe.settings.options

        def make(folder: Path) -> None:
            packages.require({"make": "make", "/usr/share/perl": "perl"})
            with tempfile.TemporaryDirectory(dir=folder) as name:
                scratch = Path(name)
                compiler = tools.wrapper(scratch, [*toolchain.SECTION_FLAGS, *recipe.cflags])
                programs = [f"CC={compiler}", f"AR={tools.tool('ar')}", f"RANLIB={tools.tool('ranlib')}"]
                toolchain.run(["perl", self.root / "Configure", *options, *programs], scratch)
                for target in ("build_generated", "libcrypto.a"):
                    toolchain.run(["make", f"-j{toolchain.jobs()}", target], scratch)
                flags = re.search(
                    r"^CFLAGS=(.*)", (scratch / "Makefile").read_text(encoding="utf-8"), re.MULTILINE
                )
                (folder / "flags").write_text(flags[1] if flags else "", encoding="utf-8")
                for product in ("libcrypto.a", "include", "configdata.pm"):
                    shutil.move(scratch / product, folder)

        identity = [options, self.sources[0].sha256, tools.facts, recipe.cflags]
        return cache.entry(f"builds/libcrypto-{cache.digest(identity)}", make)
