"""Takes out of a node's kernel what an IKE daemon has left there.

A daemon deletes its SAs one by one when it stops. With thousands of them, it is killed before it is done, and
a daemon that crashes deletes none. They would never expire.
"""

import contextlib
import re
from ipaddress import ip_address

from pqlab.hosts.process import CommandError
from pqlab.ipsec.daemons.base import ROUTING_TABLE
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span

# After the controller is killed, the daemon ($0) stops at the same time as this runs. It gets a moment
# to stop adding SAs, and no more, since the node's other changes wait to be undone.
_AWAIT = 'kill -0 "$0" && sleep 0.05'
# Prints the command that deletes each policy and SA between the addresses that $1 matches. ip's own
# `deleteall` would list them all again for every hundred that it deletes.
_DELETIONS = r"""{ ip -oneline xfrm policy list; ip -oneline xfrm state list nokeys; } | sed -nE "
    /tmpl $1/ s/^(src \S+ dst \S+) .*(dir \w+).*(if_id \w+).*/xfrm policy delete \1 \2 \3/p
    /tmpl $1/ s/^(src \S+ dst \S+) .*(dir \w+).*/xfrm policy delete \1 \2/p
    /^$1/ s/^(src \S+ dst [0-9a-f.:]+).*(proto esp spi \w+).*/xfrm state delete \1 \2/p"
"""
_REMOVE_SAS = f"{_AWAIT}; {_DELETIONS.strip()} | ip -force -batch -"
_HAS_NONE = f"! {_DELETIONS.strip()} | grep -q ."
_REMOVE_RULES = 'for family in -4 -6; do ip $family rule delete priority "$0" table "$0"; done'


def remove_later(network: TrialNetwork, span: Span, end: int, pid: int, *, in_kernel: bool) -> None:
    """When the trial ends, however it ends. Call it before the daemon with this pid has the layer's SAs."""
    node = span.nodes[end]
    changes = network.changes(node)
    if node.shared:
        changes.make([":"], ["sh", "-c", _REMOVE_RULES, str(ROUTING_TABLE)])
    if not in_kernel:
        return
    own, far = (re.escape(str(ip_address(each))) for each in span.outer.addresses(end))
    between = f"(src {own} dst {far}|src {far} dst {own})[^0-9a-f.:]"
    # If the machine's owner has SAs between the same addresses, ours cannot be told from those.
    is_safe = [":"] if span.outer.is_ours else ["sh", "-c", _HAS_NONE, "sh", between]
    with contextlib.suppress(CommandError):
        changes.make(is_safe, ["sh", "-c", _REMOVE_SAS, str(pid), between])
