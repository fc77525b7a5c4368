"""Says now and then how far a long build has got."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from pqlab.model.words import counted

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 15.0
_open: list[Path] = []  # One build may start another, and only the innermost speaks.


@contextlib.contextmanager
def shown(folder: Path) -> Iterator[None]:
    """While the folder is being filled."""
    started, done = time.monotonic(), threading.Event()

    def speak() -> None:
        while not done.wait(INTERVAL_SECONDS):
            if _open[-1] == folder:
                minutes, seconds = divmod(round(time.monotonic() - started), 60)
                count = sum(name.endswith(".o") for _, _, names in os.walk(folder) for name in names)
                log.info(
                    "  %d:%02d so far%s",
                    minutes,
                    seconds,
                    f", {counted(count, 'file')} compiled" if count else "",
                )

    _open.append(folder)
    speaker = threading.Thread(target=speak, daemon=True)
    speaker.start()
    try:
        yield
    finally:
        done.set()
        speaker.join()
        _open.remove(folder)
