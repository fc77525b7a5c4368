"""The real libraries, through the command, the keywords and the report."""

import json
from collections import Counter
from dataclasses import replace

import pytest

from pqlab.config import algorithms
from pqlab.conformance import kat
from pqlab.conformance.verdict import examine
from pqlab.vectors import defaults, versions


@pytest.mark.parametrize(("build", "passed"), [("openssl", 794), ("liboqs", 390), ("pqclean", 390)])
def test_every_default_acvp_case_is_accounted_for(check, build, passed):
    found = check("acvp", "ML-KEM", "ML-DSA", builds=[build])
    counts = Counter()
    for one in found:
        counts[one.verdict] += one.total
        assert one.detail and one.passed == (one.total if one.verdict == "pass" else 0)
    assert counts == {"pass": passed, "skip": 795 - passed}


def test_nists_one_wrong_signature_does_not_verify(built, running):
    openssl, vectors = running(built("openssl")["ML-DSA-44"]), defaults.of("ML-DSA-44", quick=True)[1]
    statuses = {}
    for question in vectors.questions:
        if question.key[0] == 2:
            inputs = {name: question.case.inputs[name] for name in ("message", "encoding")}
            key = bytes.fromhex(vectors.prompt.tests[question.key]["pk"])
            statuses[question.key[1]] = openssl.ask(
                "verify", public_key=key, **inputs, **question.expected
            ).status
    assert statuses == {16: "rejected"} | dict.fromkeys(range(17, 31), "ok")


@pytest.mark.parametrize("algorithm", algorithms.select_all(["classical", "hybrid", "AES", "ChaCha20"]))
def test_the_classical_algorithms_are_held_to_a_reference(built, algorithm):
    verdict = examine(built("openssl")[algorithm])
    assert verdict.summary.detail == "passed round-trip, reference, rejection"


@pytest.mark.parametrize("algorithm", ["Kyber768", "Dilithium3", "Falcon-512"])
def test_every_kat_record_is_checked_before_a_timing(built, algorithm):
    [found] = [c for c in examine(built("liboqs")[algorithm]).checks if c.name == "kat"]
    assert (found.verdict, found.passed, found.total) == ("pass", 100, 100)


def test_a_build_is_named_by_the_version_that_it_matches_whatever_its_source_says(built, running):
    implementation = built("pqclean")["Kyber768"]
    for digests in (implementation.build.kat_digests, {}):
        claiming = replace(implementation, build=replace(implementation.build, kat_digests=digests))
        found, _ = kat.check(running(claiming), every_record=True)
        assert (found.passed, found.failures) == (100, [])
        assert "It matches Kyber768 (the 2023 draft of FIPS 203)" in found.notices[0]


def test_a_sources_changed_digest_of_all_records_is_held_to(built, running):
    implementation = built("liboqs")["Kyber768"]
    digests = {"Kyber768": {"single": versions.published("Kyber768").single, "all": "ab" * 32}}
    changed = replace(implementation, build=replace(implementation.build, kat_digests=digests))
    found, _ = kat.check(running(changed), every_record=True)
    [failure] = found.failures
    assert "all 100 records" in failure and "not abababab" in failure


def test_the_command_prints_the_matrix_and_the_report_has_it(built, pqlab, tmp_path):
    builds = [word for name in ("liboqs", "pqclean", "openssl") if built(name) for word in ("--build", name)]
    done = pqlab("conform", "ml-kem-1024", "Kyber768", *builds, "--scenario", "hybrid", "--allow-lax")
    assert done.returncode == 0, done.stderr
    lines = [line.split() for line in done.stdout.partition("openssl:default, by algorithm")[2].splitlines()]
    assert [
        "ML-KEM-1024",
        "100/100",
        "60/60",
        "560/560",
        "(20",
        "skipped)",
        "1/1",
        "25/25",
        "6/6",
        "4/4",
    ] in lines
    assert ["hybrid", "not", "approved", "approved"] in lines
    assert "Kyber768 (round 3) and Kyber768 (the 2023 draft of FIPS 203) are not meant to" in done.stdout
    assert "not a FIPS validation" in done.stdout
    assert pqlab("report", "--out", "r.html").returncode == 0
    page = (tmp_path / "r.html").read_text()
    assert "3 builds passed all" in page and "openssl:default, by algorithm" in page and "category 5" in page


def test_what_is_named_and_yields_nothing_fails(built, pqlab):
    built("openssl")
    done = pqlab("conform", "Kyber768", "X25519", "--build", "openssl", "--json")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        "pqlab: nothing could be checked of Kyber768.",
    )
    assert json.loads(done.stdout)["policy"]["subjects"][0]["subject"] == "X25519"


def test_the_suite_fails_with_a_faulty_build(built, faulty, faulty_file, pqlab):
    built("openssl")
    settings = ["--set", "ALGORITHMS=ML-KEM-768", "--set", f"BUILDS=openssl, {faulty_file}"]
    done = pqlab("run", "conformance", *settings, env={"FAULT": "no-implicit-rejection"})
    assert done.returncode == 1, done.stderr
    assert "ML-KEM-768, faulty:portable on local: acvp fail" in done.stdout + done.stderr
    assert "Marked Against Policy\n  PASS" in done.stderr
