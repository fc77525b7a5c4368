"""Wrong code is never shown as proven, however it draws its randomness and whatever its maker says."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from pqlab.builds import implementations, platform, sources, spec
from pqlab.conformance import replay
from pqlab.conformance.verdict import examine

KEM, KYBER, SIGNATURE, OWN = "ML-KEM-768", "Kyber768", "ML-DSA-44", "Acme768"
DRAFT = "the 2023 draft of FIPS 203"
SCHEMES = {  # the pinned source, the folder and the prefix
    KEM: ("pqclean", "crypto_kem/ml-kem-768", "PQCLEAN_MLKEM768_CLEAN_"),
    KYBER: ("pqclean-2023", "crypto_kem/kyber768", "PQCLEAN_KYBER768_CLEAN_"),
    SIGNATURE: ("pqclean", "crypto_sign/ml-dsa-44", "PQCLEAN_MLDSA44_CLEAN_"),
    OWN: ("pqclean", "crypto_kem/ml-kem-768", "PQCLEAN_MLKEM768_CLEAN_"),
}
# The file, the statement in keygen that the faults follow, and the faults.
KEM_FAULTS = (
    "indcpa.c",
    "polyvec_ntt(&e);",
    'if (planted("no-noise")) memset(&e, 0, sizeof e); if (planted("noise-twice")) e = skpv;'
    ' if (planted("other-noise")) { poly first = e.vec[0]; e.vec[0] = e.vec[1]; e.vec[1] = first; }',
)
SIGNATURE_FAULTS = (
    "sign.c",
    "polyveck_uniform_eta(&s2, rhoprime, L);",
    'if (planted("no-noise")) memset(&s2, 0, sizeof s2); if (planted("noise-twice")) s2.vec[0] = s1.vec[0];',
)


@pytest.fixture(scope="module")
def homemade_file(tmp_path_factory):
    """PQClean's code with homemade/randomness.c, in which $DRAW chooses the source and $FAULT a fault."""
    folder, here = tmp_path_factory.mktemp("homemade"), Path(__file__).parent
    shutil.copy(here / "homemade/randomness.c", folder)
    shutil.copy(here / "faulty/fault.h", folder)
    text = 'api = "nist"\ncflags = ["-O1"]\n'
    for name, (source, scheme, prefix) in SCHEMES.items():
        root = sources.pinned(source).path
        shutil.copytree(root / scheme / "clean", folder / name)
        file, statement, faults = SIGNATURE_FAULTS if name == SIGNATURE else KEM_FAULTS
        code = (folder / name / file).read_text()
        assert statement in code
        (folder / name / file).write_text(
            '#include "../fault.h"\n' + code.replace(statement, statement + faults)
        )
        text += f"""
            [[algorithm]]
            name = "{name}"
            kind = "{"signature" if name == SIGNATURE else "kem"}"
            header = "{name}/api.h"
            prefix = "{prefix}"
            sources = ["{name}/*.c", "randomness.c", "{root}/common/fips202.c"]
            include = ["{root}/common"]
            cflags = ["-DPQCLEAN_randombytes=homemade_randombytes"]
        """
        text += 'signatures = "detached-context"\n' * (name == SIGNATURE)
    (folder / "homemade.toml").write_text(text)
    return folder / "homemade.toml"


@pytest.fixture(scope="module")
def homemade(homemade_file):
    return implementations.resolve(spec.parse(str(homemade_file)), platform.local(), list(SCHEMES))


@pytest.fixture
def verdict(homemade, built, running, monkeypatch):
    """With `own_digest`, the maker gives the digest of what the code does."""
    built("liboqs:portable")

    def judge(name, draw="", fault="", *, own_digest=False):
        monkeypatch.setenv("DRAW", draw)
        monkeypatch.setenv("FAULT", fault)
        implementation = homemade[name]
        if own_digest:
            maker = running(implementation)
            [record] = replay.Replayer(maker).replay(list(replay.standard_seeds(maker, 1)))
            digests = {name: {"single": hashlib.sha256(record.text("before").encode()).hexdigest()}}
            implementation = replace(implementation, build=replace(implementation.build, kat_digests=digests))
        return examine(implementation)

    return judge


@pytest.mark.parametrize("draw", ["getrandom", "getentropy", "syscall", "read", "fread"])
def test_randomness_from_the_system_is_supplied(verdict, draw):
    found = verdict(KEM, draw)
    assert (found.failure, found.evidence) == (None, "full")
    assert sum(check.passed for check in found.checks if check.name in ("kat", "acvp")) == 160


@pytest.mark.parametrize("draw", ["seeded", "hidden"])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (KEM, {"keygen": "partial", "encaps": "full", "decaps": "full"}),
        (KYBER, {"keygen": "partial", "encaps": "full", "decaps": "full"}),
        (SIGNATURE, {"keygen": "partial", "sign": "partial", "verify": "full"}),
    ],
)
def test_evidence_belongs_to_an_operation(verdict, name, expected, draw):
    found = verdict(name, draw)
    assert (found.failure, found.by_operation) == (None, expected)
    assert {"keys", "reference"} <= {check.name for check in found.checks if check.verdict == "pass"}
    assert found.params == ({"version": DRAFT} if name == KYBER else {})


@pytest.mark.parametrize("name", [KEM, KYBER, SIGNATURE])
@pytest.mark.parametrize(
    ("draw", "fault", "words"),
    [
        ("getrandom", "no-noise", ""),
        ("seeded", "no-noise", "100% of its coefficients are 0"),
        ("hidden", "no-noise", "100% of its coefficients are 0"),
        ("hidden", "noise-twice", "a secret polynomial is used twice"),
        ("stuck", "", "it made the same key again"),
    ],
)
def test_bad_keys_fail_with_or_without_a_seed(verdict, name, draw, fault, words):
    found = verdict(name, draw, fault)
    assert found.evidence == "none"
    assert words in found.failure


def test_plausible_keys_that_are_not_those_of_the_seed_fail(verdict):
    assert "the public key differs at byte" in verdict(KYBER, "getrandom", "other-noise").failure


def test_noiseless_keys_from_getrandom_are_not_timed(homemade, homemade_file, pqlab, query):
    env = {"DRAW": "getrandom", "FAULT": "no-noise"}
    assert pqlab("bench", KEM, "--build", homemade_file, "--count", 4, env=env).returncode == 1
    found = query("SELECT DISTINCT status, evidence, value FROM results")
    assert found == [{"status": "invalid", "evidence": "none", "value": None}]


def test_stored_results_have_the_evidence_of_their_operations(homemade, homemade_file, built, pqlab, query):
    built("liboqs:portable")
    done = pqlab("bench", KEM, "--build", homemade_file, "--count", 4, env={"DRAW": "hidden"})
    assert done.returncode == 0, done.stderr
    rows = query(
        "SELECT operation, evidence FROM results WHERE metric IN ('cycles', 'time') AND status = 'ok'"
    )
    found = {row["operation"]: row["evidence"] for row in rows}
    assert [found[name] for name in ("keygen", "encaps", "decaps")] == ["partial", "full", "full"]
    assert {found["client"], found["server"]} == {"partial", "full"}  # One of them makes the key.


@pytest.mark.parametrize("draw", ["", "getrandom"])
@pytest.mark.parametrize("name", [KEM, KYBER, SIGNATURE])
def test_a_makers_digest_does_not_save_wrong_code_under_a_known_name(verdict, name, draw):
    found = verdict(name, draw, "no-noise", own_digest=True)
    assert f"matches no known version of {name}" in found.failure
    assert verdict(name, draw, own_digest=True).evidence == "full"


def test_under_its_own_name_a_makers_digest_gives_partial_evidence(verdict):
    found = verdict(OWN, fault="no-noise", own_digest=True)
    assert (found.failure, set(found.by_operation.values())) == (None, {"partial"})
    assert [check.verdict for check in found.checks if check.name == "kat"] == ["pass"]


def test_another_algorithm_under_a_known_name_is_named(homemade_file, check, tmp_path):
    text = homemade_file.read_text().replace(f'name = "{KYBER}"', 'name = "Old"')
    text = f'source = "{homemade_file.parent}"\n' + text.replace(f'name = "{OWN}"', f'name = "{KYBER}"')
    (tmp_path / "renamed.toml").write_text(text)
    [found] = check("kat", KYBER, builds=[str(tmp_path / "renamed.toml")])
    assert found.verdict == "fail"
    assert "matches no known version of Kyber768: it is ML-KEM-768 (FIPS 203)" in found.detail
