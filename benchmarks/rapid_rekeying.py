"""Rapid rekeying on a real kernel, against its targets. Name the experiments, or run them all."""

import argparse
import contextlib
import statistics
import sys
from functools import partial

from pqlab import measurements
from pqlab.config.scenario import Link
from pqlab.files import paths
from pqlab.ipsec.rapid.gateway.settings import ProtocolSettings
from pqlab.ipsec.trial import alternation
from pqlab.measurements.rekeying.simulation import simulate
from pqlab.model.records import Result
from pqlab.stats import ratios

# Window, period, delay, jitter and loss, on a link of 2 Mbit/s. The first two have the paper's channel.
SETTINGS = [
    (5, 25, 15, 10, 4.875),
    (40, 50, 15, 10, 4.875),
    (2, 50, 30, 25, 10),
    (4, 25, 100, 90, 0),
    (8, 20, 150, 140, 5),
    (6, 20, 100, 0, 30),
]
PINGS = 200 * 8 * 1418  # bit/s that have the simulation send as many packets a second as the pings are


def measure(testbed, *scenarios, **options):
    job = measurements.plan("tunnel", scenarios=scenarios, testbeds=[testbed], **{"trials": 1, **options})
    with contextlib.closing(alternation.measure(job, seed=1)) as records:
        results = [record for record in records if isinstance(record, Result)]
    for result in results:
        if result.status != "ok":
            sys.exit(f"{result.subject} is {result.status}: {result.reason}")
    return lambda metric: [result for result in results if result.metric == metric]


def both_ways(run, period, seconds):
    """Whether UDP lost nothing, and the period on the wire was within 1%."""
    found = run("rapid-rekey", rotate=f"{period}ms", load="2Mbit/s", direction="both", seconds=seconds)
    (deciphered,), periods = found("deciphered"), found("key_period")
    packets, sent = deciphered.details["packets"], deciphered.details["sent"]
    lossless = packets == sent and not any(result.value for result in found("loss"))
    shown = [
        f"{r.value * 1e3:.3f} ms ({r.details['keys_seen']} of {r.details['keys']} seen)" for r in periods
    ]
    print(
        f"{period} ms: {packets:,} of {sent:,} deciphered; iperf3 lost {[r.value for r in found('loss')]};",
        end=" ",
    )
    print(f"on the wire {' and '.join(shown)}; {found('resets')[0].value:.0f} resets")
    return lossless and len(periods) == 2 and all(abs(r.value / r.expected - 1) <= 0.01 for r in periods)


def minute(run):
    return both_ways(run, 20, 60)


def shortest(run):
    held = None
    for period in (10, 5, 3, 2, 1):
        if not both_ways(run, period, 10):
            break
        held = period
    print(f"The shortest period that was kept, and lost nothing: {held} ms")
    return held is not None and held <= 5


def goodput(run):
    still, rapid = run("unrekeyed", "rapid-rekey", rate="10Mbit/s", seconds=5, trials=4)("goodput")
    ratio = ratios.paired_ratio(ratios.pairs(rapid, still))
    print(f"{rapid.value / 1e6:.3f} against {still.value / 1e6:.3f} Mbit/s:", end=" ")
    print(f"{ratio.value - 1:+.2%} ({ratio.low - 1:+.2%} to {ratio.high - 1:+.2%})")
    return ratio.low >= 0.97 and ratio.high <= 1.03


def omissions(run):
    found = run(str(paths.shipped("suites") / "rekeying/rapid-omitting.toml"), measure="ping", seconds=105)
    (resets,), pings = found("resets"), found("returned")
    cycles = resets.details["omitted"] // (2 * 50)
    returned = " and ".join(f"{r.details['returned']:,} of {r.details['sent']:,}" for r in pings)
    print(
        f"{returned} pings returned, over {cycles} cycles; {resets.value:.0f} resets at both ends,", end=" "
    )
    print(f"of {found('reset_time')[0].value * 1e3:.1f} ms each")
    return cycles >= 20 and all(result.value >= 0.9974 for result in pings)


def agreement(run):
    met = True
    for window, period, delay, jitter, loss in SETTINGS:
        link = {"rate": "2Mbit/s", "delay": f"{delay}ms", "jitter": f"{jitter}ms", "loss": f"{loss}%"}
        found = run("rapid-rekey", measure="ping", seconds=25, window=window, rotate=f"{period}ms", **link)
        # The pings are small and leave the queue empty, so the simulated link has no rate.
        settings, poor = ProtocolSettings(period / 1e3, window, 3), Link(**link | {"rate": None})
        runs = [simulate(settings, poor, PINGS, 40, seed) for seed in range(5)]
        kernel, model = (
            {metric: value(metric) for metric in ("deciphered", "out_of_sync", "key_period")}
            for value in (
                lambda metric, found=found: statistics.fmean(result.value for result in found(metric)),
                lambda metric, runs=runs: statistics.fmean(getattr(each, metric) for each in runs),
            )
        )
        print(f"window {window}, {period} ms, delay {delay}±{jitter} ms, loss {loss}%:", end=" ")
        print(*(f"{name} {kernel[name]:.4f}, simulated {model[name]:.4f};" for name in kernel))
        met &= abs(kernel["deciphered"] - model["deciphered"]) <= 0.03
    return met


def soak(run):
    found = run("rapid-rekey", load="1Mbit/s", direction="both", seconds=600)
    met = True
    for metric, slack in (("sas", 4), ("memory", 256 << 10)):
        values = [point.value for point in found(metric)[0].series]
        print(f"{metric}: {values[1]:,.0f} after 20 s, {max(values):,.0f} at most, {values[-1]:,.0f} last")
        print(f"{metric}, every two minutes:", *(f"{value:,.0f}" for value in values[5::6]))
        met &= max(values) - values[1] <= slack
    packets = found("deciphered")[0].details
    print(
        f"{found('resets')[0].details['changes']:,} changes, {found('resets')[0].value:.0f} resets;", end=" "
    )
    print(
        f"{packets['packets']:,} of {packets['sent']:,} deciphered, in {found('sas')[0].series[-1].x:.0f} s"
    )
    return met


EXPERIMENTS = {each.__name__: each for each in (minute, goodput, shortest, omissions, agreement, soak)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", metavar="|".join(EXPERIMENTS), default=list(EXPERIMENTS))
    parser.add_argument("--testbed", default="guest")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    met = True
    for name in args.experiments:
        held = EXPERIMENTS[name](partial(measure, args.testbed))
        print(f"{name} on {args.testbed}: {'met' if held else 'NOT met'}")
        met &= held
    return not met


if __name__ == "__main__":
    sys.exit(main())
