"""What a source folder had beyond its revision, when it was measured."""

import logging
from pathlib import Path

from pqlab.builds import sources
from pqlab.hosts.local import LocalHost
from pqlab.model.records import Facts, RawOutput

log = logging.getLogger(__name__)

NAME = r"patches/[0-9a-f]{16}\.patch"  # of its raw output, and of its file
# Of files that git does not track, only code: the rest of a working folder may be anything, keys included.
_CODE = (".c", ".cc", ".cpp", ".h", ".S", ".s", ".inc", ".in", ".pl", ".cmake")


def name_of(source: Facts) -> str:
    return f"patches/{str(source.get('sha256'))[:16]}.patch"


def patch(source: Facts) -> RawOutput | None:
    """None if there is none to be had. A run keeps only a folder's hash, so the folder must still have it."""
    if "folder" not in source:
        return None
    folder, revision = Path(source["folder"]), source.get("revision")
    if not revision:
        log.warning(
            f"{folder} is no git checkout, so the bundle has only its hash. Publish it beside the bundle."
        )
        return None
    if not folder.is_dir() or sources.tree_hash(folder) != source["sha256"]:
        log.warning(f"{folder} has changed since it was measured, so the bundle lacks any patch that it had.")
        return None

    def git(*arguments: str, check: bool = True) -> bytes:
        return LocalHost(folder).run(["git", *arguments], timeout=120, check=check).stdout

    diff = ["diff", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"]
    text = git(*diff, "--end-of-options", revision.removesuffix("-dirty"), "--")
    for name in git("ls-files", "--others", "--exclude-standard", "-z").decode(errors="replace").split("\0"):
        if Path(name).suffix in _CODE or Path(name).name == "CMakeLists.txt":
            text += git(*diff, "--no-index", "--", "/dev/null", name, check=False)  # It exits 1 for any diff.
    return RawOutput(name_of(source), text.decode(errors="replace").encode())
