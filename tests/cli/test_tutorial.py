"""The tutorial's own commands, read from its page and run in order in one folder.

Three things differ from what a reader does:
- A one-test suite stands in for the first run, since test_main_job.py runs the suite `quick` already.
- Timings are short, and the gate goes by the stored figures. Any verdict on a speed is accepted.
- Two variants of the pinned liboqs stand in for the CI job's two checkouts, which would each be compiled.
"""

import re
import shlex
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
[(CLAIMS_FILE, CLAIMS)] = re.findall(r"`(\S+\.toml)`:\n\n```toml\n(.*?)```", PAGE, re.DOTALL)
[REPORT] = re.findall(r"`(\S+/report\.html)`", PAGE)
FIRST_RUN = """*** Settings ***
Library    pqlab.keywords
*** Test Cases ***
Short
    Measure Algorithms    ML-KEM-768    count=5
"""
SHORT = {"bench": ["--count", "5"], "gate": ["--no-remeasure"], "compare": ["--time-limit", "0.05s"]}
STAND_INS = {"liboqs@../base": "liboqs:portable", "liboqs@.": "liboqs", "$GITHUB_STEP_SUMMARY": "summary.md"}
VERDICTS = (0, 1, 3)


def commands():
    """The arguments of each command that follows a prompt, or that the CI job runs."""
    lines = re.findall(r"^(?:\$| +- run:) (?:pqlab|python3 \S*run\.py)(.*)", PAGE, re.MULTILINE)
    return [shlex.split(line) for line in lines]


def test_no_command_of_the_page_is_passed_over():
    assert len(commands()) == len(re.findall(r"^\$ ", PAGE, re.MULTILINE)) + 1  # The CI job has one.


def test_the_tutorial_works_from_the_first_run_to_the_gate_in_ci(pqlab, query, built, tmp_path):
    built("liboqs"), built("liboqs:portable")
    (tmp_path / "first.robot").write_text(FIRST_RUN)
    (tmp_path / CLAIMS_FILE).write_text(CLAIMS)

    said = {}
    for written in commands():
        words = [STAND_INS.get(word, word) for word in written] or ["run", "first.robot"]
        done = pqlab(*words, *SHORT.get(words[0], []))
        judges = words[0] in ("gate", "compare")
        assert done.returncode in (VERDICTS if judges else [0]), f"{written}: {done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        said[" ".join(written)] = done.stdout

    assert (tmp_path / REPORT).exists()
    assert "HOLDS  The public key fits in one packet" in said["gate claims.toml"]
    assert "ML-KEM-768 decaps cycles" in said["gate claims.toml"]
    runs = query("SELECT label, retracted_at IS NOT NULL AS retracted FROM runs ORDER BY run_id")
    assert runs[2:4] == [{"label": "main", "retracted": 0}, {"label": "main", "retracted": 1}]
    assert "run 3" in " ".join(said["gate no-regression"].split())  # The gate found its baseline.
    for run_id in (5, 6):
        ratios = query("SELECT status FROM results WHERE run_id = ? AND metric = 'ratio'", run_id)
        assert ratios == [{"status": "ok"}] * 3
    assert "ML-KEM-768" in (tmp_path / "summary.md").read_text()
