"""TLS handshakes side by side: their cost on each platform, and their time and capacity on each link."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from pqlab.measurements.tls import KIND
from pqlab.measurements.tls.rows import HandshakeRow, cells, rows_of
from pqlab.measurements.tls.setups import SIDES
from pqlab.model import params, units
from pqlab.model.groups import distinct, grouped
from pqlab.model.metrics import COST_METRICS
from pqlab.model.words import joined, listed
from pqlab.stats.intervals import Interval
from pqlab.views import figures, names
from pqlab.views.blocks import Block, Gallery, Heading, Paragraph, Quote, Section, folded
from pqlab.views.entries import Entry, caveat
from pqlab.views.interval_figures import interval_plot
from pqlab.views.page import Page
from pqlab.views.tables import Amount, Content, Table, Text, share_cell

_LOAD = 10_000  # handshakes a second
_MOST_QUOTED = 4
_OF_A_LINK = ("delay", "loss", "mtu", "rate")
_LIMITS = {"cpu": "the server's cores", "generator": "the client", "link": "the link", None: "unknown"}
_COST = (
    "Both ends ran in one process, through memory, so TCP and the kernel are left out. Less is better. "
    "The change is that of the server's cost, against the classical handshake in the same build."
)
_PRIMITIVES = (
    "The primitives are a side's key exchange, signatures and verifications, each measured by itself in the "
    "same rounds. The rest is the library's other work: parsing certificates, hashing, and the key schedule."
)
_FIRST_BYTE = (
    "From the client's SYN to the first byte of the reply to its request. The model has one round trip for "
    "TCP, one for each of the client's flights, and more where a flight overflows TCP's first window."
)
_CAPACITY = (
    "The offered rate was doubled until it was not kept up. If the server's cores were not the limit, "
    "the capacity is at least the one shown."
)


def sections(page: Page) -> Iterator[Section]:
    """Imported handshakes have no build, and are shown among the other results."""
    blocks, answers = list[Block](), list[Quote]()
    ours = [entry for entry in page.ok(KIND) if entry.result.build_id]
    ours.sort(key=lambda entry: bool(entry.result.testbed))
    for some in grouped(ours, _setting).values():
        rows, about = rows_of(some), _about(some[0])
        if some[0].result.testbed:
            blocks += _of_a_link(rows, about)
            answers += [*_on_first_bytes(rows, about), *_on_capacity(rows, about)]
        else:
            blocks += _of_a_platform(rows, about)
            answers += _on_cores(rows, about)
    yield Section("tls", "TLS handshakes", blocks, answers)


def _setting(entry: Entry) -> Hashable:
    result = entry.result
    return result.platform, result.testbed, result.origin, *map(result.params.get, _OF_A_LINK)


def _about(entry: Entry) -> str:
    result = entry.result
    link = [params.describe(name, result.params[name]) for name in _OF_A_LINK if name in result.params]
    return joined(f"on the testbed {result.testbed}" if result.testbed else f"on {result.platform}", *link)


def _found(rows: Sequence[HandshakeRow], operation: str, *metrics: str) -> list[Entry]:
    return [entry for row in rows if (entry := row.find(operation, *metrics))]


def _plots(title: str, entries: Sequence[Entry], about: str, tick: str = "") -> Iterator[figures.Figure]:
    """`tick` says what the mark of each result's expectation stands for."""
    for some in grouped(entries, lambda entry: entry.scale).values():
        first = some[0].result
        axis = joined(units.written(first.unit), first.counter, names.origin(first))
        figure = interval_plot(title, axis, some, about, looks=figures.styles(entries))
        yield replace(
            figure, keys=[replace(key, text=tick) if key.glyph == "|" else key for key in figure.keys]
        )


def _of_a_platform(rows: Sequence[HandshakeRow], about: str) -> Iterator[Block]:
    yield Heading(f"The cost of a handshake, {about}", names.origin(rows[0].entries[0].result))
    yield Paragraph(_COST)
    for side in SIDES:
        costs = _found(rows, side, *COST_METRICS)
        yield Gallery(_plots(f"The {side}'s cost", costs, about, "the sum of its primitives"))
    yield Table("TLS 1.3 handshakes", [cells(row, _costs(row, rows)) for row in rows], about)
    yield Paragraph(_PRIMITIVES)
    yield Table("Primitives and the rest", [cells(row, _parts(row)) for row in rows], about)
    yield Gallery(_plots("Bytes of a handshake", _found(rows, "handshake", "bytes"), about))
    yield Table("Bytes in each flight", [cells(row, _flights(row, rows)) for row in rows], about)
    times = [cells(row, _times(row, rows)) for row in rows if row.find("server", "time")]
    yield folded(Table("Time, and the client's change", times, about, is_headline=False))


def _costs(row: HandshakeRow, rows: Sequence[HandshakeRow]) -> dict[str, Content | None]:
    rate = row.find("server", "handshake_rate")
    return {
        "Server": row.find("server", *COST_METRICS),
        "Change": row.change(rows, "server", *COST_METRICS),
        f"Cores for {_LOAD:,} a second": rate and _cores_cell(rate),
        "A server's core does": rate,
        "Client": row.find("client", *COST_METRICS),
    }


def _cores_cell(rate: Entry) -> Text:
    ends = (_LOAD / end if end and end > 0 else None for end in (rate.result.ci_high, rate.result.ci_low))
    return Text(_cores(rate), [rate], restates=True, amounts=[Amount(_LOAD / rate.value, "cores", *ends)])


def _cores(rate: Entry) -> str:
    """`1.25 ±0.13`. A wide interval is given by its ends."""
    low, high = Interval.of(rate.result).ends
    cores = _LOAD / rate.value
    if not 0 < low < math.inf:
        return f"{cores:.3g}"
    fewest, most, decimals = _LOAD / high, _LOAD / low, 2 if cores < 10 else 1
    if (margin := most - cores) > cores / 4:
        return f"{cores:,.{decimals}f} ({fewest:,.1f} to {most:,.1f})"
    return f"{cores:,.{decimals}f} ±{max(margin, 10**-decimals):,.{decimals}f}"


def _parts(row: HandshakeRow) -> dict[str, Content | None]:
    found: dict[str, Content | None] = {}
    for side in SIDES:
        whole, primitives = (row.find(name, *COST_METRICS) for name in (side, f"{side}-primitives"))
        found[f"{side.capitalize()}'s primitives"] = primitives
        found[f"{side.capitalize()}'s rest"] = whole and primitives and _rest(whole, primitives)
    return found


def _rest(whole: Entry, primitives: Entry) -> Text:
    """With the margins of both, as if they were independent."""
    both = [whole, primitives]
    margin = math.hypot(*(Interval.of(entry.result).relative_margin * entry.value for entry in both))
    rest, unit = whole.value - primitives.value, whole.result.unit
    said = units.format_value(rest, unit) + (
        f" ±{units.format_value(margin, unit, digits=2)}" if math.isfinite(margin) else ""
    )
    ends = (rest - margin, rest + margin) if math.isfinite(margin) else (None, None)
    return Text(said, both, amounts=[Amount(rest, unit, *ends)])


def _flights(row: HandshakeRow, rows: Sequence[HandshakeRow]) -> dict[str, Content | None]:
    most = 5 if any(each.handshake == "retry" for each in rows) else 3
    senders = {number: "client" if number % 2 else "server" for number in range(1, most + 1)}
    found: dict[str, Content | None] = {
        f"{number}: {sender}": row.find(f"flight-{number}", "bytes") for number, sender in senders.items()
    }
    return found | {"All": row.find("handshake", "bytes"), "Change": row.change(rows, "handshake", "bytes")}


def _times(row: HandshakeRow, rows: Sequence[HandshakeRow]) -> dict[str, Content | None]:
    return {
        "Server's time": row.find("server", "time"),
        "Client's time": row.find("client", "time"),
        "Client's change": row.change(rows, "client", *COST_METRICS),
        "A client's core does": row.find("client", "handshake_rate"),
    }


def _on_cores(rows: Sequence[HandshakeRow], about: str) -> Iterator[Quote]:
    """Of the first build, and of its first kind of handshake."""
    alike = [row for row in rows if (row.build, row.handshake) == (rows[0].build, rows[0].handshake)]
    if rates := _found(alike, "server", "handshake_rate")[:_MOST_QUOTED]:
        parts = listed([f"{_cores(rate)} cores for {rate.name}" for rate in rates])
        said = f"{_LOAD:,} TLS handshakes a second {about}, in {rows[0].build}, need {parts}{caveat(rates)}."
        yield Quote(f"{said} That is the server's TLS alone, without TCP.", rates)
    elif costs := _found(alike, "server", *COST_METRICS)[:_MOST_QUOTED]:
        parts = listed([f"{cost.estimate} for {cost.name}" for cost in costs])
        yield Quote(
            f"A TLS handshake {about} costs a server in {rows[0].build} {parts}{caveat(costs)}.", costs
        )


def _of_a_link(rows: Sequence[HandshakeRow], about: str) -> Iterator[Block]:
    mark = names.origin(rows[0].entries[0].result)
    if timed := [row for row in rows if row.find("first-byte", "time")]:
        yield from (Heading(f"Time to the first byte, {about}", mark), Paragraph(_FIRST_BYTE))
        medians = _found(timed, "first-byte", "time_p50")
        yield Gallery(_plots("Median time to the first byte", medians, about, "model"))
        yield Table("Time to the first byte", [cells(row, _first_byte(row, timed)) for row in timed], about)
        yield from (Paragraph(text, is_headline=True) for text in distinct(_overflows(timed)))
    for cores, some in grouped(_of_capacity(rows), _server_cores).items():
        where = joined(about, f"{cores} server core{'' if cores == 1 else 's'}")
        yield from (Heading(f"Capacity, {where}", mark), Paragraph(_CAPACITY))
        yield Gallery(_plots("Capacity", _found(some, "serve", "handshake_capacity"), where))
        yield Table("Capacity", [cells(row, _capacity(row, some)) for row in some], where)


def _first_byte(row: HandshakeRow, rows: Sequence[HandshakeRow]) -> dict[str, Content | None]:
    median, trips = row.find("first-byte", "time_p50"), row.find("first-byte", "round_trips")
    model = median.result.expected if median else None
    return {
        "Mean": row.find("first-byte", "time"),
        "50%": median,
        "99%": row.find("first-byte", "time_p99"),
        "Change": row.change(rows, "first-byte", "time"),
        "Round trips": trips and Text.quoting(trips, f"{trips.value:.0f}"),
        "Model": trips and _modelled(trips.result.expected, model),
    }


def _overflows(rows: Sequence[HandshakeRow]) -> Iterator[str]:
    for trips in _found(rows, "first-byte", "round_trips"):
        details = trips.result.details
        flights = details.get("flights", ())  # A CSV does not bring them.
        for side, sizes in (("server", flights[1::2]), ("client", flights[::2])):
            if sizes and (largest := max(sizes)) > (window := details[f"{side}_window"]):
                yield (
                    f"{trips.name}: the {side}'s flight of {largest:,.0f} B overflows TCP's first window of "
                    f"{window:,} B, and so waits for an acknowledgement."
                )


def _of_capacity(rows: Sequence[HandshakeRow]) -> list[HandshakeRow]:
    """A row for each number of cores."""
    serving = ([entry for entry in row.entries if entry.result.operation == "serve"] for row in rows)
    alike = (grouped(own, lambda entry: entry.result.params["server_cores"]) for own in serving)
    return [HandshakeRow(some) for by_cores in alike for some in by_cores.values()]


def _server_cores(row: HandshakeRow) -> int:
    return int(row.entries[0].result.params["server_cores"])


def _capacity(row: HandshakeRow, rows: Sequence[HandshakeRow]) -> dict[str, Content | None]:
    """Two capacities have a ratio only if the server's cores were the limit of both."""
    capacity, twin = row.find("serve", "handshake_capacity"), row.twin(rows)
    pair = _found([row, twin] if twin else [], "serve", "handshake_capacity")
    is_firm = all(entry.result.bound == "cpu" and not entry.result.is_lower_bound for entry in pair)
    busy = capacity.result.details.get("server_share") if capacity else None  # A CSV does not bring it.
    return {
        "Capacity": capacity,
        "Change": row.change(rows, "serve", "handshake_capacity") if is_firm else None,
        "Limit": capacity and _LIMITS[capacity.result.bound],
        "Server busy": None if busy is None else share_cell(busy),
        "Server's CPU time, with TCP": row.find("serve", "cpu_time"),
    }


def _on_first_bytes(rows: Sequence[HandshakeRow], about: str) -> Iterator[Quote]:
    first = [row for row in rows if row.build == rows[0].build]
    if medians := _found(first, "first-byte", "time_p50")[:_MOST_QUOTED]:
        parts = listed([f"{median.estimate} for {median.name}" for median in medians])
        yield Quote(
            f"Over TLS {about}, the median time to the first byte is {parts}{caveat(medians)}.", medians
        )


def _on_capacity(rows: Sequence[HandshakeRow], about: str) -> Iterator[Quote]:
    first = [row for row in rows if row.build == rows[0].build]
    if found := _found(first, "serve", "handshake_capacity")[:_MOST_QUOTED]:
        parts = [
            f"{'at least ' * each.result.is_lower_bound}{each.estimate} for {each.name}" for each in found
        ]
        yield Quote(f"A TLS server {about} completes {listed(parts)}{caveat(found)}.", found)


def _modelled(trips: float | None, seconds: float | None) -> Text:
    """`2, 100 ms`."""
    amounts = [Amount(value, unit) for value, unit in ((trips, "round trips"), (seconds, "s")) if value]
    said = joined(f"{trips:.0f}" if trips else "", units.format_value(seconds, "s") if seconds else "")
    return Text(said, amounts=amounts)
