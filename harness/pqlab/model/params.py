"""The table of params. One that has no row says what was done, and has no unit."""

import json
from dataclasses import dataclass

from pqlab.model import units


@dataclass(frozen=True)
class Param:
    name: str
    unit: str | None = None
    is_work: bool = True  # whether it says what was done, and not by which build or how it was timed
    may_change: bool = False  # whether a series goes on through a change in it
    is_said_apart: bool = False  # whether a result's title, build or counter tells it already
    part: str | None = None  # its words, if it tells apart the results of one trial of a scenario


_ROWS = (
    Param("source", is_work=False, may_change=True, is_said_apart=True),
    Param("core", is_work=False, may_change=True, is_said_apart=True),
    Param("version", may_change=True, is_said_apart=True),
    Param("sum_of", may_change=True),
    Param("daemon_version", is_work=False, may_change=True, is_said_apart=True),
    Param("peer_version", is_work=False, may_change=True, is_said_apart=True),
    # Settings of links, loads and keys
    *(Param(name, "bit/s") for name in ("rate", "load", "key_rate")),
    *(Param(name, "s") for name in ("delay", "jitter", "rotate", "control_rotate", "timeout")),
    Param("loss", "ratio"),
    Param("volume", "B"),
    # Parts of a trial, in the order in which they are named
    Param("negotiated", part="negotiated {}"),
    Param("flow", part="{}"),
    Param("event", part="after the {}"),
    Param("frame", part="frames of {} B"),
    Param("layer", part="layer {}"),
    Param("host", part="{}"),
    Param("process", part="{}"),
    Param("under", part="under {}"),
)

TABLE = {row.name: row for row in _ROWS}


def of(name: str) -> Param:
    return TABLE.get(name) or Param(name)


def describe(name: str, value: object) -> str:
    """`rate 100 Mbit/s`."""
    unit = of(name).unit
    if unit and isinstance(value, int | float):
        return f"{name} {units.format_value(value, unit)}"
    return f"{name} {value if isinstance(value, str) else json.dumps(value)}"
