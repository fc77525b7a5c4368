"""Seeded simulations of the intervals and of the rule that stops a comparison."""

import math
import statistics

import numpy as np
import pytest
from scipy.signal import lfilter

from pqlab.model import units
from pqlab.model.records import Result, Sample
from pqlab.stats import paired, ratios
from pqlab.stats.intervals import (
    Interval,
    mean_interval,
    pooled_percentiles,
    ratio_interval,
    student_interval,
    with_samples,
)

SIMULATIONS, LAUNCHES = 2000, 20
PASSES, SLICES, INPUTS = 5, 4, 5  # in a launch, a pass, and a slice
TRUTH = 1.01
SHAPE = (LAUNCHES, PASSES, SLICES, 2, INPUTS)  # in the order of time; a slice is run by each side in turn


def lognormal(rng):
    return rng.lognormal(0, 0.25, SHAPE)


def drift(rng):
    return np.linspace(1, 1.05, math.prod(SHAPE)).reshape(SHAPE) * rng.lognormal(0, 0.002, SHAPE)


def autoregressive(rng):
    slices = lfilter([math.sqrt(1 - 0.8**2)], [1, -0.8], rng.normal(0, 0.25, math.prod(SHAPE[:-1])))
    return np.exp(slices).reshape(*SHAPE[:-1], 1) * rng.lognormal(0, 0.002, SHAPE)


def all_three(rng):
    return lognormal(rng) * drift(rng) * autoregressive(rng)


def sometimes_shared(rng):
    """Half of the launches are on a core that is alone."""
    scatter = rng.choice([0.002, 0.1], (LAUNCHES, 1, 1, 1, 1))
    return np.exp(scatter * rng.normal(size=SHAPE))


def weighted(base, new):
    return list(paired.launch_log_ratio(base, new)), list(map(paired.launch_weight, base, new))


def launches(rng, noise):
    """Each side's timings, by launch, pass and input. A coin says which side goes first in each slice."""
    slowness, costs = noise(rng), rng.geometric(0.2, (LAUNCHES, 1, SLICES * INPUTS))  # as signing's retries
    leader = rng.integers(2, size=(*SHAPE[:3], 1, 1))
    base, new = (
        np.take_along_axis(slowness, turn, 3).reshape(LAUNCHES, PASSES, -1) for turn in (leader, 1 - leader)
    )
    return base * costs, new * costs * TRUTH


@pytest.mark.parametrize("noise", [lognormal, drift, autoregressive, all_three])
def test_a_comparisons_interval_covers_the_truth(noise):
    rng, covered = np.random.default_rng(1), 0
    for _ in range(SIMULATIONS):
        ratio = paired.judge(*weighted(*launches(rng, noise)), 0.01, rows=1, final=True).ratio
        covered += ratio.low <= TRUTH <= ratio.high
    print(f"covered: {covered / SIMULATIONS:.1%}")
    assert 0.93 <= covered / SIMULATIONS <= 0.99


def test_launches_on_a_shared_core_count_for_less_and_the_interval_still_covers():
    rng, errors, covered = np.random.default_rng(1), [], 0
    for _ in range(SIMULATIONS):
        base, new = launches(rng, sometimes_shared)
        samples, weights = weighted(base, new * rng.lognormal(0, 0.004, (LAUNCHES, 1, 1)))  # Layouts differ.
        ratio, plain = paired.ratio_of(samples, weights), paired.ratio_of(samples, [1] * LAUNCHES)
        errors.append([ratio.value - TRUTH, plain.value - TRUTH])
        covered += ratio.low <= TRUTH <= ratio.high
    with_weights, without = np.sqrt(np.mean(np.square(errors), axis=0))
    assert with_weights < 0.5 * without
    assert 0.93 <= covered / SIMULATIONS <= 0.99


def test_with_equal_weights_the_interval_is_students():
    samples = [0.01, 0.03, -0.02, 0.05]
    assert math.log(paired.ratio_of(samples, [0.3] * 4).high) == pytest.approx(student_interval(samples).high)


def test_the_intervals_of_a_mean_and_of_a_ratio_cover_the_truth():
    rng, means, quotients = np.random.default_rng(2), 0, 0
    for _ in range(SIMULATIONS):
        tops, bottoms = rng.lognormal(0, 0.25, (2, LAUNCHES))
        mean, ratio = mean_interval(list(tops)), ratio_interval(list(3 * tops), list(bottoms))
        means += mean.low <= math.exp(0.25**2 / 2) <= mean.high
        quotients += ratio.low <= 3 <= ratio.high
    print(f"covered: {means / SIMULATIONS:.1%}, {quotients / SIMULATIONS:.1%}")
    assert 0.93 <= means / SIMULATIONS <= 0.99
    assert 0.93 <= quotients / SIMULATIONS <= 0.99


def measured(values, **details):
    blank = Result(
        kind="micro",
        platform="p",
        subject="s",
        operation="o",
        metric="time",
        unit="s",
        value=0,
        details=details,
    )
    return with_samples(blank, [Sample(value, str(number)) for number, value in enumerate(values)])


def test_the_interval_of_a_positive_quantity_stays_above_zero_and_is_shown_by_its_ends():
    skewed = measured([0.004, 0.013, 0.032])
    assert 0 < skewed.ci_low < skewed.value < skewed.ci_high
    assert (
        units.format_estimate(skewed.value, skewed.ci_low, skewed.ci_high, "s")
        == "16.3 ms (1.9 ms to 140 ms)"
    )
    assert ratios.unpaired_ratio(skewed, skewed).low > 0
    assert ratios.of_results(skewed, measured([0.03, 0.01, 0.005])).low > 0


def test_few_skewed_samples_are_covered_as_often_as_promised():
    draws = np.random.default_rng(6).geometric(0.2, (SIMULATIONS, 5)) + 0.5  # as key generation's retries
    covered = sum(found.low <= 5.5 <= found.high for found in map(mean_interval, draws.tolist()))
    assert covered / SIMULATIONS >= 0.91
    assert covered > sum(found.low <= 5.5 <= found.high for found in map(student_interval, draws.tolist()))


def test_what_samples_cannot_show_widens_a_figure_and_its_ratios():
    steady = measured([2.0] * 20, unseen_margin=0.01)
    assert (steady.ci_low, steady.ci_high) == pytest.approx((1.98, 2.02), rel=1e-4)
    assert ratios.of_results(steady, measured([1.0] * 20)).high == pytest.approx(2.02, rel=1e-4)


def test_a_ratio_is_of_the_figures_shown_when_one_side_ran_in_more_rounds():
    rng, covered = np.random.default_rng(7), 0
    for _ in range(500):
        speed = rng.lognormal(0, 0.3, 30)
        top, bottom = measured(2 * speed * rng.lognormal(0, 0.01, 30)), measured(speed[:20])
        ratio = ratios.of_results(top, bottom)
        assert ratio.value == top.value / bottom.value
        covered += ratio.low <= 2 <= ratio.high
    assert 0.92 <= covered / 500 <= 0.99


def retried(samples, again):
    """As a paired comparison does it. `again(n)` is another launch of the inputs of sample n."""
    samples = list(samples)
    for outlier in paired.outliers(samples, [1] * len(samples), 0):
        samples[outlier] = statistics.median([samples[outlier], again(outlier), again(outlier)])
    return samples


@pytest.mark.parametrize(("unlucky", "slow_inputs"), [(0, 0), (0.03, 0), (0.03, 0.2)])
def test_retries_strip_unlucky_layouts_and_keep_slow_inputs(unlucky, slow_inputs):
    rng, covered, errors = np.random.default_rng(5), 0, []

    def luck(size=None):
        return rng.normal(0, 0.005, size) + rng.normal(0, 0.1, size) * (rng.random(size) < unlucky)

    for _ in range(SIMULATIONS):
        slowdowns = 0.05 * (rng.random(72) < slow_inputs)
        first = slowdowns + luck(72)
        samples = retried(first, lambda n, slowdowns=slowdowns: slowdowns[n] + luck())
        found = student_interval(samples)
        covered += found.low <= 0.05 * slow_inputs <= found.high
        errors.append([found.value - slowdowns.mean(), first.mean() - slowdowns.mean()])
    assert 0.93 <= covered / SIMULATIONS <= 0.99
    assert abs(np.mean(errors, axis=0)[0]) < 0.0002
    after, before = np.std(errors, axis=0)
    assert after < (0.5 if unlucky else 1.01) * before


def sequential(samples, rows):
    for count in (*paired.EARLY_LOOKS, paired.MOST_LAUNCHES):
        final = count == paired.MOST_LAUNCHES
        verdict = paired.judge(list(samples[:count]), [1] * count, 1e-9, rows=rows, final=final).verdict
        if final or verdict != "inconclusive":
            return verdict
    raise AssertionError


def test_stopping_early_keeps_a_whole_tables_false_alarms_to_one_percent():
    """With no threshold to shield it, which is the worst case."""
    rng, rows, tables = np.random.default_rng(3), 2, 600
    noise = rng.normal(0, 0.01, (tables, rows, paired.MOST_LAUNCHES))
    alarms = sum(any(sequential(row, rows) != "inconclusive" for row in table) for table in noise)
    assert 0 < alarms <= 0.01 * tables


@pytest.mark.parametrize(
    ("value", "margin", "final", "verdict"),
    [
        (1.006, 0.001, True, "slower"),  # though it is also within the threshold
        (1.004, 0.001, True, "same"),  # surely slower, but by less than half the threshold
        (0.994, 0.001, True, "faster"),
        (1.02, 0.03, True, "inconclusive"),
        (1.0, 0.008, True, "same"),
        (1.0, 0.008, False, "inconclusive"),  # To stop early takes half the threshold.
        (1.0, 0.004, False, "same"),
    ],
)
def test_the_rule(value, margin, final, verdict):
    interval = Interval(value, value - margin, value + margin)
    assert paired.verdict(interval, interval, 0.01, final=final) == verdict


def test_an_interruption_does_not_move_a_launch_and_a_rare_slow_input_does():
    base = np.full((PASSES, 10), 100.0)
    interrupted, slow_input = base.copy(), base.copy()
    interrupted[2, 3] = 1e6
    slow_input[:, 3] = 200
    assert paired.launch_log_ratio(base, interrupted) == 0
    assert paired.launch_weight(base, slow_input) == 1
    assert paired.launch_log_ratio(base, slow_input) == pytest.approx(math.log(1.1))


def test_percentiles_are_of_all_launches_inputs():
    groups = list(np.random.default_rng(4).permutation(np.arange(1001.0)).reshape(11, 91))
    middle, tail = pooled_percentiles(groups, (50, 99), seed=1)
    assert (middle.value, tail.value) == (500, 990)
    assert middle.low <= 500 <= middle.high
