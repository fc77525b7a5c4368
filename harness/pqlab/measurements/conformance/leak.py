"""A fixed-against-random timing test of decapsulation, in dudect's manner."""

import random
import time
import warnings

import numpy as np
from numpy.typing import NDArray

from pqlab.builds.implementations import Implementation
from pqlab.conformance.exchange import Specimen
from pqlab.conformance.tally import Tally
from pqlab.hosts.process import CommandError

DEFAULT_SAMPLES = 100_000
MIN_SAMPLES, MAX_SAMPLES = 1_000, 10_000_000
THRESHOLD = 10.0  # dudect's, for the largest of many statistics
_SECONDS_PER_SAMPLE = 0.001  # A slower algorithm gets fewer samples, in this much time for each one asked.
_WARM_UP, _LARGEST_BATCH = 20, 2_000
_FEWEST_IN_CLASS = 100
# Interruptions make a long tail that hides a small shift, so each test leaves out more of the slow end.
_KEPT_SHARES = (1, 0.999, 0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)


def check(implementation: Implementation, specimen: Specimen, samples: int, seed: int) -> Tally:
    tally = Tally("timing-leak", cases=None)  # A leak is no wrong answer.
    if implementation.platform.origin != "measured":
        tally.skipped["an emulator's timing is not the hardware's"] += 1
    elif implementation.algorithm.startswith(("ECDH", "SecP")):
        tally.skipped["the test needs random ciphertexts, and random bytes are not a point on the curve"] += 1
    else:
        try:
            _judge(tally, *_measure(implementation, specimen, samples, seed))
        except CommandError as error:
            tally.count("decaps of random ciphertexts", f"the executable {error.what}")
    return tally


def largest_t(is_fixed: NDArray[np.bool_], ticks: NDArray[np.float64]) -> float | None:
    """Welch's |t| between the classes, at its largest. None if there are too few samples."""
    from scipy.stats import ttest_ind  # It takes a second to import, and few runs ask for it.

    statistics = []
    for cut in np.quantile(ticks, _KEPT_SHARES):
        classes = ticks[is_fixed & (ticks <= cut)], ticks[~is_fixed & (ticks <= cut)]
        if min(map(len, classes)) >= _FEWEST_IN_CLASS:
            # Under a coarse counter, all that a low cut keeps may be one value.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)
                statistics.append(abs(float(ttest_ind(*classes, equal_var=False).statistic)))
    return float(np.nanmax([0, *statistics])) if statistics else None


def _judge(tally: Tally, counter: str, is_fixed: NDArray[np.bool_], ticks: NDArray[np.float64]) -> None:
    t = largest_t(is_fixed, ticks)
    if t is None:
        tally.skipped[f"{len(ticks):,} samples are too few; ask for more"] += 1
        return
    evidence = f"|t| = {t:.1f} over {len(ticks):,} samples ({counter}; the threshold is {THRESHOLD:g})"
    tally.about = f"no leak found: {evidence}"
    fault = f"a valid ciphertext and random ones take different times: {evidence}"
    tally.count("decaps leaks", fault if t > THRESHOLD else None)


def _measure(
    implementation: Implementation, specimen: Specimen, samples: int, seed: int
) -> tuple[str, NDArray[np.bool_], NDArray[np.float64]]:
    driver, platform, seeds = implementation.driver, implementation.platform, random.Random(seed)
    counter = driver.ask("setup", cpu=platform.cpu, counter=platform.counter)["counter"]

    def batch(count: int) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        reply = driver.ask(
            "leak",
            algorithm=implementation.algorithm,
            secret_key=specimen.fields["secret_key"],
            ciphertext=specimen.fields["ciphertext"],
            prepared=int("prepared" in implementation.features),
            count=count,
            seed=seeds.getrandbits(63),
        )
        # Less its median, so that drift between batches does not count as spread.
        return np.array(reply["fixed"], bool), np.array(reply["ticks"], float) - np.median(reply["ticks"])

    started = time.monotonic()
    batch(_WARM_UP)
    in_a_second = int(_WARM_UP / (time.monotonic() - started))
    size = max(_WARM_UP, min(_LARGEST_BATCH, in_a_second))
    batches, deadline = [], time.monotonic() + max(samples, DEFAULT_SAMPLES) * _SECONDS_PER_SAMPLE
    for done in range(0, samples, size):
        batches.append(batch(min(size, samples - done)))
        if time.monotonic() > deadline:
            break
    classes, ticks = zip(*batches, strict=True)
    return counter, np.concatenate(classes), np.concatenate(ticks)
