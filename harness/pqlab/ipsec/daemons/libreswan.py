"""Libreswan's daemon on one host, driven through whack. Keys travel on standard input, into our own /run."""

import contextlib
import re
import time
from collections.abc import Sequence
from datetime import datetime

from pqlab.builds.roots import daemons
from pqlab.config import proposals
from pqlab.hosts.process import Completed
from pqlab.hosts.service import Service
from pqlab.ipsec.daemons import base, installation
from pqlab.ipsec.daemons.base import ChildSa, Connection, ConnectionStatus, IkeDaemon, IkeError, IkeSa
from pqlab.ipsec.daemons.installation import DaemonSpec, Installation
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.testbeds.base import Node
from pqlab.model.errors import UnavailableError

_PROGRAMS, _FOLDER = "/usr/libexec/ipsec", "/run/pluto"
_SECONDS = base.HANDSHAKE_SECONDS + 20
_SETUP = f"""config setup
    nssdir={_FOLDER}/nss
    secretsfile={_FOLDER}/secrets
    dumpdir={_FOLDER}
    dnssec-enable=no
    audit-log=no
    uniqueids=no
"""
_START = f"""
set -e
umask 077; ulimit -c 0
rm -rf {_FOLDER}; mkdir -p {_FOLDER}/nss
certutil -N --empty-password -d sql:{_FOLDER}/nss
printf %s "$1" > {_FOLDER}/setup.conf; : > {_FOLDER}/secrets
exec "$0" --config {_FOLDER}/setup.conf --nofork --stderrlog
"""
_LOAD = f"""
set -e
cat >> {_FOLDER}/secrets; printf %s "$1" > {_FOLDER}/$0.conf
{_PROGRAMS}/whack --listen
exec {_PROGRAMS}/addconn --config {_FOLDER}/$0.conf "$0"
"""
# Libreswan's names, where they are not strongSwan's.
_NAMES = {"ECP_256": "DH19", "ECP_384": "DH20", "ECP_521": "DH21", "CURVE_25519": "DH31"}
_NAMES |= {f"MODP_{bits}": f"MODP{bits}" for bits in (1536, 2048, 3072, 4096, 6144, 8192)}
_NAMES |= {"PRF_AES128_XCBC": "AES_XCBC", "PRF_AES128_CMAC": "AES_CMAC"}
_NAMES |= {f"PRF_HMAC_{name}": f"HMAC_{name}" for name in ("SHA1", "SHA2_256", "SHA2_384", "SHA2_512")}
_OURS = {theirs: ours for ours, theirs in _NAMES.items()}
_TELLING = ("fail", "error", "reject", "no proposal", "no_proposal", "no matching", "timeout", "insist")
_LINE = re.compile(r'^\w+ +\d+ ([\d:.]+): "([^"]+)" #(\d+): (.*)\n', re.MULTILINE)
_IKE = re.compile(r"\{cipher=(\S+) integ=(\S+) prf=(\S+) group=(\w+)\}")
_ESP = re.compile(r"\{ESP(inUDP)?(/ESN)?\S*=>0x(\w+) <0x(\w+) xfrm=([\w-]+)")
_PPK = re.compile(r"PPK AUTH calculated|PPK used in (IKE_INTERMEDIATE)")


class Libreswan(IkeDaemon):
    process = "pluto"
    has_parallel_sas = False

    @classmethod
    def install(cls, spec: DaemonSpec, node: Node, plane: DataPlane) -> Installation:
        if not plane.in_kernel:
            problem = f"Libreswan needs the kernel's ESP, which {node.name} lacks."
            raise UnavailableError(problem, "Try --testbed guest.")
        root = daemons.libreswan(installation.machine_of(node))
        host = installation.tools_of(node).in_root(installation.brought(node, root))
        package = daemons.package_version(root, "libreswan")
        version = package.partition("-")[0]
        return Installation(spec, node.tools, host, f"{_PROGRAMS}/pluto", version, facts={"package": package})

    @classmethod
    def lacks(cls, installed: Installation, span: Span, end: int) -> str | None:
        layer = span.layer
        if layer.swanctl:
            return "cannot load a swanctl.conf"
        ike, esp = _proposals(span)
        for kind, name in [*ike.items(), *esp.items()]:
            if kind.startswith("ake") or (kind == "exchange" and name not in _NAMES):
                return f"has no {name}" if name not in _NAMES else "has no further key exchanges (RFC 9370)"
        if "integrity" in ike and not ike["integrity"].startswith(_NAMES.get(ike.get("prf", ""), "")):
            return "takes IKE's PRF and its integrity algorithm from one hash"
        for is_asked, what in [
            (layer.ppk and layer.ppk.rotate, "the rotation of a PPK"),
            (layer.auth != "psk", "certificates"),
            (layer.left_open("ike") or layer.left_open("esp"), "a choice of proposals"),
            (layer.offload, "hardware offload"),
            (span.is_stacked(end), "two layers on one host"),
        ]:
            if is_asked:
                return f"is not set up by pqlab for {what}"
        return None

    def __init__(
        self, installed: Installation, plane: DataPlane, mtu: int | None, undo: contextlib.ExitStack
    ) -> None:
        """IKE's fragments always fit the smallest MTU."""
        self._host = installed.host
        self._children: dict[str, dict[int, ChildSa]] = {}
        self._require_no_other_tunnel()
        argv = ["sh", "-c", _START, installed.program, _SETUP]
        self.service = undo.enter_context(Service(self._host, argv))
        self.service.wait_for("listening for IKE messages")

    def load(self, name: str, connection: Connection) -> None:
        assert isinstance(connection.credential, bytes)
        owners = " ".join(f"@{identity}" for identity in connection.identities)
        secrets = f"{owners} : PSK 0x{connection.credential.hex()}\n"
        if connection.ppk:
            secrets += f'{owners} : PPKS "{connection.ppk[0]}" 0x{connection.ppk[1].hex()}\n'
        argv = ["sh", "-c", _LOAD, name, _settings(name, connection)]
        done = self._host.run(argv, stdin=secrets.encode(), timeout=_SECONDS, secret=True, check=False)
        if "added IKEv2 connection" not in done.text:
            said = (done.stdout + done.stderr).decode(errors="replace")
            cause = "; ".join(_telling(said.splitlines())) or "it gave no reason"
            kind = UnavailableError if re.search("not (supported|recognized)", cause) else IkeError
            raise kind(f"Libreswan on {self._host.name} refused the connection: {cause}.")
        self._children[name] = {}

    def initiate(self, name: str) -> tuple[float, str | None]:
        """The time is from the daemon's log, which leaves out the start of whack."""
        said = self._whack("--name", name, "--initiate").text
        if "established Child SA" not in said:
            error = IkeError(f"Libreswan on {self._host.name} could not initiate {name}.")
            error.complaints = _telling(said.splitlines())
            raise error
        sa = self.status(name).sas[-1]
        return self._seconds(sa.id, sa.child.id, "established Child SA"), None

    def set_up_many(self, name: str, seconds: float) -> tuple[int, float]:
        raise NotImplementedError

    def status(self, name: str) -> ConnectionStatus:
        listed = self._whack("--showstates").text + self._whack("--trafficstatus").text
        states = re.findall(rf'^#(\d+): "{name}":\d+ (\w+)(?:.*IKE SA #(\d+))?', listed, re.MULTILINE)
        traffic = re.findall(rf'^#(\d+): "{name}",.* inBytes=(\d+), outBytes=(\d+)', listed, re.MULTILINE)
        children = self._children[name]
        for number, received, sent in traffic:
            children[int(number)] = self._child(int(number), int(sent), int(received))
        parents = {int(number) for number, state, _ in states if state.endswith("ESTABLISHED_IKE_SA")}
        carrying = {
            int(parent): children[int(number)]
            for number, state, parent in states
            if state.endswith("ESTABLISHED_CHILD_SA") and int(number) in children and parent
        }
        sas = [self._ike(parent, child) for parent, child in sorted(carrying.items()) if parent in parents]
        return ConnectionStatus(sas, list(children.values()), is_settled=len(states) == 2 and len(sas) == 1)

    def rekey(self, name: str, sa: IkeSa | ChildSa) -> float:
        option, which = ("--rekey-ike", "IKE") if isinstance(sa, IkeSa) else ("--rekey-child", "Child")
        said = self._whack("--name", name, option).text
        if not (new := re.search(rf"#(\d+): initiator (rekeyed {which} SA)", said)):
            cause = "; ".join(_telling(said.splitlines()))
            raise IkeError(f"Libreswan on {self._host.name} did not rekey {name}: {cause}.")
        return self._seconds(int(new[1]), int(new[1]), new[2])

    def terminate(self, name: str, sa: IkeSa) -> None:
        self.status(name)
        self._whack("--deletestate", str(sa.id))

    def complaints(self) -> list[str]:
        log = self.service.stderr.decode(errors="replace")
        return _telling([text for *_, text in _LINE.findall(log)][-10:])

    def _require_no_other_tunnel(self) -> None:
        counts = self._host.run(["sh", "-c", "ip xfrm state count; ip xfrm policy count"], timeout=30).text
        if any(map(int, re.findall(r"\d+", counts))):
            raise UnavailableError(
                f"{self._host.name} has IPsec SAs or policies already, and Libreswan would delete them all.",
                "Take those tunnels down, or use another machine.",
            )

    def _whack(self, *words: str) -> Completed:
        done = self._host.run([f"{_PROGRAMS}/whack", *words], timeout=_SECONDS, check=False)
        if b"not running" in done.stderr or b"failed" in done.stderr:
            raise IkeError(f"Libreswan on {self._host.name} is gone, at whack {words[-1]}.")
        return done

    def _log_of(self, number: int, until: str) -> list[tuple[str, str]]:
        """Each time and line of one SA. The log comes by another way than whack's answer, and may be late."""
        deadline = time.monotonic() + _SECONDS
        while time.monotonic() < deadline:
            log = _LINE.findall(self.service.stderr.decode(errors="replace"))
            lines = [(at, text) for at, _, its, text in log if int(its) == number]
            if any(re.search(until, text) for _, text in lines):
                return lines
            time.sleep(0.01)
        raise IkeError(f"Libreswan on {self._host.name} logged nothing of its SA #{number}.")

    def _seconds(self, first: int, last: int, ending: str) -> float:
        """From the first line of one SA to a line of another."""
        ended = next(at for at, text in self._log_of(last, ending) if ending in text)
        began = self._log_of(first, "")[0][0]
        start, end = (datetime.strptime(at, "%H:%M:%S.%f") for at in (began, ended))
        return (end - start).total_seconds() % 86400

    def _child(self, number: int, sent: int, received: int) -> ChildSa:
        lines = self._log_of(number, _ESP.pattern)
        in_udp, esn, outbound, inbound, suite = next(
            filter(None, (_ESP.search(t) for _, t in lines))
        ).groups()
        kinds = dict(zip(("cipher", "integrity", "exchange"), suite.split("-"), strict=False))
        algorithms = _algorithms(kinds) | ({"esn": "1"} if esn else {})
        return ChildSa(
            number, (int(inbound, 16), int(outbound, 16)), algorithms, bool(in_udp), sent, received
        )

    def _ike(self, number: int, child: ChildSa) -> IkeSa:
        text = "\n".join(line for _, line in self._log_of(number, "(established|rekeyed) IKE SA"))
        suite = _IKE.findall(text)[-1]
        algorithms = _algorithms(dict(zip(("cipher", "integrity", "prf", "exchange"), suite, strict=True)))
        ppk_in = self._ppk_exchange(text)
        report = {"ike": algorithms, "ppk": ppk_in, "esp": child.algorithms, "spis": child.spis}
        # It shows no IKE SPI. Its own number tells one SA from the next as well.
        return IkeSa(number, number, algorithms, bool(ppk_in), child, report, ppk_in == "IKE_INTERMEDIATE")

    def _ppk_exchange(self, log: str) -> str | None:
        """An SA that a rekey made has its keys from the one before it."""
        if before := re.search(r"rekeyed IKE SA #(\d+)", log):
            return self._ppk_exchange("\n".join(line for _, line in self._log_of(int(before[1]), "")))
        used = _PPK.search(log)
        return (used[1] or "IKE_AUTH") if used and "without PPK" not in log else None


def _proposals(span: Span) -> tuple[dict[str, str], dict[str, str]]:
    assert span.layer.ike and span.layer.esp
    return proposals.parse(span.layer.ike, "ike").names(), proposals.parse(span.layer.esp, "esp").names()


def _settings(name: str, connection: Connection) -> str:
    span, end = connection.span, connection.end
    ike, esp = _proposals(span)
    prf = _NAMES.get(ike.get("prf", "")) or ike["integrity"].rpartition("_")[0]
    esp_words = [esp["cipher"].replace("-", "_"), esp.get("integrity"), _NAMES.get(esp.get("exchange", ""))]
    settings = {
        "keyexchange": "ikev2",
        "authby": "secret",
        "ike": f"{ike['cipher'].replace('-', '_')}-{prf}-{_NAMES[ike['exchange']]}",
        "esp": "-".join(filter(None, esp_words)),
        "pfs": "yes" if "exchange" in esp else "no",
        "esn": "yes" if "esn" in esp else "no",
        "encapsulation": "yes" if span.udp else "no",
        "ppk": "insist" if connection.ppk else "no",
        "intermediate": "yes" if span.layer.ppk_exchange == "ike_intermediate" else "no",
        "rekey": "no",  # Keys change when we say, so that every SA's bytes are counted.
        "ikelifetime": "24h",
        "salifetime": "24h",
        "retransmit-timeout": f"{base.HANDSHAKE_SECONDS}s",
        "leftupdown": '""',  # The routes are ours.
    }
    if span.layer.replay_window:
        settings["replay-window"] = str(span.layer.replay_window)
    for side, number in (("left", end), ("right", 1 - end)):
        settings[side] = span.outer.points[number].address
        settings[f"{side}id"] = f"@{connection.identities[number]}"
        inner = span.inner.points[number].address
        settings[f"{side}subnet"] = f"{inner}/{128 if ':' in inner else 32}"
    return f"conn {name}\n" + "".join(f"    {key}={value}\n" for key, value in settings.items())


def _algorithms(logged: dict[str, str]) -> dict[str, str]:
    found = {kind: _OURS.get(name, name) for kind, name in logged.items() if name not in ("n/a", "NONE")}
    return found | {"cipher": re.sub(r"_(128|192|256)$", r"-\1", found["cipher"])}


def _telling(log: Sequence[str]) -> list[str]:
    lines = (re.sub(r'^"[^"]*"( #\d+)?: ', "", line) for line in log if "secrets" not in line)
    return [line for line in lines if any(word in line.lower() for word in _TELLING)]
