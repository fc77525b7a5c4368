"""JSON over HTTPS: a client, and a server on loopback for the stand-ins."""

import contextlib
import http.client
import json
import ssl
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from pqlab.keys.base import KeySourceError
from pqlab.keys.certificates import LOOPBACK

_MAX_BYTES = 8 << 20  # Classic McEliece's public key has over a megabyte.
_POLL_SECONDS = 0.1


class RefusedError(KeySourceError):
    """An answer other than 200. A server's handler raises it to give one."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """One connection, kept open. It goes straight to the server, never through a proxy."""

    def __init__(self, name: str, url: str, context: ssl.SSLContext, timeout: float) -> None:
        self.name = name
        try:
            parts = urlsplit(url)
            self._connection = http.client.HTTPSConnection(parts.netloc, timeout=timeout, context=context)
        except (ValueError, http.client.InvalidURL) as error:
            raise KeySourceError(f"{name} has no valid URL: {error}.") from None
        self._prefix = parts.path.rstrip("/")

    def close(self) -> None:
        self._connection.close()

    def call(self, path: str, body: object = None) -> Any:
        """GET, or with a body POST."""
        is_reused = self._connection.sock is not None
        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        try:
            self._connection.request("POST" if data else "GET", self._prefix + path, data, headers)
            response = self._connection.getresponse()
            text = response.read(_MAX_BYTES)
        except (OSError, http.client.HTTPException) as error:
            self.close()
            if is_reused and isinstance(error, ConnectionError | ssl.SSLEOFError):
                return self.call(path, body)  # Servers close a connection that was idle.
            cause = error if isinstance(error, OSError) else "its answer is not HTTP"
            raise KeySourceError(f"{self.name} does not answer: {cause}.") from None
        try:
            answer = json.loads(text)
        except (ValueError, RecursionError):
            answer = None
        if response.status != 200:
            said = answer.get("message", "") if isinstance(answer, dict) else ""
            message = f"{self.name} answered {response.status} {said!s:.200}"
            raise RefusedError(response.status, message.strip())
        return answer


@dataclass(frozen=True)
class Request:
    path: str
    body: Any
    caller: str | None  # the common name in the client's certificate


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, *_: object, **__: object) -> None:
        """The client sees its connection end, and says so."""


@contextlib.contextmanager
def serve(context: ssl.SSLContext, answer: Callable[[Request], object]) -> Iterator[str]:
    """Yields its URL. `answer` is given one request at a time."""
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            subject = (self.connection.getpeercert() or {}).get("subject", ())
            caller = dict(pair for part in subject for pair in part).get("commonName")
            try:
                text = self.rfile.read(min(int(self.headers["Content-Length"] or 0), _MAX_BYTES))
                with lock:
                    status, reply = 200, answer(Request(self.path, json.loads(text or "{}"), caller))
            except RefusedError as error:
                status, reply = error.status, {"message": str(error)}
            except (ValueError, LookupError, TypeError, AttributeError):
                status, reply = 400, {"message": "the request is malformed"}
            data = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST

        def log_message(self, *_: object, **__: object) -> None:
            pass

    with _Server((LOOPBACK, 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        try:
            yield f"https://{LOOPBACK}:{server.server_address[1]}"
        finally:
            server.shutdown()
