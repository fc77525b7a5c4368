"""The `pmu` counter and the `jetson` profile, on an AArch64 kernel where a cycle takes one nanosecond."""

import json
import re

import pytest

from boards import emulated
from pqlab.builds import implementations, spec
from pqlab.config import lab as lab_file
from pqlab.config.lab import Machine
from pqlab.conformance import kat
from pqlab.hosts.ssh import open_machine
from pqlab.microbench import platforms


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    with emulated.boot(tmp_path_factory.mktemp("system")) as settings:
        yield settings


@pytest.fixture(autouse=True)
def lab(system, tmp_path):
    (tmp_path / "lab.toml").write_text(emulated.table("nano", system | {"profile": "jetson", "tune": True}))


def test_a_jetson_is_tuned_and_timed_by_its_own_pmu(pqlab, query, system):
    done = pqlab(
        "bench", "Kyber768", "--build", "pqclean:portable", "--platform", "jetson", "--count", 5, "--json"
    )
    assert done.returncode == 0, done.stderr
    [facts] = [p["facts"] for p in json.loads(done.stdout)["provenance"] if p["scope"] == "platform"]
    assert (facts["cpu"], facts["counter"], facts["power_mode"]) == ("Cortex-A57", "pmu", "pmode:0000")
    assert facts["pmu"].startswith("armv8")
    rows = query("""SELECT c.value AS cycles, t.value AS seconds, c.origin, c.counter, c.evidence
        FROM result c JOIN result t USING (operation)
        WHERE c.metric = 'cycles' AND t.metric = 'time' AND operation IN ('keygen', 'encaps', 'decaps')""")
    assert [(row["origin"], row["counter"], row["evidence"]) for row in rows] == [
        ("emulated", "pmu", "full")
    ] * 3
    for row in rows:
        assert row["seconds"] * 1e9 == pytest.approx(row["cycles"], rel=0.002)
    with open_machine("nano", Machine(**system)) as host:
        calls = host.run(["cat", "/clocks"], timeout=120).text.split()
    assert calls == ["jetson_clocks", "--store", "jetson_clocks", "jetson_clocks", "--restore"]


def test_the_self_test_reads_the_known_cost_on_a_pmu(pqlab):
    done = pqlab("doctor", "--platform", "nano", "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    states = [finding["state"] for finding in json.loads(done.stdout)]
    assert "core cycles (pmu)" in states
    # The chain's branches and the call add 0.4% and a little to its instructions.
    assert re.fullmatch(
        r"passed: pmu reads 0\.[4-7]\d% above the routine's 100,000 cycles \(emulated\)", states[-2]
    )
    assert re.match(r"passed: pmu reads 0\.[0-2]\d% \w+ the routine's time by the clock", states[-1])


def test_its_own_openssl_gives_the_known_answer(tmp_path):
    """Of another architecture than this machine's, with a newer OpenSSL and a newer C library."""
    with platforms.find("nano", lab_file.find(tmp_path / "lab.toml")).reach() as board:
        found = implementations.resolve(spec.parse("openssl@system"), board, ["ML-KEM-768"])["ML-KEM-768"]
        assert isinstance(found, implementations.Implementation), found.reason
        with found.driver:
            tally, _ = kat.check(found, every_record=False)
        own = board.host.run(["sha256sum", "/lib/libcrypto.so.3"], timeout=120).text.split()[0]
    assert tally.passed and not tally.failures
    assert found.build.facts["loaded"]["libcrypto.so.3"] == own
