"""Takes the libraries out of a library file's `ldflags`, so that they are hashed and kept like any other."""

import platform
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pqlab.builds import elf, shared_objects
from pqlab.model.errors import InputError

_USUAL_FOLDERS = ("/usr/local/lib", f"/usr/lib/{platform.machine()}-linux-gnu", "/usr/lib64", "/usr/lib")
_OF_THE_COMPILER = ("gcc", "atomic")


@dataclass
class Linking:
    flags: list[str] = field(default_factory=list)
    shared: list[Path] = field(default_factory=list)
    static: list[Path] = field(default_factory=list)


def sorted_out(ldflags: Sequence[str], root: Path, where: str) -> Linking:
    """Relative paths start at `root`. As in the linker, `-lNAME` is the shared library if there are both."""
    words = _joined(ldflags, where)
    folders = [root / word[2:] for word in words if word.startswith("-L")] + list(map(Path, _USUAL_FOLDERS))
    linking = Linking()
    for word in words:
        name = word[2:]
        if word.startswith("-L"):
            continue
        if not word.startswith("-"):
            places = [root / word]
        elif (
            not word.startswith("-l")
            or name in _OF_THE_COMPILER
            or shared_objects.is_runtime(f"lib{name}.so")
        ):
            linking.flags.append(word)
            continue
        else:
            files = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"]
            places = [folder / file for folder in folders for file in files]
        if not (found := next(filter(Path.is_file, places), None)):
            raise InputError(f'{where}: there is no library for "{word}".')
        is_shared = elf.is_elf(found) and found.suffix != ".o"
        (linking.shared if is_shared else linking.static).append(found.resolve())
    return linking


def _joined(ldflags: Sequence[str], where: str) -> list[str]:
    """Each option as one word, however it was split."""
    try:
        given = iter([word for flag in ldflags for word in shlex.split(flag)])
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None
    takes_a_value = {"-L": "-L", "-l": "-l", "-z": "-Wl,-z,", "-u": "-Wl,-u,", "-Xlinker": "-Wl,"}
    return [takes_a_value[word] + next(given, "") if word in takes_a_value else word for word in given]
