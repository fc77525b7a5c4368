"""Where scenarios run. A new kind of testbed is a file, and a row here."""

from collections.abc import Callable

from pqlab.builds.roots.guest import Qemu, UserModeLinux
from pqlab.config.lab import Lab
from pqlab.ipsec.testbeds.base import Testbed
from pqlab.ipsec.testbeds.existing import Existing
from pqlab.ipsec.testbeds.guest import Guest
from pqlab.ipsec.testbeds.machines import Machines
from pqlab.ipsec.testbeds.namespaces import Namespaces
from pqlab.model.errors import InputError, unknown

DEFAULT = "namespaces"
BUILT_IN: dict[str, Callable[[], Testbed]] = {
    "namespaces": Namespaces,
    "guest": lambda: Guest("guest", [UserModeLinux(), Qemu()]),
    "guest-qemu": lambda: Guest("guest-qemu", [Qemu()]),
}


def find(name: str, lab: Lab) -> Testbed:
    """One of the lab file's, or a built-in one. The file may equip the default, and no other of those."""
    folded = name.casefold()
    for known, table in lab.testbed.items():
        if known.casefold() != folded:
            continue
        if folded in BUILT_IN and (table.places or table.ends or folded != DEFAULT):
            raise InputError(f"{lab.path}, testbed {known}: that name is built in.", "Choose another.")
        if table.ends:
            return Existing(known, lab)
        if table.places:
            return Machines(known, lab)
        if table.trex and table.trex.machine:
            raise InputError(f'{lab.path}, testbed {known}: a TRex on a "machine" needs gateways too.')
        return Namespaces(known, table.trex, table.vpp)
    if folded not in BUILT_IN:
        raise unknown("testbed", name, [*BUILT_IN, *lab.testbed])
    return BUILT_IN[folded]()
