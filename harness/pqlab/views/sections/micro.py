"""What each algorithm costs: figures of the main operations, and tables of all the rest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pqlab.model import comparable
from pqlab.model.groups import distinct, grouped
from pqlab.model.metrics import COST_METRICS
from pqlab.model.params import describe
from pqlab.model.words import joined
from pqlab.views import counts, figures, micro_answers
from pqlab.views.interval_figures import interval_plot
from pqlab.views.page import Entry, Page, Section, is_percentile
from pqlab.views.tables import Label, Row, Table, Text, pivot

_FAMILIES = {"Key exchange": ("keygen", "encaps", "decaps"), "Signatures": ("keygen", "sign", "verify")}
_OPERATIONS = distinct(operation for operations in _FAMILIES.values() for operation in operations)
_COUNTERS = {
    "pmu": "core cycles, from the CPU's performance counters",
    "calibrated": "core cycles, from a timer and probes of the core's clock",
    "tsc": "reference cycles, which tick at a fixed rate whatever the core's clock does",
    "clock": "time alone, since no cycle counter could be read",
    "qemu": "instructions counted in an emulator, which say nothing of time",
}
_NAMES: Mapping[str, Label] = {"Algorithm": lambda entry: entry.name, "Build": lambda entry: entry.series}


@dataclass(frozen=True)
class Family:
    title: str
    entries: Sequence[Entry]
    params: Sequence[str]
    figures: Sequence[figures.Figure]
    table: Table


@dataclass(frozen=True)
class Scale:
    """Results that may share an axis: one platform, origin, metric and counter."""

    entries: Sequence[Entry]
    counter: str
    families: Sequence[Family]


def build(page: Page) -> Section | None:
    entries = page.ok("micro")
    if not entries:
        return None
    main = _main(entries)
    plotted = {id(entry) for entry in main if entry.result.operation in _OPERATIONS}
    looks = figures.styles(entry for entry in entries if id(entry) in plotted)
    platforms, scales = [], []
    for platform, members in grouped(entries, lambda entry: entry.result.platform).items():
        by_scale = grouped((entry for entry in members if id(entry) in plotted), _scale_of)
        here = [_scale(group, looks) for group in by_scale.values()]
        rest = [
            entry for entry in members if id(entry) not in plotted and not counts.is_profile(entry.result)
        ]
        extras = dict(_extras(rest, main, members))
        platforms.append(
            {"name": platform, "scales": here, "extras": extras, "profiles": _profiles(page, members)}
        )
        scales += here
    answers = micro_answers.sentences([[family.entries for family in scale.families] for scale in scales])
    relative = [
        e for e in entries if e.result.metric == "relative_cost" and e.result.operation in _OPERATIONS
    ]
    answers += micro_answers.multiples(relative)
    answers += micro_answers.comparisons([entry for entry in entries if entry.result.metric == "ratio"])
    return Section("micro", "Algorithms", {"platforms": platforms}, answers)


def _main(entries: Sequence[Entry]) -> list[Entry]:
    timed = [entry for entry in entries if entry.result.metric in COST_METRICS]
    main = []
    for group in grouped(timed, lambda e: (e.result.platform, e.name, e.series, e.result.operation)).values():
        first = min((entry.result.metric for entry in group), key=COST_METRICS.index)
        main += [entry for entry in group if entry.result.metric == first]
    return main


def _scale_of(entry: Entry) -> tuple[str | None, ...]:
    return entry.result.origin, entry.result.metric, entry.result.unit, entry.result.counter


def _scale(entries: Sequence[Entry], looks: Mapping[str, figures.Style]) -> Scale:
    first = entries[0].result
    origin = "" if first.origin == "measured" else first.origin
    axis = joined(f"{first.unit} ({first.counter or 'counter unknown'})", origin)
    family_of = _families(entries)
    families = []
    for title, members in grouped(entries, lambda entry: family_of[entry.result.subject]).items():
        members.sort(key=lambda entry: _OPERATIONS.index(entry.result.operation))
        by_operation = grouped(members, lambda entry: entry.result.operation)
        where = joined(f"on {first.platform}", origin)
        about = joined(title.lower(), where)
        plots = [interval_plot(n, axis, own, looks, members, about) for n, own in by_operation.items()]
        table = pivot(f"{title}: the numbers", members, _NAMES, lambda entry: entry.result.operation, where)
        families.append(Family(title, members, _params(members), plots, table))
    return Scale(entries, _COUNTERS.get(first.counter or "", first.metric), families)


def _params(entries: Sequence[Entry]) -> list[str]:
    """Each parameter, with whose it is unless all agree."""
    found = [
        (k, describe(k, v), e.result.subject)
        for e in entries
        for k, v in comparable.work(e.result).items()
        if k != "version"
    ]
    texts = []
    for own in grouped(found, lambda one: one[0]).values():
        by_value = grouped(own, lambda one: one[1])
        for text, alike in by_value.items():
            texts.append(text + f" ({', '.join(distinct(one[2] for one in alike))})" * (len(by_value) > 1))
    return texts


def _families(entries: Sequence[Entry]) -> dict[str, str]:
    by_subject = grouped(entries, lambda entry: entry.result.subject)
    return {subject: _family(members) for subject, members in by_subject.items()}


def _family(entries: Sequence[Entry]) -> str:
    operations = {entry.result.operation for entry in entries}
    return next((title for title, own in _FAMILIES.items() if operations & set(own[1:])), "Key generation")


def _extras(
    entries: Sequence[Entry], main: Sequence[Entry], every: Sequence[Entry]
) -> Iterator[tuple[str, list[Table]]]:
    """Each topic's title, and a table for each family, since their operations differ."""
    leading, family_of = set(map(id, main)), _families(every)
    topics = grouped(entries, lambda entry: (_topic(entry, id(entry) in leading), _counter(entry)))
    for ((topic, by_metric), counter), members in topics.items():
        labels = dict(_NAMES)
        if not by_metric:
            labels["Against"] = lambda entry: str(entry.result.params.get("against", ""))
        elif topic != "Sizes":
            labels["Operation"] = lambda entry: entry.result.operation
        column: Label = (lambda e: _words(e.result.metric)) if by_metric else (lambda e: e.result.operation)
        families = grouped(members, lambda entry: family_of[entry.result.subject])
        title, where = f"{topic} ({counter})" if counter else topic, f"on {members[0].result.platform}"
        yield (
            title,
            [
                pivot(title, own, labels, column, joined(name.lower(), where))
                for name, own in families.items()
            ],
        )


def _profiles(page: Page, entries: Sequence[Entry]) -> list[Table]:
    """Where an emulator's instructions went."""
    tables = []
    for run, own in grouped(entries, lambda entry: page.which(entry.run)).items():
        results = [entry.result for entry in own]
        name = counts.namer(results)
        for title, headers, rows in (counts.by_part(results), counts.by_function(results)):
            if rows:
                cells = [
                    Row(row[:3], [Text(text, of * bool(text)) for text in row[3:]])
                    for row in rows
                    for of in [_counted(own, row, name)]
                ]
                tables.append(Table(joined(title, run), headers, cells, f"on {results[0].platform}"))
    return tables


def _counted(entries: Sequence[Entry], row: Sequence[str], name: counts.Namer) -> list[Entry]:
    """The count that a row of a profile breaks down."""
    return [e for e in entries if e.result.metric == "instructions" and list(name(e.result)) == row[:3]]


def _topic(entry: Entry, is_main: bool) -> tuple[str, bool]:
    """The title of a result's table, and whether its columns are metrics rather than operations."""
    metric, operation = entry.result.metric, entry.result.operation
    if is_main and comparable.is_sum(entry.result):
        is_ours = "sum_of" in entry.result.params
        return (
            "Cost to each role" if is_ours else "Cost to each role, with keygen counted to the server",
            False,
        )
    if is_main and operation.endswith("-prepared"):
        return "With a prepared key", False
    if is_percentile(entry):
        return "Percentiles over inputs", True
    if metric.endswith("_size"):
        return "Sizes", True
    if metric in ("stack", "heap"):
        return "Peak memory", True
    if metric == "relative_cost":
        return "Cost ÷ that of another algorithm", False
    if metric == "ratio":
        return "New ÷ base", False
    return _words(metric).capitalize(), False


def _counter(entry: Entry) -> str | None:
    return None if entry.result.unit == "B" else entry.result.counter


def _words(metric: str) -> str:
    return metric.removesuffix("_size").replace("_", " ")
