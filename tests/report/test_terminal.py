"""The terminal's tables hide no result, and put none under another's name."""

import re
import subprocess
import sys

import pytest

from pqlab.measurements import report
from pqlab.model.records import Check, Provenance, Sample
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


def test_all_prints_every_number_of_a_bundle_and_works_out_no_figure(capsys, monkeypatch):
    records = night(platforms=2)
    tables = report.artifacts([records]).tables.values()
    monkeypatch.setattr(figures.Figure, "__init__", None)
    report.print_run(records, everything=True)
    out = capsys.readouterr().out
    own = [table for table in tables if list(table.repeated) != list(table.columns)]
    assert [table.title for table in own if f"\n{table.title}" not in out] == []
    assert [text.text for table in tables for text in table.texts if text.text not in out] == []


@pytest.mark.parametrize("builds", [1, 2, 5])
def test_all_prints_each_cost_once(capsys, builds):
    costs = [
        (operation, f"library{n}:avx2") for operation in (*KEM, "encaps-prepared") for n in range(builds)
    ]
    results = [micro(operation=operation, build=build) for operation, build in costs]
    results += [micro(operation=operation, value=1e-5, build=build, **TIME) for operation, build in costs]
    report.print_run(run(*results), everything=True)
    out = capsys.readouterr().out.partition("Builds against")[0]
    assert [out.count(words) for words in ("24.4 kcycles", "10.0 µs")] == [4 * builds] * 2


def test_a_ranking_that_is_printed_without_its_costs_keeps_their_marks(printed):
    costs = [(operation, *build) for operation in KEM for build in ((100, "a:x"), (900, "b:x"))]
    lines = printed(*(micro("ML-KEM-768", *cost, origin="imported") for cost in costs), everything=True)
    [row] = (line for line in lines if line[:3] == ["ML-KEM-768", "2", "b:x"])
    assert re.fullmatch(r"9\.00× \S+ \(imported\)", row[3])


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


def test_a_check_that_two_executables_of_a_build_made_counts_once(printed):
    where = {"platform": "local", "library": "x", "variant": "y", "subject": "ML-KEM-768"}
    checks = [Check(name="kat", verdict="pass", passed=5, total=5, build_id=each, **where) for each in "12"]
    assert ["ML-KEM-768", "5/5"] in printed(*checks)


def test_imported_checks_are_marked():
    where = {"platform": "local", "library": "x", "variant": "y", "build_id": "1", "subject": "ML-KEM-768"}
    check = Check(name="kat", verdict="pass", passed=5, total=5, **where)
    page = report.render([run(check, Provenance("job", "import of theirs.json", {}))])
    assert "x:y (imported)" in page and "The checks of run 1 were imported, and not made here." in page


def test_results_that_a_csv_brought_without_their_details_are_shown(printed):
    bare = {"origin": "imported", "expected": None, "checks": ()}
    tls = {"kind": "tls", "build_id": "1", "bound": "generator", **bare}
    params = {"certificate": "ECDSA-P256", "handshake": "full", "server_cores": 1}
    serving = {"operation": "serve", "metric": "handshake_capacity", "unit": "handshake/s", "params": params}
    timed = {"operation": "first-byte", "params": params, **tls}
    many = {"operation": "rekey-all", "params": {"tunnels": 10, "frame": 64}, **bare}
    out = str(
        printed(
            tunnel("X25519", 4440, **serving, **tls),
            tunnel("X25519MLKEM768", 2220, **serving, **tls),
            tunnel("X25519", 0.1, metric="time", unit="s", **timed),
            tunnel("X25519", 2, metric="round_trips", unit="round trips", **timed),
            tunnel("ppk", 0.25, metric="loss", unit="ratio", **many),
        )
    )
    assert all(words in out for words in ("4,440 handshakes/s", "100 ms", "25%"))
    assert "Change" not in out  # The client was the limit of both.
