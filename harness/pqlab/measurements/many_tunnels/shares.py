"""Judges by the SAs' counters whether every tunnel carried its share of a load. Pure."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import replace

from pqlab.ipsec.outcome import judged
from pqlab.model.records import Check
from pqlab.model.words import counted

_DEVIATIONS, _FEW = 6, 2  # by which chance may put more of the loss on one tunnel


def check(before: Mapping[int, int], after: Mapping[int, int], sent: int, arrived: int) -> Check:
    """The mappings have the packets that the receiving end has counted in each tunnel, by its SPI.

    The generator sent each tunnel the same number, give or take one. No tunnel may lack far more of them
    than the mean tunnel does, and each must have carried a packet at some time.
    """
    carried = {spi: after.get(spi, 0) - earlier for spi, earlier in before.items()}
    share, total = sent / len(carried), sum(carried.values())
    missing = {spi: max(math.floor(share) - count, 0) for spi, count in carried.items()}
    usual = statistics.fmean(missing.values())
    allowed = usual + _DEVIATIONS * math.sqrt(usual) + _FEW
    wrong = [spi for spi in carried if missing[spi] > allowed or not after.get(spi)]
    faults = []
    if wrong:
        worst = min(wrong, key=lambda spi: carried[spi])
        faults.append(
            f"{len(wrong):,} of {counted(len(carried), 'tunnel')} did not carry a fair share: the one "
            f"with SPI {worst:#010x} counted {carried[worst]:,} of its {share:,.0f} packets"
        )
    if arrived > total:
        faults.append(f"traffic went around the tunnels: {arrived:,} packets arrived, and they had {total:,}")
    said = f"each counted {min(carried.values()):,} to {max(carried.values()):,} of its {share:,.0f} packets"
    made = judged("every-tunnel", faults, said)
    return replace(made, passed=0 if arrived > total else len(carried) - len(wrong), total=len(carried))
