"""A host that is a set of namespaces on another host.

The namespaces have no names. They last only while the process that made them does, and that one dies with its
controller. So nothing is left to clean up, even after SIGKILL.
"""

import contextlib
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from pqlab.hosts.base import Host
from pqlab.hosts.process import Environment, Process

_SECONDS = 30
_UNDOING_TICKS = 160  # of 50 ms
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

# The first process of the new PID namespace. When it ends, the kernel kills all the others. So where the
# network is the machine's own, it first gives them time to undo what they did to it.
_HOLD = """
set -e
read pid _ </proc/self/stat
mount -t proc proc /proc
mount --bind "$1" "$1"
mount -o remount,bind,ro "$1"
mount --rbind /dev "$1/dev"
mount -t proc proc "$1/proc"
mount -t sysfs sysfs "$1/sys" 2>/dev/null || true
mount -t tmpfs tmpfs "$1/run"
mount -t tmpfs tmpfs "$1/tmp"
exec 3<"$1"
echo $pid
read _ || :
left=$2
while set -- /proc/[0-9]*; [ $# -gt 1 ] && [ $((left -= 1)) -gt 0 ]; do sleep 0.05; done
"""
# Makes the root $1 usable too, with the /run and the /tmp of the root $0.
_SECOND_ROOT = """
set -e
[ ! -e "$1/proc/self" ] || exit 0
mount --bind "$1" "$1"
mount -o remount,bind,ro "$1"
for shared in dev proc sys run tmp; do mount --rbind "$0/$shared" "$1/$shared"; done
"""


class NamespaceHost(Host):
    """Runs the machine's own programs. `rooted` runs those of a root file system, in the same network."""

    def __init__(self, name: str, parent: Host, pid: int, root: str) -> None:
        self.name = name
        self.pid = pid  # on the parent; `ip link ... netns PID` takes it
        self._parent = parent
        self.rooted: Host = RootedHost(self, root)

    def start(self, argv: Sequence[str], *, env: Environment | None = None, secret: bool = False) -> Process:
        enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--pid", "--root", "--wd"]
        return self._parent.start([*enter, "--", *argv], env=env, secret=secret).shown_as(self.name, argv)

    def copy(self, source: Path, *, timeout: float) -> str:
        return self._parent.copy(source, timeout=timeout)

    def connect(self, path: str, *, timeout: float) -> socket.socket:
        # Through a link in the parent's own /proc, as the namespace's mounts show nowhere else.
        return self._parent.connect(f"/proc/{self.pid}/root{path}", timeout=timeout)


class RootedHost(Host):
    """Runs commands inside a namespace's root file system, with none of the machine's environment."""

    def __init__(self, outer: NamespaceHost, root: str, enter: Sequence[str] = ()) -> None:
        """`enter` is put before each command in place of a change to that root."""
        self.name = outer.name
        self._outer, self._root, self._enter = outer, root, enter or ["chroot", root]

    def in_root(self, other: str) -> Host:
        """Runs the programs of another root. They share this one's /run, /tmp and processes."""
        self._outer.run(["sh", "-c", _SECOND_ROOT, self._root, other], timeout=_SECONDS)
        return RootedHost(self._outer, self._root, ["chroot", other])

    def with_own_programs(self) -> Host:
        """Runs the machine's own programs with this root's /run, so they meet none of its daemons' files."""
        enter = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0/run" /run && exec "$@"', self._root]
        return RootedHost(self._outer, self._root, enter)

    def mount(self, folder: str, at: str) -> None:
        """Show one of the machine's folders at a new path under /run."""
        script = '[ -d "$1" ] || { mkdir "$1" && mount --bind "$0" "$1"; }'
        self._outer.run(["sh", "-c", script, folder, self._root + at], timeout=_SECONDS)

    def start(self, argv: Sequence[str], *, env: Environment | None = None, secret: bool = False) -> Process:
        variables = [f"{name}={value}" for name, value in {"PATH": PATH, **(env or {})}.items()]
        wrapped = ["env", "-i", *variables, *self._enter, *argv]
        return self._outer.start(wrapped, secret=secret).shown_as(self.name, argv)

    def copy(self, source: Path, *, timeout: float) -> str:
        inside = str(PurePosixPath("/tmp", source.name))
        there = self._outer.copy(source, timeout=timeout)
        self._outer.run(["cp", "--", there, self._root + inside], timeout=timeout)
        return inside

    def connect(self, path: str, *, timeout: float) -> socket.socket:
        # A socket's path has 107 bytes at most, and the root's may be longer. But the first process of the
        # namespace holds the root open, and its own /proc links to there.
        return self._outer.connect(f"/proc/1/fd/3{path}", timeout=timeout)


@contextlib.contextmanager
def open_namespace(
    name: str, parent: Host, root: str, *, folder: str = ".", network: bool = True
) -> Iterator[NamespaceHost]:
    """New mount and PID namespaces in which `root` is usable, and the machine's programs run in `folder`.

    Without `network`, the network is the parent's.
    """
    # Nothing here is newer than Linux 4.9 and util-linux 2.31, which a Jetson Nano has.
    unshare = ["unshare", "--mount", "--pid", "--fork", *(["--net"] if network else [])]
    hold = ["sh", "-c", _HOLD, "sh", root, str(0 if network else _UNDOING_TICKS)]
    argv = ["sh", "-c", 'trap "" HUP TERM; cd "$0" && exec "$@"', folder, *unshare, *hold]
    with parent.start(argv).shown_as(name, unshare) as holder:
        yield NamespaceHost(name, parent, int(holder.read_line(_SECONDS)), root)
