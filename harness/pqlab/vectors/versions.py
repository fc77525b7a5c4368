"""A name does not say which algorithm a library has. The digest of its KAT file does."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import tomli


@dataclass(frozen=True)
class Version:
    algorithm: str
    version: str
    source: str
    single: str
    all: str | None = None
    form: str = ""  # a choice that the version leaves open, and that changes the KAT file

    @property
    def digests(self) -> dict[str, str]:
        return {"single": self.single} | ({"all": self.all} if self.all else {})

    def is_like(self, other: "Version | None") -> bool:
        return other is not None and (self.algorithm, self.version) == (other.algorithm, other.version)

    def __str__(self) -> str:
        return f"{self.algorithm} ({self.version}{f', {self.form}' if self.form else ''})"


@functools.cache
def _known() -> list[Version]:
    table = tomli.loads(Path(__file__).with_name("digests.toml").read_text(encoding="utf-8"))
    return [Version(name, **entry) for name, entries in table.items() for entry in entries]


def published(algorithm: str) -> Version | None:
    """The version that the name stands for."""
    return next((version for version in _known() if version.algorithm == algorithm), None)


def names(algorithm: str) -> set[str]:
    """Those of its known versions."""
    return {version.version for version in _known() if version.algorithm == algorithm}


def identify(digests: Iterable[str]) -> Version | None:
    """The known version, of any algorithm, that has one of these digests."""
    wanted = set(digests)
    return next((version for version in _known() if wanted & {version.single, version.all}), None)
