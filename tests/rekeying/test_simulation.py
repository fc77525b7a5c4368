import json
from types import SimpleNamespace

import pytest

from pqlab import measurements
from pqlab.config.scenario import Link
from pqlab.ipsec.rapid.gateway.settings import ProtocolSettings
from pqlab.measurements.rekeying.simulation import simulate
from pqlab.model.errors import InputError
from pqlab.model.records import Result


def outcome(window=50, load=1e6, seed=1, **link):
    return simulate(ProtocolSettings(0.05, window, 3), Link(**link), load, 20, seed)


def test_a_good_link_loses_nothing():
    found = outcome(delay="100ms")
    assert (found.deciphered, found.out_of_sync, found.resets) == (1, 0, 0)
    assert found.key_period == pytest.approx(0.05, rel=0.005)


def test_the_links_losses_are_not_put_down_to_the_keys():
    assert outcome(loss="10%").link_loss == pytest.approx(0.1, abs=0.015)
    full = outcome(load=4e6, rate="2Mbit/s")
    # 1,418 B of each 1,538 are payload, and 40 control messages a second have 143 B each.
    assert full.deciphered == pytest.approx((2e6 - 40 * 143 * 8) * 1418 / 1538 / 4e6, abs=0.02)
    assert full.out_of_sync == 0


def test_jitter_beyond_the_window_loses_sync_alike_for_a_seed():
    small, again, other = (outcome(3, seed=seed, delay="200ms", jitter="190ms") for seed in (1, 1, 2))
    assert small == again != other
    assert small.out_of_sync > 0.01 and small.resets and small.link_loss == 0
    assert outcome(50, delay="200ms", jitter="190ms").out_of_sync == 0


def test_the_smallest_safe_window_is_found_or_said_to_be_missing():
    def safe(windows):
        planned = measurements.plan(
            "simulate",
            window=windows,
            rotate="20ms",
            load="40Mbit/s",
            rate="100Mbit/s",
            delay="80ms",
            jitter="70ms",
            runs=2,
            seconds=3,
        )
        return [r for r in planned.records(SimpleNamespace(seed=1)) if isinstance(r, Result)][-1]

    assert safe("80,2,4,40").value == 40
    assert (safe("2,4").status, safe("2,4").value) == ("skipped", None)


def test_the_presets():
    paper = measurements.plan("simulate", preset="Paper").options
    assert (paper.runs, paper.seconds, len(paper.window) * len(paper.rotate) * len(paper.load)) == (
        30,
        600,
        64,
    )


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"window": "5,1"}, "window 2: input should be greater than or equal to 2"),
        ({"rotate": "20"}, "needs a unit"),
        ({"delay": "1ms", "jitter": "2ms"}, "the jitter cannot be more"),
        ({"load": "10Gbit/s", "seconds": "600"}, "a run has at most"),
        ({"preset": "long"}, "preset: input should be 'short' or 'paper'"),
        ({"windw": "5"}, 'Did you mean "window"'),
    ],
)
def test_bad_options_are_refused(given, said):
    with pytest.raises(InputError, match=said):
        measurements.plan("simulate", **given)


def test_it_is_marked_and_states_its_length_wherever_it_shows(pqlab, tmp_path):
    done = pqlab("simulate", "--window", "5,40", "--rotate", "50ms", "--load", "1Mbit/s", "--seconds", "5")
    assert done.returncode == 0, done.stderr
    assert "Deciphered, by load, simulated" in done.stdout and "5 runs of 5 s" in done.stdout
    assert {row["origin"] for row in json.loads(pqlab("show", "--json").stdout)["results"]} == {"simulated"}
    assert pqlab("report", "--out", "page.html").returncode == 0
    assert "5 runs of 5 s" in (tmp_path / "page.html").read_text()
