"""Names for a table's operations, each with whatever tells it from its like."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from pqlab.model import comparable
from pqlab.model.params import describe
from pqlab.model.records import Result

_NAMED_ELSEWHERE = ("version", "against", "keccak_cost")


class Names:
    def __init__(self, results: Sequence[Result]) -> None:
        self._values: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        keys = {key for result in results for key in comparable.work(result)}
        for result, key in itertools.product(results, keys):
            if key in result.params or result.status == "ok":  # What stopped early has fewer params.
                self._values[result.subject, result.operation, key].add(repr(result.params.get(key)))

    def of(self, result: Result) -> str:
        """`sign`, or `sign 1024 B` where it was also measured with another message."""
        name = result.operation
        for key, value in comparable.work(result).items():
            differs = len(self._values[result.subject, result.operation, key]) > 1
            if key == "message_bytes" and (differs or result.operation in ("encrypt", "decrypt")):
                name += f" {value} B"
            elif key == "sum_of":
                name += f" ({value})"
            elif differs and key not in _NAMED_ELSEWHERE:
                name += f", {describe(key, value)}"
        return name
