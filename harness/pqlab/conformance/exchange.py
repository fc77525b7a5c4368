"""One party uses another's keys, ciphertexts and signatures. With itself, that is a round trip."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from pqlab.builds.driver import Answer, Case, Value
from pqlab.builds.implementations import Implementation
from pqlab.config.algorithms import AlgorithmKind, cipher_key_bytes
from pqlab.conformance.tally import Tally, mismatch

_TAPE_BYTES = 256
# What the operation that takes back each kind's output reads, and what it must return.
_OPENING: dict[AlgorithmKind, tuple[str, tuple[str, ...], tuple[str, ...]]] = {
    "kem": ("decaps", ("secret_key", "ciphertext"), ("shared_secret",)),
    "signature": ("verify", ("public_key", "message", "signature", "context"), ()),
    "aead": ("decrypt", ("secret_key", "nonce", "context", "ciphertext"), ("message",)),
}


class Party(Protocol):
    """Either side of an exchange."""

    def ask(self, operation: str, **inputs: Value) -> Answer: ...


@dataclass(frozen=True)
class Specimen:
    """Keys, and a valid ciphertext or signature under them."""

    kind: AlgorithmKind
    fields: Mapping[str, bytes]

    def opening(self, **changes: bytes) -> Case:
        """Decapsulate, verify or decrypt it."""
        operation, reads, _ = _OPENING[self.kind]
        return Case(operation, {name: self.fields.get(name, b"") for name in reads} | changes)

    @property
    def opened(self) -> dict[str, bytes]:
        return {name: self.fields[name] for name in _OPENING[self.kind][2]}


def arbitrary(label: str, length: int = _TAPE_BYTES) -> bytes:
    """Bytes that are the same in every run, so that a failure is too."""
    return hashlib.shake_128(label.encode()).digest(length)


def flipped(value: bytes, at: int) -> bytes:
    """With the lowest bit of one byte changed."""
    return value[:at] + bytes([value[at] ^ 1]) + value[at + 1 :]


def fresh(party: Implementation, label: str) -> tuple[Answer, Specimen]:
    """New keys, and something sealed under them."""
    if (kind := party.kind) == "aead":
        key = arbitrary(f"{label}, key", cipher_key_bytes(party.algorithm))
        return seal(party, kind, {"secret_key": key}, label)
    keys = party.ask("keygen", random=arbitrary(f"{label}, key"))
    return seal(party, kind, keys.outputs, label) if keys.status == "ok" else (keys, Specimen(kind, {}))


def seal(
    party: Party, kind: AlgorithmKind, keys: Mapping[str, bytes], label: str, context: bytes = b""
) -> tuple[Answer, Specimen]:
    """Encapsulate, sign or encrypt. The specimen is whole only if the answer is ok."""
    random, message = arbitrary(label), arbitrary(f"{label}, message", 100)
    if kind == "kem":
        operation, inputs = "encaps", {"public_key": keys["public_key"]}
    elif kind == "signature":
        operation, inputs = "sign", {"secret_key": keys["secret_key"], "message": message, "context": context}
    else:
        operation = "encrypt"
        inputs = {"secret_key": keys["secret_key"], "message": message}
        inputs |= {"nonce": random[:12], "context": random[12:20]}
    answer = party.ask(operation, random=random, **inputs)
    return answer, Specimen(kind, {**keys, **inputs, **answer.outputs})


def take_back(tally: Tally, where: str, party: Party, made: Answer, specimen: Specimen) -> bool:
    """Counts one case: that `party` gets from the specimen what went into it."""
    if made.status != "ok":
        tally.judge_refusal(where, made)
        return False
    case = specimen.opening()
    answer = party.ask(case.operation, **case.inputs)
    fault = mismatch(answer, specimen.opened)
    tally.judge(f"{where}, {case.operation}", answer, fault)
    return fault is None


def exchange(tally: Tally, kind: AlgorithmKind, owner: Party, keys: Mapping[str, bytes], peer: Party) -> None:
    """The peer uses the owner's keys as a protocol would: it never sees a secret key, but an AEAD's."""
    sender, receiver = (owner, peer) if kind == "signature" else (peer, owner)
    where = f"from {sender} to {receiver}"
    take_back(tally, where, receiver, *seal(sender, kind, keys, where))
