import pytest

from pqlab.config import algorithms, proposals, scenario
from pqlab.measurements.conformance import policy


def statuses(marked):
    return tuple(mark.status for mark in marked.marks.values())


def tunnel(*ikes, esp="aes256gcm16", **more):
    return policy.of_scenario(
        "x", {"layer": [{"ike": ike, "esp": esp, "auth": "psk", **more} for ike in ikes]}
    )


@pytest.mark.parametrize(
    ("name", "cnsa2", "ir8547"),
    [
        ("ML-KEM-1024", "approved", "approved"),
        ("ML-KEM-768", "not approved", "approved"),
        ("SLH-DSA-SHAKE-256f", "not approved", "approved"),
        ("Kyber1024", "not approved", "not approved"),
        ("Falcon-1024", "not approved", "not approved"),
        ("RSA-3072", "not approved", "disallowed after 2035"),
        ("ECDH-P256", "not approved", "disallowed after 2035"),
    ],
)
def test_algorithms(name, cnsa2, ir8547):
    assert statuses(policy.of_algorithm(name)) == (cnsa2, ir8547)


def test_every_classical_algorithm_and_key_exchange_has_a_strength():
    exchanges = [
        t.name for t in proposals._TRANSFORMS.values() if t.kind == "exchange" and "KEM" not in t.name
    ]
    for name in [*algorithms.CLASSICAL, *exchanges]:
        assert "-bit strength" in policy.of_algorithm(name).marks["NIST IR 8547"].why, name


@pytest.mark.parametrize(
    ("marked", "ir8547"),
    [
        (tunnel("aes128-sha256-modp1024"), "disallowed"),
        (tunnel("aes128-sha256-modp2048"), "deprecated after 2030"),
        (tunnel("aes128-sha256-modp3072"), "disallowed after 2035"),
        (tunnel("aes128-sha256-ecp256", ppk={"source": "random"}), "disallowed after 2035"),
        (tunnel("aes128-sha256-ecp256-ke1_mlkem768"), "approved"),
        (tunnel("aes128-sha256-ecp256-ke1_mlkem768", auth="certificate"), "disallowed after 2035"),
        (tunnel("aes128-sha256-mlkem768", esp="null-sha256"), "not approved"),
        (tunnel("aes128-sha256-modp1024", "aes128-sha256-mlkem768"), "approved"),
        (tunnel(None), "unknown"),
        (tunnel(), "not approved"),
    ],
)
def test_a_scenario_goes_by_its_best_layers_weakest_part(marked, ir8547):
    assert statuses(marked)[1] == ir8547


def test_the_scenario_cnsa2_lacks_only_its_authentication():
    mark = policy.of_scenario("cnsa2", scenario.load("cnsa2").resolved()).marks["CNSA 2.0"]
    assert mark == policy.Mark("not approved", "authentication: ECDSA-P384, not ML-DSA-87")
