"""Each reader gives back what was written, and reads or refuses whatever that is mangled into."""

import math
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from imports import tool_files
from imports.tool_files import WRITERS, Trial
from pqlab.exchange import formats
from pqlab.exchange.formats.base import Batch, ImportFile
from pqlab.exchange.importing import batches
from pqlab.exchange.importing.marking import ImportOptions
from pqlab.model.errors import InputError
from pqlab.model.records import Result

JUNK = [
    "",
    "0",
    "-1",
    "0.00",
    "1e999",
    "nan",
    "null",
    "[]",
    "{}",
    '"x"',
    "9" * 25,
    "|",
    ":",
    "\n",
    "SUM",
    "\x1b",
]
TRIALS = st.builds(
    Trial,
    megabits=st.integers(1, 40_000),
    seconds=st.integers(1, 5),
    streams=st.integers(1, 4),
    datagram=st.sampled_from([None, 100, 1000, 1250]),
    ways=st.sampled_from([("forward",), ("reverse",), ("forward", "reverse")]),
)


def results(*texts):
    options, found = ImportOptions(), []
    for number, text in enumerate(texts):
        source = ImportFile(Path(f"theirs-{number}"), text)
        parts = formats.parse(source)
        if not all(isinstance(part, Batch) for part in parts):
            return parts[0].records.results
        found += batches.found(source, source.path.name, parts, options)
    return [record for record in batches.figures(found, options) if isinstance(record, Result)]


@settings(max_examples=60)
@given(TRIALS, st.sampled_from([Trial.json, Trial.text]), st.sampled_from([Trial.json, Trial.text]))
def test_any_trial_is_read_back_from_both_ends(trial, client, server):
    goodput = [r.value for r in results(server(trial, "server"), client(trial)) if r.metric == "goodput"]
    assert goodput == pytest.approx([trial.megabits * trial.streams * 1e6] * len(trial.ways), rel=0.006)


@settings(max_examples=60)
@given(st.lists(st.floats(0.5, 500_000), min_size=1, max_size=5))
def test_any_times_are_read_back_from_liboqs(times):
    rows = "".join(tool_files.liboqs_row(f"op-{n}", time) for n, time in enumerate(times))
    found = results(tool_files.liboqs_table(rows))
    assert [r.value * 1e6 for r in found[1::2]] == pytest.approx(times, rel=0.002)
    assert {r.status for r in found} == {"ok"}


@settings(max_examples=60)
@given(st.floats(0.2, 1e6), st.floats(0.2, 1e6))
def test_any_rates_are_read_back_from_openssl(sign, verify):
    row = f" 256 bits ecdsa (nistp256) {1 / sign:8.4f}s {1 / verify:8.4f}s {sign:8.1f} {verify:8.1f}"
    found = results(f"sign    verify    sign/s verify/s\n{row}\n")
    assert [1 / r.value for r in found] == pytest.approx([sign, verify], rel=0.01)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=120)
@given(data=st.data())
def test_a_mangled_file_is_read_or_refused(name, data):
    words = re.split(r'("[^"\n]*"|[\w.+-]+)', WRITERS[name](4))
    for _ in range(data.draw(st.integers(1, 3))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(st.sampled_from(JUNK))
    text = "".join(words[: data.draw(st.none() | st.integers(1, len(words)))])
    try:
        found = results(text, *([WRITERS[name](4, "server")] if name.startswith("iperf3") else []))
    except InputError as error:
        assert "theirs-" in str(error)
    else:
        assert all(math.isfinite(r.value) and r.value >= 0 for r in found if r.status == "ok")
