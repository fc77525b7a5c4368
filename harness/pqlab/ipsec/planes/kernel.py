"""The kernel's own ESP."""

import re

from pqlab.hosts.base import Host
from pqlab.hosts.changes import Changes
from pqlab.hosts.process import CommandError
from pqlab.ipsec.planes.base import DataPlane, Entrance
from pqlab.model.errors import UnavailableError

_SECONDS = 30
_INTERFACE_IDS = 0x70710000  # "pq", clear of the small numbers that people choose
# An SA with no cipher, so no key, in a network namespace that ends with the command.
_PROBE = "ip xfrm state add src 198.19.255.1 dst 198.19.255.2 proto esp spi 256 mode tunnel enc cipher_null"


class KernelPlane(DataPlane):
    name = "kernel"
    plugins = ("kernel-netlink",)
    in_kernel = True

    def obstacle(self, tools: Host) -> str | None:
        # A kernel that has XFRM may still lack ESP, and only adding an SA tells.
        done = tools.run(["unshare", "--net", *_PROBE.split(), ""], timeout=_SECONDS, check=False)
        return "the kernel has no ESP" if done.status else None

    def entrance(self, changes: Changes, number: int, *, stacked: bool) -> Entrance:
        if not stacked:
            return Entrance()
        # The kernel applies one policy to a packet. It applies the next when the packet meets an interface.
        device, interface_id = f"pqlab{number}", str(_INTERFACE_IDS + number)
        add = ["ip", "link", "add", device, "up", "mtu", "9216", "type", "xfrm", "if_id", interface_id]
        try:
            changes.make(add, ["ip", "link", "delete", device])
        except CommandError as error:
            raise UnavailableError(
                f"two layers on one host need XFRM interfaces, which this kernel refuses ({error.output}). "
                "Linux has them since 4.19, and so has --testbed guest-qemu."
            ) from None
        return Entrance(device, {"if_id_in": interface_id, "if_id_out": interface_id})

    def offload(self, tools: Host, spi: str) -> str | None:
        query = ["ip", "xfrm", "state", "list", "nokeys", "proto", "esp", "spi", f"0x{spi}"]
        return offload_of(tools.run(query, timeout=_SECONDS, secret=True).text)


def offload_of(state: str) -> str | None:
    """From `ip xfrm state`. Before packet offload existed, it named no mode."""
    line = re.search(r"crypto offload parameters: .*", state)
    return None if not line else "packet" if "mode packet" in line[0] else "crypto"
