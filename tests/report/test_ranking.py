"""Libraries in order, on made-up figures."""

import pytest

from pqlab.measurements.timing import sections
from pqlab.views.blocks import walk
from pqlab.views.page import Page
from pqlab.views.tables import Table
from report.made_up import KEM, micro, run


def kem(build, cost, subject="ML-KEM-768", **more):
    return [micro(subject, operation, cost, build, **more) for operation in KEM]


def headlines(*results):
    section, _ = sections.sections(Page([run(*results)]))
    return [block for block in walk(section.blocks) if isinstance(block, Table) and block.is_headline]


def column(table, heading):
    titles, *rows = table.lines
    return [row[titles.index(heading)] for row in rows]


def test_many_libraries_give_one_table_with_the_fastest_first_and_ties_sharing_a_rank():
    costs = {"slow:a": 300.0, "quick:a": 100.0, "alike:a": 100.5, "middle:a": 150.0}
    [table] = headlines(*(result for build, cost in costs.items() for result in kem(build, cost)))
    assert column(table, "Build") == ["quick:a", "alike:a", "middle:a", "slow:a"]
    assert column(table, "Rank") == ["1", "1", "3", "4"]
    assert [cell.split()[:1] for cell in column(table, "Against the fastest")][2:] == [["1.50×"], ["3.00×"]]


def test_a_build_with_an_invalid_operation_has_no_rank_however_fast_the_rest():
    broken = [
        *kem("cheat:a", 1.0)[:2],
        micro(operation="decaps", build="cheat:a", status="invalid", reason="wrong"),
    ]
    [table] = headlines(*broken, *kem("a:a", 10.0), *kem("b:a", 20.0), *kem("c:a", 30.0))
    assert list(zip(column(table, "Build"), column(table, "Rank"), strict=True))[::3] == [
        ("a:a", "1"),
        ("cheat:a", ""),
    ]


def test_each_is_set_against_the_classical_code_that_its_run_chose():
    def multiple(build, its_build):
        fields = {"metric": "relative_cost", "unit": "ratio", "params": {"against": "X25519"}}
        return micro(value=1.0, build=build, details={"against_build": its_build}, **fields)

    [table] = headlines(
        *(result for build in ("a:x", "b:x", "c:x", "d:x") for result in kem(build, 100.0)),
        *kem("a:x", 200.0, "X25519"),
        *kem("b:x", 400.0, "X25519"),
        multiple("a:x", "a:x"),
        multiple("b:x", "b:x"),
        multiple("c:x", "a:x"),
    )
    found = [cell.split() for cell in column(table, "Against classical")[:4]]
    assert [" ".join(words[:1] + words[2:]) for words in found] == [
        "0.500× (X25519)",
        "0.250× (X25519)",
        "0.500× (X25519 of a)",
        "",
    ]


def ranks(*results):
    table = next(table for table in headlines(*results) if table.title == "Libraries, ranked")
    return dict(zip(column(table, "Build"), column(table, "Rank"), strict=True))


@pytest.mark.parametrize(
    "odd",
    [
        {"details": {"disturbed": True}},
        {"ci_low": None, "ci_high": None},
        {"metric": "time", "unit": "s", "counter": "clock"},
    ],
)
@pytest.mark.parametrize("cost", [1.0, 900.0])
def test_a_build_that_cannot_be_set_against_the_others_has_no_rank_and_leaves_theirs(odd, cost):
    found = ranks(*kem("odd:a", cost, **odd), *kem("a:a", 10.0), *kem("b:a", 20.0), *kem("c:a", 30.0))
    assert found == {"odd:a": "", "a:a": "1", "b:a": "2", "c:a": "3"}
