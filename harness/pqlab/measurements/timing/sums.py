"""Sums of operations' costs, under a name that a suite gives them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from pqlab.config.algorithms import OPERATIONS
from pqlab.microbench.figures import added_up
from pqlab.model.comparable import ROLES
from pqlab.model.errors import InputError, unknown
from pqlab.model.metrics import is_cost
from pqlab.model.records import Result


def sums(results: Sequence[Result], name: str, operations: Sequence[str]) -> list[Result]:
    known = {operation for own in OPERATIONS.values() for operation in own}
    if name in known or name in ROLES:
        raise InputError(f'"{name}" is an operation already.', "Give the sum a name of its own.")
    for operation in operations:
        if operation not in known:
            raise unknown("operation", operation, known)
    parts: dict[Hashable, dict[str, Result]] = defaultdict(dict)
    for result in results:
        if is_cost(result) and result.operation in operations:
            parts[result.platform, result.subject, result.build, result.metric][result.operation] = result
    whole = [list(own.values()) for own in parts.values() if all(r.status == "ok" for r in own.values())]
    return [added_up(name, own) for own in whole]
