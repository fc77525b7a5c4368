"""The control channel's messages. AH vouches for their sender, and they hold nothing secret."""

import binascii
import enum
import struct
from typing import NamedTuple

_BODY = struct.Struct("!BIIQQIQQ")
SIZE = _BODY.size + 4


class MessageKind(enum.IntEnum):
    HELLO = 1  # master: which keys do you hold?
    CHANGE = 2  # master: I now send on this SPI
    KEEPALIVE = 3  # slave, to each of these and to RESET_DONE
    FAIL = 4  # slave: I could not install a key
    LOST = 5  # slave: that SPI is not in my window
    RESET = 6  # master: start a chain from this key; meanwhile I stay on this SPI
    RESET_READY = 7
    RESET_DONE = 8
    CONTROL = 9  # either end: may I authenticate with this control key?
    CONTROL_READY = 10
    CONTROL_DONE = 11


_KINDS = {kind.value: kind for kind in MessageKind}


class Message(NamedTuple):
    kind: MessageKind
    life: int  # the sender's, which is higher after each restart
    addressee: int  # the receiver's life, or 0 if the sender has not heard it yet
    serial: int
    number: int  # the index of the chain's seed, or of a control key
    spi: int  # in CONTROL, the index of the control key that is in use
    floor: int  # Of the keys that the sender receives on, it holds those from `floor` to before `ceiling`.
    ceiling: int


def encode(message: Message) -> bytes:
    body = _BODY.pack(*message)
    return body + binascii.crc32(body).to_bytes(4, "big")


def decode(datagram: bytes) -> Message | None:
    """None if it is malformed."""
    body, check = datagram[:-4], int.from_bytes(datagram[-4:], "big")
    if len(datagram) != SIZE or binascii.crc32(body) != check or body[0] not in _KINDS:
        return None
    kind, *fields = _BODY.unpack(body)
    return Message(_KINDS[kind], *fields)
