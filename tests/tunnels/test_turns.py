"""Tunnels on an unshaped link take short turns, and each is charged its own processes' time."""

import contextlib
import functools
import os
import random
import statistics
from collections import Counter

import pytest

from pqlab.hosts.local import LocalHost
from pqlab.ipsec.keying.bulk import Bulk
from pqlab.ipsec.outcome import Outcome, Reading
from pqlab.ipsec.trial.tally import TrialTally
from pqlab.ipsec.trial.turns import Turns
from pqlab.measurements.ike import trials as ike_trials
from pqlab.model.errors import PqlabError
from pqlab.model.records import Notice, Result


def test_tunnels_are_up_together_and_each_is_rated_by_its_own_turns(measure):
    measured = measure("plain", "classical", "nested-ppk", rate=None, measure="tcp,resources")
    assert {(result.status, result.evidence) for result in measured.results} == {("ok", "full")}
    for name in ("plain", "classical", "nested-ppk"):
        result = measured.one(subject=name)
        assert result.details["in_turns"] == 3
        assert [point.x for point in result.series] == [1]
        assert result.series[0].value == pytest.approx(result.value, rel=0.2)
        assert measured.one("cpu_per_byte", subject=name, params={"host": "all"}).value > 0
    lengths = [float(end) - float(start) for start, end in rows(measured.raw("turns.csv"))]
    assert len(lengths) > 3 and 0.1 < sum(lengths) / float(rows(measured.raw("turns.csv"))[-1][1]) < 0.6


def rows(table):
    return [line.split(",") for line in table.decode().split()[1:]]


def test_a_shaped_link_takes_no_turns(measure):
    assert "in_turns" not in measure("plain", "classical").one(subject="classical").details


def test_other_work_is_named_and_not_charged_to_the_tunnel(measure):
    with contextlib.ExitStack() as hogs:
        for _ in range(2 * len(os.sched_getaffinity(0))):
            hogs.enter_context(LocalHost().start(["sh", "-c", "while :; do :; done"]))
        measured = measure("classical", rate=None, measure="tcp,resources")
    goodput, whole = measured.one(), {"host": "all"}
    assert goodput.is_disturbed
    assert any("other work on the machine" in r.text for r in measured.records if isinstance(r, Notice))
    if goodput.data_plane == "kernel":
        assert measured.check("cpu-per-byte").verdict == "skip"
    else:
        own_cores = measured.one("cpu_per_byte", params=whole).value * goodput.value / 8
        assert own_cores < 0.9 * measured.one("cpu", params=whole).value


def tally_of(values, metric="goodput", unit="bit/s", bound=None, **outcome):
    blank = Result(
        platform="local",
        origin="measured",
        kind="tunnel",
        subject="s",
        operation="tcp",
        metric=metric,
        unit=unit,
        status="skipped",
        reason="it was not reached.",
    )
    tally = TrialTally(blank)
    for number, value in enumerate(values):
        tally.add(str(number), Outcome(readings=[Reading("tcp", metric, value, bound=bound)], **outcome))
    return tally


def test_a_hypervisor_is_blamed_only_for_what_it_took():
    (by_others,) = tally_of([1e8], bound="cpu", other_work=0.5, stolen=0.03).notices()
    (by_hypervisor,) = tally_of([1e8], bound="cpu", stolen=0.2).notices()
    assert "other work" in by_others.text and "hypervisor" not in by_others.text
    assert "hypervisor" in by_hypervisor.text and "other work" not in by_hypervisor.text


def test_an_interval_keeps_to_what_its_quantity_can_be():
    (rate,) = tally_of([230, 298], "set_up_rate", "tunnel/s").results()
    (loss,) = tally_of([0, 0.9], "loss", "ratio").results()
    assert 0 < rate.ci_low < statistics.fmean([230, 298]) < rate.ci_high
    assert (loss.ci_low, loss.ci_high) == (0, 1)


def test_handshakes_take_turns_apart_from_the_loads(measure, monkeypatch):
    monkeypatch.setattr(ike_trials, "_BATCH", 12)
    monkeypatch.setattr(ike_trials, "_MOST_SECONDS", 0)
    turns, real = [], Bulk.set_up
    monkeypatch.setattr(Bulk, "set_up", lambda bulk, *rest: turns.append(id(bulk)) or real(bulk, *rest))
    measured = measure("classical", "ppk", rate=None, measure="handshake,tcp")
    assert {result.status for result in measured.results} == {"ok"}
    assert [len(set(turns[first : first + 2])) for first in range(0, len(turns), 2)] == [2, 2, 2]
    assert all(measured.one("responder_time", subject=name).value > 0 for name in ("classical", "ppk"))
    assert measured.one(subject="ppk").details["in_turns"] == 2


def test_an_error_in_a_turn_ends_only_its_own_trial():
    done, ended = [], []

    def piece(name):
        done.append(name)
        if name == "faulty":
            raise PqlabError("planted")

    def trial(name, turns):
        try:
            turns.share([functools.partial(piece, name)] * 3)
        except PqlabError:
            ended.append(name)

    Turns([functools.partial(trial, name) for name in ("first", "faulty", "last")], random.Random(1)).run()
    assert (Counter(done), ended) == ({"first": 3, "faulty": 1, "last": 3}, ["faulty"])
