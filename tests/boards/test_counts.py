"""Instruction counts under the real QEMU."""

import json
import shlex
import shutil
from collections import Counter

import pytest

from pqlab.builds.implementations import resolve
from pqlab.builds.roots import emulator
from pqlab.builds.spec import parse
from pqlab.config.lab import Lab
from pqlab.files import paths
from pqlab.measurements.counts import parts
from pqlab.measurements.counts.tracing import Trace
from pqlab.microbench import platforms

RISCV = ["--platform", "qemu-riscv64"]
# M.-J. O. Saarinen, "PQC Transition in Hardware", AusQRC 2024: Kyber-768's keygen, encaps and decaps.
PUBLISHED = {"portable": ([663_067, 815_357, 1_006_469], 0.02), "rvv": ([546_631, 685_201, 858_508], 0.03)}
PUBLISHED_PERMUTATION = 4_038
CLAIM = """[[claim]]
name = "No slower"
of = { metric = "instructions", operation = "%s" }
against = "baseline"
at_most = 1.001
"""


def counted(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return {(r["variant"], r["operation"], r["metric"]): r for r in json.loads(done.stdout)["results"]}


def test_kyber_has_the_published_counts_and_the_same_ones_again(pqlab):
    command = ["bench", "Kyber768", "--build", "pqclean:portable", "--build", "pqclean:rvv", *RISCV, "--json"]
    first, second = (counted(pqlab(*command, "--keccak-cost", 24, "--seed", seed)) for seed in (1, 2))
    assert {key: row["samples"] for key, row in first.items()} == {
        key: row["samples"] for key, row in second.items()
    }
    for variant, (published, margin) in PUBLISHED.items():
        rows = [first[variant, operation, "instructions"] for operation in ("keygen", "encaps", "decaps")]
        assert [row["value"] for row in rows] == pytest.approx(published, rel=margin)
        assert {(row["origin"], row["counter"], row["evidence"]) for row in rows} == {
            ("emulated", "qemu", "full")
        }
    assert not [metric for _, _, metric in first if "time" in metric or "cycles" in metric]

    keygen = {metric: row for (*key, metric), row in first.items() if key == ["rvv", "keygen"]}
    total, permutations = keygen["instructions"]["value"], keygen["keccak_permutations"]
    assert sum(keygen[f"instructions_{part}"]["value"] for part in parts.PARTS) == total
    assert keygen["instructions_other"]["value"] < total / 10
    each = permutations["details"]["instructions_each"]
    assert each == pytest.approx(PUBLISHED_PERMUTATION, rel=0.01)
    # The matrix's 9 × 3 blocks, 6 of noise, 1 for G, and 9 to hash the public key.
    assert min(permutations["samples"]) == 43
    assert keygen["speedup"]["value"] == pytest.approx(total / (total - permutations["value"] * (each - 24)))
    assert keygen["speedup"]["origin"] == "simulated"
    assert "43.2 × 4,034" in pqlab("show").stdout


def test_planted_instructions_are_counted_to_the_last_and_fail_the_gates(
    pqlab, query, pqclean_copy, tmp_path
):
    def with_nops(number):
        nops = f'__asm__ volatile(".rept {number}\\nnop\\n.endr");\n    fail = PQCLEAN'
        tree = pqclean_copy(f"nops-{number}", ("ml-kem-512/clean/kem.c", "fail = PQCLEAN", nops))
        return f"pqclean:zbb@{tree}"

    base, new = with_nops(1), with_nops(3001)
    before, after = (
        counted(pqlab("bench", "ML-KEM-512", "--build", b, *RISCV, "--json")) for b in (base, new)
    )
    for operation, planted in {"keygen": 0, "encaps": 0, "decaps": 3000}.items():
        samples = (side["zbb", operation, "instructions"]["samples"] for side in (before, after))
        assert {b - a for a, b in zip(*samples, strict=True)} == {planted}

    def gate(operation):
        (tmp_path / "claims.toml").write_text(CLAIM % operation)
        done = pqlab("gate", "claims.toml", "--run", 2, "--baseline", 1)
        return done.returncode, " ".join(done.stdout.split())

    assert gate("encaps")[0] == 0
    status, said = gate("decaps")
    assert (status, "measured again on the same inputs" in said) == (1, True)
    done = pqlab("compare", base, new, *RISCV, "--threshold", "0.1%")
    assert (done.returncode, "_CLEAN_crypto_kem_dec " in done.stdout) == (1, True), done.stdout
    rows = query("SELECT * FROM results WHERE run_id = 3 AND metric = 'ratio'")
    assert [row["value"] > 1 for row in rows] == [False, False, True]
    assert all(row["ci_low"] == row["value"] == row["ci_high"] for row in rows)

    shutil.rmtree(paths.cache() / "builds" / before["zbb", "decaps", "instructions"]["build_id"])
    status, said = gate("decaps")
    assert (status, "both exact" in said) == (1, True)


def test_arm_gets_neon_code(pqlab):
    rows = counted(
        pqlab(
            "bench", "ML-KEM-768", "--build", "pqclean", "--platform", "qemu-aarch64", "--count", 2, "--json"
        )
    )
    keygen = rows["neon", "keygen", "instructions"]
    assert keygen["evidence"] == "full"
    assert keygen["details"]["functions"][0][:2] == ["KeccakF1600_StatePermutex2", "keccak"]
    assert min(rows["neon", "keygen", "keccak_permutations"]["samples"]) >= 43


def test_a_compiler_for_another_machine_is_refused(pqlab):
    done = pqlab("bench", "Kyber768", "--build", "pqclean", *RISCV, "--cc", "gcc")
    assert (done.returncode, "not for riscv64" in done.stderr) == (2, True)


def test_a_qemu_without_plugins_says_so(pqlab, query, tmp_path):
    stripped = tmp_path / "qemu"
    with platforms.find("qemu-riscv64", Lab()).reach() as real:
        command = shlex.join(emulator.command(real.profile.emulator))
    stripped.write_text(f'#!/bin/sh\n[ "$1" = -h ] || exec {command} "$@"\n')
    stripped.chmod(0o755)
    (tmp_path / "bare.toml").write_text(
        f'architecture = "riscv64"\n[emulator]\nprogram = "{stripped}"\ncpu = "rv64"'
    )
    assert pqlab("bench", "Kyber768", "--build", "pqclean", "--platform", "bare.toml").returncode == 1
    [row] = query("SELECT DISTINCT platform, status, reason FROM results")
    assert (row["platform"], row["status"], "--enable-plugins" in row["reason"]) == ("bare", "failed", True)


def test_a_namespace_does_not_make_a_function_keccak():
    assert parts.part_of("PQCLEAN_SPHINCSSHAKE128FSIMPLE_CLEAN_treehashx1") == "other"
    assert parts.part_of("PQCLEAN_MLKEM768_CLEAN_kyber_shake256_prf") == "keccak"


def test_rounds_inlined_in_an_absorbing_loop_count_as_permutations():
    instructions = Counter(KeccakP1600_Permute_24rounds=10_000, KeccakF1600_FastLoop_Absorb=15_300)
    assert parts.permutations(Trace(instructions, Counter(dict.fromkeys(instructions, 2)))) == (5, 25_000)


def test_a_wrapper_of_the_permutation_is_not_a_second_one():
    instructions = Counter(KeccakF1600=80, KeccakF1600_int=6_400)
    assert parts.permutations(Trace(instructions, Counter(dict.fromkeys(instructions, 2)))) == (2, 6_480)


def test_there_is_no_what_if_where_the_permutation_is_not_found():
    instructions = Counter(KeccakF1600_StatePermute=6_000, vendor_keccak_x4=90_000)
    assert parts.permutations(Trace(instructions, Counter(dict.fromkeys(instructions, 1)))) == (0, 0)


@pytest.mark.parametrize("name", ["qemu-aarch64", "qemu-riscv64"])
def test_the_probes_run_on_each_architecture(name):
    """An emulator shows that they assemble and run, and nothing of what they would read on a real core."""
    with platforms.find(name, Lab()).open() as emulated:
        implementation = resolve(parse("pqclean:portable"), emulated, ["Kyber768"])["Kyber768"]
        with implementation.driver as driver:
            assert driver.ask("setup", counter="calibrated")["counter"] == "calibrated"
            survey = driver.ask("survey", milliseconds=1)
    assert min(survey["no_ops"]) > 0 and min(survey["latencies"]) > 0
