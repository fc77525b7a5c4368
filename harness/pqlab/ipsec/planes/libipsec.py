"""strongSwan's ESP in user space, behind a TUN device, for kernels that have none."""

from pqlab.hosts.base import Host
from pqlab.ipsec.planes.base import DataPlane


class Libipsec(DataPlane):
    name = "kernel-libipsec"
    device = "ipsec0"
    always_udp = True
    device_mtu = 1400  # The daemon reads no more than this, whatever the device is later set to.

    def obstacle(self, tools: Host) -> str | None:
        opens = not tools.run(["sh", "-c", ": <> /dev/net/tun"], timeout=30, check=False).status
        return None if opens else "/dev/net/tun cannot be opened (try `modprobe tun`)"
