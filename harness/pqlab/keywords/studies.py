"""Keywords for the suites that repeat a paper's experiments."""

from pathlib import Path

from robot.libraries.BuiltIn import BuiltIn

from pqlab.keywords import current
from pqlab.keywords.claims import conclude
from pqlab.model.errors import unknown
from pqlab.runner import studies

_PRESETS = ("short", "paper")


def begin_study(preset: str, testbed: str = "", platform: str = "") -> None:
    """Checks the preset's name, and says where the suite measures if ``pqlab run`` was not told.

    | Suite Setup | Begin Study | ${PRESET} | testbed=guest |
    """
    if preset.casefold() not in _PRESETS:
        raise unknown("preset", preset, _PRESETS)
    for name, default in (("TESTBEDS", testbed), ("PLATFORMS", platform)):
        if default and not current.listed(name):
            BuiltIn().set_suite_variable(f"${{PQLAB_{name}}}", [default])


def judge_study(path: str) -> dict[str, str]:
    """Stores a study's published figures in the run, and judges its claims by the run's results.

    It fails if a claim is not reproduced, and is inconclusive if one is undecided. It returns the verdicts.

    | Judge Study | ${CURDIR}/my-paper.toml |
    """
    rulings = studies.review(current.session(), Path(path)).rulings
    conclude([ruling.row for ruling in rulings], allow_inconclusive=False)
    return {each.claim.name: each.verdict for each in rulings}
