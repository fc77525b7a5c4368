"""A result that no measurement's section knows still shows everywhere."""

import pytest

from pqlab.measurements import report
from report.made_up import micro, run, tunnel
from report.test_html import read

UNKNOWN = {"metric": "wobble", "unit": "wobbles", "value": 777, "expected": None}


@pytest.mark.parametrize(
    "result",
    [
        tunnel(kind="toy", **UNKNOWN),
        tunnel(operation="dance", origin="imported", **UNKNOWN),
        tunnel(operation="rekeying", **UNKNOWN),
        micro(metric="instructions_ntt", unit="instructions", value=777),
    ],
)
def test_it_has_a_table_and_a_figure_in_the_terminal_the_page_and_a_bundle(result, capsys):
    records = run(micro(), tunnel(), result)
    report.print_run(records)
    assert "777" in capsys.readouterr().out
    assert "777" in read(records)[1].partition("Other results")[2]
    found = report.artifacts([records])
    for artifacts in (found.tables, found.figures):
        assert [name[:6] for name, each in artifacts.items() if "777" in each.csv] == ["other-"]


def test_a_metric_with_the_name_of_a_label_hides_nothing():
    result = tunnel("top", kind="toy", operation="spin", **UNKNOWN | {"metric": "operation"})
    [table] = report.artifacts([run(result)]).tables.values()
    assert table.lines[1] == ["top", "spin", "rate 100 Mbit/s", "local", "777.0 wobbles ±0.20%"]


def test_two_runs_of_an_unknown_kind_are_compared():
    first, second = (micro(kind="toy", value=value) for value in (1e4, 2e4))
    assert "run 2 costs 2.00× as much" in read(run(first), run(second, run_id=2))[0]
