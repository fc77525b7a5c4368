"""A vendor's code, measured with no change to pqlab."""

import subprocess
from pathlib import Path

import pytest

from pqlab.builds import implementations, platform, sources, spec
from pqlab.model.errors import InputError

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "docs/examples/vendor.toml"
KEM = 'api = "nist"\n[[algorithm]]\nname = "ML-KEM-512"\n'


def costs(query):
    return query("SELECT * FROM results WHERE metric IN ('cycles', 'time') AND operation != 'server'")


def test_the_worked_example_passes_its_known_answers_and_is_measured(pqlab, query):
    done = pqlab("bench", "ML-KEM-768", "ML-DSA-44", "--build", EXAMPLE, "--count", 4)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {(r["library"], r["subject"], r["status"], r["evidence"]) for r in costs(query)} == {
        ("vendor", "ML-KEM-768", "ok", "full"),
        ("vendor", "ML-DSA-44", "ok", "full"),
    }


def test_a_static_library_with_only_its_header(pqlab, query, pqclean_copy, tmp_path):
    tree = pqclean_copy("tree")
    clean, sent = tree / "crypto_kem/ml-kem-512/clean", tmp_path / "sent"
    sent.mkdir()
    compile_ = ["gcc", "-O1", f"-I{tree / 'common'}", "-c", *clean.glob("*.c"), tree / "common/fips202.c"]
    subprocess.run(compile_, cwd=tmp_path, check=True)
    subprocess.run(["ar", "rcs", sent / "libacme.a", *tmp_path.glob("*.o")], check=True)
    (clean / "api.h").rename(sent / "api.h")
    (sent / "acme.toml").write_text(KEM + 'prefix = "PQCLEAN_MLKEM512_CLEAN_"\nstatic_libraries = ["*.a"]\n')
    done = pqlab("bench", "ML-KEM-512", "--build", "sent/acme.toml", "--count", 4)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {(r["library"], r["status"], r["evidence"]) for r in costs(query)} == {("acme", "ok", "full")}


def test_an_openssl_provider_with_an_algorithm_of_its_own(pqlab, query, built, tmp_path):
    build = built("openssl")["ML-KEM-768"].build
    libcrypto = next(Path(part) for part in build.link if part.endswith("libcrypto.a"))
    includes = [f"-I{folder / 'include'}" for folder in (libcrypto.parent, sources.pinned("openssl").path)]
    compile_ = ["gcc", "-shared", "-fPIC", *includes, HERE / "toy_provider.c", "-o", tmp_path / "toy.so"]
    subprocess.run(compile_, check=True)
    (tmp_path / "toy.toml").write_text(
        'api = "openssl-provider"\nmodule = "toy.so"\nproperties = "provider=toy"\n'
        '[[algorithm]]\nname = "Toy"\nkind = "kem"\n[[algorithm]]\nname = "ML-KEM-768"\n'
    )
    done = pqlab("bench", "toy", "ML-KEM-768", "--build", "toy.toml", "--count", 4)
    # The provider has no ML-KEM, and OpenSSL's own must not be measured in its name.
    assert {(r["subject"], r["status"], r["evidence"]) for r in costs(query)} == {
        ("Toy", "ok", "partial"),
        ("ML-KEM-768", "skipped", "none"),
    }, done.stdout + done.stderr
    assert [r["value"] for r in query("SELECT * FROM results WHERE metric = 'ciphertext_size'")] == [24]
    toy = implementations.resolve(spec.parse(str(tmp_path / "toy.toml")), platform.local(), ["Toy"])["Toy"]
    with toy.driver:  # Its keygen calls getentropy().
        assert toy.ask("keygen", random=b"k" * 24).outputs["public_key"] == b"k" * 24


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KEM + 'source = ["x.c"]', 'acme.toml, algorithm 1: unknown key "source". Did you mean "sources"'),
        (KEM + 'sources = ["src/*.c"]', '"api.h" matches nothing'),
        (KEM.replace("nist", "nsit"), 'unknown api "nsit". Did you mean "nist"'),
        ('api = "nist"', 'needs the key "algorithm"'),
        ('api = "nist"\n[[algorithm]]\nname = "Mine"', "needs a kind"),
        ('api = "liboqs"\nmodule = "x.so"', 'no use for the key "module"'),
        ('api = "liboqs"\nsource = "pinned:liboqz"', 'Did you mean "liboqs"'),
    ],
)
def test_a_bad_library_file_is_explained(tmp_path, text, message):
    (tmp_path / "acme.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        spec.parse(str(tmp_path / "acme.toml"))


def test_code_that_does_not_compile_fails_with_the_compilers_words(pqlab, query, tmp_path):
    (tmp_path / "api.h").write_text("#error no licence key\n")
    (tmp_path / "acme.toml").write_text(KEM)
    assert pqlab("bench", "ML-KEM-512", "--build", "acme.toml").returncode == 1
    assert {(r["status"], "no licence key" in r["reason"]) for r in costs(query)} == {("failed", True)}
