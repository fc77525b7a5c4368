"""What real NICs, kernels and generators do, planted in real tunnels."""

import time
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pqlab.ipsec.keying.base import Counters
from pqlab.ipsec.trial import evidence
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.measurements.frames import search, session
from pqlab.model.records import Notice
from pqlab.traffic import iperf3


def test_counters_that_come_a_second_late_are_waited_for(measure, monkeypatch):
    """As mlx5's do. Until a second after the load, they show what they showed before it."""
    real, reads = TunnelStack._counters, []

    def late(stack):
        reads.append((time.monotonic(), real(stack)))
        is_stale = len(reads) > 1 and reads[-1][0] < reads[1][0] + 1
        return reads[0 if is_stale else -1][1]

    monkeypatch.setattr(TunnelStack, "_counters", late)
    result = measure("classical").one()
    assert (result.status, result.evidence) == ("ok", "full"), result.reason
    assert len(reads) > 2


@pytest.mark.parametrize(("offload", "verdict"), [("packet", "skip"), ("crypto", "fail"), (None, "fail")])
def test_a_nic_cannot_count_the_last_packets_of_an_sa_that_ike_deleted(offload, verdict):
    span = SimpleNamespace(number=1, layer=SimpleNamespace(ike="any", offload=offload))
    before, after = [Counters(0, 0)] * 2, [Counters(900, 900)] * 2
    check = evidence.counted(SimpleNamespace(span=span, rotates=True), before, after, Counter(forward=1000))
    assert check.verdict == verdict


def test_a_udp_sender_that_falls_short_gives_a_lower_bound_and_no_loss(measure, monkeypatch):
    real, trials = iperf3._options, iter([4, 1])
    monkeypatch.setattr(
        iperf3, "_options", lambda load: real(replace(load, offered=load.offered / next(trials)))
    )
    measured = measure("plain", load="2Mbit/s", trials=2)
    assert measured.one().is_lower_bound
    assert measured.one().details["short_rate"] < 1.8e6
    assert len([sample for each in measured.results if each.metric == "loss" for sample in each.samples]) < 2
    said = [record for record in measured.records if isinstance(record, Notice)]
    assert "of the 2.00 Mbit/s that were asked for" in str(said)


def test_calibration_sees_that_a_gateway_and_not_the_generator_lost_the_frames(measure, monkeypatch):
    """Gateway B passes 1 Mbit/s to its host, of the 2 Mbit/s and more that the generator makes."""
    counts = []

    def calibrate(run, trial):
        counts.append(run(replace(trial, seconds=1)))
        return trial.rate

    def begin(self, context, *more, real=session.GeneratorSession.__init__):
        limit = ["tbf", "rate", "1mbit", "burst", "3000", "limit", "3000"]
        context.topology.gateways[1].run("tc", "qdisc", "add", "dev", "lan0", "root", *limit)
        real(self, context, *more)

    def stop(*_):
        raise session.LoadError("no search is needed")

    monkeypatch.setattr(search, "calibrate", calibrate)
    monkeypatch.setattr(session.GeneratorSession, "__init__", begin)
    monkeypatch.setattr(session.GeneratorSession, "loading", stop)
    measure("plain", frames="512", rate="2Mbit/s")
    [count] = counts
    assert 0 < count.received < 0.9 * count.sent
    assert count.received <= count.forwarded <= count.received + count.late + 10
