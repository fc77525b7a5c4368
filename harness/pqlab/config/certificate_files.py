"""Reads a user's certificates and private key, and refuses those that no peer would accept."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, mldsa, rsa
from cryptography.hazmat.primitives.asymmetric.types import CertificateIssuerPrivateKeyTypes
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from pqlab.config import files, reading
from pqlab.model.errors import InputError
from pqlab.model.words import printable

SigningKey = CertificateIssuerPrivateKeyTypes
LONGEST_CHAIN = 6  # certificates below the root. strongSwan follows a path of up to 7.

_DER = b"\x30\x82", b"\x30\x81", b"\x30\x77", b"\x30\x2e\x02"  # how a certificate or a key begins
_CURVES = {"secp256r1": "P256", "secp384r1": "P384", "secp521r1": "P521"}
_FIXED_SIZE: dict[type, str] = {
    ed25519.Ed25519PublicKey: "Ed25519",
    ed448.Ed448PublicKey: "Ed448",
    mldsa.MLDSA44PublicKey: "ML-DSA-44",
    mldsa.MLDSA65PublicKey: "ML-DSA-65",
    mldsa.MLDSA87PublicKey: "ML-DSA-87",
}


@dataclass(frozen=True)
class Credential:
    """What one end authenticates with, and the root that it trusts."""

    key: SigningKey = field(repr=False)
    chain: Sequence[x509.Certificate]  # its own certificate, then the intermediates up to the root
    root: x509.Certificate

    @property
    def algorithm(self) -> str:
        return algorithm_of(self.key.public_key()) or "unknown"

    @property
    def private_pem(self) -> bytes:
        return self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def algorithm_of(key: object) -> str | None:
    """Of a public key. None if it is not for signatures."""
    if isinstance(key, rsa.RSAPublicKey):
        return f"RSA-{key.key_size}"
    if isinstance(key, ec.EllipticCurvePublicKey):
        return f"ECDSA-{_CURVES.get(key.curve.name, key.curve.name)}"
    return next((name for kind, name in _FIXED_SIZE.items() if isinstance(key, kind)), None)


def read(certificate: Path, private_key: Path, ca: Path) -> Credential:
    """Each file is PEM or DER. Intermediates may be in either file of certificates, in any order."""
    key, own, authorities = _key(private_key), _certificates(certificate), _certificates(ca)
    leaf = next((each for each in own if each.public_key() == key.public_key()), None)
    if not leaf:
        problem = f"{private_key}: this key does not match the certificate in {certificate}."
        raise InputError(problem, "Name the key that the certificate was issued for.")
    path = _path(leaf, [*own, *authorities])
    if path[-1] not in authorities or path[-1].subject != path[-1].issuer:
        problem = f'{certificate}: no root in {ca} has issued "{_name(path[-1])}".'
        raise InputError(problem, "Put the root in that file, and the intermediates in either file.")
    if len(path) > LONGEST_CHAIN + 1:
        raise InputError(f"{certificate}: its chain has over {LONGEST_CHAIN} certificates below the root.")
    for each in path:
        _require_valid(each, certificate if each in own else ca)
    return Credential(key, path[:-1] or path, path[-1])


def _path(leaf: x509.Certificate, known: Sequence[x509.Certificate]) -> list[x509.Certificate]:
    """From the leaf upwards, as far as the known certificates reach."""
    path = [leaf]
    for _ in range(LONGEST_CHAIN + 1):
        issuers = [each for each in known if each not in path and _has_issued(each, path[-1])]
        if not issuers or path[-1].subject == path[-1].issuer:
            break
        path.append(max(issuers, key=lambda each: each.not_valid_after_utc))  # A CA may have been renewed.
    return path


def _has_issued(issuer: x509.Certificate, certificate: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
        return issuer.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.ExtensionNotFound):
        return False


def _require_valid(certificate: x509.Certificate, path: Path) -> None:
    now, what = (
        datetime.datetime.now(datetime.timezone.utc),
        f'{path}: the certificate "{_name(certificate)}"',
    )
    if now > certificate.not_valid_after_utc:
        raise InputError(f"{what} expired on {certificate.not_valid_after_utc:%Y-%m-%d}.", "Renew it.")
    if now < certificate.not_valid_before_utc:
        problem = f"{what} is not valid before {certificate.not_valid_before_utc:%Y-%m-%d %H:%M} UTC."
        raise InputError(problem, "Is this machine's clock right?")


def _name(certificate: x509.Certificate) -> str:
    return printable(certificate.subject.rfc4514_string())[:100]


def _certificates(path: Path) -> list[x509.Certificate]:
    content = _content(path)
    try:
        if content.startswith(_DER):
            found = [x509.load_der_x509_certificate(content)]
        else:
            found = x509.load_pem_x509_certificates(content)
        for each in found:  # The library parses these parts only when they are asked for.
            _ = each.public_key(), each.subject, each.issuer
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        raise InputError(f"{path}: it holds no certificate that can be read, as PEM or as DER.") from None
    return found


def _key(path: Path) -> SigningKey:
    content = _content(path)
    is_der = content.startswith(_DER)
    load = serialization.load_der_private_key if is_der else serialization.load_pem_private_key
    try:
        key = load(content, password=None)
    except TypeError:
        remedy = "Make a copy without one: openssl pkey -in KEY -out COPY"
        raise InputError(f"{path}: the key has a password.", remedy) from None
    except (ValueError, UnsupportedAlgorithm):
        raise InputError(f"{path}: it holds no private key that can be read, as PEM or as DER.") from None
    if not algorithm_of(key.public_key()):
        raise InputError(f"{path}: this is not an RSA, ECDSA, EdDSA or ML-DSA key.")
    return cast(SigningKey, key)


def _content(path: Path) -> bytes:
    """DER as it is, and PEM in UTF-8, however it was saved."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    try:
        with path.open("rb") as file:
            content = file.read(files.MAX_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    return content if content.startswith(_DER) else reading.read_text(path, files.MAX_BYTES).encode()
