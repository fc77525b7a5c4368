"""A library is one folder of micro/libraries, and a build's id is of only what goes into that build."""

import csv
import hashlib
import shutil
import subprocess

import pytest

import pqlab as package
from pqlab.builds import implementations, platform, sources, spec
from pqlab.files import paths

KEM = "ML-KEM-512"
RECIPE = """
from pathlib import Path

from pqlab.builds import toolchain
from pqlab.builds.libraries.base import Compiled, Library
from pqlab.builds.toolchain import Variant


class Toy(Library):
    adapter = Path(__file__).with_name("adapter.cc")
    algorithms = ("ML-KEM-512",)
    own_variants = (Variant("plain"),)

    def compile(self, wanted, scratch, kept):
        flags = ["-O1", *toolchain.SECTION_FLAGS, *wanted.cflags]
        toolchain.run([*wanted.toolchain.cc, *flags, "-c", *sorted(self.root.glob("*.c"))], kept)
        objects = sorted(map(str, kept.glob("*.o")))
        return Compiled(table=[], objects=objects, flags=flags, adapter_flags=[f"-I{self.root}"])


LIBRARY = Toy
"""
ADAPTER = """
#include "fixed_lengths.h"
extern "C" {
#include <api.h>
int PQCLEAN_randombytes(uint8_t* output, size_t length) { return pqlab_randombytes(output, length), 0; }
}
#define KEM(name) PQCLEAN_MLKEM512_CLEAN_crypto_kem_##name

namespace pqlab {
struct Api {
  int Keygen(Io& io) const { return KEM(keypair)(io.public_key.data(), io.secret_key.data()); }
  int Encaps(Io& io) const {
    return KEM(enc)(io.ciphertext.data(), io.shared_secret.data(), io.public_key.data());
  }
  int Decaps(Io& io) const {
    return KEM(dec)(io.shared_secret.data(), io.ciphertext.data(), io.secret_key.data());
  }
  int Sign(Io&, size_t*) const { return -1; }
  int Verify(Io&) const { return -1; }
};

Library OpenLibrary() {
  Library library;
  const Lengths lengths{800, 1632, 768, 32};
  library.algorithms.emplace_back(new FixedLengths("ML-KEM-512", Kind::kKem, lengths, false, Api{}));
  return library;
}
}  // namespace pqlab
"""
CLAIM = """[[claim]]
name = "The toy's keys are the standard's size"
of = { library = "toy-kem", metric = "public_key_size" }
at_most = "%d B"
"""


@pytest.fixture
def with_toy(tmp_path):
    """The environment of an installed pqlab whose only change is one more folder."""
    site = shutil.copytree(package.__path__[0], tmp_path / "site/pqlab")
    for part in ("micro", "tunnels", "platforms", "suites", "reports"):
        shutil.copytree(paths.shipped(part), site / "data" / part, ignore=shutil.ignore_patterns("out"))

    pqclean, release = sources.pinned("pqclean").path, tmp_path / "toy-1.0"
    shutil.copytree(pqclean / "crypto_kem/ml-kem-512/clean", release)
    for name in ("fips202.c", "fips202.h", "randombytes.h", "compat.h"):
        shutil.copy(pqclean / "common" / name, release)
    archive = tmp_path / "toy-1.0.tar"
    subprocess.run(
        ["tar", "--sort=name", "--mtime=@0", "-cf", archive, release.name], cwd=tmp_path, check=True
    )

    folder = site / "data/micro/libraries/toy_kem"
    folder.mkdir()
    (folder / "recipe.py").write_text(RECIPE)
    (folder / "adapter.cc").write_text(ADAPTER)
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    (folder / "source.toml").write_text(
        f'[toy-kem]\nversion = "1.0"\nurl = "{archive.as_uri()}"\nsha256 = "{digest}"\n'
    )
    return {"PYTHONPATH": str(site.parent)}


def test_a_new_folder_shows_everywhere(pqlab, query, with_toy, tmp_path):
    def said(*words, status=0):
        done = pqlab(*words, env=with_toy)
        assert done.returncode == status, done.stdout + done.stderr
        return " ".join(done.stdout.split())

    assert "toy-kem 1.0. Licence: not stated. Variants: plain" in said("list", "builds")
    for _ in range(2):
        assert "toy-kem:plain" in said("bench", KEM, "--build", "toy-kem", "--count", 4)
    costs = query("SELECT DISTINCT library, variant, status, evidence FROM results WHERE metric = 'time'")
    assert [tuple(row.values()) for row in costs] == [("toy-kem", "plain", "ok", "full")]
    assert "toy-kem:plain" in said("show")
    assert "toy-kem:plain" in said("diff", 1, 2)

    for size, status in ((800, 0), (799, 1)):
        (tmp_path / "claims.toml").write_text(CLAIM % size)
        assert "toy-kem:plain" in said("gate", "claims.toml", status=status)

    said("export", "--out", "results.csv")
    with (tmp_path / "results.csv").open() as exported:
        assert {row["library"] for row in csv.DictReader(exported)} == {"toy-kem"}
    said("report", "--out", "report.html")
    assert "toy-kem:plain" in (tmp_path / "report.html").read_text()
    said("publish", "bundle", 1)
    assert "toy-kem:plain" in (tmp_path / "bundle/builds.json").read_text()
    said("verify", "bundle")


@pytest.mark.parametrize(
    ("edited", "is_another_build"),
    [
        ("libraries/openssl/adapter.cc", False),
        ("adapters/nist_api_entry.c", False),
        ("libraries/liboqs/adapter.cc", True),
        ("adapters/fixed_lengths.h", True),
        ("driver/cases.cc", True),
    ],
)
def test_a_build_changes_only_with_what_goes_into_it(built, monkeypatch, tmp_path, edited, is_another_build):
    before = built("liboqs:portable")["ML-KEM-768"].build
    micro = shutil.copytree(paths.shipped("micro"), tmp_path / "micro")
    with (micro / edited).open("a") as file:
        file.write("// an edit\n")
    monkeypatch.setattr(paths, "shipped", lambda folder: tmp_path / folder)
    monkeypatch.setattr("pqlab.builds.build.ADAPTERS", micro / "adapters")
    found = implementations.resolve(spec.parse("liboqs:portable"), platform.local(), before.algorithms)
    after = found["ML-KEM-768"].build
    assert (after.build_id != before.build_id) == is_another_build
    assert after.facts["code_id"] == before.facts["code_id"]  # A failed check stays with the library's code.
