"""The code that does ESP. A new data plane is a file, and a row here."""

from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.planes.kernel import KernelPlane
from pqlab.ipsec.planes.libipsec import Libipsec
from pqlab.ipsec.planes.users import UsersPlane
from pqlab.ipsec.planes.vpp import Vpp
from pqlab.ipsec.testbeds.base import Node, Topology
from pqlab.model.errors import UnavailableError

PLANES: tuple[DataPlane, ...] = (KernelPlane(), Libipsec())  # the best first


def choose(topology: Topology, node: Node) -> DataPlane:
    """The gateways of a testbed that has VPP use nothing else."""
    if topology.existing:
        return UsersPlane(in_kernel=bool(topology.existing.sas))
    tools, obstacles = node.tools, []
    for plane in [Vpp(topology.vpp, node)] if topology.vpp and node in topology.gateways else PLANES:
        if not (obstacle := plane.obstacle(tools)):
            return plane
        obstacles.append(obstacle)
    raise UnavailableError(f"{tools.name} can do no ESP: {', and '.join(obstacles)}.")
