"""One kind of handshake, and how the executable is told of it. Those words have keys, and are never kept."""

from dataclasses import dataclass
from typing import Literal

from pqlab.builds.driver import Value
from pqlab.measurements.tls import registry
from pqlab.measurements.tls.chains import Chain, der

HandshakeKind = Literal["full", "resumed", "mutual", "retry"]
Side = Literal["client", "server"]
SIDES: tuple[Side, ...] = ("server", "client")
# AWS-LC would send a second key share if the two groups were not both classical, or both post-quantum.
_WRONG_GUESSES = {True: ("X25519", "ECDH-P256"), False: ("X25519MLKEM768", "ML-KEM-768")}


@dataclass(frozen=True, eq=False)
class Setup:
    group: str
    handshake: HandshakeKind
    chain: Chain
    client_chain: Chain | None = None  # of a mutual handshake

    def __str__(self) -> str:
        return f"{self.group} with {self.chain.algorithm}{self._own(', chain ')}, {self.handshake}"

    @property
    def path(self) -> str:
        """A name without blanks."""
        return f"{self.group}/{self.chain.algorithm}{self._own('-')}-{self.handshake}"

    @property
    def params(self) -> dict[str, str]:
        own = {"chain": self.chain.fingerprint} if self.chain.fingerprint else {}
        return {"certificate": self.chain.algorithm, "handshake": self.handshake, **own}

    @property
    def wrong_guess(self) -> str | None:
        """The group of the key share that the server turns down with a HelloRetryRequest."""
        if self.handshake != "retry":
            return None
        return next(name for name in _WRONG_GUESSES[registry.is_classical(self.group)] if name != self.group)

    def groups_of(self, side: Side) -> list[str]:
        return [self.wrong_guess, self.group] if self.wrong_guess and side == "client" else [self.group]

    def words(self, *sides: Side) -> dict[str, Value]:
        """What must be proven, and then these sides' settings. No side is sent the other's key."""
        found: dict[str, Value] = {
            "group": str(registry.GROUPS[self.group]),
            "signature": str(registry.SCHEMES[self.chain.algorithm]),
            "handshake": self.handshake,
            "server_name": self.chain.name.encode() if self.chain.name else None,
        }
        for side in sides:
            found |= {f"{side}_{key}": value for key, value in self.settings_of(side).items()}
        return found

    def settings_of(self, side: Side) -> dict[str, Value]:
        own, peers = (self.chain, self.client_chain) if side == "server" else (self.client_chain, self.chain)
        groups = [str(registry.GROUPS[name]) for name in self.groups_of(side)]
        found: dict[str, Value] = {f"group{number}": group for number, group in enumerate(groups)}
        found["signature"] = str(registry.SCHEMES[self.chain.algorithm])
        found["tickets"] = int(self.handshake == "resumed")
        if own:
            found["key"] = own.key_der
            found |= {f"chain{number}": der(certificate) for number, certificate in enumerate(own.sent)}
        if peers:
            found["trusts"] = der(peers.root)
        return found

    def _own(self, before: str) -> str:
        return before + self.chain.fingerprint if self.chain.fingerprint else ""
