"""The public-key operations in each side of a handshake."""

from dataclasses import dataclass

from pqlab.builds.libraries.dispatching import parts
from pqlab.measurements.tls import registry
from pqlab.measurements.tls.chains import Chain, algorithm_of
from pqlab.measurements.tls.setups import Setup, Side
from pqlab.model.groups import distinct

ALGORITHMS = distinct([*(part for group in registry.GROUPS for part in parts(group)), *registry.SCHEMES])


@dataclass(frozen=True)
class Primitive:
    algorithm: str
    operation: str
    has_key: bool = False  # already, as an object, and so need not import it

    def __str__(self) -> str:
        return f"{self.algorithm} {self.operation}"


def of(setup: Setup, side: Side) -> list[Primitive]:
    """A hybrid group counts as its two parts. What is done twice is listed twice."""
    own, peers = (setup.chain, setup.client_chain) if side == "server" else (setup.client_chain, setup.chain)
    found = _key_exchange(setup, side)
    if own and setup.handshake != "resumed":
        found.append(Primitive(own.algorithm, "sign", has_key=True))
    if peers and setup.handshake != "resumed":
        found += _verifications(peers)
    return found


def _key_exchange(setup: Setup, side: Side) -> list[Primitive]:
    if side == "server":
        return [Primitive(part, "encaps") for part in parts(setup.group)]
    found = [Primitive(part, "keygen") for group in setup.groups_of(side) for part in parts(group)]
    return found + [Primitive(part, "decaps", has_key=True) for part in parts(setup.group)]


def _verifications(chain: Chain) -> list[Primitive]:
    """Of the CertificateVerify, and then of each certificate. Only the root's key is there beforehand."""
    signers = [chain.sent[0], *chain.issuers]
    return [Primitive(algorithm_of(each), "verify", has_key=each == chain.root) for each in signers]
