"""Round 3's Kyber and the draft of 2023 are two algorithms with one name."""

import json
from dataclasses import replace

import pytest

from pqlab.model import comparable
from pqlab.model.records import Result

ROUND_3, DRAFT = "Kyber768 (round 3)", "Kyber768 (the 2023 draft of FIPS 203)"
BUILDS = ("--build", "liboqs", "--build", "pqclean")


@pytest.fixture
def libraries(built):
    built("liboqs")
    built("pqclean")


def test_compare_gives_two_versions_no_ratio(libraries, pqlab, query):
    done = pqlab("compare", "liboqs", "pqclean", "Kyber768")
    assert done.returncode != 0
    assert "two versions are not one algorithm" in " ".join(done.stdout.split())
    assert query("SELECT * FROM results WHERE status = 'ok'") == []


def test_the_version_is_in_each_result_and_in_the_report(libraries, pqlab, query, tmp_path):
    assert pqlab("bench", "Kyber768", *BUILDS, "--count", 4).returncode == 0
    found = {(row["library"], json.loads(row["params"])["version"]) for row in query("SELECT * FROM results")}
    assert found == {("liboqs", "round 3"), ("pqclean", "the 2023 draft of FIPS 203")}
    assert pqlab("report", "--out", "r.html").returncode == 0
    page = (tmp_path / "r.html").read_text()
    assert f"{ROUND_3} from liboqs" in page and DRAFT in page


def test_a_gate_sets_no_version_against_another_but_either_against_ml_kem(libraries, pqlab, tmp_path):
    def gate(of, against):
        claim = (
            f'name = "No slower"\nof = {{ {of}, metric = "stack" }}\nagainst = {{ {against} }}\nat_most = 100'
        )
        (tmp_path / "claims.toml").write_text(f"[[claim]]\n{claim}\n")
        return pqlab("gate", "claims.toml")

    assert pqlab("bench", "Kyber768", "ML-KEM-768", *BUILDS, "--count", 4).returncode == 0
    refused = gate('subject = "Kyber768", library = "pqclean"', 'library = "liboqs"')
    assert refused.returncode == 3 and "two versions are not one algorithm" in " ".join(
        refused.stdout.split()
    )
    for of, against in (("Kyber768", "ML-KEM-768"), ("ML-KEM-768", "Kyber768")):
        done = gate(f'subject = "{of}"', f'subject = "{against}"')
        assert done.returncode == 0, done.stdout


def test_a_library_that_changes_its_version_does_not_pass_as_faster(libraries, pqlab, tmp_path):
    for library in ("liboqs", "pqclean"):
        (tmp_path / "ours.toml").write_text(f'api = "{library}"\n')
        assert pqlab("bench", "Kyber768", "--build", "ours.toml", "--count", 4).returncode == 0
    claim = 'name = "No slower"\nof = { metric = ["cycles", "time"] }\nagainst = "baseline"\nat_most = 100'
    (tmp_path / "claims.toml").write_text(f"[[claim]]\n{claim}\n")
    done = pqlab("gate", "claims.toml")
    assert done.returncode == 3 and "two versions are not one algorithm" in " ".join(done.stdout.split())


def test_conform_names_the_versions(libraries, pqlab):
    rows = [line for line in pqlab("conform", "Kyber768", *BUILDS).stdout.splitlines() if "100/100" in line]
    assert ROUND_3 in rows[0] and DRAFT in rows[1]


def test_results_of_format_1_are_told_apart_by_their_details():
    old = Result(
        **{"kind": "micro", "platform": "local", "subject": "Kyber768", "operation": "keygen"},
        **{"metric": "instructions", "unit": "instructions", "value": 1, "details": {"version": "round 3"}},
    )
    draft = replace(old, details={"version": "the 2023 draft of FIPS 203"})
    assert ROUND_3 in comparable.obstacle(old, draft)
    assert comparable.obstacle(old, replace(old, params=old.details, details={})) is None
    assert comparable.title(replace(old, subject="Falcon-512")) == "Falcon-512"
