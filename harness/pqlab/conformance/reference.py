"""The classical algorithms and the hybrid, held to the `cryptography` package as the other party."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import cryptography
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, mlkem, padding, rsa, x25519
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_der_public_key

from pqlab.builds.driver import Answer, Value
from pqlab.builds.implementations import Implementation
from pqlab.config import algorithms
from pqlab.conformance import exchange, lattice_keys
from pqlab.conformance.exchange import Specimen
from pqlab.conformance.tally import Tally

Outputs = dict[str, bytes]
_RSA_BITS = 3072
_X25519_BYTES = 32


class _Scheme:
    """It has one key pair, its own, and so ignores any secret key that it is given."""

    public_key = b""

    def __str__(self) -> str:
        return f"cryptography {cryptography.__version__}"

    def ask(self, operation: str, **inputs: Value) -> Answer:
        try:
            return Answer("ok", getattr(self, operation)(inputs) or {})
        except (InvalidSignature, InvalidTag, ValueError):
            return Answer("rejected", reason=f"{self} rejected it")


def _point(key: ec.EllipticCurvePublicKey) -> bytes:
    return key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


class _DiffieHellman(_Scheme):
    """X25519, or a NIST curve. The ciphertext is a public key."""

    def __init__(self, curve: ec.EllipticCurve | None = None) -> None:
        self._derive: Callable[[bytes], bytes]
        if curve:
            own, load = ec.generate_private_key(curve), ec.EllipticCurvePublicKey.from_encoded_point
            self.public_key = _point(own.public_key())
            self._derive = lambda peer: own.exchange(ec.ECDH(), load(curve, peer))
        else:
            key = x25519.X25519PrivateKey.generate()
            self.public_key = key.public_key().public_bytes_raw()
            self._derive = lambda peer: key.exchange(x25519.X25519PublicKey.from_public_bytes(peer))

    def encaps(self, io: Mapping[str, bytes]) -> Outputs:
        return {"ciphertext": self.public_key, "shared_secret": self._derive(io["public_key"])}

    def decaps(self, io: Mapping[str, bytes]) -> Outputs:
        return {"shared_secret": self._derive(io["ciphertext"])}


class _Hybrid(_Scheme):
    """X25519MLKEM768: each of key, ciphertext and secret is ML-KEM's, then X25519's."""

    def __init__(self) -> None:
        self._lattice, self._curve = mlkem.MLKEM768PrivateKey.generate(), _DiffieHellman()
        self.public_key = self._lattice.public_key().public_bytes_raw() + self._curve.public_key

    def encaps(self, io: Mapping[str, bytes]) -> Outputs:
        key = mlkem.MLKEM768PublicKey.from_public_bytes(io["public_key"][:-_X25519_BYTES])
        secret, ciphertext = key.encapsulate()
        curve = self._curve.encaps({"public_key": io["public_key"][-_X25519_BYTES:]})
        lattice = {"ciphertext": ciphertext, "shared_secret": secret}
        return {name: value + curve[name] for name, value in lattice.items()}

    def decaps(self, io: Mapping[str, bytes]) -> Outputs:
        curve = self._curve.decaps({"ciphertext": io["ciphertext"][-_X25519_BYTES:]})
        secret = self._lattice.decapsulate(io["ciphertext"][:-_X25519_BYTES])
        return {"shared_secret": secret + curve["shared_secret"]}


class _Signature(_Scheme):
    def __init__(self, key: Any, public_key: bytes, load: Callable[[bytes], Any], *options: Any) -> None:
        self._key, self.public_key, self._load, self._options = key, public_key, load, options

    def sign(self, io: Mapping[str, bytes]) -> Outputs:
        return {"signature": self._key.sign(io["message"], *self._options)}

    def verify(self, io: Mapping[str, bytes]) -> None:
        self._load(io["public_key"]).verify(io["signature"], io["message"], *self._options)


def _ecdsa() -> _Signature:
    key = ec.generate_private_key(ec.SECP256R1())
    load = partial(ec.EllipticCurvePublicKey.from_encoded_point, key.curve)
    return _Signature(key, _point(key.public_key()), load, ec.ECDSA(hashes.SHA256()))


def _ed25519() -> _Signature:
    key = ed25519.Ed25519PrivateKey.generate()
    return _Signature(key, key.public_key().public_bytes_raw(), ed25519.Ed25519PublicKey.from_public_bytes)


def _rsa() -> _Signature:
    def load(der: bytes) -> rsa.RSAPublicKey:
        key = load_der_public_key(der)
        if not isinstance(key, rsa.RSAPublicKey) or key.key_size != _RSA_BITS:
            raise ValueError
        return key

    key = rsa.generate_private_key(65537, _RSA_BITS)
    der = key.public_key().public_bytes(Encoding.DER, PublicFormat.PKCS1)
    return _Signature(key, der, load, padding.PKCS1v15(), hashes.SHA256())


class _AesGcm(_Scheme):
    def encrypt(self, io: Mapping[str, bytes]) -> Outputs:
        return {"ciphertext": AESGCM(io["secret_key"]).encrypt(io["nonce"], io["message"], io["context"])}

    def decrypt(self, io: Mapping[str, bytes]) -> Outputs:
        return {"message": AESGCM(io["secret_key"]).decrypt(io["nonce"], io["ciphertext"], io["context"])}


SCHEMES: dict[str, Callable[[], _Scheme]] = {
    "X25519": _DiffieHellman,
    "ECDH-P256": lambda: _DiffieHellman(ec.SECP256R1()),
    "ECDH-P384": lambda: _DiffieHellman(ec.SECP384R1()),
    "X25519MLKEM768": _Hybrid,
    "ECDSA-P256": _ecdsa,
    "Ed25519": _ed25519,
    "RSA-3072": _rsa,
    "AES-256-GCM": _AesGcm,
}


def check(implementation: Implementation, specimen: Specimen) -> Tally:
    """An exchange under each side's keys."""
    scheme = SCHEMES[implementation.algorithm]()
    tally = Tally("reference", f"both ways with {scheme}")
    its_keys = {"public_key": scheme.public_key, "secret_key": specimen.fields["secret_key"]}
    exchange.exchange(tally, implementation.kind, implementation, specimen.fields, scheme)
    exchange.exchange(tally, implementation.kind, scheme, its_keys, implementation)
    if not tally.skipped:
        tally.operations.update(algorithms.OPERATIONS[implementation.kind])
    if isinstance(scheme, _Hybrid) and not lattice_keys.derives_as_the_standard_does(implementation):
        tally.operations.discard("keygen")  # A lattice key with no noise would do for an exchange.
    return tally
