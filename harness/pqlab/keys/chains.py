"""The certificates of a layer's two ends: chains that are made up for one run, or the user's own."""

from cryptography import x509

from pqlab.config.certificate_files import Credential
from pqlab.config.certificates import Certificates
from pqlab.keys import certificates
from pqlab.keys.certificates import Identity


class Chains:
    def __init__(self, settings: Certificates, names: list[str]) -> None:
        """`names` are the two ends' identities, unless the user's certificates have others."""
        self.credentials = settings.credentials()
        self.identities = [_distinguished_name(each.chain[0]) for each in self.credentials] or names
        self._issuers: list[Identity] = []  # of each end's own certificate
        self._peers: list[x509.Certificate] = []
        if not self.credentials:
            root = certificates.issue(f"ca.{names[0]}", algorithm=settings.algorithm)
            self.credentials = [self._make(name, root, settings) for name in names]

    def peers(self, count: int) -> list[x509.Certificate]:
        """Different certificates for end A's key, so that a responder cannot remember having verified one.

        Of a user's certificate there is only the one.
        """
        own = self.credentials[0]
        if not self._issuers:
            return [own.chain[0]]
        while len(self._peers) < count:
            self._peers.append(certificates.certify(self.identities[0], own.key, self._issuers[0]))
        return self._peers[:count]

    def _make(self, name: str, root: Identity, settings: Certificates) -> Credential:
        """Each end has intermediates of its own. Those that its peer had too, it would not send."""
        path = [root]
        for number in range(1, settings.intermediates + 1):
            path.append(certificates.issue(f"ca{number}.{name}", path[-1], settings.algorithm, is_ca=True))
        self._issuers.append(path[-1])
        own = certificates.issue(name, path[-1], settings.algorithm)
        intermediates = [each.certificate for each in reversed(path[1:])]
        return Credential(own.key, [own.certificate, *intermediates], root.certificate)


def _distinguished_name(certificate: x509.Certificate) -> str:
    """As bytes, in strongSwan's syntax, so that no character of it can mean anything else."""
    return f"asn1dn:#{certificate.subject.public_bytes().hex()}"
