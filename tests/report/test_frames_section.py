"""The section on packet rates, and the terminal's tables of them."""

import re
from dataclasses import replace

import pytest

from pqlab.measurements import report
from pqlab.model.records import Point
from report.made_up import run, tunnel
from report.test_html import read


def sweep(subject, overhead, **more):
    """A link of 20 Mbit/s that is the limit, for a tunnel that adds so many bytes to a frame."""
    results = []
    for frame, size in [(1024, 1024), ("imix", 353.83), (64, 64)]:
        rate = 20e6 / 8 / (size + 20 + overhead)
        shared = {"operation": "pdr", "generator": "tcpreplay", "params": {"rate": 2e7, "frame": frame}}
        shared |= {"details": {"link_rate": 2e7}} | more
        for metric, unit, scale in [("packet_rate", "packet/s", 1), ("l2_rate", "bit/s", size * 8)]:
            results.append(tunnel(subject, rate * scale, rate * scale, metric=metric, unit=unit, **shared))
        curve = (Point(0, rate, 0), Point(0, rate * 1.25, 0.2))
        results.append(tunnel(subject, 0, None, metric="loss", unit="ratio", series=curve, **shared))
    return results


def test_throughput_stands_under_the_line_rate_and_loss_against_load():
    answer, _, (throughput, _, loss) = read(run(*sweep("plain", 0), *sweep("classical", 62)))
    assert re.search(r"the PDR of classical is 17\.12? kpacket/s \S+ at 64 B and 2\.260? kpacket/s", answer)
    names = {name.partition("-")[0] for name in report.artifacts([run(*sweep("plain", 0))]).tables}
    assert not names & {"other", "tunnels"}, "no other section has them"
    traces = {trace["name"]: trace for trace in throughput["data"]}
    line = traces["line rate"]
    assert line["y"] == pytest.approx([20e6 * size / (size + 20) for size in line["x"]])
    assert traces["classical"]["x"] == pytest.approx([64, 353.83, 1024], abs=0.01)
    assert traces["classical: model"]["y"] == pytest.approx([20e6 * 64 / 146, 20e6 * 1024 / 1106])
    smallest = next(trace for trace in loss["data"] if trace["name"] == "64 B")
    assert (smallest["x"], smallest["y"][1]) == (pytest.approx([84 / 146, 1.25 * 84 / 146]), 0.2)


def test_a_lower_bound_is_marked_wherever_it_shows(capsys):
    records = run(*sweep("plain", 0, bound="generator", details={"lower_bound": True}))
    answer, text, (throughput, _) = read(records)
    assert "(tcpreplay, lower bound)" in answer and "Every figure here: lower bound" in text
    assert set(throughput["data"][-1]["marker"]["symbol"]) == {"circle-open"}
    report.print_run(records)
    assert re.search(
        r"^Rates, .* \(lower bound\)\n(.+\n)+.* 29\.76 kpacket/s ±0\.20%", capsys.readouterr().out, re.M
    )


def test_an_invalid_sweep_is_not_plotted_and_a_name_stays_text(capsys):
    invalid = [replace(r, status="invalid", reason="in the clear") for r in sweep("ppk", 62)]
    records = run(*sweep("<b>mine</b>", 0), *invalid)
    _, text, plots = read(records)
    assert "<b>mine</b>" in text and "<b>" not in str(plots) and "ppk" not in str(plots)
    report.print_run(records)
    [line] = [line for line in capsys.readouterr().out.splitlines() if "ppk" in line]
    assert line.startswith("Invalid: ppk, frame 1024; ppk, frame imix; ppk, frame 64 (pdr")
    assert line.endswith("in the clear")
