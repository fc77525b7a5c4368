"""strongSwan's proposal syntax: what a proposal must negotiate, and how many bytes its cipher adds."""

import functools
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pqlab.model.errors import suggest

Protocol = Literal["ike", "esp"]
MOST_CHOICES = 1000  # ways to pick one algorithm of each kind, over all of a layer's proposals


@dataclass(frozen=True)
class Transform:
    kind: str
    name: str  # as strongSwan reports it
    iv: int = 0
    block: int = 4  # ESP pads to four bytes at least (RFC 4303, 2.4)
    icv: int = 0


def _transforms() -> dict[str, Transform]:
    table = {
        "null": Transform("cipher", "NULL"),
        "chacha20poly1305": Transform("cipher", "CHACHA20_POLY1305", iv=8, icv=16),
        "blowfish448": Transform("cipher", "BLOWFISH_CBC-448", iv=8, block=8),
        "sha1": Transform("integrity", "HMAC_SHA1_96", icv=12),
        "aesxcbc": Transform("integrity", "AES_XCBC_96", icv=12),
        "aescmac": Transform("integrity", "AES_CMAC_96", icv=12),
        "prfsha1": Transform("prf", "PRF_HMAC_SHA1"),
        "prfaesxcbc": Transform("prf", "PRF_AES128_XCBC"),
        "prfaescmac": Transform("prf", "PRF_AES128_CMAC"),
        "esn": Transform("esn", "1"),
        "noesn": Transform("esn", ""),
    }
    for bits in (128, 192, 256):
        table[f"aes{bits}"] = Transform("cipher", f"AES_CBC-{bits}", iv=16, block=16)
        table[f"aes{bits}ctr"] = Transform("cipher", f"AES_CTR-{bits}", iv=8)
        for mode in ("gcm", "ccm"):
            for suffix, icv in {"": 16, "8": 8, "12": 12, "16": 16, "64": 8, "96": 12, "128": 16}.items():
                name = f"AES_{mode.upper()}_{icv}-{bits}"
                table[f"aes{bits}{mode}{suffix}"] = Transform("cipher", name, iv=8, icv=icv)
    for bits in (256, 384, 512):
        hmac = Transform("integrity", f"HMAC_SHA2_{bits}_{bits // 2}", icv=bits // 16)
        table[f"sha{bits}"] = table[f"sha2_{bits}"] = hmac
        table[f"prfsha{bits}"] = Transform("prf", f"PRF_HMAC_SHA2_{bits}")
    exchanges = {
        **{f"modp{bits}": f"MODP_{bits}" for bits in (1024, 1536, 2048, 3072, 4096, 6144, 8192)},
        **{f"ecp{bits}": f"ECP_{bits}" for bits in (256, 384, 521)},
        **{f"ecp{bits}bp": f"ECP_{bits}_BP" for bits in (256, 384, 512)},
        **{f"{word}{bits}": f"CURVE_{bits}" for word in ("x", "curve") for bits in (25519, 448)},
        **{f"mlkem{size}": f"ML_KEM_{size}" for size in (512, 768, 1024)},
    }
    return table | {word: Transform("exchange", name) for word, name in exchanges.items()}


_TRANSFORMS = _transforms()
_ADDITIONAL = re.compile(r"ke([1-7])_(.*)")  # RFC 9370's further key exchanges
_NONE = Transform("exchange", "")  # Beside another exchange, it makes that one optional.
_ALIAS = re.compile(r"[gc]cm(|64|96|128)$|^sha2_|^curve")  # the less usual of two words for one algorithm


@dataclass(frozen=True)
class Proposal:
    """One algorithm of each kind, as an SA has."""

    transforms: dict[str, Transform]  # by kind; the further exchanges are ake1 to ake7
    words: dict[str, str]  # by kind, as they were written

    @property
    def cipher(self) -> Transform:
        return self.transforms["cipher"]

    @property
    def icv(self) -> int:
        return sum(transform.icv for transform in self.transforms.values())

    def names(self, *, exchanges: bool = True) -> dict[str, str]:
        """What an SA must report. A first CHILD SA has no key exchange of its own."""
        return {
            kind: transform.name
            for kind, transform in self.transforms.items()
            if transform.name and (exchanges or transform.kind != "exchange")
        }


def split(text: str) -> list[str]:
    return [each.strip() for each in text.split(",")]


def parse(text: str, protocol: Protocol) -> Proposal:
    """The first choice of these proposals. Raises ValueError."""
    return choices(text, protocol)[0]


@functools.lru_cache(maxsize=100)
def choices(text: str, protocol: Protocol) -> Sequence[Proposal]:
    """All that these proposals allow, the most preferred first. Raises ValueError."""
    found: list[Proposal] = []
    for alternatives in map(_alternatives, split(text)):
        if len(found) + math.prod(map(len, alternatives.values())) > MOST_CHOICES:
            raise ValueError(f"it allows over {MOST_CHOICES:,} combinations of algorithms")
        for picked in itertools.product(*alternatives.values()):
            words = dict(zip(alternatives, picked, strict=True))
            words = {kind: word for kind, word in words.items() if alternatives[kind][word] is not _NONE}
            transforms = {kind: alternatives[kind][word] for kind, word in words.items()}
            _require_whole(transforms, protocol)
            found.append(Proposal(transforms, words))
    return found


@functools.lru_cache(maxsize=100)
def common(offered: str, accepted: str, protocol: Protocol) -> Sequence[Proposal]:
    """What an initiator and a responder can agree on, in the responder's order."""
    offers = {_meaning(each, protocol) for each in choices(offered, protocol)}
    return [each for each in choices(accepted, protocol) if _meaning(each, protocol) in offers]


def _meaning(proposal: Proposal, protocol: Protocol) -> frozenset[tuple[str, str]]:
    names = proposal.names()
    if protocol == "ike" and "prf" not in names:  # It is the integrity algorithm's own.
        word = proposal.words["integrity"].replace("sha2_", "sha")
        names["prf"] = _TRANSFORMS[f"prf{word}"].name
    return frozenset(names.items())


def _alternatives(proposal: str) -> dict[str, dict[str, Transform]]:
    """By kind, and then by word."""
    found: dict[str, dict[str, Transform]] = {}
    for word in proposal.split("-"):
        additional = _ADDITIONAL.fullmatch(word)
        algorithm = additional[2] if additional else word
        transform = _NONE if algorithm in ("none", "modpnone") else _TRANSFORMS.get(algorithm)
        if not transform or (additional and transform.kind != "exchange"):
            raise ValueError(f'unknown algorithm "{word:.40}". {suggest(algorithm, _TRANSFORMS)}')
        found.setdefault(f"ake{additional[1]}" if additional else transform.kind, {})[word] = transform
    first = [word for word, transform in found.get("exchange", {}).items() if transform is not _NONE]
    kems = [word for word in first if word.startswith("mlkem")]
    if kems and kems != first:
        raise ValueError(
            f'"{kems[0]}" would be used instead of the classical exchange. For a hybrid, write '
            f'"ke1_{kems[0]}". For a choice of the two, write two proposals with a comma between them'
        )
    return found


def written(names: Mapping[str, str]) -> str:
    """The proposal that asks for what an SA reports. Raises KeyError with a name that has no word here."""
    words = {(each.kind, each.name): word for word, each in _TRANSFORMS.items() if not _ALIAS.search(word)}
    found = []
    for kind, name in names.items():
        is_further = kind.startswith("ake")
        if (key := ("exchange" if is_further else kind, name)) not in words:
            raise KeyError(name)
        found.append(f"ke{kind[3:]}_{words[key]}" if is_further else words[key])
    return "-".join(found)


def _require_whole(found: dict[str, Transform], protocol: str) -> None:
    if "cipher" not in found:
        raise ValueError('it names no cipher, such as "aes256gcm16"')
    if found["cipher"].icv and "integrity" in found:
        raise ValueError("its cipher has integrity built in, so leave out the hash (a PRF is prfsha384)")
    if not found["cipher"].icv and "integrity" not in found:
        raise ValueError('its cipher needs an integrity algorithm, such as "sha256"')
    if protocol == "ike" and "exchange" not in found:
        raise ValueError('it names no key exchange, such as "x25519"')
    if protocol == "ike" and not found.keys() & {"prf", "integrity"}:
        raise ValueError('it names no PRF, such as "prfsha384"')
    if (misplaced := "esn" if protocol == "ike" else "prf") in found:
        raise ValueError(f"{misplaced.upper()} has no place in an {protocol.upper()} proposal")
