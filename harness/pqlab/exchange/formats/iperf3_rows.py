"""A row of iperf3's plain text, and what its three digits allow."""

import math
import re
from dataclasses import dataclass
from typing import Any

from pqlab.model import units

_NUMBER = r"\d{1,20}(?:\.\d{1,9})?"
_BEGINNING = re.compile(
    rf"\[ *(?P<stream>\d{{1,9}}|SUM)\] ?(?:\[(?P<lane>[TR]X-[CS])\])? *"
    rf"(?P<start>{_NUMBER}) ?- ?(?P<end>{_NUMBER}) +sec\b"
)
_REST = re.compile(
    rf"(?P<transfer>{_NUMBER}) (?P<prefix>[KMGT]?)Bytes "
    rf"(?P<rate>{_NUMBER}) (?P<unit>[KMGT]?(?:bit|Byte))s/sec"
    rf"(?: (?P<jitter>{_NUMBER}) ms (?P<lost>-?\d{{1,20}}|Unknown)/ ?(?P<total>-?\d{{1,20}})"
    rf"(?: \(\S{{1,20}}%\))?"
    rf"| (?P<count>-?\d{{1,20}})(?P<window> {_NUMBER} [KMGT]?Bytes)?)?"
    r"(?: (?P<role>sender|receiver|\(omitted\)))?"
)
_POWERS = {"": 0, "K": 1, "M": 2, "G": 3, "T": 4}
_THREE_DIGITS = 0.005
_SHORTEST_SPAN = 0.5  # whose hundredths of a second are fine enough
_TOLERANCE = 0.05
# iperf3's defaults over the years, and what fills the usual MTUs, the likeliest first.
_USUAL_DATAGRAMS = (1448, 1460, 1472, 1400, 1470, 1428, 1452, 8948, 8972, *(1 << n for n in range(4, 16)))


@dataclass(frozen=True)
class Rounded:
    value: float
    margin: float  # half of its last digit

    @classmethod
    def of(cls, digits: str, factor: float) -> "Rounded":
        return cls(float(digits) * factor, 0.5 * 10 ** -len(digits.partition(".")[2]) * factor)

    @property
    def error(self) -> float:
        return self.margin / self.value if self.value else math.inf


@dataclass(frozen=True, kw_only=True)
class TextRow:
    stream: str  # its number, or SUM
    lane: str | None  # with --bidir, such as TX-C
    role: str | None  # sender, receiver or (omitted)
    start: float
    end: float
    transfer: Rounded  # in bytes
    rate: Rounded  # in bit/s
    jitter_ms: float | None
    lost: int | None
    packets: int | None
    count: int | None  # retransmissions, or the datagrams that were sent

    @property
    def seconds(self) -> float:
        span = self.end - self.start
        if span < _SHORTEST_SPAN and max(self.rate.error, self.transfer.error) <= _THREE_DIGITS:
            return self.transfer.value * 8 / self.rate.value
        return max(span, 0.0)

    @property
    def bits_per_second(self) -> float:
        """As printed, unless --format has left it fewer digits than the transfer has."""
        if self.rate.error > max(self.transfer.error, _THREE_DIGITS) and self.seconds:
            return self.transfer.value * 8 / self.seconds
        return self.rate.value

    @property
    def fault(self) -> str | None:
        """How its transfer, its time and its rate contradict each other."""
        span, transfer, rate = self.end - self.start, self.transfer, self.rate
        least = (rate.value - rate.margin) * (span - 0.01) / 8 * (1 - _TOLERANCE)
        most = (rate.value + rate.margin) * (span + 0.01) / 8 * (1 + _TOLERANCE)
        if transfer.value + transfer.margin >= least and transfer.value - transfer.margin <= most:
            return None
        said = units.format_value(rate.value, "bit/s")
        return f"{units.format_value(transfer.value, 'B')} in {span:.2f} s are not {said}"

    def as_interval(self) -> dict[str, Any]:
        figures = {"bytes": self.transfer.value, "bits_per_second": self.bits_per_second}
        return {**figures, "seconds": self.seconds, "omitted": self.role == "(omitted)"}

    def as_sum(self) -> dict[str, Any]:
        rate, seconds = self.bits_per_second, self.seconds
        total = {"bytes": rate * seconds / 8, "seconds": seconds, "bits_per_second": rate, "is_rounded": True}
        if self.jitter_ms is None:
            return total | {"retransmits": self.count}
        return total | {"jitter_ms": self.jitter_ms, "lost_packets": self.lost, "packets": self.packets}


def find(line: str) -> tuple[str, TextRow] | None:
    """What stands before the row, such as a title, and the row. It raises ValueError if that is broken."""
    beginning = _BEGINNING.search(line)
    if not beginning or "out-of-order" in line:
        return None
    rest = _REST.fullmatch(" ".join(line[beginning.end() :].split()))
    if not rest:
        raise ValueError("the row is not as iperf3 prints them. Is the file cut?")
    prefix, unit = rest["unit"].removesuffix("bit").removesuffix("Byte"), rest["unit"]
    factor = 1000 ** _POWERS[prefix] if unit.endswith("bit") else 8 * 1024 ** _POWERS[prefix]
    row = TextRow(
        stream=beginning["stream"],
        lane=beginning["lane"],
        role=rest["role"],
        start=float(beginning["start"]),
        end=float(beginning["end"]),
        transfer=Rounded.of(rest["transfer"], 1024 ** _POWERS[rest["prefix"]]),
        rate=Rounded.of(rest["rate"], factor),
        jitter_ms=float(rest["jitter"]) if rest["jitter"] else None,
        lost=_count(rest["lost"]),
        packets=_count(rest["total"]),
        count=_count(rest["count"]),
    )
    return line[: beginning.start()], row


def _count(digits: str | None) -> int | None:
    return None if digits in (None, "Unknown") else int(digits or "")


def datagram(transfer: Rounded, packets: int) -> int:
    """A size that fits the digits: a usual one, or else the roundest. Repeats then mostly get the same."""
    low, high = ((transfer.value + sign * transfer.margin) / packets for sign in (-1, 1))
    size = transfer.value / packets
    candidates = (*_USUAL_DATAGRAMS, *(round(size / step) * step for step in (1000, 100, 50, 10, 4)))
    return next((each for each in candidates if each and low <= each <= high), max(round(size), 1))
