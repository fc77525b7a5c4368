"""The kernel's SAs and policies, over netlink. The layouts are those of linux/xfrm.h on 64-bit machines."""

import ipaddress
import os
import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

ESP, AH = socket.IPPROTO_ESP, socket.IPPROTO_AH
_NETLINK_XFRM = 6
_ERROR, _DONE, _NEW_SA, _DELETE_SA, _GET_SA, _UPDATE_POLICY = 2, 3, 0x10, 0x11, 0x12, 0x19
_REQUEST, _ACK, _DUMP = 1, 4, 0x300
_CIPHER, _TEMPLATE, _AEAD, _INTEGRITY, _REPLAY = 2, 5, 18, 20, 23
_OUT, _ALIGN4 = 1, 64
_HEADER = struct.Struct("=IHHII")
_LISTED = struct.Struct("=56x16s4sB3x16x64xQQ16x12x4xI")  # of xfrm_usersa_info
_FOR_EVER = b"\xff" * 32 + bytes(32 + 32)  # no limit of bytes, packets or time; then the current lifetime
_REPLAY_PACKETS = 1024  # The default of 32 would take a jittery link's packets for replays.


class Listed(NamedTuple):
    destination: bytes
    spi: int
    protocol: int
    size: int  # the bytes that it has carried
    packets: int
    reqid: int


def _request(kind: int, flags: int, body: bytes) -> bytes:
    return _HEADER.pack(_HEADER.size + len(body), kind, _REQUEST | flags, 0, 0) + body


def _attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("=HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def cipher(name: str, key: bytes) -> bytes:
    return _attribute(_CIPHER, struct.pack("=64sI", name.encode(), len(key) * 8) + key)


def aead(name: str, key: bytes, icv: int) -> bytes:
    return _attribute(_AEAD, struct.pack("=64sII", name.encode(), len(key) * 8, icv * 8) + key)


def integrity(name: str, key: bytes, icv: int) -> bytes:
    return _attribute(_INTEGRITY, struct.pack("=64sII", name.encode(), len(key) * 8, icv * 8) + key)


def packed(address: str) -> bytes:
    return ipaddress.ip_address(address).packed.ljust(16, b"\0")


@dataclass(frozen=True)
class Path:
    """What the SAs of one channel in one direction have in common. ESP is a tunnel, and AH is not."""

    family: int
    source: bytes
    destination: bytes
    protocol: int
    reqid: int

    def name(self, spi: int) -> bytes:
        return struct.pack("!16sIB3x", self.destination, spi, self.protocol)


def selector(family: int, source: str, destination: str, udp_port: int = 0) -> bytes:
    ports = struct.pack("!HH", udp_port, 0xFFFF if udp_port else 0) * 2
    prefix = 32 if family == socket.AF_INET else 128
    protocol = socket.IPPROTO_UDP if udp_port else 0
    rest = struct.pack("=HBBB11x", family, prefix, prefix, protocol)
    return packed(destination) + packed(source) + ports + rest


class Xfrm:
    """Each call raises OSError if the kernel refuses it."""

    def __init__(self) -> None:
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_XFRM)
        self._buffer = memoryview(bytearray(1 << 15))  # A new one for each answer would fragment the heap.

    def add(self, path: Path, spi: int, algorithms: bytes) -> None:
        flags = _ALIGN4 if path.protocol == AH and path.family == socket.AF_INET else 0  # RFC 4302, 3.3.3.2.1
        rest = struct.pack("=16xIHBBB7x", path.reqid, path.family, path.protocol == ESP, 0, flags)
        replay = struct.pack("=I16xI", _REPLAY_PACKETS // 32, _REPLAY_PACKETS) + bytes(_REPLAY_PACKETS // 8)
        state = bytes(56) + path.name(spi) + path.source + _FOR_EVER + rest
        self._ask(_NEW_SA, _ACK, state + algorithms + _attribute(_REPLAY, replay))

    def delete(self, path: Path, spi: int) -> Listed:
        """Returns its last state. Both requests go in one system call, which is dear in a guest."""
        identity = self._identity(path, spi)
        return self._ask(_GET_SA, 0, identity, _request(_DELETE_SA, 0, identity))[0]

    def get(self, path: Path, spi: int) -> Listed:
        return self._ask(_GET_SA, 0, self._identity(path, spi))[0]

    def listing(self) -> list[Listed]:
        return self._ask(_GET_SA, _DUMP, b"")

    def steer(self, traffic: bytes, path: Path, spi: int) -> None:
        """Make the outbound policy with this selector name one SA, and leave the kernel no choice."""
        rest = struct.pack("=H2x16sIB3x", path.family, path.source, path.reqid, path.protocol == ESP)
        template = _attribute(_TEMPLATE, path.name(spi) + rest + b"\xff" * 12)
        self._ask(_UPDATE_POLICY, _ACK, traffic + _FOR_EVER + struct.pack("=8xB7x", _OUT) + template)

    @staticmethod
    def _identity(path: Path, spi: int) -> bytes:
        return struct.pack("!16sI", path.destination, spi) + struct.pack("=HBx", path.family, path.protocol)

    def _ask(self, kind: int, flags: int, body: bytes, following: bytes = b"") -> list[Listed]:
        self._socket.send(_request(kind, flags, body) + following)
        found: list[Listed] = []
        for answer, content in self._answers():
            if answer in (_ERROR, _DONE):
                if code := -struct.unpack_from("=i", content)[0]:
                    raise OSError(code, os.strerror(code))
                break
            destination, spi, *rest = _LISTED.unpack_from(content)
            found.append(Listed(destination, int.from_bytes(spi, "big"), *rest))
            if flags != _DUMP:
                break
        return found

    def _answers(self) -> Iterator[tuple[int, bytes]]:
        while True:
            block, at = bytes(self._buffer[: self._socket.recv_into(self._buffer)]), 0
            while at < len(block):
                length, kind, *_ = _HEADER.unpack_from(block, at)
                yield kind, block[at + _HEADER.size : at + length]
                at += length + -length % 4
