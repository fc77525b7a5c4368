"""Rapid rekeying: what a kernel showed, and the simulated sweep."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import joined, listed
from pqlab.views import figures, rekeying_figures, rekeying_rows, tunnel_figures, tunnel_rows
from pqlab.views.page import Entry, Page, Quote, Section, caveat
from pqlab.views.rekeying_rows import heading, swept
from pqlab.views.tables import Label, Table, pivot

_TABLES = {
    "The key period on the wire, and pings": ("key_period", "returned"),
    "Packets, as shares of those sent": ("deciphered", "out_of_sync", "link_loss", "refused"),
    "Resets, and coming back": ("resets", "reset_time", "time"),
    "What it takes": ("key_rate", "data_per_key_bit", "sas", "memory"),
}
_SHORTEST_SOAK = 15  # seconds


def build(page: Page) -> Section | None:
    entries = [entry for entry in page.ok("tunnel") if rekeying_rows.is_of_rekeying(entry.result)]
    if not entries:
        return None
    real = [entry for entry in entries if not rekeying_rows.is_simulated(entry.result)]
    simulated = [entry for entry in entries if rekeying_rows.is_simulated(entry.result)]
    by_link = grouped(simulated, lambda entry: joined(rekeying_rows.sweep_title(entry.result), entry.series))
    sweeps = [_sweep(title, some) for title, some in by_link.items()]
    caveats = distinct(
        f"{e.result.subject}: {text}" for e in real for text in e.result.details.get("caveats", ())
    )
    context = {"tables": _tables(real), "caveats": caveats, "soaks": _soaks(real), "sweeps": sweeps}
    answers = [_period_answer(real), *(sweep["answer"] for sweep in sweeps[:1])]
    return Section("rekeying", "Rapid rekeying", context, list(filter(None, answers)))


def _settings(entry: Entry) -> str:
    result = entry.result
    return joined(result.params.get("under", result.operation), tunnel_rows.settings(result))


def _trials_of(entry: Entry) -> tuple[str, ...]:
    return entry.result.subject, _settings(entry), joined(entry.result.testbed, entry.series)


def _tables(entries: Sequence[Entry]) -> list[Table]:
    labels: dict[str, Label] = {
        "Scenario": lambda entry: entry.result.subject,
        "Settings": _settings,
        "Where": lambda entry: joined(entry.result.testbed, entry.series),
    }
    return [
        pivot(
            title, some, labels, lambda entry: joined(heading(entry.result), tunnel_rows.part(entry.result))
        )
        for title, metrics in _TABLES.items()
        if (some := [entry for entry in entries if entry.result.metric in metrics])
    ]


def _period_answer(entries: Sequence[Entry]) -> Quote | None:
    for alike in grouped(entries, _trials_of).values():
        found = {entry.result.metric: entry for entry in reversed(alike)}
        if (period := found.get("key_period")) and (deciphered := found.get("deciphered")):
            asked = period.result.expected and f" ({units.format_value(period.result.expected, 's')} asked)"
            return Quote(
                f"On the wire, {period.result.subject} had a new key every {period.estimate}{asked or ''}, "
                f"and {deciphered.estimate} of its packets were deciphered{caveat([period])}.",
                [period, deciphered],
            )
    return None


def _soaks(entries: Sequence[Entry]) -> list[figures.Figure]:
    """Memory and SAs through the longest trial, where a leak would show."""
    traced = [entry for entry in entries if entry.result.series and entry.result.metric in ("sas", "memory")]
    longest = max(traced, key=lambda entry: entry.result.series[-1].x, default=None)
    if not longest or longest.result.series[-1].x < _SHORTEST_SOAK:
        return []
    shown = [replace(e, series=e.result.subject) for e in traced if _trials_of(e) == _trials_of(longest)]
    return [
        tunnel_figures.timeline(f"{heading(e.result)}: {e.series}", [e], figures.styles([e]), lines=True)
        for e in shown
    ]


def _sweep(title: str, entries: Sequence[Entry]) -> dict[str, Any]:
    by_metric = grouped(entries, lambda entry: entry.result.metric)
    safe = {
        (entry.result.params["rotate"], entry.result.params["load"], round(entry.value))
        for entry in by_metric.get("safe_window", ())
    }
    labels: dict[str, Label] = {
        "Period": lambda entry: swept(entry.result, "rotate"),
        "Window": lambda entry: swept(entry.result, "window"),
    }
    return {
        "title": title,
        "grids": [
            rekeying_figures.grid(by_metric[m], safe) for m in rekeying_figures.GRIDS if m in by_metric
        ],
        "tables": [
            pivot(f"{heading(some[0].result)}, by load", some, labels, lambda e: swept(e.result, "load"))
            for _, some in sorted(by_metric.items(), key=lambda pair: pair[0] != "safe_window")
        ],
        "answer": _window_answer(by_metric.get("deciphered", ()), by_metric.get("safe_window", ())),
    }


def _window_answer(cells: Sequence[Entry], safe: Sequence[Entry]) -> Quote | None:
    """For each period, the window that is safe at every load."""
    windows, found = [], grouped(safe, lambda entry: swept(entry.result, "rotate"))
    for period, some in grouped(cells, lambda entry: swept(entry.result, "rotate")).items():
        at_every_load = len(found.get(period, ())) == len({entry.result.params["load"] for entry in some})
        window = f"{max(entry.value for entry in found[period]):.0f} SAs" if at_every_load else "none"
        windows.append(f"{window} at {period}")
    if not safe:
        return None
    link = rekeying_rows.sweep_title(safe[0].result)
    return Quote(f"The smallest safe window of those simulated is {listed(windows)} ({link}).", safe)
