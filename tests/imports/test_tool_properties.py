"""What holds for every tool's format."""

import math
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from imports import bench_files
from pqlab.exchange import formats
from pqlab.model.errors import InputError

every_format = pytest.mark.parametrize("write", bench_files.WRITERS, ids=lambda write: write.__name__)
seeded = settings(
    max_examples=120, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
JUNK = [
    "",
    "0",
    "0.0",
    "-1",
    "1e999",
    "1e-320",
    "NaN",
    "inf",
    "9" * 400,
    "1,5",
    "null",
    '"',
    "\n",
    ",",
    "\0",
    "é",
    "/",
]
AROUND = [
    "$ make bench",
    "[ 50%] Built target bench",
    "Done, in 3 s",
    "real\t0m3.1s",
    "warning: 2 of 3",
    "",
    "{ok}",
]


def read(path):
    return [result for batch in formats.read(path)[1] for result in batch.results]


def figures(path):
    return [(r.key, r.status, r.value, r.ci_low) for r in read(path)]


@every_format
def test_a_valid_file_is_all_read_and_says_what_an_operation_is(write, tmp_path):
    small, large = (read(write(tmp_path / "file", rows)) for rows in (40, 400))
    assert {r.status for r in large} == {"ok"}
    assert len({r.key for r in large}) == len(large) > 9 * len(small)
    (batch,) = formats.read(tmp_path / "file")[1]
    assert batch.tool in batch.operation_is
    assert not batch.warnings


@every_format
@seeded
@given(data=st.data())
def test_a_mangled_file_is_read_or_refused(write, tmp_path, data):
    pieces = re.split(r"([\w.]+)", write(path := tmp_path / "mangled", 6).read_text())
    places = st.integers(0, len(pieces) - 1)
    for at in data.draw(st.lists(places, min_size=1, max_size=3)):
        pieces[at] = data.draw(st.sampled_from(JUNK) | st.sampled_from(pieces))
    path.write_text("".join(pieces[: data.draw(st.none() | places)]))
    try:
        results = read(path)
    except InputError as error:
        assert path.name in str(error)
    else:
        assert all(0 <= r.value < math.inf if r.status == "ok" else r.value is None for r in results)


@every_format
@settings(seeded, max_examples=25)
@given(above=st.lists(st.sampled_from(AROUND)), below=st.lists(st.sampled_from(AROUND)))
def test_the_log_around_a_file_changes_nothing(write, tmp_path, above, below):
    clean = figures(path := write(tmp_path / "log", 6))
    path.write_text("\n".join([*above, path.read_text(), *below]))
    assert figures(path) == clean
