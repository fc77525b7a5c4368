"""What libraries share that ask the CPU for its features when they run, and then choose their code."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pqlab.builds.libraries.base import Library
from pqlab.builds.toolchain import Code, Variant
from pqlab.config.algorithms import FAMILIES, HYBRIDS


class DispatchingLibrary(Library):
    """Its adapter is made of the classes of micro/adapters/schemes.h and hybrid.h."""

    codes = ("portable", "avx2", "avx512", "neon")
    # For each algorithm, a class of the adapter and the arguments of its constructor after the name.
    schemes: Mapping[str, tuple[str, ...]]
    hybrids: Sequence[str] = tuple(HYBRIDS)  # those that its TLS has
    tuned: Mapping[str, Mapping[Code, str]]  # `tuned_functions`, by algorithm or family

    def variants(self, runnable: Sequence[Variant]) -> Sequence[Variant]:
        """Its users need no -march for the tuned code, so its C is not given one either."""
        usual = super().variants(runnable)
        return [each if each.code == "portable" else replace(each, flags=()) for each in usual]

    def offers(self, variant: Variant) -> Sequence[str]:
        names = [*self.schemes, *self.hybrids]
        if variant.code == "portable":
            return names
        return [name for name in names if variant.code in self.tuned_functions(name)]

    def tuned_functions(self, algorithm: str) -> Mapping[Code, str]:
        """A hybrid is held to its ML-KEM's tuned code or, if that has none, to its curve's."""
        for part in parts(algorithm):
            for name, functions in self.tuned.items():
                if part in FAMILIES.get(name, [name]):
                    return functions
        return {}

    def table(self, algorithms: Sequence[str]) -> list[str]:
        """The lines of algorithms.inc, which are statements in `OpenLibrary`."""
        return [f"library.algorithms.push_back({self._constructed(name)});" for name in algorithms]

    def _constructed(self, name: str) -> str:
        if name in HYBRIDS:
            lattice, curve, is_lattice_first = HYBRIDS[name]
            order = "Hybrid::kLatticeFirst" if is_lattice_first else "Hybrid::kCurveFirst"
            scheme, arguments = "Hybrid", [self._constructed(lattice), self._constructed(curve), order]
        else:
            scheme, *arguments = self.schemes[name]
        listed = ", ".join([f'"{name}"', *arguments])
        return f"std::make_unique<{scheme}>({listed})"


def parts(algorithm: str) -> Sequence[str]:
    """A hybrid's ML-KEM set and its curve. Any other algorithm is its own only part."""
    return HYBRIDS[algorithm][:2] if algorithm in HYBRIDS else [algorithm]


def assembly(pattern: str) -> dict[Code, str]:
    """`tuned_functions` for assembly that has the same names on x86 and on Arm."""
    return {"avx2": pattern, "neon": pattern}
