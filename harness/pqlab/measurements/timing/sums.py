"""Sums of operations' costs, under a name that a suite gives them."""

from collections.abc import Hashable, Sequence

from pqlab.config.algorithms import OPERATIONS
from pqlab.microbench.figures import added_up
from pqlab.model.comparable import ROLES
from pqlab.model.errors import InputError, unknown
from pqlab.model.groups import grouped
from pqlab.model.metrics import is_cost
from pqlab.model.records import Result


def sums(results: Sequence[Result], name: str, operations: Sequence[str]) -> list[Result]:
    known = {operation for own in OPERATIONS.values() for operation in own}
    if name in known or name in ROLES:
        raise InputError(f'"{name}" is an operation already.', "Give the sum a name of its own.")
    for operation in operations:
        if operation not in known:
            raise unknown("operation", operation, known)
    costs = [result for result in results if is_cost(result) and result.operation in operations]
    alike = grouped(costs, _whose).values()
    latest = [list({cost.operation: cost for cost in own}.values()) for own in alike]
    return [added_up(name, parts) for parts in latest if all(part.status == "ok" for part in parts)]


def _whose(cost: Result) -> Hashable:
    return cost.platform, cost.subject, cost.build, cost.metric, cost.params.get("keccak_cost")
