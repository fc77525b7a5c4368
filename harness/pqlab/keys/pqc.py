"""KEMs and signatures for the stand-ins, computed on a host by one of pqlab's own builds."""

import contextlib
import secrets
from collections.abc import Sequence

from pqlab.builds import implementations, spec
from pqlab.builds.driver import Case, Driver
from pqlab.builds.implementations import Gap
from pqlab.builds.platform import Platform
from pqlab.keys.base import KeySourceError

_RANDOM_BYTES = 4096  # more than a key generation or a signature draws


class Pqc:
    def __init__(
        self, library: str, platform: Platform, algorithms: Sequence[str], lasting: contextlib.ExitStack
    ) -> None:
        """Builds what is missing, and starts the executables."""
        self._drivers: dict[str, Driver] = {}
        self.builds = []
        for name, found in implementations.resolve(spec.parse(library), platform, algorithms).items():
            if isinstance(found, Gap):
                raise KeySourceError(f"{name} cannot be had: {found.reason}")
            self._drivers[name] = lasting.enter_context(found.driver)
            self._drivers[name].describe()
            self.builds.append(found.build)

    def keygen(self, algorithm: str) -> tuple[bytes, bytes]:
        """The public key and the secret one."""
        keys = self._ask(algorithm, "keygen")
        return keys["public_key"], keys["secret_key"]

    def encaps(self, algorithm: str, public_key: bytes) -> tuple[bytes, bytes]:
        """The ciphertext and the shared secret."""
        made = self._ask(algorithm, "encaps", public_key=public_key)
        return made["ciphertext"], made["shared_secret"]

    def decaps(self, algorithm: str, secret_key: bytes, ciphertext: bytes) -> bytes:
        return self._ask(algorithm, "decaps", secret_key=secret_key, ciphertext=ciphertext)["shared_secret"]

    def sign(self, algorithm: str, secret_key: bytes, message: bytes) -> bytes:
        return self._ask(algorithm, "sign", secret_key=secret_key, message=message)["signature"]

    def verify(self, algorithm: str, public_key: bytes, message: bytes, signature: bytes) -> None:
        self._ask(algorithm, "verify", public_key=public_key, message=message, signature=signature)

    def _ask(self, algorithm: str, operation: str, **inputs: bytes) -> dict[str, bytes]:
        random = secrets.token_bytes(_RANDOM_BYTES if operation not in ("decaps", "verify") else 0)
        case = Case(operation, {"random": random, **inputs})
        [answer] = self._drivers[algorithm].cases(algorithm, [case], timeout=60)
        if answer.status != "ok":
            raise KeySourceError(f"{algorithm} failed to {operation}: {answer.reason or 'it was rejected'}.")
        return dict(answer.outputs)
