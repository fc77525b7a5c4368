"""Rapid rekeying: what a kernel showed, and the simulated sweep."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pqlab.measurements.rekeying.grids import grids, row_of, swept
from pqlab.model import units
from pqlab.model.groups import grouped
from pqlab.model.words import joined, listed
from pqlab.views import figures, names
from pqlab.views.blocks import Block, Fold, Gallery, Heading, Paragraph, Quote, Section, folded
from pqlab.views.entries import Entry, Label, caveat, having
from pqlab.views.experiments import caveats
from pqlab.views.page import Page
from pqlab.views.tables import metric_label, model_below, pivot
from pqlab.views.timelines import timeline

_TABLES = {
    "The key period on the wire, and pings": ("key_period", "returned"),
    "Packets, as shares of those sent": ("deciphered", "out_of_sync", "link_loss", "refused"),
    "Resets, and coming back": ("resets", "reset_time", "time"),
    "What it takes": ("key_rate", "data_per_key_bit", "sas", "memory"),
}
_UNFOLDED = 2  # of those
_LABELS: dict[str, Label] = {
    "Scenario": lambda entry: entry.result.subject,
    "Under": lambda entry: str(entry.result.params.get("under", entry.result.operation)),
    "Settings": lambda entry: names.settings(entry.result, *names.parts()),
    "Where": lambda entry: joined(entry.result.testbed, entry.series),
}
_SHORTEST_SOAK = 15  # seconds
_ON_THE_WIRE = Paragraph(
    "Forward is from A to B. A packet is out of sync if the receiver had no SA for it, and refused if its SA"
    " rejected it."
)
_OF_A_SWEEP = (
    "Each row is a key period, and a load of UDP each way. Darker is worse. A frame marks the row's smallest"
    " safe window: at most 0.01% of the packets are out of sync, and the period is kept within 1%. The link's"
    " own losses count against the packets deciphered. The tables have the intervals."
)


def sections(page: Page) -> Iterator[Section]:
    entries = [e for e in page.ok("tunnel") if e.result.operation in ("rekeying", "ping", "recovery")]
    real = [entry for entry in entries if entry.result.origin != "simulated"]
    unsafe = having(page.entries, metric="safe_window", status="skipped")
    sweeps = grouped(having([*entries, *unsafe], origin="simulated"), lambda e: joined(_link(e), e.series))
    blocks = list(_on_the_wire(real)) if real else []
    blocks += [block for title, some in sweeps.items() for block in _sweep(title, some)]
    answers = [_period_answer(real), *map(_window_answer, list(sweeps.values())[:1])]
    yield Section("rekeying", "Rapid rekeying", blocks, list(filter(None, answers)))


def _trials_of(entry: Entry) -> tuple[str, ...]:
    return tuple(label(entry) for label in _LABELS.values())


def _on_the_wire(entries: Sequence[Entry]) -> Iterator[Block]:
    def heading(entry: Entry) -> str:
        what = "Recovery" if entry.result.operation == "recovery" else metric_label(entry)
        return joined(what, names.part(entry.result, "under"))

    yield _ON_THE_WIRE
    yield from caveats(entries)
    for place, (title, metrics) in enumerate(_TABLES.items()):
        some = [entry for entry in entries if entry.result.metric in metrics]
        yield folded(pivot(title, some, _LABELS, heading, below=model_below), is_open=place < _UNFOLDED)
    soaks = Gallery(_soaks(entries), "side by side")
    yield Fold("Through the longest trial, where a leak would show", [soaks])


def _period_answer(entries: Sequence[Entry]) -> Quote | None:
    for alike in grouped(entries, _trials_of).values():
        found = {entry.result.metric: entry for entry in reversed(alike)}
        if (period := found.get("key_period")) and (deciphered := found.get("deciphered")):
            expected = period.result.expected
            asked = f" ({units.format_value(expected, 's')} asked)" if expected else ""
            return Quote(
                f"On the wire, {period.result.subject} had a new key every {period.estimate}{asked}, "
                f"and {deciphered.estimate} of its packets were deciphered{caveat([period])}.",
                [period, deciphered],
            )
    return None


def _soaks(entries: Sequence[Entry]) -> Iterator[figures.Figure]:
    traced = [entry for entry in entries if entry.result.series and entry.result.metric in ("sas", "memory")]
    longest = max(traced, key=lambda entry: entry.result.series[-1].x, default=None)
    if longest and longest.result.series[-1].x >= _SHORTEST_SOAK:
        subject = longest.result.subject
        for entry in grouped(traced, _trials_of)[_trials_of(longest)]:
            yield timeline(f"{metric_label(entry)}: {subject}", [replace(entry, series=subject)])


def _link(entry: Entry) -> str:
    result = entry.result
    runs = f"{result.details.get('runs', result.n)} runs of {result.params['seconds']} s"
    return joined(names.settings(result, "window", "rotate", "load", "seconds"), runs)


def _sweep(title: str, entries: Sequence[Entry]) -> Iterator[Block]:
    yield Heading("The protocol in virtual time", "simulated")
    yield Paragraph(_OF_A_SWEEP, f"Settings: {title}.")
    about = joined("simulated", title)
    yield Gallery(grids(having(entries, status="ok"), about), "under one legend")
    labels: dict[str, Label] = {
        "Period": lambda e: swept(e, "rotate"),
        "Window": lambda e: swept(e, "window"),
    }
    for name, some in grouped(entries, metric_label).items():
        some.sort(key=row_of)
        yield folded(pivot(f"{name}, by load", some, labels, lambda entry: swept(entry, "load"), about=about))


def _window_answer(entries: Sequence[Entry]) -> Quote | None:
    """For each period, the window that is safe at every load."""
    if not (safe := having(entries, metric="safe_window", status="ok")):
        return None
    windows, found = [], grouped(safe, lambda entry: swept(entry, "rotate"))
    for period, some in grouped(entries, lambda entry: swept(entry, "rotate")).items():
        at_every_load = len(found.get(period, ())) == len({entry.result.params["load"] for entry in some})
        window = f"{max(entry.value for entry in found[period]):.0f} SAs" if at_every_load else "none"
        windows.append(f"{window} at {period}")
    said = f"The smallest safe window of those simulated is {listed(windows)} ({_link(safe[0])})."
    return Quote(said, safe)
