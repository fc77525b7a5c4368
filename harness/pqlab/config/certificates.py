"""How a scenario says which certificates a layer authenticates with. docs/ike.md is its reference."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator
from typing_extensions import Self

from pqlab.config import algorithms, certificate_files
from pqlab.config.certificate_files import LONGEST_CHAIN, Credential
from pqlab.config.validation import Model
from pqlab.model.errors import InputError, suggest

DEFAULT = "ECDSA-P384"
ALGORITHMS = (
    *("RSA-2048", "RSA-3072", "RSA-4096", "ECDSA-P256", "ECDSA-P384", "Ed25519"),
    *("ML-DSA-44", "ML-DSA-65", "ML-DSA-87"),
)


def _canonical(name: str) -> str:
    if algorithms.canonical(name) not in ALGORITHMS:
        raise ValueError(f'pqlab makes no "{name:.40}" certificate. {suggest(name, ALGORITHMS)}')
    return algorithms.canonical(name)


CertificateAlgorithm = Annotated[str, AfterValidator(_canonical)]


class EndFiles(Model):
    certificate: Path
    private_key: Path


class Certificates(Model):
    """Those that pqlab makes for a run, or else the user's own files."""

    algorithm: CertificateAlgorithm = DEFAULT  # Of files, it is read from them: `RSA-2048+Ed25519`.
    intermediates: Annotated[int, Field(ge=0, lt=LONGEST_CHAIN, strict=True)] = 1
    ca: Path | None = None
    a: EndFiles | None = None
    b: EndFiles | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_word_is_the_algorithm(cls, given: Any) -> Any:
        return {"algorithm": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_made_or_read(self) -> Self:
        of_files = self.model_fields_set & {"ca", "a", "b"}
        if of_files and (missing := {"ca", "a", "b"} - of_files):
            raise ValueError(f'your own certificates need "ca", "a" and "b", and "{min(missing)}" is missing')
        if of_files and (misplaced := self.model_fields_set - of_files):
            raise ValueError(f'your own certificates take no "{min(misplaced)}": it is read from the files')
        return self

    def credentials(self) -> list[Credential]:
        """Of each end, from the user's files. It is empty if there are none."""
        if not (self.ca and self.a and self.b):
            return []
        return [certificate_files.read(end.certificate, end.private_key, self.ca) for end in (self.a, self.b)]

    def beside(self, file: Path) -> Self:
        """Its paths count from the folder of the file that names them. Raises if the files are unsound."""
        if not (self.ca and self.a and self.b):
            return self

        def found(path: Path) -> Path:
            return file.parent.absolute() / path.expanduser()

        ends = {
            name: EndFiles(certificate=found(end.certificate), private_key=found(end.private_key))
            for name, end in (("a", self.a), ("b", self.b))
        }
        placed = self.model_copy(update={"ca": found(self.ca), **ends})
        try:
            credentials = placed.credentials()
        except InputError as error:
            raise InputError(f"{file}, certificate: {error.problem}", error.remedy) from None
        algorithm = "+".join(dict.fromkeys(each.algorithm for each in credentials))
        intermediates = max(len(each.chain) for each in credentials) - 1
        return placed.model_copy(update={"algorithm": algorithm, "intermediates": intermediates})
