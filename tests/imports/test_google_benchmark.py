import json

import pytest
from pytest import approx

from pqlab.exchange.formats import benchmark_names
from pqlab.model.errors import InputError

HEADER = (
    "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
    "error_occurred,error_message"
)


def row(name, time, **more):
    fields = {"name": name, "run_name": name, "run_type": "iteration", "iterations": 900, "time_unit": "us"}
    return fields | {"real_time": time, "cpu_time": time} | more


def statistic(name, which, time, count=3, **more):
    aggregate = {"name": f"{name}_{which}", "run_type": "aggregate", "aggregate_name": which}
    return row(name, time, iterations=count, **more) | aggregate


def document(*rows, **context):
    return json.dumps({"context": context, "benchmarks": rows})


def microseconds(results):
    return [r.value and round(r.value * 1e6, 6) for r in results]


@pytest.mark.parametrize(
    ("name", "subject", "operation"),
    [
        ("MlKem768_Encaps/32", "ML-KEM-768", "encaps/32"),
        ("ml_kem_512/key_gen", "ML-KEM-512", "keygen"),
        ("liboqs_MlKem768_Encaps", "ML-KEM-768", "liboqs/encaps"),
        ("MyFixture/ML-DSA-65/verify_bad", "ML-DSA-65", "MyFixture/verify_bad"),
        ("MlKem768_NTT", "ML-KEM-768", "NTT"),
        ("GenerateKeyMLKEM1024", "ML-KEM-1024", "keygen"),
        ("MLKEM768Decapsulate", "ML-KEM-768", "decaps"),
        ("X25519_MLKEM768_Encaps", "X25519MLKEM768", "encaps"),
        ("AES_256_GCM/encrypt/1024", "AES-256-GCM", "encrypt/1024"),
        ("p384_mlkem1024_decaps", "p384_mlkem1024", "decaps"),
        ("MLKEM768_X25519_Encaps", "MLKEM768_X25519", "encaps"),
        ("Sign/MLDSA44/Ed25519", "MLDSA44/Ed25519", "sign"),
        ("Hybrid_Encaps/MLKEM768", "Hybrid_MLKEM768", "encaps"),
        ("Kyber512_KeyGen_90s", "Kyber512_90s", "keygen"),
        ("Kyber512_90s", "Kyber512_90s", "run"),
        ("Dilithium2-AES/sign", "Dilithium2-AES", "sign"),
        ("Hash_ML_DSA_44_Sign", "Hash_ML_DSA_44", "sign"),
        ("Falcon_512_tree_sign", "Falcon_512_tree", "sign"),
        ("Kyber768/tweaked/keygen", "Kyber768/tweaked", "keygen"),
        ("sm2_mlkem768/encaps", "sm2_mlkem768", "encaps"),
    ],
)
def test_only_the_plain_algorithm_gets_its_name(name, subject, operation):
    assert benchmark_names.split(name) == (subject, operation)


def test_a_label_names_the_algorithm_or_tells_results_apart(take):
    results = take(
        document(
            row("BM_Decaps", 11, label="ML-KEM-512"),
            row("BM_Decaps", 22, label="p256_mlkem512"),
            row("BM_Kyber512_Decaps", 33, label="90s"),
            row("BM_Kyber512_Decaps", 44, label="avx2"),
            row("BM_Kyber512_Decaps", 55, label="plain C"),
        )
    )
    assert [(r.subject, r.operation, r.params) for r in results] == [
        ("ML-KEM-512", "decaps", {}),
        ("p256_mlkem512", "decaps", {}),
        ("Kyber512 (90s)", "decaps", {}),
        ("Kyber512", "decaps", {"label": "avx2"}),
        ("Kyber512", "decaps", {"label": "plain C"}),
    ]


@pytest.mark.parametrize("apart", ["family_index", "per_family_instance_index", None])
def test_two_benchmarks_of_one_name_stay_two_even_when_pooled(take, apart):
    rows = [
        row("BM_Sign", time + index, repetition_index=index, **({apart: family} if apart else {}))
        for family, time in enumerate((10, 50))
        for index in (0, 1)
    ]
    assert microseconds(take(document(*rows), pool=True)) == [10.5, 50.5]


def test_arguments_and_settings_tell_results_apart(take):
    names = ("BM_Sign/32", "BM_Sign/64", "BM_Sign/64/manual_time")
    assert len(take(document(*(row(name, 5) for name in names)), pool=True)) == 3


@pytest.mark.parametrize(
    ("context", "wall", "expected"),
    [
        ({"library_version": "v1.8.5"}, 6, 24),
        ({"library_build_type": "release"}, 6, 24),
        ({"library_version": "v1.8.4"}, 12, 48),
        ({"library_version": "v1.9.0"}, 48, 48),
        ({"library_version": "v1.10.0"}, 24, 24),
        ({"library_version": "v0.0.0"}, 6, 24),
        ({"library_version": "v1.8.5-9-gabcdef0"}, 25, 25),
        ({}, 48, "skipped"),
        ({"library_version": "v1.9.1"}, 6, "invalid"),
    ],
)
def test_the_time_is_that_of_one_threads_operation(take, context, wall, expected):
    (result,) = take(document(row("BM_Sign/threads:4", wall, cpu_time=24, threads=4), **context))
    assert (microseconds([result])[0] or result.status) == expected


def test_cycles_are_a_result_with_the_interval_of_their_own_deviation(take):
    repetitions = [row("BM_Sign", 10, CYCLES=count) for count in (29_000, 30_000, 31_000)]
    statistics = [
        statistic("BM_Sign", "mean", 10, CYCLES=30_000),
        statistic("BM_Sign", "stddev", 0, CYCLES=1000),
    ]
    (_, whole), (_, summed) = take(document(*repetitions, *statistics)), take(document(*statistics))
    assert (whole.metric, whole.counter, whole.value, whole.n) == ("cycles", "pmu", 30_000, 3)
    assert (summed.value, summed.n, summed.ci_high) == (30_000, 0, approx(whole.ci_high))


@pytest.mark.parametrize(
    ("rows", "statuses"),
    [
        ([row("BM_A", 10, CYCLES=3e9)], ["ok", "invalid"]),
        ([row("BM_A", 10, CYCLES=0)], ["ok", "invalid"]),
        ([row("BM_A/threads:2", 10, CYCLES=3e4)], ["ok", "skipped"]),
        ([row("BM_A", 10, iterations=0)], ["invalid"]),
        ([row("BM_A", 10), row("BM_A", 12), statistic("BM_A", "mean", 15, count=2)], ["invalid"]),
        ([statistic("BM_A", "mean", 15), statistic("BM_A", "max", 12)], ["invalid"]),
    ],
)
def test_a_contradiction_gives_no_number(take, rows, statuses):
    assert [r.status for r in take(document(*rows))] == statuses


def test_two_machines_of_one_name_are_two_platforms(take):
    caches = [[{"level": 3, "size": size * 2**20}] for size in (18, 32)]
    platforms = [
        take(document(row("BM_A", 1), host_name="ci", num_cpus=8, caches=c))[0].platform for c in caches
    ]
    assert platforms == ["ci (8 CPUs, 18 MiB L3)", "ci (8 CPUs, 32 MiB L3)"]


def test_csv_has_repetitions_statistics_errors_and_cycles(take):
    results = take(
        f"""2026-03-02T09:00:00+00:00
Run on (4 X 3000 MHz CPU s)
Load Average: 0.10, 0.20, 0.30
{HEADER},"CYCLES"
"BM_MlKem768_Encaps",900,19,19,us,,,,,,57000
"BM_MlKem768_Encaps",900,21,21,us,,,,,,63000
"BM_MlKem768_Encaps_mean",2,20,20,us,,,,,,60000
"BM_MlKem768_Encaps_cv",2,0.07,0.07,,,,,,,0.07
"BM_MlKem768_Encaps_p99",2,21,21,us,,,,,,63000
"BM_MlKem768_Encaps_BigO",,20,20,(1),,,,,,
"BM_MlKem768_Encaps_bad",,,,,,,,true,"no key, again"
"BM_Avx",,,,,,,,false,"no AVX"
Finished, with status 0
"""
    )
    assert [(r.operation, r.metric, r.status, r.value, r.n) for r in results] == [
        ("encaps", "time", "ok", approx(20e-6), 2),
        ("encaps", "cycles", "ok", 60_000, 2),
        ("Encaps_bad", "time", "failed", None, 0),
        ("run", "time", "skipped", None, 0),
    ]
    assert results[0].platform == "4 CPUs"


def test_rows_of_one_name_in_csv_are_repetitions_only_above_their_mean(take):
    lines = [
        "A,900,10,10,us",
        "A,900,30,30,us",
        "A,800,50,50,us",
        "A,800,52,52,us",
        "A_mean,2,51,51,us",
        "A_cv,2,0,0,",
    ]
    assert microseconds(take("\n".join([HEADER, *(f"{line},,,,," for line in lines)]))) == [10, 30, 51]


@pytest.mark.parametrize(("last", "has_interval"), [("A_cv,5,0.1,0.1,,,,,,", True), ("", False)])
def test_old_csv_does_not_say_how_many_repetitions_a_mean_has(take, last, has_interval):
    (result,) = take(f"{HEADER}\nA_mean,5,10,10,us,,,,,\nA_stddev,5,1,1,us,,,,,\n{last}")
    assert (result.ci_low is not None) == has_interval


def test_csv_names_the_line_of_a_bad_number(take):
    with pytest.raises(InputError, match=r'line 2: in "real_time", "1x" is not a number'):
        take(f"{HEADER}\nA,5,1x,10,us,,,,,")


def test_the_reported_files(take, shared):
    files = shared / "faults/files"
    assert microseconds(take(files / "gbench-same-name.json")) == [10, 20, 30]
    assert microseconds(take(files / "gbench-threads-1.8.json")) == [20, 20]
    subjects = [r.subject for r in take(files / "gbench-hybrid-names.json")]
    assert subjects == ["p256_mlkem768", "MLDSA65_Ed25519", "Kyber768_90s", "Falcon_512_padded"]
    real = take(shared / "real/itzmeanjan-ml-kem-x86.json")
    assert {r.status for r in real} == {"ok"}
    decaps = [r.value for r in real if (r.subject, r.operation) == ("ML-KEM-512", "decaps")]
    assert decaps == approx([19.056e-6, 85_872], rel=1e-4)
