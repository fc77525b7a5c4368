"""Keys from two QKD key managers, by ETSI GS QKD 014 V1.1.1. End A is the master, and B the slave."""

import base64
import contextlib
import ssl
import time
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from pqlab.config.keys import KeyManager, Ppk
from pqlab.hosts.base import Host
from pqlab.keys import qkd_simulator
from pqlab.keys.base import KEY_BYTES, KeyPair, KeySource, KeySourceError
from pqlab.keys.https import Client, RefusedError
from pqlab.model import units
from pqlab.model.errors import InputError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.1
_AMBIGUOUS = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND)


class Etsi014Keys(KeySource):
    def __init__(self, settings: Ppk, ends: Sequence[Host], lasting: contextlib.ExitStack) -> None:
        super().__init__(settings, ends, lasting)
        if settings.a and settings.b:
            managers = [(end.url, end.sae, _context(end)) for end in (settings.a, settings.b)]
        else:
            managers = lasting.enter_context(qkd_simulator.run(settings.key_rate))
            rate = units.format_value(settings.key_rate, "bit/s")
            self.caveat = f"its keys come from a QKD simulator at {rate}, which is for measurement only."
        self._master, self._slave = (
            Client(f"the key manager at {url}", url, tls, settings.timeout) for url, _, tls in managers
        )
        lasting.callback(self._master.close)
        lasting.callback(self._slave.close)
        # Each end names the other in its requests.
        self._of_master, self._of_slave = (f"/api/v1/keys/{quote(sae, safe='')}" for _, sae, _ in managers)

    def key(self, index: int) -> KeyPair:
        wanted = {"number": 1, "size": KEY_BYTES * 8}
        name, a = self._fetch(self._master, f"{self._of_slave}/enc_keys", wanted, index)
        _, b = self._fetch(self._slave, f"{self._of_master}/dec_keys", {"key_IDs": [{"key_ID": name}]}, index)
        return KeyPair(a, b)

    def _fetch(self, manager: Client, path: str, body: object, index: int) -> tuple[str, bytes]:
        deadline, pause = time.monotonic() + self.settings.timeout, _FIRST_PAUSE
        while True:
            try:
                return _only_key(manager, manager.call(path, body))
            except RefusedError as error:
                if not self._is_short_of_keys(manager, error):
                    raise KeySourceError(f"the key source failed at key {index}: {error}.") from None
                if time.monotonic() > deadline:
                    waited = units.format_value(self.settings.timeout, "s")
                    why = f"key {index} did not come in {waited}, and {error}"
                    raise KeySourceError(f"the key source ran dry: {why}.") from None
            time.sleep(pause)
            pause = min(pause * 1.5, _LONGEST_PAUSE)

    def _is_short_of_keys(self, manager: Client, error: RefusedError) -> bool:
        """The standard has no answer for an empty store, nor for a key that has yet to reach the slave's end.

        Managers say 503, 400, 401 or 404. Their `status` tells that from a wrong URL, SAE or certificate.
        """
        if error.status not in _AMBIGUOUS:
            return error.status == HTTPStatus.SERVICE_UNAVAILABLE
        is_slave = manager is self._slave
        try:
            stored = manager.call(f"{self._of_master if is_slave else self._of_slave}/status")[
                "stored_key_count"
            ]
        except (RefusedError, LookupError, TypeError):
            # The standard promises the status to the master alone.
            return is_slave and error.status != HTTPStatus.UNAUTHORIZED
        is_empty = error.status == HTTPStatus.BAD_REQUEST and stored == 0
        return is_slave or is_empty or error.status == HTTPStatus.NOT_FOUND


def _only_key(manager: Client, container: Any) -> tuple[str, bytes]:
    try:
        (entry,) = container["keys"]
        name, key = entry["key_ID"], base64.b64decode(entry["key"], validate=True)
    except (ValueError, LookupError, TypeError):
        raise KeySourceError(f"{manager.name} sent something other than one key in base64.") from None
    if len(key) != KEY_BYTES:
        raise KeySourceError(f"{manager.name} sent a key of {len(key) * 8} bits, not {KEY_BYTES * 8}.")
    return name, key


def _context(end: KeyManager) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = end.check_hostname
    try:
        context.load_verify_locations(end.ca)
    except OSError:
        raise InputError(f"{end.ca}: this is not a certificate in PEM.") from None
    try:
        context.load_cert_chain(end.certificate, end.private_key, password="")  # It never prompts.
    except OSError:
        raise InputError(
            f"{end.certificate} and {end.private_key}: these are not a certificate and its key, "
            "in PEM and with no passphrase."
        ) from None
    return context
