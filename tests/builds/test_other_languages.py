"""Go and libcrux, which their own compilers build."""

import re
from dataclasses import replace

import pytest

from pqlab.builds import implementations, libraries, platform, spec, toolchain
from pqlab.config.library import shipped
from pqlab.conformance import exchange, verdict
from pqlab.conformance.tally import Tally
from pqlab.microbench import selection
from pqlab.microbench.precheck import gap_results
from pqlab.model.errors import InputError, UnavailableError

KEM = "ML-KEM-768"


def resolved(build, *names):
    return implementations.resolve(spec.parse(build), platform.local(), names)


def test_both_are_timed_with_full_evidence_on_the_standards_keys(pqlab, query):
    done = pqlab("bench", KEM, "--build", "go", "--build", "libcrux", "--against", "none", "--count", 2)
    assert done.returncode == 0 and "debug build" not in done.stdout + done.stderr, done.stdout + done.stderr
    costs = query("SELECT * FROM results WHERE metric IN ('cycles', 'time')")
    assert {(r["library"], r["status"], r["evidence"]) for r in costs} == {
        ("go", "ok", "full"),
        ("libcrux", "ok", "full"),
    }
    assert {r["library"] for r in costs if r["operation"] == "decaps-prepared"} == {"go", "libcrux"}
    # From a seed, decapsulation would be other work.
    assert {r["value"] for r in query("SELECT * FROM results WHERE metric = 'secret_key_size'")} == {2400}
    # The driver sees none of Go's memory, and a figure of nearly 0 would be wrong.
    assert {r["library"] for r in query("SELECT * FROM results WHERE metric IN ('stack', 'heap')")} == {
        "libcrux"
    }

    go, libcrux = resolved("go", KEM)[KEM], resolved("libcrux", KEM)[KEM]
    tally = Tally("interop")
    with go.driver, libcrux.driver:
        for owner, peer in ((go, libcrux), (libcrux, go)):
            exchange.exchange(tally, "kem", owner, owner.ask("keygen").outputs, peer)
    assert (tally.passed, tally.failures) == (2, [])


def test_each_of_gos_other_kinds_of_algorithm_passes_its_checks():
    names = ("ML-DSA-44", "X25519MLKEM768", "ECDSA-P256", "Ed25519", "RSA-2048", "ChaCha20-Poly1305")
    for name, found in resolved("go", *names).items():
        with found.driver:
            checked = verdict.run_checks(found, every_record=False, vectors="none")
        assert (name, checked.failure, checked.evidence) == (name, None, "full")


@pytest.mark.parametrize("version", ["1.19.8", "1.26.8"])
def test_an_older_go_says_what_it_lacks(tmp_path, version):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/go").touch()
    (tmp_path / "VERSION").write_text(f"go{version}\n")
    if version == "1.19.8":
        with pytest.raises(InputError, match=r"is Go 1\.19\.8, and pqlab needs 1\.26"):
            spec.parse(f"go@{tmp_path}")
    else:
        assert resolved(f"go@{tmp_path}", "ML-DSA-65")["ML-DSA-65"].reason.endswith("ML-DSA came in 1.27")


@pytest.mark.parametrize(
    ("version", "remedy"), [("1.63.0", "apt-get install cargo-web"), ("1.95.0", "rustup target add aarch64-")]
)
def test_a_rust_that_cannot_build_it_says_what_to_install(tmp_path, monkeypatch, version, remedy):
    parsed, run = spec.parse("libcrux"), toolchain.run

    def stand_in(argv, folder):
        if argv[0] != "rustc":
            return run(argv, folder)
        return f"rustc {version}" if "--version" in argv else str(tmp_path)

    monkeypatch.setattr(toolchain, "run", stand_in)
    board = replace(platform.local(), architecture="aarch64", features=frozenset({"asimd"}))
    gap = implementations.resolve(parsed, board, [KEM])[KEM]
    assert gap.status == "skipped" and remedy in gap.reason
    # That fails a command which names libcrux, and not one which takes every library.
    results = list(gap_results(gap, "cycles", 32))
    assert "libcrux" in selection.select([KEM], ["libcrux"]).fruitless(results)
    assert "libcrux" not in selection.select([KEM], ["all"]).fruitless(results)


def test_all_leaves_go_out_on_a_machine_that_it_is_not_pinned_for(monkeypatch):
    assert "go" in libraries.of_users()
    monkeypatch.setattr("platform.machine", lambda: "riscv64")
    assert {"go", "liboqs"} & set(libraries.of_users()) == {"liboqs"}
    with pytest.raises(UnavailableError, match="go is not pinned for riscv64"):
        spec.parse("go")


def test_every_dependency_of_libcrux_is_locked_and_no_registry_is_named():
    lock = (shipped()["libcrux"] / "glue/dependencies.lock").read_text()
    unlocked = [
        re.search(r'name = "(.*)"', each)[1]
        for each in lock.split("[[package]]")[1:]
        if "checksum" not in each
    ]
    assert unlocked == ["libcrux-ml-dsa", "libcrux-ml-kem", "pqlab-libcrux"] and "://" not in lock
    assert "Apache-2.0" in libraries.descriptions()["libcrux"]
