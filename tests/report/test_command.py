import pytest

from pqlab.measurements import report
from pqlab.runner.session import open_session
from report.made_up import micro, run, tunnel


@pytest.fixture
def two_runs(tmp_path):
    for label, result in (("first", micro()), (None, tunnel())):
        with open_session(tmp_path / "results.db", label=label) as session:
            session.record([result])


def test_a_simulated_speed_up_is_not_taken_for_a_rekeying_sweep(capsys):
    what_if = micro(metric="speedup", unit="ratio", origin="simulated", params={"keccak_cost": 1})
    report.print_run(run(micro(), what_if))
    assert "24.4 kcycles" in capsys.readouterr().out


def test_it_reports_the_latest_run_or_those_named(two_runs, pqlab, tmp_path):
    assert pqlab("report").stdout == "reports/out/2/report.html\n"
    assert pqlab("report", "first", "2", "1").stdout == "reports/out/1+2/report.html\n"
    latest, both = ((tmp_path / "reports/out" / name / "report.html").read_text() for name in ("2", "1+2"))
    assert "TCP goodput" in latest and "ML-KEM-768" not in latest
    assert "TCP goodput" in both and "ML-KEM-768 from liboqs:avx2, run 1 (first)" in both


def test_bad_input_exits_2_and_loses_nothing(two_runs, pqlab, tmp_path):
    before = (tmp_path / "results.db").read_bytes()
    for arguments, cause in ((["frist"], 'Did you mean "first"'), (["--out", "results.db"], '".html"')):
        done = pqlab("report", *arguments)
        assert done.returncode == 2 and cause in done.stderr
    assert (tmp_path / "results.db").read_bytes() == before
