"""A key exchange and a signature, before and after."""

from collections.abc import Iterator, Sequence

from pqlab.config import algorithms
from pqlab.measurements.timing.uses import USES, total_of
from pqlab.microbench.cells import CORE_CYCLES
from pqlab.model.groups import grouped
from pqlab.stats import ratios
from pqlab.views.entries import Entry, having, in_brackets
from pqlab.views.page import Page
from pqlab.views.ratios import Ratio
from pqlab.views.sections.answer import Switch, Topic

_USUAL = ("ML-KEM-768", "ML-DSA-65")
_TOPICS: dict[str, Topic] = {"kem": "Key exchange", "signature": "Signature"}
_MEANINGS = {
    "kem": "Two sides agree on a secret. {after} takes the place of {before}, which a quantum computer would"
    " break. The time is the work of both sides, and the bytes are what they send",
    "signature": "One side proves who it is. {after} takes the place of {before}. The time is to sign and to"
    " verify, and the bytes are a public key and a signature",
}
_NOT_IN_TURNS = (
    " The two were timed at different moments, so their ratio is that of their CPU cycles, which do not"
    " change with the CPU's clock speed."
)


def switches(page: Page) -> Iterator[Switch]:
    """On the first platform that has them, in the fastest library that has both algorithms."""
    entries = [entry for entry in page.ok("micro") if entry.result.origin in ("measured", "emulated")]
    places = grouped(entries, lambda entry: (entry.run.run_id, entry.result.place)).values()
    for kind in USES:
        if found := next(filter(None, (_best(page, kind, own) for own in places)), None):
            yield found


def _best(page: Page, kind: str, entries: Sequence[Entry]) -> Switch | None:
    by_build = grouped(entries, lambda entry: (entry.result.subject, entry.series)).values()
    timed = [(time, own) for own in by_build if (time := _cost(kind, own, "time"))]
    pairs = [
        (before, after)
        for before in timed
        for after in timed
        if algorithms.replaces(after[0].result.subject) == before[0].result.subject
    ]
    if not pairs:
        return None
    (before, its_own), (after, own) = min(pairs, key=lambda pair: _preference(pair[0][0], pair[1][0]))
    names = {"before": before.title, "after": after.title}
    libraries = " and ".join(dict.fromkeys(filter(None, [before.result.library, after.result.library])))
    where = f"Measured with the library {libraries} on {_machine(page, after)}."
    meaning = f"{_MEANINGS[kind].format(**names)}. {where}"
    sent, sent_before = _sent(kind, own), _sent(kind, its_own)
    size = Ratio(sent, sent_before) if sent and sent_before else None
    cycles = None if ratios.pairs(after.result, before.result) else _in_core_cycles(kind, own, its_own)
    meaning += _NOT_IN_TURNS if cycles else ""
    return Switch(
        _TOPICS[kind], time=Ratio(after, before), cycles=cycles, size=size, meaning=meaning, **names
    )


def _in_core_cycles(kind: str, after: Sequence[Entry], before: Sequence[Entry]) -> Ratio | None:
    top, bottom = (_cost(kind, side, "cycles") for side in (after, before))
    if top and bottom and top.result.counter == bottom.result.counter and top.result.counter in CORE_CYCLES:
        return Ratio(top, bottom)
    return None


def _machine(page: Page, entry: Entry) -> str:
    """Its CPU, and its name if the lab gave it one."""
    place, facts = entry.result.place, page.facts(entry.run.run_id, "platform", entry.result.platform)
    cpu = facts.get("cpu", "").partition(", cpu family")[0]
    return cpu if cpu and place == "local" else f"{place}{in_brackets(cpu)}"


def _preference(before: Entry, after: Entry) -> tuple[bool, bool, float, float]:
    is_apart = before.result.library != after.result.library
    return after.result.subject not in _USUAL, is_apart, after.value, before.value


def _cost(kind: str, entries: Sequence[Entry], metric: str) -> Entry | None:
    if algorithms.kind(entries[0].result.subject) != kind:
        return None
    return _total([having(entries, metric=metric, operation=name) for name in USES[kind].operations])


def _sent(kind: str, entries: Sequence[Entry]) -> Entry | None:
    return _total([having(entries, metric=name) for name in USES[kind].sent])


def _total(parts: Sequence[Sequence[Entry]]) -> Entry | None:
    return total_of([found[0] for found in parts]) if all(parts) else None
