"""The proposed Keccak instruction, which a simulated build runs as a jump to a model of it.

micro/libraries/pqclean_rvv/backend/vkeccak.S has the jump and the model.
"""

from collections import Counter

from pqlab.measurements.counts.tracing import Trace
from pqlab.model.errors import PqlabError

NAME = "vkeccak.vi"  # It shows among the functions.
_USER = "rvv_keccak_permute"  # It loads the state, jumps, and stores the state.
_MODEL = "vkeccak_model"
_ROUNDS = "KeccakF1600_StatePermute"
_WITHIN = (_MODEL, "vkeccak_model_rounds", _ROUNDS)


def require_use(executed: Trace) -> None:
    """The instruction must have run. Nothing else may have run the rounds, since those are not counted."""
    count = executed.calls[_MODEL]
    if not count or executed.calls[_USER] != count:
        raise PqlabError("the build is meant to use the Keccak instruction, and did not.")
    if executed.calls[_ROUNDS] > count:
        raise PqlabError("the build ran Keccak permutations outside the Keccak instruction.")


def priced(executed: Trace, cost: int) -> Trace:
    """What a core would execute, where the instruction counts as `cost`."""
    count = executed.calls[_MODEL]
    instructions = Counter({name: n for name, n in executed.instructions.items() if name not in _WITHIN})
    instructions[_USER] -= count  # the jumps
    instructions[NAME] = count * cost
    calls = Counter({name: n for name, n in executed.calls.items() if name not in _WITHIN})
    calls[NAME] = count
    return Trace(instructions, calls)
