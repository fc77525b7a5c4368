"""CSV that is safe to open."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.files.spreadsheet import csv_text, unguarded


def read(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("label", ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1", "\t1", "\r1"])
def test_a_formula_stays_text_in_a_cell_and_in_a_heading(label):
    assert read(csv_text([{label: label}])) == [[f"'{label}"], [f"'{label}"]]


def test_numbers_keep_their_sign_and_digits_and_the_unknown_is_empty():
    rows = [{"value": -0.1234567890123, "low": None}, {"params": {"b": 1, "a": "x"}}]
    assert read(csv_text(rows)) == [
        ["value", "low", "params"],
        ["-0.1234567890123", "", ""],
        ["", "", '{"a": "x", "b": 1}'],
    ]


@given(st.text("'=+-@ \t\r\n\",;aé"))
def test_any_text_comes_back_whole(text):
    assert unguarded(read(csv_text([{"label": text, "n": 1}]))[1][0]) == text
