"""PQClean. The pinned one is two snapshots, since Kyber and Dilithium left it when the standards came."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from pqlab.builds.libraries.nist_api import NistLibrary, SourceFiles, Unit
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Code, Variant
from pqlab.config import algorithms
from pqlab.model.errors import InputError

_IMPLEMENTATIONS = {"portable": "clean", "avx2": "avx2", "neon": "aarch64"}
_PARALLEL_KECCAK = {"portable": (), "avx2": ("keccak4x/*.c",), "neon": ("keccak2x/*.c", "keccak2x/*.S")}


@dataclass(frozen=True)
class _Scheme:
    folder: Path
    is_kem: bool
    kat_digest: str | None
    implementations: Sequence[str]


class Pqclean(NistLibrary):
    def __init__(self, sources: Sequence[Source]) -> None:
        super().__init__(sources)
        self._schemes: dict[str, _Scheme] = {}
        for tree in self.sources:
            # By META.yml, not by folder: a snapshot may have stale folders whose code is another algorithm's.
            for path in sorted(tree.path.glob("crypto_*/*/META.yml")):
                self._schemes.setdefault(*_read_meta(path))
        if not self._schemes:
            raise InputError(f"{self.root}: this is no PQClean tree: it has no crypto_*/*/META.yml.")

    def offers(self, variant: Variant) -> Sequence[str]:
        wanted = _IMPLEMENTATIONS[variant.code]
        return [name for name, scheme in self._schemes.items() if wanted in scheme.implementations]

    def tuned_functions(self, algorithm: str) -> Mapping[Code, str]:
        return {"avx2": r"PQCLEAN_\w+_AVX2_", "neon": r"PQCLEAN_\w+_AARCH64_"}

    def kat_digests(self, algorithm: str) -> Mapping[str, str]:
        digest = self._schemes[algorithm].kat_digest
        return {"single": digest} if digest else {}

    def unit(self, algorithm: str, variant: Variant) -> Unit:
        scheme = self._schemes[algorithm]
        folder, common = scheme.folder / _IMPLEMENTATIONS[variant.code], scheme.folder.parents[1] / "common"
        header = (folder / "api.h").read_text(encoding="utf-8")
        prefix = re.search(r"(\w*)CRYPTO_PUBLICKEYBYTES", header)
        patterns = ("fips202.c", "sha2.c", "aes.c", "sp800-185.c", *_PARALLEL_KECCAK[variant.code])
        # Classic McEliece relies on wrapping arithmetic, and its Makefile says so.
        wraps = ["-fwrapv"] if "-fwrapv" in (folder / "Makefile").read_text(encoding="utf-8") else []
        flags = ["-std=c99", f"-I{common}"]
        signing = "detached-context" if "signature_ctx" in header else "detached"
        return Unit(
            name=algorithm,
            style="kem" if scheme.is_kem else signing,
            header=folder / "api.h",
            prefix=prefix[1] if prefix else "",
            own=SourceFiles(sorted(folder.glob("*.[cSs]")), [*flags, *wraps, f"-I{folder}"]),
            common=SourceFiles(
                [path for pattern in patterns for path in sorted(common.glob(pattern))], flags
            ),
        )


def _read_meta(path: Path) -> tuple[str, _Scheme]:
    try:
        meta = yaml.safe_load(path.read_bytes())
        implementations = [implementation["name"] for implementation in meta["implementations"]]
        scheme = _Scheme(path.parent, meta["type"] == "kem", meta.get("nistkat-sha256"), implementations)
        # Classic McEliece's "f" sets go by the names of the others, and only their folders tell them apart.
        name = f"Classic-{path.parent.name}" if path.parent.name.startswith("mceliece") else meta["name"]
        return algorithms.canonical(name), scheme
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise InputError(f"{path}: this is not PQClean's META.yml: {error}") from None


LIBRARY = Pqclean
