"""iperf3's JSON and text: both ends of a trial, and reports that contradict themselves."""

import itertools
import json
import re
from dataclasses import replace

import pytest

from imports.tool_files import Trial
from pqlab.model.errors import InputError

BOTH = ("forward", "reverse")
KINDS = {
    "tcp": Trial(),
    "parallel": Trial(streams=3),
    "reverse": Trial(ways=("reverse",)),
    "both ways": Trial(ways=BOTH, streams=2),
    "udp": Trial(datagram=1000, loss=0.02),
    "udp reverse": Trial(datagram=1000, loss=0.02, ways=("reverse",), streams=2),
    "udp both ways": Trial(datagram=1000, loss=0.02, ways=BOTH),
    "udp omit": Trial(datagram=1000, loss=0.02, omit=2),
}


def figures(results):
    return sorted(
        (r.params.get("flow", ""), r.metric, r.status, r.n, r.value and float(f"{r.value:.3g}"))
        for r in results
    )


def expected(trial):
    flows = trial.ways if len(trial.ways) > 1 else [""]
    values = {"goodput": trial.megabits * 1e6 * trial.streams * (1 - trial.loss)}
    values |= {"loss": trial.loss, "jitter": 5e-5} if trial.datagram else {}
    return sorted(
        (flow, name, "ok", 1, float(f"{value:.3g}")) for flow in flows for name, value in values.items()
    )


def changed(trial, change, end="client"):
    document = trial.document(end)
    change(document)
    return json.dumps(document)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "udp omit"])
def test_a_clients_text_reads_as_its_json(take, kind):
    trial = KINDS[kind]
    text, whole = take(trial.text()), take(trial.json())
    assert figures(text) == figures(whole) == expected(trial)
    assert text[0].subject == "ppk"
    assert text[0].params == whole[0].params | ({"datagram": "about 1000"} if trial.datagram else {})


@pytest.mark.parametrize("way", [Trial.text, Trial.json])
def test_a_server_knows_only_what_it_received(take, way):
    forward, reverse = take(way(Trial(ways=BOTH), "server"))
    assert (forward.value, len(forward.series), reverse.status) == (80e6, 4, "skipped")
    assert [r.status for r in take(way(KINDS["udp reverse"], "server"))] == ["skipped"]


@pytest.mark.parametrize("kind", ["both ways", "udp omit", "reverse"])
@pytest.mark.parametrize("client", [Trial.json, Trial.text])
@pytest.mark.parametrize("server", [Trial.json, Trial.text])
def test_both_ends_are_one_sample_however_they_come(take, saved, stored, tmp_path, kind, client, server):
    trial = KINDS[kind]
    paths = saved(client_log=client(trial), server_log=server(trial, "server"))
    together = take(*paths, pool=True)
    assert figures(together) == expected(trial) and together[0].series
    for number, order in enumerate((paths, paths[::-1])):
        db = tmp_path / f"in-turn-{number}.db"
        for path in order:
            take(path, db=db)
        assert take(*paths, db=db) == []
        assert figures(stored(db)) == figures(together)
        assert {r.key for r in stored(db)} == {r.key for r in together}


def test_a_pool_gains_no_sample_from_the_other_ends(take, saved, stored, tmp_path):
    trials, db = [replace(KINDS["udp omit"], number=n, megabits=80 + n) for n in range(3)], tmp_path / "a.db"
    take(*saved(out_json="".join(trial.json("server") for trial in trials)), db=db, pool=True)
    take(*saved(out_json="".join(trial.json() for trial in trials)), db=db, pool=True)
    assert [(r.metric, r.n, r.run_id) for r in stored(db)] == [
        (m, 3, 1) for m in ("goodput", "loss", "jitter")
    ]


def test_the_command_says_where_the_other_end_went(pqlab, saved):
    saved(server_json=Trial().json("server"), client_json=Trial().json())
    pqlab("import", "server.json")
    assert "joined to the other end of its trial, in run 1" in pqlab("import", "client.json").stderr


def test_ends_that_disagree_give_no_number_and_only_ports_in_common_are_two_trials(take, saved):
    slow = Trial(megabits=40)
    assert [r.status for r in take(*saved(a_json=Trial().json(), b_json=slow.json("server")))] == ["invalid"]
    assert [r.value for r in take(*saved(a_txt=Trial().text(), b_txt=slow.text("server")))] == [80e6, 40e6]


def test_a_timer_that_differs_after_omit_is_no_loss(take):
    def later(document):
        longer = {"end": 4.04, "seconds": 4.04, "bytes": 40_400_000, "packets": 40_400}
        document["end"]["sum_sent"] |= longer

    results = take(changed(Trial(datagram=1000, omit=1, ways=("reverse",)), later))
    assert [r.value for r in results if r.metric == "loss"] == [0]


def test_a_small_loss_after_omit_is_not_taken_from_a_clients_text(take):
    assert [r.status for r in take(KINDS["udp omit"].text())] == ["ok", "skipped", "ok"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d["end"]["sum_received"].update(bits_per_second=8e8), "are not its 800 Mbit/s"),
        (lambda d: d["end"]["sum_received"].update(end=40), "spans 40 s"),
        (lambda d: d["end"]["sum_sent"].update(packets=4000), "4,000 datagrams of 1,000 B were sent"),
        (lambda d: d["end"]["sum_received"].update(lost_packets=20_000), "20,000 datagrams .* received"),
        (lambda d: d["end"]["sum_received"].update(lost_percent=30), "not its 30%"),
        (lambda d: d["intervals"][1]["sum"].update(bytes=0), "intervals add up to 30,000,000 B"),
        (
            lambda d: d["end"].update(sum_received=Trial(datagram=1000, megabits=160).total("", 0, 4)),
            "but only",
        ),
        (lambda d: d["end"].update(streams=[{"receiver": {"bytes": 5}}]), "streams received 5 B"),
    ],
)
def test_a_report_that_contradicts_itself_has_no_number(take, change, cause):
    results = take(changed(KINDS["udp"], change))
    assert [(r.status, r.value, r.n) for r in results] == [("invalid", None, 0)] * 3
    assert re.search(cause, results[0].reason)


def test_intervals_that_were_left_out_are_no_contradiction(take):
    assert take(changed(Trial(), lambda d: d.update(intervals=d["intervals"][:1])))[0].value == 80e6


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("240 Mbits/sec    receiver", "940 Mbits/sec    receiver"),
        ("38.1 MBytes", "18.1 MBytes"),
        ("28.6 MB", "58.6 MB"),
    ],
)
def test_a_text_that_contradicts_itself_has_no_number(take, old, new):
    text = KINDS["parallel"].text()
    assert old in text and [r.status for r in take(text.replace(old, new))] == ["invalid"]


@pytest.mark.parametrize("way", [Trial.json, Trial.text])
@pytest.mark.parametrize("other", [{"datagram": 64}, {"server": "192.0.2.9"}, {"streams": 2}])
def test_a_pool_has_only_trials_that_agree(take, way, other):
    trials = [Trial(number=n, datagram=1000) for n in range(2)]
    trials.append(replace(trials[0], number=2, **other))
    results = take("".join(map(way, trials)), pool=True)
    assert [r.n for r in results if r.metric == "goodput"] == [2, 1]
    assert len({r.key for r in results}) == len(results)


def test_loads_that_only_the_figures_tell_are_not_pooled(take):
    text = Trial(datagram=1000).text() + Trial(number=1, datagram=1000, megabits=8).text()
    offered = [r.params["offered"] for r in take(text, pool=True) if r.metric == "goodput"]
    assert offered == ["about 80 Mbit/s", "about 8.0 Mbit/s"]


def test_clients_that_ran_side_by_side_are_told_by_their_titles(take):
    texts = [Trial(title="s1").text(), Trial(number=1, title="s2", megabits=40).text()]
    mixed = itertools.chain.from_iterable(
        zip(*(text.splitlines(keepends=True) for text in texts), strict=True)
    )
    assert [(r.subject, r.value) for r in take("".join(mixed))] == [("s1", 80e6), ("s2", 40e6)]


def test_a_servers_output_in_the_clients_is_no_second_trial(take):
    trial = Trial(title=None)
    text = trial.text().replace("iperf Done.", f"Server output:\n{trial.text('server')}\niperf Done.")
    assert [(r.value, len(r.series)) for r in take(text)] == [(80e6, 4)]


def test_a_text_that_stops_or_fails_has_no_number(take):
    text = Trial(title=None).text()
    before_the_sums = text.partition("- - -")[0]
    interrupted = text.replace("\niperf Done.", "iperf3: interrupt - the client has terminated")
    for broken in (before_the_sums, interrupted, "iperf3: error - unable to connect to server\n"):
        assert [r.status for r in take(broken)] == ["failed"]
    with pytest.raises(InputError, match=r"line 11: .* cut"):
        take(text[: text.index("receiver") - 12])


def test_a_server_whose_client_died_has_no_number_though_it_prints_sums(take):
    lines = Trial().text("server").splitlines(keepends=True)
    assert [r.status for r in take("".join(lines[:-3] + lines[-4:]))] == ["failed"]


@pytest.mark.parametrize(
    ("figures", "megabits"),
    [
        ("1.09 GBytes  112 MBytes/sec", 939.5),
        ("59.6 MBytes  0.05 Gbits/sec", 50),
        ("56.0 MBytes  0.05 Gbits/sec", 47),
    ],
)
def test_a_rate_in_any_format(take, figures, megabits):
    rows = "".join(f"[  5]   0.00-10.00  sec  {figures}   {role}\n" for role in ("sender", "receiver"))
    assert take(rows)[0].value / 1e6 == pytest.approx(megabits, rel=1e-3)


def test_an_old_udp_clients_one_sum_is_the_senders(take):
    text = """Connecting to host 192.0.2.2, port 5201
[  4] local 192.0.2.1 port 40000 connected to 192.0.2.2 port 5201
- - - - - - - - - - - - - - - - - - - - - - - - -
[ ID] Interval           Transfer     Bandwidth       Jitter    Lost/Total Datagrams
[  4]   0.00-10.00  sec  9.54 MBytes  8.00 Mbits/sec  0.050 ms  2500/10000 (25%)
[  4] Sent 10000 datagrams
"""
    assert [r.value for r in take(text)] == pytest.approx([6e6, 0.25, 5e-5], rel=1e-3)


def test_a_bare_nan_is_read_and_text_with_that_word_stays(take):
    text = changed(Trial(title="a: nan, b"), lambda d: d["end"].update(cpu={"host": "X", "remote": "-X"}))
    [result] = take(text.replace('"X"', "nan").replace('"-X"', "-nan"))
    assert (result.subject, result.value) == ("a: nan, b", 80e6)
