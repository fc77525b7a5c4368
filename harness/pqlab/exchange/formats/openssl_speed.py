"""The tables of `openssl speed`, and its `-mr` lines. A launch is one sample."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pqlab.exchange.formats import names
from pqlab.exchange.formats.base import Batch, ImportFile, blank, is_figure, sampled, without_figure
from pqlab.model.records import Result

TOOL = "openssl"
_HEADER = re.compile(r"(?:[a-z.]+[ \t]+){1,4}(?:[a-z.]+/s[ \t]*){1,4}")
_SIZES = re.compile(r"type(?:\s*\d{1,10} bytes)+|\+H(?::\d{1,10})+")
_ANY = re.compile(r"^[ \t]*(\+F\d*:\d|type\s+\d+ bytes|(keygen|sign|op)[ \t][a-z. \t]{0,80}/s)", re.MULTILINE)
_NUMBER = re.compile(r"([0-9]{1,20}\.[0-9]{1,20}|-?inf|-?nan)([sk]?)")
_FACT = re.compile(r"(version|built on|options|compiler|CPUINFO): ?(.*)|(OpenSSL|LibreSSL) (\d.*)")
_CURVE = re.compile(r"\d+ bits? (\w+) \((.+)\)")
_BY_SIZE = re.compile(r"(rsa|dsa) +(\d+) bits|(\d+) bits (ffdh)")
_PREPARED = (
    "`openssl speed` imports each key before it starts the clock, and pqlab's operations include that. "
    "Its figures are like those of `encaps-prepared`, `sign-prepared` and so on."
)

# What each +F line is of, and its rates. A curve is known by its place in the program's list and its bits.
_LINES = {
    "+F2": ("rsa {1} bits", ("sign", "verify", "encrypt", "decrypt")),
    "+F3": ("dsa {1} bits", ("sign", "verify")),
    "+F4": ("{1} bits ecdsa ({curve})", ("sign", "verify")),
    "+F5": ("{1} bits ecdh ({curve})", ("op",)),
    "+F6": ("{2}", ("sign", "verify")),
    "+F7": ("{2}", ("sign", "verify")),
    "+F8": ("{1} bits ffdh", ("op",)),
    "+F9": ("", ("keygen", "encaps", "decaps")),
    "+F10": ("", ("keygen", "sign", "verify")),
}
_CURVES = {
    ("2", "224"): "nistp224",
    ("3", "256"): "nistp256",
    ("4", "384"): "nistp384",
    ("5", "521"): "nistp521",
}
_CURVES_BY_BITS = {"253": "X25519", "448": "X448"}
# Only the progress on standard error names a KEM or a signature, as it begins the keygen of each.
_NAMED_BY = {"+R15": "+F9", "+R18": "+F10"}


@dataclass
class _Launch:
    facts: dict[str, str] = field(default_factory=dict)
    processes: int = 0  # with -multi
    operations: Sequence[str] = ()  # of the table that is being read
    sizes: Sequence[int] = ()
    named: dict[str, list[str]] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)


def recognises(text: str) -> bool:
    return bool(_ANY.search(text))


def read(source: ImportFile) -> Iterator[Batch]:
    launches = [_Launch()]
    for number, line in enumerate(map(str.strip, source.text.split("\n")), start=1):
        fact = _FACT.fullmatch(line)
        if launches[-1].results and (fact or line.startswith(("Forked child", "Doing ", "+DT"))):
            launches.append(_Launch())
        try:
            if fact:
                launches[-1].facts[fact[1] or "version"] = fact[2] or line
            elif len(line) < 1000:
                _read_line(launches[-1], line)
        except ValueError as error:
            raise source.error(f"line {number}", str(error)) from None
    for launch in launches:
        keyed = any("key" in result.details for result in launch.results)
        yield Batch(tool=TOOL, results=launch.results, facts=launch.facts, warnings=[_PREPARED] * keyed)


def _read_line(launch: _Launch, line: str) -> None:
    tag, *fields = line.split(":")
    words = line.split()
    if forked := re.match(r"Forked child (\d{1,6})$|Got: .* from (\d{1,6})$", line):
        launch.processes = max(launch.processes, int(forked[1] or forked[2]) + 1)
    elif _SIZES.fullmatch(line):
        launch.operations, launch.sizes = (), [int(size) for size in re.findall(r"\d+", line)]
    elif _HEADER.fullmatch(line):
        launch.operations, launch.sizes = [word for word in words if not word.endswith("/s")], ()
    elif tag in _NAMED_BY and len(fields) == 3:
        named = launch.named.setdefault(_NAMED_BY[tag], [])
        if not (launch.processes and fields[1] in named):
            named.append(fields[1])
    elif tag == "+F":
        launch.results += _bulk(launch, ":".join(fields[1:2]), fields[2:])
    elif tag in _LINES:
        launch.results += _machine_readable(launch, tag, fields)
    elif count := len(launch.sizes) or 2 * len(launch.operations):
        numbers = [word for word in words[-count:] if _NUMBER.fullmatch(word)]
        name = " ".join(words[:-count])
        if len(numbers) == count and name:
            if launch.sizes and not numbers[-1].endswith("k") and numbers[0].endswith("k"):
                raise ValueError('the last rate has no "k". Is the file cut?')  # Larger blocks are no slower.
            launch.results += _bulk(launch, name, numbers) if launch.sizes else _row(launch, name, numbers)
        elif any(re.fullmatch(r"\d+[.,]\d+[sk]", word) for word in words) and not line.startswith("Doing"):
            raise ValueError(
                f"the row does not have a name and its header's {count} numbers. Is the file cut?"
            )


def _row(launch: _Launch, name: str, numbers: Sequence[str]) -> Iterator[Result]:
    """The times, then the rates. A rate has more digits, unless the operation takes many milliseconds."""
    count = len(launch.operations)
    for operation, time, rate in zip(launch.operations, numbers, numbers[count:], strict=False):
        if not time.endswith("s") or rate.endswith("s"):
            raise ValueError(f"the row does not have {count} times and then {count} rates")
        digits = [len(number.strip("s").replace(".", "").lstrip("0")) for number in (time, rate)]
        slow = digits[0] > digits[1] and _value(time) > 0
        yield _cost(launch, _algorithm(name), operation, 1 / _value(time) if slow else _value(rate))


def _machine_readable(launch: _Launch, tag: str, fields: Sequence[str]) -> Iterator[Result]:
    pattern, operations = _LINES[tag]
    names_in_it = 3 if "{2}" in pattern else 2 if pattern else 1
    rates = fields[names_in_it:]
    if len(rates) != {"+F2": 2 if len(rates) == 2 else 4, "+F5": 2, "+F8": 2}.get(tag, len(operations)):
        raise ValueError(f"the line does not have the numbers of a {tag} line. Is the file cut?")
    if pattern:
        place = (fields[0], fields[1])
        curve = _CURVES.get(place) or _CURVES_BY_BITS.get(fields[1]) or "curve {}, {} bits".format(*place)
        name = pattern.format(*fields, curve=curve)
    elif launch.named.get(tag):
        name = launch.named[tag].pop(0)
    else:
        raise ValueError(
            "with -mr, only standard error names the algorithm. Save it too (2>&1), or leave out -mr"
        )
    for operation, rate in zip(operations, rates, strict=False):
        yield _cost(launch, _algorithm(name), operation, _value(rate))


def _bulk(launch: _Launch, name: str, rates: Sequence[str]) -> Iterator[Result]:
    """A cipher or a hash. The table does not say whether it encrypted or decrypted."""
    if not name or len(rates) != len(launch.sizes):
        raise ValueError("the line does not have a rate for each size of its +H line")
    for size, rate in zip(launch.sizes, rates, strict=True):
        yield _cost(launch, names.algorithm(name) or name, f"bulk-{size}", _value(rate), per_byte=True)


def _cost(launch: _Launch, subject: str, operation: str, rate: float, *, per_byte: bool = False) -> Result:
    """With -multi, a rate is the sum over the processes."""
    metric, unit = ("time_per_byte", "s/B") if per_byte else ("time", "s")
    params = {"processes": launch.processes} if launch.processes > 1 else {}
    operation = "derive" if operation == "op" else names.operation(operation)
    library = "libressl" if "LibreSSL" in launch.facts.get("version", "") else TOOL
    details = {} if per_byte or operation == "keygen" else {"key": "prepared"}
    result = blank("micro", subject, operation, metric, unit, library=library, params=params, details=details)
    if not rate or not is_figure(rate):
        return without_figure(result, "failed", "openssl speed gives no rate for it.")
    return sampled(result, [max(launch.processes, 1) / rate])


def _value(written: str) -> float:
    number = _NUMBER.fullmatch(written)
    if not number:
        raise ValueError(f'"{written:.40}" is not a number as openssl writes them')
    return float(number[1]) * (1000 if number[2] == "k" else 1)


def _algorithm(name: str) -> str:
    if curve := _CURVE.fullmatch(name):
        nist = curve[2].startswith("nistp")
        own = curve[1].casefold() in ("eddsa", "sm2") or curve[2].startswith("X")
        name = (
            curve[2] if own else f"{curve[1].upper()}-{curve[2].replace('nistp', 'P') if nist else curve[2]}"
        )
    elif sized := _BY_SIZE.fullmatch(name):
        name = f"{(sized[1] or sized[4]).upper()}-{sized[2] or sized[3]}"
    return names.algorithm(name) or name
