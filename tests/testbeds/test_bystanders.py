"""Other people's traffic on a testbed's machines keeps its path, and a user's tunnel is not routed around."""

import contextlib
import dataclasses
import itertools
import json
import os
import sys
from pathlib import Path

import pytest

import sshd
from pqlab import measurements
from pqlab.builds.roots import strongswan
from pqlab.config import lab as lab_file
from pqlab.hosts.local import LocalHost
from pqlab.hosts.namespace import open_namespace
from pqlab.hosts.service import Service
from pqlab.ipsec.testbeds.machines import Machines
from pqlab.ipsec.trial import alternation
from pqlab.measurements.frames import search
from pqlab.model.errors import UnavailableError
from pqlab.model.records import RawOutput, Result
from testbeds import row

HOSTS, GATEWAYS = ("198.18.11.2", "198.18.12.2"), ("198.18.10.1", "198.18.10.2")
SECRET = b"a bystander's secret"
# One datagram each 5 ms, for five minutes at most, to the discard port. They go on where there is no route.
SEND = f"""
import contextlib, socket, sys, time
for number in range(60_000):
    with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as out:
        out.bind((sys.argv[1], 0))
        out.sendto({SECRET!r} + b" %d." % number, (sys.argv[2], 9))
    time.sleep(0.005)
"""
# A route-based tunnel as strongSwan makes it by default, in table 220. Its ports are not IKE's.
STRONGSWAN = """
charon {
    load = random nonce openssl kdf kernel-libipsec kernel-netlink socket-default vici
    port = 1500
    port_nat_t = 14500
}
swanctl {
    load = pem
}
"""
SWANCTL = """
connections {
    theirs {
        local_addrs = %s
        remote_addrs = %s
        local_port = 14500
        remote_port = 14500
        proposals = aes256gcm16-prfsha384-x25519
        local { auth = psk
        }
        remote { auth = psk
        }
        children {
            theirs {
                local_ts = %s/24
                remote_ts = %s/24
                esp_proposals = aes256gcm16
            }
        }
    }
}
secrets {
    ike { secret = only-for-this-test
    }
}
"""
LOAD = "until swanctl --load-all --file /run/swanctl.conf; do sleep 0.02; done"


class Lab:
    def __init__(self, servers, machines):
        self.servers, self.machines = servers, machines
        self.tools = {name: machine.rooted for name, machine in machines.items()}

    def records(self, *scenarios, testbed="row", **options):
        job = measurements.plan(
            "tunnel", scenarios=list(map(str, scenarios)), seconds=1, trials=1, rate="10Mbit/s", **options
        )
        machines = Machines(
            testbed, lab_file.find(), lambda name, _: contextlib.nullcontext(self.machines[name])
        )
        return list(alternation.measure(dataclasses.replace(job, testbeds=[machines]), seed=1))

    def measure(self, *scenarios, **options):
        results = [record for record in self.records(*scenarios, **options) if isinstance(record, Result)]
        return {result.subject: (result.status, result.reason) for result in results}

    @contextlib.contextmanager
    def bystander(self, machine, source, destination):
        with Service(self.machines[machine], [sys.executable, "-c", SEND, source, destination]):
            yield

    @contextlib.contextmanager
    def capture(self, machine, interface):
        """The numbers of the bystander's datagrams that could be read there, once the block has ended."""
        argv = ["tcpdump", "-i", interface, "-nZ", "root", "--immediate-mode", "-w", "-", "udp dst port 9"]
        numbers = []
        with Service(self.tools[machine], argv) as tcpdump:
            tcpdump.wait_for("listening on")
            yield numbers
            numbers += [int(rest.partition(b".")[0]) for rest in tcpdump.stop().stdout.split(SECRET)[1:]]

    def join_hosts(self):
        """As an owner would have them: each host has a way to the other's network, through its gateway."""
        self.servers["gateway_a"].run("ip", "route", "delete", "blackhole", "198.18.12.0/24")
        for machine, address in [("gateway_b", "198.18.12.1/24"), ("host_b", "198.18.12.2/24")]:
            self.servers[machine].run("ip", "address", "add", address, "dev", "lan0")
            self.servers[machine].run("ip", "link", "set", "lan0", "up")
        self.servers["host_a"].run("ip", "route", "add", "198.18.12.0/24", "via", "198.18.11.1")
        self.servers["host_b"].run("ip", "route", "add", "198.18.11.0/24", "via", "198.18.12.1")

    def forward(self):
        for gateway in ("gateway_a", "gateway_b"):
            self.servers[gateway].run("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")

    def route_in_the_clear(self):
        self.servers["gateway_a"].run("ip", "route", "add", "198.18.12.0/24", "via", GATEWAYS[1])
        self.servers["gateway_b"].run("ip", "route", "add", "198.18.11.0/24", "via", GATEWAYS[0])

    @contextlib.contextmanager
    def own_tunnel(self):
        self.join_hosts()
        self.forward()
        ends, env = [self.tools["gateway_a"], self.tools["gateway_b"]], {"STRONGSWAN_CONF": "/run/own.conf"}
        with contextlib.ExitStack() as running:
            for end, step in zip(ends, (1, -1), strict=True):
                end.run(["tee", "/run/own.conf"], stdin=STRONGSWAN.encode(), timeout=30)
                connection = SWANCTL % (*GATEWAYS[::step], *HOSTS[::step])
                end.run(["tee", "/run/swanctl.conf"], stdin=connection.encode(), timeout=30)
                running.enter_context(Service(end, ["/usr/lib/ipsec/charon"], env=env))
                end.run(["sh", "-c", LOAD], env=env, timeout=30)
            ends[0].run(["swanctl", "--initiate", "--child", "theirs"], env=env, timeout=30)
            yield


class Entered(LocalHost):
    """A machine that is a network namespace. Without SSH, no root file system has to be sent to it."""

    def __init__(self, server):
        super().__init__()
        self._enter = ["nsenter", f"--target={server.pid}", "--net"]

    def start(self, argv, **options):
        return super().start([*self._enter, *argv], **options)


@contextlib.contextmanager
def network():
    with LocalHost().start(["unshare", "--net", "sh", "-c", "echo $$; read _"]) as holder:
        server = sshd.Server(int(holder.read_line(30)), "none.invalid", *[Path("/nonexistent")] * 3)
        server.run("ip", "link", "set", "lo", "up")
        yield server


@pytest.fixture
def lab(tmp_path, monkeypatch):
    if os.geteuid():
        pytest.skip("network namespaces need root")
    monkeypatch.setenv(lab_file.VARIABLE, str(tmp_path / "lab.toml"))
    with row.serve(tmp_path / "lab.toml", network) as servers, contextlib.ExitStack() as undo:
        root = str(strongswan.root())
        yield Lab(
            servers,
            {
                name: undo.enter_context(open_namespace(name, Entered(server), root, network=False))
                for name, server in servers.items()
            },
        )


def commands(folder, **given):
    path = folder / "theirs.toml"
    path.write_text("[[layer]]\n" + "".join(f"commands.{k} = {json.dumps(v)}\n" for k, v in given.items()))
    return path


def is_unbroken(numbers):
    """The link's queue drops one now and then. A trial lasts for well over a hundred."""
    return len(numbers) > 100 and max(b - a for a, b in itertools.pairwise(sorted(numbers))) < 30


def test_a_bystander_stays_in_the_owners_tunnel_and_that_tunnel_is_measured(lab, tmp_path):
    theirs = commands(tmp_path, up=["true"], down=["true"])
    with (
        lab.own_tunnel(),
        lab.capture("switch", "port0") as on_link,
        lab.capture("host_b", "lan0") as arrived,
        lab.bystander("host_a", *HOSTS),
    ):
        results = lab.measure("plain", theirs)
    assert on_link == []
    assert is_unbroken(arrived)
    assert results == {"plain": ("ok", None), "theirs": ("ok", None)}


def test_a_tunnel_that_commands_route_into_is_measured(lab, tmp_path):
    script = ["sh", str(Path(__file__).parents[1] / "tunnels/appliance.sh"), str(strongswan.root())]
    theirs = commands(tmp_path, up=[*script, "up", "4mbit"], down=[*script, "down"])
    assert lab.measure(theirs) == {"theirs": ("ok", None)}


def test_a_bystander_is_not_drawn_into_our_tunnels(lab):
    lab.join_hosts()
    lab.forward()
    lab.route_in_the_clear()
    with lab.capture("switch", "port0") as on_link, lab.bystander("host_a", *HOSTS):
        results = lab.measure("classical", "nested")
    assert is_unbroken(on_link)
    assert results == {"classical": ("ok", None), "nested": ("ok", None)}


@pytest.mark.parametrize("obstacle", ["blackhole", "no forwarding"])
def test_what_a_gateway_dropped_it_still_drops(lab, obstacle):
    lab.join_hosts()
    if obstacle == "blackhole":
        lab.forward()
        lab.servers["gateway_a"].run("ip", "route", "add", "blackhole", "198.18.12.0/24")
    else:
        lab.route_in_the_clear()
    with (
        lab.capture("gateway_a", "lan0") as sent,
        lab.capture("switch", "port0") as on_link,
        lab.bystander("host_a", *HOSTS),
    ):
        results = lab.measure("plain")
    assert sent and on_link == []
    assert results == {"plain": ("ok", None)}


def test_a_route_to_the_far_gateway_is_not_overruled(lab):
    ends = lab.servers["gateway_a"], lab.servers["gateway_b"]
    ends[0].run("ip", "link", "add", "vpn0", "type", "veth", "peer", "name", "vpn0", "netns", ends[1].pid)
    for gateway, far in zip(ends, GATEWAYS[::-1], strict=True):
        gateway.run("ip", "link", "set", "vpn0", "up")
        gateway.run("ip", "route", "add", far, "dev", "vpn0", "table", "220")
        gateway.run("ip", "rule", "add", "priority", "220", "table", "220")
    with lab.capture("switch", "port0") as on_link, lab.bystander("gateway_a", *GATEWAYS):
        results = lab.measure("plain", "classical", testbed="pair")
    assert on_link == []
    assert results["plain"] == ("ok", None)
    assert results["classical"][0] == "skipped"
    assert "gateway_a reaches 198.18.10.2 by vpn0" in results["classical"][1]


def test_a_bystander_is_neither_stored_nor_counted_in_a_handshake(lab):
    with lab.capture("switch", "port0") as on_link, lab.bystander("gateway_a", *GATEWAYS):
        records = lab.records("classical", testbed="pair", measure="handshake")
    assert on_link
    assert [r.value for r in records if isinstance(r, Result) and r.metric == "frames"] == [4]
    assert not any(SECRET in r.content for r in records if isinstance(r, RawOutput))


def test_ipv6_runs_between_addresses_of_our_own(lab):
    for machine, port, address in [
        ("host_a", "lan0", "2001:2:0:11::2"),
        ("gateway_a", "lan0", "2001:2:0:11::1"),
        ("gateway_a", "wan0", "2001:2:0:10::1"),
        ("gateway_b", "wan0", "2001:2:0:10::2"),
        ("gateway_b", "lan0", "2001:2:0:12::1"),
        ("host_b", "lan0", "2001:2:0:12::2"),
    ]:
        lab.servers[machine].run("sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/all/forwarding")
        lab.servers[machine].run("ip", "address", "add", f"{address}/64", "dev", port, "nodad")
    assert lab.measure("plain", "nested", family="ipv6") == {"plain": ("ok", None), "nested": ("ok", None)}


def test_frames_are_calibrated_and_sent_between_addresses_of_our_own(lab, monkeypatch):
    def only_calibrate(*given, real=search.calibrate):
        raise UnavailableError(f"calibrated: {real(*given) > 0}")  # The search itself takes a minute.

    monkeypatch.setattr(search, "calibrate", only_calibrate)
    assert lab.measure("classical", frames="1024") == {"classical": ("skipped", "calibrated: True")}
    assert lab.measure("classical", frames="1024", generator="tcpreplay", load="1Mbit/s") == {
        "classical": ("ok", None)
    }


def test_an_address_that_would_displace_a_route_is_not_added(lab):
    lab.servers["gateway_b"].run("ip", "route", "add", "198.18.12.0/22", "via", GATEWAYS[0])
    status, reason = lab.measure("plain")["plain"]
    assert status == "skipped"
    assert "198.18.12.1/24 on lan0 would take traffic from the route `198.18.12.0/22 via" in reason
