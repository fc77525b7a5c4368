"""The lines of SUPERCOP's `data` file.

A line of timings has their middle, and then each. The three lines that one launch writes of an operation are
not independent, so together they are one sample, and there is no interval.
"""

import bisect
import io
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pqlab.exchange.formats import names, tool_csv
from pqlab.exchange.formats.base import (
    MAX_RESULTS,
    Batch,
    ImportFile,
    Machine,
    blank,
    contradicted,
    sampled,
    without_figure,
)
from pqlab.model.records import Result
from pqlab.model.words import printable

TOOL = "SUPERCOP"
_LIBRARY = "supercop"
_OPERATION_IS = (
    "SUPERCOP gives the median of one call, from keys in bytes and with randomness drawn in the call, for "
    "the fastest implementation and compiler that it tried. Where signing repeats, the median is below the "
    "mean. Its counter is the one that the file names."
)
# Its version, the host, the ABI, the date, the kind of primitive, the primitive, and what the line has.
_LINE = re.compile(
    r"^[ \t]*([0-9]{8})[ \t]+(\S+)[ \t]+(\S+)[ \t]+([0-9]{8})[ \t]+(crypto_\w+)[ \t]+(\S+)[ \t]+(\S+)(.*)",
    re.MULTILINE,
)
_BEGINNING = re.compile(r"[ \t]*[0-9]{8}[ \t]")
# Since 2026, the timings are one word of differences from the middle.
_TIMINGS = re.compile(r"(-|[0-9]{1,15}) (-?[0-9]{1,19})((?: -?[0-9]{1,19})*)(?: ((?:[-+][0-9]{1,19}){2,}))?")
_OPERATIONS = {
    "crypto_kem": {"keypair": "keygen", "enc": "encaps", "dec": "decaps"},
    "crypto_sign": {"keypair": "keygen", "": "sign", "open": "verify"},
    "crypto_dh": {"keypair": "keygen", "": "derive"},
    "crypto_encrypt": {"keypair": "keygen", "": "encrypt", "open": "decrypt"},
}
_SIZES = {
    "publickeybytes": ("keygen", "public_key_size"),
    "secretkeybytes": ("keygen", "secret_key_size"),
    "ciphertextbytes": ("encaps", "ciphertext_size"),
}
_ALGORITHMS = {"curve25519": "X25519", "nistp256": "ECDH-P256", "ecdonaldp256": "ECDSA-P256"}
_FACTS = ("compiler", "cpuid", "cpucycles_implementation", "cpucycles_persecond")
_COUNTERS = {
    "pmu": re.compile(r"pmc|perf|cortex|rdcycle|1176"),
    "tsc": re.compile(r"tsc|^(amd64|x86)cpu(info|speed)"),
    "clock": re.compile(r"monotonic|gettimeofday|mach|vct|mftb|stckf|rdtime"),  # scaled by a nominal rate
}
_AEAD_SIZES = 1_000_000  # An AEAD's size is this times the associated data's, plus the message's.
_KINDS_NAMED = 12


@dataclass
class _Launch:
    """One implementation's measurement."""

    implementation: str | None = None
    facts: dict[str, str] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    middles: dict[tuple[str, str], list[int]] = field(default_factory=lambda: defaultdict(list))
    doubted: set[tuple[str, str]] = field(default_factory=set)
    has_timings: bool = False


@dataclass
class _Primitive:
    launches: list[_Launch] = field(default_factory=list)
    failed: set[tuple[str, str]] = field(default_factory=set)  # each an implementation and a compiler
    has_passed: bool = False


@dataclass
class _Run:
    primitives: dict[tuple[str, str], _Primitive] = field(default_factory=lambda: defaultdict(_Primitive))
    others: Counter[str] = field(default_factory=Counter)  # the lines that give no result, by their kind
    strays: list[int] = field(default_factory=list)


def recognises(text: str) -> bool:
    return "crypto_" in text and bool(_LINE.search(text))


def read(source: ImportFile) -> Iterator[Batch]:
    runs: dict[tuple[str, ...], _Run] = defaultdict(_Run)
    run, count = None, 0
    for number, line in enumerate(io.StringIO(source.text), start=1):
        if found := _LINE.match(line):
            run = runs[found.groups()[:4]]
            try:
                count += _add(run, run.primitives[found[5], found[6]], found[7], found[8].split())
            except ValueError as error:
                raise source.error(f"line {number}", str(error)) from None
            if count > MAX_RESULTS:
                raise source.error("", f"the file is over the limit of {MAX_RESULTS:,} results")
        elif run and _BEGINNING.match(line):
            run.strays.append(number)
    for (version, host, abi, date), run in runs.items():
        launches = [launch for each in run.primitives.values() for launch in each.launches]
        cpu = next((launch.facts["cpuid"] for launch in launches if "cpuid" in launch.facts), "")
        yield Batch(
            tool=TOOL,
            results=[r for (kind, name), each in run.primitives.items() for r in _results(kind, name, each)],
            stamp=[version, host, abi, date],
            facts={"version": version, "date": date, "cpuid": cpu},
            warnings=list(_warnings(run)),
            machine=Machine(host=host, cpu=abi),
            operation_is=_OPERATION_IS,
        )


def _add(run: _Run, primitive: _Primitive, kind: str, words: list[str]) -> int:
    """Returns the number of results that the line adds."""
    if kind == "try" and len(words) >= 7:
        primitive.has_passed |= words[1] != "fails"
        if words[1] == "fails":
            primitive.failed.add((words[5], words[6]))
    elif kind == "tryfails" and len(words) >= 2:
        primitive.failed.add((words[0], words[1]))
    is_timed, is_size = kind == "cycles" or kind.endswith("_cycles"), kind in (*_SIZES, "outputbytes")
    if not (is_timed or is_size or kind in ("implementation", *_FACTS)):
        run.others[kind] += 1
        return 0
    if not words:
        raise ValueError(f'it has nothing after "{kind}". Is the file cut?')
    if kind == "implementation" or not primitive.launches:
        primitive.launches.append(_Launch())
    launch = primitive.launches[-1]
    if is_timed:
        return _add_timings(launch, kind, " ".join(words))
    if kind == "implementation":
        launch.implementation = words[0]
    elif not is_size:
        launch.facts[kind] = words[0]
    elif re.fullmatch(r"[0-9]{1,15}", words[0]):
        launch.sizes[kind] = int(words[0])
    else:
        raise ValueError(f'"{words[0]:.40}" is not a number of bytes')
    return 0


def _add_timings(launch: _Launch, kind: str, text: str) -> int:
    found = _TIMINGS.fullmatch(text)
    if not found or (launch.has_timings and not found[3] and not found[4]):
        raise ValueError(f'"{kind}" must have a size or "-", a median and its timings. Is the file cut?')
    middle, key = int(found[2]), (kind, found[1])
    differences = re.findall(r"[-+][0-9]+", found[4] or "")
    timings = sorted([*map(int, found[3].split()), *(middle + int(each) for each in differences)])
    launch.has_timings |= bool(timings)
    # A median has half of them on each side, and the stabilized one of 2026 at least three eighths.
    below, above = (
        bisect.bisect_right(timings, middle + 1),
        len(timings) - bisect.bisect_left(timings, middle - 1),
    )
    if middle <= 0 or min(below, above) < len(timings) / 4:
        launch.doubted.add(key)
    launch.middles[key].append(middle)
    return len(launch.middles[key]) == 1


def _results(kind: str, name: str, primitive: _Primitive) -> Iterator[Result]:
    name, _, goal = name.partition("/")  # constbranchindex or timingleaks
    subject = f"{kind}/{name}"  # `sha256` is both a hash and its inner function.
    if kind in _OPERATIONS:
        subject = (
            _ALGORITHMS.get(name) or names.algorithm(re.sub("^mceliece", "classicmceliece", name)) or name
        )
    named = blank(
        "micro",
        subject,
        "run",
        "cycles",
        "cycles",
        library=_LIBRARY,
        params={"goal": printable(goal)} if goal else {},
    )
    if primitive.failed and not primitive.has_passed and not primitive.launches:
        yield without_figure(named, "failed", "no implementation of it passed SUPERCOP's tests.")
    for launch in primitive.launches:
        variant = launch.implementation and launch.implementation.split("/", 2)[-1]
        details = {name: launch.facts[name] for name in _FACTS if name in launch.facts and name != "cpuid"}
        own = replace(named, variant=variant, details=details)
        has_failed = (launch.implementation, launch.facts.get("compiler")) in primitive.failed
        for result in (
            *(_timing(own, kind, launch, key) for key in launch.middles),
            *_sizes(own, kind, launch),
        ):
            yield contradicted(result, "this build failed SUPERCOP's tests.") if has_failed else result


def _timing(named: Result, kind: str, launch: _Launch, key: tuple[str, str]) -> Result:
    operation, params = key[0].removesuffix("cycles").rstrip("_"), dict(named.params)
    operation = _OPERATIONS.get(kind, {}).get(operation, operation or "run")
    if key[1] != "-" and kind == "crypto_aead":
        params["associated_bytes"], params["message_bytes"] = divmod(int(key[1]), _AEAD_SIZES)
    elif key[1] != "-":
        params["message_bytes"] = int(key[1])
    how = launch.facts.get("cpucycles_implementation", "")
    counter = next((counter for counter, pattern in _COUNTERS.items() if pattern.search(how)), None)
    details = {**named.details, "statistic": "median"}
    result = replace(named, operation=operation, params=params, counter=counter, details=details)
    if key in launch.doubted:
        return contradicted(
            result, "the file contradicts itself: its median is not in the middle of its timings."
        )
    median = statistics.median(launch.middles[key])
    if counter != "clock":
        return sampled(result, [median])
    rate = launch.facts.get("cpucycles_persecond", "")
    if not re.fullmatch(r"[1-9][0-9]{0,14}", rate):
        return without_figure(
            result, "skipped", "its cycles are a time multiplied by a rate that the file lacks."
        )
    return sampled(replace(result, metric="time", unit="s"), [median / int(rate)])


def _sizes(named: Result, kind: str, launch: _Launch) -> Iterator[Result]:
    known = {**_SIZES, "outputbytes": ("sign", "signature_size")} if kind == "crypto_sign" else _SIZES
    for name, size in launch.sizes.items():
        if name in known and kind in _OPERATIONS:
            operation, metric = known[name]
            yield sampled(replace(named, operation=operation, metric=metric, unit="B"), [size])


def _warnings(run: _Run) -> Iterator[str]:
    if failed := sum(len(primitive.failed) for primitive in run.primitives.values()):
        yield f"builds that failed SUPERCOP's tests, and so have no timings: {failed:,}."
    if run.others:
        kinds = [f"{kind:.30}" for kind, _ in run.others.most_common(_KINDS_NAMED)]
        more = " and more" if len(run.others) > _KINDS_NAMED else ""
        yield f"lines of these kinds time no operation, and are left out: {', '.join(kinds)}{more}."
    yield from tool_csv.left_out(run.strays)
