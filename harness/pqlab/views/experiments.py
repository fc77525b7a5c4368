"""Results of tunnels that belong together, and their figures and tables."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Result
from pqlab.model.words import joined, listed
from pqlab.views import figures, layers, tunnel_figures, tunnel_rows
from pqlab.views.figures import Figure, Style
from pqlab.views.interval_figures import interval_plot
from pqlab.views.page import Entry
from pqlab.views.tables import Cell, Label, Row, Table, Text, pivot

_FEWEST_POINTS = 5  # that are worth a plot against time
_EXCHANGES = ("handshake", "rekey")
_RESOURCES = ("cpu", "cpu_per_byte", "memory")
_HEADINGS = {
    "latency_p99": "Latency, 99%",
    "cpu": "CPU",
    "cpu_per_byte": "CPU time a byte",
    "set_up_rate": "Set-ups",
    "fragment_rate": "IP fragments",
}
_PLOTS = {
    "goodput": "Goodput",
    "cpu": "CPU in use",
    "handshake time": "Handshake time",
    "handshake bytes": "Handshake size",
}
_TIMELINES = {
    "goodput": "Goodput over time",
    "rotation latency": "The slowest ping around each rotation",
    "rotation loss": "Pings lost around each rotation",
}


@dataclass(frozen=True)
class Experiment:
    """Scenarios under one kind of traffic with the same settings. Testbeds stand side by side in it."""

    title: str
    settings: str
    entries: Sequence[Entry]

    def having(self, what: str) -> list[Entry]:
        return [entry for entry in self.entries if _what(entry) == what]

    @property
    def testbeds(self) -> str:
        names = distinct(entry.result.place for entry in self.entries)
        return f"the testbed{'s' if len(names) > 1 else ''} {listed(names)}"

    @property
    def looks(self) -> Mapping[str, Style]:
        return figures.styles(self.entries)

    @property
    def about(self) -> str:
        return joined(_traffic(self.entries[0].result).upper(), f"on {self.testbeds}", self.settings)

    @property
    def plots(self) -> list[Figure]:
        found = []
        for what, title in _PLOTS.items():
            if some := self.having(what):
                axis = joined(some[0].result.unit, some[0].result.origin.removesuffix("measured"))
                found.append(interval_plot(title, axis, some, self.looks, about=self.about))
        return found

    @property
    def layers(self) -> tuple[Figure, Table] | None:
        found = layers.find(self.having("goodput"))
        return layers.exhibits(found, self.about) if found else None

    @property
    def timelines(self) -> list[Figure]:
        def named(what: str) -> list[Entry]:
            """Goodput and its rotations differ in their parts, and must have one look."""
            name: Label = (lambda e: e.result.subject) if what == "rotation time" else (lambda e: e.name)
            return [
                replace(e, series=joined(name(e), e.series)) for e in self.having(what) if e.result.series
            ]

        found = []
        for what, title in _TIMELINES.items():
            rotations = named("rotation time") if what == "goodput" else []
            if some := [entry for entry in named(what) if rotations or _is_eventful(entry.result)]:
                looks = figures.styles([*some, *rotations])
                figure = tunnel_figures.timeline(
                    title, some, looks, lines=what == "goodput", rotations=rotations
                )
                found.append(replace(figure, about=self.about))
        return found

    @property
    def tables(self) -> list[Table]:
        labels: dict[str, Label] = {"Scenario": lambda entry: entry.name, "Where": lambda entry: entry.series}
        others = grouped((entry for entry in self.entries if entry.result.metric != "goodput"), _table_of)
        return [pivot(title, some, labels, _heading, self.about) for title, some in others.items()]

    @property
    def caveats(self) -> list[str]:
        results = (entry.result for entry in self.entries)
        return distinct(f"{r.subject}: {text}" for r in results for text in r.details.get("caveats", ()))

    @property
    def goodputs(self) -> Table:
        entries = self.having("goodput")
        changes = [tunnel_rows.against(entry.result, [e.result for e in entries]) for entry in entries]
        rows = []
        for entry, change in zip(entries, changes, strict=True):
            result = entry.result
            cells: list[Cell] = [[entry], *against_model(entry), Text(result.bound or "unknown", prose=True)]
            cells += [Text(result.data_plane or "", prose=True), Text(str(result.n or ""))]
            cells += [Text(change, [entry] * bool(change))] * any(changes)
            rows.append(Row([joined(entry.name, entry.series)], cells))
        headings = ["Scenario", "Goodput", "Model", "Unexplained", "Limit", "Data plane", "Trials"]
        return Table("Goodput", headings + ["Change, by rounds"] * any(changes), rows, self.about)


def against_model(entry: Entry) -> list[Text]:
    """Two cells: what the model expects, and the unexplained rest."""
    if (rest := unexplained(entry)) is None:
        return [Text(), Text()]
    model = units.format_value(entry.result.expected or 0, entry.result.unit, digits=4)
    return [Text(model), Text(units.format_percent(rest, signed=True), [entry])]


def experiments(entries: Sequence[Entry]) -> list[Experiment]:
    return [_experiment(members) for members in grouped(entries, _experiment_of).values()]


def unexplained(entry: Entry) -> float | None:
    """What the model does not account for, as a share of what it expects."""
    return entry.value / entry.result.expected - 1 if entry.result.expected else None


def _traffic(result: Result) -> str:
    return "" if result.operation in _EXCHANGES else str(result.params.get("under", result.operation))


def _experiment_of(entry: Entry) -> Hashable:
    result = entry.result
    return _traffic(result), tunnel_rows.settings(result), result.generator, result.origin, result.counter


def _experiment(entries: Sequence[Entry]) -> Experiment:
    first, several = entries[0].result, len({entry.result.place for entry in entries}) > 1
    named = [
        replace(
            entry,
            name=joined(entry.result.subject, tunnel_rows.part(entry.result)),
            series=joined(entry.result.place if several else "", entry.series),
        )
        for entry in entries
    ]
    title = f"{_traffic(first).upper()} goodput" if _traffic(first) else "Handshakes and rekeys"
    return Experiment(title, tunnel_rows.settings(first), named)


def _what(entry: Entry) -> str:
    result = entry.result
    return result.metric if result.metric in ("goodput", "cpu") else f"{result.operation} {result.metric}"


def _is_eventful(result: Result) -> bool:
    return len(result.series) >= _FEWEST_POINTS * result.n and any(point.value for point in result.series)


def _table_of(entry: Entry) -> str:
    titles = {
        "handshake": "Handshakes",
        "rekey": "Forced rekeys",
        "rotation": "Rotations, and the pings around them",
    }
    otherwise = "CPU and memory" if entry.result.metric in _RESOURCES else "Delay and loss under the load"
    return titles.get(entry.result.operation, otherwise)


def _heading(entry: Entry) -> str:
    return _HEADINGS.get(entry.result.metric) or entry.result.metric.replace("_", " ").capitalize()
