"""Thousands of tunnels through vici. Requests go without waiting, so that pqlab is not what sets the pace."""

import contextlib
import re
import time
from collections.abc import Callable, Sequence

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from pqlab.hosts.service import Service
from pqlab.ipsec.daemons.base import HANDSHAKE_SECONDS, RefusalError
from pqlab.ipsec.daemons.bulk import BulkControl, Burst, HeldTunnel, Setbacks
from pqlab.ipsec.daemons.vici_session import Vici, ike_sa
from pqlab.model.records import Facts

# The daemon searches its connections, and then one's children, from end to end for each that it initiates.
_CONNECTIONS = 256
_QUIET_SECONDS = 0.5
_AT_ONCE = {"timeout": -1}  # The daemon answers without waiting for the peer.
_RETRANSMISSION = re.compile(rb"\] retransmit \d+ of request")


class StrongSwanBulk(BulkControl):
    def __init__(self, name: str, settings: Facts, connect: Callable[[], Vici], service: Service) -> None:
        """`settings` are those with which the connection of this name was loaded."""
        self._name, self._settings, self._service = name, settings, service
        self._session, self._pipeline = connect(), connect()
        self._names = [name]
        self._tunnels: list[Facts] = []  # the request that initiates each
        self._initiated = 0
        self._tries_before = self._tries()

    def accept(self, network: str) -> None:
        child = self._settings["children"][self._name]
        wider = {**child, "remote_ts": [*child["remote_ts"], network]}
        self._session.request("load-conn", {self._name: {**self._settings, "children": {self._name: wider}}})

    def add(self, addresses: Sequence[str], certificates: Sequence[x509.Certificate]) -> None:
        child = self._settings["children"][self._name]
        names = [f"{self._name}-{number}" for number in range(min(len(addresses), _CONNECTIONS))]
        for number, name in enumerate(names):
            own = addresses[number :: len(names)]
            children = {f"t{place}": {**child, "local_ts": [address]} for place, address in enumerate(own)}
            local = dict(self._settings["local"])
            if certificates:
                local["certs"] = [certificates[number % len(certificates)].public_bytes(Encoding.DER)]
            settings = {**self._settings, "local": local, "children": children}
            self._session.request("load-conn", {name: settings})
        self._names += names
        for number in range(len(addresses)):
            place, connection = divmod(number, len(names))
            self._tunnels.append({"ike": names[connection], "child": f"t{place}", **_AT_ONCE})

    def set_up(self, concurrency: int, part: slice) -> Burst:
        """No event tells of a failure. So after a silence, it asks how many are still under way."""
        asked = self._tunnels[part]
        waiting, under_way, done = asked[::-1], 0, 0
        self._initiated += len(asked)
        with self._pipeline.pipelined("child-updown") as pipeline:
            own, start = time.thread_time(), time.monotonic()
            last, steady = start, None
            while (waiting or under_way) and time.monotonic() < last + HANDSHAKE_SECONDS:
                while waiting and under_way < concurrency:
                    pipeline.send("initiate", waiting.pop())
                    under_way += 1
                if pipeline.next_event(_QUIET_SECONDS):
                    done, under_way, last = done + 1, max(under_way - 1, 0), time.monotonic()
                    continue
                if done and not steady:
                    steady = Burst(done, done, start, last, time.thread_time() - own)
                if self._has_given_up() and not pipeline.has_more:
                    under_way = 0
                    if not done:  # The rest would fail likewise.
                        break
            return Burst(len(asked), done, start, last, time.thread_time() - own, steady)

    def rekey_all(self) -> Burst:
        with self._pipeline.pipelined("child-rekey") as pipeline:
            own, start = time.thread_time(), time.monotonic()
            asked = int(self._session.request("rekey", {"child": self._name})["matches"])
            done, last = 0, start
            while done < asked and pipeline.next_event(HANDSHAKE_SECONDS):
                done, last = done + 1, time.monotonic()
            return Burst(asked, done, start, last, time.thread_time() - own)

    def drop_all(self) -> None:
        for name in self._names:
            with contextlib.suppress(RefusalError):  # It has none, or the peer has just deleted one.
                self._session.request("terminate", {"ike": name, "force": "yes", **_AT_ONCE})
        self._session.request("flush-certs")

    def is_idle(self) -> bool:
        return not any(int(jobs) for jobs in self._session.request("stats")["queues"].values())

    def held(self) -> list[HeldTunnel]:
        ours, found = set(self._names), []
        for listed in self._session.stream("list-sas", "list-sa", {}):
            for name in listed.keys() & ours:
                if sa := ike_sa(listed[name]):
                    children = listed[name]["child-sas"].values()
                    child = next(each for each in children if int(each["uniqueid"]) == sa.child.id)
                    is_settled = sum(each["state"] != "DELETED" for each in children) == 1
                    found.append(HeldTunnel(sa, int(child["packets-in"]), is_settled))
        return found

    def setbacks(self) -> Setbacks:
        cookies = max(self._tries() - self._tries_before - self._initiated, 0)
        return Setbacks(cookies, len(_RETRANSMISSION.findall(self._service.stderr)))

    def _tries(self) -> int:
        """It initiates an SA again for a cookie, or for another key exchange. Only the second is logged."""
        log = self._service.stderr
        return log.count(b"] initiating IKE_SA ") - log.count(b"] peer didn't accept ")

    def _has_given_up(self) -> bool:
        stats = self._session.request("stats")
        is_busy = any(int(jobs) for jobs in stats["queues"].values())
        return not is_busy and not int(stats["ikesas"]["half-open"])
