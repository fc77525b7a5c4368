"""Certificates that are made up for one run."""

import datetime
import ipaddress
import os
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, mldsa, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from pqlab.config.certificate_files import SigningKey
from pqlab.config.certificates import DEFAULT

# A board with no battery may think that it is 1970. The key is thrown away after the run.
_VALID = datetime.datetime(1970, 1, 1), datetime.datetime(2099, 1, 1)
LOOPBACK = "127.0.0.1"
NEW_KEY: dict[str, Callable[[], SigningKey]] = {
    "RSA-2048": lambda: rsa.generate_private_key(65537, 2048),
    "RSA-3072": lambda: rsa.generate_private_key(65537, 3072),
    "RSA-4096": lambda: rsa.generate_private_key(65537, 4096),
    "ECDSA-P256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "ECDSA-P384": lambda: ec.generate_private_key(ec.SECP384R1()),
    "Ed25519": ed25519.Ed25519PrivateKey.generate,
    "ML-DSA-44": mldsa.MLDSA44PrivateKey.generate,
    "ML-DSA-65": mldsa.MLDSA65PrivateKey.generate,
    "ML-DSA-87": mldsa.MLDSA87PrivateKey.generate,
}


@dataclass(frozen=True)
class Identity:
    certificate: x509.Certificate
    key: SigningKey = field(repr=False)

    @property
    def public_pem(self) -> bytes:
        return self.certificate.public_bytes(Encoding.PEM)

    @property
    def private_pem(self) -> bytes:
        return self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def issue(
    name: str, authority: Identity | None = None, algorithm: str = DEFAULT, *, is_ca: bool = False
) -> Identity:
    """With a new key. With no authority it is self-signed, and can be one."""
    key = NEW_KEY[algorithm]()
    return Identity(certify(name, key, authority, is_ca=is_ca or not authority), key)


def certify(
    name: str, key: SigningKey, authority: Identity | None, *, is_ca: bool = False
) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    issuer, signer = (authority.certificate.subject, authority.key) if authority else (subject, key)
    alias = x509.IPAddress(ipaddress.ip_address(name)) if name == LOOPBACK else x509.DNSName(name)
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *_VALID)
    builder = builder.add_extension(x509.BasicConstraints(is_ca, None), critical=True)
    builder = builder.add_extension(x509.SubjectAlternativeName([alias]), critical=False)
    takes_a_hash = isinstance(signer, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey)
    return builder.sign(signer, hashes.SHA384() if takes_a_hash else None)


def context(own: Identity | None, trusted: Identity | None, *, server: bool = False) -> ssl.SSLContext:
    """For TLS as `own`, with a peer that `trusted` vouches for."""
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    if trusted:
        made.verify_mode = ssl.CERT_REQUIRED
        made.load_verify_locations(cadata=trusted.public_pem.decode())
    if own:
        # The module takes a private key only from a file. This one is in memory.
        with os.fdopen(os.memfd_create("identity"), "wb", buffering=0) as file:
            file.write(own.private_pem + own.public_pem)
            made.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return made
