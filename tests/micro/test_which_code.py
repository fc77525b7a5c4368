"""The check that a variant runs the code that it is named for."""

import shutil
import subprocess
from dataclasses import replace

import pytest

from pqlab.builds import implementations, platform, spec, toolchain
from pqlab.builds.implementations import ExpectedCode
from pqlab.builds.toolchain import Variant
from pqlab.conformance import exchange
from pqlab.microbench import hits, instructions, symbols, which_code
from pqlab.microbench.hits import Hit
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.which_code import Sighting

X86 = {variant.name: variant for variant in toolchain.VARIANTS["x86_64"]}
TUNED = {"avx2": "_avx2$", "avx512": "_avx512$"}

# No KEM at all. Its keygen spends its first half in an exported function, and its second in a static one.
HALVES = """
#define SPIN for (volatile long i = 0; i < 30000000; i++) {}
__attribute__((noinline)) void first_half(void) { SPIN }
__attribute__((noinline)) static void second_half(void) { SPIN }
int crypto_kem_keypair(char* pk, char* sk) { first_half(); second_half(); return 0; }
int crypto_kem_enc(char* ct, char* ss, const char* pk) { return 0; }
int crypto_kem_dec(char* ss, const char* ct, const char* sk) { return 0; }
"""


def look(implementation, **changes):
    with implementation.driver:
        _, specimen = exchange.fresh(implementation, "test")
    return which_code.look(implementation, replace(implementation.expected_code, **changes), specimen)


@pytest.mark.parametrize("library", ["liboqs:avx2", "pqclean:avx2"])
@pytest.mark.parametrize("algorithm", ["ML-KEM-768", "ML-DSA-65", "Falcon-512"])
def test_tuned_code_is_seen_to_run(built, library, algorithm):
    check = look(built(library)[algorithm]).check
    assert check.verdict == "pass" and check.detail.startswith("it ran its avx2 code, such as ")


def test_a_silent_fallback_to_c_makes_the_results_invalid(pqlab, query, pqclean_copy):
    scheme = pqclean_copy("tree") / "crypto_kem/ml-kem-512"
    shutil.rmtree(scheme / "avx2")
    shutil.copytree(scheme / "clean", scheme / "avx2")
    shutil.rmtree(scheme.parents[1] / "common/keccak4x")
    done = pqlab("bench", "ML-KEM-512", "--build", "pqclean:avx2@tree", "--cflags=-O1", "--count", 4)
    assert done.returncode == 1, done.stdout + done.stderr
    results = query("SELECT * FROM results")
    assert {(r["status"], r["value"], r["evidence"]) for r in results} == {("invalid", None, "none")}
    assert results[0]["reason"].startswith("failed which-code: none of its avx2 functions ran in ")
    assert query("SELECT verdict FROM checks WHERE name = 'kat'") == [{"verdict": "pass"}]


def test_faster_code_than_the_variant_names_fails(built):
    check = look(built("liboqs:avx2")["ML-KEM-768"], variant=X86["portable"]).check
    assert check.verdict == "fail" and check.detail.startswith("it ran avx2 code, such as ")


def test_a_library_file_is_held_to_the_instructions_that_it_claims(built):
    claim = {"variant": X86["avx2"], "functions": {}, "is_claimed": True}
    assert look(built("liboqs:avx2")["ML-KEM-768"], **claim).check.verdict == "pass"
    # The C library's memcpy has AVX2 or AVX-512, and must not count.
    check = look(built("liboqs:portable")["ML-KEM-768"], **claim).check
    assert check.verdict == "fail" and "says avx2, but no AVX2 instruction ran" in check.detail


def test_a_long_operation_in_a_stripped_shared_library_is_sampled_to_its_end(tmp_path):
    compile_ = ["gcc", "-shared", "-fPIC", "-O1", "-s", "-xc", "-", "-o", tmp_path / "libacme.so"]
    subprocess.run(compile_, input=HALVES, text=True, check=True)
    (tmp_path / "acme.toml").write_text(
        'api = "nist"\nvariants = ["avx2"]\nshared_libraries = ["libacme.so"]\n'
        '[[algorithm]]\nname = "ML-KEM-512"\n'
    )
    [acme] = implementations.resolve(
        spec.parse(f"{tmp_path}/acme.toml"), platform.local(), ["ML-KEM-512"]
    ).values()
    assert acme.expected_code.is_claimed
    with acme.driver:
        reply = acme.driver.ask("sample", algorithm="ML-KEM-512", operation="keygen", samples=50)
    seen = [hit for hit in hits.read(reply, acme, acme.build.executable) if hit.file == "libacme.so"]
    assert sum(hit.samples for hit in seen) <= 200 * reply["operations"]
    assert {hit.function for hit in seen} - {"crypto_kem_keypair"} == {"first_half", None}


def test_a_library_that_chooses_its_code_has_its_widest_instructions_recorded(built):
    checked = CheckedImplementation.of(built("openssl")["AES-256-GCM"])
    assert checked.code.widest["encrypt"] in ("SSE", "128-bit AVX", "AVX2", "AVX-512")
    assert "its widest vector instructions were" in checked.conformance.summary.detail


def test_a_build_that_a_gate_takes_from_the_cache_is_not_asked_for_samples(built):
    checked = CheckedImplementation.of(replace(built("openssl")["X25519"], expected_code=None))
    assert checked.code is None and checked.conformance.failure is None


@pytest.mark.parametrize(
    ("variant", "ran", "lacks", "exceeds"),
    [
        (X86["avx512"], ["ntt_avx2", "ntt_avx512"], False, False),
        (X86["avx512"], ["ntt_avx2"], True, False),
        (X86["avx2"], ["ntt_avx2", "ntt_avx512"], False, True),
        (X86["portable"], ["ntt"], False, False),
        (Variant("default"), ["ntt_avx512"], False, False),
    ],
)
def test_the_rule(variant, ran, lacks, exceeds):
    own = [Hit(name, "", 1, None) for name in ran]
    sighting = Sighting(ExpectedCode(variant, TUNED, is_claimed=False), "x86_64", own)
    assert (bool(sighting.lack), bool(sighting.excess)) == (lacks, exceeds)


@pytest.mark.parametrize(
    ("architecture", "code", "kind"),
    [
        ("x86_64", "c5fdd5c1", "avx2"),  # vpmullw ymm
        ("x86_64", "c4e27d0bc1", "avx2"),  # vpmulhrsw ymm
        ("x86_64", "c5f9efc1", "avx"),  # vpxor xmm
        ("x86_64", "62f17d48d5c1", "avx512"),  # vpmullw zmm
        ("x86_64", "66410fefc0", "sse"),  # pxor
        ("x86_64", "c4e3fbf0c001", None),  # rorx
        ("x86_64", "c5f87790", None),  # vzeroupper
        ("x86_64", "0f110790", None),  # movups
        ("x86_64", "480fafc1", None),  # imul
        ("aarch64", "2000028b209c624e", "neon"),  # add x0; mul v0.8h
        ("aarch64", "c0035fd6209c624e", None),  # ret, before the same
        ("aarch64", "0000c03d", None),  # ldr q0
        ("aarch64", "20006204", "sve"),  # add z0.h
        ("riscv64", "57801002", "rvv"),  # vadd.vv
        ("riscv64", "07500502", "rvv"),  # vle16.v
        ("riscv64", "07300500", None),  # fld
    ],
)
def test_an_instruction_is_told_from_its_bytes(architecture, code, kind):
    assert instructions.kind_of(bytes.fromhex(code), architecture) == kind


def test_addresses_in_assembly_without_sizes_and_in_stripped_code():
    listing = (
        "_f1600x4 t 100 \nf1600x4 t 100 \nlooptop t 120 \nntt T 200 \nlayer3 t 220 \nreduce128_avx t 280 \n"
    )
    table = symbols.parse(listing + "pack T 300 10\ninner t 308 \nlast T 400 10\n")
    named = [table.name_at(address) for address in (0x10, 0x130, 0x230, 0x290, 0x30C, 0x350)]
    assert named == [None, "f1600x4", "ntt", "reduce128_avx", "pack", None]
