"""Nothing that tells results apart is dropped: a column, a setting or a machine."""

import json

import pytest

from imports import tool_files
from imports.tool_files import Trial, liboqs_row, liboqs_table
from pqlab.analysis import drift
from pqlab.analysis.history import History
from pqlab.model.errors import InputError
from pqlab.model.records import Provenance
from pqlab.store.database import Database
from pqlab.views import names

COLUMNS = "subject,operation,metric,unit,value"


def sheet(heading, *rows):
    return f"{heading},{COLUMNS}\n" + "".join(f"{own},a,encaps,time,us,{value}\n" for own, value in rows)


def pools(results):
    return [(r.n, round(r.value * 1e6, 6), r.params) for r in results]


def launch(microseconds, **more):
    return liboqs_table("Kyber768 |  |  |  |  |  |\n" + liboqs_row("keygen", microseconds), **more)


@pytest.mark.parametrize(("heading", "name"), [("Board", "board"), ("label", "label"), ("", "column_1")])
def test_a_column_that_splits_rows_is_a_param(take, heading, name):
    results = take(sheet(heading, ("xeon", 9), ("riscv", 237), ("Xeon", 10)))
    assert pools(results) == [(2, 9.5, {name: "xeon"}), (1, 237, {name: "riscv"})]


@pytest.mark.parametrize("heading", ["trial", "Run No.", "timestamp", "stddev", "sample.temperature", ""])
def test_a_column_that_numbers_samples_splits_nothing(take, heading):
    assert pools(take(sheet(heading, (1, 9), (2, 10)))) == [(2, 9.5, {})]


def test_headings_between_rows_tell_them_apart(take):
    results = take(f"{COLUMNS}\nxeon\na,encaps,time,us,9\nriscv\na,encaps,time,us,237\n")
    assert pools(results) == [(1, 9, {"under_heading": "xeon"}), (1, 237, {"under_heading": "riscv"})]


def test_a_column_that_splits_only_two_files_keeps_them_out_of_one_pool(take, saved):
    gcc, clang, again = saved(
        a_csv=sheet("cc", ("gcc", 9)), b_csv=sheet("cc", ("clang", 7)), c_csv=sheet("cc", ("gcc", 10))
    )
    assert pools(take(gcc, again, pool=True)) == [(2, 9.5, {})]
    assert pools(take(gcc, clang, again, pool=True)) == [(2, 9.5, {"cc": "gcc"}), (1, 7, {"cc": "clang"})]


def test_two_versions_of_a_library_are_not_pooled(take, caplog):
    results = take(launch(50) + launch(52, second=1) + launch(40, version="0.14.0"), pool=True)
    assert [(r.n, r.value) for r in results if r.metric == "cycles"] == [(2, 153_000), (1, 120_000)]
    assert len({r.key for r in results}) == 4 and "differ in oqs version" in caplog.text


def test_a_name_that_one_launch_prints_twice_is_not_pooled_with_itself(take):
    text = "sign verify sign/s verify/s\n" + "rsa 3072 bits 0.001000s 0.000050s 1000.0 20000.0\n" * 2
    assert [r.n for r in take(text, pool=True)] == [1] * 4


def test_a_hybrid_or_a_variant_keeps_its_name(take):
    subjects = ["X25519MLKEM768", "SecP256r1MLKEM768", "p384_mlkem768", "ML-KEM-768-ipd", "Kyber768-90s"]
    assert [
        r.subject
        for r in take(
            sheet("note").replace("note,", "") + "".join(f"{s},encaps,time,us,9\n" for s in subjects)
        )
    ] == subjects


TWO_MACHINES = {
    "liboqs": (launch(50), launch(90, target="x86_64-Linux-5.4.0")),
    "openssl": (tool_files.openssl_speed(1), tool_files.openssl_speed(1).replace("0x29c67af", "0x1")),
    "iperf3": (Trial().json(), Trial(number=1, host="other").json()),
    "csv": (sheet("host", ("left", 9)), sheet("host", ("right", 9))),
}


@pytest.mark.parametrize("name", TWO_MACHINES)
def test_files_of_two_machines_are_two_series(take, tmp_path, name):
    one, other = (take(text, db=tmp_path / "both.db") for text in TWO_MACHINES[name])
    assert len(drift.series([*one, *other], 10)) == 2 * len(one)


@pytest.mark.parametrize(
    ("texts", "platform", "is_alike"),
    [
        ((Trial().text(), Trial(number=1).text()), None, True),
        ((Trial().text(), Trial(number=1, server="192.0.2.9").text()), None, False),
        (TWO_MACHINES["iperf3"], "ci", True),
        ((launch(50), launch(90, target="riscv64-Linux-6.1.0")), "ci", False),
    ],
)
def test_a_baseline_is_of_the_same_path_and_cpu(take, tmp_path, texts, platform, is_alike):
    old, new = (take(text, db=tmp_path / "both.db", platform=platform)[-1] for text in texts)
    with Database(tmp_path / "both.db") as db:
        assert old.key == new.key and (History(db).unlike(old, new) is None) == is_alike


@pytest.mark.parametrize(
    ("text", "fingerprint"), [(launch(50), "9976b7891248ba87"), (Trial().json(), "d9ff086f7f6d164a")]
)
def test_what_an_earlier_release_imported_is_still_known(take, tmp_path, text, fingerprint):
    with Database(tmp_path / "old.db", create=True) as db:
        run_id = db.begin_run(label=None, command=["pqlab", "import"], seed=0)
        db.add(run_id, Provenance("job", "import of old", {"fingerprints": fingerprint}))
        db.finish_run(run_id, "complete")
    assert take(text, db=tmp_path / "old.db") == []


def test_a_frame_is_a_size_or_imix_however_it_was_typed(take):
    frames = ["64B", "64", "64 bytes", "IMIX", '"1,518"']
    results = take(
        f"{COLUMNS},frame\n" + "".join(f"ipsec,ndr,packet_rate,Mpps,3,{frame}\n" for frame in frames)
    )
    assert [(r.n, r.params["frame"], names.part(r)) for r in results] == [
        (3, 64, "frames of 64 B"),
        (1, "imix", "IMIX"),
        (1, 1518, "frames of 1518 B"),
    ]


def test_a_brace_and_gos_unit_are_ordinary(take):
    [result] = take(f"{COLUMNS}\n{{{{7*7}}}},encaps,time,ns/op,28000\n")
    assert (result.subject, result.value) == ("{{7*7}}", pytest.approx(28e-6))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{COLUMNS},ci_low,ci_high\na,encaps,time,us,10,20,30\n", "line 2: .* outside its own interval"),
        (f'{COLUMNS},ci_low,ci_high,sample_values\na,encaps,time,us,10,5,30,"[20,21]"\n', "its own samples"),
        (sheet("board", ("\x1b[2Jxeon", 9)), "control character"),
    ],
)
def test_a_sheet_that_contradicts_itself_is_refused(take, text, message):
    with pytest.raises(InputError, match=message):
        take(text)


def test_a_sheets_cycles_are_held_against_its_time(take):
    results = take(f"{COLUMNS}\na,encaps,time,ns,10\na,encaps,cycles,cycles,30000\nb,encaps,time,ns,10\n")
    assert [r.status for r in results] == ["invalid", "invalid", "ok"]


def test_an_exported_value_outside_its_interval_is_invalid(take):
    document = json.loads(tool_files.pqlab_json(2))
    document["results"][0]["value"] = 100.0
    assert [r.status for r in take(json.dumps(document))] == ["invalid", "ok"]
