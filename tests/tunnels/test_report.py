"""The tunnels' own part of the page and of the terminal."""

import json
import re
from dataclasses import replace

import pytest

from pqlab.measurements import report
from pqlab.model.records import Point, Sample
from pqlab.stats.intervals import with_samples
from pqlab.views.experiments import before_and_after, change
from pqlab.views.page import Page
from report.made_up import run, tunnel


def in_rounds(subject, *values, **more):
    samples = tuple(Sample(value, f"round-{number}") for number, value in enumerate(values))
    return with_samples(tunnel(subject, **more), samples)


def tables(*results):
    found = report.artifacts([run(*results)]).tables
    return [table for name, table in found.items() if name.startswith("tunnels-")]


def plots(page):
    return [json.loads(text) for text in re.findall(r'<script type="application/json">(.*?)</script>', page)]


def test_a_change_is_paired_with_the_first_scenario_or_the_first_testbed():
    records = run(
        in_rounds("plain", 100, 200, testbed="one"),
        in_rounds("ppk", 90, 180, testbed="one"),
        in_rounds("plain", 80, 160, testbed="other"),
        in_rounds("plain", 10, 20, testbed="guest", origin="emulated"),
    )
    entries = Page([records]).entries
    texts = [change(entry, entries) for entry in entries]
    changes = [f"{text.text.partition(' ')[0]} {text.note}".strip() for text in texts]
    assert changes == ["", "-10% against plain", "-20% against plain on one", ""]


def test_each_setting_has_its_tables_and_each_part_its_name():
    memory = tunnel(metric="memory", unit="B", params={"rate": 1e8, "host": "gateway A", "process": "charon"})
    first, resources, second = tables(tunnel(), memory, tunnel(params={"rotate": 0.2}))
    assert "rate 100 Mbit/s" in first.about and "rotate 200 ms" in second.about
    assert resources.about == first.about
    assert [line[0] for line in resources.lines] == ["Scenario", "ppk, gateway A, charon"]


def test_rows_that_differ_in_their_load_generator_or_data_plane_are_told_apart():
    rotations = [tunnel(params={"under": load}) for load in ("tcp", "udp")]
    generators = [replace(tunnel(params={}), generator=name) for name in ("iperf3", "trex")]
    planes = [tunnel(data_plane=name) for name in ("kernel", "vpp")]
    for results in (rotations, generators, planes):
        rows = {(table.about, *line) for table in tables(*results) for line in table.lines[1:]}
        assert len(rows) == 2


def test_testbeds_share_a_figure_unless_one_is_emulated():
    page = report.render(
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
    page = report.render([run(slowest)])
    ((trace,),) = (plot["data"] for plot in plots(page))
    assert len(trace["y"]) <= 600
    assert max(trace["y"]) == 0.9
    assert "for &lt;b&gt;measurement" in page


@pytest.mark.parametrize(
    ("bounds", "said"),
    [
        (["ppk"], "0.900× (at least 0.900×)"),
        (["classical"], "0.900× (at most 0.900×)"),
        (["classical", "ppk"], "0.900× (unbounded)"),
    ],
)
def test_a_change_has_no_end_where_a_side_is_a_lower_bound(bounds, said):
    sides = {"classical": (100, 200), "ppk": (90, 180)}
    results = [in_rounds(name, *own, details={"lower_bound": name in bounds}) for name, own in sides.items()]
    entries = Page([run(*results)]).entries
    text = change(entries[1], entries)
    assert text.text == said
    assert [entry.result.subject for entry in text.of] == ["ppk", "classical"]


def test_a_layer_whose_goodput_is_a_lower_bound_puts_no_infinity_in_a_figure():
    plain = tunnel("plain", details={"mtus": [1500]})
    page = report.render([run(plain, tunnel(details={"mtus": [1500, 1400], "lower_bound": True}))])
    assert "Layer 1: ppk against plain" in page
    json.dumps(plots(page), allow_nan=False)  # A browser cannot read such a figure.


def test_before_and_after_are_of_one_run_if_any_has_both():
    page = Page([run(tunnel("classical", 50)), run(tunnel("classical", 100), tunnel("ppk", 90), run_id=2)])
    assert before_and_after(page.entries, "ppk").interval.value == pytest.approx(0.9)
