"""Makes up what the two ends of a layer authenticate with. It lives in memory, for one trial."""

import secrets
from collections.abc import Sequence
from typing import Any

from pqlab.ipsec.daemons.strongswan import Vici
from pqlab.keys import certificates


def load(auth: str, ends: Sequence[Vici], identities: Sequence[str]) -> list[dict[str, Any]]:
    """Give each daemon its secret. Returns the `local` and `remote` of each end's connection."""
    if auth == "psk":
        secret = {"type": "IKE", "data": secrets.token_bytes(32), "owners": list(identities)}
        for end in ends:
            end.request("load-shared", secret)
    else:
        _load_certificates(ends, identities)
    method = "psk" if auth == "psk" else "pubkey"
    return [
        {"local": {"auth": method, "id": own}, "remote": {"auth": method, "id": other}}
        for own, other in (identities, reversed(identities))
    ]


def _load_certificates(ends: Sequence[Vici], names: Sequence[str]) -> None:
    """Under a CA of their own. Each end learns the other's certificate from the handshake."""
    authority = certificates.issue(f"ca.{names[0]}")
    for end, name in zip(ends, names, strict=True):
        identity = certificates.issue(name, authority)
        end.request("load-cert", {"type": "X509", "flag": "CA", "data": authority.public_pem})
        end.request("load-cert", {"type": "X509", "flag": "NONE", "data": identity.public_pem})
        end.request("load-key", {"type": "ecdsa", "data": identity.private_pem})
