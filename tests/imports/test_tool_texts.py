"""The text of SUPERCOP, of wolfSSL's benchmark and of Go's."""

import pytest
from pytest import approx

from pqlab.model.errors import InputError

WOLFSSL = """ wolfSSL version {}
wolfCrypt Benchmark (block bytes 1048576, min 1.0 sec each)
{}
Benchmark complete
"""
ENCAPS = "ML-KEM 768    192    encap     80000 ops took 1.000 sec, avg 0.013 ms, 80000.000 ops/sec"
GO = """goos: linux
goarch: arm64
pkg: example.com/kem
cpu: Acme 9000
{}
PASS
ok  \texample.com/kem\t9.000s
"""


def figures(results):
    return [(r.subject, r.operation, r.metric, r.value if r.status == "ok" else r.status) for r in results]


def supercop(primitive, *lines, host="rack1"):
    return "".join(f"20250415 {host} amd64 20260302 {primitive} {line}\n" for line in lines)


def wolfssl(*lines, version="5.8.0"):
    return WOLFSSL.format(version, "\n".join(lines))


def go(*lines):
    return GO.format("\n".join(lines))


def test_supercops_loops_are_one_sample_of_the_measured_implementation(take, caplog):
    results = take(
        supercop(
            "crypto_kem mlkem768/constbranchindex",
            "try a/b ok 90000 1 3000000000 crypto_kem/mlkem768/ref gcc",
            "try c fails 90000 1 3000000000 crypto_kem/mlkem768/odd gcc",
            "implementation crypto_kem/mlkem768/avx2 -",
            "ciphertextbytes 1088",
            "cpucycles_implementation amd64-pmc",
            "enc_cycles - 300 900 300 290",
            "enc_randombytes - 32 32 32 32",
            "enc_cycles - 310 +90-5+0+1",
            "enc_cycles - 500 500 499 501",
        )
    )
    assert figures(results) == [
        ("ML-KEM-768", "encaps", "cycles", 310),
        ("ML-KEM-768", "encaps", "ciphertext_size", 1088),
    ]
    first = results[0]
    assert (first.variant, first.counter, first.ci_low, first.platform) == (
        "avx2",
        "pmu",
        None,
        "rack1 (amd64)",
    )
    assert "have no timings: 1." in caplog.text
    assert "left out: try, enc_randombytes." in caplog.text


def test_supercops_sizes_goals_and_hosts_tell_results_apart(take):
    lines = ("cycles 0 70 70 70 70", "cycles 59 80 80 80 80", "open_cycles 59 30 30 30 30")
    text = "".join(
        supercop(f"crypto_sign dilithium2aes/{goal}", *lines, host=host)
        for goal in ("timingleaks", "constbranchindex")
        for host in ("one", "two")
    )
    results = take(text, pool=True)
    assert len(results) == 12
    assert figures(results)[2] == ("dilithium2aes", "verify", "cycles", 30)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["dec_cycles - 900 300 310 320"], ("cycles", "invalid")),
        (["dec_cycles - 0 0 0 0"], ("cycles", "invalid")),
        (["tryfails crypto_kem/kyber512/ref gcc error 111"], ("cycles", "failed")),
        (
            [
                "try c fails 9 1 3 k/k/ref gcc",
                "implementation k/k/ref -",
                "compiler gcc 12",
                "dec_cycles - 5 5 5 5",
            ],
            ("cycles", "invalid"),
        ),
        (
            ["cpucycles_persecond 1000", "cpucycles_implementation arm64-vct", "dec_cycles - 5 5 5 5"],
            ("time", 0.005),
        ),
    ],
)
def test_supercop_gives_no_cycles_that_it_did_not_count(take, lines, expected):
    assert [each[2:] for each in figures(take(supercop("crypto_kem kyber512", *lines)))] == [expected]


def test_a_cut_line_of_supercop_is_refused(take):
    with pytest.raises(InputError, match=r"line 2: .* Is the file cut"):
        take(supercop("crypto_kem kyber512", "enc_cycles - 500 500 499 501", "dec_cycles - 5"))


@pytest.mark.parametrize(
    ("name", "subject", "operation"),
    [
        ("ML-KEM 1024   256  key gen", "ML-KEM-1024", "keygen"),
        ("KYBER512    128    decap", "Kyber512", "decaps"),
        ("ML-DSA    65     sign", "ML-DSA-65", "sign"),
        ("FALCON     5   verify", "Falcon-1024", "verify"),
        ("SLH-DSA-SHAKE-F   192 sign-pre", "SLH-DSA-SHAKE-192f", "sign-pre"),
        ("EFRODOKEM 640  AES   128    encap", "EFRODOKEM 640 AES-128", "encaps"),
        ("ECDHE [      SECP256R1]   256    agree", "ECDH-P256", "derive"),
        ("ECDSA [      SECP256K1]   256     sign", "ECDSA-SECP256K1", "sign"),
        ("CURVE  25519    agree", "X25519", "derive"),
        ("RSA     2048   public   SW", "RSA-2048", "public"),
        ("scrypt    17", "scrypt-17", "run"),
    ],
)
def test_wolfssls_names(take, name, subject, operation):
    results = take(f"{name}   3000 ops took 1.001 sec, avg 0.334 ms, 2997.003 ops/sec")
    assert figures(results) == [(subject, operation, "time", approx(1 / 2997.003))]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([f"{ENCAPS}, 3000000000 cycles    37500.0 Cycles/op"], [37_500, approx(12.5e-6)]),
        ([f"{ENCAPS}, 3000000000 cycles    17500.0 Cycles/op"], ["invalid", approx(12.5e-6)]),
        ([f"{ENCAPS}, 80000 cycles    1.0 Cycles/op"], ["invalid", approx(12.5e-6)]),
        (
            ["Clock frequency: 1000000000 Hz", f"{ENCAPS}, 1000000000 cycles 12500.0 Cycles/op"],
            ["skipped", approx(12.5e-6)],
        ),
        ([ENCAPS.replace("0.013", "0.130")], ["invalid"]),
        ([ENCAPS.replace("80000 ops", "40000 ops")], ["invalid"]),
        ([ENCAPS, "Benchmark ML-KEM 768  encap 192 failed: -173"], ["failed"]),
    ],
)
def test_wolfssl_is_held_against_itself(take, lines, expected):
    assert [r.value or r.status for r in take(wolfssl(*lines))] == expected


@pytest.mark.parametrize(
    ("version", "unit", "size"),
    [("5.8.0", "MiB", 2**20), ("5.8.0", "MB", 1e6), ("4.8.1", "MB", 2**20), ("4.8.1", "mB", 1e6)],
)
def test_wolfssls_megabytes(take, version, unit, size):
    results = take(
        wolfssl(f"AES-256-GCM-dec   500 {unit} took 1.000 seconds,  500.000 {unit}/s", version=version)
    )
    assert figures(results) == [("AES-256-GCM", "decrypt", "time_per_byte", approx(1 / 500 / size, abs=0))]
    assert results[0].params == {"message_bytes": 2**20}


def test_wolfssls_csv_has_rows_in_other_units_than_its_header(take):
    text = wolfssl(
        "Algorithm,MB/s,Cycles per byte,",
        "SHA-256,1000.000000,2.861023,",
        "Algorithm,key size,operation,avg ms,ops/sec,",
        "ML-KEM 768 ,192,encap,0.013,80000.000,",
        "PBKDF2,200.000000,14648.437500,",
    )
    times = [each for each in figures(take(f"{text}sda,5.0,7.0,\n")) if each[2] != "cycles_per_byte"]
    assert times == [
        ("SHA-256", "run", "time_per_byte", approx(1 / 1000 / 2**20, abs=0)),
        ("ML-KEM-768", "encaps", "time", approx(12.5e-6)),
        ("PBKDF2", "run", "time_per_byte", approx(1 / 200 / 1024)),
    ]
    assert [r.status for r in take("Algorithm,MB/s,\nSHA-256,100.25,\n")] == ["skipped"]


def test_wolfssls_machine_parseable_csv(take):
    header = '"asym",Algorithm,key size,operation,avg ms,ops/sec,ops,secs,cycles,cycles/op,'
    text = f"{header}\nasym,ML-DSA,44,sign,0.250,4000.000,4000,1.000000,3000000000,750000.000000\n"
    assert [r.value for r in take(text)] == [750_000, approx(250e-6)]


def test_wolfssl_names_what_it_leaves_out_but_not_the_log_around_it(take, caplog):
    assert len(take(f"make: done\n{wolfssl(ENCAPS, 'wc_InitRng failed -199', ENCAPS[:50])}real 0m3s\n")) == 1
    assert "left out: 5, 6." in caplog.text


def test_gos_counts_are_samples_and_its_processors_tell_results_apart(take):
    results = take(
        go(
            "BenchmarkMLKEM768/Encaps     \t 1000\t 19000 ns/op\t 64 B/op",
            "BenchmarkMLKEM768/Encaps     \t 1000\t 21000 ns/op\t 64 B/op",
            "BenchmarkMLKEM768/Encaps-4   \tseeding, 12 of 12",
            "    1000\t 30000 ns/op\t 90000 cycles/op",
        )
    )
    assert [(r.subject, r.operation, r.params, r.value, r.n) for r in results] == [
        ("ML-KEM-768", "encaps", {}, approx(20e-6), 2),
        ("ML-KEM-768", "encaps", {"gomaxprocs": 4}, approx(30e-6), 1),
        ("ML-KEM-768", "encaps", {"gomaxprocs": 4}, 90_000, 1),
    ]
    assert (results[0].library, results[0].platform) == ("example.com/kem", "Acme 9000, linux/arm64")
    assert results[0].details["counters"]["B/op"] == 64


@pytest.mark.parametrize(("suffix", "params"), [("", {}), ("-16", {"gomaxprocs": 16})])
def test_a_parameter_set_is_no_number_of_processors(take, suffix, params):
    results = take(go(*(f"BenchmarkKeyGen/ML-KEM-{size}{suffix} 10 5 ns/op" for size in (512, 768))))
    assert [(r.subject, r.params) for r in results] == [("ML-KEM-512", params), ("ML-KEM-768", params)]


@pytest.mark.parametrize(
    ("lines", "statuses"),
    [
        (
            [
                "BenchmarkA/x-2 \t10\t5 ns/op",
                "BenchmarkA/x-2 \t--- FAIL: BenchmarkA/x-2",
                "--- FAIL: BenchmarkA",
            ],
            ["failed"],
        ),
        (
            ["BenchmarkA", "BenchmarkA-2 \t10\t5 ns/op", "--- FAIL: BenchmarkB", "--- SKIP: BenchmarkC"],
            ["ok", "failed", "skipped"],
        ),
        (["BenchmarkA-2 \tpanic: no key"], ["failed"]),
        (["BenchmarkA-2 \t10\t5 ns/op", "BenchmarkB-2 \t10\t5"], ["ok", "failed"]),
        (["BenchmarkA-2 \t1000\t50000000 ns/op"], ["invalid"]),
        (["BenchmarkA-2 \t10\t5 ns/op\t5000 cycles/op"], ["ok", "invalid"]),
    ],
)
def test_gos_failures_and_contradictions(take, lines, statuses):
    assert [r.status for r in take(go(*lines))] == statuses


def test_gos_packages_and_settings_never_merge(take):
    line = "BenchmarkSign-2 \t10\t{} ns/op"
    text = go("commit: a1", line.format(10), "commit: b2", line.format(20)) + go(line.format(30)).replace(
        "/kem", "/dsa"
    )
    assert [r.value * 1e9 for r in take(text, pool=True)] == approx([10, 20, 30])
