"""Brings a gateway's installation of VPP to where pqlab's strongSwan runs, which sees none of its files."""

import re
from pathlib import PurePosixPath

from pqlab.config.installations import VppTable
from pqlab.hosts.base import Host
from pqlab.model.errors import UnavailableError

FOLDER = "/tmp/vpp"
LIBRARIES = f"LD_LIBRARY_PATH={FOLDER}/lib"
PLUGIN = "libstrongswan-kernel-vpp.so"
_SECONDS = 120
_FIND = """
for file in "$1"/lib*/vpp_plugins/af_packet_plugin.so "$1"/lib*/*/vpp_plugins/af_packet_plugin.so; do
    [ -e "$file" ] && ls "$file" "${file%/*/*}"/vpp_crypto_engines/*.so && break
done
"""
# VPP's clients find it by fixed names in /dev/shm, so each gateway gets its own. Only its tools see that.
_PREPARE = """
mkdir -p /run/vpp
mount -t tmpfs tmpfs /dev/shm
ls /usr/lib/*-linux-gnu
"""


def bring(settings: VppTable, machine: Host, tools: Host) -> None:
    """The copies are in memory, and go with the testbed."""
    plugins = machine.run(["sh", "-c", _FIND, "sh", settings.prefix], timeout=_SECONDS, check=False)
    if not plugins.text:
        raise UnavailableError(f"it has no VPP with af_packet_plugin.so under {settings.prefix}")
    files = {f"bin/{name}": f"{settings.prefix}/bin/{name}" for name in ("vpp", "vppctl")}
    # VPP looks for these at the same place from itself.
    files |= {str(PurePosixPath(p).relative_to(settings.prefix)): p for p in plugins.text.splitlines()}
    files[PLUGIN] = settings.plugin
    linked = machine.run(["ldd", "--", *files.values()], timeout=_SECONDS, check=False)
    if linked.status:
        raise UnavailableError(f"its VPP is not whole: {linked.stderr.decode(errors='replace').strip()}")
    present = set(tools.run(["sh", "-ec", _PREPARE], timeout=_SECONDS).text.split())
    for name, path in re.findall(r"^\s*(\S+) => (.+?)(?: \(0x\w+\))?$", linked.text, re.MULTILINE):
        if name in present or name.startswith(("libstrongswan.", "libcharon.")):
            continue
        if path == "not found":
            raise UnavailableError(f"its VPP, or the plugin for strongSwan, needs {name}, which is not found")
        files[f"lib/{name}"] = path
    for place, path in files.items():
        content = machine.run(["cat", "--", path], timeout=_SECONDS).stdout
        write = ["sh", "-c", 'mkdir -p "${1%/*}" && cat > "$1" && chmod +x "$1"', "sh", f"{FOLDER}/{place}"]
        tools.run(write, stdin=content, timeout=_SECONDS)
