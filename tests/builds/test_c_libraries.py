"""AWS-LC, wolfSSL and BoringSSL. Each is compiled once, and tried with one algorithm of each kind."""

import functools
import re

import pytest

from pqlab.builds import build, platform, spec, toolchain
from pqlab.builds.implementations import Gap, resolve
from pqlab.builds.libraries.base import Configuration
from pqlab.builds.toolchain import Settings, Variant
from pqlab.conformance import exchange
from pqlab.conformance.tally import Tally
from pqlab.microbench import symbols
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.tasks import tasks_of
from pqlab.model.errors import InputError

LIBRARIES = ("aws-lc", "wolfssl", "boringssl")
IN_ALL = (
    *("ML-KEM-768", "ML-DSA-65", "X25519MLKEM768", "X25519", "ECDH-P384", "ECDSA-P256", "Ed25519"),
    *("RSA-2048", "AES-128-GCM", "ChaCha20-Poly1305"),
)
TRIED = {
    "aws-lc": (*IN_ALL, "SecP256r1MLKEM768", "FFDHE-3072"),
    "wolfssl": (*IN_ALL, "FFDHE-3072", "SLH-DSA-SHAKE-128f"),
    "boringssl": IN_ALL,
}
EACH = [(library, algorithm) for library, names in TRIED.items() for algorithm in names]
X86 = {variant.name: variant for variant in toolchain.VARIANTS["x86_64"]}


@functools.cache
def tuned(library):
    """`avx2` and not the fastest, so that on a CPU with AVX-512 the masking of its features is tested too."""
    return resolve(spec.parse(f"{library}:avx2"), platform.local(), TRIED[library])


@functools.cache
def checked(library, algorithm):
    return CheckedImplementation.of(tuned(library)[algorithm])


def wolfssl_ml_kem(variant, *options):
    parsed = spec.parse(f"wolfssl:{variant}", Settings(options=options))
    return CheckedImplementation.of(resolve(parsed, platform.local(), ["ML-KEM-768"])["ML-KEM-768"])


@pytest.mark.parametrize(("library", "algorithm"), EACH)
def test_it_has_full_evidence_and_runs_its_tuned_code(library, algorithm):
    found = checked(library, algorithm)
    assert found.conformance.failure is None
    assert [check.name for check in found.conformance.checks if check.verdict == "fail"] == []
    assert set(found.conformance.by_operation.values()) == {"full"}
    assert found.code.check.detail.startswith("it ran its avx2 code, such as ")
    assert "neon" not in found.code.check.detail


@pytest.mark.parametrize(("library", "algorithm"), EACH)
def test_its_keys_have_the_bytes_that_openssls_have(built, library, algorithm):
    own, openssl, tally = tuned(library)[algorithm], built("openssl")[algorithm], Tally("interop")
    with own.driver, openssl.driver:
        for maker in (own, openssl):
            _, specimen = exchange.fresh(maker, "test")
            exchange.exchange(tally, own.kind, own, specimen.fields, openssl)
            exchange.exchange(tally, own.kind, openssl, specimen.fields, own)
    assert (tally.passed, tally.failures) == (4, [])


@pytest.mark.parametrize(("library", "algorithm"), EACH)
def test_a_prepared_key_gives_answers_that_the_keys_bytes_confirm(library, algorithm):
    """`prepare` holds each answer to the other half of the algorithm, and raises an error if they differ."""
    implementation = tuned(library)[algorithm]
    tasks = [task for task in tasks_of(implementation) if task.prepared]
    with implementation.driver as driver:
        replies = driver.ask_all([task.prepare(algorithm, seed=1, inputs=2, keys=1) for task in tasks])
    assert len(replies) >= 2


@pytest.mark.parametrize("library", LIBRARIES)
def test_it_has_every_interface_of_ml_dsa(library):
    acvp = [check for check in checked(library, "ML-DSA-65").conformance.checks if check.name == "acvp"]
    assert {check.verdict for check in acvp} == {"pass"} and sum(check.passed for check in acvp) == 205


@pytest.mark.parametrize("library", ["aws-lc", "boringssl"])
def test_the_users_environment_cannot_turn_the_tuned_code_off(monkeypatch, library):
    monkeypatch.setenv("OPENSSL_ia32cap", "0:0")
    found = CheckedImplementation.of(tuned(library)["ML-KEM-768"])
    assert found.code.check.detail.startswith("it ran its avx2 code")


def test_wolfssl_compiled_without_its_assembly_is_not_timed_as_avx2():
    found = wolfssl_ml_kem("avx2", "-UPQLAB_TUNED", "-DWOLFSSL_X86_64_BUILD")  # as without --enable-intelasm
    assert "none of its avx2 functions ran" in found.conformance.failure


def test_portable_wolfssl_runs_c():
    found = wolfssl_ml_kem("portable")
    assert found.conformance.failure is None and not found.code.check.detail.startswith("it ran")


def test_wolfssls_avx512_is_linked_from_the_objects_of_avx2():
    parsed = spec.parse("wolfssl:avx512")
    [variant] = parsed.library.variants([X86["avx512"]])
    made = build.obtain(parsed, "x86_64", variant, ["ML-KEM-768"])
    names = {function.name for function in symbols.read(made.executable, "x86_64").functions}
    assert "mlkem_decapsulate_avx512" in names
    assert "cpuid_select_flags" not in names  # by which `avx2` hides AVX-512 from the library

    avx2 = tuned("wolfssl")["ML-KEM-768"].build
    assert "cpuid_select_flags" in {
        function.name for function in symbols.read(avx2.executable, "x86_64").functions
    }
    assert next(path for path in made.link if path.endswith("wc_mlkem.o")) in avx2.link


@pytest.mark.parametrize("algorithm", [*TRIED["wolfssl"], "Falcon-512"])
def test_the_files_that_wolfssl_compiles_for_one_algorithm_are_enough(tmp_path, algorithm):
    """A build of several algorithms would hide a missing file. This links the calls of one class alone."""
    library, tools = spec.parse("wolfssl").library, toolchain.toolchain_for("x86_64")
    [variant] = library.variants([X86["avx2"]])
    compiled = library.compile(Configuration(tools, variant, Settings(), [algorithm]), tmp_path, tmp_path)
    headers = "".join(path.read_text() for path in library.adapter.parent.glob("*.h"))
    text = compiled.table[0]
    for name in re.findall(r"make_unique<(\w+)>", compiled.table[0]):
        for part in (name, "OnCurve") if name.startswith("Ecd") else (name,):
            text += "".join(re.findall(rf"^class {part} .*?^}};", headers, re.MULTILINE | re.DOTALL))
    calls = {"wolfCrypt_Init", "wc_InitRng", *re.findall(r"\bwc_\w+", text)}
    assert len(calls) > 4
    (tmp_path / "main.c").write_text(
        "int main(void) { return 0; } int pqlab_wolfssl_random(void) { return 0; }"
    )
    kept = [f"-Wl,--undefined={name}" for name in calls]
    toolchain.run(["gcc", "main.c", *compiled.objects, *kept, "-Wl,--gc-sections", "-lm"], tmp_path)


def test_wolfssls_falcon_has_no_known_answers_and_is_held_to_another_library():
    falcon = resolve(spec.parse("wolfssl:avx2"), platform.local(), ["Falcon-512"])["Falcon-512"]
    found = CheckedImplementation.of(falcon).conformance
    assert found.by_operation == {"keygen": "full", "sign": "partial", "verify": "full"}


@pytest.mark.parametrize("library", LIBRARIES)
def test_another_tape_gives_another_rsa_key(library):
    rsa = tuned(library)["RSA-2048"]
    with rsa.driver:
        first, second = (rsa.ask("keygen", random=exchange.arbitrary(label)) for label in "ab")
    assert first.outputs["public_key"] != second.outputs["public_key"]


@pytest.mark.parametrize(
    ("library", "algorithm", "codes"),
    [
        ("aws-lc", "ML-KEM-768", ["avx2", "portable", "neon"]),
        ("aws-lc", "AES-256-GCM", ["avx512", "avx2", "portable", "neon"]),
        ("wolfssl", "X25519MLKEM768", ["avx512", "avx2", "portable", "neon"]),
        ("boringssl", "ML-DSA-65", ["avx2", "portable"]),
        ("boringssl", "SLH-DSA-SHAKE-256f", ["portable"]),
    ],
)
def test_a_variant_is_offered_only_where_the_library_has_such_code(library, algorithm, codes):
    recipe = spec.parse(library).library
    serving = [each for each in recipe.variants(toolchain.EVERY_VARIANT) if algorithm in recipe.offers(each)]
    assert {variant.code for variant in serving} == set(codes)


def test_what_a_library_lacks_is_skipped_with_its_reason():
    gap = resolve(spec.parse("boringssl"), platform.local(), ["ML-KEM-512"])["ML-KEM-512"]
    assert isinstance(gap, Gap) and (gap.status, gap.reason) == ("skipped", "boringssl does not have it")


@pytest.mark.parametrize("library", LIBRARIES)
def test_another_folder_is_refused_as_its_source(tmp_path, library):
    with pytest.raises(InputError, match="this is no source tree of"):
        spec.parse(f"{library}@{tmp_path}")


def test_boringssl_for_risc_v_has_no_debugging_information_to_crash_the_linker(tmp_path):
    """The whole library takes minutes, so this is one small file of it, as its CMake compiles that."""
    wanted = Configuration(toolchain.toolchain_for("riscv64"), Variant("portable"), Settings(), ())
    spec.parse("boringssl").library._configure(wanted, ["-DBUILD_TESTING=OFF"], tmp_path)
    one = "CMakeFiles/crypto.dir/crypto/refcount.cc.o"
    toolchain.run(["ninja", one], tmp_path)
    assert b".debug_info" not in (tmp_path / one).read_bytes()
