"""This machine."""

import socket
from collections.abc import Sequence
from pathlib import Path

from pqlab.hosts.base import Host
from pqlab.hosts.process import Environment, Process
from pqlab.model.errors import PqlabError


class LocalHost(Host):
    name = "this machine"

    def __init__(self, folder: Path | None = None) -> None:
        """Commands run in `folder`, by default the working folder."""
        self._folder = str(folder) if folder else None

    def start(self, argv: Sequence[str], *, env: Environment | None = None, secret: bool = False) -> Process:
        return Process(argv, where=self.name, env=env, cwd=self._folder, secret=secret)

    def copy(self, source: Path, *, timeout: float) -> str:
        return str(source.absolute())

    def connect(self, path: str, *, timeout: float) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(timeout)
        try:
            connection.connect(path)
        except OSError as error:
            connection.close()
            raise PqlabError(f"{self.name}: cannot reach {path}: {error.strerror or error}.") from None
        return connection
