"""A failure stays with the build that is wrong, and with no other."""

import json

import pytest

KEM, SIGNATURE = "ML-KEM-768", "ML-DSA-44"


@pytest.fixture
def standing(query):
    def read():
        sql = "SELECT DISTINCT library, status, evidence FROM results WHERE status != 'skipped'"
        return {tuple(row.values()) for row in query(sql)}

    return read


def test_a_failure_of_a_users_vectors_lasts_until_they_pass(
    faulty, faulty_file, nist, pqlab, standing, tmp_path
):
    mine, z = nist("ML-KEM-keyGen"), (b"mine" * 8).hex()
    [case, *_] = next(group for group in mine["testGroups"] if group["parameterSet"] == KEM)["tests"]
    case.update(z=z, dk=case["dk"][: -len(z)] + z)
    (tmp_path / "mine.json").write_text(json.dumps(mine))
    bench = ["bench", KEM, "--build", faulty_file, "--count", 4]
    vectors = ["conform", KEM, "--build", faulty_file, "--vectors", "mine.json", "--allow-lax"]
    assert pqlab(*bench).returncode == 0
    failed = pqlab(*vectors, env={"FAULT": "wrong-for-one-seed"})
    assert failed.returncode == 1 and "pqlab runs retract 2" in failed.stdout
    assert standing() == {("faulty", "invalid", "none")}
    later = pqlab(*bench)
    assert later.returncode == 1 and "failed acvp in run 2" in later.stdout
    assert standing() == {("faulty", "invalid", "none")}
    pqlab("report", "--out", "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "Conformance failed" in page and "passed all" not in page
    assert (
        pqlab("conform", KEM, "--build", faulty_file, "--allow-lax").returncode == 1
    )  # Those are other vectors.
    assert pqlab(*vectors).returncode == 0
    assert standing() == {("faulty", "ok", "full")}


def test_a_failure_to_interoperate_lasts_until_its_run_is_retracted(
    faulty, faulty_file, built, pqlab, standing
):
    built("liboqs")
    both, env = (
        [SIGNATURE, "--build", "liboqs", "--build", faulty_file],
        {"FAULT": "signs-one-context-wrongly"},
    )
    assert pqlab("conform", *both, env=env).returncode == 1
    assert pqlab("bench", *both, "--count", 4, env=env).returncode == 1
    assert standing() == {("faulty", "invalid", "none"), ("liboqs", "ok", "full")}
    for pair in (["liboqs", faulty_file], [faulty_file, "liboqs"]):
        compared = pqlab("compare", *pair, SIGNATURE, "--time-limit", "0.1s", env=env)
        assert compared.returncode == 1 and "failed interop in run 1" in compared.stdout
        assert not any(verdict in compared.stdout for verdict in ("slower", "faster"))
    assert pqlab("runs", "retract", 1).returncode == 0
    assert standing() == {("faulty", "ok", "full"), ("liboqs", "ok", "full")}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("signs-one-context-wrongly", "disagrees with the sender too"),
        ("refuses-one-context", "agrees with the sender)"),
    ],
)
def test_a_witness_says_which_of_two_builds_is_wrong(faulty, faulty_file, check, monkeypatch, fault, words):
    monkeypatch.setenv("FAULT", fault)
    found = check("interop", SIGNATURE, builds=["liboqs", str(faulty_file)])
    [failure] = [one for one in found if one.verdict == "fail"]
    assert failure.library == "faulty" and words in failure.detail
