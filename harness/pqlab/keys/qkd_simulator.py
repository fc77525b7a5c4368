"""Two key managers that speak ETSI GS QKD 014, and share random keys that arrive at a given rate."""

import base64
import contextlib
import functools
import secrets
import ssl
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pqlab.keys import certificates, https
from pqlab.keys.https import RefusedError, Request

SAES = ("sae-a", "sae-b")
KEY_BITS = 256
STORED_KEYS = 4  # Few, so that what gathers between trials does not hide the rate.
_SIZES = (64, KEY_BITS * STORED_KEYS)


class QkdLink:
    def __init__(self, key_rate: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._key_rate, self._clock = key_rate, clock
        self._bits, self._counted_at = float(KEY_BITS * STORED_KEYS), clock()
        self._waiting: tuple[dict[str, str], ...] = ({}, {})  # for each end to fetch, by key ID

    def answer(self, end: int, request: Request) -> object:
        """As the key manager of this end."""
        url = urlsplit(request.path)
        peer, _, method = url.path.removeprefix("/api/v1/keys/").partition("/")
        if request.caller != SAES[end]:
            raise RefusedError(401, "this key manager does not serve that SAE")
        if peer != SAES[1 - end]:
            raise RefusedError(400, "no link leads to that SAE")
        given = dict(parse_qsl(url.query)) | request.body
        self._gather()
        match method:
            case "status":
                return self._status(end)
            case "enc_keys":
                keys = self._draw(int(given.get("number", 1)), int(given.get("size", KEY_BITS)))
                self._waiting[1 - end].update(keys)
            case "dec_keys":
                names = {entry["key_ID"] for entry in given.get("key_IDs", [given])}
                if not names <= self._waiting[end].keys():
                    raise RefusedError(400, "one or more keys specified are not found on KME")
                keys = {name: self._waiting[end].pop(name) for name in names}
            case _:
                raise RefusedError(400, "there is no such method")
        return {"keys": [{"key_ID": name, "key": key} for name, key in keys.items()]}

    def _gather(self) -> None:
        before, self._counted_at = self._counted_at, self._clock()
        self._bits = min(self._bits + (self._counted_at - before) * self._key_rate, KEY_BITS * STORED_KEYS)

    def _draw(self, number: int, size: int) -> dict[str, str]:
        if size % 8 or not _SIZES[0] <= size <= _SIZES[1] or not 1 <= number <= STORED_KEYS:
            raise RefusedError(400, "the number or the size is outside the limits in the status")
        if number * size > self._bits:
            raise RefusedError(503, "too few keys are stored")
        self._bits -= number * size
        keys = (secrets.token_bytes(size // 8) for _ in range(number))
        return {str(uuid.uuid4()): base64.b64encode(key).decode() for key in keys}

    def _status(self, end: int) -> dict[str, Any]:
        return {
            "source_KME_ID": f"kme-{'ab'[end]}",
            "target_KME_ID": f"kme-{'ba'[end]}",
            "master_SAE_ID": SAES[end],
            "slave_SAE_ID": SAES[1 - end],
            "key_size": KEY_BITS,
            "stored_key_count": int(self._bits // KEY_BITS),
            "max_key_count": STORED_KEYS,
            "max_key_per_request": STORED_KEYS,
            "min_key_size": _SIZES[0],
            "max_key_size": _SIZES[1],
            "max_SAE_ID_count": 0,
        }


@contextlib.contextmanager
def run(key_rate: float) -> Iterator[list[tuple[str, str, ssl.SSLContext]]]:
    """Yields each end's URL, its SAE ID, and the context in which it connects."""
    link, authority = QkdLink(key_rate), certificates.issue("ca.qkd.pqlab.invalid")
    identity = certificates.issue(certificates.LOOPBACK, authority)
    server = certificates.context(identity, authority, server=True)
    with contextlib.ExitStack() as serving:
        ends = []
        for end, sae in enumerate(SAES):
            url = serving.enter_context(https.serve(server, functools.partial(link.answer, end)))
            ends.append((url, sae, certificates.context(certificates.issue(sae, authority), authority)))
        yield ends
