"""What is measured of an algorithm, the same in every library."""

import functools
import hashlib
import random
from dataclasses import dataclass
from typing import Any

from pqlab.builds.driver import Value, request
from pqlab.builds.implementations import Implementation
from pqlab.builds.platform import Platform
from pqlab.config.algorithms import OPERATIONS, STATEFUL, AlgorithmKind, cipher_key_bytes
from pqlab.conformance import trees
from pqlab.model.records import Result

DEFAULT_MESSAGE_BYTES = 32  # A protocol signs a hash of its transcript.
MAX_MESSAGE_BYTES = 1 << 20
_PAGE_BYTES = 4096
_MOST_GIVEN_SIGNATURES = 32  # in one launch, whose further inputs use them again
PACKET_BYTES = (64, 256, 512, 1024, 1420)  # The last is about the most that ESP carries in a 1500-byte MTU.


@dataclass(frozen=True)
class Task:
    operation: str
    message_bytes: int | None = None
    prepared: bool = False  # The key is imported beforehand.

    @staticmethod
    def of(result: Result) -> "Task":
        """The task that a cost was measured by."""
        operation = result.operation.removesuffix("-prepared")
        prepared = operation != result.operation or operation in OPERATIONS["aead"]
        return Task(operation, result.params.get("message_bytes"), prepared)

    @property
    def is_cipher(self) -> bool:
        return self.operation in OPERATIONS["aead"]

    @property
    def name(self) -> str:
        """The `operation` of its results. A cipher's key is always prepared, as a tunnel's is."""
        return f"{self.operation}-prepared" if self.prepared and not self.is_cipher else self.operation

    @property
    def params(self) -> dict[str, Any]:
        return {} if self.message_bytes is None else {"message_bytes": self.message_bytes}

    def prepare(self, algorithm: str, *, seed: int, inputs: int, keys: int) -> str:
        return request(
            "prepare",
            algorithm=algorithm,
            operation=self.operation,
            message_bytes=self.message_bytes,
            prepared=int(self.prepared),
            seed=seed,
            inputs=inputs,
            keys=keys,
            key_bytes=cipher_key_bytes(algorithm) if self.is_cipher else None,
            **self._signatures(algorithm, seed, inputs),
        )

    def _signatures(self, algorithm: str, seed: int, inputs: int) -> dict[str, Value]:
        """A tall tree takes hours to make, so LMS and XMSS are given the signatures that they verify."""
        if self.operation != "verify" or algorithm not in STATEFUL:
            return {}
        count = min(inputs, _MOST_GIVEN_SIGNATURES)
        return dict(_given(algorithm, seed, count, self.message_bytes or 0))


@functools.lru_cache(maxsize=32)  # The builds of one round get the same.
def _given(algorithm: str, seed: int, count: int, message_bytes: int) -> dict[str, Value]:
    chance, tree = random.Random(seed), trees.of(algorithm)
    messages = [chance.randbytes(message_bytes) for _ in range(count)]
    public_keys, signatures = zip(*(tree.signed(message, chance) for message in messages), strict=True)
    fields = {"message": messages, "public_key": public_keys, "signature": signatures}
    return {"given": count} | {name: b"".join(values) for name, values in fields.items()}


def basic_tasks(kind: AlgorithmKind, message_bytes: int = DEFAULT_MESSAGE_BYTES) -> list[Task]:
    if kind == "aead":
        return [Task(name, size, prepared=True) for name in OPERATIONS[kind] for size in PACKET_BYTES]
    signs = ("sign", "verify")
    return [Task(operation, message_bytes if operation in signs else None) for operation in OPERATIONS[kind]]


def own_basic_tasks(implementation: Implementation, message_bytes: int = DEFAULT_MESSAGE_BYTES) -> list[Task]:
    tasks = basic_tasks(implementation.kind, message_bytes)
    return [task for task in tasks if task.operation in implementation.operations]


def tasks_of(implementation: Implementation, message_bytes: int = DEFAULT_MESSAGE_BYTES) -> list[Task]:
    tasks = own_basic_tasks(implementation, message_bytes)
    if "prepared" in implementation.features:
        with_keys = [task for task in tasks if task.operation != "keygen" and not task.prepared]
        tasks += [Task(task.operation, task.message_bytes, prepared=True) for task in with_keys]
    return tasks


def setup(platform: Platform, counter: str, seed: int, **probes: Value) -> str:
    """The request that begins a launch. The shift is at least a page, so that no freed block can serve it."""
    shift = _PAGE_BYTES + seed % _PAGE_BYTES
    return request("setup", cpu=platform.cpu, counter=counter, shift=shift, **probes)


def derive_seed(run_seed: int, *place: object) -> int:
    """The seed of one launch, or of one shuffle, from the run's."""
    return int.from_bytes(hashlib.sha256(repr((run_seed, *place)).encode()).digest()[:8], "big")
