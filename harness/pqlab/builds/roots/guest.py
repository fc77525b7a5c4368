"""A kernel that runs as a process, with a root file system that holds its modules and an sshd.

The guest serves one SSH connection, on a serial line that `hosts.guest` feeds. It has
no network. Its sessions see this machine's own files, with the guest's /dev, /proc and /sys.
"""

import json
import logging
import shutil
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from pqlab.builds import cache, packages
from pqlab.builds.roots import debian
from pqlab.files import paths
from pqlab.hosts.local import LocalHost

log = logging.getLogger(__name__)

MACHINE = "x86_64"
_PACKAGES = ("base-files", "busybox-static", "kmod", "openssh-server")
_RECIPE = 1  # Raise it when the steps below change what is made.
_MEMORY = "1536M"  # Only what is touched is taken.
_LIBRARIES = "usr/lib/x86_64-linux-gnu"
_LOADER = "lib64/ld-linux-x86-64.so.2"
_MODULES_KEPT = (
    *("arch/", "crypto/", "lib/", "net/", "fs/9p/", "fs/netfs/"),
    *("drivers/net/dummy.", "drivers/net/tun.", "drivers/net/veth."),
)

# Only the process that started the guest holds the line, so the login needs no key.
_INIT = """#!/bin/sh
export PATH=/usr/sbin:/usr/bin
trap 'poweroff -f' EXIT
set -e
mount -t proc proc /proc
mount -t tmpfs -o mode=755 tmpfs /run
{mount} /host
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t devtmpfs dev /host/dev
mkdir /run/sshd /dev/shm
mount -t tmpfs tmpfs /host/dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
modprobe -a ipv6 tun
echo 4194304 | tee /proc/sys/net/core/rmem_max >/proc/sys/net/core/wmem_max
ssh-keygen -q -t ed25519 -N '' -f /run/key
printf '\\nguest.invalid %s\\n' "$(cat /run/key.pub)"
exec 3</dev/{line}0 4>/dev/{line}1
stty raw -echo <&3
chroot /host perl -e '
    for ($credit = 2048; syswrite(STDERR, "." x $credit) and $credit = sysread STDIN, $bytes, 2048; ) {{
        syswrite STDOUT, $bytes;
    }}' <&3 2>&4 | {{ /usr/sbin/sshd -i -f /etc/ssh/sshd_config -E /dev/console >/dev/{line}0 || :; \
poweroff -f; }}
"""
_SSHD_CONFIG = """
HostKey /run/key
PermitRootLogin yes
PermitEmptyPasswords yes
ChrootDirectory /host
MaxSessions 1000
AcceptEnv *
"""
_NINE_P = "mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000"
_EARLY_INIT = f"""#!/busybox sh
for module in /*.ko*; do /busybox insmod $module; done
/busybox {_NINE_P},cache=loose,ro root /mnt
/busybox mount -t devtmpfs dev /mnt/dev
exec /busybox switch_root /mnt /init
"""


class Engine(ABC):
    """One way to run a kernel. Its root is a cache entry of its own."""

    name: str
    boot_seconds: int  # after which it counts as hung
    needs: ClassVar[dict[str, str]] = {}
    _package: str
    _libraries: tuple[str, ...] = ()
    _mount: str  # the command that mounts this machine's files
    _line: str  # the name of its serial devices, without the number

    @abstractmethod
    def command(self, scratch: Path) -> list[str]:
        """Runs in the root. The line is on descriptors 0 and 3, its credit on 4, the console on 2."""

    @abstractmethod
    def _finish(self, tree: Path) -> None: ...

    @property
    def is_built(self) -> bool:
        return cache.is_whole(paths.cache() / self._entry)

    def root(self) -> Path:
        packages.require(self.needs)
        return cache.entry(self._entry, self._make) / "root"

    def facts(self) -> dict[str, object]:
        return {"engine": self.name, **json.loads((self.root().parent / "facts.json").read_text())}

    @property
    def _init(self) -> str:
        return _INIT.format(mount=self._mount, line=self._line)

    @property
    def _entry(self) -> str:
        recipe = [debian.SUITE, _PACKAGES, _MODULES_KEPT, self._init, _SSHD_CONFIG, _RECIPE]
        return f"roots/{self._package}-{cache.digest(recipe)}"

    def _make(self, folder: Path) -> None:
        log.info("Making a guest for %s, from Debian %s (once, in under a minute)", self.name, debian.SUITE)
        tree = folder / "root"
        versions = debian.unpack(tree, "amd64", [*_PACKAGES, self._package, *self._libraries])
        (tree / "host").mkdir()
        (tree / "usr/bin/sh").unlink(missing_ok=True)
        (tree / "usr/bin/sh").symlink_to("busybox")
        (tree / "etc/passwd").write_text("root::0:0::/:/bin/sh\nsshd:x:100:100::/run/sshd:/bin/false\n")
        (tree / "etc/ssh/sshd_config").write_text(_SSHD_CONFIG)
        _write_program(tree / "init", self._init)
        self._finish(tree)
        (folder / "facts.json").write_text(json.dumps({self._package: versions[self._package]}))


class UserModeLinux(Engine):
    name = "User-Mode Linux"
    boot_seconds = 30
    _package = "user-mode-linux"
    _mount = "mount -t hostfs none"
    _line = "ttyS"

    def command(self, scratch: Path) -> list[str]:
        return [
            *("env", "-i", f"LD_LIBRARY_PATH={_LIBRARIES}", f"HOME={scratch}", "usr/bin/linux.uml"),
            *(f"mem={_MEMORY}", "rootfstype=hostfs", "rootflags=/proc/self/cwd/", "ro", "init=/init"),
            *("quiet", "con=null", "con0=null,fd:2", "ssl=null", "ssl0=fd:0,fd:3", "ssl1=null,fd:4"),
        ]

    def _finish(self, tree: Path) -> None:
        (tree / "usr/lib/uml/modules").rename(tree / "usr/lib/modules")
        _index_modules(tree)
        # It needs the root's C library, and loses its way if the loader is run by hand. So its own note of
        # the loader's path is made relative.
        kernel, loader = tree / "usr/bin/linux.uml", _LOADER.encode()
        kernel.write_bytes(kernel.read_bytes().replace(b"/" + loader, loader + b"\0", 1))


class Qemu(Engine):
    name = "QEMU"
    boot_seconds = 120
    needs: ClassVar[dict[str, str]] = {"qemu-system-x86_64": "qemu-system-x86"}
    _package = "linux-image-amd64"
    _libraries = ("liblzma5",)  # Its modules are compressed, and kmod only recommends this.
    _mount = f"{_NINE_P},cache=mmap host"
    _line = "hvc"

    def command(self, scratch: Path) -> list[str]:
        shared = "local,security_model=none,multidevs=remap"
        return [
            *("sh", "-c", 'exec "$@" >&3', "sh", "qemu-system-x86_64", "-accel", "tcg"),
            *("-cpu", "max", "-m", _MEMORY, "-nodefaults", "-no-user-config", "-no-reboot"),
            *("-display", "none", "-kernel", "boot/kernel", "-initrd", "boot/initrd"),
            *("-append", "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable cryptomgr.notests"),
            *("-chardev", "file,id=log,path=/dev/stderr,append=on", "-serial", "chardev:log"),
            *("-chardev", "stdio,id=line,signal=off", "-device", "virtio-serial"),
            *("-device", "virtconsole,chardev=line"),
            *("-chardev", "file,id=credit,path=/dev/fd/4", "-device", "virtconsole,chardev=credit"),
            *("-virtfs", f"{shared},path=.,mount_tag=root,readonly=on"),
            *("-virtfs", f"{shared},path=/,mount_tag=host"),
        ]

    def _finish(self, tree: Path) -> None:
        version = _index_modules(tree)
        (tree / f"boot/vmlinuz-{version}").rename(tree / "boot/kernel")
        asked = ["--dirname=.", f"--set-version={version}", "--config=/dev/null", "--show-depends", "--all"]
        steps = _kmod(tree, "modprobe", *asked, "9pnet_virtio", "9p").splitlines()
        modules = dict.fromkeys(step.removeprefix("insmod ").strip() for step in steps)
        with tempfile.TemporaryDirectory() as name:
            early = Path(name)
            (early / "mnt").mkdir()
            shutil.copy(tree / "usr/bin/busybox", early)
            for number, module in enumerate(modules):
                shutil.copy(tree / module, early / f"{number}-{Path(module).name}")
            _write_program(early / "init", _EARLY_INIT)
            names = "\n".join(path.name for path in early.iterdir()).encode()
            pack = [str(tree / "usr/bin/busybox"), "cpio", "-o", "-H", "newc"]
            (tree / "boot/initrd").write_bytes(LocalHost(early).run(pack, stdin=names, timeout=60).stdout)


def _write_program(path: Path, text: str) -> None:
    path.write_text(text)
    path.chmod(0o755)


def _index_modules(tree: Path) -> str:
    """So that the kernel loads any cipher or protocol when it is first used. Returns the kernel's version."""
    (modules,) = (tree / "usr/lib/modules").iterdir()
    for module in list(modules.glob("kernel/**/*.ko*")):
        if not str(module.relative_to(modules / "kernel")).startswith(_MODULES_KEPT):
            module.unlink()
    _kmod(tree, "depmod", "--basedir=.", modules.name)
    return modules.name


def _kmod(tree: Path, tool: str, *words: str) -> str:
    argv = [str(tree / _LOADER), "--library-path", _LIBRARIES, f"usr/sbin/{tool}", *words]
    return LocalHost(tree).run(argv, timeout=debian.SECONDS).text
