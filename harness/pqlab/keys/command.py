"""Keys from the user's own agent, which runs at each end and prints one in hex."""

import re

from pqlab.hosts.base import Host
from pqlab.keys.base import KEY_BYTES, KeyPair, KeySource, KeySourceError
from pqlab.model.errors import PqlabError

_MAX_BYTES = 1024
_HEX = re.compile(r"(?:0x)?((?:[0-9a-f]{2})+)", re.IGNORECASE)


class CommandKeys(KeySource):
    def key(self, index: int) -> KeyPair:
        # End a goes first, so that an agent may make the key there and fetch it at the other.
        return KeyPair(self._ask(self.ends[0], "a", index), self._ask(self.ends[1], "b", index))

    def _ask(self, host: Host, end: str, index: int) -> bytes:
        assert self.settings.argv
        env = {"PQLAB_END": end, "PQLAB_KEY_INDEX": str(index)}
        source = f"the key source {self.settings.argv[0]}"
        try:
            # Its arguments may hold a key too, so errors name the program alone.
            with host.start(self.settings.argv, env=env, secret=True) as agent:
                agent.shown_as(host.name, self.settings.argv[:1])
                printed = agent.finish(self.settings.timeout).text.strip()
        except PqlabError as error:
            raise KeySourceError(f"the key source died at key {index}. {error}") from None
        if not printed:
            raise KeySourceError(f"{source} ran dry: on {host.name} it printed nothing for key {index}.")
        if not (digits := _HEX.fullmatch(printed)):
            raise KeySourceError(f"on {host.name}, {source} printed something other than one key in hex.")
        key = bytes.fromhex(digits[1])
        if not KEY_BYTES <= len(key) <= _MAX_BYTES:
            raise KeySourceError(
                f"on {host.name}, {source} printed a key of {len(key)} bytes. "
                f"A PPK has {KEY_BYTES} to {_MAX_BYTES}."
            )
        return key
