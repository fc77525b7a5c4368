"""Many tunnels side by side: bringing them up, their load, and rekeying them all."""

from collections.abc import Iterator
from dataclasses import replace

from pqlab.model.groups import distinct
from pqlab.model.words import counted, joined, listed
from pqlab.views import names
from pqlab.views.blocks import Block, Gallery, Quote, Section, folded
from pqlab.views.entries import Entry, by, having
from pqlab.views.experiments import Experiment, caveats, change, experiments
from pqlab.views.page import Page
from pqlab.views.tables import Content, model_beside, value_cell

_TABLES = {"bring-up": "Bringing them up", "spread": "The load over them", "rekey-all": "Rekeying them all"}
_INTRODUCTION = (
    "Each tunnel is an IKE SA with one CHILD SA. CPU time and memory are those of the responder's daemon,"
    " for each tunnel. The load is spread evenly, and the SAs' counters show that each tunnel carried its"
    " share. Then the responder rekeys every CHILD SA at once, under load."
)


def sections(page: Page) -> Iterator[Section]:
    blocks, answers = list[Block](), list[Quote]()
    for found in experiments([entry for entry in page.ok("tunnel") if entry.result.operation in _TABLES]):
        each = _plainly_named(found)
        blocks += _blocks(each)
        count = counted(each.entries[0].result.params["tunnels"], "tunnel")
        if times := having(each.entries, operation="bring-up", metric="time"):
            answers.append(each.sentence(f"bringing up {count} takes", times))
        if rates := having(each.entries, metric="goodput"):
            answers.append(each.sentence(f"the goodput of {count} is", rates))
    yield Section("many-tunnels", "Many tunnels", blocks, answers[:2])


def _plainly_named(each: Experiment) -> Experiment:
    """A frame size that all have is said once, and not in each name."""
    if len({entry.result.params["frame"] for entry in each.entries}) > 1:
        return each
    named = [replace(e, name=joined(e.result.subject, names.part(e.result, "frame"))) for e in each.entries]
    return replace(each, entries=named)


def _blocks(each: Experiment) -> Iterator[Block]:
    def beside(entry: Entry) -> dict[str, Content]:
        result = entry.result
        if result.metric == "packet_rate":
            limit = {"Limit": result.bound or "unknown", "Data plane": result.data_plane or ""}
            return {**model_beside(entry), **limit, "Change": change(entry, each.entries)}
        if result.operation == "rekey-all" and result.metric == "loss" and "offered" in result.details:
            return {"Last trial's load": value_cell(result.details["offered"], "packet/s")}
        return {"Change in time": change(entry, each.entries)} if result.metric == "time" else {}

    sizes = listed(distinct(f"{entry.result.params['frame']:,}" for entry in each.entries))
    title = f"{counted(each.entries[0].result.params['tunnels'], 'tunnel')} at once"
    yield from each.opening(title, _INTRODUCTION, f"Frames have {sizes} B.")
    yield Gallery(each.plot("Time to bring them all up", operation="bring-up", metric="time"))
    yield Gallery(each.plot("Goodput of them all", metric="goodput"))
    yield from caveats(each.entries)
    for operation, some in by(each.entries, "operation").items():
        yield folded(each.table(_TABLES[operation], some, beside=beside), is_open=True)
