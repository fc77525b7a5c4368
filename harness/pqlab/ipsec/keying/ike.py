"""A layer that strongSwan keys, with IKEv2. End A initiates."""

import contextlib
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pqlab.ipsec.daemons import strongswan
from pqlab.ipsec.daemons.strongswan import CharonError, Vici
from pqlab.ipsec.keying import credentials, sas
from pqlab.ipsec.keying.base import Counters, Keying
from pqlab.ipsec.keying.ppks import Ppks
from pqlab.ipsec.keying.sas import Sa
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.outcome import DisprovenError, judged
from pqlab.ipsec.trial.context import TrialContext
from pqlab.keys import SOURCES
from pqlab.model.errors import PqlabError
from pqlab.model.records import Check

_HANDSHAKE_SECONDS = (
    strongswan.SECONDS - 10
)  # room for three retransmissions, which come after 4, 11 and 24 s
_DRAIN_SECONDS = 0.02
_INITIATORS = 4
_FIRST_PRIORITY = 100_000  # A larger number is a lower priority.
_TELLING = ("fail", "error", "unable", "not supported", "giving up", "received no_", "no ppk", "unacceptable")


class IkeKeying(Keying):
    rotation_check = "ppk-rotated"

    def __init__(self, span: Span, lasting: contextlib.ExitStack) -> None:
        super().__init__(span, lasting)
        self._name = f"layer{span.number}"
        self._ppks: Ppks | None = None
        self.clear_at_gateway = bool(span.layer.offload)
        if ppk := span.layer.ppk:
            source = SOURCES[ppk.source](ppk, [node.host for node in span.nodes], lasting)
            self._ppks = Ppks(source, span.number)
            self.period, self.caveat = ppk.rotate, source.caveat

    def prepare(self, context: TrialContext) -> None:
        self._context = context
        self._children: tuple[dict[str, Sa], dict[str, Sa]] = ({}, {})  # each one's last state, at each end
        self._daemons = [context.daemon(node) for node in self.span.nodes]
        self._ends = [context.undo.enter_context(daemon.connect()) for daemon in self._daemons]
        identities = [f"{end}.{self._name}.pqlab.invalid" for end in "ab"]
        rounds = credentials.load(self.span.layer.auth, self._ends, identities)
        self._connections = [self._connection(end) | rounds[end] for end in (0, 1)]
        self._load()

    def up(self) -> float:
        started = time.monotonic()
        self._ends[0].request("version")
        asked = time.monotonic()
        self._initiate(self._ends[0])
        # The request's own way to the daemon and back is no part of the handshake.
        return max(time.monotonic() - asked - (asked - started), 0)

    def inspect(self) -> list[Check]:
        ends, number = self._newest(), self.span.number
        self._context.keep(f"{self._name}.sas.json", json.dumps(ends, indent=1).encode())
        found = f"layer {number}: {sas.describe(ends[0])}"
        checks = [judged("algorithms", sas.algorithm_faults(self.span, ends), found)]
        for node, sa in zip(self.span.nodes, ends, strict=True):
            checks += self._context.planes[node].inspect(sas.children(sa)[0])
        if self._ppks:
            checks.append(judged("ppk-used", sas.ppk_faults(self.span, ends), "both ends report the PPK"))
        if offload := self.span.layer.offload:
            checks.append(judged("offload", self._offload_faults(ends), f"each SA has {offload} offload"))
        return checks

    def counters(self) -> tuple[Counters, Counters]:
        def total(end: int) -> Counters:
            self._list(end)
            children = self._children[end].values()
            return Counters(*(sum(int(c.get(key, 0)) for c in children) for key in ("bytes-out", "bytes-in")))

        return total(0), total(1)

    def spis(self) -> set[int]:
        children = self._children[0].values()
        return {int(child[key], 16) for child in children for key in ("spi-in", "spi-out")}

    def rotate(self) -> None:
        """Reauthenticate. A rekey would succeed without the new PPK, and still report one."""
        old = self._newest()
        self._load()
        started = time.monotonic()
        log = self._initiate(self._ends[0])
        took = time.monotonic() - started
        new = self._newest()
        faults = sas.ppk_faults(self.span, new) + sas.algorithm_faults(self.span, new)
        if any(before["initiator-spi"] == now["initiator-spi"] for before, now in zip(old, new, strict=True)):
            faults.append(f"layer {self.span.number} still has only its old SA")
        if not any(f"using PPK for PPK_ID '{self._ppk_id}'" in line for line in log):
            faults.append(f"layer {self.span.number}'s new SA did not use the PPK {self._ppk_id}")
        if faults:
            raise DisprovenError(self.rotation_check, "; ".join(faults))
        time.sleep(_DRAIN_SECONDS + took / 2)  # The handshake took two round trips, queues included.
        self.counters()
        # The CHILD SA first: B drops that before it answers, but an IKE SA only afterwards. B sends on it to
        # the last, so only the news of its end has all that A received.
        timeout = {"timeout": _HANDSHAKE_SECONDS * 1000}
        child = {"child-id": sas.children(old[0])[0]["uniqueid"]}
        for news in self._ends[0].stream("terminate", "child-updown", child | timeout):
            self._note(0, news.get(self._name, {}))
        self._ends[0].request("terminate", {"ike-id": old[0]["uniqueid"]} | timeout)
        self._await(lambda: all(len(self._list(end)) == 1 for end in (0, 1)), "its old SA is still up")

    def rekey(self) -> float:
        """The CHILD SA, which now has its own key exchange if the proposal names one, then the IKE SA."""
        old, took = self._newest(), 0.0
        child = sas.children(old[0])[0]
        with self._daemons[0].connect() as events:
            for event, which in [
                ("child-rekey", {"child-id": child["uniqueid"]}),
                ("ike-rekey", {"ike-id": old[0]["uniqueid"]}),
            ]:
                self.counters()
                started = time.monotonic()
                with events.awaiting(event):
                    self._ends[0].request("rekey", which)
                took += time.monotonic() - started
                # While the old SA is being deleted, strongSwan would put the next rekey off.
                self._await(self._is_settled, "its rekey did not finish")
        new = self._newest()
        faults = sas.algorithm_faults(self.span, new, rekeyed=True)
        same_child = sas.children(new[0])[0]["spi-in"] == child["spi-in"]
        if same_child or new[0]["initiator-spi"] == old[0]["initiator-spi"]:
            faults.append(f"layer {self.span.number} still has its old SAs after a rekey")
        if faults:
            raise DisprovenError("rekey", "; ".join(faults))
        return took

    def set_up_rate(self, seconds: float) -> float:
        def initiate(end: Vici) -> int:
            count = 0
            while not count or time.monotonic() < started + seconds:
                self._initiate(end, quietly=True)
                count += 1
            return count

        ends = [self._context.undo.enter_context(self._daemons[0].connect()) for _ in range(_INITIATORS)]
        before, started = len(self._list(1)), time.monotonic()
        with ThreadPoolExecutor(_INITIATORS) as pool:
            count = sum(pool.map(initiate, ends))
        took = time.monotonic() - started
        made = sas.established(self._list(1))
        proven = sum(not self._ppks or sa.get("ppk") == "yes" for sa in made) - before
        if proven != count:
            raise DisprovenError("set-ups", f"{count} tunnels were set up, but the responder has {proven}")
        return count / took

    def _connection(self, end: int) -> dict[str, Any]:
        span, layer = self.span, self.span.layer
        entrance = self._context.entrance(span, end, self._context.planes[span.nodes[end]])
        child = {
            "local_ts": [span.inner.points[end].address],
            "remote_ts": [span.inner.points[1 - end].address],
            "esp_proposals": [layer.esp],
            "hw_offload": layer.offload or "no",
            "rekey_time": 0,  # Keys change when we say, so that every SA's bytes are counted.
            **entrance.child,
        }
        return {
            "version": 2,
            "local_addrs": [span.outer.points[end].address],
            "remote_addrs": [span.outer.points[1 - end].address],
            "proposals": [layer.ike],
            "encap": "yes" if span.udp else "no",
            "mobike": "no",  # It could move IKE on to the tunnel.
            "unique": "never",
            "rekey_time": 0,
            "children": {self._name: child},
        }

    def _load(self) -> None:
        """Load the connections, with the next PPK, under a new identity, in place of the last."""
        required = {}
        if self._ppks:
            pair = self._ppks.next()
            self._ppk_id = f"key{self._ppks.index}.{self._name}.pqlab.invalid"
            required = {"ppk_id": self._ppk_id, "ppk_required": "yes"}
            for end, key in zip(self._ends, (pair.a, pair.b), strict=True):
                secret = {"id": f"{self._name}-ppk", "type": "PPK", "data": key, "owners": [self._ppk_id]}
                end.request("load-shared", secret)
            # The responder would send on its new SA before the initiator can have it. At a lower priority,
            # the new one waits until the old one goes. Only the kernel's ESP heeds this.
            self._connections[1]["children"][self._name]["priority"] = _FIRST_PRIORITY + self._ppks.index
        for end, connection in zip(self._ends, self._connections, strict=True):
            end.request("load-conn", {self._name: connection | required})

    def _initiate(self, end: Vici, *, quietly: bool = False) -> list[str]:
        """Returns the daemon's log of it."""
        log = []
        request = {
            "child": self._name,
            "timeout": _HANDSHAKE_SECONDS * 1000,
            "loglevel": -1 if quietly else 1,
        }
        try:
            for line in end.stream("initiate", "control-log", request):
                log.append(line["msg"])
        except CharonError as error:
            log += self._daemons[1].service.stderr.decode(errors="replace").splitlines()[-10:]
            told = [line.rpartition("] ")[2] for line in log if any(w in line.lower() for w in _TELLING)]
            cause = "; ".join(list(dict.fromkeys(told))[:4]) or str(error)
            if self.span.layer.offload and "offload" in cause:
                raise DisprovenError("offload", f"{self.span.no_offload}: {cause}") from None
            raise PqlabError(f"layer {self.span.number} did not come up: {cause}") from None
        return log

    def _list(self, end: int) -> list[Sa]:
        listed = [i[self._name] for i in self._ends[end].stream("list-sas", "list-sa", {"ike": self._name})]
        for sa in listed:
            self._note(end, sa)
        return listed

    def _note(self, end: int, sa: Sa) -> None:
        children = sa.get("child-sas", {}).values()
        self._children[end].update({child["uniqueid"]: child for child in children if "bytes-in" in child})

    def _newest(self) -> list[Sa]:
        ends = [sas.established(self._list(end)) for end in (0, 1)]
        if down := [node.name for node, found in zip(self.span.nodes, ends, strict=True) if not found]:
            raise PqlabError(f"layer {self.span.number} is down on {' and '.join(down)}.")
        return [found[-1] for found in ends]

    def _is_settled(self) -> bool:
        listed = [sa for end in (0, 1) for sa in self._list(end) if sa["state"] != "REKEYED"]
        states = {child["state"] for sa in listed for child in sa["child-sas"].values()}
        return len(listed) == len(sas.established(listed)) == 2 and states <= {"INSTALLED", "DELETED"}

    def _await(self, condition: Callable[[], bool], otherwise: str) -> None:
        deadline = time.monotonic() + _HANDSHAKE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise PqlabError(f"layer {self.span.number}: {otherwise}.")
            time.sleep(0.005)

    def _offload_faults(self, ends: list[Sa]) -> list[str]:
        return [
            f"{self.span.no_offload} on {node.name}, whose data plane is {self._context.planes[node].name}"
            for node, sa in zip(self.span.nodes, ends, strict=True)
            for key in ("spi-in", "spi-out")
            if self._context.planes[node].offload(node.tools, sas.children(sa)[0][key])
            != self.span.layer.offload
        ]
