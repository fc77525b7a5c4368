"""The terminal's tables hide no result, and put none under another's name."""

import re
import subprocess
import sys

import pytest

from pqlab.measurements import report
from pqlab.model.records import Check, Sample
from pqlab.runner.session import open_session
from pqlab.views import figures
from report.made_up import KEM, micro, night, run, tunnel

TIME = {"metric": "time", "unit": "s", "counter": "clock"}


@pytest.fixture
def printed(capsys):
    """Each line as its cells."""

    def lines(*records, **options):
        report.print_run(run(*records), **options)
        return [re.split("  +", line.strip()) for line in capsys.readouterr().out.splitlines()]

    return lines


def test_a_time_shows_beside_the_cycles_of_its_own_timing_alone(printed):
    first, second = ((Sample(1, f"{token}/0"),) for token in "ab")
    timings = [micro(value=v, samples=samples, **TIME) for v, samples in ((1e-5, first), (2e-5, second))]
    assert [line[1:] for line in printed(micro(samples=first), *timings) if line[0] == "ML-KEM-768"] == [
        ["encaps", "24.4 kcycles ±1.0% (tsc)", "10.0 µs ±1.0%", "100 kop/s ±1.0%"],
        ["encaps, repeat 2", "20.0 µs ±1.0% (clock)", "50.0 kop/s ±1.0%"],
    ]


def test_a_param_that_only_one_result_has_is_named(printed):
    lines = printed(micro(), micro(value=9, params={"threads": 4}))
    assert [line[1:] for line in lines if line[0] == "ML-KEM-768"] == [
        ["encaps", "24.4 kcycles ±1.0% (tsc)"],
        ["encaps, threads 4", "9.00 cycles ±1.0% (tsc)"],
    ]


def test_results_that_no_label_tells_apart_get_one_more(printed):
    lines = printed(micro(), micro(value=9, origin="imported", details={"stopped": "time limit"}))
    assert [line[2:] for line in lines if line[0] == "ML-KEM-768"] == [
        ["measured", "24.4 kcycles ±1.0% (tsc)"],
        ["imported", "9.00 cycles ±1.0% (tsc, time limit, imported)"],
    ]


def test_two_simulated_sweeps_keep_each_window_under_its_own_load():
    def safe(window, rotate, load):
        fields = {"operation": "rekeying", "metric": "safe_window", "unit": "SAs", "origin": "simulated"}
        params = {"rotate": rotate, "load": load, "seconds": 5}
        return tunnel(value=window, margin=0, params=params, details={"runs": 2}, **fields)

    [table] = report.artifacts([run(safe(5, 0.1, 1e6), safe(40, 0.2, 2e6))]).tables.values()
    assert table.lines == [
        ["Period", "1.00 Mbit/s", "2.00 Mbit/s"],
        ["100 ms", "5 SAs (simulated)", ""],
        ["200 ms", "", "40 SAs (simulated)"],
    ]


def test_all_prints_every_table_of_a_bundle_and_works_out_no_figure(capsys, monkeypatch):
    records = night(platforms=2)
    tables = report.artifacts([records]).tables.values()
    monkeypatch.setattr(figures.Figure, "__init__", None)
    report.print_run(records, everything=True)
    out = capsys.readouterr().out
    assert [table.title for table in tables if f"\n{table.title}" not in out] == []
    assert [text.text for table in tables for text in table.texts if text.text not in out] == []


def test_many_builds_fit_a_terminal_with_no_number_broken(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "110")
    costs = [(operation, f"library{number}:avx2") for operation in KEM for number in range(4)]
    results = [micro("Acme-1", operation, build=build) for operation, build in costs]
    results += [micro("Acme-1", operation, 1e-5, build, **TIME) for operation, build in costs]
    report.print_run(run(*results))
    out = re.sub("\x1b\\[[0-9;]*m", "", capsys.readouterr().out)
    assert "Operations, on local (tsc)" in out and max(map(len, out.splitlines())) <= 110
    assert [out.count(words) for words in ("24.4 kcycles ±1.0%", "10.0 µs ±1.0%", "100 kop/s ±1.0%")] == [
        12
    ] * 3


def test_a_run_of_checks_has_its_matrix_and_its_skips_and_a_benchmark_only_their_count(printed):
    where = {"platform": "local", "library": "x", "variant": "y", "build_id": "1", "subject": "ML-KEM-768"}
    checks = [
        Check(name="kat", verdict="pass", passed=5, total=5, **where),
        Check(name="acvp", verdict="skip", passed=0, total=0, detail="no vectors", **where),
    ]
    alone, under_results = printed(*checks), printed(*checks, micro(checks=()))
    assert ["ML-KEM-768", "5/5", "skip"] in alone and "no vectors" in str(alone)
    assert "5/5" not in str(under_results) and ["Checks: 1 passed, 0 failed, 1 skipped."] in under_results


def test_show_loads_neither_plotly_nor_a_planner(tmp_path):
    with open_session(tmp_path / "results.db") as session:
        session.record([micro(), tunnel()])
    command = [sys.executable, "-v", "-m", "pqlab", "show"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    modules = re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE)
    assert "pqlab.measurements.timing.sections" in modules
    assert [name for name in modules if name.startswith("plotly") or name.endswith(".plan")] == []
