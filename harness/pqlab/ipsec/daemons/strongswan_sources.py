"""The strongSwans that a node can run: pqlab's own, the machine's, Debian 12's, or the user's build."""

import contextlib
import re
from collections.abc import Iterator

from pqlab.builds.roots import daemons
from pqlab.config.scenario import Layer
from pqlab.hosts.base import Host
from pqlab.hosts.process import HostLostError
from pqlab.ipsec.daemons.installation import DaemonSpec, Installation, brought, machine_of, tools_of
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.testbeds.base import Node
from pqlab.model.errors import PqlabError, UnavailableError
from pqlab.model.records import Facts

SYSTEM, DEBIAN_12 = "system", "debian-12"
_CHARON = "/usr/lib/ipsec/charon"
# Debian's and Ubuntu's; then those of `make install`, of Fedora, and of Arch and Alpine.
_INSTALLED = (
    *(_CHARON, "/usr/sbin/charon-systemd", "/usr/local/libexec/ipsec/charon", "/usr/libexec/ipsec/charon"),
    *("/usr/local/sbin/charon-systemd", "/usr/libexec/strongswan/charon", "/usr/lib/strongswan/charon"),
)
_PLUGIN_PACKAGES = "strongswan-swanctl, libstrongswan-standard-plugins and libcharon-extra-plugins"
_FIRST = 'for path; do [ -x "$path" ] && exec sha256sum "$path"; done; :'


def locate(spec: DaemonSpec, node: Node, plane: DataPlane) -> Installation:
    """Only the version of pqlab's own is known before it has run."""
    if not spec.source:
        version = node.run(_CHARON, "--version").split()[-1]
        return Installation(spec, node.tools, node.tools, _CHARON, version)
    if node.ike_obstacle:
        raise node.ike_obstacle
    if plane.version:
        raise UnavailableError(f"the data plane {plane.name} works only with pqlab's own strongSwan.")
    host, program, facts = _elsewhere(spec, node)
    return Installation(spec, node.tools, host, program, "", facts=facts)


@contextlib.contextmanager
def explained(installed: Installation) -> Iterator[None]:
    """Round its first start. A daemon that lacks a plugin ends at once, or opens no socket."""
    try:
        yield
    except HostLostError:
        raise
    except PqlabError as error:
        raise UnavailableError(
            f"{installed.spec} does not run on {installed.host.name}. It needs the plugins vici and openssl, "
            "and kernel-libipsec where the kernel has no ESP. On Debian and Ubuntu, the packages "
            f"{_PLUGIN_PACKAGES} have them. The cause was: {error}"
        ) from None


def lacks(installed: Installation, layer: Layer, end: int) -> str | None:
    if layer.ppk_exchange == "ike_intermediate":
        return "cannot mix a PPK in during IKE_INTERMEDIATE (RFC 9867)"
    if installed.algorithms is None:
        return None
    asked = f"{layer.offer('ike', end)} {layer.offer('esp', end)}"
    for size in re.findall(r"mlkem(\d+)", asked):
        if f"ML_KEM_{size}" not in installed.algorithms:
            since = "came with strongSwan 6.0" if installed.major < 6 else "needs its plugin `ml`"
            return f"has no ML-KEM-{size}, which {since}"
    if installed.major < 6 and re.search(r"ke\d_", asked):
        return "has no further key exchanges (RFC 9370), which came with strongSwan 6.0"
    return None


def _elsewhere(spec: DaemonSpec, node: Node) -> tuple[Host, str, Facts]:
    """The host that runs its charon, the path there, and facts for the run's record."""
    if spec.tree:
        tree, prefix = daemons.strongswan_from(spec.tree, machine_of(node))
        tools_of(node).mount(brought(node, tree), prefix)
        facts = {"compiler": daemons.package_version(tree, "gcc")}
        return node.tools, f"{prefix}/libexec/ipsec/charon", facts
    if spec.source == DEBIAN_12:
        root = daemons.strongswan_of_debian_12(machine_of(node))
        facts = {"package": daemons.package_version(root, "strongswan-charon")}
        return tools_of(node).in_root(brought(node, root)), _CHARON, facts
    host = tools_of(node).with_own_programs()
    digest, _, program = host.run(["sh", "-c", _FIRST, "sh", *_INSTALLED], timeout=30).text.partition(" ")
    if not program:
        raise UnavailableError(
            f"{node.name} has no strongSwan installed.",
            f"To measure Debian 12's without installing it, give --daemon strongswan@{DEBIAN_12}.",
        )
    return host, program.strip(), {"program": program.strip(), "program_sha256": digest}
