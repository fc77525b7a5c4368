from dataclasses import fields, replace

import pytest

from gate.planted import cycles
from pqlab.model import key
from pqlab.model.errors import ExitStatus
from pqlab.model.records import Result
from pqlab.model.verdicts import VerdictRow, exit_status


@pytest.mark.parametrize("column", key.COLUMNS)
def test_each_column_and_param_tells_results_apart(column):
    one = cycles(100)
    assert one.key == cycles(200).key
    assert one.key.differences(replace(one, **{column: "other"}).key) == [column]
    assert one.key.differences(replace(one, params={**one.params, "new": 1}).key) == ["new"]


def test_a_new_field_of_a_result_is_in_its_key_or_known_not_to_be():
    figures = {"value", "ci_low", "ci_high", "expected", "bound", "evidence", "status", "reason"}
    behind_them = {"samples", "series", "checks", "details", "build_id", "result_id", "run_id"}
    assert {field.name for field in fields(Result)} == {*key.COLUMNS, "params", *figures, *behind_them}


def test_a_series_outlasts_a_change_of_source_but_not_of_work():
    one = cycles(100)
    assert one.key.series == replace(one, counter="pmu", params={"source": "../new"}).key.series
    assert one.key.series != replace(one, params={"message_bytes": 64}).key.series


def test_a_word_that_is_not_known_to_pass_does_not():
    assert exit_status([VerdictRow("a", "holds", ""), VerdictRow("b", "added", "")]) == ExitStatus.OK
    assert exit_status([VerdictRow("a", "splendid", "")], allow_inconclusive=True) == ExitStatus.FAILED
    assert replace(cycles(100), details={"verdict": "splendid"}).comparison == "inconclusive"


def test_a_result_that_is_not_ok_has_no_number():
    with pytest.raises(ValueError, match="has no number"):
        _ = replace(cycles(100), status="invalid", reason="wrong").number
