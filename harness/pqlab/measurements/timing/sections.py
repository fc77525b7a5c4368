"""What each algorithm costs: figures of the main operations, and tables of all the rest."""

import operator
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from pqlab.config import algorithms
from pqlab.measurements.timing import answers, ranking, tradeoffs
from pqlab.measurements.timing.uses import USES
from pqlab.model import comparable, metrics, units
from pqlab.model.groups import distinct, grouped
from pqlab.model.key import COLUMNS
from pqlab.model.params import describe
from pqlab.model.words import joined
from pqlab.views import figures, names
from pqlab.views.blocks import Block, Fold, Gallery, Heading, Paragraph, Section, folded
from pqlab.views.entries import Entry, Label, by, having, in_brackets
from pqlab.views.interval_figures import interval_plot
from pqlab.views.page import Page
from pqlab.views.tables import Amount, Table, Text, metric_label, pivot

_FAMILIES = {"Key exchange": ("keygen", "encaps", "decaps"), "Signatures": ("keygen", "sign", "verify")}
_OPERATIONS = distinct(operation for operations in _FAMILIES.values() for operation in operations)
_COUNTERS = {
    "pmu": "core cycles, from the CPU's performance counters",
    "calibrated": "core cycles, from a timer and probes of the core's clock",
    "core": "core cycles, from a microcontroller's own counter",
    "tsc": "reference cycles, which tick at a fixed rate whatever the core's clock does",
    "clock": "time alone, since no cycle counter could be read",
    "qemu": "instructions counted in an emulator, which say nothing of time",
}
# Each of these groups of metrics has one table, with a column for each metric.
_BY_METRIC = {
    "percentile": "Percentiles over inputs",
    "size": "Sizes",
    "code": "Code size",
    "memory": "Peak memory",
}
_NAMES: Mapping[str, Label] = {
    "Algorithm": lambda entry: entry.name,
    "Build": lambda entry: entry.series,
    "Against": lambda entry: str(entry.result.params.get("against", "")),
}
_MOST_BUILD_COLUMNS, _MOST_SPARSE_COLUMNS = 3, 6
_operation: Label = operator.attrgetter("result.operation")
_OF_OTHER_SECTIONS = ("ratio", "speedup", *metrics.names("profile"))


def sections(page: Page) -> Iterator[Section]:
    entries = [entry for entry in page.ok("micro") if entry.result.metric not in _OF_OTHER_SECTIONS]
    gaps = [entry for entry in having(page.entries, kind="micro") if entry.result.status != "ok"]
    main = _main([*entries, *gaps])
    plotted = [entry for entry in having(main, status="ok") if entry.result.operation in _OPERATIONS]
    looks, blocks, scales = figures.styles(plotted), list[Block](), []
    for platform, members in by(entries, "platform").items():
        here, own = having(plotted, platform=platform), list[Block]()
        costs = having(main, platform=platform)
        operations = _operations(platform, costs, members)
        for alike in grouped(here, lambda entry: (entry.result.metric, entry.scale)).values():
            scales.append(_families(alike, alike))
            own += _scale(alike[0], scales[-1], looks, operations)
        ranked = ranking.table(platform, costs, having(members, metric="relative_cost"))
        # With many builds, a column for each is too wide for a terminal, and the ranking takes its place.
        is_crowded = bool(ranked.rows) and len({cost.build for cost in costs}) > _MOST_BUILD_COLUMNS
        if ranked.rows:
            explanation = Paragraph(ranking.EXPLANATION, is_headline=is_crowded)
            own[:0] = [
                Heading(ranked.title, is_minor=True),
                replace(ranked, is_headline=is_crowded),
                explanation,
            ]
        if is_crowded and all(algorithms.kind(cost.result.subject) in USES for cost in costs):
            operations = replace(operations, is_headline=False)
        if here:
            own.append(Heading(f"More on {platform}", is_minor=True))
        own.append(folded(operations, is_open=not here))
        own += _lacking_twins(members)
        own += _extras(members, here, main, operations, is_ranked=is_crowded)
        blocks.append(Fold(f"On {platform}", own, is_open=not blocks, is_heading=True))
    relative = [e for e in having(entries, metric="relative_cost") if e.result.operation in _OPERATIONS]
    said = answers.costs([list(families.values()) for families in scales]) + answers.multiples(relative)
    yield Section("micro", "Algorithms", blocks, said)
    yield tradeoffs.section(page)


def _lacking_twins(entries: Sequence[Entry]) -> Iterator[Paragraph]:
    """A library such as liboqs has no classical code to set its costs against."""
    timed = distinct(entry.result.subject for entry in having(entries, origin="measured"))
    twins = distinct(filter(None, map(algorithms.replaces, timed)))
    if twins and not having(entries, metric="relative_cost"):
        flags = " ".join(f"--against {twin}" for twin in twins)
        said = f"No classical algorithm was timed beside these. To compare with one, give bench {flags}."
        yield Paragraph(said, is_headline=True)


def _timing(entry: Entry) -> Hashable:
    """Results that come from the same launches share it."""
    result = entry.result
    launch = result.samples[0].pair_id if result.samples else None
    return entry.build, entry.work, result.status, launch or entry.repeat


def _main(entries: Sequence[Entry]) -> list[Entry]:
    """The cost that each timing gave, by the best metric that it has."""
    order, main = metrics.names("cost per byte", "cost"), []
    for timing in grouped((entry for entry in entries if entry.result.metric in order), _timing).values():
        main += having(timing, metric=min((entry.result.metric for entry in timing), key=order.index))
    return main


def _families(entries: Sequence[Entry], every: Sequence[Entry]) -> dict[str, list[Entry]]:
    """An algorithm's family follows from the operations that it has among `every`."""
    family_of = {
        entry.result.subject: title
        for entry in every
        for title, (_, *own) in _FAMILIES.items()
        if entry.result.operation in own
    }
    return grouped(entries, lambda entry: family_of.get(entry.result.subject, "Key generation"))


def _scale(
    first: Entry, families: Mapping[str, list[Entry]], looks: figures.Looks, operations: Table
) -> Iterator[Block]:
    """Of results that may share an axis: one platform, origin, metric and counter."""
    result, origin = first.result, names.origin(first.result)
    counter = _COUNTERS.get(result.counter or "", result.metric) + in_brackets(result.counter)
    yield Paragraph(f"One operation, in {counter}. Less is better.", mark=origin)
    where = joined(f"on {result.platform}", origin)
    for title, members in families.items():
        members.sort(key=lambda entry: _OPERATIONS.index(entry.result.operation))
        yield Heading(title, is_minor=True)
        if params := "; ".join(_params(members)):
            yield Paragraph(f"Parameters: {params}.")
        yield Gallery(_plots(members, looks, joined(title.lower(), where)), "under one legend")
        numbers = pivot(f"{title}: the numbers", members, _NAMES, _operation, about=where, is_headline=False)
        yield folded(_once(numbers, operations))


def _once(table: Table, operations: Table) -> Table:
    """The terminal has no need of a table if the table of operations has all its results."""
    own, shown = (
        {e.result.result_id for text in each.texts for e in text.of} for each in (table, operations)
    )
    return replace(table, repeated=list(table.columns)) if own <= shown else table


def _plots(entries: Sequence[Entry], looks: figures.Looks, about: str) -> Iterator[figures.Figure]:
    for operation, own in by(entries, "operation").items():
        yield interval_plot(operation, figures.axis_title(own[0]), own, about, looks=looks, beside=entries)


def _params(entries: Sequence[Entry]) -> Iterator[str]:
    """Each parameter, with whose it is unless all agree."""
    subjects: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        for name, value in comparable.work(entry.result).items():
            subjects[name][describe(name, value)].append(entry.result.subject)
    subjects.pop("version", None)
    for by_value in subjects.values():
        for text, whose in by_value.items():
            yield text + in_brackets(*distinct(whose)) if len(by_value) > 1 else text


def _operations(platform: str, main: Sequence[Entry], every: Sequence[Entry]) -> Table:
    """A row for each thing measured, and a column for each build, with the time beside the cycles."""
    costs = [entry for entry in main if not comparable.is_sum(entry.result)]
    alike = grouped((entry.result for entry in costs), lambda r: (comparable.title(r), r.operation))
    namer = names.Namer(alike.values(), *COLUMNS, *names.said_apart())
    times = {_timing(entry): entry for entry in having(every, metric="time")}

    def operation(entry: Entry) -> str:
        """`sign`, or `sign 1024 B` where it was also measured with another message."""
        result, size = entry.result, entry.result.params.get("message_bytes")
        is_sized = namer.differs(result, "message_bytes") or result.operation in ("encrypt", "decrypt")
        name = f"{result.operation} {size} B" if is_sized and size is not None else result.operation
        return joined(name, namer.of(result, "message_bytes"), entry.repeat)

    def speed(cost: Entry) -> dict[str, Text]:
        """The time of one operation, unless that is its cost, and how many one core does in a second."""
        time, found = times.get(_timing(cost)), {}
        if time and time is not cost:
            found["Time"] = Text.quoting(time, restates=True)
        if time and time.value and (time is not cost or time.result.counter == "clock"):
            low, high = (1 / end if end else None for end in (time.result.ci_high, time.result.ci_low))
            rate = units.format_estimate(1 / time.value, low, high, "op/s")
            found["A second"] = Text(
                rate, [time], restates=True, amounts=[Amount(1 / time.value, "op/s", low, high)]
            )
        return found

    labels: dict[str, Label] = {"Algorithm": lambda entry: entry.title, "Operation": operation}
    about = f"on {platform}"
    builds = len({entry.build for entry in costs})
    if builds == 1:
        return pivot("Operations", costs, labels, _build, about=about, beside=speed)
    if builds > _MOST_SPARSE_COLUMNS and 2 * len(costs) < builds * len(alike):  # Most cells would be empty.
        labels["Build"] = _build
        return pivot("Operations", costs, labels, lambda _: "Cost", about=about, beside=speed)
    return pivot("Operations", costs, labels, _build, about=about, below=lambda e: speed(e).values())


def _extras(
    every: Sequence[Entry],
    plotted: Sequence[Entry],
    main: Sequence[Entry],
    operations: Table,
    *,
    is_ranked: bool,
) -> Iterator[Fold]:
    """A fold for each topic, with a table for each family, since their operations differ."""
    is_plotted, is_main = set(map(id, plotted)), set(map(id, main))
    rest = (entry for entry in every if id(entry) not in is_plotted)
    for title, members in grouped(rest, lambda entry: _topic(entry, id(entry) in is_main)).items():
        group = metrics.of(members[0].result).group
        labels, column = dict(_NAMES), metric_label if group in _BY_METRIC else _operation
        if group in _BY_METRIC and group not in ("size", "code"):
            labels["Operation"] = _operation
        in_ranking = is_ranked and all(
            e.result.params.get("against") in algorithms.CLASSICAL for e in members
        )
        is_headline = group in ("multiple", "other") and not in_ranking
        where = f"on {members[0].result.platform}"
        tables = [
            pivot(title, own, labels, column, about=joined(name.lower(), where), is_headline=is_headline)
            for name, own in _families(members, every).items()
        ]
        tables = [_once(table, operations) for table in tables]
        yield Fold(title, tables, is_open=not plotted or group == "multiple")


def _topic(entry: Entry, is_main: bool) -> str:
    result = entry.result
    topic = _BY_METRIC.get(metrics.of(result).group) or metric_label(entry)
    if is_main and "sum_of" in result.params:
        topic = "Cost to each role"
    elif is_main and comparable.is_sum(result):
        topic = "Cost to each role, with keygen counted to the server"
    elif is_main and result.operation.endswith("-prepared"):
        topic = "With a prepared key"
    return topic if result.unit == "B" else topic + in_brackets(result.counter)


def _build(entry: Entry) -> str:
    return entry.build or "Cost"
