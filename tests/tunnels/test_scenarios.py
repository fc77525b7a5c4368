"""Scenario files and options: what is refused, and how."""

from pathlib import Path

import pytest

from pqlab import measurements
from pqlab.config import scenario as scenarios
from pqlab.model.errors import InputError

MANAGER = (
    '{ url = "https://kme.invalid", sae = "s", ca = "x.pem", certificate = "x.pem", private_key = "x.pem" }'
)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (
            'ppk = { source = "random", rotat = "1s" }',
            'layer 2, ppk: unknown key "rotat". Did you mean "rotate"?',
        ),
        ('ppk = { source = "brokr" }', 'unknown key source "brokr". Did you mean "broker"?'),
        ('ppk = { source = "command" }', 'needs the key "argv"'),
        ('ppk = { source = "random", key_rate = "1kbit/s" }', 'takes no "key_rate"'),
        ('ppk = { source = "random", rotate = 30 }', 'needs a unit, such as in "30s"'),
        (
            'ppk = { source = "broker", kems = ["ML-KEM-768", "X25519"] }',
            '"X25519" is not a post-quantum KEM',
        ),
        (f'ppk = {{ source = "etsi014", a = {MANAGER} }}', "give both key managers"),
        (f'ppk = {{ source = "etsi014", a = {MANAGER}, b = {MANAGER} }}', "x.pem, and there is no such file"),
        (f'ppk = {{ source = "etsi014", a = {MANAGER.replace("https", "http")} }}', "the url is https://"),
        ('tls = { signature = "Kyber768" }', '"Kyber768" is not a post-quantum signature'),
        ("tls = {}\nudp = true", 'takes no "udp"'),
        ('commands = { up = ["a"], down = ["b"] }\nauth = "psk"', 'takes no "auth"'),
        ('between = "routers"', "'gateways' or 'hosts'"),
    ],
)
def test_a_bad_layer(scenario, layer, message):
    path = scenario("", layer)
    with pytest.raises(InputError) as raised:
        scenarios.load(path)
    assert str(raised.value).startswith(path)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("ike", "message"),
    [
        ("aes256gcm16-prfsha384-x25519-mlkem768", 'write "ke1_mlkem768"'),
        ("aes256gcm16-prfsha384-x25519-ke1_mlkem786", 'Did you mean "mlkem768"'),
        ("aes256gcm16-x25519", "no PRF"),
        ("aes256-sha256-x25519, aes128-sha256", "no key exchange"),
        ("aes256gcm16-prfsha384-x25519 } include /etc/x {", "unknown algorithm"),
    ],
)
def test_a_bad_proposal(scenario, ike, message):
    with pytest.raises(InputError, match=message):
        scenarios.load(scenario("", ike=ike))


def test_layers_go_outermost_first(scenario):
    with pytest.raises(InputError, match="outermost first"):
        scenarios.load(scenario('between = "hosts"', 'between = "gateways"'))


@pytest.mark.parametrize(
    "text",
    ["", "\ufeff\r\n", '# [[layer]]\n# esp = "aes256gcm16"', 'description = "With a PPK"', "link.mtu = 1400"],
    ids=["empty", "blank", "commented out", "cut short", "only a link"],
)
def test_a_file_that_lacks_its_layers_measures_nothing(pqlab, tmp_path, text):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    done = pqlab("tunnel", "mine.toml", "--seconds", 1, "--trials", 1)
    assert done.returncode == 2
    assert "mine.toml: it has no [[layer]]" in done.stderr
    assert not (tmp_path / "results.db").exists()


def test_clear_text_can_be_asked_for(scenario):
    assert scenarios.load(scenario(top="link.mtu = 1400")).file.layers == ()


def test_a_file_as_windows_saves_it(tmp_path):
    text = scenarios.shipped()["nested-ppk"].read_text().replace("aes", "AES").replace('broker"', 'Broker"')
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert scenarios.load(str(tmp_path / "mine.toml")).file == scenarios.load("Nested-PPK").file


def test_a_key_managers_files_lie_beside_the_scenario(scenario, tmp_path):
    (tmp_path / "x.pem").touch()
    path = scenario(f'ppk = {{ source = "etsi014", a = {MANAGER}, b = {MANAGER} }}')
    assert scenarios.load(path).file.layers[0].ppk.b.ca == Path(tmp_path, "x.pem")


def test_options_take_the_place_of_a_scenarios_settings():
    job = measurements.plan(
        "tunnel", scenarios=["nested-ppk", "tls-pqc", "classical"], key_source="etsi014", family="IPv6"
    )
    nested, tls, classical = (scenario.resolved() for scenario in job.scenarios)
    assert nested["layer"][1]["ppk"] == {"source": "etsi014", "rotate": 30, "timeout": 20, "key_rate": 12500}
    assert tls["family"] == "ipv6"
    assert "ppk" not in classical["layer"][0]
    assert (
        measurements.plan("tunnel", scenarios=["tls-pqc"], rotate="2s").scenarios[0].file.layers[0].tls.rotate
        == 2
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["clasical"], 'unknown scenario "clasical". Did you mean "classical"?'),
        (["ppk", "--rate", "100"], 'rate: "100" needs a unit, such as in "100Mbit/s".'),
        (["ppk", "--measure", "handshak"], 'Did you mean "handshake"?'),
        (["classical", "--rotate", "1s"], "rotation needs a scenario with a key to rotate"),
    ],
)
def test_bad_usage_exits_2_and_writes_nothing(pqlab, tmp_path, arguments, message):
    done = pqlab("tunnel", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("given", "titles"),
    [
        ({}, "tcp"),
        ({"load": "1Mbit/s"}, "udp"),
        ({"measure": "rekey,latency"}, "tcp rekey"),
        ({"measure": "ping,udp,handshake,resources"}, "ping udp handshake"),
        ({"measure": "recovery,tcp,all"}, "tcp udp handshake rekey recovery"),
        ({"frames": "64,128", "load": "1Mbit/s"}, "udp-64 udp-128"),
        ({"frames": "64", "load": "1Mbit/s", "generator": "trex"}, "frames-64"),
    ],
)
def test_the_options_choose_the_trials_and_their_order(given, titles):
    job = measurements.plan("tunnel", scenarios=["ppk"], **given)
    assert [measure.title for measure in job.measures] == titles.split()
