"""LMS (RFC 8554) and XMSS (RFC 8391), with the 192-bit sets of SP 800-208: a witness that only verifies.

A key is the root of a tree that may take hours to make. But to verify is to compute the root that a
signature leads to. So one leaf and random siblings make a valid signature under the key that has
that root, and it cannot be told from a real one. That gives signatures at any height, to check and to time.
"""

import hashlib
import random
from abc import ABC, abstractmethod
from dataclasses import dataclass

from pqlab.config import algorithms


def _word(number: int, length: int = 4) -> bytes:
    return number.to_bytes(length, "big")


def _digits(data: bytes, bits: int) -> list[int]:
    return [byte >> shift & (1 << bits) - 1 for byte in data for shift in range(8 - bits, -1, -bits)]


def _pieces(data: bytes, length: int) -> list[bytes]:
    return [data[start : start + length] for start in range(0, len(data), length)]


@dataclass(frozen=True)
class Tree(ABC):
    """One parameter set."""

    n: int  # bytes in a hash
    height: int
    width: int  # bits in a digit of the one-time signature

    @abstractmethod
    def verifies(self, public_key: bytes, message: bytes, signature: bytes) -> bool: ...

    @abstractmethod
    def signed(self, message: bytes, chance: random.Random) -> tuple[bytes, bytes]:
        """A new public key, and a valid signature of the message by a random leaf of it."""

    def _hash(self, *parts: bytes) -> bytes:
        return hashlib.sha256(b"".join(parts)).digest()[: self.n]

    def _steps(self, digest: bytes) -> list[int]:
        """How far along its chain each part of a one-time signature is: the digest, then its checksum."""
        digits, top = _digits(digest, self.width), (1 << self.width) - 1
        checksum, length = (
            sum(top - digit for digit in digits),
            -(-(top * len(digits)).bit_length() // self.width),
        )
        return digits + [checksum >> self.width * place & top for place in reversed(range(length))]

    @property
    def _chains(self) -> int:
        return len(self._steps(bytes(self.n)))


class _Lms(Tree):
    """As a hierarchy (HSS) of one level, which is how libraries give it."""

    @property
    def _types(self) -> tuple[bytes, bytes]:
        """Of the tree, and of its one-time signatures."""
        is_short = self.n == 24
        return _word(4 + self.height // 5 + 5 * is_short), _word(self.width.bit_length() + 4 * is_short)

    def verifies(self, public_key: bytes, message: bytes, signature: bytes) -> bool:
        identifier, leaf = public_key[12:28], int.from_bytes(signature[4:8], "big")
        path_at = 16 + self.n * (1 + self._chains)
        one_time, path = signature[12 : path_at - 4], signature[path_at:]
        is_shaped = len(path) == self.n * self.height and leaf < 1 << self.height
        return is_shaped and (public_key, signature) == self._encoded(
            identifier, leaf, one_time, path, message
        )

    def signed(self, message: bytes, chance: random.Random) -> tuple[bytes, bytes]:
        one_time, path = (chance.randbytes(self.n * count) for count in (1 + self._chains, self.height))
        return self._encoded(chance.randbytes(16), chance.getrandbits(self.height), one_time, path, message)

    def _encoded(
        self, identifier: bytes, leaf: int, one_time: bytes, path: bytes, message: bytes
    ) -> tuple[bytes, bytes]:
        """Algorithms 4b and 6a."""
        (nonce, *chains), prefix = _pieces(one_time, self.n), identifier + _word(leaf)
        for number, step in enumerate(self._steps(self._hash(prefix, b"\x81\x81", nonce, message))):
            for place in range(step, (1 << self.width) - 1):
                chains[number] = self._hash(prefix, _word(number, 2), _word(place, 1), chains[number])
        at = (1 << self.height) + leaf
        node = self._hash(identifier, _word(at), b"\x82\x82", self._hash(prefix, b"\x80\x80", *chains))
        for sibling in _pieces(path, self.n):
            pair = (sibling, node) if at % 2 else (node, sibling)
            at //= 2
            node = self._hash(identifier, _word(at), b"\x83\x83", *pair)
        tree_type, one_time_type = self._types
        public_key = _word(1) + tree_type + one_time_type + identifier + node
        return public_key, _word(0) + _word(leaf) + one_time_type + one_time + tree_type + path


class _Xmss(Tree):
    """The root goes into the message's digest, so a signature is made from the starts of its chains."""

    def verifies(self, public_key: bytes, message: bytes, signature: bytes) -> bool:
        root, seed = public_key[4 : 4 + self.n], public_key[4 + self.n :]
        leaf, pieces = int.from_bytes(signature[:4], "big"), _pieces(signature[4:], self.n)
        is_shaped = len(signature) == 4 + self.n * (1 + self._chains + self.height) and len(seed) == self.n
        if not is_shaped or public_key[:4] != self._identifier or leaf >= 1 << self.height:
            return False
        steps, chains = self._steps(self._digest(pieces[0], root, leaf, message)), pieces[1 : -self.height]
        ends = [self._walk(seed, leaf, at, chains[at], range(step, 15)) for at, step in enumerate(steps)]
        return self._root(seed, leaf, ends, pieces[-self.height :]) == root

    def signed(self, message: bytes, chance: random.Random) -> tuple[bytes, bytes]:
        leaf, seed, nonce = (
            chance.getrandbits(self.height),
            chance.randbytes(self.n),
            chance.randbytes(self.n),
        )
        starts, path = (
            _pieces(chance.randbytes(self.n * count), self.n) for count in (self._chains, self.height)
        )
        ends = [self._walk(seed, leaf, at, start, range(15)) for at, start in enumerate(starts)]
        root = self._root(seed, leaf, ends, path)
        steps = self._steps(self._digest(nonce, root, leaf, message))
        chains = [self._walk(seed, leaf, at, starts[at], range(step)) for at, step in enumerate(steps)]
        return self._identifier + root + seed, b"".join([_word(leaf), nonce, *chains, *path])

    @property
    def _identifier(self) -> bytes:
        return _word((1 if self.n == 32 else 13) + (10, 16, 20).index(self.height))

    def _keyed(self, purpose: int, *parts: bytes) -> bytes:
        """F, H, H_msg and PRF are purposes 0 to 3 (section 5.1)."""
        return self._hash(_word(purpose, 32 if self.n == 32 else 4), *parts)

    def _digest(self, nonce: bytes, root: bytes, leaf: int, message: bytes) -> bytes:
        return self._keyed(2, nonce, root, _word(leaf, self.n), message)

    def _masked(self, seed: bytes, address: tuple[int, int, int, int], *nodes: bytes) -> bytes:
        """One step of a chain, or of a tree if there are two nodes (algorithms 2 and 7)."""
        place = bytes(12) + b"".join(map(_word, address))
        key, *masks = (self._keyed(3, seed, place, _word(number)) for number in range(1 + len(nodes)))
        mixed = int.from_bytes(b"".join(nodes), "big") ^ int.from_bytes(b"".join(masks), "big")
        return self._keyed(len(nodes) - 1, key, _word(mixed, self.n * len(nodes)))

    def _walk(self, seed: bytes, leaf: int, chain: int, node: bytes, places: range) -> bytes:
        for place in places:
            node = self._masked(seed, (0, leaf, chain, place), node)
        return node

    def _root(self, seed: bytes, leaf: int, nodes: list[bytes], path: list[bytes]) -> bytes:
        """Algorithms 8 and 13."""
        for level in range((len(nodes) - 1).bit_length()):
            pairs = [nodes[start : start + 2] for start in range(0, len(nodes), 2)]
            nodes = [
                self._masked(seed, (1, leaf, level, at), *pair) if len(pair) == 2 else pair[0]
                for at, pair in enumerate(pairs)
            ]
        [node] = nodes
        for level, sibling in enumerate(path):
            pair = [sibling, node] if leaf >> level & 1 else [node, sibling]
            node = self._masked(seed, (2, 0, level, leaf >> level + 1), *pair)
        return node


def of(algorithm: str) -> Tree:
    """One of `algorithms.STATEFUL`."""
    n, height = 24 if "192" in algorithm else 32, algorithms.tree_height(algorithm)
    if algorithms.family(algorithm) == "LMS":
        return _Lms(n, height, width=int(algorithm[-1]))
    return _Xmss(n, height, width=4)
