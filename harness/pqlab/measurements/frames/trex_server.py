"""Reaches a testbed's TRex, and starts it first if the lab file gives an installation."""

import ctypes
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from pqlab.builds.roots import strongswan
from pqlab.config.installations import TrexTable
from pqlab.hosts.base import Host
from pqlab.hosts.namespace import PATH, NamespaceHost, open_namespace
from pqlab.hosts.process import Process
from pqlab.ipsec.network import TrialNetwork, link
from pqlab.model.errors import UnavailableError
from pqlab.traffic.trex.rpc import Rpc, SilentError

_START_SECONDS = 120
_OPTIONS = ("-i", "--stl", "--hdrh", "--iom", "0", "--no-key", "--no-scapy-server")
_IN_FOLDER = 'cd "$1" && shift && LD_LIBRARY_PATH=$PWD exec "$@" >&2'
_CONFIG = "/run/pqlab-trex.yaml"
# Its files go in a /run of its own, and its kernel sends nothing that it would count.
_FURNISH = f"""
mount -t tmpfs tmpfs /run && printf %s "$1" > {_CONFIG} || exit
[ ! -e /proc/sys/net/ipv6 ] || echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6
"""
_MACS = ("02:70:71:00:00:0a", "02:70:71:00:00:0b")
_RING = 4096  # frames. TRex's own 256 overflow whenever another program has its core for a moment.
_CLONE_NEWNET = 0x40000000


def reach(network: TrialNetwork, settings: TrexTable, record: Callable[[bytes], object]) -> Rpc:
    machine, server = network.topology.trex_host, None
    if settings.server:
        rpc = network.undo.enter_context(Rpc(settings.server, record))
        if machine and settings.installation:
            server = _start(network, machine, settings.installation, ["./t-rex-64", "--cfg", settings.config])
    else:
        host = _beside_the_hosts(network)
        # Not through its script, which is for real ports, and stops other servers' helpers as well.
        argv = ["./_t-rex-64", "--cfg", _CONFIG, "--software", "--no-watchdog"]
        server = _start(network, host, str(settings.installation), argv)
        with ThreadPoolExecutor(1) as thread:
            rpc = network.undo.enter_context(thread.submit(_connect_inside, host, record).result())
    deadline = time.monotonic() + _START_SECONDS
    while server:
        try:
            rpc.greet(timeout=0.5)
            return rpc
        except SilentError:
            if not server.running or time.monotonic() > deadline:
                raise server.failure("did not start") from None
    rpc.greet()
    return rpc


def _start(network: TrialNetwork, host: Host, folder: str, argv: Sequence[str]) -> Process:
    if host.run(["test", "-x", f"{folder}/{argv[0]}"], timeout=30, check=False).status:
        raise UnavailableError(f"{host.name} has no {argv[0][2:]} in {folder}, the installation of TRex.")
    server = network.undo.enter_context(host.start(["sh", "-c", _IN_FOLDER, "sh", folder, *argv, *_OPTIONS]))
    network.undo.callback(lambda: network.keep("trex-server.log", server.stderr))
    return server.shown_as(host.name, argv)


def _beside_the_hosts(network: TrialNetwork) -> NamespaceHost:
    """A namespace with a port on each host's network. Only we reach the server, which obeys anyone."""
    machine = network.topology.trex_host
    hosts = [node.host for node in network.topology.hosts if isinstance(node.host, NamespaceHost)]
    if not machine or len(hosts) < 2:
        raise UnavailableError('on this testbed, TRex needs its "server" in the lab file.')
    trex = network.undo.enter_context(open_namespace("TRex", machine, str(strongswan.root())))
    mtu = link.mtu_of(network.topology.hosts[0], network.topology.hosts[0].interface)
    trex.run(["sh", "-c", _FURNISH, "sh", _config(mtu)], timeout=30)
    for number, (node, host) in enumerate(zip(network.topology.hosts, hosts, strict=True)):
        port = ["name", f"port{number}", "address", _MACS[number], "netns", str(trex.pid), "type", "macvlan"]
        enter = ["nsenter", f"--target={host.pid}", "--net"]
        machine.run(
            [*enter, "ip", "link", "add", "link", node.interface, *port], env={"PATH": PATH}, timeout=30
        )
        trex.rooted.run(["ip", "link", "set", f"port{number}", "up"], timeout=30)
    trex.rooted.run(["ip", "link", "set", "lo", "up"], timeout=30)
    return trex


def _config(mtu: int) -> str:
    """`low_end` keeps its threads on one core, and lets them sleep."""
    size = 1 << (mtu + 128).bit_length()
    ring = f"blocksz=65536,framesz={size},framecnt={_RING}"
    config = {
        "version": 2,
        "low_end": True,
        "low_end_core": max(os.sched_getaffinity(0)),
        "port_mtu": mtu,
        "interfaces": [f"--vdev=net_af_packet{port},iface=port{port},{ring}" for port in (0, 1)],
        "port_info": [{"src_mac": mac, "dest_mac": mac} for mac in _MACS],
    }
    return yaml.safe_dump([config])


def _connect_inside(host: NamespaceHost, record: Callable[[bytes], object]) -> Rpc:
    """It moves the calling thread for good."""
    with Path(f"/proc/{host.pid}/ns/net").open() as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
            raise UnavailableError(f"cannot enter TRex's namespace: {os.strerror(ctypes.get_errno())}.")
    return Rpc("127.0.0.1", record)
