"""The results of frame sweeps, gathered into rows: one for each scenario, frame and kind of rate."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pqlab.model import units
from pqlab.model.groups import grouped
from pqlab.model.params import describe
from pqlab.model.records import Result
from pqlab.model.words import joined
from pqlab.traffic import FRAME_GENERATORS

NAMES = {"pdr": "PDR", "ndr": "NDR", "mrr": "Full load", "udp": "Given load"}
LATENCIES = {"latency": "Median", "latency_p90": "90%", "latency_p99": "99%"}

Table = tuple[str, Sequence[str], Sequence[Sequence[str]]]  # a title, the headings and the rows


def in_rows(results: Sequence[Result]) -> Callable[[Result], bool]:
    """Tells which of these have a place in a row. A row needs a packet rate, which an import may lack."""
    placed = {
        id(result) for row in rows(list(filter(_is_of_frames, results))) for result in row.metrics.values()
    }
    return lambda result: id(result) in placed


def _is_of_frames(result: Result) -> bool:
    return result.generator in FRAME_GENERATORS and result.operation in NAMES and "frame" in result.params


def frame_name(result: Result) -> str:
    frame = result.params["frame"]
    return "IMIX" if frame == "imix" else f"{frame} B"


def settings(result: Result) -> str:
    """All its parameters but the frame."""
    return joined(*(describe(key, value) for key, value in result.params.items() if key != "frame"))


@dataclass(frozen=True)
class Row:
    metrics: Mapping[str, Result]

    @property
    def main(self) -> Result:
        return self.metrics["packet_rate"]

    @property
    def unexplained(self) -> float | None:
        value, expected = self.main.value, self.main.expected
        return value / expected - 1 if self.main.status == "ok" and value is not None and expected else None


def rows(results: Sequence[Result]) -> list[Row]:
    """By scenario, then by kind of rate, then by size. What was measured twice has two rows."""

    def identity(r: Result) -> tuple[object, ...]:
        where = r.run_id, r.testbed, r.generator, r.data_plane
        return *where, r.subject, r.operation, json.dumps(r.params, sort_keys=True), r.status

    found = []
    for alike in grouped(results, identity).values():
        by_metric = grouped(alike, lambda result: result.metric)
        for turn in range(len(by_metric.get("packet_rate", ()))):
            found.append(Row({metric: some[turn] for metric, some in by_metric.items() if turn < len(some)}))
    subjects = list(dict.fromkeys(row.main.subject for row in found))

    def place(row: Row) -> tuple[int, int, str]:
        main = row.main
        return subjects.index(main.subject), list(NAMES).index(main.operation), f"{main.params['frame']:>5}"

    return sorted(found, key=place)


def as_text(results: Sequence[Result], figure: Callable[[Result], str]) -> Iterator[Table]:
    """For the terminal. `figure` writes one result."""

    def cell(row: Row, metric: str) -> str:
        return figure(row.metrics[metric]) if metric in row.metrics else ""

    def model(row: Row) -> str:
        text = units.format_value(row.main.expected, row.main.unit) if row.main.expected else ""
        gap = row.unexplained
        return text if gap is None else f"{text} ({units.format_percent(gap, signed=True)})"

    def place(r: Result) -> str:
        return joined(f"from {r.generator} on {r.place}", r.data_plane, settings(r))

    for where, alike in grouped(results, place).items():
        found = rows(alike)
        rates = {"packet_rate": "Packets", "l1_rate": "Layer 1", "l2_rate": "Layer 2"}
        rates |= {"loss": "Loss"} if any(row.main.operation == "udp" for row in found) else {}
        names = {
            id(row): [row.main.subject, NAMES[row.main.operation], frame_name(row.main)] for row in found
        }
        yield (
            f"Frames {where}, with 95% intervals",
            ["Scenario", "Rate", "Frame", *rates.values(), "Model (unexplained)", "Limit"],
            [[*names[id(r)], *(cell(r, m) for m in rates), model(r), r.main.bound or ""] for r in found],
        )
        timed = [row for row in found if "latency" in row.metrics]
        yield (
            "Their latency one way, at the given load or at 90% of the PDR",
            ["Scenario", "Rate", "Frame", *LATENCIES.values()],
            [[*names[id(row)], *(cell(row, metric) for metric in LATENCIES)] for row in timed],
        )
