"""The terminal's tables hide no result, and put none under another's name."""

from pqlab.model.records import Sample
from pqlab.views import micro_rows, rekeying_rows
from report.made_up import micro, tunnel


def rows_of(*results):
    [(_, _, rows)] = micro_rows.tables(micro_rows.headlines(results), (), lambda r: f"{r.value:g}")
    return [row[1:] for row in rows]


def test_a_time_shows_beside_the_cycles_of_another_timing():
    time = {"metric": "time", "unit": "s", "counter": "clock"}
    first, second = ((Sample(1, f"{token}/0"),) for token in "ab")
    timings = (
        micro(samples=first),
        micro(value=1, samples=first, **time),
        micro(value=2, samples=second, **time),
    )
    assert rows_of(*timings) == [["encaps", "24400"], ["encaps time", "2"]]


def test_a_param_that_only_one_result_has_is_named():
    assert rows_of(micro(), micro(value=9, params={"threads": 4})) == [
        ["encaps", "24400"],
        ["encaps, threads 4", "9"],
    ]


def test_two_simulated_sweeps_keep_each_window_under_its_own_load():
    def safe(window, rotate, load):
        params = {"rotate": rotate, "load": load, "seconds": 5}
        return tunnel(value=window, metric="safe_window", params=params, details={"runs": 2})

    results = [safe(5, 0.1, 1e6), safe(40, 0.2, 2e6)]
    _, (_, _, rows) = rekeying_rows.sweep_tables(results, lambda r: f"{r.value:g}")
    assert [row[1:] for row in rows] == [["5", ""], ["", "40"]]
