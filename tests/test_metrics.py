"""The table of metrics. The fixture `pqlab` also holds all that a test's commands measure against it."""

import ast
from pathlib import Path

import pqlab
from gate.planted import goodput
from pqlab.model import metrics


def named_in_the_source():
    """The metric and unit of each `Reading(operation, metric, unit, ...)` and `f(metric=..., unit=...)`."""
    root = Path(pqlab.__file__).parent
    for path in (
        path for part in ("microbench", "ipsec", "measurements") for path in (root / part).rglob("*.py")
    ):
        for call in (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)):
            named = {keyword.arg: keyword.value for keyword in call.keywords}
            pair = [named.get("metric"), named.get("unit")]
            if ast.unparse(call.func) == "Reading":
                pair = call.args[1:3]
            if len(pair) == 2 and all(isinstance(each, ast.Constant) for each in pair):
                yield pair[0].value, pair[1].value


def test_each_metric_that_is_measured_has_a_row():
    found = set(named_in_the_source())
    assert ("set_up_rate", "tunnel/s") in found
    assert found - {(row.name, row.unit) for row in metrics.TABLE.values()} == set()


def test_direction_comes_from_the_row_and_not_from_the_unit():
    def word(metric, unit):
        return metrics.change_word(goodput("ppk", [1], metric=metric, unit=unit), 2)

    assert word("goodput", "bit/s") == "faster"
    assert word("set_up_rate", "tunnel/s") == "better"
    assert word("fragment_rate", "packet/s") == "worse"
    assert word("theirs", "bit/s") == word("goodput", "s") == "higher"
