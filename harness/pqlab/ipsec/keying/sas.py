"""strongSwan's SAs as vici lists them, and whether they are as a layer asks. Pure."""

from collections.abc import Mapping, Sequence
from typing import Any

from pqlab.config import proposals
from pqlab.ipsec.network.layout import Span

Sa = Mapping[str, Any]
_FIELDS = {"integrity": "integ-alg", "prf": "prf-alg", "exchange": "dh-group", "esn": "esn"}


def children(sa: Sa) -> list[Sa]:
    """Those in use. A rekeyed one stays listed for some seconds."""
    return [child for child in sa["child-sas"].values() if child["state"] == "INSTALLED"]


def established(listed: Sequence[Sa]) -> list[Sa]:
    """Those that can carry traffic, the oldest first."""
    whole = [sa for sa in listed if sa["state"] == "ESTABLISHED" and children(sa)]
    return sorted(whole, key=lambda sa: int(sa["uniqueid"]))


def algorithms(sa: Sa) -> dict[str, str]:
    size = f"-{sa['encr-keysize']}" if "encr-keysize" in sa else ""
    fields = _FIELDS | {f"ake{number}": f"ake{number}" for number in range(1, 8)}
    return {"cipher": sa["encr-alg"] + size} | {kind: sa[key] for kind, key in fields.items() if key in sa}


def describe(sa: Sa) -> str:
    return f"IKE {'/'.join(algorithms(sa).values())}, ESP {'/'.join(algorithms(children(sa)[0]).values())}"


def algorithm_faults(span: Span, ends: Sequence[Sa], *, rekeyed: bool = False) -> list[str]:
    assert span.layer.ike and span.layer.esp
    ike = proposals.parse(span.layer.ike, "ike").names()
    esp = proposals.parse(span.layer.esp, "esp").names(exchanges=rekeyed)
    faults = []
    for node, sa in zip(span.nodes, ends, strict=True):
        child = children(sa)[0]
        for protocol, asked, found in (("IKE", ike, algorithms(sa)), ("ESP", esp, algorithms(child))):
            faults += [
                f"layer {span.number}'s {protocol} SA on {node.name} has {found.get(kind, 'nothing')} "
                f"where {name} was asked for"
                for kind, name in asked.items()
                if found.get(kind) != name
            ]
        if (child.get("encap") == "yes") != span.udp:
            state = "is not" if span.udp else "is"
            faults.append(
                f"layer {span.number}'s ESP on {node.name} {state} inside UDP, against the scenario"
            )
    a, b = (children(sa)[0] for sa in ends)
    if (a["spi-in"], a["spi-out"]) != (b["spi-out"], b["spi-in"]):
        faults.append(f"the two ends of layer {span.number} hold different SAs")
    return faults


def ppk_faults(span: Span, ends: Sequence[Sa]) -> list[str]:
    without = [node.name for node, sa in zip(span.nodes, ends, strict=True) if sa.get("ppk") != "yes"]
    return [f"layer {span.number} came up without its PPK on {' and '.join(without)}"] if without else []
