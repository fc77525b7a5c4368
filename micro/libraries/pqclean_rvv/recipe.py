"""PQClean with our own back end for RISC-V's vector extension. It is for measurement, not for use.

Kyber and ML-KEM get the vector arithmetic and the vector sponge. ML-DSA and SLH-DSA get only the sponge, so
that they too can be counted with a Keccak instruction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pqlab.builds import libraries, sources
from pqlab.builds.libraries.nist_api import NistLibrary, SourceFiles, Unit
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Code, Variant
from pqlab.config.algorithms import FAMILIES, family

_BACKEND = Path(__file__).with_name("backend")
_PORTABLE = Variant("portable")
# Each algorithm, and the one of PQClean's that it is made from.
_MADE_FROM = {name: name for each in ("ML-KEM", "Kyber", "ML-DSA") for name in FAMILIES[each]} | {
    name: f"{name.replace('SLH-DSA', 'SPHINCS+')}-simple" for name in FAMILIES["SLH-DSA"] if "SHAKE" in name
}
_SHARED = ("ntt.c", "encode.c", "sample.c", "sponge.c", "permutation.c")
_KEPT_OF_KYBER = ("kem.c", "symmetric-shake.c")
_OURS_FOR_KYBER = ("kyber_pke.c", "kyber_poly.c", "kyber_select.c")


class PqcleanRvv(NistLibrary):
    is_for_measurement = True
    codes = ("rvv",)

    def __init__(self, trees: Sequence[Source]) -> None:
        pqclean = libraries.recipe("pqclean")(trees)
        assert isinstance(pqclean, NistLibrary)
        self._pqclean = pqclean
        backend = Source(_BACKEND, sources.tree_hash(_BACKEND), {"name": "pqlab's RISC-V vector back end"})
        super().__init__([*trees, backend])

    def offers(self, variant: Variant) -> Sequence[str]:
        there = self._pqclean.offers(_PORTABLE)
        return [name for name, theirs in _MADE_FROM.items() if theirs in there]

    def tuned_functions(self, algorithm: str) -> Mapping[Code, str]:
        is_kyber = family(algorithm) in ("ML-KEM", "Kyber")
        return {"rvv": r"^rvv_(ntt|inverse_ntt|basemul)" if is_kyber else r"^rvv_keccak_"}

    def kat_digests(self, algorithm: str) -> Mapping[str, str]:
        return self._pqclean.kat_digests(algorithm) if _MADE_FROM[algorithm] == algorithm else {}

    def unit(self, algorithm: str, variant: Variant) -> Unit:
        theirs = self._pqclean.unit(_MADE_FROM[algorithm], _PORTABLE)
        files = list(theirs.own.sources)
        unit = replace(theirs, name=algorithm, common=self._shared(variant))
        if theirs.style == "kem":
            files = [path for path in files if path.name in _KEPT_OF_KYBER]
            files += [_BACKEND / name for name in _OURS_FOR_KYBER]
        if family(algorithm) == "ML-KEM":
            unit = replace(unit, header=_BACKEND / "ml_kem.h", prefix="CHECKED_")
        if family(algorithm) == "SLH-DSA":
            files = [_BACKEND / "slh_dsa.c" if path.name == "sign.c" else path for path in files]
            unit = replace(unit, header=_BACKEND / "slh_dsa.h", style="detached-context")
        # The back end's folder comes first, so that its fips202.h hides PQClean's.
        flags = [f"-I{_BACKEND}", *theirs.own.flags, "-std=c11", f"-DPQCLEAN_PREFIX={theirs.prefix}"]
        return replace(unit, own=SourceFiles(files, flags))

    def _shared(self, variant: Variant) -> SourceFiles:
        files, flags = [_BACKEND / name for name in _SHARED], ["-std=c11", f"-I{self.root / 'common'}"]
        if variant.is_simulated:
            return SourceFiles([*files, _BACKEND / "vkeccak.S"], [*flags, "-DPQLAB_KECCAK_INSTRUCTION"])
        return SourceFiles(files, flags)


LIBRARY = PqcleanRvv
