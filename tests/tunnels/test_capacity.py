"""A responder's own cost and its capacity, and what the report and the gates make of handshakes."""

import os
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pqlab import measurements
from pqlab.analysis import drift
from pqlab.ipsec.daemons.vici_session import Vici
from pqlab.ipsec.keying.bulk import Bulk
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.measurements import report
from pqlab.measurements.ike import batches, capacity, placement
from pqlab.measurements.ike.capacity import LoadedBatch
from pqlab.model.errors import InputError
from report.made_up import run, tunnel
from tunnels.test_faults import assert_not_ok
from tunnels.test_report import in_rounds

COOKIE = (16390).to_bytes(2, "big")  # the type of its notification


@pytest.fixture
def short(measure, monkeypatch):
    """One small batch, on a link that is not shaped."""
    monkeypatch.setattr(capacity, "BATCH", 8)
    real = capacity.Capacity.trial

    def trial(self, stack):
        self.options = self.options.model_copy(update={"seconds": 0})
        real(self, stack)

    monkeypatch.setattr(capacity.Capacity, "trial", trial)
    return lambda *names, **options: measure(*names, measure="capacity", rate=None, **options)


def before_each_batch(monkeypatch, plant):
    real = batches.set_up
    monkeypatch.setattr(batches, "set_up", lambda context, *rest: plant(context) or real(context, *rest))


def test_the_responder_has_a_core_of_its_own_and_its_own_cpu_time(short, monkeypatch):
    ours, places = os.sched_getaffinity(0), []

    def look(context):
        shown = [node.run("taskset", "-p", str(each.service.pid)) for node, each in context.daemons.items()]
        assert all(core in placement._threads(context.topology.gateways[1])[core] for core in ours)
        places.append([int(text.split()[-1].replace(",", ""), 16) for text in shown])

    before_each_batch(monkeypatch, look)
    measured = short("hybrid")
    rate, cost = measured.one("capacity"), measured.one("responder_time")
    assert (rate.status, rate.evidence) == ("ok", "full"), rate.reason
    assert rate.is_lower_bound == (rate.bound != "cpu")
    assert rate.value * cost.value == pytest.approx(rate.details["responder_busy"])
    assert measured.one("failures").value == 0
    initiator, responder = places[0]
    assert responder.bit_count() == 1 and (not initiator & responder or len(ours) == 1)
    assert os.sched_getaffinity(0) == ours


def test_the_wait_for_a_lost_message_is_no_part_of_the_capacity(short, monkeypatch):
    real = Bulk.set_up

    def set_up(bulk, concurrency):
        """As if the last set-up had waited 100 s."""
        burst = real(bulk, concurrency)
        steady = replace(burst, asked=burst.done - 1, done=burst.done - 1, before_a_stall=None)
        return replace(burst, end=burst.end + 100, before_a_stall=steady)

    monkeypatch.setattr(Bulk, "set_up", set_up)
    assert short("classical", concurrency=2).one("capacity").value > 8 / 100


def test_cookies_and_retransmissions_are_those_on_the_wire(short, monkeypatch):
    """The responder stands still until the initiator has sent each request twice."""
    stacks, seen, real_up, real_set_up = [], [], TunnelStack.up, Bulk.set_up
    monkeypatch.setattr(TunnelStack, "up", lambda stack: stacks.append(stack) or real_up(stack))
    monkeypatch.setattr("pqlab.ipsec.trial.turns.are_possible", lambda: False)

    def set_up(bulk, concurrency):
        context = stacks[0].context
        responder = context.topology.gateways[1]
        pid = str(context.daemons[responder].service.pid)
        with stacks[0].capturing("batch") as packets:
            responder.run("sh", "-c", "kill -STOP $0", pid)
            with responder.tools.start(["sh", "-c", "sleep 5; kill -CONT $0", pid]):
                burst = real_set_up(bulk, concurrency)
            context.answers(context.layout.levels[0])
        seen.extend(packet.payload[8:] for packet in packets if packet.kind == "ike")
        return burst

    monkeypatch.setattr(Bulk, "set_up", set_up)
    monkeypatch.setattr(capacity, "_IN_A_BATCH", 1)
    measured = short("classical", concurrency=48)
    inits = [ike for ike in seen if ike[18] == 34]
    with_cookie = {ike[:8] + ike[36:60] for ike in inits if ike[19] & 0x08 and ike[34:36] == COOKIE}
    assert measured.one("cookies").details["count"] == len(with_cookie) > 0
    assert measured.one("retransmissions").details["count"] > 0
    assert measured.one("capacity").params == {"concurrency": 48}


def test_failures_are_counted_and_left_out_of_the_rate(short, monkeypatch):
    real = Vici.request

    def request(vici, command, message=None):
        if command == "load-conn" and "layer1-3" in message:
            message = {"layer1-3": message["layer1-3"] | {"proposals": ["aes128-sha256-ecp384"]}}
        return real(vici, command, message)

    monkeypatch.setattr(Vici, "request", request)
    measured = short("classical", concurrency=2)
    assert measured.one("failures").value == 1 / 8
    assert measured.one("capacity").status == "ok"


def test_set_ups_that_the_responder_does_not_hold_are_caught(short, monkeypatch):
    real = Bulk.set_up
    monkeypatch.setattr(Bulk, "set_up", lambda *given: replace(real(*given), done=9))
    result = short("classical", concurrency=2).one("capacity")
    assert_not_ok(result, "invalid", "9 tunnels were counted, but both ends hold 8")


@pytest.mark.parametrize(
    ("busy", "other_work", "link", "is_apart", "bound"),
    [
        (0.97, 0, 0, True, "cpu"),
        (0.6, 0, 0.1, True, "generator"),
        (0.2, 0, 0.95, True, "link"),
        (0.5, 0.5, 0, True, "cpu"),
        (0.5, 0.5, 0, False, "generator"),
    ],
)
def test_what_was_the_limit(busy, other_work, link, is_apart, bound):
    assert capacity.bound_of(LoadedBatch(None, 1, busy, other_work, link), is_apart=is_apart) == bound


@pytest.mark.parametrize(
    ("busy", "stalls_at", "chosen"),
    [([0.3, 0.7, 0.99], None, 64), ([0.99], None, 8), ([0.5] * 4, None, 128), ([0.5] * 3, 64, 24)],
)
def test_the_concurrency_is_raised_until_the_responder_is_busy(monkeypatch, busy, stalls_at, chosen):
    shares = iter(busy)

    def batch(context, bulk, place, concurrency):
        return LoadedBatch(SimpleNamespace(is_overrun=concurrency == stalls_at), 1, next(shares), 0, 0)

    monkeypatch.setattr(capacity, "_batch", batch)
    context = SimpleNamespace(layout=SimpleNamespace(link=SimpleNamespace(loss=0)))
    assert capacity._raised(context, None, None) == chosen


@pytest.mark.parametrize(
    ("physical", "count", "own", "rest"),
    [
        ([[0], [1], [2], [3]], 2, [2, 3], [0, 1]),
        ([[0, 2], [1, 3]], 1, [3], [0, 2]),
        ([[0, 1], [2, 3], [4, 5]], 2, [3, 5], [0, 1]),
        ([[0, 1]], 1, [1], [0]),
        ([[0, 1]], 2, [0, 1], []),
    ],
)
def test_nothing_runs_on_the_other_threads_of_the_responders_cores(physical, count, own, rest):
    threads = {core: its for its in physical for core in its}
    assert placement.divided(sorted(threads), threads, count) == (own, rest)


def test_an_option_that_no_measure_takes_is_refused():
    with pytest.raises(InputError, match="--concurrency needs --measure capacity or --tunnels"):
        measurements.plan("tunnel", scenarios=["ppk"], measure="handshake", concurrency=4)


def test_handshakes_have_a_change_against_the_first_scenario():
    def handshake(subject, scale, **params):
        fields = {"operation": "handshake", "params": params}
        for metric, unit in (("time", "s"), ("responder_time", "s"), ("bytes", "B")):
            yield in_rounds(subject, scale, 2 * scale, metric=metric, unit=unit, **fields)

    results = [
        *handshake("classical", 100),
        *handshake("ppk", 110),
        *handshake("mine", 150, negotiated="x25519"),
    ]
    (table,) = (
        t for name, t in report.artifacts([run(*results)]).tables.items() if name.startswith("handshakes")
    )
    headings, *rows = table.lines
    for heading in ("Change in time", "Change in CPU", "Change in bytes"):
        changes = {row[0]: row[headings.index(heading)].partition(" ")[0] for row in rows}
        assert changes == {"classical": "", "ppk": "+10%", "mine, negotiated x25519": "+50%"}


def test_gates_and_drift_watch_handshakes_but_not_the_rate_of_both_ends():
    units = {
        "time": "s",
        "bytes": "B",
        "responder_time": "s",
        "capacity": "tunnel/s",
        "set_up_rate": "tunnel/s",
    }
    results = [tunnel(operation="handshake", metric=metric, unit=unit) for metric, unit in units.items()]
    assert [result.metric for result in drift.headlines(results)] == [*units][:-1]


def test_a_night_measures_the_handshakes_of_its_scenarios(namespaces, pqlab, query):
    given = dict.fromkeys(("KYBER", "ML_DSA", "DILITHIUM", "FALCON", "OTHERS"), "")
    given |= {"BUILDS": "pqclean:portable", "ML_KEM": "ML-KEM-512", "TIME_LIMIT": "0.05s"}
    given |= {"SCENARIOS": "ppk", "RATE": "5Mbit/s", "SECONDS": "1", "TRIALS": "1"}
    done = pqlab("run", "nightly", *(f"--set={name}={value}" for name, value in given.items()))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "SKIP None of the builds has TLS." in done.stderr
    rows = query("SELECT subject, metric FROM results WHERE operation = 'handshake' AND status = 'ok'")
    assert {(row["subject"], row["metric"]) for row in rows} >= {("ppk", "time"), ("ppk", "bytes")}
