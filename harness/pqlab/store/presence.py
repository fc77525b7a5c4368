"""Tells a run that is going on from one whose process is dead."""

import fcntl
import os
import struct
import zlib
from pathlib import Path

_FLOCK = struct.Struct("hhqqi0q")  # struct flock: type, whence, start, length, pid
# Linux's. A Python that was built for an old C library, as conda's is, does not name them.
_F_OFD_GETLK, _F_OFD_SETLK = 36, 37


class Presence:
    """A run's process locks one byte, and the kernel drops that lock however the process ends.

    The byte is one of the database's folder. So no file is left behind, and we open no second descriptor of
    the database, whose closing would drop SQLite's own locks.
    """

    def __init__(self, database: Path) -> None:
        real = database.resolve()
        self._folder = os.open(real.parent, os.O_RDONLY | os.O_DIRECTORY)
        self._first = zlib.crc32(os.fsencode(real.name)) << 30

    def close(self) -> None:
        os.close(self._folder)

    def show(self, run_id: int) -> None:
        fcntl.fcntl(self._folder, _F_OFD_SETLK, self._byte(fcntl.F_RDLCK, run_id))

    def is_shown(self, run_id: int) -> bool:
        """By anyone else, in this process or another."""
        found = fcntl.fcntl(self._folder, _F_OFD_GETLK, self._byte(fcntl.F_WRLCK, run_id))
        return bool(_FLOCK.unpack(found)[0] != fcntl.F_UNLCK)

    def _byte(self, kind: int, run_id: int) -> bytes:
        return _FLOCK.pack(kind, os.SEEK_SET, self._first + run_id % 2**30, 1, 0)
