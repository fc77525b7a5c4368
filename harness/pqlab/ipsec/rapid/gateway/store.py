"""One end's copy of a numbered stream of keys."""

from collections import deque


class KeyStore:
    """It holds the keys from `floor` to before `ceiling`. Neither ever falls, so none comes out twice."""

    def __init__(self, first: int) -> None:
        """A source never gives a key again, so after a restart `first` is past all that went before."""
        self.floor = first
        self._keys: deque[bytes] = deque()
        self._far_floor = self._far_ceiling = 0

    @property
    def ceiling(self) -> int:
        return self.floor + len(self._keys)

    @property
    def first_shared(self) -> int:
        return max(self.floor, self._far_floor)

    @property
    def shared(self) -> int:
        """How many unused keys the far end is known to hold too."""
        return max(min(self.ceiling, self._far_ceiling) - self.first_shared, 0)

    def add(self, index: int, key: bytes) -> None:
        """Any but the next is ignored."""
        if index == self.ceiling:
            self._keys.append(key)

    def hear(self, floor: int, ceiling: int) -> None:
        """What the far end holds. A late message cannot take either back."""
        self._far_floor, self._far_ceiling = max(self._far_floor, floor), max(self._far_ceiling, ceiling)

    def take(self, index: int) -> bytes:
        """Those before it are destroyed."""
        if not self.floor <= index < self.ceiling:
            raise KeyError(index)
        for _ in range(index - self.floor):
            self._keys.popleft()
        self.floor = index + 1
        return self._keys.popleft()
