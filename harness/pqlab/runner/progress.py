"""Sends pqlab's progress and warnings to standard error."""

import logging
import sys


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("Warning: " if record.levelno >= logging.WARNING else "  ") + record.getMessage()


def show_progress() -> None:
    logger = logging.getLogger("pqlab")
    if not logger.handlers:
        handler = logging.StreamHandler(sys.__stderr__)  # Robot captures sys.stderr while a keyword runs.
        handler.setFormatter(_Formatter())
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
