"""The tunnels' own part of the page and of the terminal."""

import json
import re
from dataclasses import replace

from pqlab.model.records import Point, Sample
from pqlab.stats.intervals import with_samples
from pqlab.views import html, tunnel_rows
from pqlab.views.terminal import figure
from report.made_up import run, tunnel


def in_rounds(subject, *values, **more):
    samples = tuple(Sample(value, f"round-{number}") for number, value in enumerate(values))
    return with_samples(tunnel(subject, **more), samples)


def plots(page):
    return [json.loads(text) for text in re.findall(r'<script type="application/json">(.*?)</script>', page)]


def test_a_change_is_paired_with_the_first_scenario_or_the_first_testbed():
    results = run(
        in_rounds("plain", 100, 200, testbed="one"),
        in_rounds("ppk", 90, 180, testbed="one"),
        in_rounds("plain", 80, 160, testbed="other"),
        in_rounds("plain", 10, 20, testbed="guest", origin="emulated"),
    ).results
    changes = [re.sub(r" \(.*\)", "", tunnel_rows.against(result, results)) for result in results]
    assert changes == ["", "-10% against plain", "-20% against plain on one", ""]


def test_the_terminal_has_a_table_for_each_setting_and_names_each_part():
    memory = tunnel(metric="memory", unit="B", params={"rate": 1e8, "host": "gateway A", "process": "charon"})
    first, second = tunnel_rows.tables([tunnel(), memory, tunnel(params={"rotate": 0.2})], figure)
    assert "rate 100 Mbit/s" in first[0] and "rotate 200 ms" in second[0]
    assert [row[1] for row in first[2]] == ["tcp goodput", "tcp memory, gateway A, charon"]


def test_rows_that_differ_in_their_load_or_their_generator_are_told_apart():
    rotations = [tunnel(params={"under": load}) for load in ("tcp", "udp")]
    generators = [replace(tunnel(params={}), generator=name) for name in ("iperf3", "trex")]
    for results in (rotations, generators):
        ((_, _, rows),) = tunnel_rows.tables(results, figure)
        assert rows[0] != rows[1]


def test_testbeds_share_a_figure_unless_one_is_emulated():
    page = html.render(
        [run(tunnel(testbed="one"), tunnel(testbed="other"), tunnel(testbed="guest", origin="emulated"))]
    )
    assert len(plots(page)) == 2
    assert "on the testbeds one and other" in page


def test_a_long_trial_is_thinned_and_keeps_its_worst_rotation():
    series = tuple(Point(0, at, 0.9 if at == 777 else 0.001) for at in range(20_000))
    params = {"layer": 1, "under": "udp"}
    details = {"caveats": ["for <b>measurement</b> only"]}
    slowest = tunnel(
        operation="rotation", metric="latency", unit="s", series=series, params=params, details=details
    )
    page = html.render([run(slowest)])
    ((trace,),) = (plot["data"] for plot in plots(page))
    assert len(trace["y"]) <= 600
    assert max(trace["y"]) == 0.9
    assert "for &lt;b&gt;measurement" in page
