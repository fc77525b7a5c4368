"""Tells vector instructions from their bytes, which needs no symbols."""

from collections.abc import Callable, Iterable

# Narrowest first. Each is named as the variant that has it, or else as its makers name it.
_WIDTHS = ("sse", "avx", "avx2", "avx512", "neon", "sve", "rvv")
_NAMES = {"sse": "SSE", "avx": "128-bit AVX", "avx512": "AVX-512"}

_X86_PREFIXES = bytes([0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF2, 0xF3])
# After the byte 0F: arithmetic, logic and shuffles on XMM registers. Plain C uses the moves too.
_SSE_OPCODES = frozenset([0x38, 0x3A, *range(0x58, 0x6E), *range(0x70, 0x77), *range(0xD1, 0xFF)]) - {0xD6}


def kind_of(code: bytes, architecture: str) -> str | None:
    """The kind of vector instruction that `code` begins with, if it is one."""
    reader = _READERS.get(architecture)
    return reader(code) if reader and len(code) >= 4 else None


def widest(kinds: Iterable[str | None]) -> str | None:
    return max(filter(None, kinds), key=_WIDTHS.index, default=None)


def is_known(kind: str) -> bool:
    return kind in _WIDTHS


def satisfies(seen: str | None, claimed: str) -> bool:
    """Wider instructions do, since code that chooses when it runs may find a better CPU than it needs."""
    return seen is not None and widest([seen, claimed]) == seen


def name(kind: str | None) -> str:
    return _NAMES.get(kind, kind.upper()) if kind else "none"


def _x86(code: bytes) -> str | None:
    """Intel's Software Developer's Manual, volume 2, sections 2.3 (VEX) and 2.7 (EVEX)."""
    first, second, third, fourth = code.lstrip(_X86_PREFIXES).ljust(4, b"\0")[:4]
    if first == 0x62:
        return "avx512"
    if first == 0xC5:
        return _vex(length_byte=second, opcode_map=1, opcode=third)
    if first == 0xC4:
        return _vex(length_byte=third, opcode_map=second & 0x1F, opcode=fourth)
    escape, opcode = (second, third) if first & 0xF0 == 0x40 else (first, second)  # past a REX prefix
    return "sse" if escape == 0x0F and opcode in _SSE_OPCODES else None


def _vex(length_byte: int, opcode_map: int, opcode: int) -> str | None:
    is_bmi = opcode_map in (2, 3) and opcode >= 0xF0  # such as mulx and rorx, on ordinary registers
    is_vzeroupper = opcode_map == 1 and opcode == 0x77
    if is_bmi or is_vzeroupper:
        return None
    return "avx2" if length_byte & 4 else "avx"


def _aarch64(code: bytes) -> str | None:
    """Arm's Architecture Reference Manual, section C4.1.

    All that comes before the next branch runs too. That matters, as QEMU stops only at a block's start.
    """
    for at in range(0, len(code) - 3, 4):
        word = int.from_bytes(code[at : at + 4], "little")
        if word & 0x1C000000 == 0x14000000:  # a branch, or a system instruction
            break
        if word & 0x1E000000 == 0x04000000:
            return "sve"
        if word & 0x9E000000 == 0x0E000000 or word >> 24 == 0xCE:  # The second has SHA-3's and SHA-512's.
            return "neon"
    return None


def _riscv(code: bytes) -> str | None:
    """The V extension 1.0, section 5: OP-V, and the loads and stores whose width is no floating-point one."""
    opcode, width = code[0] & 0x7F, code[1] >> 4 & 7
    return "rvv" if opcode == 0x57 or (opcode in (0x07, 0x27) and width in (0, 5, 6, 7)) else None


_READERS: dict[str, Callable[[bytes], str | None]] = {"x86_64": _x86, "aarch64": _aarch64, "riscv64": _riscv}
