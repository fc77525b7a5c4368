"""Splits an operation's samples among the parts, or says why a part's share cannot be told."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from pqlab.microbench import parts
from pqlab.microbench.profiling import is_unnamed
from pqlab.model import units
from pqlab.model.words import listed

_LATTICE = ("ML-KEM", "Kyber", "ML-DSA", "Dilithium")  # Each of their operations has all four parts.
# Code that cannot be sorted counts as "the rest", but only up to these shares.
_MOST_UNNAMED, _MOST_UNSORTED = 0.02, 0.05
# A part with such a function was inlined nowhere: the permutation is too large, and the other is assembly.
_APART = {
    "keccak": r"1600|permute|keccak_?f|sha3_block|BlockSha3",
    "ntt": r"(mul|pointwise).*_(asm|avx\d*|neon)$",
}
_WHOLE_PROGRAM = re.compile(r"(^| )-(flto|Clto)(?!=(off|no))")


def split(
    samples: Counter[str], of_runtime: Collection[str], family: str | None, flags: str
) -> dict[str, Sequence[str] | str]:
    """For each part that the algorithm has: its functions, or the reason why they are not known."""
    own = [name for name, _ in samples.most_common() if name not in of_runtime]
    members: dict[str, list[str]] = {part: [] for part in parts.PARTS}
    for name in samples:
        is_sorted = name not in of_runtime and not is_unnamed(name)
        members[parts.part_of(name) if is_sorted else "other"].append(name)

    def share(names: Sequence[str]) -> float:
        return sum(samples[name] for name in names) / samples.total()

    is_lattice = family in _LATTICE
    if (stripped := share([name for name in own if is_unnamed(name)])) > _MOST_UNNAMED:
        why = f"{units.format_percent(stripped)} of the time is in code whose symbols were stripped"
        return dict.fromkeys(parts.PARTS if is_lattice else ["keccak", "other"], why)
    if _WHOLE_PROGRAM.search(flags) and (is_lattice or members["keccak"]):
        why = "link-time optimisation has inlined the parts into each other"
        return dict.fromkeys(parts.PARTS if is_lattice else ["keccak", "other"], why)
    if not is_lattice:
        # Elsewhere, words such as "sample" and "montgomery" mean other things.
        rest = [name for name in samples if name not in members["keccak"]]
        return {"keccak": members["keccak"], "other": rest} if members["keccak"] else {}

    found: dict[str, Sequence[str] | str] = dict(members)
    unsorted = [name for name in own if not is_unnamed(name) and not parts.known_part(name)]
    if share(unsorted) > _MOST_UNSORTED:
        why = f"several parts may be inlined into {unsorted[0]}, and no name tells them apart"
        return found | {part: why for part in parts.PARTS if not _is_apart(part, members[part])}
    if absent := [part for part in ("keccak", "ntt", "sampling") if not members[part]]:
        names = listed([parts.LABELS[part] for part in absent])
        why = f"no function that ran is named for {names}, so that code was inlined or has other names"
        return found | dict.fromkeys([*absent, "other"], why)
    return found


def _is_apart(part: str, functions: Sequence[str]) -> bool:
    return part in _APART and any(re.search(_APART[part], name, re.IGNORECASE) for name in functions)
