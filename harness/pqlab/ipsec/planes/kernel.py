"""The kernel's own ESP."""

from pqlab.hosts.base import Host
from pqlab.hosts.process import CommandError
from pqlab.ipsec import xfrm
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.planes.base import DataPlane
from pqlab.model.errors import UnavailableError

_INTERFACE_IDS = 0x70710000  # "pq", clear of the small numbers that people choose
# An SA with no cipher, so no key, in a network namespace that ends with the command.
_PROBE = "ip xfrm state add src 198.19.255.1 dst 198.19.255.2 proto esp spi 256 mode tunnel enc cipher_null"


class KernelPlane(DataPlane):
    name = "kernel"
    in_kernel = True

    def obstacle(self, tools: Host) -> str | None:
        # A kernel that has XFRM may still lack ESP, and only adding an SA tells.
        done = tools.run(["unshare", "--net", *_PROBE.split(), ""], timeout=30, check=False)
        return "the kernel has no ESP" if done.status else None

    def lead_into(self, network: TrialNetwork, span: Span, end: int) -> int | None:
        if not span.is_stacked(end):
            return super().lead_into(network, span, end)
        # The kernel applies one policy to a packet. It applies the next when the packet meets an interface.
        device, interface_id = f"pqlab{span.number}", _INTERFACE_IDS + span.number
        add = ["ip", "link", "add", device, "up", "mtu", "9216", "type", "xfrm", "if_id", str(interface_id)]
        try:
            network.changes(span.nodes[end]).make(add, ["ip", "link", "delete", device])
        except CommandError as error:
            raise UnavailableError(
                f"two layers on one host need XFRM interfaces, which this kernel refuses ({error.output}).",
                "Linux has them since 4.19, and so has --testbed guest-qemu.",
            ) from None
        network.lead_into(span, end, device)
        return interface_id

    def replay_window(self, tools: Host, spi: int) -> int | None:
        state = _state(tools, spi)
        return state.replay_window if state else None

    def offload(self, tools: Host, spi: int) -> str | None:
        state = _state(tools, spi)
        return state.offload if state else None


def _state(tools: Host, spi: int) -> xfrm.XfrmState | None:
    return xfrm.read(xfrm.listing(tools, "nokeys", "proto", "esp", "spi", hex(spi))).get(spi)
