"""The table of metrics. Nothing else knows a metric's direction, or guesses it from a unit or a name.

An imported metric that has no row here has no direction, and gets no verdict.
"""

from dataclasses import dataclass
from typing import Literal

from pqlab.model import comparable, units
from pqlab.model.records import Result

Better = Literal["higher", "lower"]
# cost: of one operation. rate: traffic carried. multiple: one cost divided by another.
# code: what an implementation takes of a program. memory: the peak of one operation.
# share: of an operation's cost. resource: what a load takes of a machine.
Group = Literal[
    "cost",
    "cost per byte",
    "rate",
    "multiple",
    "percentile",
    "size",
    "code",
    "memory",
    "profile",
    "share",
    "resource",
    "other",
]
# mean: of independent samples. count: the same, but samples that all agree make the figure exact.
# ratio: of two means, from paired samples. bootstrap: over whole launches. none: it has no interval.
IntervalMethod = Literal["mean", "count", "ratio", "bootstrap", "none"]


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    label: str
    better: Better | None  # None where neither more nor less is better
    group: Group = "other"
    interval: IntervalMethod = "mean"
    is_headline: bool = False  # whether nightly gates, drift and `pqlab diff` look at it unasked


# Within a group, the first metric that an operation has is its main one.
_ROWS = (
    Metric("cycles", "cycles", "Cycles", "lower", "cost", is_headline=True),
    Metric("instructions", "instructions", "Instructions", "lower", "cost", "count", is_headline=True),
    Metric("time", "s", "Time", "lower", "cost", is_headline=True),
    Metric("cycles_per_byte", "cycles/B", "Cycles a byte", "lower", "cost per byte"),
    Metric("time_per_byte", "s/B", "Time a byte", "lower", "cost per byte"),
    Metric("goodput", "bit/s", "Goodput", "higher", "rate", is_headline=True),
    Metric("packet_rate", "packet/s", "Packet rate", "higher", "rate", is_headline=True),
    # Algorithms
    Metric("cycles_p50", "cycles", "Cycles, 50%", "lower", "percentile", "bootstrap"),
    Metric("cycles_p90", "cycles", "Cycles, 90%", "lower", "percentile", "bootstrap"),
    Metric("cycles_p99", "cycles", "Cycles, 99%", "lower", "percentile", "bootstrap"),
    Metric("time_p50", "s", "Time, 50%", "lower", "percentile", "bootstrap"),
    Metric("time_p90", "s", "Time, 90%", "lower", "percentile", "bootstrap"),
    Metric("time_p99", "s", "Time, 99%", "lower", "percentile", "bootstrap"),
    Metric("ratio", "ratio", "New ÷ base", "lower", "multiple", "ratio"),
    Metric("relative_cost", "ratio", "Cost ÷ that of another algorithm", "lower", "multiple", "ratio"),
    Metric("speedup", "ratio", "Speed-up", "higher", "multiple", "ratio"),
    Metric("public_key_size", "B", "Public key", "lower", "size", "count"),
    Metric("secret_key_size", "B", "Secret key", "lower", "size", "count"),
    Metric("ciphertext_size", "B", "Ciphertext", "lower", "size", "count"),
    Metric("signature_size", "B", "Signature", "lower", "size", "count"),
    Metric("stack", "B", "Stack", "lower", "memory", "count"),
    Metric("heap", "B", "Heap", "lower", "memory", "count"),
    Metric("code_size", "B", "Code and data", "lower", "code", "count"),
    Metric("text_size", "B", ".text", "lower", "code", "count"),
    Metric("data_size", "B", ".data", "lower", "code", "count"),
    Metric("bss_size", "B", ".bss", "lower", "code", "count"),
    Metric("hashing_share", "ratio", "Share in hashing", None, "share"),
    Metric("client_user_time", "s", "Client's user time", "lower"),
    Metric("energy", "J", "Energy", "lower"),
    Metric("instructions_keccak", "instructions", "In Keccak", "lower", "profile", "count"),
    Metric("instructions_ntt", "instructions", "In the NTT", "lower", "profile", "count"),
    Metric("instructions_sampling", "instructions", "In sampling", "lower", "profile", "count"),
    Metric("instructions_other", "instructions", "In the rest", "lower", "profile", "count"),
    Metric("keccak_permutations", "permutations", "Keccak permutations", "lower", "profile", "count"),
    # Traffic
    Metric("l1_rate", "bit/s", "Layer 1 rate", "higher"),
    Metric("l2_rate", "bit/s", "Layer 2 rate", "higher"),
    Metric("loss", "ratio", "Loss", "lower"),
    Metric("jitter", "s", "Jitter", "lower"),
    Metric("latency", "s", "Latency", "lower"),
    Metric("latency_p90", "s", "Latency, 90%", "lower", "percentile"),
    Metric("latency_p99", "s", "Latency, 99%", "lower", "percentile"),
    Metric("fragment_rate", "packet/s", "IP fragments", "lower"),
    Metric("returned", "ratio", "Pings returned", "higher"),
    Metric("cpu", "cores", "CPU", "lower", "resource"),
    Metric("cpu_per_byte", "s/B", "CPU time a byte", "lower", "resource"),
    Metric("memory", "B", "Memory", "lower", "resource"),
    # Handshakes
    Metric("bytes", "B", "Bytes", "lower", interval="count", is_headline=True),
    Metric("frames", "frames", "Frames", "lower", interval="count"),
    Metric("fragments", "frames", "Fragments", "lower", interval="count"),
    Metric("set_up_rate", "tunnel/s", "Set-ups", "higher"),
    # Rekeying
    Metric("key_period", "s", "Key period", None),
    Metric("key_rate", "bit/s", "Key rate", None),
    Metric("data_per_key_bit", "bit/bit", "Data per key bit", None),
    Metric("deciphered", "ratio", "Deciphered", "higher"),
    Metric("out_of_sync", "ratio", "Out of sync", "lower"),
    Metric("refused", "ratio", "Refused", "lower"),
    Metric("link_loss", "ratio", "Link loss", "lower"),
    Metric("resets", "resets", "Resets", "lower"),
    Metric("reset_time", "s", "Reset time", "lower"),
    Metric("sas", "SAs", "SAs", "lower"),
    Metric("safe_window", "SAs", "Safe window", "lower", interval="none"),
)
TABLE = {row.name: row for row in _ROWS}


def headlines() -> list[str]:
    return [row.name for row in TABLE.values() if row.is_headline]


def names(*groups: Group) -> tuple[str, ...]:
    """The metrics of these groups, each group's main one first."""
    return tuple(row.name for group in groups for row in TABLE.values() if row.group == group)


COST_METRICS = names("cost")  # of an operation


def of(result: Result) -> Metric:
    """Its row. Another tool's metric, also one that has a name of ours in another unit, gets a blank row."""
    row = TABLE.get(result.metric)
    if row and row.unit == result.unit:
        return row
    return Metric(result.metric, result.unit, result.metric.replace("_", " ").capitalize(), None)


def is_worse(result: Result, ratio: float) -> bool | None:
    """Whether a change of the result by this ratio is for the worse. None if its metric has no direction."""
    better = of(result).better
    if better is None:
        return None
    return ratio < 1 if better == "higher" else ratio > 1


def change_word(result: Result, ratio: float) -> str:
    """`slower` or `faster` for a speed, `worse` or `better` for the rest; with no direction, which way."""
    worse = is_worse(result, ratio)
    if worse is None:
        return "higher" if ratio > 1 else "lower"
    if of(result).group in ("cost", "cost per byte", "rate", "multiple", "percentile"):
        return "slower" if worse else "faster"
    return "worse" if worse else "better"


def is_cost(result: Result) -> bool:
    """Whether it is the mean cost of one task, rather than a percentile, a size or a role's sum."""
    return of(result).group in ("cost", "cost per byte") and not comparable.is_sum(result)


def unit_shown(result: Result) -> str:
    return "×" if of(result).group == "multiple" else result.unit


def estimate(result: Result) -> str:
    """`24.4 kcycles ±0.3%`."""
    return units.format_estimate(result.number, result.ci_low, result.ci_high, unit_shown(result))
