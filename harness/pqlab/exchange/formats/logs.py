"""Finds tools' output in a log: under its colours and time stamps, and among other programs' JSON."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from pqlab.config import reading
from pqlab.model.errors import InputError
from pqlab.traffic import iperf3_json

IN_PLACE_OF_JSON = "{}"

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_ISO = rf"(?:\d{{4}}-\d\d-\d\d[T ])?{_CLOCK}(?:Z|[-+]\d\d:?\d\d)?"
_DAY = r"[A-Z][a-z]{2} [ \d]\d"
_STAMP = re.compile(
    rf"^(?:{_ISO}|\[{_ISO}\]"  # CI services
    rf"|[A-Z][a-z]{{2}} {_DAY} {_CLOCK} \d{{4}}"  # iperf3 --timestamps
    rf"|{_DAY} {_CLOCK}(?: \S{{1,255}} [^\s\[]{{1,64}}\[\d{{1,10}}\]:)?"  # ts, and the journal
    r"|\[ {0,5}\d{1,6}\.\d{6}\])(?: |$)",  # a serial console
    re.MULTILINE,
)
# Any object at the start of a line, or one after other words if it opens as a tool's does.
_OPENING = re.compile(
    r'^[ \t]{0,200}((?:\[\s{0,200})?\{\s{0,200}["}])|(\{\s{0,200}"(?:start|event|context|format|run)")',
    re.MULTILINE,
)
_OF_A_TOOL = re.compile(
    r'"(?:test_start|connected|connecting_to|bits_per_second|benchmarks|num_cpus|started_at|ci_low)"\s*:'
    r'|"context"\s*:\s*\{\s*"date"|^\{"event":"(?:start|interval|end)","data"'
)
_BARE_NAN = re.compile(r"(?<=[:\s])(?:-?nan|-?inf)(?=\s*[,}])")
_STRING_OR_BARE_NAN = re.compile(rf'("[^"\\\n]*(?:\\.[^"\\\n]*){{0,99999}}"?)|{_BARE_NAN.pattern}')
_HALF_A_PAIR = re.compile(r"\\u[dD][89a-fA-F]")
_FIRST_WINDOW = 512


@dataclass
class Log:
    documents: list[dict[str, Any]] = field(default_factory=list)  # anyone's
    text: str = ""  # what is left, with its lines numbered as in the file
    fault: InputError | None = None  # of the JSON with which the file begins, if that is no tool's


def split(place: object, written: str) -> Log:
    """Broken JSON is refused if it is a tool's, and passed over if it is another program's."""
    text = _STAMP.sub("", _COLOUR.sub("", written)).replace("\N{NO-BREAK SPACE}", " ")
    log, rest, taken, position = Log(), [], 0, 0
    if not _OPENING.search(text):
        return Log(text=text, fault=_fault(place, text, 0) if reading.holds_json(text[:200]) else None)
    if sum(map(text.count, ",[{")) > reading.MAX_JSON_VALUES:
        raise InputError(f"{place}: its JSON is over the limit of {reading.MAX_JSON_VALUES:,} values.")
    if _BARE_NAN.search(text):  # iperf3 before 3.2 prints them as C does.
        text = _STRING_OR_BARE_NAN.sub(lambda found: found[1] or "NaN", text)
    while opening := _OPENING.search(text, position):
        start = opening.start(opening.lastindex or 0)
        document, end = _decode(text, start)
        position = max(end, opening.end())
        if document is None:
            if _OF_A_TOOL.search(text[start:end]):
                raise _fault(place, text, start) or InputError(f"{place}: not valid JSON.")
            if start < _FIRST_WINDOW and not text[:start].strip():
                log.fault = _fault(place, text, start)
            continue
        reading.check_depth(place, document)
        if _HALF_A_PAIR.search(text, start, end) and (fault := _fault(place, text[start:end], 0)):
            raise fault
        listed = document if isinstance(document, list) else [document]
        log.documents += [each for each in listed if isinstance(each, dict)]
        rest += [text[taken:start], IN_PLACE_OF_JSON, "\n" * text.count("\n", start, end)]
        taken = end
    log.text = "".join([*rest, text[taken:]])
    return log


def _decode(text: str, start: int) -> tuple[Any, int]:
    """The document and its end, or None and how far it was sound.

    An error costs as much as the text that the decoder was given, so it gets little more than it needs.
    """
    decoder, size = json.JSONDecoder(object_pairs_hook=iperf3_json.keep_both_ways), _FIRST_WINDOW
    while True:
        window = text[start : start + size]
        try:
            document, end = decoder.raw_decode(window)
        except json.JSONDecodeError as error:
            needs_more = error.pos > len(window) - len("-Infinity") or error.msg.startswith("Unterminated")
            if not needs_more or len(window) < size:
                return None, start + error.pos
            size *= 8
        except (RecursionError, ValueError):  # It is too deep, or has a number of thousands of digits.
            return None, start + len(window)
        else:
            return document, start + end


def _fault(place: object, text: str, start: int) -> InputError | None:
    """What is wrong with the document that begins there."""
    try:
        next(reading.json_documents(place, "\n" * text.count("\n", 0, start) + text[start:]), None)
    except InputError as error:
        return error
    return None
