"""The search, against devices and generators whose limits are known."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.measurements.frames import search
from pqlab.measurements.frames.search import PRESETS, WIDTH, Search
from pqlab.traffic.base import LoadError
from pqlab.traffic.frames import Count, Trial

HIGHEST = Trial(frame=64, rate=100_000, seconds=5)


def path(
    *, device=math.inf, sends=math.inf, takes=math.inf, loses=0.0, strays=0, hiccups=(), counts_misses=True
):
    """The generator `sends` and `takes` at most so many packet/s. The trials `hiccups` lose 5% more."""
    trials = []

    def run(trial):
        trials.append(trial)
        sent = math.ceil(trial.rate * trial.seconds)
        seconds = max(trial.seconds, sent / sends)
        forwarded = int(min(sent, device * seconds) * (1 - loses - 0.05 * (len(trials) in hiccups)))
        taken = int(min(forwarded, takes * seconds))
        arrived = {"forward": taken + strays}
        missed = forwarded - taken if counts_misses else 0
        return Count(
            trial=trial, sent=sent, arrived=arrived, seconds=seconds, missed=missed, forwarded=forwarded
        )

    return run


def find(run, preset="quick"):
    return Search(run, HIGHEST, PRESETS[preset]).find()


@given(st.floats(150, 99_000), st.sampled_from(list(PRESETS)))
def test_it_finds_the_devices_rate_to_its_width(device, preset):
    found = find(path(device=device), preset)
    slack = 1 / PRESETS[preset].seconds  # one frame
    assert device * (1 - WIDTH) - slack <= found["ndr"].rate <= found["pdr"].rate <= device
    assert found["ndr"].loss == 0 and found["pdr"].loss <= 0.005
    assert found["pdr"].failed and not any(map(search.fault, found["pdr"].failed))


@given(st.floats(0.1, 400), st.floats(0, 1))
def test_a_device_near_or_below_the_lowest_load_ends_the_search_without_an_error(device, loses):
    found = find(path(device=device, loses=loses))
    assert found["pdr"].rate <= device
    assert found["pdr"].passed or found["pdr"].failed


@pytest.mark.parametrize("hiccup", range(1, 7))
def test_one_bad_trial_does_not_move_it(hiccup):
    assert find(path(device=60_000, hiccups={hiccup}))["ndr"].rate == pytest.approx(60_000, rel=WIDTH)


def test_a_steady_loss_leaves_a_pdr_and_no_ndr():
    found = find(path(device=60_000, loses=0.002))
    assert (found["ndr"].passed, found["ndr"].rate) == (None, 0)
    assert found["pdr"].rate == pytest.approx(60_000, rel=0.01)


@pytest.mark.parametrize("limit", ["sends", "takes"])
def test_a_generator_at_its_limit_is_not_blamed_on_the_device(limit):
    pdr = find(path(device=80_000, **{limit: 40_000}))["pdr"]
    assert pdr.rate == pytest.approx(40_000, rel=0.02)
    assert pdr.failed and all(map(search.fault, pdr.failed))


def test_a_device_that_never_fails_has_no_failed_trial():
    pdr = find(path())["pdr"]
    assert (pdr.rate, pdr.failed) == (pytest.approx(HIGHEST.rate), [])


def test_a_few_strays_are_no_loss_and_many_are_impossible():
    few, many = (path(strays=strays)(HIGHEST) for strays in (3, 500))
    assert (search.fault(few), few.loss, few.received_rate) == (None, 0, HIGHEST.rate)
    assert search.fault(many) == "it counted 500,500 frames, of 500,000 sent"


def test_calibration_keeps_the_rate_that_the_generator_can_make_despite_a_hiccup():
    assert search.calibrate(path(hiccups={1}), HIGHEST) == HIGHEST.rate


@pytest.mark.parametrize(
    "limit", [{"sends": 30_000}, {"takes": 30_000}, {"takes": 30_000, "counts_misses": False}]
)
def test_calibration_stays_below_what_the_generator_can_do(limit):
    assert 25_000 < search.calibrate(path(**limit), HIGHEST) <= 30_000


@pytest.mark.parametrize("sends", [math.inf, 60_000])
def test_the_gateways_limit_is_not_taken_for_the_generators(sends):
    run = path(device=30_000, sends=sends)
    highest = replace(HIGHEST, rate=search.calibrate(run, HIGHEST))
    pdr = Search(run, highest, PRESETS["quick"]).find()["pdr"]
    assert pdr.rate == pytest.approx(30_000, rel=WIDTH)
    assert pdr.failed and not any(map(search.fault, pdr.failed))


@pytest.mark.parametrize(("broken", "said"), [({"loses": 1}, "0 of its"), ({"strays": 999}, "it counted")])
def test_calibration_names_a_generator_that_never_works(broken, said):
    with pytest.raises(LoadError, match=f"does not work on the plain path.*{said}"):
        search.calibrate(path(**broken), HIGHEST)
