"""The scenario `existing` and a daemon of the user's choice, on two sshds. No tunnel is up between them."""

import os
import signal
import subprocess
import sys
import time

import pytest

import sshd
from pqlab.builds import packages
from testbeds.observe import goodputs
from testbeds.test_machines import Lab, programs

TESTBED = """
[testbed.{name}]
end_a = {{ machine = "{user}-a", inner = "198.18.10.1" }}
end_b = {{ machine = "{user}-b", inner = "{far}" }}
"""
PAIR = """
[testbed.pair]
gateway_a = { machine = "root-a", interface = "wan0" }
gateway_b = { machine = "root-b", interface = "wan0" }
"""
BRIEFLY = ("--seconds", "1", "--trials", "1", "--load", "1Mbit/s")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with sshd.serve() as a, sshd.serve() as b:
        a.run("ip", "link", "add", "wan0", "type", "veth", "peer", "name", "wan0", "netns", b.pid)
        tables = []
        for number, (end, server) in enumerate({"a": a, "b": b}.items(), start=1):
            server.run("ip", "address", "add", f"198.18.10.{number}/24", "dev", "wan0")
            server.run("ip", "link", "set", "wan0", "up")
            server.run("sh", "-c", "echo 0 65535 > /proc/sys/net/ipv4/ping_group_range")
            tables += [server.table(f"root-{end}"), server.table(f"user-{end}", sshd.USER)]
        for name, user, last in [("vpn", "root", 2), ("no-root", "user", 2), ("typo", "root", 9)]:
            tables.append(TESTBED.format(name=name, user=user, far=f"198.18.10.{last}"))
        path = tmp_path_factory.mktemp("lab") / "lab.toml"
        path.write_text("\n".join([*tables, PAIR]))
        yield Lab({"a": a, "b": b}, path)


def test_no_tunnel_is_a_verdict_with_root_and_no_evidence_without(lab, pqlab, tmp_path):
    packages.require({"ping": "iputils-ping"})  # Without root, it is the machine's own.
    before = lab.state()
    testbeds = [word for name in ("vpn", "no-root", "typo") for word in ("--testbed", name)]
    done = pqlab("tunnel", "existing", *testbeds, *BRIEFLY, "--lab", lab.path)
    assert done.returncode == 1
    found = {result["testbed"]: result for result in goodputs(tmp_path)}
    assert found["vpn"]["status"] == "invalid" and "traffic went in the clear" in found["vpn"]["reason"]
    assert (found["no-root"]["status"], found["no-root"]["evidence"]) == ("ok", "none"), found["no-root"]
    assert "without root on both machines, pqlab cannot read the SAs" in done.stdout + done.stderr
    assert "does not have the address 198.18.10.9" in found["typo"]["reason"]
    lab.assert_returns_to(before)


def test_debian_12s_strongswan_is_sent_to_the_machines_and_removed(lab, pqlab, tmp_path):
    before = lab.state()
    words = ["ppk", "--daemon", "strongswan@debian-12", "--testbed", "pair", *BRIEFLY, "--lab", lab.path]
    done = pqlab("tunnel", *words)
    assert done.returncode == 0, done.stdout + done.stderr
    (result,) = goodputs(tmp_path)
    assert result["evidence"] == "full" and "5.9.8" in result["params"]
    lab.assert_returns_to(before)


def test_a_kill_leaves_the_machines_as_they_were(lab, tmp_path):
    before = lab.state()
    words = ["tunnel", "existing", "--testbed", "vpn", "--seconds", "600", "--load", "10kbit/s"]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PQLAB_LAB": str(lab.path)}
    with subprocess.Popen([sys.executable, "-m", "pqlab", *words], cwd=tmp_path, env=env) as controller:
        try:
            while not any(name == "iperf3" for _, name in programs(lab.servers["a"])):
                assert controller.poll() is None
                time.sleep(0.5)
            during = lab.state()
        finally:
            controller.send_signal(signal.SIGKILL)
    assert [state[0] for state in during.values()] == [state[0] for state in before.values()]
    lab.assert_returns_to(before)
