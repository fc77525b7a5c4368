"""Four sshds in a row, a switch between the gateways, and a lab file with three testbeds made of them."""

import contextlib

import sshd

ROLES = ("host_a", "gateway_a", "gateway_b", "host_b")
ROW = """
[testbed.row]
host_a = { machine = "host_a", interface = "lan0" }
gateway_a = { machine = "gateway_a", interface = "wan0", inward = "lan0" }
gateway_b = { machine = "gateway_b", interface = "wan0", inward = "lan0", inward_ipv4 = "198.18.12.1/24" }
host_b = { machine = "host_b", interface = "lan0", ipv4 = "198.18.12.2/24" }

[testbed.pair]
gateway_a = { machine = "gateway_a", interface = "wan0" }
gateway_b = { machine = "gateway_b", interface = "wan0" }

[testbed.tapped]
gateway_a = { machine = "gateway_a", interface = "wan0" }
gateway_b = { machine = "gateway_b", interface = "wan0" }
tap = { machine = "switch", interface = "port0" }
"""


@contextlib.contextmanager
def serve(path, machine=sshd.serve):
    """Side A is set up by its owner. Side B's LAN is down and has no address, and it is reached by sudo."""
    with contextlib.ExitStack() as undo:
        servers = {name: undo.enter_context(machine()) for name in (*ROLES, "switch")}
        host_a, gateway_a, gateway_b, host_b, switch = servers.values()
        for server in servers.values():
            server.run("sh", "-c", "echo 0 > /proc/sys/net/ipv4/ip_forward")
        for one, name, other, peer in [
            (host_a, "lan0", gateway_a, "lan0"),
            (gateway_a, "wan0", switch, "port0"),
            (gateway_b, "wan0", switch, "port1"),
            (host_b, "lan0", gateway_b, "lan0"),
        ]:
            one.run("ip", "link", "add", name, "type", "veth", "peer", "name", peer, "netns", other.pid)
        switch.run("ip", "link", "add", "bridge0", "up", "type", "bridge")
        for port in ("port0", "port1"):
            switch.run("ip", "link", "set", port, "up", "master", "bridge0")
        for server, port, address in [
            (host_a, "lan0", "198.18.11.2/24"),
            (gateway_a, "lan0", "198.18.11.1/24"),
            (gateway_a, "wan0", "198.18.10.1/24"),
            (gateway_b, "wan0", "198.18.10.2/24"),
        ]:
            server.run("ip", "address", "add", address, "dev", port)
            server.run("ip", "link", "set", port, "up")
        gateway_a.run("ip", "route", "add", "blackhole", "198.18.12.0/24")  # the owner's, and in our way
        tables = [
            server.table(name, sshd.USER, sudo=True) if name.endswith("_b") else server.table(name)
            for name, server in servers.items()
        ]
        path.write_text("\n".join([*tables, ROW]))
        yield servers
