"""The client, against a server on loopback that replays what a real TRex v3.08 answered."""

import json
import threading
from collections import defaultdict
from pathlib import Path

import pytest
import zmq

from pqlab.measurements.frames import search
from pqlab.traffic.frames import Count, Trial
from pqlab.traffic.trex import latency
from pqlab.traffic.trex.generator import Trex, acquired, arrivals
from pqlab.traffic.trex.rpc import Rpc, SilentError, TrexError


def load(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


RECORDED = load(Path(__file__).parent / "recordings/trex-v3.08.jsonl")
TRIAL = Trial(frame=256, rate=1e6 / 8 / 210, seconds=2, latency=True)  # the recorded one
SILENCE = object()


def of(exchanges, method):
    return [exchange for exchange in exchanges if exchange["request"]["method"] == method]


class Replay:
    """Each method and port gets its recorded replies in turn, and then the last one again."""

    def __init__(self):
        self.replies, self.requests = defaultdict(list), []
        for exchange in RECORDED:
            self.replies[self.key(exchange["request"])].append(exchange["reply"])

    @staticmethod
    def key(request):
        return request["method"], request["params"].get("port_id")

    def serve(self, socket, stop):
        while not stop.is_set():
            if socket.poll(10):
                *route, text = socket.recv_multipart()
                self.requests.append(json.loads(text))
                waiting = self.replies[self.key(self.requests[-1])]
                reply = waiting.pop(0) if len(waiting) > 1 else waiting[0]
                if reply is not SILENCE:
                    socket.send_multipart([*route, json.dumps(reply).encode()])

    def since(self, method):
        keys = [self.key(request) for request in self.requests]
        return keys[[name for name, _ in keys].index(method) + 1 :]


@pytest.fixture
def server():
    replay, stop = Replay(), threading.Event()
    with zmq.Context() as context, context.socket(zmq.ROUTER) as socket:
        port = socket.bind_to_random_port("tcp://127.0.0.1")
        thread = threading.Thread(target=replay.serve, args=(socket, stop))
        thread.start()
        with Rpc(f"127.0.0.1:{port}", len) as replay.rpc:
            yield replay
        stop.set()
        thread.join()


def run(server, trial=TRIAL):
    server.rpc.greet()
    with acquired(server.rpc, [0, 1], force=False) as handlers:
        return Trex(server.rpc, handlers, ["198.18.1.2", "198.18.2.2"], ["4e:e3:ff:0d:26:47"] * 2).run(trial)


def error(code, text):
    return {"error": {"code": code, "message": "Failed To Execute Method", "specific_err": text}}


def test_a_trial_asks_what_the_real_server_accepted_and_reads_its_counters(server):
    count = run(server)
    assert (count.sent, count.received, count.missed, count.late) == (1192, 1192, 0, 0)
    assert sum(bucket.count for bucket in count.latencies) == 120
    for method in ("add_stream", "start_traffic", "release"):
        asked = [request["params"] for request in server.requests if request["method"] == method]
        assert asked == [exchange["request"]["params"] for exchange in of(RECORDED, method)]


def test_a_port_that_another_user_has_is_left_alone_and_the_first_is_given_back(server):
    server.replies["acquire", 1] = [error(-32000, "port is already taken by 'lab'")]
    with pytest.raises(TrexError, match=r"already taken by 'lab'.*force = true"):
        run(server)
    assert not any(request["params"].get("force") for request in server.requests)
    assert [key for key in server.since("acquire") if key[1] == 1] == [("acquire", 1)]
    assert server.since("acquire")[-1] == ("release", 0)


@pytest.mark.parametrize("way_out", ["refusal", "silence", "interrupt"])
def test_traffic_is_stopped_and_the_ports_released_on_every_way_out(server, monkeypatch, way_out):
    def interrupt(_):
        raise KeyboardInterrupt

    def exchange(client, method, params, timeout, real=Rpc._exchange):
        """Only the answer that never comes is given a short time."""
        is_silent = server.replies[Replay.key({"method": method, "params": params})] == [SILENCE]
        return real(client, method, params, 0.05 if is_silent else timeout)

    monkeypatch.setattr(Rpc, "_exchange", exchange)
    if way_out == "interrupt":
        monkeypatch.setattr("time.sleep", interrupt)
    else:
        server.replies["start_traffic", 0] = [SILENCE if way_out == "silence" else error(-32000, "no")]
    with pytest.raises((KeyboardInterrupt, TrexError, SilentError)):
        run(server)
    assert {(m, port) for m in ("stop_traffic", "release") for port in (0, 1)} <= set(
        server.since("start_traffic")
    )


def test_a_trial_that_runs_on_is_stopped_and_shows_as_stretched(server):
    idle = server.replies["get_port_status", 0][-1]
    sending = {"result": idle["result"] | {"state": "TX"}}
    server.replies["get_port_status", 0] = [idle, *[sending] * 70, idle]
    count = run(server, Trial(frame=256, rate=5960, seconds=0.2))
    assert server.since("start_traffic").count(("stop_traffic", 0)) > 2
    assert search.fault(count).startswith("it sent")


def test_a_busy_server_is_asked_again_and_a_ticket_is_followed(server):
    server.replies["get_version", None] = [error(-32001, ""), error(-32002, "7")]
    server.replies["get_async_results", None] = [error(-32002, "7"), {"result": "done"}]
    assert server.rpc.call("get_version") == "done"
    assert [request["params"].get("ticket_id") for request in server.requests] == [None, None, 7, 7]


def test_a_port_that_the_server_lacks_is_named(server):
    with (
        pytest.raises(TrexError, match="has 2 ports, so none is numbered 9"),
        acquired(server.rpc, [0, 9], force=False),
    ):
        pass


def test_something_else_on_the_port_is_named(server):
    server.replies["api_sync_v2", None] = [["hello"]]
    with pytest.raises(TrexError, match="is not TRex"):
        server.rpc.greet()


def test_the_fine_histogram_agrees_with_the_servers_coarse_one():
    recorded = of(RECORDED, "get_pgid_stats")[0]["reply"]["result"]["latency"]["7100"]["lat"]
    fine, coarse = latency.buckets(recorded), latency.buckets({"histogram": recorded["histogram"]})
    for wide in coarse:
        assert sum(b.count for b in fine if wide.low <= b.low + 1e-9 < wide.high) == wide.count
    assert latency.percentile(fine, 0).low == pytest.approx(recorded["total_min"] * 1e-6)
    median = latency.percentile(coarse, 50)
    assert (median.low, median.high) == pytest.approx((2e-3, 3e-3))
    assert median.low <= latency.percentile(fine, 50).low < median.high


def test_fragments_count_as_the_frames_that_they_came_from():
    sender = {"opackets": 100, "obytes": 100 * 1518}
    pieces = {"ipackets": 180, "ibytes": 90 * (1414 + 142)}
    assert arrivals(sender, pieces, fragmented=True) == 90


@pytest.mark.parametrize(
    ("note", "rate", "seconds", "loss", "fault"),
    [
        ("64 B at 10,000 pps", 1e4, 1, 0, None),
        ("1518 B at 20,000 pps", 2e4, 1, 0, None),
        ("64 B at 100,000 pps", 1e5, 1, 0.0029, "it dropped 288 frames itself, as they arrived"),
        (
            "64 B at 3,000,000 pps",
            3e6,
            16,
            0.0428,
            "it sent 187,500 of the 3,000,000 packet/s that were asked for",
        ),
        ("1518 B at 8,000 pps", 8e3, 1, 0.4838, None),
    ],
)
def test_the_sample_trials_are_read_and_blamed_rightly(shared, note, rate, seconds, loss, fault):
    exchanges = load(shared / "samples/trex/v3.08-exchanges.jsonl")
    start = next(at for at, exchange in enumerate(exchanges) if exchange.get("note", "").startswith(note))
    stats = [exchange["reply"]["result"] for exchange in of(exchanges[start:], "get_port_stats")[:4]]
    sender, receiver = (
        {name: stats[port + 2][name] - n for name, n in stats[port].items()} for port in (0, 1)
    )
    count = Count(
        trial=Trial(frame=64, rate=rate, seconds=1),
        sent=sender["opackets"],
        arrived={"forward": arrivals(sender, receiver, fragmented=False)},
        seconds=seconds,
        missed=receiver["ierrors"],
    )
    assert (count.loss, search.fault(count)) == (pytest.approx(loss, abs=1e-4), fault)
