"""Agrees a key between two hosts: a TLS session, a signed KEM inside it, and their keys combined by XOR.

OpenSSL runs on the hosts, and so do the signature and the KEM. The controller carries each message between
the two programs of a host; from host to host it goes only through TLS. End A is the client.
"""

import contextlib
import re
import time
from collections.abc import Sequence

from pqlab.config.keys import Tls
from pqlab.hosts.process import Process
from pqlab.ipsec.network.layout import Span
from pqlab.keys import certificates
from pqlab.keys.derivation import derive
from pqlab.keys.pqc import Pqc

_FIRST_PORT = 15300
_SECONDS = 50
# With -quiet, OpenSSL prints what it receives and no more. So its secrets come by the same pipe, as lines.
_OPENSSL = 'openssl "$@" -quiet -keylogfile /dev/stdout | cat'
_LISTENING = 'until ss -Hltn "sport = :$1" | grep -q .; do sleep 0.005; done'
_MESSAGE = b"> "


class TlsExchange:
    def __init__(self, span: Span, settings: Tls, pqc: Sequence[Pqc], undo: contextlib.ExitStack) -> None:
        """Each end has a self-signed certificate, and trusts the other's. The server starts to listen."""
        self._settings, (self._at_client, self._at_server) = settings, pqc
        self._client_host, server_host = (node.tools for node in span.nodes)
        identities = [certificates.issue(f"{end}.layer{span.number}.pqlab.invalid") for end in "ab"]
        own, trusted = (f"/run/pqlab-layer{span.number}-{name}.pem" for name in ("own", "trusted"))
        for node, identity, other in zip(span.nodes, identities, reversed(identities), strict=True):
            for path, pem in [(own, identity.private_pem + identity.public_pem), (trusted, other.public_pem)]:
                write = ["sh", "-c", 'umask 077; cat > "$1"', "sh", path]
                node.tools.run(write, stdin=pem, timeout=_SECONDS, secret=True)
        # OpenSSL's own first choice of group has ML-KEM in it. This key is to be the classical one.
        common = ["-tls1_3", "-groups", "X25519", "-cert", own]
        common += ["-verifyCAfile", trusted, "-verify_return_error"]
        common += ["-no-CAfile", "-no-CApath", "-no-CAstore"]
        port = _FIRST_PORT + span.number
        a, b = (f"[{p.address}]" if ":" in p.address else p.address for p in span.outer.points)
        self._client = ["s_client", *common, "-bind", f"{a}:0", "-connect", f"{b}:{port}", "-nocommands"]
        server = ["s_server", *common, "-accept", f"{b}:{port}", "-Verify", "1", "-num_tickets", "0"]
        started = server_host.start(["sh", "-c", _OPENSSL, "sh", *server], secret=True)
        self._server = undo.enter_context(started).shown_as(server_host.name, ["openssl", "s_server"])
        server_host.run(["sh", "-c", _LISTENING, "sh", str(port)], timeout=_SECONDS)

    def agree(self) -> tuple[bytes, bytes, float]:
        """The key as each end computed it, and the seconds that it took."""
        # Its shell waits, so that the way to the host is no part of the time.
        script = f"echo; read _; {_OPENSSL.replace('-quiet', '-quiet -no_ign_eof')}"
        with self._client_host.start(["sh", "-c", script, "sh", *self._client], secret=True) as client:
            client.shown_as(self._client_host.name, ["openssl", "s_client"]).read_line(_SECONDS)
            started = time.monotonic()
            client.send(b"\n")
            a, b = self._exchange(client, self._server)
            took = time.monotonic() - started
            client.finish(_SECONDS)
        return a, b, took

    def _exchange(self, client: Process, server: Process) -> tuple[bytes, bytes]:
        kem, signature = self._settings.kem, self._settings.signature
        client_secret, server_secret = _exporter_secret(client), _exporter_secret(server)

        verifying_key, signing_key = self._at_server.keygen(signature)
        public_key, secret_key = self._at_server.keygen(kem)
        signed = self._at_server.sign(signature, signing_key, _bound(server_secret, public_key))
        _send(server, verifying_key, public_key, signed)

        verifying_key, public_key, signed = _receive(client)
        self._at_client.verify(signature, verifying_key, _bound(client_secret, public_key), signed)
        ciphertext, client_shared = self._at_client.encaps(kem, public_key)
        _send(client, ciphertext)

        server_shared = self._at_server.decaps(kem, secret_key, *_receive(server))
        return _combine(client_secret, client_shared), _combine(server_secret, server_shared)


def _bound(exporter_secret: bytes, public_key: bytes) -> bytes:
    return derive("tls binding", exporter_secret) + public_key


def _combine(exporter_secret: bytes, shared: bytes) -> bytes:
    tls_key = derive("tls key", exporter_secret, length=len(shared))
    return bytes(x ^ y for x, y in zip(tls_key, shared, strict=True))


def _exporter_secret(session: Process) -> bytes:
    while not (line := session.read_line(_SECONDS)).startswith(b"EXPORTER_SECRET "):
        pass
    return bytes.fromhex(line.split()[-1].decode())


def _send(session: Process, *parts: bytes) -> None:
    """As one line. Escapes make it under 1% longer, where hex would double the bytes on the link."""
    body = b"".join(len(part).to_bytes(3, "big") + part for part in parts)
    session.send(_MESSAGE + body.replace(b"\\", b"\\\\").replace(b"\n", b"\\n") + b"\n")


def _receive(session: Process) -> list[bytes]:
    while not (line := session.read_line(_SECONDS)).startswith(_MESSAGE):
        pass
    body = re.sub(rb"\\(.)", lambda escape: escape[1].replace(b"n", b"\n"), line.removeprefix(_MESSAGE))
    parts = []
    while body:
        end = 3 + int.from_bytes(body[:3], "big")
        parts.append(body[3:end])
        body = body[end:]
    return parts
