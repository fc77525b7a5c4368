"""`pqlab simulate`: the paper's Table III in virtual time, and the smallest safe window."""

import itertools
import logging
import random
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator
from typing_extensions import Self

from pqlab.config.keys import Lower
from pqlab.config.lab import Lab
from pqlab.config.options import Commas, Flag
from pqlab.config.rapid import KeyPeriod, Rapid, Window
from pqlab.config.scenario import Delay, Link, Rate
from pqlab.config.validation import BitRate, Model, Share
from pqlab.ipsec.rapid.gateway.settings import ProtocolSettings
from pqlab.ipsec.rapid.readings import OPERATION
from pqlab.measurements.base import Job, RunContext
from pqlab.measurements.rekeying import simulation
from pqlab.model import metrics
from pqlab.model.records import Provenance, Record, Result, Sample
from pqlab.stats.intervals import Interval, with_samples

log = logging.getLogger(__name__)

_PRESETS = {"short": {"runs": 5, "seconds": 40}, "paper": {"runs": 30, "seconds": 600}}
_METRICS = ("deciphered", "out_of_sync", "link_loss", "key_period", "resets")
_SAFE_OUT_OF_SYNC, _SAFE_STRETCH = 1e-4, 1.01
_UNSEEN = 3  # The rule of three: what none of n packets met has a share under 3/n, with 95% confidence.
_TOO_FEW = "too few packets were sent to call a window safe. Give more seconds or runs."
_NONE_SAFE = "at some periods, none of these windows is safe. Try larger windows."
_MOST_PACKETS, _MOST_KEYS = 2e7, 2e6  # in one direction of one run, all of which are in memory at once


class Options(Model):
    """The defaults are the paper's. Its loss is the mean of min(U(0, 1), 0.05)."""

    preset: Annotated[
        Literal["short", "paper"],
        Lower,
        Flag("P", "The length: short (5 runs of 40 s) or paper (30 runs of 600 s). [default: short]"),
    ] = "short"
    runs: Annotated[
        int, Field(ge=2, le=10_000), Flag("N", "The number of runs of each setting. It overrides --preset.")
    ]
    seconds: Annotated[
        int, Field(ge=1), Flag("N", "The simulated seconds of one run. It overrides --preset.")
    ]
    window: Annotated[
        tuple[Window, ...],
        Commas,
        Flag("N,...", "The numbers of SAs at the receiver to try. [default: 5,15,40,70]"),
    ] = (5, 15, 40, 70)
    rotate: Annotated[
        tuple[KeyPeriod, ...],
        Commas,
        Flag("20ms,...", "The times between keys to try. [default: 25, 50, 100 and 200 ms]"),
    ] = (0.025, 0.05, 0.1, 0.2)
    load: Annotated[
        tuple[Annotated[BitRate, Field(ge=1000.0)], ...],
        Commas,
        Flag(
            "1Mbit/s,...", "The rates of UDP to try, in each direction. [default: 1, 1.5, 1.7 and 1.9 Mbit/s]"
        ),
    ] = (1e6, 1.5e6, 1.7e6, 1.9e6)
    rate: Annotated[Rate, Flag("2Mbit/s", "The link's rate. [default: 2Mbit/s]")] = 2e6
    delay: Annotated[Delay, Flag("15ms", "The link's delay, each way. [default: 15ms]")] = 0.015
    jitter: Annotated[
        Delay, Flag("10ms", "How much that delay varies. [default: 10ms, or 0 with --delay]")
    ] = 0.01
    loss: Annotated[
        Share, Field(le=0.5), Flag("1%", "The share of packets that the link loses. [default: 4.875%]")
    ] = 0.04875

    @property
    def link(self) -> dict[str, float]:
        return self.model_dump(include={"rate", "delay", "jitter", "loss"})

    @model_validator(mode="before")
    @classmethod
    def _from_its_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        preset = _PRESETS.get(str(given.get("preset")).strip().lower(), _PRESETS["short"])
        return preset | ({"jitter": "0"} if "delay" in given else {}) | given

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if self.jitter > self.delay:
            raise ValueError("the jitter cannot be more than the delay")
        if self.seconds < 3 * max(self.rotate):
            raise ValueError("a run must last three key periods or more. Give more seconds")
        packets = max(self.load) / 8 / simulation.DATAGRAM * self.seconds
        if packets > _MOST_PACKETS or self.seconds / min(self.rotate) > _MOST_KEYS:
            raise ValueError(
                f"a run has at most {_MOST_PACKETS:,.0f} packets and {_MOST_KEYS:,.0f} keys. "
                "Take more runs of fewer seconds"
            )
        return self


@dataclass(frozen=True)
class SimulationJob(Job):
    options: Options

    def records(self, run: RunContext) -> Iterator[Record]:
        """It times nothing, so it takes no lock."""
        return _sweep(self.options, run.seed)


def plan(options: Options, lab: Lab) -> SimulationJob:
    return SimulationJob(options)


def _sweep(sweep: Options, seed: int) -> Iterator[Record]:
    facts = sweep.model_dump(mode="json")
    yield Provenance("job", f"simulation {zlib.crc32(repr(facts).encode()):08x}", facts)
    for period, load in itertools.product(sorted(set(sweep.rotate)), sorted(set(sweep.load))):
        blank = Result(
            kind="tunnel",
            origin="simulated",
            platform="simulation",
            subject="rapid-rekey",
            operation=OPERATION,
            metric="safe_window",
            unit="SAs",
            params={"rotate": period, "load": load, **sweep.link, "seconds": sweep.seconds},
            details={"runs": sweep.runs, "datagram": simulation.DATAGRAM},
            status="skipped",
            reason=_NONE_SAFE,
        )
        safe = None
        for window in sorted(set(sweep.window)):
            results = _setting(sweep, blank, window, seed)
            yield from results.values()
            safe = (safe or window) if _is_safe(results, period) else None
        log.info("simulated %g ms at %g Mbit/s", period * 1e3, load / 1e6)
        if safe:
            yield replace(blank, status="ok", reason=None, value=safe)
        elif _UNSEEN / results["out_of_sync"].details["packets"] > _SAFE_OUT_OF_SYNC:
            yield replace(blank, reason=_TOO_FEW)
        else:
            yield blank


def _setting(sweep: Options, blank: Result, window: int, seed: int) -> dict[str, Result]:
    """By metric. A setting's seeds do not depend on what else is swept."""
    period, load = blank.params["rotate"], blank.params["load"]
    settings, link = (
        ProtocolSettings(period, window, Rapid().control_rotate),
        Link().model_copy(update=sweep.link),
    )
    seeds = random.Random(f"{seed} {window} {period} {load}")
    runs = [
        simulation.simulate(settings, link, load, sweep.seconds, seeds.getrandbits(63))
        for _ in range(sweep.runs)
    ]
    packets = sum(each.packets for each in runs)
    common = replace(
        blank, params={"window": window, **blank.params}, details={**blank.details, "packets": packets}
    )
    results = {}
    for metric in _METRICS:
        unit = metrics.TABLE[metric].unit
        named = replace(common, metric=metric, unit=unit, expected=period if metric == "key_period" else None)
        result = with_samples(named, [Sample(getattr(each, metric)) for each in runs])
        result = replace(result, status="ok", reason=None)
        low, high = Interval.of(result).ends
        low = max(low, 0)
        if unit == "ratio":
            low, high = min(low, max(1 - _UNSEEN / packets, 0)), min(max(high, _UNSEEN / packets), 1)
        results[metric] = replace(result, ci_low=low, ci_high=high)
    return results


def _is_safe(results: Mapping[str, Result], period: float) -> bool:
    """Next to no packet is out of sync, and resets do not hold the key for longer than was asked."""
    lost, kept = Interval.of(results["out_of_sync"]).ends[1], results["key_period"].number
    return lost <= _SAFE_OUT_OF_SYNC and kept <= _SAFE_STRETCH * period
