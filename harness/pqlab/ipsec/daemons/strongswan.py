"""strongSwan's daemon on one host, driven through vici. Keys travel only over its socket."""

import contextlib
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import vici
from cryptography.hazmat.primitives.serialization import Encoding

from pqlab.config import proposals
from pqlab.hosts.service import Service
from pqlab.ipsec.daemons import base, strongswan_sources, swanctl_tool
from pqlab.ipsec.daemons.base import (
    ChildSa,
    Connection,
    ConnectionStatus,
    IkeError,
    IkeSa,
    RefusalError,
)
from pqlab.ipsec.daemons.bulk import BulkControl, BulkDaemon
from pqlab.ipsec.daemons.installation import DaemonSpec, Installation
from pqlab.ipsec.daemons.strongswan_bulk import StrongSwanBulk
from pqlab.ipsec.daemons.vici_session import SECONDS, Vici, child_sa, ike_sa
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.planes import vpp_files
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.testbeds.base import Node
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Facts

_TIMEOUT = {"timeout": base.HANDSHAKE_SECONDS * 1000}
_FRAGMENT_SIZE = 1280  # its default
_INITIATORS = 4
_CONFIG, _SOCKET = "/run/charon.pqlab.conf", "/run/charon.pqlab.vici"  # as Debian's AppArmor profile allows
_PLUGINS = "random nonce openssl aes ccm ctr gcm xcbc cmac hmac kdf ml pem pkcs1 pkcs8 x509 pubkey"
_PLANE_PLUGINS = {
    "kernel": "kernel-netlink",
    "kernel-libipsec": "kernel-libipsec kernel-netlink",
    "vpp": "kernel-vpp",
}
# strongSwan looks among the libraries that it has for a plugin, before it looks in its own folder.
_WITH_VPP = ["env", vpp_files.LIBRARIES, f"LD_PRELOAD={vpp_files.FOLDER}/{vpp_files.PLUGIN}"]
_TELLING = ("fail", "error", "unable", "not supported", "giving up", "received no_", "no ppk", "unacceptable")
_START = f'printf %s "$1" > {_CONFIG} && rm -f /run/charon.pid && shift && exec "$@"'


def _config(plane: DataPlane, fragment_size: int, more_plugins: str) -> str:
    # Level 1 of the log names no key. Retransmission is left at its defaults, as it sets a handshake's
    # time under loss, and so is the number of half-open SAs at which a responder asks for cookies. The
    # limits on one address are off, since all our initiators share one. The table of SAs is a busy gateway's.
    return f"""charon {{
        load = {_PLUGINS} {more_plugins} {_PLANE_PLUGINS[plane.name]} socket-default vici
        install_routes = no
        routing_table = {base.ROUTING_TABLE}
        routing_table_prio = {base.ROUTING_TABLE}
        reuse_ikesa = no
        cookie_threshold_ip = 0
        block_threshold = 1000000
        ikesa_table_size = 4096
        ikesa_table_segments = 16
        fragment_size = {fragment_size}
        plugins {{
            vici {{
                socket = unix://{_SOCKET}
            }}
        }}
        filelog {{
            stderr {{
                default = 1
                enc = 0
                net = 0
                time_format = %T
                time_precision = ms
                flush_line = yes
            }}
        }}
    }}
    """


class StrongSwan(BulkDaemon):
    process = "charon"

    @classmethod
    def install(cls, spec: DaemonSpec, node: Node, plane: DataPlane) -> Installation:
        found = strongswan_sources.locate(spec, node, plane)
        if not spec.source:
            return found
        with contextlib.ExitStack() as undo, strongswan_sources.explained(found):
            session = cls(found, plane, None, undo)._connect()  # Only a running one tells what it has.
            names = frozenset(name for kind in session.request("get-algorithms").values() for name in kind)
            return replace(found, version=session.request("version")["version"], algorithms=names)

    @classmethod
    def lacks(cls, installed: Installation, span: Span, end: int) -> str | None:
        return strongswan_sources.lacks(installed, span.layer, end)

    def __init__(
        self, installed: Installation, plane: DataPlane, mtu: int | None, undo: contextlib.ExitStack
    ) -> None:
        self._tools, self._undo, self._swanctl_host = installed.host, undo, installed.tools
        more_plugins = swanctl_tool.PLUGINS if installed.for_users_files else ""
        self._sessions: dict[str, Vici] = {}
        self._children: dict[str, dict[int, ChildSa]] = defaultdict(dict)
        config = _config(plane, min(mtu or _FRAGMENT_SIZE, _FRAGMENT_SIZE), more_plugins)
        argv = ["sh", "-c", _START, "charon", config]
        argv += [*(_WITH_VPP if plane.name == "vpp" else []), installed.program]
        self.service = undo.enter_context(Service(self._tools, argv, env={"STRONGSWAN_CONF": _CONFIG}))
        self.service.wait_for("worker threads", 10)

    def load(self, name: str, connection: Connection) -> None:
        if connection.swanctl:
            self._sessions[name] = self._connect()
            swanctl_tool.load(self._swanctl_host, _SOCKET, name, connection)
            return
        if name not in self._sessions:
            self._sessions[name] = self._connect()
            _load_credential(self._sessions[name], connection)
        if connection.ppk:
            ppk_id, key = connection.ppk
            secret = {"id": f"{name}-ppk", "type": "PPK", "data": key, "owners": [ppk_id]}
            self._sessions[name].request("load-shared", secret)
        self._sessions[name].request("load-conn", {name: _settings(name, connection)})

    def initiate(self, name: str) -> tuple[float, str | None]:
        round_trip, started = self._sessions[name].round_trip, time.monotonic()
        log = _initiate(self._sessions[name], name, log_level=1)
        took = max(time.monotonic() - started - round_trip, 0)
        used = re.search(r"using PPK for PPK_ID '(.*)'", "\n".join(log))
        return took, used[1] if used else None

    def set_up_many(self, name: str, seconds: float) -> tuple[int, float]:
        def initiate(session: Vici) -> int:
            count = 0
            while not count or time.monotonic() < started + seconds:
                _initiate(session, name, log_level=-1)
                count += 1
            return count

        sessions = [self._connect() for _ in range(_INITIATORS)]
        started = time.monotonic()
        with ThreadPoolExecutor(_INITIATORS) as pool:
            count = sum(pool.map(initiate, sessions))
        return count, time.monotonic() - started

    def status(self, name: str) -> ConnectionStatus:
        listed = [each[name] for each in self._sessions[name].stream("list-sas", "list-sa", {"ike": name})]
        for sa in listed:
            self._note(name, sa)
        current = [sa for sa in listed if sa["state"] != "REKEYED"]  # Those stay listed for some seconds.
        whole = sorted(filter(None, map(ike_sa, current)), key=lambda sa: sa.id)
        states = {child["state"] for sa in current for child in sa["child-sas"].values()}
        is_settled = len(current) == len(whole) == 1 and states <= {"INSTALLED", "DELETED"}
        return ConnectionStatus(whole, list(self._children[name].values()), is_settled)

    def rekey(self, name: str, sa: IkeSa | ChildSa) -> float:
        which = "ike" if isinstance(sa, IkeSa) else "child"
        events, started = self._connect(), time.monotonic()
        with events.awaiting(f"{which}-rekey"):
            self._sessions[name].request("rekey", {f"{which}-id": sa.id})
        return time.monotonic() - started

    def terminate(self, name: str, sa: IkeSa) -> None:
        # The CHILD SA first: the peer drops that before it answers, but an IKE SA only afterwards. The peer
        # sends on it to the last, so only the news of its end has all that we received.
        session = self._sessions[name]
        for news in session.stream("terminate", "child-updown", {"child-id": sa.child.id, **_TIMEOUT}):
            self._note(name, news.get(name, {}))
        session.request("terminate", {"ike-id": sa.id, **_TIMEOUT})

    def bulk(self, name: str, connection: Connection) -> BulkControl:
        return StrongSwanBulk(name, _settings(name, connection), self._connect, self.service)

    def complaints(self) -> list[str]:
        since_its_start = self.service.stderr.decode(errors="replace").partition("worker threads")[2]
        return _telling(since_its_start.splitlines()[-10:])

    def _connect(self) -> Vici:
        socket = self._undo.enter_context(self._tools.connect(_SOCKET, timeout=SECONDS))
        return Vici(self._tools.name, vici.Session(socket))

    def _note(self, name: str, sa: Facts) -> None:
        children = [child_sa(child) for child in sa.get("child-sas", {}).values() if "bytes-in" in child]
        self._children[name].update({child.id: child for child in children})


def _load_credential(session: Vici, connection: Connection) -> None:
    """Each end learns the other's certificate from the handshake."""
    if isinstance(connection.credential, bytes):
        secret = {"type": "IKE", "data": connection.credential, "owners": list(connection.identities)}
        session.request("load-shared", secret)
        return
    own = connection.credential
    try:
        session.request("load-key", {"type": "any", "data": own.private_pem})
        for certificate in (own.root, *own.chain):
            session.request("load-cert", {"type": "X509", "data": certificate.public_bytes(Encoding.DER)})
    except RefusalError as error:
        version = session.request("version")["version"]
        problem = f"strongSwan {version} cannot authenticate with {own.algorithm} certificates."
        raise UnavailableError(f"{problem} {error}") from None


def _settings(name: str, connection: Connection) -> Facts:
    span, end = connection.span, connection.end
    method = "psk" if isinstance(connection.credential, bytes) else "pubkey"
    child = {
        "local_ts": [span.selectors(end)[0]],
        "remote_ts": [span.selectors(end)[1]],
        "esp_proposals": proposals.split(span.layer.offer("esp", end)),
        "hw_offload": span.layer.offload or "no",
        "rekey_time": 0,  # Keys change when we say, so that every SA's bytes are counted.
    }
    if connection.interface_id:
        child["if_id_in"] = child["if_id_out"] = connection.interface_id
    if span.layer.replay_window:
        child["replay_window"] = span.layer.replay_window
    if connection.priority:
        child["priority"] = connection.priority
    settings = {
        "version": 2,
        "local_addrs": [span.outer.points[end].address],
        "remote_addrs": [span.outer.points[1 - end].address],
        "proposals": proposals.split(span.layer.offer("ike", end)),
        "encap": "yes" if span.udp else "no",
        "mobike": "no",  # It could move IKE on to the tunnel.
        "unique": "never",
        "rekey_time": 0,
        "children": {name: child},
        "local": {"auth": method, "id": connection.identities[end]},
        "remote": {"auth": method, "id": connection.identities[1 - end]},
    }
    if connection.ppk:
        settings |= {"ppk_id": connection.ppk[0], "ppk_required": "yes"}
    return settings


def _initiate(session: Vici, name: str, log_level: int) -> list[str]:
    """Returns the daemon's log of it."""
    log, request = [], {"child": name, "loglevel": log_level, **_TIMEOUT}
    try:
        for line in session.stream("initiate", "control-log", request):
            log.append(line["msg"])
    except IkeError as error:
        error.complaints = _telling(log)
        raise
    return log


def _telling(log: Sequence[str]) -> list[str]:
    return [line.rpartition("] ")[2] for line in log if any(word in line.lower() for word in _TELLING)]
