"""Quantities as people write them, and numbers as people read them. Inside, all is in base units."""

import math
import re

from pqlab.model.errors import InputError

_PREFIXES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


def _prefixed(base: str, *spellings: str) -> dict[str, tuple[float, str]]:
    return {p + spelling: (factor, base) for spelling in spellings for p, factor in _PREFIXES.items()}


# Each spelling, with its factor and base unit. Case matters: "Mb/s" and "MB/s" differ eightfold.
_UNITS: dict[str, tuple[float, str]] = {
    **_prefixed("bit/s", "bit/s", "bps", "b/s", "bit", "bits/s", "bits/sec"),
    **_prefixed("packet/s", "packet/s", "packets/s", "pps"),
    **_prefixed("cycles", "cycles"),
    **_prefixed("cycles/B", "cycles/B"),
    **_prefixed("instructions", "instructions"),
    **_prefixed("B", "B", "bytes"),
    **{f"{p}iB": (1024.0**power, "B") for power, p in enumerate("KMGT", start=1)},
    **{p + base: (factor, base) for base in "sJ" for p, factor in {"n": 1e-9, "m": 1e-3, "": 1.0}.items()},
    **{p + base: (1e-6, base) for base in "sJ" for p in ("u", "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}")},
    "min": (60.0, "s"),
    "h": (3600.0, "s"),
    "%": (0.01, "ratio"),
    "ratio": (1.0, "ratio"),
}
_EXAMPLES = {"bit/s": "100Mbit/s", "s": "30s", "ratio": "2%", "B": "64kB", "packet/s": "10kpps"}
_QUANTITY = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(\S*)\s*")
_WIDEST_PLUS_MINUS = 0.25  # A wider interval of a positive quantity is too lopsided for a ±.
_THINGS = ("frames", "SAs", "resets")  # which take no prefix
_RATES = {"handshake/s": "handshakes/s", "tunnel/s": "tunnels/s"}  # likewise, and as they are written
_SHOWN_PREFIXES = {-9: "n", -6: "\N{MICRO SIGN}", -3: "m", 0: "", 3: "k", 6: "M", 9: "G", 12: "T"}


def split_quantity(text: str) -> tuple[float, str | None]:
    """`"100Mbit/s"` as `(1e8, "bit/s")`. A plain number has no unit."""
    match = _QUANTITY.fullmatch(text)
    if not match or not math.isfinite(float(match[1])):
        raise InputError(f'"{text}" is not a quantity. Write a number, with a decimal point, then its unit.')
    if not match[2]:
        return float(match[1]), None
    if match[2] not in _UNITS:
        raise InputError(f'"{text}" has the unknown unit "{match[2]}". Letter case matters in units.')
    factor, base = _UNITS[match[2]]
    return float(match[1]) * factor, base


def parse_quantity(text: str, unit: str) -> float:
    """The value of `text` in the base unit `unit`, which it must name in one of its spellings."""
    value, found = split_quantity(text)
    if found != unit and (found is not None or value != 0):
        raise InputError(f'"{text}" needs a unit, such as in "{_EXAMPLES.get(unit, "1" + unit)}".')
    return value


def format_percent(ratio: float, *, signed: bool = False) -> str:
    percent = abs(ratio) * 100
    decimals = 2 if 0 < percent < 0.95 else 1 if 0 < percent < 9.95 else 0
    return f"{ratio * 100:{'+' if signed else ''}.{decimals}f}%"


def written(unit: str) -> str:
    """A stored unit as a reader sees it."""
    return _RATES.get(unit, unit)


def format_value(value: float, unit: str, *, digits: int = 3) -> str:
    """`24.4 kcycles`. Counts of bytes and instructions are exact, so they keep every digit."""
    if unit == "ratio":
        return f"{float(f'{value * 100:.{digits}g}'):g}%"
    if unit == "×":
        return f"{float(f'{value:.{digits}g}'):,g}×"
    if unit in ("B", "instructions") or (unit in _THINGS and value == round(value)):
        return f"{value:,.0f} {unit}"
    rounded = float(f"{value:.{digits}g}")
    magnitude = math.floor(math.log10(abs(rounded))) if rounded else 0
    smallest = -9 if unit in ("s", "J", "s/B") else 0
    exponent = 0 if unit in _THINGS or unit in _RATES else min(max(magnitude // 3 * 3, smallest), 12)
    decimals = max(digits - 1 - (magnitude - exponent), 0) if rounded else 0
    commas = "," if unit in _RATES else ""
    return f"{rounded / 10**exponent:{commas}.{decimals}f} {_SHOWN_PREFIXES[exponent]}{written(unit)}"


def format_estimate(value: float, low: float | None, high: float | None, unit: str) -> str:
    """`24.4 kcycles ±0.3%`, with as many digits as the interval supports. A wide one is given by its ends."""
    if low is None or high is None or low == high:
        return format_value(value, unit)
    margin = max(high - value, value - low)
    is_wide = low >= 0 and margin > _WIDEST_PLUS_MINUS * value
    if is_wide:
        ends = " to ".join(format_value(end, unit, digits=2) for end in (low, high))
        return f"{format_value(value, unit)} ({ends})"
    if unit == "ratio":  # A ± in percent is always a share of the value, which this is not.
        return f"{format_value(value, unit)} ±{format_value(margin, unit, digits=2).removesuffix('%')} points"
    if margin >= abs(value):
        return f"{format_value(value, unit)} ±{format_value(margin, unit, digits=2)}"
    relative = margin / abs(value)
    digits = 4 if relative < 0.002 else 3
    return f"{format_value(value, unit, digits=digits)} ±{format_percent(max(relative, 0.0001))}"


def parse_seconds(text: str) -> float:
    """A time on the command line, where a plain number is in seconds."""
    value, unit = split_quantity(text)
    return value if unit is None else parse_quantity(text, "s")


def format_duration(seconds: float) -> str:
    """Roughly, for an estimate."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
