"""A vendor's shared library, measured as it is."""

import hashlib
import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import tomli

from pqlab.builds import build as builds
from pqlab.builds import implementations, loaded, platform, sources, spec
from pqlab.builds.libraries import declarations, starter
from pqlab.config import profile
from pqlab.model.errors import InputError, UnavailableError

KEM = "ML-KEM-512"
FILE = f'api = "nist"\nshared_libraries = ["libacme.so"]\n[[algorithm]]\nname = "{KEM}"\n'
CLAIM = """[[claim]]
name = "No slower"
of = { metric = "cycles", operation = "decaps" }
against = "baseline"
at_most = 1.3
"""
HEADERS = "".join(f"#include <{name}.h>\n" for name in ("dlfcn", "fcntl", "stdio", "string", "unistd"))
# No KEM at all: its public key begins with the bytes that DRAW got.
STAND_IN = """
int crypto_kem_keypair(unsigned char* pk, unsigned char* sk) { DRAW; return 0; }
int crypto_kem_enc(unsigned char* ct, unsigned char* ss, const unsigned char* pk) { return 0; }
int crypto_kem_dec(unsigned char* ss, const unsigned char* ct, const unsigned char* sk) { return 0; }
"""
# The real one, under the NIST API's plain names.
WRAPPER = """
#include "api.h"
#define REAL(name) PQCLEAN_MLKEM512_CLEAN_crypto_kem_##name
#pragma GCC visibility push(default)
int acme_mlkem512_crypto_kem_keypair(uint8_t* pk, uint8_t* sk) { return REAL(keypair)(pk, sk); }
int acme_mlkem512_crypto_kem_enc(uint8_t* c, uint8_t* s, const uint8_t* pk) { return REAL(enc)(c, s, pk); }
int acme_mlkem512_crypto_kem_dec(uint8_t* s, const uint8_t* c, const uint8_t* sk) {
  int status = REAL(dec)(s, c, sk);
  AFTER;
  return status;
}
"""


def shared_object(path, code, *flags):
    """Another file takes its place, as in an upgrade."""
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    command = ["gcc", "-shared", "-fPIC", "-O1", "-w", "-xc", "-", "-xnone", *flags, "-o", path]
    subprocess.run(command, input=HEADERS + code, text=True, check=True)
    return hashlib.sha256(path.read_bytes()).hexdigest()


def stand_in(path, draw, *flags):
    return shared_object(path, STAND_IN.replace("DRAW", draw), *flags)


def resolved(folder, text=FILE, where=None):
    (folder / "acme.toml").write_text(text)
    return implementations.resolve(spec.parse(str(folder / "acme.toml")), where or platform.local(), [KEM])[
        KEM
    ]


def drawn(implementation):
    with implementation.driver:
        return implementation.ask("keygen", random=b"8 bytes!").outputs["public_key"][:8]


def test_each_launch_has_physical_pages_of_its_own_for_all_its_code(tmp_path):
    """A file's own pages stay the same for hours, and may be slow ones."""

    def copied_share(driver):
        maps = Path(f"/proc/{driver._process.pid}/smaps").read_text()
        code = re.findall(r" (r.xp) [^\n]*/([^/\n]+)\nSize: +(\d+).*?Anonymous: +(\d+)", maps, re.DOTALL)
        assert {access for access, *_ in code} == {"r-xp"}
        return {name: int(copied) / int(size) for _, name, size, copied in code}

    stand_in(tmp_path / "libacme.so", "memset(pk, 7, 8)")
    implementation = resolved(tmp_path)
    with implementation.driver as driver:
        driver.describe()
        before = copied_share(driver)
        driver.ask("setup")
        after = copied_share(driver)
        assert drawn(implementation) == bytes([7] * 8)
    assert {"libacme.so", implementation.build.executable.name} <= set(after)
    assert max(before.values()) < 1 and set(after.values()) == {1}


@pytest.fixture
def release(tmp_path):
    """Makes libacme.so of PQClean's code, with its own hidden randombytes, which asks the kernel."""
    root = sources.pinned("pqclean").path
    clean, scratch = root / "crypto_kem/ml-kem-512/clean", tmp_path / "objects"
    scratch.mkdir()
    files = [*clean.glob("*.c"), root / "common/fips202.c", root / "common/randombytes.c"]
    flags = ["-fPIC", "-O1", "-fvisibility=hidden", f"-I{root / 'common'}", f"-I{clean}"]
    subprocess.run(["gcc", *flags, "-c", *files], cwd=scratch, check=True)
    linking = [*flags, *sorted(scratch.iterdir()), "-s", "-Wl,-soname,libacme.so.1,-z,now"]
    return lambda after="": shared_object(tmp_path / "libacme.so", WRAPPER.replace("AFTER", after), *linking)


def test_from_its_symbols_to_a_gate(pqlab, query, release, tmp_path):
    def night(expected_status=0):
        done = pqlab("bench", KEM, "--build", "acme-so.toml", "--count", 20, "--label", "n")
        assert done.returncode == expected_status, done.stdout + done.stderr
        latest = "run_id = (SELECT max(run_id) FROM runs) AND metric = 'cycles' AND operation = 'decaps'"
        return query(f"SELECT * FROM results WHERE {latest}")[0]

    good = release()
    refused = pqlab("bench", KEM, "--build", "libacme.so")
    assert refused.returncode == 2 and "Save these lines as acme-so.toml" in refused.stderr
    text = refused.stderr[refused.stderr.index("api = ") :]
    assert len(text.splitlines()) < 10
    (tmp_path / "acme-so.toml").write_text(text)
    first = night()
    assert (first["status"], first["evidence"]) == ("ok", "full")
    assert builds.cached(first["build_id"]).facts["loaded"]["libacme.so.1"] == good

    # The old file is gone, and the gate times it again from the cache's copy, which cleaning spares.
    release("for (volatile int i = 0; i < 1000000; i++) {}")
    assert night()["build_id"] != first["build_id"]
    (tmp_path / "claim.toml").write_text(CLAIM)
    gate = pqlab("gate", "claim.toml")
    said = " ".join(gate.stdout.split())
    assert gate.returncode == 1 and "slower than in run 1" in said and f"libacme.so.1 from {good[:7]}" in said
    assert [r["value"] > 1.3 for r in query("SELECT * FROM results WHERE metric = 'ratio'")] == [True]
    spared = [file for folder in builds.parts(first["build_id"]) for file in folder.glob("libacme.so.1")]
    assert [hashlib.sha256(file.read_bytes()).hexdigest() for file in spared] == [good]

    release("s[0] ^= 1")
    assert night(1)["status"] == "invalid"
    assert query("SELECT status FROM results WHERE result_id = ?", first["result_id"]) == [{"status": "ok"}]


@pytest.mark.parametrize(
    ("draw", "flags"),
    [
        ("randombytes(pk, 8ul)", []),
        ("getentropy(pk, 8ul)", ["-fno-plt"]),
        ('int file = open("/dev/urandom", O_RDONLY); read(file, pk, 8); close(file)', ["-Wl,-z,now"]),
    ],
)
def test_its_randomness_is_answered(tmp_path, draw, flags):
    stand_in(tmp_path / "libacme.so", draw, *flags)
    assert drawn(resolved(tmp_path)) == b"8 bytes!"


def test_a_library_that_it_needs_is_kept_with_it(tmp_path, monkeypatch):
    def core(folder, text):
        return shared_object(
            tmp_path / folder / "libcore.so", f'void fill(char* p) {{ strcpy(p, "{text}"); }}'
        )

    old_hash = core("lib", "old core")
    stand_in(tmp_path / "libacme.so", "fill(pk)", f"-L{tmp_path}/lib", "-lcore", "-Wl,-rpath,$ORIGIN/lib")
    old = resolved(tmp_path)
    core("lib", "new core")
    core("other", "not ours")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "other"))
    new = resolved(tmp_path)
    assert (drawn(old), drawn(new)) == (b"old core", b"new core")
    assert old.build.facts["loaded"]["libcore.so"] == old_hash and "libc.so.6" in old.build.facts["loaded"]
    assert old.build.facts["code_id"] != new.build.facts["code_id"]

    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "other/libcore.so"))
    assert "loads a different libcore.so on" in resolved(tmp_path).reason
    monkeypatch.delenv("LD_PRELOAD")
    monkeypatch.delenv("LD_LIBRARY_PATH")
    (tmp_path / "lib/libcore.so").unlink()
    gap = resolved(tmp_path)
    assert gap.status == "failed" and "libacme.so needs libcore.so" in gap.reason


def test_a_file_that_it_opens_by_itself_is_part_of_the_build(tmp_path):
    shared_object(tmp_path / "plugin.so", "int version = 1;")
    stand_in(tmp_path / "libacme.so", f'dlopen("{tmp_path}/plugin.so", RTLD_NOW)')
    before = resolved(tmp_path).build
    loaded.require_unchanged(before, platform.local())
    second = shared_object(tmp_path / "plugin.so", "int version = 2;")
    after = resolved(tmp_path).build
    assert after.build_id != before.build_id and after.facts["loaded"]["plugin.so"] == second
    with pytest.raises(UnavailableError, match=r"no longer loads the same plugin\.so"):
        loaded.require_unchanged(before, platform.local())


def test_linker_flags_and_the_source_system_name_the_same_file(tmp_path, monkeypatch):
    digest = stand_in(tmp_path / "lib/libacme.so", "randombytes(pk, 8ul)")
    flags = 'ldflags = ["-L lib", "-lacme", "-lm", "-Wl,-z,now"]'
    linked = resolved(tmp_path, FILE.replace('shared_libraries = ["libacme.so"]', flags)).build
    assert linked.shared_libraries == {"libacme.so": digest} and "-Wl,-z,now" in linked.link
    gap = resolved(tmp_path, f'source = "system"\n{FILE}')
    assert (gap.status, gap.reason) == ("skipped", "local has no libacme.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "lib"))
    assert resolved(tmp_path, f'source = "system"\n{FILE}').build.shared_libraries == {"libacme.so": digest}


def test_a_platform_that_cannot_load_it_skips_it(tmp_path):
    stand_in(tmp_path / "libacme.so", "")
    other = resolved(tmp_path, where=replace(platform.local(), architecture="riscv64"))
    assert other.status == "skipped" and f"libacme.so is for {os.uname().machine}" in other.reason
    emulator = replace(platform.local(), profile=profile.load(profile.shipped()["qemu-aarch64"]))
    assert "is an emulator" in resolved(tmp_path, where=emulator).reason


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILE + 'prefix = "acme_"', "libacme.so has no function acme_crypto_kem_keypair"),
        (FILE.replace(KEM, "Dilithium2"), "does not tell pqlab the lengths"),
        (FILE.replace("libacme.so", "acme.toml"), "this is not a shared library"),
        (FILE.replace("libacme.so", "cut.so"), "cut.so: this is not a shared library, or it is damaged"),
        (FILE.replace('"libacme.so"', '"libacme.so", "twin.so"'), "both define crypto_kem_dec"),
        (FILE + 'functions = ["a", "b", "c"]\nprefix = "x"', 'takes no "prefix"'),
        ('ldflags = ["-lnot-there"]\n' + FILE, 'ldflags: there is no library for "-lnot-there"'),
        ('api = "liboqs"\nsource = "system"', "cannot take liboqs from the system"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    stand_in(tmp_path / "libacme.so", "")
    (tmp_path / "twin.so").write_bytes((tmp_path / "libacme.so").read_bytes())
    (tmp_path / "cut.so").write_bytes((tmp_path / "libacme.so").read_bytes()[:100])
    with pytest.raises(InputError, match=message):
        resolved(tmp_path, text)


def test_the_file_to_start_from_has_each_algorithm_once(tmp_path):
    names = [f"OQS_KEM_ml_kem_1024_{end}" for end in ("keypair", "encaps", "decaps")]
    for prefix in ("a_MLDSA65_", "b_MLDSA65_"):
        names += [f"{prefix}crypto_sign_{end}" for end in ("keypair", "signature_ctx", "verify_ctx")]
    shared_object(tmp_path / "libmany.so", "".join(f"void {name}(void) {{}}" for name in names))
    assert tomli.loads(starter.text(tmp_path / "libmany.so"))["algorithm"] == [
        {"name": "ML-KEM-1024", "functions": names[:3]},
        {"name": "ML-DSA-65", "prefix": "a_MLDSA65_", "signatures": "detached-context"},
    ]


def test_the_lengths_of_the_standards_are_those_of_pqcleans_headers():
    root, held = sources.pinned("pqclean").path, 0
    for name, lengths in declarations.LENGTHS.items():
        for header in root.glob(f"crypto_*/{name.lower().replace('+', '')}/clean/api.h"):
            macros = dict(line.split()[1:3] for line in header.read_text().splitlines() if "BYTES " in line)
            found = {macro.rpartition("CRYPTO_")[2]: value for macro, value in macros.items()}
            output = int(found.get("CIPHERTEXTBYTES", found["BYTES"]))
            assert lengths[:2] == (int(found["PUBLICKEYBYTES"]), int(found["SECRETKEYBYTES"])), name
            assert lengths[2] == output or (name in ("Falcon-512", "Falcon-1024") and lengths[2] > output)
            held += 1
    assert held >= 18
