"""Two measurements never share hardware, even from two pqlab processes, two users or two caches."""

import contextlib
import fcntl
import logging
import os
import urllib.parse
from collections.abc import Iterable, Iterator
from pathlib import Path

from pqlab.config import lab
from pqlab.model.errors import UnavailableError

log = logging.getLogger(__name__)

THIS_MACHINE = lab.THIS_MACHINE
_held: list[int] = []  # this process's descriptors


@contextlib.contextmanager
def hold(names: Iterable[str], *, shared: Iterable[str] = ()) -> Iterator[None]:
    """`shared` are for work that disturbs a timing, and that nothing disturbs. Death frees a holder's."""
    modes = dict.fromkeys(shared, fcntl.LOCK_SH) | dict.fromkeys(names, fcntl.LOCK_EX)
    with contextlib.ExitStack() as held:
        # In one order everywhere, so that two holders cannot deadlock.
        for name, mode in sorted(modes.items()):
            descriptor = _open(name)
            held.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("Waiting for another pqlab, which is using %s", name)
                fcntl.flock(descriptor, mode)
            _held.append(descriptor)
            held.callback(_held.remove, descriptor)
        yield


def while_compiling() -> contextlib.AbstractContextManager[None]:
    """A compiler takes turns with the timings on this machine, and runs beside other compilers.

    A process that holds a lock already takes no more, since that could deadlock.
    """
    return hold([], shared=[] if _held else [THIS_MACHINE])


def _open(name: str) -> int:
    """A folder, since any user may open and lock one that another has made."""
    path = Path(os.environ.get("PQLAB_LOCKS", "/tmp"), f"pqlab-lock-{urllib.parse.quote(name, safe='')}")
    try:
        with contextlib.suppress(FileExistsError):
            path.mkdir(parents=True)
            path.chmod(0o755)
        return os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        remedy = "Set PQLAB_LOCKS to a folder for locks."
        raise UnavailableError(f"{path}: {error.strerror}.", remedy) from None
