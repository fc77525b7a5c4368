"""Each experiment on tunnels under load: goodput against the wire model, rotations, and what they cost."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pqlab.measurements.goodput import layers
from pqlab.model import metrics, units
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Result
from pqlab.model.words import few, joined
from pqlab.traffic import FRAME_GENERATORS
from pqlab.views import figures
from pqlab.views.blocks import Block, Fold, Gallery, Section, folded
from pqlab.views.entries import Entry, by, having
from pqlab.views.experiments import Experiment, caveats, change, experiments
from pqlab.views.page import Page
from pqlab.views.tables import Content, Text, model_below, model_beside
from pqlab.views.timelines import timeline

_MOST_ANSWERS = 3
_FEWEST_POINTS = 5  # that are worth a plot against time
_BOUNDS = {"link": "the link", "cpu": "the CPU", "generator": "the generator"}
_MODEL = "The wire model is the link's rate less the headers, or the offered load if that is less."
_AROUND_ROTATIONS = {
    "latency": "The slowest ping around each rotation",
    "loss": "Pings lost around each rotation",
}


def sections(page: Page) -> Iterator[Section]:
    blocks, goodputs, periods = list[Block](), [], []
    for each in experiments([entry for entry in page.ok("tunnel") if _is_ours(entry.result)], _traffic):
        blocks += _blocks(each)
        if some := having(each.entries, metric="goodput"):
            goodputs.append(each.sentence(f"{each.traffic} goodput is", some, _explanation(some)))
        if some := having(each.entries, operation="rotation", metric="key_period"):
            periods.append(each.sentence("a new key was proven in use every", some))
    yield Section("tunnels", "Tunnels", blocks, [*goodputs[:_MOST_ANSWERS], *periods[:1]])


def _is_ours(result: Result) -> bool:
    if "tunnels" in result.params:
        return False
    is_loaded = result.operation in ("tcp", "udp") and result.generator not in FRAME_GENERATORS
    return is_loaded or result.operation == "rotation" or result.metric == "goodput"


def _traffic(entry: Entry) -> str:
    return str(entry.result.params.get("under", entry.result.operation)).upper()


def _blocks(experiment: Experiment) -> Iterator[Block]:
    entries, loads, said = experiment.entries, having(experiment.entries, metric="goodput"), []
    if loads:
        got = joined("What the receiver got", loads[0].result.generator, sep=" from ")
        said.append(f"{got}. More is better.")
    if any(entry.result.expected is not None for entry in loads):
        said += [_MODEL, "The rest is unexplained."]
    yield from experiment.opening(f"{experiment.traffic} goodput", *said)
    yield Gallery(experiment.plot("Goodput", metric="goodput"))
    yield Gallery(experiment.plot("CPU in use", metric="cpu"))
    yield experiment.table("Goodput", loads, beside=lambda entry: _beside_goodput(entry, loads))
    yield from caveats(entries)
    yield from layers.blocks(loads, experiment.about)
    rotations = having(entries, operation="rotation")
    yield Gallery(_timeline("Goodput over time", loads, experiment.about, having(rotations, metric="time")))
    for metric, title in _AROUND_ROTATIONS.items():
        yield Fold(title, [Gallery(_timeline(title, having(rotations, metric=metric), experiment.about))])

    def beside(entry: Entry) -> dict[str, Text]:
        return {"Change a byte": change(entry, entries)} if entry.result.metric == "cpu_per_byte" else {}

    others = (entry for entry in entries if entry.result.metric != "goodput")
    for title, some in grouped(others, _topic).items():
        table = experiment.table(title, some, below=model_below, beside=beside)
        yield folded(table, is_open=not loads or some[0].result.operation == "rotation")


def _beside_goodput(entry: Entry, loads: Sequence[Entry]) -> dict[str, Content]:
    return {
        **model_beside(entry),
        "Limit": entry.result.bound or "unknown",
        "Data plane": entry.result.data_plane or "",
        "Trials": Text(str(entry.result.n or "")),
        "Change, by rounds": change(entry, loads),
    }


def _topic(entry: Entry) -> str:
    if entry.result.operation == "rotation":
        return "Rotations, and the pings around them"
    is_resource = metrics.of(entry.result).group == "resource"
    return "CPU and memory" if is_resource else "Delay and loss under the load"


def _timeline(
    title: str, entries: Sequence[Entry], about: str, rotations: Sequence[Entry] = ()
) -> Iterator[figures.Figure]:
    # Goodput and its rotations differ in their parts, and must have one look.
    ticks = [replace(e, series=joined(e.result.subject, e.series)) for e in rotations if e.result.series]
    named = [replace(e, series=joined(e.name, e.series)) for e in entries if e.result.series]
    if some := [entry for entry in named if ticks or _is_eventful(entry.result)]:
        yield timeline(title, some, about, ticks)


def _is_eventful(result: Result) -> bool:
    return len(result.series) >= _FEWEST_POINTS * result.n and any(point.value for point in result.series)


def _explanation(entries: Sequence[Entry]) -> str:
    said = []
    bounds = by(entries, "bound")
    for bound, members in bounds.items():
        if bound:
            names = few(distinct(entry.name for entry in members))
            said.append(f"{_BOUNDS[bound]} was the limit" + (f" for {names}" if len(bounds) > 1 else ""))
    if rests := [(entry.unexplained, entry) for entry in entries if entry.unexplained is not None]:
        rest, entry = max(rests, key=lambda pair: abs(pair[0]))
        which, whose = ("the gap", "") if len(entries) == 1 else ("the largest gap", f" ({entry.name})")
        said.append(f"{which} from the wire model is {units.format_percent(rest, signed=True)}{whose}")
    text = "; ".join(said)
    return f"{text[0].upper()}{text[1:]}." if text else ""
