"""Throughput against frame size, beside the line rate, and loss against load."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pqlab.measurements.frames.figures import frame_name, frame_size, plots
from pqlab.model import units
from pqlab.model.groups import distinct, grouped
from pqlab.model.key import BUILD, PLACE, WHAT
from pqlab.model.records import Result
from pqlab.model.words import joined, listed
from pqlab.traffic import FRAME_GENERATORS
from pqlab.views import names
from pqlab.views.blocks import Block, Gallery, Heading, Paragraph, Quote, Section, folded
from pqlab.views.entries import Entry, Label, caveat, having
from pqlab.views.page import Page
from pqlab.views.tables import Content, Text, model_beside, pivot

_MOST_ANSWERS = 3
_RATES = {"pdr": "PDR", "ndr": "NDR", "mrr": "Full load", "udp": "Given load"}
_LABELS: dict[str, Label] = {
    "Scenario": lambda entry: entry.series,
    "Rate": lambda entry: _RATES[entry.result.operation],
    "Frame": frame_name,
}
_INTRODUCTION = Paragraph(
    "NDR is the highest rate at which no frame is lost, and PDR the highest at which at most 0.5% are. Rates"
    " are what arrived, in each direction, of the frames that the generator sent; a frame includes its FCS."
    " The line rate is what the link carries with no tunnel, and the model what it can carry after"
    " encapsulation. The rest is unexplained."
)


def sections(page: Page) -> Iterator[Section]:
    entries = [entry for entry in page.ok("tunnel") if _is_ours(entry.result)]
    blocks: list[Block] = [_INTRODUCTION]
    answers: list[Quote] = []
    for title, some in grouped(entries, _title).items():
        sweep = _named(some)
        blocks += _blocks(title, sweep)
        rates = having(sweep, operation="pdr", metric="packet_rate")
        answers += map(_answer, grouped(rates, lambda entry: entry.series).values())
    if entries:
        yield Section("frames", "Packet rates", blocks, answers[:_MOST_ANSWERS])


def _is_ours(result: Result) -> bool:
    frame = result.params.get("frame")
    has_frame = frame == "imix" or isinstance(frame, int)
    return has_frame and result.generator in FRAME_GENERATORS and result.operation in _RATES


def _title(entry: Entry) -> str:
    result = entry.result
    return joined(f"On the testbed {result.place}", names.settings(result, "frame"), names.origin(result))


def _named(entries: Sequence[Entry]) -> list[Entry]:
    """A series is a scenario, and whatever else differs. They go by series, by kind of rate, and by size."""
    namer = names.Namer([[entry.result for entry in entries]], *WHAT, *BUILD, *PLACE, "frame")
    named = [replace(e, series=joined(e.result.subject, namer.of(e.result), e.series)) for e in entries]
    series = distinct(entry.series for entry in named)
    named.sort(key=lambda entry: (list(_RATES).index(entry.result.operation), frame_size(entry)))
    return sorted(named, key=lambda entry: series.index(entry.series))


def _blocks(title: str, entries: Sequence[Entry]) -> Iterator[Block]:
    generators = listed(distinct(str(entry.result.generator) for entry in entries))
    planes = listed(distinct(entry.result.data_plane for entry in entries if entry.result.data_plane))
    way = joined(f"from {generators}", planes, sep=", through the data plane ")
    operation = "pdr" if having(entries, operation="pdr") else "udp"
    yield Heading(title)
    yield Paragraph(f"The frames came {way}. More is better.")
    yield Gallery(plots(_RATES[operation], having(entries, operation=operation), title), "side by side")
    about = joined(title[0].lower() + title[1:], way)
    timed, rest = having(entries, unit="s"), [entry for entry in entries if entry.result.unit != "s"]
    yield pivot("Rates", rest, _LABELS, about=about, beside=_beside)
    when = "at 90% of the PDR" if operation == "pdr" else "at the given load"
    yield folded(pivot(f"Latency one way, {when}", timed, _LABELS, about=about), is_open=True)


def _beside(entry: Entry) -> dict[str, Content]:
    result = entry.result
    more: dict[str, Content] = {"Limit": result.bound or "unknown", "Samples": Text(str(result.n))}
    return model_beside(entry) | more if result.metric == "packet_rate" else {}


def _answer(entries: Sequence[Entry]) -> Quote:
    """`entries` are of one series, and go from the smallest frame to the largest."""
    sized = [entry for entry in entries if entry.result.params["frame"] != "imix"] or entries
    ends = [sized[0], sized[-1]] if len(sized) > 1 else sized
    rates = " and ".join(f"{entry.estimate} at {frame_name(entry)}" for entry in ends)
    first, series = entries[0].result, entries[0].series
    said = f"On the testbed {first.place}, the PDR of {series} is {rates}"
    said += f"{caveat(ends, '' if str(first.generator) in series else first.generator)}."
    if gaps := [entry.unexplained for entry in entries if entry.unexplained is not None]:
        largest = units.format_percent(max(gaps, key=abs), signed=True)
        said += f" The largest gap from the wire model is {largest}."
    return Quote(said, entries)
