"""The user's own files, daemons and tunnels, as far as they are judged before anything runs."""

import contextlib
from types import SimpleNamespace

import pytest

from gate import planted
from pqlab import measurements
from pqlab.config import lab as lab_file
from pqlab.config import scenario as scenarios
from pqlab.config import swanctl, swanctl_syntax
from pqlab.exchange.bundle.privacy import Redactor
from pqlab.ipsec.keying.existing import ExistingKeying
from pqlab.ipsec.testbeds import kernel_sas
from pqlab.ipsec.wire import Wrap
from pqlab.model.errors import InputError
from pqlab.model.records import Provenance
from tunnels import swanctl_files
from tunnels.swanctl_files import edit

LAB = """
[machine.left]
ssh = "left.invalid"
[machine.right]
ssh = "right.invalid"
[testbed.vpn]
end_a = { machine = "left", inner = "10.1.0.1" }
end_b = { machine = "right", inner = "10.2.0.1" }
"""


@pytest.fixture
def pair(tmp_path):
    return swanctl_files.write(tmp_path, "left", 1), swanctl_files.write(tmp_path, "right", 2)


def loaded(pair, tmp_path, **names):
    """What swanctl is given at end A."""
    end = swanctl.read_pair(swanctl.SwanctlFiles(a=pair[0], b=pair[1], **names))[0]
    files = end.placed("layer1", ["198.18.0.1", "198.18.0.2"], ["198.18.1.2", "198.18.2.2"], "/run/x")
    (tmp_path / "placed.conf").write_bytes(files["swanctl.conf"])
    return swanctl_syntax.read(tmp_path / "placed.conf"), files


def test_only_the_addresses_routes_and_timers_of_a_file_are_replaced(pair, tmp_path):
    settings, _ = loaded(pair, tmp_path)
    child = {"esp_proposals": "aes128gcm16, aes256-sha256", "rekey_time": "0"}
    assert settings["connections"] == {
        "layer1": {
            **{"local_addrs": "198.18.0.1", "remote_addrs": "198.18.0.2", "version": "2", "ppk_id": "first"},
            **{"rekey_time": "0", "mobike": "no", "unique": "never"},
            "proposals": f"{swanctl_files.HYBRID}, {swanctl_files.CLASSICAL}",
            "local": {"auth": "psk", "id": "192.0.2.1"},  # as its secret expects
            "remote": {"auth": "psk"},
            "children": {"layer1": {**child, "local_ts": "198.18.1.2", "remote_ts": "198.18.2.2"}},
        }
    }
    assert settings["secrets"]["ike-site"]["secret"] == 'correct horse "battery" # staple'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_is_the_same_file(pair, tmp_path, encoding):
    before = loaded(pair, tmp_path)
    text = pair[0].read_text().replace("\n", " \r\n").replace("    ", "\t").replace("version", "Version")
    pair[0].write_bytes(text.rstrip().encode(encoding))
    assert loaded(pair, tmp_path) == before


def test_certificates_come_along_from_their_folders_and_from_absolute_paths(pair, tmp_path):
    (pair[0].parent / "x509ca").mkdir()
    (pair[0].parent / "x509ca/ca.pem").write_text("authority")
    (tmp_path / "own.pem").write_text("own")
    edit(pair[0], "local { auth = psk }", f"local {{ certs = {tmp_path}/own.pem }}")
    settings, files = loaded(pair, tmp_path)
    assert settings["connections"]["layer1"]["local"] == {"certs": f"/run/x/root{tmp_path}/own.pem"}
    assert (files["x509ca/ca.pem"], files[f"root{tmp_path}/own.pem"]) == (b"authority", b"own")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("version = 2", "secret hunter2", "swanctl.conf, line 3: not a valid swanctl.conf: expected"),
        ("version = 2", 'secret = "hunter2', "line 3: not a valid swanctl.conf"),
        ("}\ninclude", "include", "line 8: not a valid swanctl.conf: the section that starts here has no }"),
        ("include", "}\ninclude", "this } closes no section"),
        ("conf.d/*.conf", "swanctl.conf", "its includes go round in a circle"),
        ("net {", "net : connections {", "nested too deeply"),
        ("version = 2", "version = 1", "it asks for IKEv1"),
        ("if_id_out = 5", "mode = transport", "measure it with the scenario `existing`"),
        ("connections {", "connections { other {}", "more than one connection: other and site"),
        ("connections {", "unused {", "it has no connection"),
        ("defaults {\n    v", "conn site\n{ v", "this is an ipsec.conf"),
        ("auth = psk", "certs = /absent.pem", "it needs /absent.pem: No such file"),
    ],
)
def test_a_bad_file_is_refused_and_not_quoted(pair, old, new, said):
    edit(pair[0], old, new)
    with pytest.raises(InputError) as refusal:
        measurements.plan("tunnel", scenarios=list(map(str, pair)))
    assert said in str(refusal.value) and "hunter2" not in str(refusal.value)


def test_a_scenario_file_chooses_among_connections(pair, tmp_path):
    edit(pair[0], "connections {", "connections { other { children { all { start_action = start } } }")
    files = 'a = "left/swanctl.conf", b = "right/swanctl.conf"'
    (tmp_path / "site.toml").write_text(f'[[layer]]\nswanctl = {{ {files}, connection = "site" }}')
    assert scenarios.load(str(tmp_path / "site.toml")).file.layers[0].swanctl.a == pair[0]
    assert list(loaded(pair, tmp_path, connection="site")[0]["connections"]) == ["layer1"]
    with pytest.raises(InputError, match=r'no connection "sight". Did you mean "site"'):
        loaded(pair, tmp_path, connection="sight")


def test_two_files_in_a_row_are_a_scenario_and_one_alone_says_so(pair):
    job = measurements.plan("tunnel", scenarios=["ppk", *map(str, pair), "classical"])
    assert [scenario.name for scenario in job.scenarios] == ["ppk", "left-right", "classical"]
    with pytest.raises(InputError, match=r"only one end.*pqlab tunnel left/swanctl.conf right/swanctl.conf"):
        measurements.plan("tunnel", scenarios=[str(pair[0]), "ppk"])
    with pytest.raises(InputError, match="--certificate cannot be used"):
        measurements.plan("tunnel", scenarios=[*map(str, pair), "ppk"], certificate="RSA-3072")


@pytest.mark.parametrize(
    ("daemon", "said"),
    [
        ("librswan", 'Did you mean "libreswan"'),
        ("libreswan@system", "takes no source"),
        ("strongswan@sytem", "no such folder. A source is system, debian-12"),
        ("strongswan@.", "not strongSwan's source"),
    ],
)
def test_a_bad_daemon_is_refused(daemon, said, tmp_path):
    with contextlib.chdir(tmp_path), pytest.raises(InputError, match=said):
        measurements.plan("tunnel", scenarios=["ppk"], daemons=[daemon])


@pytest.fixture
def plan_on_vpn(tmp_path):
    def plan(text=LAB, **options):
        (tmp_path / "lab.toml").write_text(text)
        options = {"scenarios": ["existing"], "testbeds": ["vpn"], **options}
        return measurements.plan("tunnel", lab_file.load(tmp_path / "lab.toml"), **options)

    return plan


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"rate": "1Gbit/s"}, "--rate cannot be used. To give the wire model its rate, set line_rate"),
        ({"mtu": 1400}, "--mtu cannot"),
        ({"tunnels": 5}, "--tunnels cannot"),
        ({"daemons": ["libreswan"]}, "--daemon cannot"),
        ({"frames": "64"}, "must come from iperf3"),
        ({"measure": "tcp,rekey"}, "cannot measure rekey"),
        ({"scenarios": ["existing", "ppk"]}, 'only scenario is "existing"'),
        ({"testbeds": []}, "give a testbed end_a"),
        ({"text": LAB.replace("10.2.0.1", "2001:db8::1")}, "both be IPv4"),
        ({"text": LAB.replace("10.2.0.1", "10.2.0")}, "end_b, inner"),
        ({"text": LAB.replace("end_b", "# end_b")}, '"end_b" is missing'),
        ({"text": LAB.replace('machine = "right"', 'machine = "rihgt"')}, 'Did you mean "right"'),
    ],
)
def test_nothing_that_would_change_a_tunnel_that_is_up_is_planned(plan_on_vpn, options, said):
    with pytest.raises(InputError, match=said):
        plan_on_vpn(**options)


def test_all_measures_of_a_tunnel_that_is_up_are_its_loads(plan_on_vpn):
    assert [measure.operation for measure in plan_on_vpn(measure="all").measures] == ["tcp", "udp"]


@pytest.mark.parametrize(
    ("mode", "lines", "esp", "wrap"),
    [
        ("tunnel", "aead rfc4309(ccm(aes)) (key) (152 bits) 64", "aes128ccm8", Wrap(44, 4)),
        (
            "tunnel",
            "replay-window 0 flag af-unspec esn\n\taead rfc4106(gcm(aes)) (key) (288 bits) 128"
            "\n\tencap type espinudp sport 4500 dport 4500 addr 0.0.0.0",
            "aes256gcm16-esn",
            Wrap(60, 4),
        ),
        ("transport", "aead rfc4106(gcm(aes)) (key) (160 bits) 128", "aes128gcm16", None),
        (
            "tunnel",
            "auth-trunc hmac(sha256) (key) (256 bits) 96\n\tenc cbc(aes) (key) (128 bits)",
            "aes128-sha256",
            None,  # Its tag is shorter than the standard's.
        ),
        (
            "tunnel",
            "auth-trunc hmac(md5) (key) (128 bits) 96\n\tenc cbc(des3_ede) (key) (192 bits)",
            None,
            None,
        ),
    ],
)
def test_the_kernels_sas_give_the_overhead_or_none(mode, lines, esp, wrap):
    head = f"src 192.0.2.1 dst 192.0.2.2\n\tproto esp spi 0x00001000(4096) reqid 7(0x00000007) mode {mode}"
    (sa,) = kernel_sas.parse(f"{head}\n\t{lines}\n\tlifetime current:\n\t  84(bytes), 1(packets)\n")
    assert (sa.esp, sa.wrap, sa.carried) == (esp or "cbc(des3_ede)-hmac(md5)", wrap, 84)


LISTED = (
    "list-sa event {site {uniqueid=1 state=ESTABLISHED encr-alg=AES_GCM_16 encr-keysize=256"
    " prf-alg=PRF_HMAC_SHA2_384 dh-group=CURVE_25519 ake1=%s ppk=yes"
    " child-sas {net-1 {spi-in=c0000001 encr-alg=AES_CBC dh-group=MODP_2048}}}}"
)


@pytest.mark.parametrize(
    ("further", "negotiated"), [("ML_KEM_768", "x25519-ke1_mlkem768"), ("FRODO", "CURVE_25519/FRODO")]
)
def test_a_tunnel_that_is_up_is_named_for_its_key_exchanges(further, negotiated):
    host = SimpleNamespace(run=lambda *_, **__: SimpleNamespace(text=LISTED % further))
    sa = SimpleNamespace(spi=0xC0000001, description="ESP aes128-sha256", is_offloaded=False)
    span, tunnel = (
        SimpleNamespace(nodes=[SimpleNamespace(host=host)]),
        SimpleNamespace(sas=[sa], is_root=True),
    )
    keying = ExistingKeying(span, None, tunnel)
    assert keying.algorithms().endswith(" with a PPK, and ESP aes128-sha256")
    assert keying.choice == negotiated


def revision(name, version, megabits, job):
    source = f"git+../strongswan#{name}"
    params = {"source": source, "daemon_version": version}
    result = planted.goodput("ppk", megabits, job, library="strongswan", params=params)
    return result, Provenance("build", result.build, {"sources": [{"revision": name, "version": version}]})


def test_two_revisions_of_a_daemon_are_paired_in_one_run_and_between_runs(tmp_path):
    old = revision("aaa", "6.0.1", [100, 101, 99, 100], "job")
    new = revision("bbb", "6.0.2", [80, 80.9, 79.1, 80], "job")
    planted.store(tmp_path / "both.db", *old, *new)
    sides = {"of": {"source": "*#bbb"}, "against": {"source": "*#aaa"}}
    (finding,) = planted.judge(tmp_path / "both.db", **sides, at_least=0.95).findings
    assert (finding.verdict, finding.method) == ("fails", "paired")

    for records in (old, new):
        planted.store(tmp_path / "apart.db", *records)
    claim = {"of": {"subject": "ppk"}, "against": "baseline", "at_least": 0.95}
    (finding,) = planted.judge(tmp_path / "apart.db", **claim).findings
    assert finding.against.params["daemon_version"] == "6.0.1"
    assert "commit from aaa to bbb" in finding.changed


def test_a_bundle_does_not_take_a_daemon_for_a_login():
    redactor, params = Redactor(["libreswan"]), {"peer": "strongswan@debian-12"}
    assert redactor.redact(redactor.learn(params)) == params
