"""The CSV of samples, as spreadsheets save it; and what `export` writes."""

import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pqlab.exchange import formats
from pqlab.model.errors import InputError
from pqlab.runner.session import open_session
from report import made_up

HEADER = "subject,operation,metric,unit,value\n"
CLEAN = f"""{HEADER}ML-KEM-768,encaps,time,us,1200.5
ML-KEM-768,encaps,time,us,1300.5
ML-KEM-768,encaps,cycles,kcycles,24.25
ppk,tcp,goodput,Mbps,904
"""
HOSTILE = ["=1+1", "</script><b>", "@SUM(A1)", "-2+3"]


def figures(results):
    return [(r.kind, r.subject, r.operation, r.metric, r.unit, r.n, round(r.value, 9)) for r in results]


def test_rows_are_samples_in_base_units(take):
    time, cycles, goodput = results = take(CLEAN, platform="vendor")
    assert figures(results) == [
        ("micro", "ML-KEM-768", "encaps", "time", "s", 2, 0.0012505),
        ("micro", "ML-KEM-768", "encaps", "cycles", "cycles", 1, 24250),
        ("tunnel", "ppk", "tcp", "goodput", "bit/s", 1, 904e6),
    ]
    assert time.ci_low < time.value and (cycles.ci_low, cycles.counter, goodput.platform) == (
        None,
        None,
        "vendor",
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "Our results,,,,\n,,,,\n" + CLEAN.replace(HEADER, HEADER.title()) + ",,,,\n",
        CLEAN.replace("1200.5", '"1,200.5"')
        .replace("ML-KEM-768", "mlkem768")
        .replace("encaps", "Encapsulate"),
        CLEAN.replace("ML-KEM-768,encaps,time,us,1300", "ml-kem-768.,ENCAPS,Time,us,1300"),
        CLEAN.replace(",", ", ").replace("us", "\N{MICRO SIGN}s").replace("\n", "\r"),
    ],
)
def test_a_sheet_saved_another_way_reads_the_same(take, text):
    assert figures(take(text)) == figures(take(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + 'a,encaps,cycles,cycles,"24,280"\n', 'line 2: "24,280" may be 24280.*--decimal'),
        (HEADER + "a,encaps,cycles,cycles,24,280\n", "line 2: .*needs quotes"),
        (CLEAN + "a,encaps,time,furlongs,1\n", 'line 6: unknown unit "furlongs"'),
        (CLEAN + "a,encaps,time,Mbps,1\n", "line 6: time is measured in s"),
        (CLEAN + "a,encaps,time,us,#DIV/0!\n", "line 6: .* is not a number"),
        (CLEAN + "a,encaps,time,us,-1\n", "line 6: .* out of range"),
        (CLEAN.replace("unit,", ""), 'line 1: the header lacks "unit"'),
        (CLEAN + "x" * 501 + ",encaps,time,us,1\n", "over the limit of 500 characters"),
        (b"PK\3\4...", "Save the sheet as CSV"),
        ("Dear lab,\nno results today.\n", "does not know its format"),
        ('{"benchmarks": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_names_its_cause_and_changes_nothing(take, tmp_path, text, message):
    db, good, bad = tmp_path / "results.db", tmp_path / "good.csv", tmp_path / "bad.csv"
    take(CLEAN, db=db)
    before = db.read_bytes()
    good.write_text(CLEAN.replace("904", "905"))
    bad.write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InputError, match=f"bad.csv.*{message}"):
        take(good, bad, db=db)
    assert db.read_bytes() == before


def test_a_file_past_the_limit_is_refused_unread(take, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10**12)
    with pytest.raises(InputError, match="over the limit of 128,000,000 bytes"):
        take(tmp_path / "huge.csv")


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.text(',;"\n\t .e-#0%\0µ', max_size=4)), max_size=4))
def test_a_mangled_sheet_is_read_or_refused(tmp_path, edits):
    text, path = CLEAN, tmp_path / "mangled.csv"
    for at, junk in edits:
        text = text[:at] + junk + text[at + 1 :]
    path.write_text(text)
    try:
        _, [batch] = formats.read(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert all(0 <= result.value < 1e25 for result in batch.results)


@pytest.fixture
def measured(tmp_path):
    with open_session(tmp_path / "results.db", label="=1+1") as session:
        hostile = [made_up.micro(name, origin="emulated") for name in HOSTILE]
        return session.record([*hostile, made_up.tunnel(), made_up.tunnel(status="failed", reason="+no")])


def test_a_formula_stays_text_in_an_export(pqlab, measured):
    rows = list(csv.DictReader(io.StringIO(pqlab("export", "--format", "csv").stdout)))
    assert [row["subject"] for row in rows[:4]] == ["'=1+1", "</script><b>", "'@SUM(A1)", "'-2+3"]
    assert (rows[0]["label"], rows[-1]["reason"], float(rows[4]["value"])) == ("'=1+1", "'+no", 89.69e6)


@pytest.mark.parametrize("name", ["out.csv", "out.json", "results.db"])
def test_an_export_or_a_database_comes_back_once_and_marked(pqlab, take, measured, tmp_path, name):
    if name != "results.db":
        assert pqlab("export", "--out", name).returncode == 0
    before, db = (tmp_path / name).read_bytes(), tmp_path / "other.db"
    again = take(tmp_path / name, db=db)

    def numbers(results):
        return [(r.subject, r.value, r.ci_low, [s.value for s in r.samples]) for r in results[:5]]

    assert numbers(again) == numbers(measured) and again[5].status == "failed"
    assert {r.origin for r in again} == {"imported"} and again[0].params["originally"] == "emulated"
    assert take(tmp_path / name, db=db) == [] and (tmp_path / name).read_bytes() == before


def test_the_command_says_what_it_stored_and_what_it_knew(pqlab, tmp_path):
    (tmp_path / "theirs.csv").write_text(CLEAN)
    first, second = (pqlab("import", "theirs.csv", "--platform", "acme", "--json") for _ in range(2))
    assert [row["platform"] for row in json.loads(first.stdout)["results"]] == ["acme"] * 3
    assert (second.returncode, json.loads(second.stdout)["known"]) == (0, {"theirs.csv": [1]})


@pytest.mark.parametrize("typed", ["encaps.", "\N{FULLWIDTH LATIN SMALL LETTER E}ncaps"])
def test_a_name_is_the_same_however_it_was_typed(take, typed):
    header = "subject,operation,metric,unit,value,library\n"
    [result] = take(f"{header}ML-KEM-768,{typed},time,us,21.4,Cafe\N{COMBINING ACUTE ACCENT}\n")
    assert (result.operation, result.library) == ("encaps", "Caf\N{LATIN SMALL LETTER E WITH ACUTE}")


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
def test_a_results_marks_show_in_sql_and_outlast_an_export(pqlab, query, take, tmp_path, name):
    capacity = {"operation": "capacity", "metric": "capacity", "unit": "tunnel/s", "generator": None}
    with open_session(tmp_path / "results.db") as session:
        session.record(
            [
                made_up.micro(),
                made_up.micro(operation="decaps", details={"disturbed": True, "key_check": "left out"}),
                made_up.tunnel(value=900, expected=None, details={"lower_bound": True}, **capacity),
            ]
        )
    wanted = [(0, 0, None), (1, 0, "key_check"), (0, 1, None)]
    stored = query("SELECT disturbed, lower_bound, less_work FROM results ORDER BY result_id")
    assert [tuple(row.values()) for row in stored] == wanted
    assert pqlab("export", "--out", name).returncode == 0
    assert [tuple(result.doubts.values()) for result in take(tmp_path / name)] == wanted
    assert pqlab("import", name, "--db", "other.db").returncode == 0
    assert "lower bound" in " ".join(pqlab("show", "--db", "other.db").stdout.split())
