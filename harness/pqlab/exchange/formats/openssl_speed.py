"""The tables of `openssl speed`, and its `-mr` lines. A launch is one sample."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pqlab.exchange.formats import names
from pqlab.exchange.formats.base import (
    Batch,
    ImportFile,
    Machine,
    blank,
    contradicted,
    is_figure,
    sampled,
    short_digest,
    without_figure,
)
from pqlab.model.records import Result
from pqlab.model.words import few

TOOL = "openssl"
_HEADER = re.compile(r"(?:[a-z.]+[ \t]+){1,4}(?:[a-z.]+/s[ \t]*){1,4}")
_SIZES = re.compile(r"type(?:\s*\d{1,10} bytes)+|\+H(?::\d{1,10})+")
_ANY = re.compile(
    r"^[ \t]*((Got: )?\+F\d*:\d|type\s+\d+ bytes|(keygen|sign|op)[ \t][a-z. \t]{0,80}/s)", re.MULTILINE
)
_NUMBER = re.compile(r"([0-9]{1,20}\.[0-9]{1,20}|-?inf|-?nan)([sk]?)")
_FACT = re.compile(r"(version|built on|options|compiler|CPUINFO): ?(.*)|(OpenSSL|LibreSSL) (\d.*)")
_OF_A_CHILD = re.compile(r"Forked child (\d{1,6})|Got: (.*) from (\d{1,6})")
_PROGRESS = re.compile(r"Doing .{1,200} for \d+ ?s\b|\+DTP?:|Forked child \d|You have chosen to measure")
_CAPABILITIES = re.compile(r"OPENSSL_(\w{1,10})cap=0x([0-9a-f]{1,16})(?::0x([0-9a-f]{1,16}))?")
_LAST_RATE = re.compile(r" \d+\.\d\dk$")
_SLOWEST_WITH_A_K = 10_000  # bytes a second
_COLUMN = 12  # characters of a rate, at the least
_TOLERANCE = 0.05
_CURVE = re.compile(r"\d+ bits? (\w+) \((.+)\)")
_BY_SIZE = re.compile(r"(rsa|dsa) +(\d+) bits|(\d+) bits (ffdh)")
_CUT = "its last launch has no table: the program stopped early, or the file is cut."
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
    headers: set[str] = field(default_factory=set)
    operations: Sequence[str] = ()  # of the table that is being read
    sizes: Sequence[int] = ()
    is_in_a_table: bool = False
    named: dict[str, deque[str]] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)  # the numbers of lines like rows, after a table's end
    has_begun: bool = False
    # With -multi: each process's rates, by the line's tag and the algorithm's place in the program's list.
    processes: int = 0
    children: dict[tuple[str, str], list[list[str]]] = field(default_factory=dict)
    ciphers: deque[list[list[str]]] = field(default_factory=deque)  # those of them that await their row


def recognises(text: str) -> bool:
    return bool(_ANY.search(text))


def read(source: ImportFile) -> Iterator[Batch]:
    launches = [_Launch()]
    for number, line in enumerate(map(str.strip, source.text.split("\n")), start=1):
        if not line or len(line) > 10_000:
            continue
        launch, fact, progress = launches[-1], _FACT.fullmatch(line), _PROGRESS.match(line)
        header = " ".join(line.split()) if _SIZES.fullmatch(line) or _HEADER.fullmatch(line) else None
        # Only tables of ciphers, and of KEMs and signatures, have a header that no other table has.
        is_again = header in launch.headers and line.startswith(("type", "+H", "keygen"))
        if launch.results and (fact or progress or is_again):
            launches.append(launch := _Launch())
        launch.has_begun |= bool(progress)
        try:
            if fact:
                launch.facts[fact[1] or "version"] = fact[2] or line
            elif header:
                _begin_table(launch, header)
            else:
                _read_line(launch, number, line)
        except ValueError as error:
            raise source.error(f"line {number}", str(error)) from None
    is_cut = len(launches) > 1 and launches[-1].has_begun and not launches[-1].results
    for launch in launches:
        try:
            yield _batch(launch, [_CUT] * is_cut)
        except ValueError as error:
            raise source.error('a line "Got:"', str(error)) from None


def _batch(launch: _Launch, warnings: list[str]) -> Batch:
    while launch.ciphers:  # Standard output is cut before the table, but the processes have told it all.
        launch.results += _bulk(launch, "", None)
    if any("key" in result.details for result in launch.results):
        warnings.append(_PREPARED)
    if launch.strays:
        warnings.append(
            f"lines that look like rows, but are outside any table, are left out: {few(launch.strays)}."
        )
    machine = Machine()
    if found := _CAPABILITIES.match(launch.facts.get("CPUINFO", "")):
        cpu = "x86" if found[1] == "ia32" else found[1]
        features = [int(word, 16) for word in found.groups()[1:] if word]  # Later versions print more words.
        machine = Machine(host=f"{cpu}, CPU {short_digest(str(features))}", cpu=cpu)
    return Batch(tool=TOOL, results=launch.results, facts=launch.facts, warnings=warnings, machine=machine)


def _begin_table(launch: _Launch, header: str) -> None:
    launch.headers.add(header)
    launch.is_in_a_table = True
    if _SIZES.fullmatch(header):
        launch.operations, launch.sizes = (), [int(size) for size in re.findall(r"\d+", header)]
    else:
        launch.operations = [word for word in header.split() if not word.endswith("/s")]


def _read_line(launch: _Launch, number: int, line: str) -> None:
    tag, *fields = line.split(":")
    if child := _OF_A_CHILD.fullmatch(line):
        launch.processes = max(launch.processes, int(child[1] or child[3]) + 1)
        _read_child(launch, child[2] or "")
    elif line.startswith("You have chosen to measure elapsed time"):
        launch.facts["clock"] = "elapsed"
    elif tag in _NAMED_BY and len(fields) == 3:
        named = launch.named.setdefault(_NAMED_BY[tag], deque())
        if not (launch.processes and (tag + fields[1]) in launch.headers):
            named.append(fields[1])
        launch.headers.add(tag + fields[1])
    elif tag == "+F":
        launch.results += _bulk(launch, ":".join(fields[1:2]), fields[2:])
    elif tag in _LINES:
        launch.results += _machine_readable(launch, tag, fields)
    elif launch.sizes or launch.operations:
        _read_row(launch, number, line)
    elif _LAST_RATE.search(line[-40:]):  # No header has told its sizes.
        launch.strays.append(str(number))


def _read_child(launch: _Launch, line: str) -> None:
    """With -multi the table of ciphers has no header, and only these lines have its sizes."""
    tag, *fields = line.split(":")
    if _SIZES.fullmatch(line):
        _begin_table(launch, line)
    elif tag.startswith("+F") and len(fields) > 1:
        reports = launch.children.setdefault((tag, fields[0]), [])
        reports.append(fields[1:])
        if tag == "+F" and len(reports) == 1:
            launch.ciphers.append(reports)


def _read_row(launch: _Launch, number: int, line: str) -> None:
    """A table ends at the first line that is none of its rows."""
    words, count = line.split(), 2 * len(launch.operations) or len(launch.sizes)
    name, numbers = " ".join(words[:-count]), words[-count:]
    has_units = any(re.fullmatch(r"\d+[.,]\d+[sk]", word) for word in words)
    is_named = bool(name) and not _NUMBER.fullmatch(words[-count - 1]) and not name.endswith(":")
    is_whole = is_named and all(map(_NUMBER.fullmatch, numbers))
    is_awaited = bool(launch.ciphers) and not launch.operations  # With -multi, facts come before the rows.
    if is_whole and not has_units:  # It is very slow, or has failed, or it is another program's.
        is_wide = len(line) >= _COLUMN * (count + 1) or not any(map(_value, numbers))
        is_slow = not any(_value(each) > _SLOWEST_WITH_A_K for each in numbers)
        is_whole = numbers[0].endswith("s") if launch.operations else is_wide and is_slow
    if not launch.is_in_a_table and not (is_awaited and is_whole):
        launch.strays += [str(number)] * (is_whole and has_units)
    elif not is_whole:
        if has_units and not is_awaited and _is_like_a_row(launch, words):
            raise ValueError(
                f"the row does not have a name and its header's {count} numbers. Is the file cut?"
            )
        launch.is_in_a_table = False
        has_a_name = ":" not in line and not _NUMBER.fullmatch(words[0])
        may_be_cut = has_a_name and words[-1].replace(".", "", 1).isdecimal()
        launch.strays += [str(number)] * may_be_cut
    elif launch.operations:
        launch.is_in_a_table = numbers[0].endswith("s")
        launch.results += _row(launch, name, numbers) if launch.is_in_a_table else ()
    elif any(each.endswith("s") for each in numbers):
        launch.is_in_a_table = False
    elif not numbers[-1].endswith("k") and numbers[0].endswith("k"):
        raise ValueError('the last rate has no "k". Is the file cut?')  # Larger blocks are no slower.
    else:
        launch.results += _bulk(launch, name, numbers)


def _is_like_a_row(launch: _Launch, words: Sequence[str]) -> bool:
    """It has nothing but numbers from its first figure on, which has the digits that openssl prints."""
    figure = r"\d+[.,]\d{4,6}s" if launch.operations else r"\d+[.,]\d\dk"
    first = next((place for place, word in enumerate(words) if re.fullmatch(figure, word)), None)
    return first is not None and all(word[0].isdigit() for word in words[first:])


def _row(launch: _Launch, name: str, numbers: Sequence[str]) -> Iterator[Result]:
    """The times, then the rates. A rate has more digits, unless the operation takes many milliseconds."""
    count = len(launch.operations)
    for operation, time, rate in zip(launch.operations, numbers, numbers[count:], strict=False):
        if not time.endswith("s") or rate.endswith("s"):
            raise ValueError(f"the row does not have {count} times and then {count} rates")
        digits = [len(number.strip("s").replace(".", "").lstrip("0")) for number in (time, rate)]
        slow = digits[0] > digits[1] and _value(time) > 0
        cost = _cost(launch, _algorithm(name), operation, 1 / _value(time) if slow else _value(rate))
        yield _held(cost, time, rate) if _has_all_children(launch) else _without_a_child(cost)


def _held(cost: Result, time: str, rate: str) -> Result:
    """A time and its rate, to the digits that they have."""
    (seconds, spare), (per_second, margin) = (
        (_value(each), 0.5 * 10 ** -len(each.strip("s").partition(".")[2])) for each in (time, rate)
    )
    least, most = (seconds - spare) * (per_second - margin), (seconds + spare) * (per_second + margin)
    if cost.status != "ok" or (least <= 1 + _TOLERANCE and most >= 1 - _TOLERANCE):
        return cost
    return contradicted(
        cost, f"the file contradicts itself: {time.strip('s')} s each is not {rate} a second."
    )


def _has_all_children(launch: _Launch) -> bool:
    """A process prints all of its figures at its end, so the first tell of the rest."""
    first = next(iter(launch.children.values()), None)
    return first is None or len(first) == launch.processes


def _without_a_child(cost: Result) -> Result:
    return contradicted(cost, "its rate is a sum over the processes, and not all of them gave theirs.")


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
        name = launch.named[tag].popleft()
    else:
        raise ValueError(
            "with -mr, only standard error names the algorithm. Save it too (2>&1), or leave out -mr"
        )
    for operation, rate in zip(operations, rates, strict=False):
        cost = _cost(launch, _algorithm(name), operation, _value(rate))
        if not _has_all_children(launch):
            cost = _without_a_child(cost)
        yield _held(cost, rates[1], rate) if operations == ("op",) else cost


def _bulk(launch: _Launch, name: str, rates: Sequence[str] | None) -> Iterator[Result]:
    """A cipher or a hash. The table does not say whether it encrypted or decrypted."""
    children = launch.ciphers.popleft() if launch.ciphers else []
    if children and name in ("", "evp"):  # Before 3.0, only the processes know which it was.
        name = children[0][0]
    lines = [each[1:] for each in children] + ([] if rates is None else [list(rates)])
    if not name or any(len(each) != len(launch.sizes) for each in lines):
        raise ValueError("the line does not have a rate for each size of its +H line")
    subject = names.algorithm(name) or name
    for place, size in enumerate(launch.sizes):
        total = sum(_value(each[1 + place]) for each in children)
        rate = total if rates is None else _value(rates[place])
        cost = _cost(launch, subject, f"bulk-{size}", rate, per_byte=True)
        if children and len(children) != launch.processes:
            cost = _without_a_child(cost)
        elif children and cost.status == "ok" and abs(total - rate) > _TOLERANCE * rate:
            cost = contradicted(
                cost, "the file contradicts itself: its processes' rates do not add up to it."
            )
        yield cost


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
