"""The text of liboqs's `speed_kem`, `speed_sig` and their kin.

A launch is one sample. Its "pop. stdev" is over the iterations of that launch, and gives no interval.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pqlab.exchange.formats import names
from pqlab.exchange.formats.base import Batch, ImportFile, blank, is_figure, sampled, without_figure
from pqlab.model.records import Result

TOOL = "liboqs"
_CUT = 'it has no line "Ended at": the program stopped early, or the file is cut.'
_HEADER = re.compile(r"^[ \t|]*Operation[ \t]*\|[ \t]*Iterations[ \t]*\|", re.MULTILINE | re.IGNORECASE)
_TIME = re.compile(r"time \((ns|us|ms)\): mean")
_FACTS = ("target platform", "compiler", "compile options", "oqs version", "git commit", "oqs build flags")
_FACTS_OF_THE_CPU = ("cpu exts active", "cpu exts compile-time", "aes", "sha-2", "sha-3", "openssl enabled")
# On x86-64 it reads half of the TSC, which wraps at 2^32: after this long at 6 GHz.
_WRAPS_AFTER_SECONDS = 0.7


@dataclass
class _Launch:
    facts: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    algorithm: str | None = None
    results: list[Result] = field(default_factory=list)
    started: str | None = None
    ended: bool = False


def recognises(text: str) -> bool:
    return bool(_HEADER.search(text))


def read(source: ImportFile) -> Iterator[Batch]:
    launches = [_Launch()]
    for number, line in enumerate(map(str.strip, source.text.split("\n")), start=1):
        name, _, value = (part.strip() for part in line.partition(":"))
        is_fact, starts = name.casefold() in (*_FACTS, *_FACTS_OF_THE_CPU), line.startswith("Started at")
        if launches[-1].columns and (is_fact or starts or _HEADER.match(line)):
            launches.append(_Launch())
        launch = launches[-1]
        cells = [cell.strip() for cell in line.removeprefix("|").split("|")]
        if is_fact:
            launch.facts[name.casefold()] = " ".join(value.split())
        elif starts:
            launch.started = line.removeprefix("Started at").strip()
        elif line.startswith("Ended at"):
            launch.ended = True
        elif _HEADER.match(line):
            launch.columns = [" ".join(cell.casefold().split()) for cell in cells if cell]
        elif not launch.columns or launch.ended or len(cells) == 1 or not line.strip("-:| "):
            continue
        elif not any(cells[1:]):
            launch.algorithm = cells[0]
        else:
            try:
                launch.results += _results(launch, cells)
            except ValueError as error:
                raise source.error(f"line {number}", str(error)) from None
    for launch in launches:
        cut = launch.started and not launch.ended
        yield Batch(
            tool=TOOL,
            results=launch.results,
            stamp=launch.started,
            facts={**launch.facts, "date": launch.started},
            warnings=[_CUT] if cut else [],
        )


def _results(launch: _Launch, cells: list[str]) -> Iterator[Result]:
    columns = launch.columns
    if not all(cells[: len(columns)]) or len([cell for cell in cells if cell]) != len(columns):
        raise ValueError(f"the row does not have the header's {len(columns)} columns. Is the file cut?")
    means = {column: _number(cell) for column, cell in zip(columns, cells, strict=False) if "mean" in column}
    times = [mean * names.unit(unit[1])[0] for name, mean in means.items() if (unit := _TIME.fullmatch(name))]
    if not times:
        raise ValueError('the table has no column "Time (us): mean"')
    subject, operation = (
        (launch.algorithm, names.operation(cells[0])) if launch.algorithm else (cells[0], "run")
    )
    details = {"iterations": round(_number(cells[1]))}
    time = blank(
        "micro", names.algorithm(subject) or subject, operation, "time", "s", library=TOOL, details=details
    )
    target = launch.facts.get("target platform", "").casefold()
    # Elsewhere that column has nanoseconds, and says so. On Windows it has a timer's ticks, and does not.
    if (count := means.get("cpu cycles: mean")) is not None and "windows" not in target:
        counter = "pmu" if "arm pmu" in target else None
        cycles = replace(time, metric="cycles", unit="cycles", counter=counter)
        if counter != "pmu" and times[0] > _WRAPS_AFTER_SECONDS:
            yield without_figure(cycles, "skipped", "liboqs's count of cycles wraps in so long an operation.")
        else:
            yield sampled(cycles, [count])
    yield sampled(time, times[:1])


def _number(cell: str) -> float:
    if not re.fullmatch(r"[0-9]{1,20}(\.[0-9]{1,20})?", cell) or not is_figure(float(cell)):
        raise ValueError(f'"{cell:.40}" is not a number as liboqs writes them')
    return float(cell)
