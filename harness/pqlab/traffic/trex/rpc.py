"""TRex's JSON-RPC 2.0, on a ZeroMQ socket."""

import contextlib
import itertools
import json
import time
from collections.abc import Callable
from typing import Any

import zmq

from pqlab.traffic.base import LoadError

DEFAULT_PORT = 4501
SECONDS = 10
_API = {"name": "STL", "major": 5, "minor": 1}
_BUSY, _IN_PROGRESS = -32001, -32002


class TrexError(LoadError):
    """The server refused a request."""


class SilentError(LoadError):
    """The server did not answer."""


class Rpc(contextlib.AbstractContextManager["Rpc"]):
    """Use it in a `with`. It connects from the network namespace of the thread that makes it."""

    def __init__(self, server: str, record: Callable[[bytes], object]) -> None:
        """`record` is given each exchange, as a line of JSON."""
        self.server = server if ":" in server else f"{server}:{DEFAULT_PORT}"
        self._record, self._ids = record, itertools.count(1)
        self._session: dict[str, str] = {}
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.REQ)
        # So that ports can still be released after a request that was interrupted, or never answered.
        self._socket.req_relaxed = self._socket.req_correlate = 1
        self._socket.immediate = 1  # Nothing is queued, to reach a server that comes back later.
        self._socket.connect(f"tcp://{self.server}")

    def __exit__(self, *_: object) -> None:
        self._context.destroy(linger=0)

    def greet(self, timeout: float = SECONDS) -> None:
        self._session = {"api_h": self._ask("api_sync_v2", _API, timeout)["api_h"]}

    def call(self, method: str, **params: object) -> Any:
        return self._ask(method, params, SECONDS)

    def _ask(self, method: str, params: dict[str, Any], timeout: float) -> Any:
        deadline, asked = time.monotonic() + timeout, method
        while "error" in (reply := self._exchange(method, params, timeout)):
            error = reply["error"]
            cause = " ".join(str(error.get("specific_err") or error.get("message")).split()).rstrip(".")
            if error.get("code") not in (_BUSY, _IN_PROGRESS):
                printable = "".join(filter(str.isprintable, cause))
                raise TrexError(f"TRex at {self.server} refused {asked}: {printable}.")
            if time.monotonic() > deadline:
                raise SilentError(f"TRex at {self.server} was still busy with {asked} after {timeout:g} s.")
            if error["code"] == _IN_PROGRESS:  # It has taken the request, and gives a ticket for the result.
                method, params = "get_async_results", {"ticket_id": int(cause)}
            time.sleep(0.05)
        return reply["result"]

    def _exchange(self, method: str, params: dict[str, Any], timeout: float) -> dict[str, Any]:
        request = {
            "jsonrpc": "2.0",
            "id": next(self._ids),
            "method": method,
            "params": params | self._session,
        }
        self._socket.sndtimeo = self._socket.rcvtimeo = round(timeout * 1000)
        try:
            self._socket.send_json(request)
            reply = self._socket.recv_json()
        except zmq.Again:
            problem = f"TRex at {self.server} gave no answer to {method} in {timeout:g} s."
            raise SilentError(problem, "Is it running there, as `t-rex-64 -i`?") from None
        except ValueError:
            reply = None
        if not isinstance(reply, dict) or not reply.keys() & {"result", "error"}:
            raise TrexError(f"what answers at {self.server} is not TRex.")
        self._record(json.dumps({"request": request, "reply": reply}).encode() + b"\n")
        return reply
