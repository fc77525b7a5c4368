"""The interface that all hosts share. Measuring code never asks which kind it has."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from pqlab.hosts.process import Completed, Environment, Process


class Host(ABC):
    name: str

    @abstractmethod
    def start(self, argv: Sequence[str], *, env: Environment | None = None, secret: bool = False) -> Process:
        """Start a command, which dies with its controller.

        With `secret`, no error quotes its output. A key goes on standard input, never in `argv` or `env`.
        """

    @abstractmethod
    def copy(self, source: Path, *, timeout: float) -> str:
        """Make one of the controller's files available on the host, and return its path there."""

    @abstractmethod
    def connect(self, path: str, *, timeout: float) -> socket.socket:
        """Reach the Unix socket at this path on the host."""

    def run(
        self,
        argv: Sequence[str],
        *,
        timeout: float,
        stdin: bytes = b"",
        env: Environment | None = None,
        secret: bool = False,
        check: bool = True,
    ) -> Completed:
        with self.start(argv, env=env, secret=secret) as process:
            process.send(stdin)
            return process.finish(timeout, check=check)
