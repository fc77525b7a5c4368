"""Chains of certificates, and the ones that pqlab makes up: a root, an intermediate and a leaf."""

import datetime
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from pqlab.config import certificate_files
from pqlab.config.certificate_files import SigningKey
from pqlab.keys.certificates import NEW_KEY

SERVER_NAME, _CLIENT_NAME = "server.pqlab.invalid", "client.pqlab.invalid"
# A board with no battery may think that it is 1970. The keys are thrown away after the run.
_VALID = datetime.datetime(1970, 1, 1), datetime.datetime(2099, 1, 1)
_COMMONEST_ECDSA_BYTES = {"ECDSA-P256": 71, "ECDSA-P384": 103}


@dataclass(frozen=True, eq=False, kw_only=True)
class Chain:
    key: SigningKey = field(repr=False)  # the leaf's
    sent: Sequence[x509.Certificate]  # the leaf first
    root: x509.Certificate  # which the peer has already
    name: str | None = field(repr=False)  # that the leaf is for
    fingerprint: str | None = None  # of a user's own

    @property
    def algorithm(self) -> str:
        return algorithm_of(self.sent[0])

    @property
    def issuers(self) -> list[x509.Certificate]:
        """Those whose signatures a peer verifies, up to the root."""
        return [] if self.sent[0] == self.root else [*self.sent[1:], self.root]

    @property
    def key_der(self) -> bytes:
        return self.key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())

    def forged(self) -> "Chain":
        """The same, with one bit of the leaf's signature flipped."""
        leaf, *rest = self.sent
        altered = bytearray(der(leaf))
        altered[-len(leaf.signature) // 4] ^= 1
        return replace(self, sent=[x509.load_der_x509_certificate(bytes(altered)), *rest])


def der(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(Encoding.DER)


def algorithm_of(certificate: x509.Certificate) -> str:
    """Of its key, by pqlab's name if it has one."""
    key = certificate.public_key()
    name = certificate_files.algorithm_of(key) or type(key).__name__.removesuffix("PublicKey")
    is_pss = certificate.public_key_algorithm_oid == x509.PublicKeyAlgorithmOID.RSASSA_PSS
    return name.replace("RSA-", "RSA-PSS-") if is_pss else name


@functools.cache
def generate(algorithm: str, *, for_client: bool = False) -> Chain:
    """Every key is of this algorithm. The sizes are the same in every run."""
    root_key, middle_key, leaf_key = (NEW_KEY[algorithm]() for _ in range(3))
    name = _CLIENT_NAME if for_client else SERVER_NAME
    root = _issue("pqlab root", root_key, "pqlab root", root_key)
    middle = _issue("pqlab intermediate", middle_key, "pqlab root", root_key)
    leaf = _issue(name, leaf_key, "pqlab intermediate", middle_key, is_leaf=True)
    return Chain(key=leaf_key, sent=[leaf, middle], root=root, name=name)


def _issue(
    name: str,
    key: SigningKey,
    issuer: str,
    issuers_key: SigningKey,
    *,
    is_leaf: bool = False,
) -> x509.Certificate:
    def named(common_name: str) -> x509.Name:
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])

    serial = x509.random_serial_number() | 1 << 158  # so that it has all its 20 bytes
    builder = x509.CertificateBuilder(named(issuer), named(name), key.public_key(), serial, *_VALID)
    builder = builder.add_extension(x509.BasicConstraints(not is_leaf, None), critical=True)
    signs_certificates = not is_leaf
    usage = x509.KeyUsage(True, False, False, False, False, signs_certificates, False, False, False)
    builder = builder.add_extension(usage, critical=True)
    own_id = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
    issuers_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(issuers_key.public_key())
    builder = builder.add_extension(own_id, critical=False).add_extension(issuers_id, critical=False)
    if is_leaf:
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
    while True:
        made = builder.sign(issuers_key, _hash_for(issuers_key))
        if len(made.signature) == _COMMONEST_ECDSA_BYTES.get(algorithm_of(made), len(made.signature)):
            return made


def _hash_for(key: SigningKey) -> hashes.SHA256 | hashes.SHA384 | None:
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return hashes.SHA384() if key.key_size > 256 else hashes.SHA256()
    return hashes.SHA256() if isinstance(key, rsa.RSAPrivateKey) else None
