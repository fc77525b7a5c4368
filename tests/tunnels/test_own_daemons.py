"""The user's own swanctl.conf files and strongSwans, in real tunnels."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from conftest import ROOT
from pqlab.builds.roots import daemons
from pqlab.ipsec.daemons import strongswan_sources
from pqlab.ipsec.keying.existing import ExistingKeying
from pqlab.keys import certificates
from pqlab.model.records import Notice
from pqlab.store import queries
from pqlab.store.database import Database
from testbeds import own_tunnels
from tunnels import swanctl_files
from tunnels.swanctl_files import CLASSICAL, HYBRID, edit
from tunnels.test_leftovers import processes, wait_until
from tunnels.test_secrecy import leaks, process_list

BRIEFLY = ("--seconds", "1", "--trials", "1", "--rate", "5Mbit/s")


def test_a_pair_of_files_is_measured_and_no_secret_is_kept(namespaces, pqlab, tmp_path, tmp_path_factory):
    own = tmp_path_factory.mktemp("own")
    names = ("left", "right", "one", "wrong", "two", "typo")
    files = [swanctl_files.write(own, name, 1 + number % 2) for number, name in enumerate(names)]
    edit(own / "wrong/conf.d/secrets.conf", "horse", "mule")
    edit(files[5], "version = 2", f"0x{swanctl_files.PPK} = yes")
    with process_list() as seen:
        done = pqlab("tunnel", *files, *BRIEFLY)
    assert f"Algorithms of left-right: IKE {HYBRID} with a PPK, and ESP aes128gcm16." in done.stdout
    assert "received AUTHENTICATION_FAILED" in done.stdout
    assert "typo/swanctl.conf: swanctl refused it on gateway B: unknown option: (secret)" in done.stdout
    with Database(tmp_path / "results.db") as db:
        run = queries.find_run(db, None)
        result = next(r for r in queries.load_run(db, run).results if r.subject == "left-right")
        places = {raw.name: raw.content for raw in queries.raw_outputs(db, run)}
    assert (result.status, result.evidence) == ("ok", "full")
    assert result.params["negotiated"] == "x25519-ke1_mlkem768"
    assert 0 < result.value < 1.02 * result.expected
    assert "ppk-used" in [check.name for check in result.checks]
    # A report and a bundle are made from the database alone.
    places |= {"database": (tmp_path / "results.db").read_bytes(), "process list": b"\n".join(seen)}
    places["output"] = (done.stdout + done.stderr).encode()
    assert not leaks([b"correct horse", b"correct mule", bytes.fromhex(swanctl_files.PPK)], places)


def test_what_falls_back_in_silence_is_said(measure, tmp_path):
    left = swanctl_files.write(tmp_path, "left", 1)
    right = swanctl_files.write(tmp_path, "right", 2, proposals=CLASSICAL, ppk="")
    (right.parent / "conf.d/secrets.conf").write_text(
        (right.parent / "conf.d/secrets.conf").read_text().replace("id = first", "id = another")
    )
    measured = measure(str(left), str(right))
    assert measured.one().status == "invalid"
    assert "left/swanctl.conf names a PPK, but the tunnel came up without it" in measured.one().reason
    said = [record.text for record in measured.records if isinstance(record, Notice)]
    assert any("offers ML-KEM, but the two ends agreed on aes128-sha256" in text for text in said)


def test_files_with_certificates_are_rekeyed(measure, tmp_path):
    authority, paths = certificates.issue("ca.invalid"), []
    for number, name in enumerate(["left", "right"], start=1):
        own = certificates.issue(f"{name}.invalid", authority)
        paths.append(swanctl_files.write(tmp_path, name, number, ppk=""))
        edit(paths[-1], "local { auth = psk }", "local { certs = own.pem }")
        edit(paths[-1], "remote { auth = psk }", "remote { auth = pubkey }")
        beside = {
            "x509/own": own.public_pem,
            "private/own": own.private_pem,
            "x509ca/ca": authority.public_pem,
        }
        for place, content in beside.items():
            (tmp_path / name / place).parent.mkdir()
            (tmp_path / name / f"{place}.pem").write_bytes(content)
    measured = measure(*map(str, paths), measure="rekey")
    assert (measured.one("time").status, measured.one("time").evidence) == ("ok", "full")
    assert b"with ECDSA" in measured.raw("gateway-b.log")


def test_debian_12s_strongswan_carries_classical_and_ppk_and_skips_hybrid(measure):
    measured = measure("classical", "ppk", "hybrid", daemons=["strongswan@debian-12"])
    for name in ("classical", "ppk"):
        result = measured.one(subject=name)
        assert (result.status, result.evidence) == ("ok", "full"), result.reason
        assert (result.build, result.params["daemon_version"]) == ("strongswan@debian-12", "5.9.8")
    assert b"strongSwan 5.9.8" in measured.raw("gateway-a.log")
    hybrid = measured.one(subject="hybrid")
    assert hybrid.status == "skipped"
    assert hybrid.reason == "strongswan 5.9.8 on gateway A has no ML-KEM-768, which came with strongSwan 6.0."


def test_an_old_responder_is_not_skipped_for_what_only_the_initiator_offers(measure, scenario):
    old = "aes256gcm16-prfsha384-x25519"
    migration = scenario(f'responder.ike = "{old}"', ike=f"{HYBRID}, {old}")
    result = measure(migration, peer="strongswan@debian-12").one()
    assert (result.status, result.params.get("negotiated")) == ("ok", "x25519"), result.reason


def test_a_machine_with_no_strongswan_says_so(measure, monkeypatch):
    monkeypatch.setattr(strongswan_sources, "_INSTALLED", ("/absent/charon",))
    result = measure("classical", daemons=["strongswan@system"]).one()
    assert result.status == "skipped" and "gateway A has no strongSwan installed" in result.reason


# In a mount namespace of its own, the machine gets Debian 12's strongSwan, and a running daemon's files.
INSTALLED = """
set -e
cd "$1"; shift
mkdir -p layer/lib; cp -a "$0/usr/lib/ipsec" layer/lib
mount -t overlay overlay -o lowerdir=layer:/usr /usr
mount -t tmpfs tmpfs /run
echo 1 > /run/charon.pid
"$@"
ls /run/charon* >&2; cat /run/charon.pid >&2
"""


def test_the_installed_strongswan_takes_turns_with_ours_and_keeps_off_the_users(namespaces, tmp_path):
    root = daemons.strongswan_of_debian_12(os.uname().machine)
    words = [
        "tunnel",
        "ppk",
        "--daemon",
        "strongswan",
        "--daemon",
        "strongswan@system",
        *BRIEFLY[:4],
        "--json",
    ]
    command = ["unshare", "--mount", "sh", "-c", INSTALLED, root, tmp_path, sys.executable, "-m", "pqlab"]
    env = {**os.environ, "PYTHONPATH": str(ROOT / "harness")}
    done = subprocess.run(
        [*command, *words], env=env, capture_output=True, text=True, timeout=900, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stderr.endswith("\n/run/charon.pid\n1\n")
    with Database(tmp_path / "results.db") as db:
        ours, installed = queries.load_run(db, queries.find_run(db, None)).results
    assert [r.build for r in (ours, installed)] == ["strongswan", "strongswan@system"]
    assert [r.params["daemon_version"][:2] for r in (ours, installed)] == ["6.", "5."]
    assert ours.samples[0].pair_id == installed.samples[0].pair_id
    assert (installed.evidence, installed.details["in_turns"]) == ("full", 2)
    assert len(json.loads(done.stdout)["results"]) == 2


def test_a_kill_leaves_no_process_and_no_copy_of_the_files(namespaces, tmp_path):
    files = [swanctl_files.write(tmp_path, n, own, CLASSICAL) for own, n in enumerate(["left", "right"], 1)]
    words = ["tunnel", *files, "--daemon", "strongswan@debian-12", "--rate", "1Mbit/s", "--seconds", "600"]
    (tmp_path / "tmp").mkdir()
    env = {**os.environ, "PYTHONPATH": str(ROOT / "harness"), "TMPDIR": str(tmp_path / "tmp")}
    mark = str(10**12 + os.getpid())  # a limit that nothing uses, which every child inherits

    def marked():
        found = []
        for folder, _, _ in processes():
            with contextlib.suppress(OSError):
                if mark in (folder / "limits").read_text() and (folder / "cmdline").read_bytes():
                    found.append((folder / "comm").read_text().strip())
        return found

    command = ["prlimit", f"--locks={mark}", sys.executable, "-m", "pqlab", *words]
    with subprocess.Popen(command, cwd=tmp_path, env=env) as run:
        try:
            while "iperf3" not in marked():
                assert run.poll() is None
                time.sleep(0.5)
            assert marked().count("charon") == 2
        finally:
            run.send_signal(signal.SIGKILL)
    wait_until(lambda: not marked())
    assert "roots/strongswan" not in Path("/proc/self/mounts").read_text()
    assert not list((tmp_path / "tmp").iterdir())


def test_a_tunnel_whose_esp_is_in_a_program_has_partial_evidence(topology, monkeypatch):
    monkeypatch.setattr(ExistingKeying, "choice", "x25519")  # as if swanctl had told it
    with own_tunnels.Gateways(topology.gateways).policy_based("kernel-libipsec"):
        result = own_tunnels.measure(topology).one()
    assert (result.status, result.evidence, result.data_plane) == ("ok", "partial", "external"), result.reason
    assert result.details["algorithms"].startswith("not seen")
    assert result.params["negotiated"] == "x25519"
