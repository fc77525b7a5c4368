"""The CSVs of pqm4 and of PQC-LEO."""

import re

import pytest
from pytest import approx

from pqlab.model.errors import InputError

PQM4 = """Speed Evaluation,,,,
Signature Schemes,,,,
Scheme,Implementation,Sign [cycles] (mean),Sign [cycles] (min),Sign [cycles] (max)
ml-dsa-44 (100 executions),m4f,4000500,1800000,17000000
falcon-512-tree (1 executions),opt,18000000,18000000,18000000
Memory Evaluation,,,,
Scheme,Implementation,Key Generation [bytes],Verify [bytes],
ml-dsa-44,m4f,38000,9000,
Hashing Evaluation,,,,
Scheme,Implementation,Sign [%],,
ml-dsa-44,m4f,60.5,,
Size Evaluation,,,,
Scheme,Implementation,.text [bytes],.data [bytes],.bss [bytes],Total [bytes]
ml-dsa-44,m4f,19000,16,4,19020
"""
SPEED = (
    "Algorithm,Operation,Iterations,Total time (s),Time (us): mean,pop. stdev,CPU cycles: mean,pop. stdev\n"
)
MEMORY = "Algorithm,Operation,intits,peakBytes,Heap,extHeap,Stack\n"
OPENSSL = "Algorithm,Keygen,Signs,Verify,Keygen/s,sign/s,verify/s\n"
HANDSHAKES = (
    "Signing Algorithm,KEM Algorithm,Reused Session ID,Connections in User Time,User Time (s),"
    "Connections Per User Second,Connections in Real Time,Real Time (s)\n"
)


def figures(results):
    return [(r.subject, r.operation, r.metric, r.value if r.status == "ok" else r.status) for r in results]


def test_pqm4_has_four_sections_and_no_interval(take):
    results = take(PQM4)
    assert figures(results) == [
        ("ML-DSA-44", "sign", "cycles", 4_000_500),
        ("falcon-512-tree", "sign", "cycles", 18_000_000),
        ("ML-DSA-44", "keygen", "stack", 38_000),
        ("ML-DSA-44", "verify", "stack", 9000),
        ("ML-DSA-44", "sign", "hashing_share", approx(0.605)),
        ("ML-DSA-44", "all", "code_size", 19_020),
        ("ML-DSA-44", "all", "text_size", 19_000),
        ("ML-DSA-44", "all", "data_size", 16),
        ("ML-DSA-44", "all", "bss_size", 4),
    ]
    first = results[0]
    assert (first.variant, first.ci_low, first.details["executions"]) == ("m4f", None, 100)


@pytest.mark.parametrize(
    ("right", "wrong", "count"),
    [("4000500", "400050", 1), ("18000000\n", "18000001\n", 1), ("60.5", "160.5", 1), ("19020", "19920", 4)],
)
def test_pqm4_is_held_against_itself(take, right, wrong, count):
    assert [r.status for r in take(PQM4.replace(right, wrong))].count("invalid") == count


def test_a_table_as_a_german_spreadsheet_saves_it(take):
    saved = PQM4.replace(",", ";").replace("60.5", "60,5").replace("4000500", "4.000.500")
    assert figures(take(f"\ufeffOur board;;\n;;;;\n{saved}".replace("\n", "\r\n"))) == figures(take(PQM4))


def test_three_decimals_between_semicolons_need_no_option(take):
    text = f"{SPEED}Kyber512,keygen,150000,3.000,20.000,2.500,50000,900\n"
    for saved in (
        text.replace(",", ";"),
        text.replace(",", ";").replace(".000", ",000").replace("2.5", "2,5"),
    ):
        assert figures(take(saved)) == figures(take(text))


def test_a_sum_and_a_line_of_units_are_no_algorithms(take):
    row = "mldsa44,0.001,0.001,0.001,1000.0,1000.0,1000.0\n"
    text = f"{OPENSSL},s,s,s,1/s,1/s,1/s\n{row}{row.replace('mldsa44', 'Total')}"
    assert {r.subject for r in take(text)} == {"ML-DSA-44"}


def test_a_microcontrollers_many_builds_are_rows(pqlab, tmp_path):
    rows = "".join(f"scheme{n} (2 executions),build{n},5000,4000,6000\n" for n in range(8))
    (path := tmp_path / "benchmarks.csv").write_text(PQM4.replace("ml-dsa-44 (100", f"{rows}ml-dsa-44 (100"))
    pqlab("import", path, "--platform", "nucleo")
    shown = pqlab("show").stdout
    assert re.search(r"ML-DSA-44 +sign +pqm4:m4f +4.00 Mcycles", shown)


def test_a_cut_row_is_named_and_another_programs_table_is_no_data(take, caplog):
    log = f"$ cat benchmarks.csv\n{PQM4}ml-dsa-65,m4f,19\ndisk,mount,size,used,free,inodes\nsda,/,9,5,4,18\n"
    assert figures(take(log)) == figures(take(PQM4))
    assert "left out: 16, 17, 18." in caplog.text


def test_a_bad_cell_is_refused_by_its_line_and_column(take):
    with pytest.raises(InputError, match=r'line 8: in "verify \[bytes\]", "lots" is not a number'):
        take(PQM4.replace("38000,9000", "38000,lots"))


def test_an_added_column_that_splits_rows_is_kept(take):
    rows = "Kyber512,keygen,1000,3.0,3000.0,1,9000000,1,pi\nKyber512,keygen,2000,3.0,1500.0,1,4500000,1,nuc\n"
    results = take(SPEED.replace("\n", ",Board\n") + rows, pool=True)
    assert [(r.params, r.value) for r in results if r.metric == "cycles"] == [
        ({"board": "pi"}, 9e6),
        ({"board": "nuc"}, 4.5e6),
    ]


@pytest.mark.parametrize(
    ("row", "cycles", "time"),
    [
        ("150000,3.000,20.000,2.5,50000,900", 50_000, approx(20e-6)),
        ("150000,3.000,20.000,2.5,50000000,900", "invalid", approx(20e-6)),
        ("150000,3.000,40.000,2.5,100000,900", "invalid", "invalid"),
        ("2,4.000,2000000.000,2.5,1705032704,900", "skipped", approx(2)),
    ],
)
def test_pqc_leos_speed(take, row, cycles, time):
    results = take(f"{SPEED}ML-DSA-44,keypair,{row}")
    assert figures(results) == [
        ("ML-DSA-44", "keygen", "cycles", cycles),
        ("ML-DSA-44", "keygen", "time", time),
    ]
    assert {r.ci_low for r in results} == {None}


def test_nanoseconds_are_no_cycles(take):
    header = SPEED.replace("CPU cycles", "High-prec time (ns)")
    assert [r.metric for r in take(f"{header}HQC-128,encaps,1000,3.0,3000.0,1,2999000,900")] == ["time"]


def test_an_average_that_takes_in_another_algorithm_is_invalid(take):
    rows = "Kyber512,keygen,{0},3.0,20.0,1,50000,9\nKyber512-90s,keygen,{0},3.0,20.0,1,50000,9\n"
    assert [r.status for r in take(SPEED + rows.format("150000"))] == ["ok"] * 4
    assert [r.status for r in take(SPEED + rows.format("160000.5"))] == ["invalid"] * 2 + ["ok"] * 2


@pytest.mark.parametrize("header", [MEMORY, "Algorithm,Operation,intits,maxBytes,maxHeap,extHeap,maxStack\n"])
def test_pqc_leos_memory(take, header):
    rows = "BIKE-L1,keygen,350,9050,1000,50,8000\nBIKE-L1,encaps,,,,,\nBIKE-L1,decaps,350,9950,1000,50,8000\n"
    results = take(header + rows)
    assert [r.metric for r in results[:3]] == ["memory", "heap", "stack"]
    assert [r.value or r.status for r in results] == [9050, 1000, 8000, *["skipped"] * 3, *["invalid"] * 3]


def test_pqc_leos_openssl_speed(take):
    assert figures(take(f"{OPENSSL}p256_mldsa44,0.000033,0.5,0.000900,30000.0,2.0,20000.0")) == [
        ("p256_mldsa44", "keygen", "time", approx(1 / 30_000)),
        ("p256_mldsa44", "sign", "time", 0.5),
        ("p256_mldsa44", "verify", "time", "invalid"),
    ]


def test_pqc_leos_handshakes(take):
    rows = [
        "mldsa44,mlkem768,,5000,2.00,2500.00",
        "mldsa44,mlkem768,*,9,0.00,inf",
        "falcon512,mlkem768,,5000,2.00,99.0",
    ]
    results = take(HANDSHAKES + "".join(f"{row},5000,6\n" for row in rows))
    assert [(r.subject, r.params, r.value or r.status) for r in results] == [
        ("ML-KEM-768", {"certificate": "ML-DSA-44", "session": "new"}, approx(400e-6)),
        ("ML-KEM-768", {"certificate": "ML-DSA-44", "session": "reused"}, "skipped"),
        ("ML-KEM-768", {"certificate": "Falcon-512", "session": "new"}, "invalid"),
    ]


def test_the_reported_files(take, shared):
    assert ("ML-KEM-768", "keygen", "cycles", 30_000) in figures(
        take(shared / "faults/files/pqc-leo-shape.csv")
    )
    real = take(shared / "real/pqm4-benchmarks.csv")
    assert ("ML-KEM-768", "encaps", "cycles", 658_754) in figures(r for r in real if r.variant == "m4fspeed")
