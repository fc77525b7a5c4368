"""Holds what the two ends of a layer negotiated against what its scenario allows. Pure."""

from collections.abc import Mapping, Sequence

from pqlab.config import proposals
from pqlab.config.proposals import Proposal, Protocol
from pqlab.ipsec.daemons.base import IkeSa
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.wire import Wrap


def faults(span: Span, ends: Sequence[IkeSa], *, rekeyed: bool = False) -> list[str]:
    """A first CHILD SA has no key exchange of its own, and one that was `rekeyed` has."""
    found = []
    rekeyed = rekeyed and not span.layer.swanctl  # Only the first SA has shown what a user's files agree on.
    for node, sa in zip(span.nodes, ends, strict=True):
        ike = _differences(_nearest(span, "ike", sa.algorithms), sa.algorithms)
        esp = _differences(_nearest(span, "esp", sa.child.algorithms, rekeyed), sa.child.algorithms, rekeyed)
        found += [f"layer {span.number}'s IKE SA on {node.name} has {each}" for each in ike]
        found += [f"layer {span.number}'s ESP SA on {node.name} has {each}" for each in esp]
        if sa.child.in_udp != span.udp:
            state = "is not inside UDP" if span.udp else "is inside UDP"
            found.append(f"layer {span.number}'s ESP on {node.name} {state}, against the scenario")
    if ends[0].child.spis != ends[1].child.spis[::-1]:
        found.append(f"the two ends of layer {span.number} hold different SAs")
    modelled, chosen = span.layer.agreeable("esp")[0], _nearest(span, "esp", ends[0].child.algorithms)
    if Wrap.of(chosen, "ipv4", udp=False) != Wrap.of(modelled, "ipv4", udp=False):
        found.append(
            f"layer {span.number} negotiated {chosen.cipher.name}, but its MTU was fitted to "
            f"{modelled.cipher.name}, which the responder lists first"
        )
    return found


def ppk_faults(span: Span, ends: Sequence[IkeSa]) -> list[str]:
    without = [node.name for node, sa in zip(span.nodes, ends, strict=True) if not sa.has_ppk]
    if without:
        return [f"layer {span.number} came up without its PPK on {' and '.join(without)}"]
    if span.layer.ppk_exchange == "ike_intermediate" and not all(sa.has_ppk_in_intermediate for sa in ends):
        return [f"layer {span.number} mixed its PPK in during IKE_AUTH, and not during IKE_INTERMEDIATE"]
    return []


def outcome(span: Span, sa: IkeSa, *, rekeyed: bool = False) -> str | None:
    """In the scenario's own words, if it left a choice: IKE's key exchanges, and whatever else was open."""
    open_in_ike, open_in_esp = span.layer.left_open("ike"), span.layer.left_open("esp")
    if not rekeyed:  # ESP's key exchanges have not been negotiated yet.
        open_in_esp = {kind for kind in open_in_esp if not _is_exchange(kind)}
    if not open_in_ike and not open_in_esp:
        return None
    ike = _nearest(span, "ike", sa.algorithms)
    said = "-".join(word for kind, word in ike.words.items() if kind in open_in_ike or _is_exchange(kind))
    if open_in_esp:
        esp = _nearest(span, "esp", sa.child.algorithms, rekeyed)
        words = [word for kind, word in esp.words.items() if rekeyed or not _is_exchange(kind)]
        said += f" with ESP {'-'.join(words)}"
    return said


def exchanges(algorithms: Mapping[str, str]) -> str:
    """The key exchanges that an SA reports, for a tunnel whose proposals are not pqlab's."""
    return written({kind: name for kind, name in algorithms.items() if _is_exchange(kind)})


def written(algorithms: Mapping[str, str]) -> str:
    """As a proposal, or in the daemon's own names if one of them has no word here."""
    try:
        return proposals.written(algorithms)
    except KeyError:
        return "/".join(algorithms.values())


def _nearest(span: Span, protocol: Protocol, found: Mapping[str, str], exchanges: bool = True) -> Proposal:
    return min(span.layer.agreeable(protocol), key=lambda each: len(_differences(each, found, exchanges)))


def _differences(proposal: Proposal, found: Mapping[str, str], exchanges: bool = True) -> list[str]:
    asked = proposal.names(exchanges=exchanges)
    unasked = [kind for kind in found if kind not in asked and exchanges and _is_exchange(kind)]
    return [
        f"{found.get(kind, 'nothing')} where {asked.get(kind, 'nothing')} was asked for"
        for kind in [*asked, *unasked]
        if found.get(kind) != asked.get(kind)
    ]


def _is_exchange(kind: str) -> bool:
    return kind == "exchange" or kind.startswith("ake")
