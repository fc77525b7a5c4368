"""A figure that follows a virtual machine's clock has a margin for the clock of the next run."""

from dataclasses import replace

import pytest

from pqlab.analysis import verdicts
from pqlab.analysis.change import from_figures
from pqlab.config import claims
from pqlab.ipsec.outcome import Outcome, Reading
from pqlab.ipsec.trial.tally import TrialTally
from pqlab.microbench import machine
from pqlab.stats import clock, ratios
from pqlab.stats.intervals import Interval, unseen_margin
from pqlab.stats.steps import Spread
from report.made_up import tunnel
from tunnels.conftest import IS_VIRTUAL


def result_of(value, margin=clock.UNPROBED_VIRTUAL_MARGIN, **reading):
    tally = TrialTally(tunnel(), clock_margin=margin)
    for number, noise in enumerate([0.999, 1, 1.001]):
        tally.add(str(number), Outcome(readings=[Reading("tcp", "goodput", value * noise, **reading)]))
    [result] = tally.results()
    return result


@pytest.mark.parametrize("microseconds", [732, 1200])  # the ends of one machine's runs of an IKE handshake
def test_a_fast_run_and_a_slow_one_each_cover_the_usual_figure(microseconds):
    assert Interval.of(result_of(microseconds, bound="cpu")).may_be(950)
    assert not Interval.of(result_of(microseconds, margin=0, bound="cpu")).may_be(950)


@pytest.mark.parametrize(
    ("bound", "follows_clock", "has_margin"),
    [("cpu", False, True), (None, True, True), ("generator", False, False), ("link", True, False)],
)
def test_only_what_the_cpu_paces_has_the_margin(bound, follows_clock, has_margin):
    interval = Interval.of(result_of(1e8, bound=bound, follows_clock=follows_clock))
    assert (interval.relative_margin > 0.29) == has_margin


def test_the_margin_cancels_within_rounds_and_not_between_runs():
    before, after = result_of(1e8, bound="cpu"), result_of(0.99e8, bound="cpu")
    assert ratios.of_results(after, before).relative_margin < 0.001
    assert ratios.of_results(replace(after, run_id=2), before).relative_margin > 0.15


def test_a_gate_goes_by_the_history_and_not_by_the_margin():
    def change(margin):
        old, new = (result_of(value, margin, bound="cpu") for value in (1e8, 0.9e8))
        return from_figures(old, new, Spread(0.01, 20), 0.95).interval.ends

    assert change(0.3) == pytest.approx(change(0)) and change(0.3)[1] < 0.95


def test_more_trials_are_not_advised_where_the_margin_is_in_the_way():
    result = result_of(100e6, bound="cpu")
    claim = claims.make(name="fast", of={"metric": "goodput"}, at_least="90Mbit/s")
    needed, advice = verdicts.advice(claim, Interval.of(result), 3, "samples", unseen_margin(result))
    assert needed is None and "±30% of the interval" in advice
    claim = claims.make(name="alike", of={"metric": "goodput"}, against={"subject": "plain"}, within="2%")
    needed, advice = verdicts.advice(claim, Interval(1, 0.96, 1.04), 3, "samples", 0.03)
    assert needed is None and advice.endswith("These samples do show that the two are within 4.0%.")


@pytest.mark.parametrize(
    ("facts", "margin"),
    [({"features": "avx2 hypervisor"}, 0.2), ({"features": "", "boost": True}, 0.1), ({"features": ""}, 0)],
)
def test_a_platforms_margin_goes_by_what_sets_its_clock(facts, margin):
    assert machine.clock_margin(facts) == margin


def test_a_real_handshake_has_the_margin_in_its_times_and_not_in_its_bytes(measure):
    results = measure("classical", measure="handshake", rate=None, trials=2, seconds=1).results
    with_margin = {result.metric for result in results if unseen_margin(result)}
    assert with_margin == ({"time", "responder_time", "set_up_rate"} if IS_VIRTUAL else set())
