"""The one way in which a user's file becomes text, and text becomes JSON, within the stated limits."""

import bz2
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pqlab.model.errors import InputError

MAX_DATA_BYTES = 128_000_000  # NIST's largest set of vectors, SLH-DSA sigGen, has about 40 MB.
MAX_DEPTH = 32  # The deepest that a tool writes, iperf3 with its server's output, has 8 levels.
MAX_JSON_VALUES = 10_000_000  # A file of nothing but brackets takes twenty times its size in memory.

_DOCUMENT = re.compile(r"^[ \t]*(?=\{|\[\s{0,200}\{)", re.MULTILINE)
_BLANK = re.compile(r"\s*")
_HALF_A_PAIR = re.compile(r"\\u[dD][89a-fA-F]")
_PACKINGS: dict[str, tuple[str, Callable[[Path, str], Any]]] = {
    ".gz": ("gzip", gzip.open),
    ".bz2": ("bzip2", bz2.open),
}
Pairs = Callable[[list[tuple[str, Any]]], Any]


def plain_name(path: Path) -> str:
    """In lower case, and without `.gz` or `.bz2`."""
    return (path.stem if path.suffix.casefold() in _PACKINGS else path.name).casefold()


def read_text(path: Path, limit: int = MAX_DATA_BYTES) -> str:
    """Plain or packed, in UTF-8 or UTF-16, with any line ends. `limit` is in bytes, once unpacked."""
    packing, opened = _PACKINGS.get(path.suffix.casefold(), ("plain", open))
    try:
        with opened(path, "rb") as file:
            content: bytes = file.read(limit + 1)
        if len(content) > limit:
            raise InputError(f"{path}: the file is over the limit of {limit:,} bytes.")
        text = content.decode(json.detect_encoding(content))
    except EOFError:
        raise truncated(path, f"its {packing} stream ends early") from None
    except (OSError, zlib.error) as error:  # Only the system's own errors have a `strerror`.
        cause = getattr(error, "strerror", None) or f"not a sound {packing} file: {error}"
        raise InputError(f"{path}: {cause}.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path}, byte {error.start}: not UTF-8. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_data(path: Path) -> str:
    """The text of a file of vectors or results."""
    text = read_text(path, MAX_DATA_BYTES)
    if not text.strip():
        raise InputError(f"{path}: the file is empty.")
    return text


def truncated(place: object, sign: str) -> InputError:
    return InputError(f"{place}: the file is truncated: {sign}. Copy or download it again.")


def too_deep(place: object) -> InputError:
    return InputError(f"{place}: it is nested too deeply. The limit is {MAX_DEPTH} levels.")


def check_depth(place: object, document: object) -> None:
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        containers = [c.values() if isinstance(c, dict) else c for c in level if isinstance(c, dict | list)]
        if not containers:
            return
        level = [inner for container in containers for inner in container]
    raise too_deep(place)


def parse_json(place: object, text: str) -> Any:
    """The text's one document."""
    _check_values(place, text)
    document, end = _decode(place, text, _skip_blanks(text, 0), None)
    if (more := _skip_blanks(text, end)) < len(text):
        line = text.count("\n", 0, more) + 1
        raise InputError(f"{place}, line {line}: not valid JSON: there is more after its end.")
    return document


def holds_json(text: str) -> bool:
    return bool(_DOCUMENT.search(text))


def json_documents(place: object, text: str, pairs: Pairs | None = None) -> Iterator[Any]:
    """The objects that a tool wrote one after another, or that were gathered in a list.

    Lines between them, such as a shell's prompt or the tool's warnings, are passed over.
    """
    _check_values(place, text)
    start = _DOCUMENT.search(text)
    position = start.end() if start else None
    while position is not None:
        document, end = _decode(place, text, position, pairs)
        yield from document if isinstance(document, list) else [document]
        position = _skip_blanks(text, end)
        if not text.startswith("{", position):
            start = _DOCUMENT.search(text, end)
            position = start.end() if start else None


def _check_values(place: object, text: str) -> None:
    if sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise InputError(f"{place}: its JSON is over the limit of {MAX_JSON_VALUES:,} values.")


def _skip_blanks(text: str, position: int) -> int:
    blanks = _BLANK.match(text, position)
    return blanks.end() if blanks else position


def _decode(place: object, text: str, position: int, pairs: Pairs | None) -> tuple[Any, int]:
    try:
        document, end = json.JSONDecoder(object_pairs_hook=pairs).raw_decode(text, position)
        check_depth(place, document)
        if _HALF_A_PAIR.search(text, position, end):
            json.dumps(document, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        whole = text.rstrip()
        at_the_end = error.pos >= len(whole) or ("\n" not in whole[error.pos :] and whole[-1] not in "]}")
        if at_the_end and text.startswith(("[", "{"), position):
            raise truncated(place, f"its JSON breaks off on line {error.lineno}") from None
        raise InputError(f"{place}, line {error.lineno}: not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise too_deep(place) from None
    except UnicodeEncodeError:
        raise InputError(
            f"{place}: not valid JSON: a \\u escape in it is only half of a surrogate pair."
        ) from None
    except ValueError:
        raise InputError(f"{place}: its JSON has a number with thousands of digits.") from None
    return document, end
