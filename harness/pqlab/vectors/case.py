"""One question to a library."""

from collections.abc import Mapping
from dataclasses import dataclass

from pqlab.builds.driver import Value


@dataclass(frozen=True)
class Case:
    operation: str
    inputs: Mapping[str, Value]
