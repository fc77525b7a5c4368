"""strongSwan's control protocol, vici, and the SAs that it lists."""

import contextlib
import functools
import select
import time
from collections.abc import Iterator
from typing import Any

from vici.exception import CommandException, DeserializationException, SessionException
from vici.protocol import Message, Packet

from pqlab.ipsec.daemons.base import HANDSHAKE_SECONDS, ChildSa, IkeError, IkeSa, RefusalError
from pqlab.model.records import Facts

SECONDS = HANDSHAKE_SECONDS + 10  # for an answer
_FIELDS = {"integrity": "integ-alg", "prf": "prf-alg", "exchange": "dh-group", "esn": "esn"}


class Pipeline:
    """Requests that go without waiting for their answers, and the events that follow from them."""

    def __init__(self, transport: Any) -> None:
        self._transport = transport
        self._unanswered = 0

    @property
    def has_more(self) -> bool:
        """Whether an answer is owed, or a message waits to be read."""
        return bool(self._unanswered) or self._is_readable(0)

    def send(self, command: str, message: Facts) -> None:
        self._transport.send(Packet.request(command, Message.serialize(message)))
        self._unanswered += 1

    def next_event(self, timeout: float) -> bool:
        """False after this long a silence. An event is not parsed, which would slow the set-ups."""
        while self._is_readable(timeout):
            if self._transport.receive()[0] == Packet.EVENT:
                return True
            self._unanswered -= 1
        return False

    def drain(self) -> None:
        while self._unanswered:
            if self._transport.receive()[0] != Packet.EVENT:
                self._unanswered -= 1

    def _is_readable(self, timeout: float) -> bool:
        poll = select.poll()
        poll.register(self._transport.socket, select.POLLIN)
        return bool(poll.poll(timeout * 1000))


class Vici:
    """vici's messages as text, and its errors as ours."""

    def __init__(self, where: str, session: Any) -> None:
        self.where, self._session = where, session

    @functools.cached_property
    def round_trip(self) -> float:
        """The seconds of a request's own way to the daemon and back."""
        started = time.monotonic()
        self.request("version")
        return time.monotonic() - started

    def request(self, command: str, message: Facts | None = None) -> Any:
        with self._explained(command):
            return _text(self._session.request(command, message))

    def stream(self, command: str, event: str, message: Facts) -> Iterator[Any]:
        with self._explained(command):
            for item in self._session.streamed_request(command, event, message):
                yield _text(item)

    @contextlib.contextmanager
    def awaiting(self, event: str) -> Iterator[None]:
        """The block ends when the event has come. Ask for it inside, on another connection."""
        with self._explained(event):
            self._session._register_unregister(event, True)  # `listen` registers only once it waits.
            yield
            self._session.transport.receive(SECONDS / 3)
            self._session._register_unregister(event, False)

    @contextlib.contextmanager
    def pipelined(self, event: str) -> Iterator[Pipeline]:
        with self._explained(event):
            self._session._register_unregister(event, True)
            yield (pipeline := Pipeline(self._session.transport))
            pipeline.drain()
            self._session._register_unregister(event, False)

    @contextlib.contextmanager
    def _explained(self, command: str) -> Iterator[None]:
        try:
            yield
        except CommandException as error:
            cause = str(error).removeprefix("Command failed: ")
            raise RefusalError(f"strongSwan on {self.where} refused {command}: {cause}.") from None
        except TimeoutError:
            raise IkeError(f"strongSwan on {self.where} did not complete {command} in time.") from None
        except (OSError, SessionException, DeserializationException) as error:
            raise IkeError(f"strongSwan on {self.where} is gone, at {command}: {error}.") from None


def _text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_text(item) for item in value]
    return value.decode(errors="replace")


def ike_sa(sa: Facts) -> IkeSa | None:
    """None unless it can carry traffic."""
    installed = [child_sa(child) for child in sa["child-sas"].values() if child["state"] == "INSTALLED"]
    if sa["state"] != "ESTABLISHED" or not installed:
        return None
    spi = int(sa["initiator-spi"], 16)
    return IkeSa(int(sa["uniqueid"]), spi, algorithms_of(sa), sa.get("ppk") == "yes", installed[0], sa)


def child_sa(sa: Facts) -> ChildSa:
    spis = int(sa["spi-in"], 16), int(sa["spi-out"], 16)
    sent, received = int(sa["bytes-out"]), int(sa["bytes-in"])
    return ChildSa(int(sa["uniqueid"]), spis, algorithms_of(sa), sa.get("encap") == "yes", sent, received)


def algorithms_of(sa: Facts) -> dict[str, str]:
    size = f"-{sa['encr-keysize']}" if "encr-keysize" in sa else ""
    fields = _FIELDS | {f"ake{number}": f"ake{number}" for number in range(1, 8)}
    return {"cipher": sa["encr-alg"] + size} | {kind: sa[key] for kind, key in fields.items() if key in sa}
