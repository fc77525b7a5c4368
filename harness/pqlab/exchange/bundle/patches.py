"""Which files a source folder had changed since its revision, when it was measured.

A bundle has their names and hashes, and none of their lines: a library's code is not ours to publish.
"""

import logging
import re
from pathlib import Path

from pqlab.builds import sources
from pqlab.builds.contents import file_hash
from pqlab.hosts.local import LocalHost
from pqlab.model.records import Facts, RawOutput

log = logging.getLogger(__name__)

# Of a raw output, and of its file. A stored bundle may have the changed lines themselves, as a .patch.
NAME = r"patches/[0-9a-f]{16}\.(sha256|patch)"
# Of files that git does not track, only code: the rest of a working folder may be anything, keys included.
_CODE = (".c", ".cc", ".cpp", ".h", ".S", ".s", ".inc", ".in", ".pl", ".cmake", ".rs", ".go")
_DIAGNOSTIC = re.compile(r"\.\w+:\d+(:\d+|: )")  # a compiler's or an assembler's place
# A numbered line of source with the marks under it, or a bare line over a caret.
_QUOTED_SOURCE = re.compile(r"^ *\d+ +\|.*\n?( *(\+\+\+)? *\|.*\n?)*|^.*\n[ \t~]*\^[ ~]*$\n?", re.MULTILINE)


def names_of(source: Facts) -> list[str]:
    """The one that is written, and then the one that may be stored."""
    return [f"patches/{str(source.get('sha256'))[:16]}.{suffix}" for suffix in ("sha256", "patch")]


def has_code(raw: RawOutput) -> bool:
    return bool(re.fullmatch(NAME, raw.name)) and raw.name.endswith(".patch") and bool(raw.content)


def without_quoted_code(text: str) -> str:
    """A compiler's error quotes the lines that it is about."""
    return _QUOTED_SOURCE.sub("", text) if "\n" in text and _DIAGNOSTIC.search(text) else text


def changed_files(source: Facts) -> RawOutput | None:
    """For `sha256sum --check`. A run keeps only a folder's hash, so the folder must still have it."""
    if "folder" not in source:
        return None
    folder, revision = Path(source["folder"]), source.get("revision")
    if not revision:
        log.warning(
            f"{folder} is no git checkout, so the bundle has only its hash. Publish it beside the bundle."
        )
        return None
    if not folder.is_dir() or sources.tree_hash(folder) != source["sha256"]:
        log.warning(f"{folder} has changed since it was measured, so the bundle cannot list its local edits.")
        return None

    def git(*arguments: str) -> list[str]:
        listed = LocalHost(folder).run(["git", *arguments], timeout=120).stdout
        return listed.decode(errors="replace").split("\0")[:-1]

    names = git(
        "diff", "--name-only", "--no-renames", "-z", "--end-of-options", revision.removesuffix("-dirty")
    )
    untracked = map(Path, git("ls-files", "--others", "--exclude-standard", "-z"))
    names += [str(path) for path in untracked if path.suffix in _CODE or path.name == "CMakeLists.txt"]
    if names:
        log.warning(
            f"{folder} has edits that are not committed. A bundle holds no library's code, so it lists only"
            " their files. To let others build the same, publish the edits beside the bundle."
        )
    lines = [
        f"{file_hash(folder / name)}  {name}\n" if (folder / name).is_file() else f"# no file: {name}\n"
        for name in sorted(names)
    ]
    return RawOutput(names_of(source)[0], "".join(lines).encode())
