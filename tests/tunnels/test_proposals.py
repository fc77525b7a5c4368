"""Choices of algorithms: what they allow, what was negotiated, and how the result is named."""

import pytest

from pqlab.analysis import matching
from pqlab.config import proposals
from pqlab.config import scenario as scenarios
from pqlab.measurements.conformance import policy
from pqlab.model.errors import InputError
from pqlab.model.words import result_name
from report.made_up import tunnel
from tunnels.test_faults import alter_connections, assert_not_ok

CLASSICAL = "aes256gcm16-prfsha384-x25519"
HYBRID, OPTIONAL = f"{CLASSICAL}-ke1_mlkem768", f"{CLASSICAL}-ke1_mlkem768-ke1_none"
OPTIONAL_ESP = "aes256gcm16-x25519-ke1_mlkem768-ke1_none"


@pytest.mark.parametrize(
    ("offered", "accepted", "agreeable"),
    [
        (OPTIONAL, OPTIONAL, [HYBRID, CLASSICAL]),
        (OPTIONAL, CLASSICAL, [CLASSICAL]),
        (OPTIONAL, HYBRID, [HYBRID]),
        (HYBRID, CLASSICAL, []),
        (f"{CLASSICAL} , {HYBRID}", f"{HYBRID},{CLASSICAL}", [HYBRID, CLASSICAL]),
        (
            "aes128-aes256-sha256-curve25519",
            "aes256-sha2_256-prfsha256-x25519",
            ["aes256-sha2_256-prfsha256-x25519"],
        ),
    ],
)
def test_what_two_ends_can_agree_on_comes_in_the_responders_order(offered, accepted, agreeable):
    assert ["-".join(p.words.values()) for p in proposals.common(offered, accepted, "ike")] == agreeable


@pytest.mark.parametrize(
    ("layer", "ike", "message"),
    [
        (f'responder.ike = "{CLASSICAL}"', HYBRID, 'the responder accepts nothing that "ike" offers'),
        ('responder.esp = "aes999"', HYBRID, 'responder, esp: unknown algorithm "aes999"'),
        ("", "aes256gcm16-prfsha384-x25519-none", "no key exchange"),
        ("", f"{HYBRID},", 'unknown algorithm ""'),
        (
            "",
            CLASSICAL + "".join(f"-ke{n}_{w}" for n in range(1, 8) for w in ("none", "x448", "ecp256")),
            "1,000",
        ),
    ],
)
def test_a_bad_choice(scenario, layer, ike, message):
    with pytest.raises(InputError, match=message):
        scenarios.load(scenario(layer, ike=ike))


def test_a_result_is_named_for_what_was_negotiated(measure, scenario):
    old = f'responder = {{ ike = "{CLASSICAL}", esp = "aes256gcm16-x25519" }}'
    new_peer = scenario("", name="new", ike=f"{HYBRID}, {CLASSICAL}", esp=OPTIONAL_ESP)
    measured = measure(new_peer, scenario(old, name="old", ike=OPTIONAL, esp=OPTIONAL_ESP), measure="rekey")
    assert {r.subject: r.params.get("negotiated", r.reason) for r in measured.results} == {
        "new": "x25519-ke1_mlkem768 with ESP aes256gcm16-x25519-ke1_mlkem768",
        "old": "x25519 with ESP aes256gcm16-x25519",
    }
    assert "mlkem" not in result_name(measured.one("time", subject="old"))


def test_a_choice_outside_the_scenario_is_caught(measure, scenario, monkeypatch):
    alter_connections(monkeypatch, lambda c: c | {"proposals": [f"{CLASSICAL}-ke1_mlkem512"]})
    result = measure(scenario("", ike=OPTIONAL), measure="rekey").one("time")
    assert_not_ok(result, "invalid", "has ML_KEM_512 where ML_KEM_768 was asked for")


def test_a_fallback_is_compared_with_other_scenarios_but_not_with_its_own_past():
    hybrid, fallen = (
        tunnel("mine", params={"negotiated": name}) for name in ("x25519-ke1_mlkem768", "x25519")
    )
    assert hybrid.key.series != fallen.key.series
    ours, classical = (
        tunnel("mine", params=hybrid.params, result_id=1),
        tunnel("classical", params={}, result_id=2),
    )
    assert matching.partners(ours, [classical], ["subject"]) == [classical]


@pytest.mark.parametrize(
    ("layer", "ike", "why"),
    [
        ("", OPTIONAL, "CURVE_25519: quantum-vulnerable"),
        (f'responder.ike = "{HYBRID}"', OPTIONAL, "ML_KEM_768: category 3"),
        ('certificate = "RSA-3072"', HYBRID, "RSA-3072: quantum-vulnerable"),
    ],
)
def test_a_policy_judges_the_weakest_choice_and_the_certificate(scenario, layer, ike, why):
    resolved = scenarios.load(scenario(layer, ike=ike)).resolved()
    assert why in policy.of_scenario("mine", resolved).marks["NIST IR 8547"].why
