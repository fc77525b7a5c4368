"""Other people's words for algorithms, operations, metrics and units, as ours."""

import functools
import re
import unicodedata

from pqlab.config import algorithms
from pqlab.model import metrics, units
from pqlab.model.errors import InputError

TUNNEL_OPERATIONS = ("tcp", "udp", "sctp", "handshake", "ndr", "pdr", "rekey")
# These metrics must have our unit. Any other may have any.
_RESERVED = (
    *metrics.names("cost", "rate", "size"),
    *("cycles_per_byte", "energy", "stack", "heap", "memory", "loss", "latency", "jitter", "key_period"),
)
UNITS = {name: metrics.TABLE[name].unit for name in _RESERVED}

_SPELLINGS = {
    "keygen": ("keypair", "keygeneration", "keygens"),
    "encaps": ("encap", "encapsulate", "encapsulation"),
    "decaps": ("decap", "decapsulate", "decapsulation"),
    "sign": ("signs", "signing"),
    "verify": ("verification", "verifying"),
    "encrypt": ("encr",),
    "decrypt": ("decr",),
    **dict.fromkeys(TUNNEL_OPERATIONS, ()),
}
_OPERATIONS = {other: ours for ours, others in _SPELLINGS.items() for other in (ours, *others)}
_METRICS = {metric.replace("_", ""): metric for metric in UNITS} | {"cpucycles": "cycles"}
_OTHER_ALGORITHMS = {"rsa3072": "RSA-3072", "ecp256": "ECDH-P256", "ecp384": "ECDH-P384"}
_STANDARD = frozenset(algorithms.STANDARD)

# Spellings that are sure in any letter case. Not so "MB/s" and "Mb/s", which differ eightfold.
_SECOND_PREFIXES = {"": "", "m": "m", "milli": "m", "u": "u", "μ": "u", "micro": "u", "n": "n", "nano": "n"}
_PREFIXED = {
    "cycles": ("cycles", "cycle"),
    "instructions": ("instructions", "instr"),
    "bit/s": ("bit/s", "bits/s", "bit/sec", "bits/sec"),
    "packet/s": ("pps", "packet/s", "packets/s", "packets/sec"),
    "B": ("byte", "bytes"),
}
_UNIT_WORDS = {"percent": "%", "ratio": "ratio", "cpb": "cycles/B", "cycles/byte": "cycles/B"}
_UNIT_WORDS |= {
    written + second: f"{prefix}s"
    for written, prefix in _SECOND_PREFIXES.items()
    for second in ("s", "sec", "secs", "second", "seconds")
}
_UNIT_WORDS |= {
    prefix.casefold() + word: prefix + base
    for prefix in ("", "k", "M", "G", "T")
    for base, words in _PREFIXED.items()
    for word in words
}
_BITS = re.compile(r"([kmgt])bps")
_BYTE_RATE = re.compile(r"([kKMGT]?i?B|[kKMGT]?[Bb]ytes)(?:/s|/sec|ps)")
_AS_THEY_ARE = {
    **{unit.casefold(): unit for unit in ("W", "cores", "frames", "permutations", "tunnel/s", "s/B")},
    **dict.fromkeys(("op/s", "ops/s", "op/sec", "ops/sec"), "op/s"),
}


def _fold(word: str) -> str:
    return re.sub(r"[-_\s]", "", unicodedata.normalize("NFKC", word).casefold()).rstrip(".")


def algorithm(name: str) -> str | None:
    """Ours, if we know it. liboqs calls SLH-DSA `SLH_DSA_PURE_SHA2_128S`."""
    ours = _OTHER_ALGORITHMS.get(_fold(name)) or algorithms.canonical(name.replace("_PURE_", "_"))
    return ours if ours in _STANDARD else None


def operation(name: str) -> str:
    return _OPERATIONS.get(_fold(name), name)


def metric(name: str) -> str:
    return _METRICS.get(_fold(name), name)


@functools.lru_cache(maxsize=256)
def unit(written: str) -> tuple[float, str]:
    """Its size, and its base unit."""
    word = re.sub(r"(?i)(?<=\w)/(op|operation|call|iter)$", "", "".join(written.split()))  # Go's `ns/op`
    if word.casefold() in _AS_THEY_ARE:
        return 1.0, _AS_THEY_ARE[word.casefold()]
    if rate := _BYTE_RATE.fullmatch(word):
        return 8 * unit(rate[1])[0], "bit/s"
    if bits := _BITS.fullmatch(word):
        word = f"{bits[1].upper()}bps"
    try:
        factor, base = units.split_quantity(f"1 {_UNIT_WORDS.get(word.casefold(), word)}")
    except InputError:
        base = None
    if base is None:
        raise ValueError(f'unknown unit "{written:.40}". Some are: us, ms, kcycles, Mbit/s, MB/s, pps, B, %')
    return factor, base
