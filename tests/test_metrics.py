"""The table of metrics. The fixture `pqlab` also holds all that a test's commands measure against it."""

import ast
from pathlib import Path

import pqlab
from gate.planted import goodput
from pqlab.model import metrics


def named_in_the_source():
    """The metric of each `Reading(operation, metric, ...)` and `f(metric=...)` in the code that measures."""
    root = Path(pqlab.__file__).parent
    paths = [*root.glob("microbench/*.py"), *root.glob("ipsec/**/*.py"), *root.glob("measurements/**/*.py")]
    for path in paths:
        text = path.read_text()
        if "pqlab.views" in text:  # It shows results, and may work out figures that are never stored.
            continue
        for call in (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)):
            named = [keyword.value for keyword in call.keywords if keyword.arg == "metric"]
            if ast.unparse(call.func) == "Reading":
                named = call.args[1:2]
            yield from (each.value for each in named if isinstance(each, ast.Constant))


def test_each_metric_that_is_measured_has_a_row():
    found = set(named_in_the_source())
    assert "set_up_rate" in found
    assert found - metrics.TABLE.keys() == set()


def test_direction_comes_from_the_row_and_not_from_the_unit():
    def word(metric, unit):
        return metrics.change_word(goodput("ppk", [1], metric=metric, unit=unit), 2)

    assert word("goodput", "bit/s") == "faster"
    assert word("set_up_rate", "tunnel/s") == "better"
    assert word("fragment_rate", "packet/s") == "worse"
    assert word("theirs", "bit/s") == word("goodput", "s") == "higher"
