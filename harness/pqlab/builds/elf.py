"""What a shared library says of itself."""

import re
from dataclasses import dataclass
from pathlib import Path

from pqlab.builds import packages
from pqlab.hosts.local import LocalHost
from pqlab.model.errors import InputError

_MAGIC = b"\x7fELF"
_LITTLE_ENDIAN_64 = b"\x02\x01"
_MACHINES = {62: "x86_64", 183: "aarch64", 243: "riscv64"}
# A row of readelf's symbols: its type, binding, visibility, section and name. A version may follow the name.
_SYMBOL = re.compile(r"^ *\d+: \w+ +\w+ (\w+) +(\w+) +\w+ +(?:\[.*\] +)?(\w+) ([^@\s]+)", re.MULTILINE)


@dataclass(frozen=True)
class Elf:
    name: str  # under which the loader looks for it
    architecture: str
    needed: list[str]
    search_path: list[str]  # for those that it needs
    functions: set[str]  # that it gives to others
    imports: set[str]


def is_elf(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def read(path: Path) -> Elf:
    if not is_elf(path):
        raise InputError(f"{path}: this is not a shared library for Linux.")
    packages.require({"readelf": "binutils"})
    command = ["readelf", "--wide", "--dynamic", "--dyn-syms", "--use-dynamic", "--syms", str(path)]
    text = LocalHost().run(command, timeout=60, env={"LC_ALL": "C"}, check=False).stdout.decode("latin-1")
    if "(SYMTAB)" not in text:
        raise InputError(f"{path}: this is not a shared library, or it is damaged.")

    def entries(tag: str) -> list[str]:
        return re.findall(rf"\((?:{tag})\) .*?\[(.*)\]$", text, re.MULTILINE)

    name = next(iter(entries("SONAME")), path.name)
    if "/" in name or name in ("", ".", ".."):
        raise InputError(f'{path}: its soname "{name}" is not a plain file name.')
    functions, imports = set(), set()
    for kind, binding, section, symbol in _SYMBOL.findall(text):
        if section == "UND":
            imports.add(symbol)
        elif binding == "GLOBAL" and kind in ("FUNC", "IFUNC"):
            functions.add(symbol)
    folders = [folder for entry in entries("RPATH|RUNPATH") for folder in entry.split(":")]
    return Elf(name, _architecture(path), entries("NEEDED"), folders, functions, imports)


def _architecture(path: Path) -> str:
    with path.open("rb") as file:
        header = file.read(20)
    known = _MACHINES.get(int.from_bytes(header[18:], "little"))
    return known if known and header[4:6] == _LITTLE_ENDIAN_64 else "another architecture"
