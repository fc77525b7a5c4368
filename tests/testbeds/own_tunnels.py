"""Tunnels as their owners make them, with `ip` or strongSwan and none of pqlab's code."""

import contextlib
import secrets
import time
from dataclasses import dataclass, replace

from pqlab import measurements
from pqlab.builds.roots import strongswan
from pqlab.config.lab import Lab
from pqlab.hosts.service import Service
from pqlab.ipsec.testbeds.existing import Existing
from pqlab.ipsec.trial import alternation
from tunnels.conftest import Measured

OUTER = ("198.18.0.1", "198.18.0.2")
INNER = ("198.18.1.1", "198.18.2.1")  # the gateways' own, towards their hosts
NETWORKS = ("198.18.1.0/24", "198.18.2.0/24")
EVERYTHING = "src 0.0.0.0/0 dst 0.0.0.0/0"

_CHARON = """
cat > /run/own.conf <<END
charon {
    load = random nonce openssl kdf ml $1 kernel-netlink socket-default vici
    filelog { stderr { flush_line = yes } }
}
swanctl { load = pem }
END
export STRONGSWAN_CONF=/run/own.conf
exec /usr/lib/ipsec/charon
"""
_SWANCTL = """
connections {{ own {{
    local_addrs = {outer[0]}
    remote_addrs = {outer[1]}
    proposals = aes256gcm16-prfsha384-x25519-ke1_mlkem768
    local {{ auth = psk }}
    remote {{ auth = psk }}
    children {{ own {{
        local_ts = {networks[0]}
        remote_ts = {networks[1]}
        esp_proposals = aes128-sha256
    }} }}
}} }}
secrets {{ ike {{ secret = only-for-this-test }} }}
"""


@dataclass
class Gateways:
    nodes: tuple

    def shell(self, end, script, stdin=""):
        return self.nodes[end].tools.run(["sh", "-ec", script], stdin=stdin.encode(), timeout=300).text

    @contextlib.contextmanager
    def route_based(self, algorithm="aead 'rfc4106(gcm(aes))' 0x{key} 128"):
        """A VTI with keys set by hand. It yields the key."""
        key = secrets.token_hex(36)
        try:
            for end in (0, 1):
                own, far = OUTER[end], OUTER[1 - end]
                script = [f"ip link add own0 up mtu 1400 type vti local {own} remote {far} key 7"]
                script.append(f"ip route add {NETWORKS[1 - end]} dev own0")
                for way, a, b in (("out", own, far), ("in", far, own)):
                    sa, mode = f"src {a} dst {b} proto esp", "reqid 7 mode tunnel"
                    spi = 0x1000 + OUTER.index(a)
                    script.append(f"ip xfrm state add {sa} spi {spi} {mode} {algorithm.format(key=key)}")
                    script.append(f"ip xfrm policy add dir {way} {EVERYTHING} mark 7 tmpl {sa} {mode}")
                self.shell(end, "\n".join(script))
            yield key
        finally:
            for end in (0, 1):
                self.shell(end, "ip xfrm policy flush; ip xfrm state flush; ip link delete own0 || :")

    @contextlib.contextmanager
    def policy_based(self, plugins=""):
        """By a strongSwan of the owner's."""
        with contextlib.ExitStack() as running:
            for end, node in enumerate(self.nodes):
                charon = running.enter_context(Service(node.tools, ["sh", "-c", _CHARON, "sh", plugins]))
                charon.wait_for("worker threads", 120)
                order = -1 if end else 1
                settings = _SWANCTL.format(outer=OUTER[::order], networks=NETWORKS[::order])
                self.swanctl(end, "--load-all --file /run/swanctl.conf", settings)
            self.swanctl(0, "--initiate --child own")
            yield

    def swanctl(self, end, words, settings=""):
        script = f"cat > /run/swanctl.conf; STRONGSWAN_CONF=/run/own.conf swanctl {words}"
        return self.shell(end, script, settings)

    def rekey(self):
        """Returns when the old SAs are gone."""
        old = set(self._spis())
        self.swanctl(0, "--rekey --child own")
        while old <= set(self._spis()):
            time.sleep(0.2)

    def _spis(self):
        return self.shell(0, "ip xfrm state list nokeys | grep -o 'spi 0x[0-9a-f]*'").splitlines()


def install_swanctl(folder):
    """In this folder, as if the machines had it installed."""
    path = folder / "swanctl"
    path.write_text(
        f'#!/bin/sh\nSTRONGSWAN_CONF=/run/own.conf exec chroot {strongswan.root()} swanctl "$@"\n'
    )
    path.chmod(0o755)


def measure(topology, **options):
    """The scenario `existing`, with the two gateways as the user's machines."""
    hosts = {name: node.host for name, node in zip("ab", topology.gateways, strict=True)}
    ends = {f"end_{name}": {"machine": name, "inner": INNER[end]} for end, name in enumerate("ab")}
    lab = Lab(machine={name: {} for name in hosts}, testbed={"vpn": {**ends, "line_rate": "10Mbit/s"}})
    options = {"seconds": 1, "trials": 1, "load": "1Mbit/s", **options}
    job = measurements.plan("tunnel", lab, scenarios=["existing"], testbeds=["vpn"], **options)
    testbed = Existing("vpn", lab, lambda name, _: contextlib.nullcontext(hosts[name]))
    return Measured(list(alternation.measure(replace(job, testbeds=[testbed]), 1)))
