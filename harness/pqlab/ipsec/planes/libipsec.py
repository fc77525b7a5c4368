"""strongSwan's ESP in user space, behind a TUN device, for kernels that have none."""

from ipaddress import ip_address, ip_network

from pqlab.hosts.base import Host
from pqlab.ipsec.network import TrialNetwork
from pqlab.ipsec.network.layout import Span
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.testbeds import wiring


class Libipsec(DataPlane):
    name = "kernel-libipsec"
    device = "ipsec0"
    always_udp = True
    device_mtu = 1400  # The daemon reads no more than this, whatever the device is later set to.

    def obstacle(self, tools: Host) -> str | None:
        opens = not tools.run(["sh", "-c", ": <> /dev/net/tun"], timeout=30, check=False).status
        return None if opens else "/dev/net/tun cannot be opened (try `modprobe tun`)"

    def lead_into(self, network: TrialNetwork, span: Span, end: int) -> int | None:
        """strongSwan 5 needs an address of the gateway's own in its selector, so it gets the second."""
        if span.has_wide_selectors:
            protected = ip_address(span.inner.points[end].address)
            spare = next(str(each) for each in ip_network(span.selectors(end)[0]) if each != protected)
            flags = ["nodad"] if network.layout.family == "ipv6" else []
            words = [spare, "dev", str(self.device), *flags]
            wiring.add(network.changes(span.nodes[end]), network.layout.family, "address", words)
        return super().lead_into(network, span, end)
