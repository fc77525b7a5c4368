import pickle

import pytest

from pqlab.ipsec.rapid.gateway import messages
from pqlab.ipsec.rapid.gateway.effects import Install, Use
from pqlab.ipsec.rapid.gateway.messages import MessageKind
from pqlab.ipsec.rapid.gateway.omission import Omission
from pqlab.ipsec.rapid.gateway.store import KeyStore
from rekeying.pair import Pair


def resets(pair):
    return sum(peer.master.resets for peer in pair.peers)


def mean_period(times):
    return (times[-1] - times[0]) / (len(times) - 1)


def omit(pair, after, count, delay=0.001):
    omissions = [Omission(after, count) for _ in pair.peers]
    pair.delays = lambda end, send: [] if omissions[end].swallows(send) else [delay]


@pytest.mark.parametrize("seed", range(40))
def test_the_ends_come_back_into_step_whatever_befell_them(seed):
    pair = Pair(seed, window=[2, 3, 5, 10, 50][seed % 5])
    draw = pair.random
    for _ in range(8):
        loss, longest, refusal = (
            draw.choice([0, 0.1, 0.5, 1]),
            draw.choice([0.01, 0.1, 1]),
            draw.choice([0, 0.02]),
        )

        def delays(end, send, loss=loss, longest=longest):
            return [draw.uniform(0, longest) for _ in range(draw.choice([1, 1, 3])) if draw.random() >= loss]

        pair.delays, pair.refuses = delays, lambda effect, share=refusal: draw.random() < share
        pair.keys_a_step = draw.choice([0, 1, 1000, 1000])
        if draw.random() < 0.25:
            pair.restart(draw.randrange(2))
        pair.run(draw.uniform(0.01, 0.6))
    pair.delays, pair.refuses, pair.keys_a_step = lambda *_: [0.001], lambda _: False, 1000
    pair.run(1.5)
    pair.undecipherable, pair.changes, before = 0, ([], []), resets(pair)
    pair.run(1.2)
    assert pair.in_step
    assert (pair.undecipherable, resets(pair)) == (0, before)
    assert [mean_period(times) for times in pair.changes] == pytest.approx([0.02, 0.02])
    assert all(len(accepted) <= pair.settings.window + 6 for accepted in pair.accepted)


def test_malformed_and_replayed_messages_change_nothing():
    pair = Pair()
    pair.run(0.6)
    pair.restart(0)
    pair.run(1.2)
    pair.peers[0].master.reset(pair.now)
    pair.run(0.2)
    peer, flying = pair.peers[1], {flight[2] for flight in pair.flying}
    heard = [send for end, send in pair.sent if end == 0 and send.datagram not in flying]
    assert {send.kind for send in heard} == set(MessageKind) - {MessageKind.FAIL, MessageKind.LOST}
    fresh = messages.decode(heard[-1].datagram)._replace(kind=MessageKind.HELLO, serial=10**9)
    good = messages.encode(fresh)
    bad = [good[:length] for length in range(len(good))] + [
        good + b"\0",
        messages.encode(fresh._replace(kind=99)),
    ]
    bad += [
        (int.from_bytes(good, "big") ^ 1 << bit).to_bytes(len(good), "big") for bit in range(8 * len(good))
    ]
    bad += [pair.random.randbytes(len(good)) for _ in range(200)]
    before = pickle.dumps(peer)
    for datagram in [*bad, *(send.datagram for send in heard)]:
        assert peer.receive(datagram, pair.now) == []
    assert pickle.dumps(peer) == before
    assert peer.receive(good, pair.now)
    assert pickle.dumps(peer) != before


def test_lost_messages_are_made_up_from_the_spi():
    pair = Pair(window=50)
    omit(pair, 10, 20)
    pair.run(3)
    assert (resets(pair), pair.undecipherable) == (0, 0)
    assert pair.peers[1].slave.made_up == 80


@pytest.mark.parametrize("delay", [0.001, 0.025])
def test_the_papers_omissions_bring_resets_and_no_key_that_is_not_installed(delay):
    pair = Pair(window=50)
    omit(pair, 200, 50, delay)
    pair.run(22)
    assert (resets(pair), pair.undecipherable) == (4 * 2 * 2, 0)


def test_a_slave_that_was_left_behind_asks_for_a_reset():
    pair = Pair(window=10)
    pair.delays = lambda *_: [0.1]
    pair.run(2)
    pair.delays = lambda end, send: [] if (end, send.kind) == (0, MessageKind.CHANGE) else [0.1]
    pair.run(0.13)
    pair.delays = lambda *_: [0.1]
    pair.run(2)
    assert MessageKind.LOST in {send.kind for _, send in pair.sent}
    assert pair.undecipherable and pair.in_step


@pytest.mark.parametrize("kind", [Install, Use])
def test_an_sa_that_the_kernel_refuses_brings_a_reset(kind):
    pair, once = Pair().run(0.5), [True]
    pair.refuses = lambda effect: isinstance(effect, kind) and once and once.pop()
    pair.run(0.5)
    assert (resets(pair), pair.undecipherable, pair.in_step) == (1, 0, True)
    assert (MessageKind.FAIL in {send.kind for _, send in pair.sent}) == (kind is Install)


def test_a_round_trip_longer_than_the_window_does_not_stretch_the_period():
    pair = Pair(window=10)
    pair.delays = lambda *_: [0.2]
    pair.run(6)
    assert mean_period(pair.changes[0]) == pytest.approx(0.02)


def test_late_ticks_are_made_up_for():
    pair = Pair(window=1000).run(0.5)
    master, start = pair.peers[0].master, len(pair.changes[0])
    for number in range(100):
        pair.now = master.due + (0.15 if number == 10 else 0.003)
        pair.do(0, pair.peers[0].tick(pair.now))
    assert mean_period(pair.changes[0][start:]) == pytest.approx(0.02)


def test_no_key_is_used_that_the_far_end_lacks():
    pair = Pair().run(0.5)
    pair.fed = (0,)
    pair.run(6)
    assert pair.peers[0].master.stalls > 50
    pair.fed = (0, 1)
    pair.changes[0].clear()
    pair.run(1)
    assert (pair.undecipherable, resets(pair)) == (0, 0)
    assert len(pair.changes[0]) > 45


def test_the_period_stretches_to_the_key_rate():
    pair = Pair(period=0.004)
    pair.keys_a_step = 1
    pair.run(3)
    assert mean_period(pair.changes[0]) == pytest.approx(0.01, rel=0.02)
    assert pair.undecipherable == 0


def test_the_period_follows_the_data():
    pair = Pair(volume=1000)
    for _ in range(500):
        pair.peers[0].master.carried += 130
        pair.run(0.01)
    assert len(pair.changes[0]) == pytest.approx(65, abs=1)
    assert len(pair.changes[1]) == 1


def test_the_control_key_changes_more_slowly():
    pair = Pair().run(2.2)
    assert [peer.control.changes for peer in pair.peers] == [4, 4]
    assert pair.sending[0]["control"].key != pair.sending[1]["control"].key


def test_a_store_gives_no_key_twice():
    store = KeyStore(5)
    for index in (4, 5, 5, 7, 6):
        store.add(index, bytes([index]))
    assert store.take(6) == b"\6"
    store.add(6, b"\6")
    for index in (5, 6, 7):
        with pytest.raises(KeyError):
            store.take(index)
