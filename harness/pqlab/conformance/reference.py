"""Algorithms with no known answers here, held to another party: mostly the `cryptography` package."""

import math
import random
import secrets
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import cryptography
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, mlkem, padding, rsa, x25519
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, ChaCha20Poly1305
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_der_public_key

from pqlab.builds.driver import Answer, Value
from pqlab.builds.implementations import Implementation
from pqlab.config import algorithms
from pqlab.conformance import exchange, lattice_keys, trees
from pqlab.conformance.exchange import Specimen
from pqlab.conformance.tally import Tally

Outputs = dict[str, bytes]
_CURVES = {"X25519": None, "ECDH-P256": ec.SECP256R1(), "ECDH-P384": ec.SECP384R1()}
_LATTICES: dict[str, tuple[Any, Any]] = {
    "ML-KEM-768": (mlkem.MLKEM768PrivateKey, mlkem.MLKEM768PublicKey),
    "ML-KEM-1024": (mlkem.MLKEM1024PrivateKey, mlkem.MLKEM1024PublicKey),
}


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


class _FiniteField(_Scheme):
    """RFC 7919's group of 3,072 bits. `cryptography` is dropping these, and Python's own `pow` does it."""

    _BYTES = 384

    def __init__(self) -> None:
        # Appendix A.2 makes the prime from the digits of e. The series is summed with 64 bits to spare.
        e = sum((1 << 2942 + 64) // math.factorial(n) for n in range(500)) >> 64
        self._prime = 2**3072 - 2**3008 + (e + 2625351) * 2**64 - 1
        self._secret = secrets.randbits(512)
        self.public_key = self._raised(b"\x02")

    def __str__(self) -> str:
        return "Python's own arithmetic"

    def _raised(self, base: bytes) -> bytes:
        return pow(int.from_bytes(base, "big"), self._secret, self._prime).to_bytes(self._BYTES, "big")

    def encaps(self, io: Mapping[str, bytes]) -> Outputs:
        return {"ciphertext": self.public_key, "shared_secret": self._raised(io["public_key"])}

    def decaps(self, io: Mapping[str, bytes]) -> Outputs:
        return {"shared_secret": self._raised(io["ciphertext"])}


class _Hybrid(_Scheme):
    def __init__(self, parts: algorithms.Hybrid) -> None:
        private, self._load = _LATTICES[parts.lattice]
        self._parts, self._lattice = parts, private.generate()
        self._curve = _DiffieHellman(_CURVES[parts.curve])
        self.public_key = parts.join(self._lattice.public_key().public_bytes_raw(), self._curve.public_key)

    def encaps(self, io: Mapping[str, bytes]) -> Outputs:
        key, point = self._parts.split(io["public_key"], len(self._curve.public_key))
        secret, ciphertext = self._load.from_public_bytes(key).encapsulate()
        curve = self._curve.encaps({"public_key": point})
        lattice = {"ciphertext": ciphertext, "shared_secret": secret}
        return {name: self._parts.join(value, curve[name]) for name, value in lattice.items()}

    def decaps(self, io: Mapping[str, bytes]) -> Outputs:
        ciphertext, point = self._parts.split(io["ciphertext"], len(self._curve.public_key))
        curve = self._curve.decaps({"ciphertext": point})["shared_secret"]
        return {"shared_secret": self._parts.join(self._lattice.decapsulate(ciphertext), curve)}


class _Signature(_Scheme):
    def __init__(self, key: Any, public_key: bytes, load: Callable[[bytes], Any], *options: Any) -> None:
        self._key, self.public_key, self._load, self._options = key, public_key, load, options

    def sign(self, io: Mapping[str, bytes]) -> Outputs:
        return {"signature": self._key.sign(io["message"], *self._options)}

    def verify(self, io: Mapping[str, bytes]) -> None:
        self._load(io["public_key"]).verify(io["signature"], io["message"], *self._options)


def _ecdsa(curve: ec.EllipticCurve, hash_: hashes.HashAlgorithm) -> _Signature:
    key = ec.generate_private_key(curve)
    load = partial(ec.EllipticCurvePublicKey.from_encoded_point, key.curve)
    return _Signature(key, _point(key.public_key()), load, ec.ECDSA(hash_))


def _ed25519() -> _Signature:
    key = ed25519.Ed25519PrivateKey.generate()
    return _Signature(key, key.public_key().public_bytes_raw(), ed25519.Ed25519PublicKey.from_public_bytes)


def _rsa(bits: int) -> _Signature:
    def load(der: bytes) -> rsa.RSAPublicKey:
        key = load_der_public_key(der)
        if not isinstance(key, rsa.RSAPublicKey) or key.key_size != bits:
            raise ValueError
        return key

    key = rsa.generate_private_key(65537, bits)
    der = key.public_key().public_bytes(Encoding.DER, PublicFormat.PKCS1)
    return _Signature(key, der, load, padding.PKCS1v15(), hashes.SHA256())


class _Cipher(_Scheme):
    def __init__(self, keyed: Callable[[bytes], AESGCM | ChaCha20Poly1305]) -> None:
        self._keyed = keyed

    def encrypt(self, io: Mapping[str, bytes]) -> Outputs:
        cipher = self._keyed(io["secret_key"])
        return {"ciphertext": cipher.encrypt(io["nonce"], io["message"], io["context"])}

    def decrypt(self, io: Mapping[str, bytes]) -> Outputs:
        cipher = self._keyed(io["secret_key"])
        return {"message": cipher.decrypt(io["nonce"], io["ciphertext"], io["context"])}


class _Stateful(_Scheme):
    """Each of its signatures comes with a public key of its own."""

    def __init__(self, algorithm: str) -> None:
        self._tree = trees.of(algorithm)

    def __str__(self) -> str:
        return "pqlab's own verifier"

    def sign(self, io: Mapping[str, bytes]) -> Outputs:
        public_key, signature = self._tree.signed(io["message"], random.Random(io["random"]))
        return {"public_key": public_key, "signature": signature}

    def verify(self, io: Mapping[str, bytes]) -> None:
        if not self._tree.verifies(io["public_key"], io["message"], io["signature"]):
            raise InvalidSignature


SCHEMES: dict[str, Callable[[], _Scheme]] = {
    **{name: partial(_DiffieHellman, curve) for name, curve in _CURVES.items()},
    "FFDHE-3072": _FiniteField,
    **{name: partial(_Hybrid, parts) for name, parts in algorithms.HYBRIDS.items()},
    "ECDSA-P256": partial(_ecdsa, ec.SECP256R1(), hashes.SHA256()),
    "ECDSA-P384": partial(_ecdsa, ec.SECP384R1(), hashes.SHA384()),
    "Ed25519": _ed25519,
    **{name: partial(_rsa, int(name.removeprefix("RSA-"))) for name in algorithms.FAMILIES["RSA"]},
    **dict.fromkeys(algorithms.FAMILIES["AES"], partial(_Cipher, AESGCM)),
    **{name: partial(_Stateful, name) for name in algorithms.STATEFUL},
    "ChaCha20-Poly1305": partial(_Cipher, ChaCha20Poly1305),
}


def signed(algorithm: str) -> tuple[Answer, Specimen]:
    """A specimen for a library that only verifies."""
    return exchange.seal(SCHEMES[algorithm](), "signature", {"secret_key": b""}, "round trip")


def check(implementation: Implementation, specimen: Specimen) -> Tally:
    """An exchange under each side's keys."""
    scheme = SCHEMES[implementation.algorithm]()
    tally = Tally("reference", f"both ways with {scheme}")
    its_keys = {"public_key": scheme.public_key, "secret_key": specimen.fields["secret_key"]}
    if not implementation.only_verifies:
        exchange.exchange(tally, implementation.kind, implementation, specimen.fields, scheme)
    exchange.exchange(tally, implementation.kind, scheme, its_keys, implementation)
    if not tally.skipped:
        tally.operations.update(implementation.operations)
    if isinstance(scheme, _Hybrid) and not lattice_keys.derives_as_the_standard_does(implementation):
        tally.operations.discard("keygen")  # A lattice key with no noise would do for an exchange.
    if isinstance(scheme, _Stateful):
        tally.operations.discard("keygen")  # So would a tree with one real leaf.
    return tally
