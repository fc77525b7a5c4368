"""liboqs and PQClean share Falcon's symbols. Linked together they give no error, and one serves both."""

import subprocess

from pqlab.builds import implementations, platform, spec

MARKS = {"liboqs": "OQS_KEM_new", "pqclean": "PQCLEAN_MLKEM768", "openssl": "ossl_ml_kem_"}
TWIN = """
#include <string.h>
#include "api.h"
static int fill(unsigned char *out) { memset(out, MARK, 8); return 0; }
int shared_helper(unsigned char *out) { return fill(out); }
int crypto_kem_keypair(unsigned char *pk, unsigned char *sk) { return shared_helper(pk) | fill(sk); }
int crypto_kem_enc(unsigned char *ct, unsigned char *ss, const unsigned char *pk) { return 1; }
int crypto_kem_dec(unsigned char *ss, const unsigned char *ct, const unsigned char *sk) { return 1; }
"""
TWIN_HEADER = """
enum { CRYPTO_PUBLICKEYBYTES = 8, CRYPTO_SECRETKEYBYTES = 8, CRYPTO_CIPHERTEXTBYTES = 8, CRYPTO_BYTES = 8 };
int crypto_kem_keypair(), crypto_kem_enc(), crypto_kem_dec();
"""


def test_each_executable_holds_one_library_and_loads_no_other(built):
    for library in MARKS:
        executable = built(library)["ML-KEM-768"].build.executable
        symbols = subprocess.run(["nm", executable], capture_output=True, text=True, check=True).stdout
        assert [name for name, mark in MARKS.items() if mark in symbols] == [library]
        assert b"no dynamic section" in subprocess.check_output(["readelf", "-d", executable])


def test_a_fault_in_pqcleans_falcon_shows_in_pqclean_alone(pqlab, query, built, pqclean_copy):
    built("liboqs:portable")
    fault = ("clean/codec.c", "if (x[u] >= 12289) {", "if (x[u] >= 1) {")  # in a function that both have
    tree = pqclean_copy("tree", fault, schemes=["crypto_sign/falcon-512"])
    builds = ["--build", "liboqs:portable", "--build", f"pqclean:portable@{tree}"]
    assert pqlab("bench", "Falcon-512", *builds, "--count", 2).returncode == 1
    found = query("SELECT DISTINCT library, status FROM results WHERE status != 'skipped' ORDER BY library")
    assert found == [{"library": "liboqs", "status": "ok"}, {"library": "pqclean", "status": "invalid"}]


def test_a_library_compiled_for_link_time_optimisation_builds(pqlab):
    done = pqlab("conform", "ML-KEM-512", "--build", "liboqs:portable", "--cflags=-flto")
    assert done.returncode == 0, done.stdout


def test_two_algorithms_with_the_same_symbols_each_run_their_own(tmp_path):
    (tmp_path / "twin.c").write_text(TWIN)
    (tmp_path / "api.h").write_text(TWIN_HEADER)
    table = '[[algorithm]]\nname = "Twin{0}"\nkind = "kem"\nsources = ["twin.c"]\ncflags = ["-DMARK={0}"]\n'
    (tmp_path / "twins.toml").write_text('api = "nist"\n' + table.format(1) + table.format(2))
    here = platform.local()
    one, two = implementations.resolve(
        spec.parse(str(tmp_path / "twins.toml")), here, ["Twin1", "Twin2"]
    ).values()
    assert one.build == two.build
    with one.driver:
        keys = [twin.ask("keygen").outputs["public_key"] for twin in (one, two)]
    assert keys == [b"\1" * 8, b"\2" * 8]
