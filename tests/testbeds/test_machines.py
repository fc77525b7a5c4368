"""Testbeds of real sshds, each in namespaces of its own."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

import sshd
from pqlab.builds.roots import strongswan
from pqlab.config import lab as lab_file
from pqlab.config.scenario import Link
from pqlab.hosts.local import LocalHost
from pqlab.hosts.namespace import open_namespace
from pqlab.ipsec import testbeds
from pqlab.ipsec.network import changes_until, link
from pqlab.ipsec.testbeds import cables
from pqlab.ipsec.testbeds.machines import Machines
from pqlab.ipsec.testbeds.namespaces import Namespaces
from pqlab.ipsec.testbeds.survey import MachineSurvey
from pqlab.ipsec.testbeds.wiring import MachinePort
from pqlab.model.errors import PqlabError, UnavailableError
from testbeds import row
from testbeds.observe import STATE, goodputs

BRIEFLY = ("--seconds", "1", "--trials", "1", "--rate", "10Mbit/s")


@dataclass
class Lab:
    servers: dict
    path: Path

    def state(self):
        """Of each machine: its network, its files under our folder, and its processes besides sshd."""
        return {
            name: (server.run("sh", "-c", STATE), list(server.folder.iterdir()), programs(server))
            for name, server in self.servers.items()
        }

    def assert_returns_to(self, before):
        deadline = time.monotonic() + 30
        while self.state() != before and time.monotonic() < deadline:
            time.sleep(0.2)
        assert self.state() == before


def programs(server):
    network, found = Path(f"/proc/{server.pid}/ns/net").readlink(), set()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "ns/net").readlink() == network:
                found.add((process.name, (process / "comm").read_text().strip()))
    return {(pid, name) for pid, name in found if not name.startswith("sshd")}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    path = tmp_path_factory.mktemp("lab") / "lab.toml"
    with row.serve(path) as servers:
        yield Lab(servers, path)


@pytest.fixture
def run(lab, pqlab):
    return lambda *words: pqlab(*words, env={"PQLAB_LAB": str(lab.path)})


def test_three_scenarios_run_over_ssh_and_leave_the_machines_as_they_were(lab, run, tmp_path):
    before = lab.state()
    done = run("tunnel", "classical", "ppk", "nested", "--testbed", "row", *BRIEFLY)
    assert done.returncode == 0, done.stdout + done.stderr
    found = goodputs(tmp_path)
    assert [result["subject"] for result in found] == ["classical", "nested", "ppk"]
    for result in found:
        assert (result["status"], result["evidence"], result["testbed"]) == ("ok", "full", "row")
        assert 0 < result["value"] < result["expected"] * 1.05
    lab.assert_returns_to(before)


def test_hosts_that_are_their_own_gateways_are_watched_at_a_tap(run, tmp_path):
    done = run("tunnel", "nested", "--testbed", "tapped", *BRIEFLY)
    assert done.returncode == 0, done.stdout + done.stderr
    (result,) = goodputs(tmp_path)
    assert (result["status"], result["evidence"]) == ("ok", "full")


def test_a_killed_controller_leaves_the_machines_as_they_were(lab, tmp_path):
    before = lab.state()
    words = ["tunnel", "classical", "--testbed", "pair", "--seconds", "100", "--rate", "1Mbit/s"]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PQLAB_LAB": str(lab.path)}
    with subprocess.Popen([sys.executable, "-m", "pqlab", *words], cwd=tmp_path, env=env) as controller:
        while not any(name == "iperf3" for _, name in programs(lab.servers["gateway_a"])):
            assert controller.poll() is None
            time.sleep(0.1)
        during = lab.state()
        controller.send_signal(signal.SIGKILL)
    assert "tbf" in during["gateway_b"][0]
    lab.assert_returns_to(before)


def test_another_daemon_on_the_ike_ports_is_named_and_left_alone(lab, run, tmp_path):
    listen = "import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('', 500)); print(); input()"
    enter = ["nsenter", f"--target={lab.servers['gateway_b'].pid}", "--net"]
    with LocalHost().start([*enter, sys.executable, "-uc", listen]) as daemon:
        daemon.read_line(30)
        doctor = run("doctor", "--testbed", "pair", "--json")
        (obstacle,) = (finding for finding in json.loads(doctor.stdout) if finding["remedy"])
        assert doctor.returncode == 1
        assert "gateway_b" in obstacle["what"] and "UDP port 500" in obstacle["state"]
        assert run("tunnel", "plain", "classical", "--testbed", "pair", *BRIEFLY).returncode == 1
        classical, plain = goodputs(tmp_path)
        assert classical["status"] == "skipped" and "UDP port 500" in classical["reason"]
        assert plain["status"] == "ok"
        assert daemon.running
    assert run("doctor", "--testbed", "pair").returncode == 0


def test_doctor_names_a_mere_user_a_mistyped_interface_and_a_missing_address(lab, pqlab, tmp_path):
    (tmp_path / "lab.toml").write_text(
        lab.servers["gateway_a"].table("a", sshd.USER)
        + lab.servers["gateway_b"].table("b")
        + '[testbed.wrong]\ngateway_a = { machine = "a", interface = "wan1" }\n'
        + 'gateway_b = { machine = "b", interface = "lan0" }\n'
    )
    before = lab.state()
    findings = json.loads(pqlab("doctor", "--testbed", "wrong", "--json").stdout)
    said = [f"{finding['state']}. {finding['remedy']}" for finding in findings if finding["remedy"]]
    for text, expected in zip(
        said, ["sudo = true", 'Did you mean "wan0"', "lan0 has no address"], strict=True
    ):
        assert expected in text
    lab.assert_returns_to(before)


def test_doctor_names_a_port_of_a_bridge_and_a_mistyped_port_towards_trex(lab, tmp_path):
    (tmp_path / "lab.toml").write_text(
        lab.servers["gateway_a"].table("a")
        + lab.servers["switch"].table("b")
        + '[testbed.wrong]\ngateway_a = { machine = "a", interface = "wan0" }\n'
        + 'gateway_b = { machine = "b", interface = "port1", ipv4 = "198.18.10.9/24" }\n'
        + 'trex = { server = "trex.invalid", interfaces = ["lan9", "bridge0"] }\n'
    )
    findings = testbeds.find("wrong", lab_file.find(tmp_path / "lab.toml")).diagnose()
    assert [finding.state for finding in findings if finding.remedy] == [
        'it has no interface "lan9"',
        "port1 is a port of bridge0, which takes its packets",
    ]


def test_a_bluefield_is_told_to_take_its_port_out_of_open_vswitch():
    survey = MachineSurvey(
        "link 4: p0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 qdisc mq master ovs-system state UP"
    )
    [obstacle] = MachinePort(survey, "p0", {}).obstacles(needs_address=True)
    assert "ovs-vsctl del-port p0" in obstacle.remedy


def test_a_kernel_without_policy_routing_is_named_before_anything_is_changed(lab, tmp_path, monkeypatch):
    """Its `ip` answers as it does on such a kernel."""
    refusal = "echo RTNETLINK answers: Operation not supported >&2; exit 255"
    (tmp_path / "ip").write_text(
        f'#!/bin/sh\ncase "$*" in *rule*) {refusal};; esac\nexec {shutil.which("ip")} "$@"\n'
    )
    (tmp_path / "ip").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    @contextlib.contextmanager
    def reach(name, _):
        with open_namespace(name, LocalHost(), str(strongswan.root())) as host:
            yield SimpleNamespace(
                run=lambda argv, **more: host.run(["env", f"PATH={os.environ['PATH']}", *argv], **more)
            )

    for testbed in (Namespaces(), Machines("pair", lab_file.find(lab.path), reach)):
        assert "CONFIG_IP_MULTIPLE_TABLES" in next(filter(None, (each.remedy for each in testbed.diagnose())))
        with pytest.raises(UnavailableError, match="policy routing"), testbed.open():
            pass


def test_ports_towards_trex_come_up_with_the_mtu_and_a_link_that_resets_is_waited_for(
    lab, tmp_path, monkeypatch
):
    gateways, switch = [lab.servers[f"gateway_{side}"] for side in "ab"], lab.servers["switch"]
    with contextlib.ExitStack() as undo:
        for gateway in gateways:
            gateway.run("ip", "link", "add", "trex0", "type", "veth", "peer", "name", "trex1")
            undo.callback(gateway.run, "ip", "link", "delete", "trex0")
        table = '[testbed.tapped]\ntrex = { server = "trex.invalid", interfaces = ["trex0", "trex0"] }'
        (tmp_path / "lab.toml").write_text(lab.path.read_text().replace("[testbed.tapped]", table))
        topology = undo.enter_context(testbeds.find("tapped", lab_file.find(tmp_path / "lab.toml")).open())

        switch.run("ip", "link", "set", "port1", "down")
        undo.callback(switch.run, "ip", "link", "set", "port1", "up")
        with monkeypatch.context() as patch:
            patch.setattr(cables, "_SECONDS", 1)
            with pytest.raises(PqlabError, match="gateway_a gets no answer from gateway_b"):
                link.shape(topology, Link(mtu=9000), 9000, 1, changes_until(undo))
            with pytest.raises(PqlabError, match="trex0 on gateway_a has had no carrier"):
                cables.await_carrier(topology.gateways[0].tools, "trex0")
        threading.Timer(1, switch.run, ["ip", "link", "set", "port1", "up"]).start()
        link.shape(topology, Link(mtu=9000), 9000, 1, changes_until(undo))
        assert "LOWER_UP" in gateways[1].run("ip", "link", "show", "wan0")
        for server, port in [(gateways[0], "trex0"), (gateways[1], "trex0"), (switch, "port0")]:
            assert re.search(r",UP\b.* mtu 9000", server.run("ip", "link", "show", port))
    assert "mtu 1500" in switch.run("ip", "link", "show", "port0")
