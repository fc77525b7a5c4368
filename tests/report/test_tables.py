"""One table as CSV, Markdown or LaTeX, and how its numbers and checks are worded."""

import ast
import csv
import math
import re
from dataclasses import replace
from pathlib import Path

import pytest

import pqlab as package
from pqlab.cli.report import report as command
from pqlab.conformance.tally import Tally
from pqlab.measurements.report import artifacts, print_run
from pqlab.model import checks, units
from pqlab.model.errors import InputError
from pqlab.model.records import Check
from pqlab.runner.session import open_session
from pqlab.stats.intervals import Interval
from pqlab.views import latex, markdown
from pqlab.views.multiples import as_change, with_margin
from pqlab.views.tables import Table, Text
from report.made_up import KAT, first_run, micro, night, rack, run, tunnel
from report.test_html import read

WHERE = {"platform": "local", "library": "x", "variant": "y", "build_id": "1", "subject": "ML-KEM-768"}


def numbers(records, start):
    found = artifacts([records])
    return list(csv.DictReader(found.tables[found.table_name(start)].csv.splitlines()))


def only_in_words(table):
    """The figures that its CSV would have as rounded text. A whole number is a number as it stands."""
    figures = [text.text for text in table.texts if not text.prose and not text.amounts]
    return [figure for figure in figures if re.search(r"\d", figure) and not figure.isdecimal()]


def test_a_csv_has_numbers_units_and_ids_in_columns():
    records = run(
        micro(value=46_234.5), micro(value=92_469, build="go:x", origin="measured", evidence="none")
    )
    own, ratio = numbers(records, "comparison")
    wanted = {"Subject": "ML-KEM-768", "column": "liboqs:avx2", "value": "46234.5", "unit": "cycles"}
    assert (wanted | {"counter": "tsc", "result_id": "100000", "run_id": "1"}).items() <= own.items()
    assert float(own["ci_low"]) == pytest.approx(46_234.5 * 0.99)
    wanted = {"value": "2.0", "unit": "×", "result_id": "100001 100000", "marks": "no evidence"}
    assert (wanted | {"verdict": "slower"}).items() <= ratio.items()


def test_no_table_has_a_figure_only_in_words():
    tables = [t for each in (night(1), run(*first_run(), *rack())) for t in artifacts([each]).tables.values()]
    assert len(tables) > 40 and [figure for table in tables for figure in only_in_words(table)] == []
    assert only_in_words(Table("Planted", [{"Cost": Text("46.2 kcycles")}])) == ["46.2 kcycles"]


def test_one_table_comes_in_each_format(tmp_path, monkeypatch, capsys):
    def printed(**options):
        command(**options)
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    with open_session(tmp_path / "results.db") as session:
        session.record(first_run())
    assert printed(tables=True).startswith("answer-what-post-quantum-security-costs\n")
    assert "| Key exchange | X25519 → ML-KEM-768 | 120 µs ±1.0% | 30.0 µs ±1.0% |" in printed(table="Answer")
    assert printed(table="answer", out=Path("a.tex")) == "a.tex\n"
    assert r"X25519 $\rightarrow$ ML-KEM-768" in (tmp_path / "a.tex").read_text()
    assert ",Bytes after,2272" in printed(table="answer", form="CSV")
    for options, cause in [
        ({"table": "nothing"}, "--tables"),
        ({"table": "micro"}, "tables have a name that begins"),
        ({"table": "answer", "form": "latx"}, 'unknown format "latx"'),
        ({"form": "csv"}, "--format is for one table"),
        ({"table": "answer", "out": Path("results.db")}, "would destroy a database"),
        ({"site": Path("site"), "runs": ["1"]}, "--site does not go with RUN"),
    ]:
        with pytest.raises(InputError, match=cause):
            command(**options)
    assert not (tmp_path / "reports").exists() and not (tmp_path / "site").exists()


def test_users_text_stays_text_in_each_format():
    hostile = "=a|b <i> [x](y) \\input \x1b[2J\nnext"
    table = Table(hostile, [{hostile: hostile}])
    escaped = r"=a\|b \<i\> \[x\](y) \\input  \[2J<br>next"
    assert markdown.table(table) == f"**{escaped}**\n\n| {escaped} |\n| --- |\n| {escaped} |\n"
    assert "\\input" not in latex.table(table, "name") and table.csv.count("\"'=a") == 2


@pytest.mark.parametrize(
    ("interval", "said"),
    [
        (Interval(1.65, 1.62, 1.68), "1.65× ±1.8%"),
        (Interval(0.803, 0.803, 0.803), "0.803×"),
        (Interval(2, 1.2, 3.3), "2.00× (1.20× to 3.30×)"),
        (Interval(2, 1.2, math.inf), "2.00× (at least 1.20×)"),
    ],
)
def test_a_multiple_is_written_in_one_way(interval, said):
    assert with_margin(interval) == said
    for metric in ("speedup", "relative_cost", "ratio"):
        figures = {"value": interval.value, "ci_low": interval.low, "ci_high": interval.high}
        result = replace(micro(kind="other", metric=metric, unit="ratio"), **figures)
        table = artifacts([run(result)]).tables["other-results-of-kind-other"]
        assert table.lines[1][-1] == said


def test_a_verdict_never_follows_a_multiple_and_points_are_called_points():
    tables = artifacts([run(micro(), micro(value=3e4, build="go:x"))]).tables
    assert tables["comparison-builds-against-liboqs-avx2-on-local"].lines[1][-1] == "1.23× ±0.92% (slower)"
    assert [as_change(Interval(r, r * 0.99, r * 1.01)) for r in (1.2, 2.5)] == [
        "+20% (+19% to +21%)",
        "2.50× ±1.0%",
    ]
    assert units.format_estimate(0.35, 0.33, 0.37, "ratio") == "35% ±2 points"


def test_the_page_explains_its_terms():
    text = read(run(micro(), tunnel()))[1]
    for words in ("ppk A post-quantum preshared key", "tsc The CPU's", "wire model The rate that"):
        assert words in text.partition("Libraries Tunnels")[0]


def test_two_runs_of_three_builds_have_three_builds():
    passed = [replace(KAT, **WHERE | {"variant": variant, "build_id": variant}) for variant in "abc"]
    assert read(run(*passed), run(*passed, run_id=2))[0].startswith("3 builds passed all 6")


def test_every_case_that_failed_is_on_the_page_and_five_are_in_the_terminal(capsys):
    class Implementation:
        columns = WHERE

    tally = Tally("acvp")
    for number in range(1, 17):
        tally.count(f"case {number}", "wrong")
    records = run(*tally.checks(Implementation))
    assert all(f"case {number}: wrong" in read(records)[1] for number in range(1, 17))
    print_run(records)
    assert "case 5: wrong; and 11 more\n" in (out := capsys.readouterr().out) and "case 6" not in out


def test_a_build_that_does_not_compile_has_its_row_in_the_matrix():
    broken = micro(build="acme:x", build_id=None, status="failed", reason="kem.c:1: error", checks=())
    records = run(replace(KAT, **WHERE), micro(), broken)
    assert artifacts([records]).tables["conformance-cases-passed"].lines[1] == ["acme:x", "", "failed"]
    assert "acme:x: what failed fail ML-KEM-768 not checked kem.c:1: error" in read(records)[1]


def check_names(source):
    """Those that it gives to anything that makes a check, or keeps in a constant for that."""
    makers = ("Check", "Tally", "judged", "not_made", "checked", "DisprovenError")
    for node in ast.walk(ast.parse(source)):
        given = []
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in makers:
            given = [*node.args[:1], *(word.value for word in node.keywords if word.arg == "name")]
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).lower().endswith("check"):
            given = [node.value]
        yield from (each.value for each in given if isinstance(each, ast.Constant))


def test_every_check_says_what_it_means():
    sources = [path.read_text() for path in Path(package.__file__).parent.rglob("*.py")]
    names = {name for source in sources for name in check_names(source)}
    assert len(names) > 25 and {name for name in names if re.fullmatch("[a-z-]+", name)} <= set(checks.TABLE)
    assert list(check_names('_CHECK = "kept"; outcome.judged("given", faults)')) == ["kept", "given"]
    every = [Check(name=name, verdict="pass", passed=1, total=1) for name in checks.TABLE]
    text = read(run(*every))[1]
    assert [row.name for row in checks.TABLE.values() if not row.meaning or row.meaning not in text] == []
