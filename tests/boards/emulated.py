"""A whole AArch64 system in QEMU, with a PMU and an SSH server, and stand-ins for a Jetson's tools.

QEMU counts each instruction as one cycle of one nanosecond, so its counters have known right answers.
It has no way out: its one port is forwarded from this machine's loopback.
"""

import contextlib
import json
import lzma
import shutil
import socket
import time
from pathlib import Path

from pqlab.builds import cache, packages
from pqlab.builds.roots import debian
from pqlab.hosts.local import LocalHost

_NEEDS = {
    "qemu-system-aarch64": "qemu-system-arm",
    "ssh": "openssh-client",
    "busybox": "busybox-static",
}
_MODULES = ("virtio_mmio", "failover", "net_failover", "virtio_net")  # in order; one may be built in
_LIBRARIES = (
    *("ld-linux", "libc.", "libm.", "libcrypt.", "libgmp.", "libtomcrypt.", "libtommath.", "libz."),
    *("libcrypto.", "libzstd."),  # for openssl@system
)
_SECONDS = 600
_INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
chmod 755 /
chmod 1777 /tmp
for module in /*.ko; do insmod $module; done
ip address add 10.0.2.15/24 dev eth0
ip link set eth0 up
echo 2 > /proc/sys/kernel/perf_event_paranoid
mkdir -p /var/lib/nvpmodel
echo pmode:0000 > /var/lib/nvpmodel/status
printf '#!/bin/sh\\necho "jetson_clocks $1" >> /clocks\\n' > /bin/jetson_clocks
chmod 755 /bin/jetson_clocks
dropbearkey -t ed25519 -f /etc/host-key | sed -n 's/^ssh-ed25519/key &/p'
dropbear -s -r /etc/host-key
echo ready
exec sleep 100000
"""


def _make(folder):
    """Keeps the kernel, and the few files of a first file system."""
    tree, files = folder / "root", folder / "files"
    debian.unpack(tree, "arm64", ["linux-image-cloud-arm64", "busybox-static", "dropbear-bin", "libssl3t64"])
    for name in ("bin", "lib", "etc", "proc", "sys", "dev", "tmp", "root/.ssh"):
        (files / name).mkdir(parents=True)
    [kernel] = tree.glob("boot/vmlinuz-*")
    kernel.rename(folder / "kernel")
    for program in ("bin/busybox", "sbin/dropbear", "bin/dropbearkey"):
        shutil.copy(tree / "usr" / program, files / "bin")
    for library in tree.glob("usr/lib/aarch64-linux-gnu/*.so.*"):
        if library.name.startswith(_LIBRARIES) and library.name.split(".so.")[1].isdigit():
            shutil.copy(library, files / "lib")
    for number, name in enumerate(_MODULES):
        for module in tree.glob(f"usr/lib/modules/**/{name}.ko.xz"):
            (files / f"{number}-{name}.ko").write_bytes(lzma.decompress(module.read_bytes()))
    (files / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (files / "init").write_text(_INIT)
    (files / "init").chmod(0o755)
    shutil.rmtree(tree)


def _run(folder, *argv, **more):
    return LocalHost(folder).run([str(word) for word in argv], timeout=_SECONDS, **more)


@contextlib.contextmanager
def boot(folder: Path):
    """Yields the settings of its table in a lab file."""
    packages.require(_NEEDS)
    made = cache.entry(
        f"roots/aarch64-system-{cache.digest([debian.SUITE, _MODULES, _LIBRARIES, _INIT])}", _make
    )
    files = shutil.copytree(made / "files", folder / "files")
    _run(folder, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
    shutil.copy(folder / "key.pub", files / "root/.ssh/authorized_keys")
    names = "\n".join(str(path.relative_to(files)) for path in sorted(files.rglob("*")))
    pack = _run(files, "busybox", "cpio", "-o", "-H", "newc", "-R", "0:0", stdin=names.encode())
    (folder / "initrd").write_bytes(pack.stdout)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    qemu = [
        *("qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a57", "-m", "512M", "-icount", "shift=0"),
        *("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio"),
        *("-kernel", str(made / "kernel"), "-initrd", str(folder / "initrd")),
        *("-append", "console=ttyAMA0 quiet panic=-1 mitigations=off cryptomgr.notests"),
        *("-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"),
        *("-device", "virtio-net-device,netdev=net"),
    ]
    with LocalHost().start(qemu) as system:
        deadline, console = time.monotonic() + _SECONDS, []
        while "ready" not in console:
            console.append(system.read_line(deadline - time.monotonic()).decode().strip())
        [key] = [line.removeprefix("key ") for line in console if line.startswith("key ")]
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {key}\n")
        settings = [
            f"IdentityFile {folder}/key",
            "IdentitiesOnly yes",
            f"UserKnownHostsFile {folder}/known_hosts",
        ]
        settings.append("KexAlgorithms curve25519-sha256")  # the cheapest to emulate
        (folder / "ssh_config").write_text("\n".join([*settings, ""]))
        yield {
            "ssh": f"ssh://root@127.0.0.1:{port}",
            "ssh_config": str(folder / "ssh_config"),
            "patience": "120s",
        }


def table(name, settings):
    return f"[machine.{name}]\n" + "".join(
        f"{key} = {json.dumps(value)}\n" for key, value in settings.items()
    )
