"""Scenario files, the supply of keys, and the judging of what was observed."""

import sys
from collections import Counter
from types import SimpleNamespace

import pytest

from pqlab import measurements
from pqlab.config import scenario
from pqlab.config.rapid import Rapid
from pqlab.hosts.local import LocalHost
from pqlab.ipsec.outcome import DisprovenError
from pqlab.ipsec.rapid import agents, sniffer
from pqlab.ipsec.rapid.readings import Observed
from pqlab.ipsec.rapid.supply import KeyStream
from pqlab.keys.base import KeyPair
from pqlab.model.errors import InputError

GCM = 'esp = "aes256gcm16"\n'


@pytest.mark.parametrize(
    ("layer", "said"),
    [
        (GCM + "rapid = { windw = 5 }", 'layer 1, rapid: unknown key "windw". Did you mean "window"'),
        (GCM + "rapid = { window = 1 }", "window: input should be greater than or equal to 2"),
        (GCM + 'rapid = { rotate = "0.1ms" }', "rotate: input should be greater"),
        (GCM + 'rapid = { keys = { source = "random", rotate = "1s" } }', 'goes beside "keys"'),
        (GCM + "rapid = {}\nudp = true", 'takes no "udp"'),
        ('esp = "chacha20poly1305"\nrapid = {}', 'needs an "esp" of AES-GCM'),
        ('esp = "blowfish448-sha256"\nike = "aes256-sha256-x25519"', "Blowfish is obsolete"),
        (f"{GCM}rapid = {{}}\n[[layer]]\n{GCM}rapid = {{}}", "must be the only one"),
    ],
)
def test_a_bad_layer_is_refused(tmp_path, layer, said):
    (tmp_path / "mine.toml").write_text(f"[[layer]]\n{layer}\n")
    with pytest.raises(InputError, match=said):
        scenario.load(str(tmp_path / "mine.toml"))


def test_options_take_the_place_of_its_settings():
    (planned,) = measurements.plan(
        "tunnel", scenarios=["rapid-rekey"], rotate="5ms", window="8", key_source="etsi014"
    ).scenarios
    rapid = planned.file.layers[0].rapid
    assert (rapid.rotate, rapid.window, rapid.keys.source) == (0.005, 8, "etsi014")
    for given in ({"rotate": "5ms"}, {"window": "8"}):
        with pytest.raises(InputError, match="rapid"):
            measurements.plan("tunnel", scenarios=["ppk"], **given)


def test_a_key_agents_arguments_are_not_recorded(tmp_path):
    keys = 'keys = { source = "command", argv = ["agent", "hunter2"] }'
    (tmp_path / "mine.toml").write_text(f"[[layer]]\n{GCM}rapid = {{ {keys} }}\n")
    assert scenario.load(str(tmp_path / "mine.toml")).resolved()["layer"][0]["rapid"]["keys"]["argv"] == [
        "agent"
    ]


def stream(*pairs):
    return KeyStream(SimpleNamespace(key=lambda index: KeyPair(*pairs[index])))


def test_each_byte_of_the_source_is_given_out_once():
    keys = stream((b"abcd", b"abcd"), (b"efgh", b"efgh"))
    assert [keys.draw(size) for size in (2, 5, 1)] == [b"ab", b"cdefg", b"h"]


@pytest.mark.parametrize(
    ("second", "said"), [((b"ab", b"ab"), "repeats key 0"), ((b"cd", b"ce"), "different")]
)
def test_a_source_that_repeats_or_disagrees_is_named(second, said):
    with pytest.raises(DisprovenError, match=said):
        stream((b"ab", b"ab"), second).draw(4)


def test_the_period_counts_keys_that_had_no_packet_and_no_foreign_spi():
    seen = [(0.015, 1), (0.02, 2), (0.03, 2), (0.04, 3), (0.07, 99), (0.1, 6)]
    printed = "".join(
        f"{at} IP 198.18.0.1 > 198.18.0.2: ESP(spi={spi:#010x},seq=0x1), length 9\n" for at, spi in seen
    )
    period = sniffer.period(printed, {spi: spi for spi in range(1, 9)})
    assert (period.mean, period.keys, period.seen) == (pytest.approx(0.02), 5, 3)


def test_keys_that_never_reach_the_wire_and_sas_that_pile_up_fail():
    history = [[Counter(at=0, sas=60)] * 2, [Counter(at=5, changes=250, sas=300)] * 2]
    checks = Observed(Rapid(), 32, 0, 5, history, [None, None]).checks()
    assert {check.name: check.verdict for check in checks} == {"key-rotated": "fail", "sas-bounded": "fail"}


def test_the_agent_needs_only_its_archive_and_the_standard_library(tmp_path):
    """With no configuration to read, it gets as far as asking for one."""
    done = LocalHost(tmp_path).run(
        [sys.executable, "-I", "-S", str(agents.pack(tmp_path))], timeout=60, check=False
    )
    assert done.stderr.splitlines()[-1].startswith(b"json.decoder.JSONDecodeError")
