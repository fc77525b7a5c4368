"""strongSwan's daemon on one host, driven through vici. Keys travel only over its socket."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, Self

import vici
from vici.exception import CommandException, DeserializationException, SessionException

from pqlab.hosts.base import Host
from pqlab.hosts.service import Service
from pqlab.ipsec.planes.base import DataPlane
from pqlab.model.errors import PqlabError

ROUTING_TABLE = 219  # where the daemon puts routes of its own; a machine's own strongSwan has 220
SECONDS = 60
_CONFIG, _SOCKET = "/run/pqlab-strongswan.conf", "/run/pqlab.vici"
_PLUGINS = "random nonce openssl aes ccm ctr gcm xcbc cmac hmac kdf ml pem pkcs1 pkcs8 x509 pubkey"
_START = f'printf %s "$1" > {_CONFIG} && rm -f /run/charon.pid && shift && exec "$@"'


class CharonError(PqlabError):
    """The daemon refused a request, or is gone."""


def _config(plane: DataPlane, fragment_size: int) -> str:
    # Level 1 of the log names no key. Retransmission is left at its defaults, as it sets a handshake's
    # time under loss; the guards against floods are off, as they would set the rate of set-ups.
    return f"""charon {{
        load = {_PLUGINS} {" ".join(plane.plugins)} socket-default vici
        install_routes = no
        routing_table = {ROUTING_TABLE}
        routing_table_prio = {ROUTING_TABLE}
        reuse_ikesa = no
        dos_protection = no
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


class Charon:
    """Use it in a `with`. When it stops, it takes its own SAs, policies and routes away."""

    def __init__(self, tools: Host, plane: DataPlane, fragment_size: int) -> None:
        self.tools = tools
        argv = ["sh", "-c", _START, "charon", _config(plane, fragment_size)]
        argv += [*plane.launcher, "/usr/lib/ipsec/charon"]
        self.service = Service(tools, argv, env={"STRONGSWAN_CONF": _CONFIG})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.service.__exit__()

    @contextlib.contextmanager
    def connect(self) -> Iterator["Vici"]:
        """A connection, for one thread at a time."""
        self.service.wait_for("worker threads", 10)
        with self.tools.connect(_SOCKET, timeout=SECONDS) as socket:
            socket.settimeout(SECONDS)
            yield Vici(self.tools.name, vici.Session(socket))


class Vici:
    """vici's messages as text, and its errors as ours."""

    def __init__(self, where: str, session: Any) -> None:
        self.where, self._session = where, session

    def request(self, command: str, message: Mapping[str, Any] | None = None) -> Any:
        with self._explained(command):
            return _text(self._session.request(command, message))

    def stream(self, command: str, event: str, message: Mapping[str, Any]) -> Iterator[Any]:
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
    def _explained(self, command: str) -> Iterator[None]:
        try:
            yield
        except CommandException as error:
            cause = str(error).removeprefix("Command failed: ")
            raise CharonError(f"strongSwan on {self.where} refused {command}: {cause}.") from None
        except TimeoutError:
            raise CharonError(f"strongSwan on {self.where} did not complete {command} in time.") from None
        except (OSError, SessionException, DeserializationException) as error:
            raise CharonError(f"strongSwan on {self.where} is gone, at {command}: {error}.") from None


def _text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_text(item) for item in value]
    return value.decode(errors="replace")
