"""Where pqlab's own files and its cache are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def shipped(folder: str) -> Path:
    """One of micro, tunnels, platforms, suites and reports: in the wheel, or else in the checkout."""
    in_wheel = _PACKAGE / "data" / folder
    return in_wheel if in_wheel.is_dir() else _PACKAGE.parents[1] / folder


def cache() -> Path:
    """The folder of downloads and builds. It may not exist yet."""
    if chosen := os.environ.get("PQLAB_CACHE"):
        return Path(chosen).expanduser().resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pqlab"
