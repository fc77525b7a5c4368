import math
import random

import pytest

from gate.planted import cycles, goodput, judge, machine, store
from pqlab.analysis import regression, survey
from pqlab.analysis.change import Change
from pqlab.analysis.history import History
from pqlab.config import claims
from pqlab.model.records import Provenance
from pqlab.stats import steps
from pqlab.stats.intervals import Interval, t_quantile
from pqlab.store import queries
from pqlab.store.database import Database

SLOWER = {"of": {"metric": "cycles"}, "against": "baseline", "at_most": 1.05}
STEADY = [1000, 1004, 997, 1002, 998, 1001]


def nights(db, values, *more, **fields):
    for value in values:
        store(db, cycles(value, **fields), *(more or [machine()]))


@pytest.mark.parametrize(
    ("value", "verdict"), [(1003, "holds"), (700, "holds"), (1030, "holds"), (1048, "fails"), (1200, "fails")]
)
def test_a_steady_history_shows_a_slowdown(db, value, verdict):
    nights(db, [*STEADY, value])
    [finding] = judge(db, **SLOWER).findings
    assert (finding.verdict, finding.method, finding.against.run_id) == (verdict, "history", 1)


def test_the_spread_between_runs_counts_and_not_that_within_one(db):
    nights(db, [1000, 1100, 950, 1080, 920, 1000, 1090])  # Each is measured to ±0.02%.
    judgement = judge(db, **SLOWER)
    assert judgement.verdict == "inconclusive" and "Runs differ too much" in judgement.text


def test_an_old_step_is_not_taken_for_noise(db):
    nights(db, [*(2 * value for value in STEADY), *STEADY, 1100])
    assert judge(db, **SLOWER).verdict == "fails"


def test_with_little_history_only_a_large_or_exact_change_is_sure(db):
    nights(db, [1000])
    assert "there is no baseline" in judge(db, **SLOWER).text
    nights(db, [1200])
    assert "the smallest change that the gate could have seen is 48%" in judge(db, **SLOWER).text
    nights(db, [3000])
    assert judge(db, **SLOWER).verdict == "fails"
    nights(db, [[1000.0] * 2, [1051.0] * 2], metric="instructions", unit="instructions", counter="qemu")
    assert judge(db, **SLOWER | {"of": {"metric": "instructions"}}).verdict == "fails"


@pytest.mark.parametrize(
    ("records", "change"),
    [
        ((cycles(2000), machine("EPYC")), "CPU from Xeon to EPYC"),
        ((cycles(2000, counter="pmu"), machine()), "and the other in core cycles"),
    ],
)
def test_another_cpu_or_counter_is_no_regression(db, records, change):
    nights(db, STEADY)
    store(db, *records)
    judgement = judge(db, **SLOWER)
    assert judgement.verdict == "inconclusive" and change in judgement.text


def test_goodput_regresses_downwards_but_not_with_its_data_plane(db):
    claim = {"of": {"subject": "ppk"}, "against": "baseline", "at_least": 0.95}
    for value in [*STEADY, 500]:
        store(db, goodput("ppk", [value, value + 1], data_plane="kernel"))
    assert judge(db, **claim).verdict == "fails"
    store(db, goodput("ppk", [100, 101], data_plane="libipsec"))
    assert judge(db, **claim).verdict == "inconclusive"
    assert "data plane from kernel to libipsec" in judge(db, **claim).text


def test_drift_finds_the_step_and_names_what_changed_there(db):
    for night, value in enumerate([*STEADY, *(1.04 * value for value in STEADY)]):
        compiler = "gcc 12" if night < 6 else "gcc 13"
        build = Provenance("build", compiler, {"compiler": compiler})
        store(
            db,
            cycles(value, build_id=compiler),
            cycles(STEADY[night % 6], "Kyber768"),
            build,
            machine(load=night),
        )
    store(db, cycles(500, build_id=compiler), build, machine("EPYC"))
    with Database(db) as database:
        found = survey.survey(database, {}, last=60, smallest=0.01)
        assert len(survey.survey(database, {}, last=60, smallest=0.05).steps) == 1
    assert found.examined == 2
    assert [(step.after[0].run_id, step.changed, step.comparable) for step in found.steps] == [
        (13, ["CPU from Xeon to EPYC"], False),
        (7, ["build compiler from gcc 12 to gcc 13"], True),
    ]
    assert found.steps[1].ratio.low < 1.04 < found.steps[1].ratio.high


def test_drift_takes_no_step_from_a_noisy_disturbed_or_unlike_result(db):
    nights(db, STEADY)
    store(db, cycles([1000, 1000, 3200]), machine())
    store(db, cycles(2000, details={"disturbed": True}), machine())
    store(db, cycles(2000), machine(), Provenance("job", "compare a against b", {}))
    nights(db, [value / 2 for value in STEADY], counter="calibrated")
    with Database(db) as database:
        found = survey.survey(database, {}, last=60, smallest=0.01)
    assert (found.examined, found.steps) == (2, [])


def test_plain_noise_seldom_has_a_step():
    chance = random.Random(2)
    histories = ([chance.lognormvariate(10, 0.03) for _ in range(15)] for _ in range(150))
    assert sum(len(steps.levels(values)) > 1 for values in histories) <= 4


@pytest.mark.parametrize("ratio", [1.03, 1.008])
def test_the_launches_that_are_advised_would_settle_the_claim(db, ratio):
    """An alarm needs the stricter interval, so the 95% one would promise too few."""

    def finding(launches):
        error = 0.05 / math.sqrt(launches)
        margins = (t_quantile(launches - 1, confidence) * error for confidence in (0.95, 0.999))
        usual, strict = (Interval(ratio, ratio / math.exp(m), ratio * math.exp(m)) for m in margins)
        moved = Change("remeasured", usual, strict, "measured again", launches)
        terms = regression.GateTerms(remeasure=lambda pairs, _: {new.id: moved for _, new in pairs})
        with Database(db) as opened:
            records = queries.load_run(opened, queries.find_run(opened))
            claim = claims.make(name="claim", **SLOWER | {"at_most": 1.01})
            return regression.judge(claim, records, History(opened), terms).findings[0]

    store(db, cycles(1000, build_id="old"))
    store(db, cycles(1000 * ratio, build_id="new"))
    first = finding(20)
    assert first.verdict == "inconclusive"
    assert finding(first.samples_needed).verdict == "fails"
    assert finding(first.samples_needed // 4).verdict == "inconclusive"
