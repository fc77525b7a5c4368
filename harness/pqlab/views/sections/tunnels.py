"""Each experiment on tunnels: goodput against the wire model, handshakes, rotations and what they cost."""

from collections.abc import Sequence

from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.words import joined, listed
from pqlab.views import frame_rows, rekeying_rows
from pqlab.views.experiments import Experiment, experiments, unexplained
from pqlab.views.page import Entry, Page, Quote, Section, caveat

_MOST_ANSWERS = 3
_MOST_NAMED = 4
_BOUNDS = {"link": "the link", "cpu": "the CPU", "generator": "the generator"}


def build(page: Page) -> Section | None:
    is_of_frames = frame_rows.in_rows([entry.result for entry in page.ok("tunnel")])
    entries = [entry for entry in page.ok("tunnel") if not is_of_frames(entry.result)]
    entries = [entry for entry in entries if not rekeying_rows.is_of_rekeying(entry.result)]
    if not entries:
        return None
    found = experiments(entries)
    answers = []
    for answer in (_goodput, _handshakes, _rotations):
        answers += list(filter(None, map(answer, found)))[: _MOST_ANSWERS if answer is _goodput else 1]
    return Section("tunnels", "Tunnels", {"experiments": found}, answers)


def _sentence(experiment: Experiment, what: str, entries: Sequence[Entry], more: str = "") -> Quote:
    named = sorted(entries, key=lambda entry: -entry.value)
    parts = [f"{e.estimate} for {e.name}{f' in {e.series}' if e.series else ''}" for e in named]
    span = listed(parts) if len(parts) <= _MOST_NAMED else f"from {parts[0]} down to {parts[-1]}"
    said = f"On {experiment.testbeds}, {what} {joined(span, experiment.settings)}{caveat(named)}. {more}"
    return Quote(said.strip(), named)


def _goodput(experiment: Experiment) -> Quote | None:
    entries = experiment.having("goodput")
    return (
        _sentence(experiment, f"{experiment.title} is", entries, _explanation(entries)) if entries else None
    )


def _handshakes(experiment: Experiment) -> Quote | None:
    entries = experiment.having("handshake time")
    return _sentence(experiment, "a handshake takes", entries) if entries else None


def _rotations(experiment: Experiment) -> Quote | None:
    entries = experiment.having("rotation key_period")
    return _sentence(experiment, "a new key was proven in use every", entries) if entries else None


def _explanation(entries: Sequence[Entry]) -> str:
    said = []
    bounds = grouped(entries, lambda entry: entry.result.bound)
    for bound, members in bounds.items():
        if bound:
            names = listed(distinct(entry.name for entry in members))
            whom = "" if len(bounds) == 1 else f" for {names if len(members) <= _MOST_NAMED else 'some'}"
            said.append(f"{_BOUNDS[bound]} was the limit{whom}")
    rests = [(rest, entry) for entry in entries if (rest := unexplained(entry)) is not None]
    if rests:
        rest, entry = max(rests, key=lambda pair: abs(pair[0]))
        which, whose = ("the gap", "") if len(entries) == 1 else ("the largest gap", f" ({entry.name})")
        said.append(f"{which} from the wire model is {units.format_percent(rest, signed=True)}{whose}")
    text = "; ".join(said)
    return f"{text[0].upper()}{text[1:]}." if text else ""
