"""A library that takes inputs which the standard refuses fails that check, and its timings stand."""

import json
from dataclasses import replace

import pytest

from conformance import vector_files
from pqlab.builds.implementations import Implementation
from pqlab.conformance import exchange, key_checks
from pqlab.conformance.tally import Tally
from pqlab.conformance.verdict import examine, run_checks

KEM, SIGNATURE = "ML-KEM-768", "ML-DSA-44"


@pytest.mark.parametrize(("fault", "refused"), [("", 0), ("half-a-key-check", 2)])
def test_a_bad_key_that_is_taken_fails_the_check_and_not_the_build(faulty, monkeypatch, fault, refused):
    monkeypatch.setenv("FAULT", fault)
    verdict = examine(faulty[KEM])
    rows = [check for check in verdict.checks if check.verdict == "fail"]
    assert {(check.name, check.cases) for check in rows} == {("key-check", None)}
    assert (rows[-1].passed, rows[-1].total) == (refused, 6)
    assert (verdict.failure, verdict.evidence, verdict.unchecked) == (None, "full", ("encaps", "decaps"))
    assert "fails key-check" in verdict.notices[0].text


def test_a_secret_key_that_is_a_seed_has_no_hash_to_check(built, running):
    openssl, tally = running(built("openssl")[KEM]), Tally("rejection")
    _, specimen = exchange.fresh(openssl, "seed")
    key_checks.check(openssl, {**specimen.fields, "secret_key": bytes(64)}, tally)
    assert [(c.name, c.verdict, c.total) for c in tally.checks(openssl)] == [("key-check", "pass", 4)]


@pytest.mark.parametrize("fault", ["", "no-norm-check"])
def test_a_verifier_with_no_check_of_the_norm_is_marked(faulty, monkeypatch, fault):
    monkeypatch.setenv("FAULT", fault)
    verdict = examine(faulty[SIGNATURE])
    failed = {check.name for check in verdict.checks if check.verdict == "fail"}
    assert (verdict.failure, failed) == (None, {"signature-check"} if fault else set())
    assert verdict.omissions("verify") == ({"norm_check": "left out"} if fault else {})
    assert not verdict.omissions("sign")


def test_a_verifier_that_takes_every_long_signature_is_not_merely_lax(built, running):
    class Forgeable(Implementation):
        def ask_all(self, cases):
            answers = super().ask_all(cases)
            is_long = [case.inputs.get("signature", b"")[32:].startswith(bytes(16), 32) for case in cases]
            is_long = [
                long and any(case.inputs["signature"]) for long, case in zip(is_long, cases, strict=True)
            ]
            return [replace(a, status="ok") if long else a for a, long in zip(answers, is_long, strict=True)]

    forgeable = running(Forgeable(**vars(built("openssl")[SIGNATURE])))
    assert (
        "out of range: it was accepted" in run_checks(forgeable, every_record=False, vectors="none").failure
    )


def test_conform_fails_and_the_timings_stand_marked(built, pqlab, tmp_path):
    built("pqclean"), built("liboqs")
    lax = [KEM, "--build", "pqclean"]
    done = pqlab("conform", *lax)
    assert done.returncode == 1 and "0/120 fail" in done.stdout and "--allow-lax" in done.stdout
    assert "397/397 (64 skipped)" in done.stdout  # Two of its files skip as many cases for one reason.
    assert "runs retract" not in done.stdout
    assert pqlab("conform", *lax, "--allow-lax").returncode == 0
    done = pqlab("bench", *lax, "--build", "liboqs", "--count", 4)
    assert done.returncode == 0 and "less work" in done.stdout, done.stderr
    rows = json.loads(pqlab("show", "--json").stdout)["results"]
    rows = [row for row in rows if row["metric"] in ("cycles", "time") and row["status"] != "skipped"]
    assert {row["status"] for row in rows} == {"ok"}
    marked = {(r["library"], r["operation"]) for r in rows if "key_check" in r["details"]}
    assert marked == {("pqclean", operation) for operation in ("encaps", "decaps", "client", "server")}
    assert pqlab("report", "--out", "r.html").returncode == 0
    page = (tmp_path / "r.html").read_text()
    assert "failed key-check" in page and "less work" in page and "Conformance failed" not in page
    assert "fails" not in next(line for line in pqlab("list", "runs").stdout.splitlines() if "bench" in line)
    done = pqlab("compare", "pqclean", "liboqs", KEM, "--time-limit", "0.1s")
    assert "less work" in done.stdout and "invalid" not in done.stdout, done.stderr


@pytest.mark.parametrize(("allowed", "status"), [([], 0), (["--set", "ALLOW_LAX=False"], 1)])
def test_a_suite_fails_for_it_only_on_request(built, pqlab, allowed, status):
    built("pqclean")
    done = pqlab("run", "conformance", "--set", f"ALGORITHMS={KEM}", "--set", "BUILDS=pqclean", *allowed)
    assert done.returncode == status, done.stderr


def test_a_lax_build_still_shows_a_failure_that_stands(built, pqlab, tmp_path):
    built("pqclean")
    document = vector_files.content("wycheproof-encaps", 1)
    document["testGroups"][0]["tests"][0]["result"] = "invalid"  # Its key is sound, so this is no laxity.
    lax = [vector_files.KEM, "--build", "pqclean", "--allow-lax"]
    assert (
        pqlab("conform", *lax, "--vectors", vector_files.save(tmp_path / "a.json", document)).returncode == 1
    )
    later = pqlab("conform", *lax)
    assert later.returncode == 1 and "failed wycheproof in run 1" in later.stdout
