"""What every source of keys offers."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

from pqlab.config.keys import Ppk
from pqlab.hosts.base import Host
from pqlab.model.errors import PqlabError

KEY_BYTES = 32  # RFC 8784, section 6: a PPK needs 256 bits of entropy for 128 bits of quantum security


class KeySourceError(PqlabError):
    """A source died, ran dry or gave something that is no key. The message never quotes a key."""


@dataclass(frozen=True)
class KeyPair:
    """What each end was given. The two should be equal, and the tunnel finds out."""

    a: bytes = field(repr=False)
    b: bytes = field(repr=False)


class KeySource(ABC):
    """One layer's keys, for all the trials of one scenario on one testbed."""

    caveat = ""  # said with every run that uses it, such as "for measurement only"

    def __init__(self, settings: Ppk, ends: Sequence[Host], lasting: contextlib.ExitStack) -> None:
        """`ends` are the two hosts that end the layer, running their machines' own programs.

        `lasting` stops whatever the source starts.
        """
        self.settings = settings
        self.ends = ends

    @abstractmethod
    def key(self, index: int) -> KeyPair:
        """The next key, which it may wait for. `index` counts from 0. For one thread at a time."""
