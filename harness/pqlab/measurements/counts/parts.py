"""Adds up an operation's instructions by part, and finds the Keccak permutation."""

import re
from collections import Counter

from pqlab.measurements.counts.tracing import Trace
from pqlab.microbench.parts import PARTS, part_of

# Each function that is the permutation and no more, with the number of states that one call permutes.
_PERMUTATIONS = {
    r"KeccakF1600_StatePermute|KeccakP1600_Permute_24rounds|KeccakF1600(_int|_ce)?": 1,
    r"Round": 0,  # OpenSSL's, where the compiler leaves it a function
    r"KeccakF1600_StatePermutex2|_?f1600x2": 2,
}
_INLINED = r"KeccakF1600_FastLoop_Absorb\w*"  # XKCP's loop over whole blocks, with its own copy of the rounds


def by_part(trace: Trace) -> Counter[str]:
    parts = Counter(dict.fromkeys(PARTS, 0))
    for function, instructions in trace.instructions.items():
        parts[part_of(function)] += instructions
    return parts


def permutations(trace: Trace) -> tuple[int, int]:
    """How many ran, and their instructions in all. None, if most of Keccak is in functions not known here."""
    count = spent = inlined = 0
    for function, instructions in trace.instructions.items():
        if function == "KeccakF1600" and "KeccakF1600_int" in trace.calls:  # OpenSSL's wrapper, on Arm
            spent += instructions
            continue
        name = function.partition(".")[0]  # gcc's clones, such as f.constprop.0
        for pattern, states in _PERMUTATIONS.items():
            if re.fullmatch(pattern, name):
                count, spent = count + states * trace.calls[function], spent + instructions
        inlined += instructions if re.fullmatch(_INLINED, name) else 0
    if not count or spent + inlined < by_part(trace)["keccak"] / 2:
        return 0, 0
    more = round(inlined * count / spent)
    return count + more, spent + min(inlined, more * spent // count)
