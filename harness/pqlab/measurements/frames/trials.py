"""Frames of one size through one scenario: a search for NDR and PDR, or one trial at a given load."""

import statistics
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from pqlab.ipsec.outcome import Reading
from pqlab.ipsec.testbeds.base import Testbed
from pqlab.ipsec.trial.context import TrialContext
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.options import TrialOptions
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.measurements.frames import readings, search
from pqlab.measurements.frames.path import FramePath, wire_bits
from pqlab.measurements.frames.search import Search
from pqlab.measurements.frames.session import GeneratorSession
from pqlab.model.errors import InputError
from pqlab.model.records import Bound, Facts
from pqlab.traffic import frames
from pqlab.traffic.base import LoadError
from pqlab.traffic.frames import Count, Frame, Trial

_FRAMES: tuple[Frame, ...] = (64, 128, 256, 512, 1024, "imix")
_NEAR = 0.97  # A result this near to the link's capacity was held by it.
_BEYOND = 1.05  # A shaped link is offered more than its rate, or its limit would be assumed and not found.
_FASTEST_GUESS = 100e9  # bit/s, where calibration starts if the link's rate is not known
_SHAPED_SECONDS = 5  # A shaper's queue and bucket hide 3% of the load in 1 s.
_LATENCY_SHARE = 0.9  # of the PDR, at which frames are timed: CSIT's high load
_GOLDEN = (5**0.5 - 1) / 2


class _Frames(Measure):
    metric = "packet_rate"
    needs_load: bool

    def __init__(self, options: TrialOptions, frame: Frame) -> None:
        super().__init__(options)
        self.frame = frame

    @classmethod
    def asked(cls, options: TrialOptions) -> list[Measure]:
        is_asked = options.sends_frames and bool(options.load) == cls.needs_load
        return [cls(options, frame) for frame in options.frames or _FRAMES] if is_asked else []

    def generator_on(self, testbed: Testbed) -> str:
        self.generator = self.options.generator or ("trex" if testbed.trex else "tcpreplay")
        return self.generator

    @property
    def title(self) -> str:
        return f"frames-{self.frame}"

    @property
    def params(self) -> Facts:
        names = {"load", "streams", "direction", "search"}
        return {"frame": self.frame, **self.options.model_dump(include=names, exclude_defaults=True)}

    def begin(self, context: TrialContext) -> None:
        layout = context.layout
        self._path = FramePath(layout, self.frame, context.rate)
        self._session = GeneratorSession(context, str(self.generator), self._path)
        trial = Trial(
            frame=self.frame,
            rate=0,
            seconds=self.options.seconds,
            flows=self.options.streams,
            directions=self.options.directions,
            delay=layout.link.delay + layout.link.jitter,
            fragmented=self._path.may_fragment,
        )
        self._trial = self._plan(context, trial)

    @abstractmethod
    def _plan(self, context: TrialContext, trial: Trial) -> Trial:
        """The trial at the highest load."""

    @property
    def _can_time(self) -> bool:
        """TRex's time stamp takes 16 bytes of the payload."""
        room = min(frames.sizes(self.frame)) - frames.headers(self._path.layout.family)
        return self._session.attached.generator.has_latency and room >= 16

    def _rates(self, operation: str, rate: float, limiting: Sequence[Count], details: Facts) -> list[Reading]:
        """In packets, and in the bits of the frames sent. `limiting` showed that the device does no more."""
        capacity, bound = self._path.capacity, self._bound(rate, limiting)
        details = {
            **details,
            "seconds": self._trial.seconds,
            "link_rate": self._path.rate,
            "mtus": [level.mtu for level in self._path.layout.levels],
            "generator_version": self._session.attached.version,
        }
        if bound == "generator" and not self.options.load:
            details["lower_bound"] = True
        packets = Reading(operation, "packet_rate", rate, bound=bound, details=details)
        lossy = operation not in search.LOSS and any(count.loss > search.LOSS["pdr"] for count in limiting)
        if lossy and len(frames.sizes(self.frame)) > 1:
            # An overload drops more of a mix's large frames than of its small ones, so a count gives no bits.
            return [packets]
        expected = min(capacity, self._trial.rate) if capacity and self.options.load else capacity
        return readings.with_bit_rates(replace(packets, expected=expected), self.frame)

    def _bound(self, rate: float, limiting: Sequence[Count]) -> Bound | None:
        if self._path.capacity and rate >= _NEAR * self._path.capacity:
            return "link"
        sound = [count for count in limiting if not search.fault(count)]
        if not sound:
            return "generator"
        return "cpu" if any(map(self._session.was_busy, sound)) else None


class Sweep(_Frames):
    operation, needs_load = "pdr", False
    _searches = 0

    def _plan(self, context: TrialContext, trial: Trial) -> Trial:
        criteria = search.PRESETS[self.options.search]
        seconds = self.options.seconds if "seconds" in self.options.model_fields_set else criteria.seconds
        shaped = context.layout.link.rate
        self._criteria = criteria.lasting(max(seconds, _SHAPED_SECONDS) if shaped else seconds)
        port_rate = self._session.attached.generator.port_rate
        limits = [shaped and shaped * _BEYOND, context.topology.line_rate, port_rate]
        full = min(filter(None, limits), default=_FASTEST_GUESS) / wire_bits(self.frame)
        # Each search has its own grid of loads. On one grid they would agree more closely than they know.
        full *= 1 - search.WIDTH * (self._searches * _GOLDEN % 1)
        self._searches += 1
        trial = replace(trial, rate=full, seconds=self._criteria.seconds)
        return replace(trial, rate=self._session.calibrate(trial))

    def trial(self, stack: TunnelStack) -> None:
        session, highest = self._session, self._trial
        timed = None
        with session.loading(stack, highest):
            hunt = Search(session.run, highest, self._criteria)
            found = hunt.find()
            pdr = found["pdr"]
            if pdr.passed and self._can_time:
                timing = replace(highest, rate=pdr.rate * _LATENCY_SHARE, latency=True)
                timed = search.attempt(session.run, timing)
        if not pdr.passed:
            count = pdr.failed[-1]
            if why := search.fault(count):
                raise LoadError(f"the generator failed at the lowest load: {why}.")
            lost = f"{count.loss:.1%} were lost even at {count.sent_rate:,.0f} packet/s"
            raise LoadError(f"there is no PDR: {lost}.")
        results = stack.outcome.readings
        for operation, one in found.items():
            upper = one.failed[0].trial.rate if one.failed else None
            details = {"passed": one.passed, "failed": upper, "highest": highest.rate}
            results += self._rates(operation, one.rate, one.failed, details)
        full = hunt.at(highest.rate)
        received = statistics.median(count.received_rate for count in full)
        overloaded = [count for count in full if count.loss > search.LOSS["pdr"]]
        results += self._rates("mrr", received, overloaded, {"highest": highest.rate})
        sound = [count for count in hunt.counts if not search.fault(count)]
        results.append(readings.loss_curve("pdr", pdr.loss, sound))
        results += readings.latencies("pdr", timed) if timed and not search.fault(timed) else []


class Offer(_Frames):
    operation, needs_load = "udp", True

    def _plan(self, context: TrialContext, trial: Trial) -> Trial:
        """The load is payload, as it is for iperf3."""
        assert self.options.load
        payload = frames.mean_size(self.frame) - frames.headers(context.layout.family)
        if not payload:
            raise InputError(f"frames of {self.frame} B have no payload in {context.layout.family} to load.")
        rate, capacity = self.options.load / 8 / payload, self._path.capacity
        if context.layout.link.rate and (not capacity or rate > capacity):
            trial = replace(trial, seconds=max(trial.seconds, _SHAPED_SECONDS))
        return replace(trial, rate=rate, latency=self._can_time)

    def trial(self, stack: TunnelStack) -> None:
        with self._session.loading(stack, self._trial):
            count = search.attempt(self._session.run, self._trial)
        if why := search.fault(count):
            raise LoadError(f"{self.generator} could not make this trial: {why}.", "Offer a lower load.")
        lost = [count] if count.loss > search.LOSS["pdr"] else []
        details = {"sent": count.sent, "received": count.received, "took": count.seconds}
        stack.outcome.readings += [
            *self._rates("udp", count.received_rate, lost, details),
            readings.loss_curve("udp", count.loss, [count]),
            *readings.latencies("udp", count),
        ]


TRIALS = (Sweep, Offer)
