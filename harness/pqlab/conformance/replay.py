"""Makes the records of a NIST KAT file again, from their seeds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pqlab.builds.driver import Answer, Case
from pqlab.builds.implementations import Implementation
from pqlab.vectors import generators
from pqlab.vectors.generators import SEED_BYTES, Generator, GivenBytes

_MESSAGE_STEP = 33  # Record n signs 33 × (n + 1) bytes.
_FALCON_NONCE_END = 41  # after one header byte and the nonce
_MOST_GUESSES = 12
_SPARE_DRAWS = 24  # Classic McEliece repeats its last draw until it likes the result.


@dataclass(frozen=True)
class Seed:
    count: int
    seed: bytes
    message: bytes = b""
    random: bytes | None = None  # in place of what the seed's generator gives
    signing: Mapping[str, bytes | str] = field(default_factory=dict)  # such as a context

    def generator(self, algorithm: str) -> Generator:
        return GivenBytes(self.random) if self.random else generators.seeded(algorithm, self.seed)

    @property
    def signed(self) -> dict[str, bytes | str]:
        """The inputs of `sign` and `verify` that say what is signed."""
        return {"message": self.message, **self.signing}


@dataclass(frozen=True)
class Replayed:
    seed: Seed
    keygen: Answer
    second: Answer  # of encaps or sign; keygen's again, if that failed

    def fields(self, layout: str) -> dict[str, bytes]:
        """The outputs, under the file's names and in its order."""
        keys, outputs = self.keygen.outputs, self.second.outputs
        fields = {"pk": keys["public_key"], "sk": keys["secret_key"]}
        if "ciphertext" in outputs:
            return fields | {"ct": outputs["ciphertext"], "ss": outputs["shared_secret"]}
        return fields | {"sm": join(layout, outputs.get("signature", b""), self.seed.message)}

    def text(self, layout: str) -> str:
        lines = [f"count = {self.seed.count}", f"seed = {self.seed.seed.hex().upper()}"]
        for name, value in self.fields(layout).items():
            if name == "sm":
                lines[2:2] = [f"mlen = {len(self.seed.message)}", f"msg = {self.seed.message.hex().upper()}"]
                lines.append(f"smlen = {len(value)}")
            lines.append(f"{name} = {value.hex().upper()}")
        return "\n".join([*lines, ""])


def layouts(implementation: Implementation) -> tuple[str, ...]:
    """How the algorithm's signed message may hold the signature. Of one that we do not know, try both."""
    if implementation.family == "Falcon" and "padded" not in implementation.algorithm:
        return ("falcon",)
    return ("before",) if implementation.family else ("before", "after")


def join(layout: str, signature: bytes, message: bytes) -> bytes:
    if layout == "falcon" and signature:  # Falcon's specification, section 3.11.6
        rest = bytes([signature[0] & 0xEF]) + signature[_FALCON_NONCE_END:]
        return len(rest).to_bytes(2, "big") + signature[1:_FALCON_NONCE_END] + message + rest
    return signature + message if layout == "before" else message + signature


def split(layout: str, signed: bytes, message_length: int) -> bytes:
    """The signature in a signed message."""
    if layout == "falcon":
        rest = signed[1 + _FALCON_NONCE_END + message_length :]
        return bytes(header | 0x10 for header in rest[:1]) + signed[2 : 1 + _FALCON_NONCE_END] + rest[1:]
    return signed[: len(signed) - message_length] if layout == "before" else signed[message_length:]


def standard_seeds(implementation: Implementation, records: int) -> Iterator[Seed]:
    """Those of NIST's PQCgenKAT programs."""
    generator = generators.seeded(implementation.algorithm, bytes(range(SEED_BYTES)))
    for count in range(records):
        seed, generator = generator.draw(SEED_BYTES)
        message = b""
        if implementation.kind == "signature":
            message, generator = generator.draw(_MESSAGE_STEP * (count + 1))
        yield Seed(count, seed, message)


class Replayer:
    """The generator's output depends on where one draw ends and the next begins, which only the library
    knows. So this guesses the draws, and asks again if the answer shows that they were others.
    """

    def __init__(
        self, implementation: Implementation, draws: Mapping[str, Sequence[int]] | None = None
    ) -> None:
        """With `draws`, by operation, the library gets the bytes of those draws, however it takes them."""
        self._implementation, self._given = implementation, draws is not None
        self._guesses = {operation: list(lengths) for operation, lengths in (draws or {}).items()}

    def replay(self, seeds: Sequence[Seed]) -> list[Replayed]:
        return self._batch(seeds[:1]) + self._batch(seeds[1:])  # The first teaches the draws.

    def _batch(self, seeds: Sequence[Seed]) -> list[Replayed]:
        starts = [seed.generator(self._implementation.algorithm) for seed in seeds]
        keygens = self._run({i: (Case("keygen", {}), start) for i, start in enumerate(starts)})
        made = {i: keys for i, (keys, _) in keygens.items() if keys.status == "ok"}
        seconds = self._run({i: (self._second(seeds[i], keys), keygens[i][1]) for i, keys in made.items()})
        return [Replayed(seed, keygens[i][0], seconds.get(i, keygens[i])[0]) for i, seed in enumerate(seeds)]

    def _second(self, seed: Seed, keys: Answer) -> Case:
        if self._implementation.kind == "kem":
            return Case("encaps", {"public_key": keys.outputs["public_key"]})
        return Case("sign", {"secret_key": keys.outputs["secret_key"], **seed.signed})

    def _run(self, jobs: Mapping[int, tuple[Case, Generator]]) -> dict[int, tuple[Answer, Generator]]:
        """Each answer, with its generator as the library's draws leave it."""
        guesses = {i: self._guesses.get(case.operation, []) for i, (case, _) in jobs.items()}
        done = {}
        for _ in range(_MOST_GUESSES):
            cases = [
                replace(jobs[i][0], inputs={**jobs[i][0].inputs, "random": _tape(jobs[i][1], guess)[0]})
                for i, guess in guesses.items()
            ]
            for i, answer in zip(list(guesses), self._implementation.ask_all(cases), strict=True):
                guess, drawn = guesses.pop(i), list(answer.draws)
                if self._given or drawn == guess[: len(drawn)]:
                    done[i] = answer, _tape(jobs[i][1], guess if self._given else drawn)[1]
                else:
                    guesses[i] = drawn + drawn[-1:] * (_SPARE_DRAWS if guess else 0)
                    self._guesses[jobs[i][0].operation] = guesses[i]
        lost = Answer("unsupported", reason="the library draws its randomness differently each time")
        return done | {i: (lost, jobs[i][1]) for i in guesses}


def _tape(generator: Generator, draws: Sequence[int]) -> tuple[bytes, Generator]:
    tape = b""
    for length in draws:
        drawn, generator = generator.draw(length)
        tape += drawn
    return tape, generator
