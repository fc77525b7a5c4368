"""Asks a running executable which files it has loaded, and makes them part of its build."""

import contextlib
import re
from pathlib import Path

from pqlab.builds import build as builds
from pqlab.builds import cache, shared_objects
from pqlab.builds.build import Build
from pqlab.builds.driver import DEFAULT_SECONDS, request
from pqlab.builds.platform import Platform
from pqlab.hosts.process import CommandError
from pqlab.model.errors import UnavailableError

_KEYGEN_SECONDS = 10
_TELLING_ITS_PID = ("sh", "-c", 'echo $$; exec "$@"', "sh")
_MAPPING = re.compile(r"^\S+ (\S+) \S+ \S+ \S+ +(/.*)$", re.MULTILINE)  # its permissions and its file


def send(build: Build, platform: Platform) -> None:
    """Before its executable, or a layout of it, is first launched on a platform."""
    copies = [shared_objects.copy_of(name, sha256) for name, sha256 in build.shared_libraries.items()]
    shared_objects.send(copies, platform)


def identified(build: Build, platform: Platform) -> Build:
    """The build as it runs on this platform. A static executable is the same everywhere."""
    if build.is_static:
        return build
    found = _files(build, platform)
    for name, sha256 in build.shared_libraries.items():
        if found.get(name) != sha256:
            raise UnavailableError(
                f"{build} loads a different {name} on {platform.name} than the copy in pqlab's cache.",
                "Unset LD_PRELOAD there, and see /etc/ld.so.preload.",
            )
    # A failed check stays with the library's code, and the C library is no part of that.
    code_id = cache.digest([build.facts["code_id"], _less_the_runtime(found)])
    return builds.extended(build, {"loaded": found}, code_id)


def require_unchanged(build: Build, platform: Platform) -> None:
    """Of an earlier build. The C library may have changed: what it is compared with then has the same."""
    if "loaded" not in build.facts:  # It is static.
        return
    before, now = _less_the_runtime(build.facts["loaded"]), _less_the_runtime(_files(build, platform))
    if changed := sorted({name for name, _ in before.items() ^ now.items()}):
        raise UnavailableError(f"the build {build.build_id[:12]} no longer loads the same {changed[0]}")


def _less_the_runtime(files: dict[str, str]) -> dict[str, str]:
    return {name: sha256 for name, sha256 in files.items() if not shared_objects.is_runtime(name)}


def _files(build: Build, platform: Platform) -> dict[str, str]:
    """The SHA-256 of each, by its name."""
    send(build, platform)
    # A library may load more at its first use. One that crashes there is left to the checks.
    with contextlib.suppress(CommandError):
        return _ask(build, platform, first_use=True)
    return _ask(build, platform, first_use=False)


def _ask(build: Build, platform: Platform, *, first_use: bool) -> dict[str, str]:
    host = platform.host
    executable = host.copy(build.executable, timeout=600)
    with host.start([*_TELLING_ITS_PID, *platform.launcher, executable]) as process:
        process.shown_as(host.name, [executable])
        pid = int(process.read_line(DEFAULT_SECONDS))
        process.send(b"describe\n")
        process.read_line(DEFAULT_SECONDS)
        for algorithm in build.algorithms[:1] if first_use else ():
            process.send(f"{request('case', algorithm=algorithm, operation='keygen')}\n".encode())
            process.read_line(_KEYGEN_SECONDS)
        maps = host.run(["cat", f"/proc/{pid}/maps"], timeout=60).text
        code = {path for access, path in _MAPPING.findall(maps) if "x" in access or ".so" in Path(path).name}
        paths = sorted(path for path in code if Path(path).name != build.executable.name)
        # Code that is made in memory, or whose file is gone, has nothing to hash.
        paths = [path for path in paths if not path.endswith(" (deleted)")]
        lines = host.run(["sha256sum", *paths], timeout=600).text.splitlines()
    found: dict[str, str] = {}
    for path, line in zip(paths, lines, strict=True):
        name, sha256 = Path(path).name, line.lstrip("\\")[:64]
        is_another = found.get(name, sha256) != sha256
        found[name] = f"{found[name]} and {sha256}" if is_another else sha256
    return found
