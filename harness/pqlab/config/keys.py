"""How a scenario says where a layer's keys come from. docs/keys.md is its reference."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from typing_extensions import Self

from pqlab.config import algorithms
from pqlab.config.validation import BitRate, Bytes, Model, Seconds
from pqlab.model.errors import InputError, suggest

Lower = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
LowerWord = Annotated[str, Lower]
Argv = Annotated[tuple[Annotated[str, Field(pattern=r"^[^\x00]*$")], ...], Field(min_length=1)]
SHORTEST_PERIOD = 0.01
Period = Annotated[Seconds, Field(ge=SHORTEST_PERIOD)]

# Each key source, with the keys that it must have and those that it may have. pqlab.keys has the code.
SOURCE_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "random": (set(), set()),
    "command": ({"argv"}, {"timeout"}),
    "broker": (set(), {"kems"}),
    "etsi014": (set(), {"a", "b", "key_rate", "timeout"}),
}


def _post_quantum(kind: algorithms.AlgorithmKind) -> AfterValidator:
    known = [n for n in algorithms.STANDARD if algorithms.kind(n) == kind and n not in algorithms.CLASSICAL]

    def canonical(name: str) -> str:
        if algorithms.canonical(name) not in known:
            what = "KEM" if kind == "kem" else kind
            raise ValueError(f'"{name:.40}" is not a post-quantum {what}. {suggest(name, known)}')
        return algorithms.canonical(name)

    return AfterValidator(canonical)


Kem = Annotated[str, _post_quantum("kem")]


class KeyManager(Model):
    """One end's key management entity in ETSI GS QKD 014, and what that end shows to it."""

    url: Annotated[str, Field(max_length=2000)]
    sae: Annotated[str, Field(min_length=1, max_length=200)]  # this end's own SAE ID
    ca: Path
    certificate: Path
    private_key: Path
    check_hostname: bool = True

    @model_validator(mode="after")
    def _is_https(self) -> Self:
        scheme, _, rest = self.url.partition("://")
        if scheme.lower() != "https" or not rest.strip("/") or "@" in rest or not rest.isascii():
            raise ValueError("the url is https://HOST or https://HOST:PORT, with no password in it")
        return self

    def beside(self, file: Path) -> Self:
        """Its paths count from the folder of the file that names them."""
        paths = {
            key: file.parent.absolute() / getattr(self, key).expanduser()
            for key in ("ca", "certificate", "private_key")
        }
        for key, path in paths.items():
            if not path.is_file():
                raise InputError(f"{file}: the {key} of {self.url} is {path}, and there is no such file.")
        return self.model_copy(update=paths)


class Ppk(Model):
    """A post-quantum preshared key (RFC 8784), which both ends require."""

    source: LowerWord
    rotate: Period | None = None
    timeout: Annotated[Seconds, Field(gt=0, le=3600)] = 20  # for one key
    argv: Argv | None = None
    kems: Annotated[tuple[Kem, ...], Field(min_length=2, max_length=8)] = ("ML-KEM-768", "HQC-128")
    a: KeyManager | None = None
    b: KeyManager | None = None
    key_rate: Annotated[BitRate, Field(gt=0)] = 12_500  # the simulator's

    @model_validator(mode="after")
    def _suits_its_source(self) -> Self:
        if self.source not in SOURCE_KEYS:
            raise ValueError(f'unknown key source "{self.source}". {suggest(self.source, SOURCE_KEYS)}')
        required, optional = SOURCE_KEYS[self.source]
        if missing := required - self.model_fields_set:
            raise ValueError(f'the source "{self.source}" needs the key "{min(missing)}"')
        if misplaced := self.model_fields_set - required - optional - {"source", "rotate"}:
            raise ValueError(f'the source "{self.source}" takes no "{min(misplaced)}"')
        if bool(self.a) != bool(self.b):
            raise ValueError('give both key managers, "a" and "b", or neither for the simulator')
        if self.a and "key_rate" in self.model_fields_set:
            raise ValueError('"key_rate" is only for the simulator: real key managers have their own rate')
        return self

    def resolved(self) -> dict[str, Any]:
        """What its source reads, defaults included."""
        keys = {"source", "rotate"}.union(*SOURCE_KEYS[self.source]) - ({"key_rate"} if self.a else set())
        return self.model_dump(mode="json", include=keys, exclude_none=True)

    def beside(self, file: Path) -> Self:
        if not (self.a and self.b):
            return self
        return self.model_copy(update={"a": self.a.beside(file), "b": self.b.beside(file)})


class Tls(Model):
    """A TLS session's key and a KEM's, combined into manually keyed ESP."""

    kem: Kem = "Kyber768"
    signature: Annotated[str, _post_quantum("signature")] = "Dilithium3"
    rotate: Period | None = None
    volume: Annotated[Bytes, Field(ge=1e5)] | None = None
