"""A paper's claims, judged by a run."""

import io

import pytest
import robot

from pqlab.config import study
from pqlab.files import paths
from pqlab.measurements.report import render
from pqlab.model.errors import InputError
from pqlab.runner import studies
from pqlab.runner.session import open_session
from report.made_up import tunnel

FOLDER = paths.shipped("suites") / "studies"
UNTUNED = {"params": {"inner_mtu": "default", "rate": 2e7}, "data_plane": "kernel"}


def judged(tmp_path, *results):
    with open_session(tmp_path / "results.db") as session:
        session.record(results)
        review = studies.review(session, FOLDER / "nested-tunnels.toml")
        return {ruling.claim.name: ruling.verdict for ruling in review.rulings}, session.records()


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.robot")))
def test_a_shipped_study_is_sound(name):
    assert study.load(FOLDER / f"{name}.toml").claim
    said = io.StringIO()
    quiet = {"output": None, "log": None, "report": None, "stdout": said}
    assert not robot.run(FOLDER / f"{name}.robot", dryrun=True, **quiet), said.getvalue()


@pytest.mark.parametrize(
    ("single", "more", "verdict"),
    [
        (0.965, {}, "reproduced"),
        (0.9, {}, "not reproduced"),
        (0.965, {"margin": 0.1}, "undecided"),
        (0.965, {"status": "failed", "reason": "It broke."}, "undecided"),
        (0.965, {"data_plane": "libipsec"}, "needs hardware or code"),
    ],
)
def test_a_claim_gets_each_verdict(tmp_path, single, more, verdict):
    plain = tunnel("plain", 19e6, **UNTUNED | {"data_plane": None})
    verdicts, _ = judged(tmp_path, plain, tunnel("single-ppk", 19e6 * single, **UNTUNED | more))
    assert verdicts["One tunnel costs 3.5% of the goodput"] == verdict
    assert verdicts["The hosts' use of CPU and memory"] == "no usable figure"


def test_a_published_figure_is_marked_and_cited_and_never_taken_for_ours(tmp_path, query):
    _, records = judged(tmp_path, tunnel("plain", 19e6, **UNTUNED))
    assert query("SELECT origin, evidence FROM results WHERE value = 937e6") == [
        {"origin": "published", "evidence": "none"}
    ]
    page = render([records]).partition("</main>")[0]
    rest, _, study_part = page.partition('<section id="studies">')
    assert '937 Mbit/s</a> <span class="badge mark">published' in study_part and "Equus" in study_part
    assert '<section id="tunnels">' in rest and "937 Mbit/s" not in rest


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ('"rv64gc-total", ""]', '"rv64gc-totl", ""]', 'table 1: unknown figure "rv64gc-totl"'),
        ('"rv64gc-total", ""]', '"rv64gc-total"]', 'the row "RV64GC" has 4 figures, for 5 columns'),
        ('"Total", "Speed-up"', '"Total", "Total"', "two of its columns have one name"),
    ],
)
def test_a_table_that_does_not_fit_its_figures_is_refused(tmp_path, right, wrong, said):
    path = tmp_path / "study.toml"
    path.write_text((FOLDER / "riscv-instructions.toml").read_text().replace(right, wrong))
    with pytest.raises(InputError, match=said):
        study.load(path)
