"""Where an IKE daemon's programs are on one node, and how they get there."""

from dataclasses import dataclass, field
from pathlib import Path

from pqlab.builds.roots import daemons
from pqlab.builds.sources import Source
from pqlab.hosts.base import Host
from pqlab.hosts.namespace import RootedHost
from pqlab.hosts.ssh import SshHost
from pqlab.ipsec.testbeds.base import Node
from pqlab.model.records import Facts

_SEND_SECONDS = 900
_UNPACK = '[ -d "$0" ] || { mkdir "$0" && tar -xozf "$1" -C "$0"; }'


@dataclass(frozen=True)
class DaemonSpec:
    """A daemon as users name it: NAME[@SOURCE]."""

    name: str
    source: str | None = None
    tree: Source | None = None  # if that source is a folder or a git revision

    def __str__(self) -> str:
        return f"{self.name}@{self.source}" if self.source else self.name


@dataclass(frozen=True)
class Installation:
    spec: DaemonSpec
    tools: Host  # the node's
    host: Host  # runs its programs, with the /run and the processes of the node's tools
    program: str
    version: str
    algorithms: frozenset[str] | None = None  # all that it has, if it was asked
    facts: Facts = field(default_factory=dict)
    for_users_files: bool = False  # whether it must take any kind of credential

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


def machine_of(node: Node) -> str:
    return node.run("uname", "-m").strip()


def tools_of(node: Node) -> RootedHost:
    assert isinstance(node.tools, RootedHost)
    return node.tools


def brought(node: Node, tree: Path) -> str:
    """The path on the node of a tree in the cache. Over SSH, it lasts as long as the connection."""
    if not isinstance(node.host, SshHost):
        return str(tree)
    there = f"{node.host.folder}/{tree.parent.name}"
    archive = node.host.copy(daemons.archive(tree), timeout=_SEND_SECONDS)
    node.host.run(["sh", "-c", _UNPACK, there, archive], timeout=_SEND_SECONDS)
    return there
