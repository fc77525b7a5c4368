from pqlab.microbench.machine import warnings

SCALING = {"governor": "schedutil", "lowest_khz": "800000", "highest_khz": "3500000"}


def test_frequency_scaling_is_warned_of_with_its_range_and_remedy():
    [notice] = warnings("xeon", SCALING)
    assert "between 800 and 3500 MHz" in notice.text
    assert "frequency-set -g performance" in notice.text
    assert not list(warnings("xeon", SCALING | {"governor": "performance"}))


def test_boost_matters_only_to_a_counter_that_ignores_the_cores_clock():
    assert list(warnings("xeon", {"boost": True, "counter": "tsc"}))
    assert not list(warnings("xeon", {"boost": True, "counter": "pmu"}))
