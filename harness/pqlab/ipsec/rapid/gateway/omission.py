"""The paper's planted fault: a master that leaves out some of its key change messages."""

from pqlab.ipsec.rapid.gateway.effects import Send
from pqlab.ipsec.rapid.gateway.messages import MessageKind


class Omission:
    def __init__(self, after: int, count: int) -> None:
        self._after, self._cycle = after, after + count
        self._seen = self.omitted = 0

    def swallows(self, send: Send) -> bool:
        if send.kind is not MessageKind.CHANGE:
            return False
        swallowed = self._seen % self._cycle >= self._after
        self._seen += 1
        self.omitted += swallowed
        return swallowed
