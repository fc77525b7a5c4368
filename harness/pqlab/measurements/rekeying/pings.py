"""Pings from both hosts at once, and how many return. Unlike iperf3, they need no working path to start."""

import contextlib
import re
from dataclasses import replace

from pqlab.ipsec.outcome import Reading
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.stack import TunnelStack
from pqlab.model.records import Facts
from pqlab.traffic.base import PATTERN, LoadError

_PER_SECOND = 100  # from each host
_SUMMARY = re.compile(r"(\d+) packets transmitted, (\d+) received")


class Pings(Measure):
    operation, metric, unit = "ping", "returned", "ratio"
    generator = "ping"

    def trial(self, stack: TunnelStack) -> None:
        context, seconds = stack.context, self.options.seconds
        a, b = context.layout.endpoints
        stack.up()
        with stack.watched(one_in=64), stack.observed(seconds) as others, contextlib.ExitStack() as running:
            pings = {}
            for flow, source, target in (("forward", a, b), ("reverse", b, a)):
                argv = ["ping", "-n", "-q", "-c", str(seconds * _PER_SECOND), "-i", str(1 / _PER_SECOND)]
                argv += ["-p", PATTERN.hex(), "-I", source.address, target.address]
                pings[flow] = running.enter_context(source.host.start(argv))
            # ping waits for a timer's tick, which on some kernels doubles its interval.
            printed = {flow: ping.finish(3 * seconds + 60, check=False).text for flow, ping in pings.items()}
        for flow, text in printed.items():
            context.keep(f"ping-{flow}.txt", text.encode())
            if not (summary := _SUMMARY.search(text)):
                raise LoadError(f"ping gave no summary of the {flow} direction.")
            sent, returned = map(int, summary.groups())
            details: Facts = {"sent": sent, "returned": returned}
            context.outcome.readings.append(
                Reading("ping", "returned", "ratio", returned / sent, {"flow": flow}, details=details)
            )
        others = [reading for reading in others if reading.metric != "data_per_key_bit"]  # It needs a load.
        context.outcome.readings += [replace(r, params={**r.params, "under": self.operation}) for r in others]
