"""The words that a newcomer does not know. The page explains each where it is used."""

import re
from collections.abc import Iterable

from pqlab.views.blocks import Quote, Section, walk
from pqlab.views.tables import Table

_MEANINGS = {
    "keygen": "Making a pair of keys.",
    "encaps": "Making a shared secret, and the ciphertext that carries it to the key's owner.",
    "decaps": "Getting the shared secret back from that ciphertext.",
    "tsc": "The CPU's time-stamp counter. It ticks at a fixed rate, whatever the core's clock does.",
    "pmu": "The CPU's performance counters, which count the core's own cycles.",
    "calibrated": "Core cycles, worked out from a timer and probes of the core's clock.",
    "plain": "Traffic with no tunnel.",
    "ppk": "A post-quantum preshared key: a secret that both ends hold, and mix into a tunnel's keys.",
    "hybrid": "A classical key exchange and a post-quantum one together.",
    "nested": "One tunnel inside another.",
    "goodput": "The rate of the payload that arrived, without any headers.",
    "wire model": "The rate that arithmetic expects: the link's rate, less the share that headers take.",
    "libipsec": "strongSwan's own encryption of packets, outside the kernel.",
    "PDR": "The highest rate at which at most 0.5% of the packets were lost.",
    "NDR": "The highest rate at which no packet was lost.",
    "emulated": "Run in an emulator, so it says nothing of real hardware's speed.",
    "simulated": "Worked out by a model, and not measured.",
    "disturbed": "Other work shared the core while it was timed, so it settles nothing.",
    "less work": "The library leaves out a check of its input that the standard asks for.",
    "lower bound": "Something else was the limit, so the true figure is at least this.",
    "partial evidence": "No fault was found, but some of the usual checks could not be made.",
    "no evidence": "Nothing shows that what was measured gave the right answers.",
}


def in_sentences(sentences: Iterable[str | Quote]) -> dict[str, str]:
    words = " ".join({said if isinstance(said, str) else said.text for said in sentences})
    return {term: meaning for term, meaning in _MEANINGS.items() if re.search(rf"\b{term}\b", words, re.I)}


def in_section(section: Section) -> dict[str, str]:
    tables = [block for block in walk(section.blocks) if isinstance(block, Table)]
    words = [heading for table in tables for heading in table.columns]
    words += [word for table in tables for text in table.texts for word in (text.text, text.note, *text.tags)]
    return in_sentences([*section.answers, *words])
