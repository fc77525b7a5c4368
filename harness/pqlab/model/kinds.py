"""The table of kinds of result. Only a measurement's own folder asks for a kind by its name."""

from dataclasses import dataclass

from pqlab.model.records import Result


@dataclass(frozen=True)
class Kind:
    name: str
    threshold: float = 0.05  # the change that counts as a regression where no gate has said otherwise
    # Whether all subjects are measured under the same params, as scenarios are under one load. If not, each
    # has params of its own, as only some algorithms have a message, and only some operations are hedged.
    shares_params: bool = True
    # Whether a cost is that of an algorithm's operation. Then `client` and `server` are sums of such costs,
    # and a gate can time two builds again, side by side.
    is_of_operations: bool = True


_ROWS = (
    Kind("micro", threshold=0.01, shares_params=False),
    Kind("tunnel"),
)

TABLE = {row.name: row for row in _ROWS}


def of(result: Result) -> Kind:
    """Its row. A kind that only another pqlab knows gets a blank one."""
    return TABLE.get(result.kind) or Kind(result.kind)
