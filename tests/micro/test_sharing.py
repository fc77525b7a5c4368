"""The level of a core that is alone, and what becomes of timings on one that is not."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import undisturbed
from pqlab.builds import platform
from pqlab.builds.cores import Cluster
from pqlab.builds.driver import Driver, request
from pqlab.builds.spec import parse
from pqlab.measurements.timing import measure
from pqlab.measurements.timing.references import References
from pqlab.microbench import calibration, machine
from pqlab.microbench.calibration import Calibration
from pqlab.microbench.cells import Launch, TimingCell
from pqlab.microbench.figures import Figures
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.sampling import Effort, Sampler
from pqlab.microbench.tasks import Task
from pqlab.model.records import Interim, Notice, Result
from pqlab.stats import ratios

ALONE = 1 / 18  # six no-ops a cycle, and three cycles a multiply


def survey(share_alone, shared=(1.5, 2.0), latency=3.0):
    luck = np.random.default_rng(1)
    slowdowns = np.where(
        luck.random(1024) < share_alone, luck.normal(1, 0.005, 1024), luck.uniform(*shared, 1024)
    )
    slowdowns[:10] = 0.4  # The chain was interrupted.
    return {"counter": "calibrated", "no_ops": list(ALONE * slowdowns), "latencies": [latency] * 1024}


@pytest.fixture
def calibrated(monkeypatch, tmp_path, built):
    """Calibrates a CPU of that name, whose every survey is the one given."""
    build = built("liboqs")["ML-KEM-768"].build
    monkeypatch.setattr(calibration, "_level", undisturbed.REAL_LEVEL)
    monkeypatch.setattr(calibration, "memory_of", lambda _: tmp_path / "levels.json")

    def calibrate(model, reply, **changes):
        features = frozenset(["avx2"] if "family" in model else [])
        here = replace(platform.local(), cpu=0, features=features, clusters=[Cluster(model, [0], features)])
        with monkeypatch.context() as patch:
            patch.setattr(Driver, "ask_all", lambda *_, **__: [reply])
            return calibration.calibrate(replace(here, **changes), build)

    return calibrate


@pytest.mark.parametrize("share_alone", [1, 0.3, 0.06])
def test_the_level_is_the_lowest_that_many_probes_share(calibrated, share_alone):
    found = calibrated("Cortex-A78", survey(share_alone))
    assert (found.counter, found.latency, found.alone) == ("calibrated", 3, pytest.approx(ALONE, rel=0.005))


def test_a_run_that_is_never_alone_has_the_remembered_level(calibrated):
    calibrated("Cortex-A78", survey(0.5))
    assert calibrated("Cortex-A78", survey(0, (1.5, 1.51))).alone == pytest.approx(ALONE, rel=0.005)


def test_a_first_run_that_is_never_alone_has_the_known_level_and_teaches_nothing(calibrated, tmp_path):
    found = calibrated("AMD EPYC, cpu family 25, model 1", survey(0, (1.5, 1.51)))
    assert found.alone == pytest.approx(ALONE)
    assert not (tmp_path / "levels.json").exists()


def test_a_level_that_was_learnt_on_a_shared_core_is_found_out(calibrated):
    first = calibrated("Cortex-A78", survey(0, (1.5, 1.51)))
    later = calibrated("Cortex-A78", survey(0.5))
    assert first.was_too_lax(later)
    assert not later.was_too_lax(first)


@pytest.mark.parametrize("damage", ["", "[]", '{"levels": [[0, 3], [0, 3]]}', '{"levels": [["x"]]}'])
def test_a_damaged_memory_is_learnt_again(calibrated, tmp_path, damage):
    (tmp_path / "levels.json").write_text(damage)
    assert calibrated("Cortex-A78", survey(1)).alone == pytest.approx(ALONE, rel=0.005)
    assert json.loads((tmp_path / "levels.json").read_text())["levels"]


def test_an_unknown_cpu_whose_probes_never_agree_is_never_taken_to_be_alone(calibrated):
    scattered = {"counter": "pmu", "no_ops": list(ALONE * np.geomspace(1, 4, 1024)), "latencies": [3] * 1024}
    assert calibrated("Cortex-A78", scattered).alone < ALONE / 2


def test_a_cpu_that_keeps_no_real_time_gives_no_cycles(calibrated):
    assert calibrated("QEMU", survey(1, latency=1.4)).counter == "clock"
    assert calibrated("Cortex-A57", survey(1), origin="emulated") == Calibration("clock")


def test_a_real_survey_gives_a_level_and_a_whole_latency(built, monkeypatch, tmp_path):
    monkeypatch.setattr(calibration, "_level", undisturbed.REAL_LEVEL)
    monkeypatch.setattr(calibration, "memory_of", lambda _: tmp_path / "levels.json")
    found = calibration.calibrate(platform.local(), built("liboqs")["ML-KEM-768"].build)
    assert found.counter in ("pmu", "calibrated")
    assert found.latency in range(2, 7)
    assert 1 <= found.facts["no_ops_a_cycle"] <= 16


def cell(*exposures, slowdown=1.5):
    """Each launch has 100 inputs that cost 1,000, and this share of them ran on a shared core."""
    found = TimingCell(None, Task("decaps"), Calibration("calibrated"), keeps_every_launch=False)
    for number, exposure in enumerate(exposures):
        shared = [1000 * slowdown * (index < 100 * exposure) for index in range(100)]
        timed = {"ticks": [each or 1000 for each in shared], "shared": shared, "nanoseconds_per_cycle": 0.3}
        found.launches.append(Launch(number, 0, 1, {}, timed))
    return found


def test_launches_on_a_shared_core_are_no_samples():
    mixed = cell(*[0, 1, 0.5] * 6)
    assert (mixed.interval.value, mixed.is_disturbed, len(mixed.samples)) == (1000, False, 6)
    assert 0 < mixed.interval.relative_margin < 0.01


@pytest.mark.parametrize("slowdown", [1.02, 1.25, 1.6, 2])
@pytest.mark.parametrize("exposure", [0.2, 1])
def test_a_core_that_is_never_alone_gives_an_interval_that_covers_the_truth(slowdown, exposure):
    shared = cell(*[exposure] * 20, slowdown=slowdown)
    assert shared.is_disturbed
    assert shared.interval.low < 1000 < shared.interval.high


def test_a_time_has_the_margin_of_a_clock_that_roams_and_a_ratio_of_two_does_not(built):
    implementation = built("liboqs")["ML-KEM-768"]
    steady = replace(
        cell(*[0] * 20), implementation=CheckedImplementation.of(implementation), stopped="count"
    )
    steady.launches = [replace(each, timed={**each.timed, "repeatable": True}) for each in steady.launches]
    roaming = replace(steady, calibration=Calibration("clock", clock_margin=0.2))
    assert replace(roaming, calibration=Calibration("pmu", clock_margin=0.2)).interval.relative_margin < 0.01
    time = Figures("clock", 1).cost(roaming)
    assert time.ci_high > 1.2 * time.value
    assert ratios.of_results(time, time).relative_margin < 0.01


@pytest.fixture
def never_alone(monkeypatch):
    """The real driver, held to a level that no core reaches."""
    level = Calibration("calibrated", 3, 0.001)
    monkeypatch.setattr(machine, "calibrate", lambda *_: level)
    monkeypatch.setattr(measure, "calibrate", lambda *_: level)


def measured(*algorithms, **effort):
    return list(
        measure.bench(platform.local(), [parse("liboqs")], algorithms, Effort(**effort), 1, References())
    )


def test_every_figure_from_a_core_that_is_never_alone_says_so(built, never_alone):
    built("liboqs")
    records = measured("ML-KEM-768", time_limit=0.1)
    timed = [r for r in records if isinstance(r, Result) and r.unit in ("cycles", "s") and r.status == "ok"]
    assert {"client", "decaps"} <= {result.operation for result in timed}
    assert all(result.is_disturbed and result.ci_high > 1.3 * result.value for result in timed)
    assert any(isinstance(record, Notice) and "seldom had a core" in record.text for record in records)


def test_a_level_that_proves_too_lax_has_everything_timed_again(built, monkeypatch):
    built("liboqs")
    levels = iter([10.0, 0.001, 0.001, 0.001])
    for module in (machine, measure):
        monkeypatch.setattr(module, "calibrate", lambda *_: Calibration("calibrated", 3, next(levels)))
    costs = [
        r for r in measured("ML-KEM-768", time_limit=0.05) if isinstance(r, Result) and r.metric == "cycles"
    ]
    assert len(costs) == 5
    assert all(cost.is_disturbed for cost in costs)


def test_a_run_that_is_killed_keeps_its_costs_so_far(built, monkeypatch):
    built("liboqs")
    monkeypatch.setattr(measure, "_INTERIM_SECONDS", 0)
    records = measured("ML-KEM-768", count=7)
    *saved, last = [record for record in records if isinstance(record, Interim)]
    assert [[cost.n for cost in each.results] for each in saved] == [[5] * 3, [6] * 3, [7] * 3]
    assert {cost.details["stopped"] for cost in saved[0].results} == {"interruption"}
    assert list(last.results) == [record for record in records if isinstance(record, Result)]


def test_a_long_operation_is_probed_while_it_runs(built):
    """Were it one stretch, a timing would always be wholly alone, half shared or wholly shared."""
    falcon = built("liboqs")["Falcon-512"]
    prepare = Task("keygen").prepare("Falcon-512", seed=1, inputs=8, keys=1)

    def halves_shared(driver):
        usual = float(np.median(driver.ask("survey", milliseconds=10)["no_ops"]))
        borderline = Calibration("calibrated", 3, usual / 1.04).setup(falcon.platform, 1)
        timed = driver.ask_all([borderline, prepare, request("time", name="x", passes=1)])[-1]
        return {
            round(2 * share / ticks, 6) for share, ticks in zip(timed["shared"], timed["ticks"], strict=True)
        }

    with falcon.driver as driver:
        driver.ask("setup")
        # The load may change between a survey and its timing, and then every probe falls on one side.
        assert any(halves_shared(driver) - {0, 1, 2} for _ in range(100))


def test_a_layout_that_gives_another_answer_gives_no_figure(built):
    implementation = built("liboqs")["ML-KEM-768"]
    sampler = Sampler([CheckedImplementation.of(implementation)], Calibration("clock"), Effort(count=3), 1)
    rounds = sampler.rounds()
    next(rounds)
    [witness] = sampler._witnesses.values()
    witness.reply["fingerprint"] = "0"
    list(rounds)
    costs = [Figures("clock", 1).cost(each) for each in sampler.cells]
    assert {(cost.status, cost.reason) for cost in costs} == {
        ("invalid", "it gives another answer in layout 1")
    }


def test_time_asleep_is_no_cost_of_a_library_with_randomness_of_its_own(pqlab, query, pqclean_copy):
    """The sleep stands for another program's turn on the core. It is a hundred times the operation."""
    draw = "randombytes(coins, KYBER_SYMBYTES);"
    own = """static unsigned char calls; extern int usleep(); extern int sched_getaffinity();
    unsigned long cpus[16]; sched_getaffinity(0, sizeof cpus, cpus);
    if (__builtin_popcountl(cpus[0]) == 1) { coins[0] += ++calls; if (calls % 3 == 0) usleep(10000); }"""
    tree = pqclean_copy("tree", ("ml-kem-512/clean/kem.c", draw, draw + own))
    done = pqlab("bench", "ML-KEM-512", "--build", f"pqclean:portable@{tree}", "--count", 40)
    assert done.returncode == 0, done.stdout + done.stderr
    times = {row["operation"]: row["value"] for row in query("SELECT * FROM results WHERE metric = 'time'")}
    assert times["encaps"] < 10 * times["decaps"]


@pytest.fixture
def sampled(built, monkeypatch):
    """A real sampling, whose timings are made up: `cost(launch's number, earlier tries of it)`."""

    def sample(cost, counter="calibrated"):
        real, tries = Sampler._time, Counter()

        def time(self, driver, cell, number, inputs):
            launch = real(self, driver, cell, number, inputs)
            cell.spent, cell.is_retried = 0.01 * (tries.total() + 1), True
            seeds.setdefault(number, set()).add((launch.seed, inputs, launch.prepared["fingerprint"]))
            timed = {"ticks": [cost(number, tries[number])] * inputs, "shared": [0] * inputs}
            tries[number] += 1
            return replace(launch, timed=launch.timed | timed)

        seeds = {}
        monkeypatch.setattr(Sampler, "_time", time)
        monkeypatch.setattr(Calibration, "setup", lambda _, *rest: real_setup(Calibration("clock"), *rest))
        implementation = CheckedImplementation.of(built("liboqs")["ML-KEM-768"])
        [found] = Sampler([implementation], Calibration(counter), Effort(0.2), 1, only=Task("decaps")).run()
        assert all(len(own) == 1 for own in seeds.values())
        return found

    real_setup = Calibration.setup
    return sample


def test_launches_that_a_neighbour_slowed_unseen_are_timed_again(sampled):
    found = sampled(lambda number, earlier: 1000 + 100 * max(2 - earlier, 0) * (number % 3 == 1))
    assert found.interval.value == pytest.approx(1000)
    assert sorted({launch.mean for launch, is_sample in found.tries if not is_sample}) == [1100, 1200]


def test_a_launch_that_is_slow_every_time_counts(sampled):
    found = sampled(lambda number, _: 1500 if number == 7 else 1000)
    assert [launch.number for launch in found.samples if launch.mean == 1500] == [7]
    assert len(found.set_aside) == 1


def test_a_time_is_not_timed_again_for_a_slower_clock(sampled):
    assert sampled(lambda number, _: 1100 if number % 3 == 1 else 1000, "clock").set_aside == []
