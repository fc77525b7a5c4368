"""Real sshds for tests, each in network and mount namespaces of its own, behind a veth pair.

    with sshd.serve() as server:
        (tmp_path / "lab.toml").write_text(server.table("board"))
        with open_ssh("board", server.machine()) as host: ...

It lets in root, and an ordinary user who may sudo. That user and the keys exist only in its namespace.
"""

import contextlib
import json
import os
import secrets
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from pqlab.builds import packages
from pqlab.config.lab import Machine
from pqlab.hosts.local import LocalHost

USER = "pqlab-test"
_NEEDS = {"sshd": "openssh-server", "ssh": "openssh-client", "ip": "iproute2", "sudo": "sudo"}
_PATH = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}

# The first process of a PID namespace, so that all that was started there ends with it.
_BOOT = """
set -e
mount -t tmpfs tmpfs /run
mkdir /run/sshd
# A copy of all of /etc: a mount on /etc/passwd alone is lost when a package adds a user to this machine.
cp -a /etc /run/etc || true  # An installation may rename a file meanwhile.
for file in passwd shadow sudoers; do cp "$1/$file" /run/etc/$file; done
mount --bind /run/etc /etc
hostname localhost
ip link set lo up
echo made
read _
ip address add $2/30 dev control0
ip link set control0 up
/usr/sbin/sshd -f "$1/sshd_config" -E "$1/log"
while :; do sleep 1000 & wait; done
"""


@dataclass
class Server:
    pid: int  # of a process in its network namespace: `ip link ... netns PID` takes it
    address: str
    config: Path  # for `ssh -F`: it has the key, and knows the host's
    home: Path  # of both users
    folder: Path  # under which pqlab works there

    def settings(self, user="root", **more):
        own = {"ssh": f"{user}@{self.address}", "ssh_config": str(self.config), "folder": str(self.folder)}
        return own | more

    def machine(self, user="root", **more):
        return Machine(**self.settings(user, **more))

    def table(self, name, user="root", **more):
        """For a lab file."""
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in self.settings(user, **more).items())
        return f"[machine.{name}]\n{''.join(lines)}"

    def run(self, *argv):
        """In its network namespace, and not through SSH."""
        return _run("nsenter", f"--target={self.pid}", "--net", *argv)

    def enter(self, *argv):
        """In its mount namespace."""
        return _run("nsenter", f"--target={self.pid}", "--mount", *argv)

    def plant(self, files):
        """Make these the only files of its /sys, so that it passes for another kind of machine."""
        self.enter("mount", "-t", "tmpfs", "tmpfs", "/sys")
        for path, text in files.items():
            self.file(path).parent.mkdir(parents=True, exist_ok=True)
            self.file(path).write_text(f"{text}\n")

    def file(self, path):
        """One of its /sys, as we reach it."""
        assert path.startswith("/sys/")
        return Path(f"/proc/{self.pid}/root{path}")

    def cut(self):
        """As if the cable were pulled: packets vanish, and neither end is told."""
        self.run(
            "tc", "qdisc", "add", "dev", "control0", "root", "tbf", "rate", "8", "burst", "1", "limit", "1"
        )

    def mend(self):
        self.run("tc", "qdisc", "del", "dev", "control0", "root")


def _run(*argv):
    return LocalHost().run([str(word) for word in argv], timeout=30, env=_PATH).text


@contextlib.contextmanager
def serve(*, busybox=False):
    """With `busybox`, its users have BusyBox's shell and tools, and no others."""
    if os.geteuid():
        pytest.skip("an sshd in a network namespace needs root")
    packages.require(_NEEDS | ({"busybox": "busybox-static"} if busybox else {}))
    # A random /30 of the upper half of the range for benchmarks (RFC 2544), as test runs may share a machine.
    subnet = secrets.randbelow(2**14)
    ours, theirs = (f"198.19.{subnet >> 6}.{(subnet & 63) * 4 + end}" for end in (1, 2))
    with tempfile.TemporaryDirectory(prefix="sshd-", dir="/tmp") as name:
        top = Path(name)
        _furnish(top, theirs, busybox)
        unshare = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        with LocalHost().start([*unshare, "sh", "-c", _BOOT, "sh", name, theirs], env=_PATH) as boot:
            boot.read_line(30)
            link = f"sshd{subnet}"
            _run("ip", "link", "add", link, "type", "veth", "peer", "name", "control0", "netns", boot.pid)
            _run("ip", "address", "add", f"{ours}/30", "dev", link)
            _run("ip", "link", "set", link, "up")
            boot.send(b"\n")
            deadline = time.monotonic() + 30
            while "listening" not in (top / "log").read_text():
                assert boot.running and time.monotonic() < deadline, (boot.stderr, (top / "log").read_text())
                time.sleep(0.01)
            yield Server(boot.pid, theirs, top / "ssh_config", top / "home", top / "work")


def _furnish(top, address, busybox):
    top.chmod(0o755)
    for folder in ("home", "work", "bin"):
        (top / folder).mkdir()
        (top / folder).chmod(0o777)
    for key in ("host", "user"):
        _run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", top / key)
    if busybox:
        _run(shutil.which("busybox"), "--install", "-s", top / "bin")
    shell = top / "bin/sh" if busybox else "/bin/sh"
    others = [line for line in Path("/etc/passwd").read_text().splitlines() if not line.startswith("root:")]
    users = [f"{name}:x:{uid}:{uid}::{top}/home:{shell}" for name, uid in [("root", 0), (USER, 64123)]]
    settings = [
        f"ListenAddress {address}",
        f"HostKey {top}/host",
        f"AuthorizedKeysFile {top}/user.pub",
        "StrictModes no",
        "PasswordAuthentication no",
        "KbdInteractiveAuthentication no",
        *([f"SetEnv PATH={top}/bin"] if busybox else []),
    ]
    texts = {
        "passwd": users + others,
        "shadow": [f"{name}:*:19000:0:99999:7:::" for name in ("root", USER)],
        "sudoers": ["Defaults secure_path=/usr/sbin:/usr/bin:/sbin:/bin", "ALL ALL=(ALL) NOPASSWD: ALL"],
        "sshd_config": settings,
        "known_hosts": [f"{address} {(top / 'host.pub').read_text()}"],
        "ssh_config": [
            f"IdentityFile {top}/user",
            "IdentitiesOnly yes",
            f"UserKnownHostsFile {top}/known_hosts",
        ],
        "log": [],
    }
    for name, lines in texts.items():
        (top / name).write_text("".join(f"{line}\n" for line in lines))
