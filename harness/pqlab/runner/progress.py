"""Sends pqlab's progress and warnings to standard error, above a bar that shows the time left."""

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Mapping

from pqlab.model.units import format_duration

_BAR_CELLS = 20
_PACES = (0.2, 5.0)  # The estimates are taken to be off by no more than this.
_CLEAR = "\r\x1b[K"
_lock = threading.RLock()


class Bar:
    """On a terminal it stays on the last line. In a log it is a line before each step."""

    shown: "Bar | None" = None

    def __init__(self, estimates: Mapping[str, float]) -> None:
        """The seconds that each step is expected to take."""
        self._waiting, self._ended = dict(estimates), 0.0
        self._began = self._step_began = time.monotonic()
        self._step, self._closed = 0.0, threading.Event()

    def begin(self, name: str) -> None:
        with _lock:
            self._ended += self._step
            self._step, self._step_began = self._waiting.pop(name, 0.0), time.monotonic()
            if not (sys.__stderr__ and sys.__stderr__.isatty()):
                say(self.text(self._step_began))
            elif Bar.shown is not self:
                Bar.shown = self
                threading.Thread(target=self._redraw, daemon=True).start()

    def close(self) -> None:
        with _lock:
            self._closed.set()
            if Bar.shown is self:
                Bar.shown = None
                print(_CLEAR, end="", file=sys.__stderr__, flush=True)

    def text(self, now: float) -> str:
        """`[#####---------------] about 2 min left`. What is left goes at the pace of what has ended."""
        pace = (self._step_began - self._began) / self._ended if self._ended else 1.0
        pace = min(max(pace, _PACES[0]), _PACES[1])
        in_step = now - self._step_began
        # A step that is late is taken to need a tenth as long again.
        left = max(self._step * pace - in_step, in_step / 10) + pace * sum(self._waiting.values())
        done = int(_BAR_CELLS * (now - self._began) / (now - self._began + left or 1))
        return f"[{'#' * done:-<{_BAR_CELLS}}] about {format_duration(left)} left"

    def _redraw(self) -> None:
        while not self._closed.wait(1):
            with _lock:
                if Bar.shown is self:
                    print(_CLEAR + self.text(time.monotonic()), end="", file=sys.__stderr__, flush=True)


def say(line: str) -> None:
    """Not to sys.stderr, which Robot captures while a keyword runs."""
    with _lock:
        text = f"{_CLEAR}{line}\n{Bar.shown.text(time.monotonic())}" if Bar.shown else f"{line}\n"
        print(text, end="", file=sys.__stderr__, flush=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):  # A closed or full log ends no run.
            say(("Warning: " if record.levelno >= logging.WARNING else "  ") + record.getMessage())


def show_progress() -> None:
    logger = logging.getLogger("pqlab")
    if not logger.handlers:
        logger.addHandler(_Handler())
        logger.setLevel(logging.INFO)
