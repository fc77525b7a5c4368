"""A stand-in for split-trust symmetric key agreement. docs/keys.md has the protocol.

The broker and the two endpoints all run on the controller, and talk over TLS on its loopback.
"""

import contextlib
import hmac
import secrets
from collections.abc import Mapping, Sequence

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.keywrap import aes_key_unwrap, aes_key_wrap

from pqlab.builds import platform
from pqlab.config.keys import Ppk
from pqlab.hosts.base import Host
from pqlab.keys import certificates, https
from pqlab.keys.base import KEY_BYTES, KeyPair, KeySource
from pqlab.keys.derivation import derive
from pqlab.keys.https import Client, RefusedError, Request
from pqlab.keys.pqc import Pqc

_LIBRARY = "pqclean:portable"  # It compiles in seconds, and a registration's speed does not matter.


class Ratchet:
    """An authentication key that is used once. The next cannot be turned back into it."""

    def __init__(self, master_key: bytes) -> None:
        self._key = derive("broker first key", master_key)

    def proof(self, *request: str) -> str:
        return derive("broker proof", self._key, *(part.encode() for part in request)).hex()

    def advance(self) -> bytes:
        """Returns the key of the session that has just been authenticated."""
        session, self._key = derive("broker session", self._key), derive("broker ratchet", self._key)
        return session


class Broker:
    """It never sees what the endpoints share with each other, so it cannot compute their key."""

    def __init__(self, pqc: Pqc) -> None:
        self._pqc = pqc
        self._root = secrets.token_bytes(KEY_BYTES)  # A real one has this in an HSM.
        self._ratchets: dict[str, Ratchet] = {}

    def answer(self, request: Request) -> object:
        if request.path == "/register":
            return self._register(**request.body)
        return self._intermediate(**request.body)

    def _register(self, name: str, public_keys: Mapping[str, str]) -> object:
        if name in self._ratchets:
            raise RefusedError(401, "that endpoint has registered already")
        master_key = secrets.token_bytes(KEY_BYTES)
        sealed = {kem: self._pqc.encaps(kem, bytes.fromhex(key)) for kem, key in public_keys.items()}
        wrapping = derive("broker registration", *(secret for _, secret in sealed.values()))
        self._ratchets[name] = Ratchet(master_key)
        return {
            "ciphertexts": {kem: ciphertext.hex() for kem, (ciphertext, _) in sealed.items()},
            "master_key": aes_key_wrap(wrapping, master_key).hex(),
        }

    def _intermediate(self, name: str, peer: str, agreement: str, proof: str) -> object:
        ratchet = self._ratchets.get(name)
        if not ratchet or not hmac.compare_digest(proof, ratchet.proof(name, peer, agreement)):
            raise RefusedError(401, "the authentication failed")
        names = [part.encode() for part in (*sorted([name, peer]), agreement)]
        intermediate = derive("broker intermediate", self._root, *names)
        return {"key": aes_key_wrap(ratchet.advance(), intermediate).hex()}


class BrokerEndpoint:
    def __init__(self, name: str, broker: Client, pqc: Pqc, kems: Sequence[str]) -> None:
        """Registers it. The master key is safe while any one of the KEMs is, or TLS."""
        self._name, self._broker = name, broker
        pairs = {kem: pqc.keygen(kem) for kem in kems}
        public_keys = {kem: public.hex() for kem, (public, _) in pairs.items()}
        reply = broker.call("/register", {"name": name, "public_keys": public_keys})
        shared = [
            pqc.decaps(kem, secret, bytes.fromhex(reply["ciphertexts"][kem]))
            for kem, (_, secret) in pairs.items()
        ]
        wrapped = bytes.fromhex(reply["master_key"])
        self._ratchet = Ratchet(aes_key_unwrap(derive("broker registration", *shared), wrapped))

    def agree(self, peer: str, agreement: str, shared_secret: bytes) -> bytes:
        request = {"name": self._name, "peer": peer, "agreement": agreement}
        proof = self._ratchet.proof(*request.values())
        reply = self._broker.call("/intermediate", request | {"proof": proof})
        intermediate = aes_key_unwrap(self._ratchet.advance(), bytes.fromhex(reply["key"]))
        return derive("broker key", intermediate, shared_secret)


class BrokerKeys(KeySource):
    caveat = "its keys come from pqlab's stand-in for a key broker, which is for measurement only."

    def __init__(self, settings: Ppk, ends: Sequence[Host], lasting: contextlib.ExitStack) -> None:
        super().__init__(settings, ends, lasting)
        identity = certificates.issue(certificates.LOOPBACK)
        with contextlib.ExitStack() as registering:
            pqc = Pqc(_LIBRARY, platform.local(), settings.kems, registering)
            server = https.serve(certificates.context(identity, None, server=True), Broker(pqc).answer)
            url, context = lasting.enter_context(server), certificates.context(None, identity)
            clients = {end: Client("the key broker", url, context, settings.timeout) for end in "ab"}
            self._a, self._b = (
                BrokerEndpoint(end, lasting.enter_context(contextlib.closing(client)), pqc, settings.kems)
                for end, client in clients.items()
            )

    def key(self, index: int) -> KeyPair:
        a, b = X25519PrivateKey.generate(), X25519PrivateKey.generate()
        return KeyPair(
            self._a.agree("b", str(index), a.exchange(b.public_key())),
            self._b.agree("a", str(index), b.exchange(a.public_key())),
        )
