"""Sends a library's own calls for the system's randomness to the driver's tape.

Only the library's references are renamed. The linker's --wrap would also catch the driver's and the C
library's, such as the draw that seeds malloc.
"""

import json
from collections.abc import Sequence
from pathlib import Path

from pqlab.builds import toolchain
from pqlab.builds.toolchain import Toolchain
from pqlab.files import paths
from pqlab.hosts.process import CommandError

FOR_SHARED = [
    paths.shipped("micro") / "adapters" / c for c in ("shared_randomness.c", "nist_api_randombytes.c")
]
# Each function of micro/driver/system_randomness.cc, with the names under which a compiler may call it.
_SOURCES = {
    "pqlab_getrandom": ("getrandom",),
    "pqlab_getentropy": ("getentropy",),
    "pqlab_arc4random_buf": ("arc4random_buf",),
}
_MEANS = {
    "pqlab_syscall": ("syscall",),
    "pqlab_open": ("open", "open64", "__open_2", "__open64_2"),
    "pqlab_openat": ("openat", "openat64", "__openat_2", "__openat64_2"),
    "pqlab_read": ("read", "__read_chk"),
    "pqlab_close": ("close",),
    "pqlab_fopen": ("fopen", "fopen64"),
    "pqlab_fread": ("fread", "fread_unlocked"),
    "pqlab_fread_chk": ("__fread_chk", "__fread_unlocked_chk"),
    "pqlab_fclose": ("fclose",),
}
_RENAMED = {theirs: ours for ours, names in (_SOURCES | _MEANS).items() for theirs in names}


def rerouted(objects: Sequence[str], tools: Toolchain, folder: Path) -> list[str]:
    """The objects and archives to link. One that makes such calls is copied into `folder`."""
    linked = []
    for name in objects:
        try:
            linked.append(_reroute(Path(name), tools, folder))
        except CommandError as error:
            # Code compiled with -flto has no symbols to rename. It is checked as one with its own randomness.
            if "LTO" not in str(error) and "file format not recognized" not in str(error):
                raise
            linked.append(name)
    return linked


def exported() -> list[str]:
    """Linker flags by which a module that is loaded at run time finds our sources before the system's."""
    return [
        f"-Wl,--undefined={ours},--defsym={name}={ours},--export-dynamic-symbol={name}"
        for ours, (name,) in _SOURCES.items()
    ]


def for_shared(names: Sequence[str], tools: Toolchain, folder: Path) -> list[str]:
    """What to link, so that the shared libraries of these names draw from the tape. It goes into `folder`."""
    table = [f"PQLAB_FILE({json.dumps(name, ensure_ascii=False)})" for name in names]
    table += [f'PQLAB_FUNCTION("{theirs}", {ours})' for theirs, ours in _RENAMED.items()]
    (folder / "rerouted.inc").write_text("\n".join([*table, ""]), encoding="utf-8")
    toolchain.run([tools.tool("gcc"), "-O2", *tools.baseline, "-I.", "-c", *FOR_SHARED], folder)
    # The executable's symbols come before a shared library's own.
    exports = [f"-Wl,--export-dynamic-symbol={name}" for name in ("randombytes", "PQCLEAN_randombytes")]
    return [*(f"{folder}/{source.stem}.o" for source in FOR_SHARED), *exports]


def _reroute(path: Path, tools: Toolchain, folder: Path) -> str:
    undefined = toolchain.run([tools.tool("nm"), "--undefined-only", path], folder).split()
    called = sorted(_RENAMED.keys() & set(undefined))
    if not called:
        return str(path)
    copy = folder / path.name
    for number, name in enumerate(called):  # One at a time: objcopy refuses two names with one target.
        rename = f"--redefine-sym={name}={_RENAMED[name]}"
        toolchain.run([tools.tool("objcopy"), rename, copy if number else path, copy], folder)
    return str(copy)
