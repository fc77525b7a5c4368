"""Scenarios that were measured alike, as the sections on tunnels show them."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.key import BUILD, PLACE, WHAT
from pqlab.model.records import Result
from pqlab.model.words import joined, listed
from pqlab.stats import ratios
from pqlab.views import figures, names
from pqlab.views.blocks import Block, Heading, Paragraph, Quote
from pqlab.views.entries import Entry, Label, by, caveat, having
from pqlab.views.interval_figures import interval_plot
from pqlab.views.ratios import Ratio, change_cell
from pqlab.views.tables import Table, Text, pivot

_MOST_NAMED = 4
PLAIN, CLASSICAL = "plain", "classical"  # the shipped scenarios with no tunnel, and with nothing post-quantum
UPGRADES = {"ppk": "with a PPK", "hybrid": "hybrid"}  # those that add to `classical`, in a newcomer's words
_OF_DAEMONS = ("source", "daemon_version", "peer", "peer_version")
_SIDE_BY_SIDE = (*PLACE, *BUILD, "data_plane", *_OF_DAEMONS)
_LABELS: dict[str, Label] = {"Scenario": lambda entry: entry.name, "Where": lambda entry: entry.series}


@dataclass(frozen=True)
class Experiment:
    """Scenarios under one kind of traffic with the same settings. Testbeds stand side by side in it."""

    traffic: str
    generator: str | None  # if the page has several
    entries: Sequence[Entry]

    @property
    def settings(self) -> str:
        return names.settings(self.entries[0].result, *names.parts(), *_OF_DAEMONS)

    @property
    def testbeds(self) -> str:
        places = distinct(entry.result.place for entry in self.entries)
        return f"the testbed{'s' if len(places) > 1 else ''} {listed(places)}"

    @property
    def about(self) -> str:
        return joined(self.traffic, self.generator, f"on {self.testbeds}", self.settings)

    def opening(self, title: str, *sentences: str) -> list[Block]:
        return [
            Heading(f"{title}, on {self.testbeds}", names.origin(self.entries[0].result)),
            Paragraph(" ".join(sentences), f"Settings: {self.settings}." if self.settings else ""),
        ]

    def plot(self, title: str, **columns: str) -> Iterator[figures.Figure]:
        if some := having(self.entries, **columns):
            axis = joined(units.written(some[0].result.unit), names.origin(some[0].result))
            yield interval_plot(title, axis, some, self.about, looks=figures.styles(self.entries))

    def table(self, title: str, entries: Sequence[Entry], **more: Any) -> Table:
        """`more` is for `pivot`."""
        return pivot(title, entries, _LABELS, about=self.about, **more)

    def sentence(self, what: str, entries: Sequence[Entry], more: str = "") -> Quote:
        named = sorted(entries, key=lambda entry: -entry.value)
        parts = [joined(f"{entry.estimate} for {entry.name}", entry.series, sep=" in ") for entry in named]
        span = listed(parts) if len(parts) <= _MOST_NAMED else f"from {parts[0]} down to {parts[-1]}"
        said = f"On {self.testbeds}, {what} {joined(span, self.settings)}{caveat(named)}. {more}"
        return Quote(said.strip(), named)


def experiments(entries: Sequence[Entry], traffic: Label = lambda _: "") -> list[Experiment]:
    def likeness(entry: Entry) -> Hashable:
        return traffic(entry), entry.result.key.without(*WHAT, *_SIDE_BY_SIDE, *names.parts())

    found, generators = [], {entry.result.generator for entry in entries} - {None}
    for members in grouped(entries, likeness).values():
        has_several = len({entry.result.place for entry in members}) > 1
        named = []
        for entry in members:
            name = joined(entry.result.subject, names.part(entry.result))
            series = joined(entry.result.place if has_several else "", _with_daemons(entry))
            named.append(replace(entry, name=name, series=series))
        generator = members[0].result.generator if len(generators) > 1 else None
        found.append(Experiment(traffic(members[0]), generator, named))
    return found


def caveats(entries: Iterable[Entry]) -> list[Paragraph]:
    """Also what a user's own tunnel turned out to use, which its name does not say."""
    entries = list(entries)
    seen = []
    for subject, its in by((e for e in entries if "algorithms" in e.result.details), "subject").items():
        differ = len({e.result.details["algorithms"] for e in its}) > 1
        seen += [
            f"{joined(subject, e.series if differ else '')}: {e.result.details['algorithms']}." for e in its
        ]
    said = (f"{e.result.subject}: {text}" for e in entries for text in e.result.details.get("caveats", ()))
    return [
        *(Paragraph(f"Algorithms of {text}", is_headline=True) for text in distinct(seen)),
        *(Paragraph(text, mark="caveat") for text in distinct(said)),
    ]


def _with_daemons(entry: Entry) -> str:
    """Its series, with the versions: `libreswan (5.2) to strongswan (6.0.1)`."""
    build, params = entry.result.build, entry.result.params
    if not build or "daemon_version" not in params:
        return entry.series
    said = f"{build} ({params['daemon_version']})"
    if "peer_version" in params:
        said += f" to {params.get('peer', build)} ({params['peer_version']})"
    return entry.series.replace(build, said, 1)


def _setting(result: Result) -> Hashable:
    return result.testbed, result.build


def _twins(scenario: str) -> list[str]:
    """The scenarios that it is set against, if they were measured with it, the best first."""
    if scenario in (PLAIN, CLASSICAL):
        return [PLAIN, scenario]
    return ["nested", CLASSICAL, PLAIN] if scenario == "nested-ppk" else [CLASSICAL, PLAIN]


def before_and_after(entries: Sequence[Entry], scenario: str) -> Ratio | None:
    """The scenario against `classical`, on one testbed with one daemon, and of one run if any has both."""
    found = [
        Ratio(after, before)
        for after in having(entries, subject=scenario)
        for before in having(entries, subject=CLASSICAL)
        if before.value and _setting(before.result) == _setting(after.result)
    ]
    return min(found, key=lambda ratio: ratio.top.run.run_id != ratio.bottom.run.run_id, default=None)


def change(entry: Entry, others: Sequence[Entry]) -> Text:
    """`-4.7% (-4.8% to -4.6%)` against its twin or else the first scenario, in the same rounds.

    One with neither stands against its own on the first testbed with the first daemon, unless only one of
    the two is emulated.
    """
    own, key = entry.result, entry.result.key.without("subject", "negotiated", *_SIDE_BY_SIDE)
    alike = [
        e.result
        for e in others
        if e.value and e.result.key.without("subject", "negotiated", *_SIDE_BY_SIDE) == key
    ]
    paired = [other for other in alike if ratios.pairs(own, other)]
    beside = [other for other in paired if _setting(other) == _setting(own)]
    twins = (other for name in _twins(own.subject) for other in beside if other.subject == name)
    first = next(twins, next(iter(beside), own))
    name = first.subject
    if first is own:
        first = next((other for other in paired if other.subject == own.subject), own)
        where = f"on {first.testbed}" if first.testbed != own.testbed else ""
        name = joined(
            first.subject, where, f"with {first.build}" if first.build != own.build else "", sep=" "
        )
    if first is own:
        return Text()
    ratio = Ratio(entry, next(other for other in others if other.result is first))
    return change_cell(ratio.interval, ratio.sides, note=f"against {name}", restates=True)
