"""Whatever does the ESP of a tunnel that is already up."""

from pqlab.hosts.base import Host
from pqlab.ipsec.planes.base import DataPlane


class UsersPlane(DataPlane):
    def __init__(self, *, in_kernel: bool) -> None:
        self.name, self.in_kernel = "kernel" if in_kernel else "external", in_kernel

    def obstacle(self, tools: Host) -> str | None:
        return None
