"""How a layer gets its keys. A new way is a file, a row here, and its case in `config.scenario.Layer`."""

from pqlab.ipsec.keying.base import Keying
from pqlab.ipsec.keying.commands import CommandKeying
from pqlab.ipsec.keying.ike import IkeKeying
from pqlab.ipsec.keying.rapid import RapidKeying
from pqlab.ipsec.keying.swanctl import SwanctlKeying
from pqlab.ipsec.keying.tls import TlsKeying

KEYINGS: dict[str, type[Keying]] = {
    "ike": IkeKeying,
    "swanctl": SwanctlKeying,
    "tls": TlsKeying,
    "rapid": RapidKeying,
    "commands": CommandKeying,
}
