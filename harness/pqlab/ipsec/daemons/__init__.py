"""IKE daemons. A new one is a file, and a row here."""

from pqlab.ipsec.daemons.base import IkeDaemon
from pqlab.ipsec.daemons.libreswan import Libreswan
from pqlab.ipsec.daemons.strongswan import StrongSwan

DEFAULT = "strongswan"
DAEMONS: dict[str, type[IkeDaemon]] = {"strongswan": StrongSwan, "libreswan": Libreswan}
