"""IKE with certificates: those that pqlab makes, and a user's own."""

import datetime
import pickle
import re

import pytest
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
)

from pqlab.config import scenario as scenarios
from pqlab.keys import certificates
from pqlab.keys.chains import Chains
from pqlab.measurements import settings
from pqlab.measurements.ike import trials
from pqlab.measurements.tunnels import repeat
from pqlab.model.errors import InputError
from tunnels.test_faults import assert_not_ok
from tunnels.test_secrecy import leaks

OWN = """[layer.certificate]
ca = "ca.pem"
a = { certificate = "a.pem", private_key = "a.key" }
b = { certificate = "b.pem", private_key = "b.key" }
"""


@pytest.fixture
def pki(tmp_path):
    """End A has an intermediate, and a name that would mean something else if it were parsed."""
    root = certificates.issue("root.invalid", algorithm="ECDSA-P256")
    middle = certificates.issue("middle.invalid", root, "ECDSA-P256", is_ca=True)
    ends = {
        "a": certificates.issue("*, O=%any.invalid", middle, "Ed25519"),
        "b": certificates.issue("b.invalid", root, "ECDSA-P256"),
    }
    (tmp_path / "ca.pem").write_bytes(root.public_pem)
    for name, own in ends.items():
        (tmp_path / f"{name}.pem").write_bytes(own.public_pem + (middle.public_pem if name == "a" else b""))
        (tmp_path / f"{name}.key").write_bytes(own.private_pem)
    return {"root": root, "middle": middle, **ends}


def dated(monkeypatch, name, authority, *years, is_ca=False):
    monkeypatch.setattr(certificates, "_VALID", [datetime.datetime(year, 1, 1) for year in years])
    return certificates.issue(name, authority, "ECDSA-P256", is_ca=is_ca)


def test_each_kind_of_chain_is_sent_and_verified(measure, scenario, monkeypatch):
    monkeypatch.setattr(trials, "_BATCH", 3)
    monkeypatch.setattr(trials, "_MOST_SECONDS", 0)
    kinds = {
        "rsa": '"rsa-2048"',
        "ecdsa": '"ECDSA-P256"',
        "ed": '{ algorithm = "Ed25519", intermediates = 2 }',
    }
    paths = [scenario(f"certificate = {value}", name=name) for name, value in kinds.items()]
    measured = measure(*paths, measure="handshake")
    assert {result.status for result in measured.results} == {"ok"}
    for name, scheme, intermediates in [
        ("rsa", "RSA_EMSA", 1),
        ("ecdsa", "ECDSA_WITH", 1),
        ("ed", "ED25519", 2),
    ]:
        log = next(
            r.content for r in measured.records if re.fullmatch(f"{name}/.*-b.log", getattr(r, "name", ""))
        )
        set_ups = len(re.findall(rf"authentication of 'a\.\S+' with {scheme}\S* successful", log.decode()))
        assert set_ups >= 4
        assert log.count(b"received issuer cert") == intermediates * set_ups


def test_each_set_up_of_a_batch_shows_a_certificate_of_its_own(scenario):
    layer = scenarios.load(scenario('certificate = "Ed25519"')).file.layers[0]
    chains = Chains(layer.certificates, ["a.invalid", "b.invalid"])
    assert len(set(chains.peers(20))) == 20
    chains.peers(20)[-1].verify_directly_issued_by(chains.credentials[0].chain[1])


def test_ml_dsa_is_skipped_in_the_daemons_own_words(measure):
    result = measure("hybrid", certificate="ml-dsa-65").one()
    assert_not_ok(result, "skipped", "cannot authenticate with ML-DSA-65", "private key failed")
    assert result.params["certificate"] == "ML-DSA-65"


def test_a_users_files_authenticate_and_their_keys_are_in_no_record(measure, scenario, pki, monkeypatch):
    monkeypatch.setattr(trials, "_BATCH", 3)
    monkeypatch.setattr(trials, "_MOST_SECONDS", 0)
    measured = measure(scenario(OWN), measure="handshake")
    assert (
        "Ed25519+ECDSA-P256 certificates with 1 intermediate"
        in measured.check("algorithms", metric="time").detail
    )
    assert measured.one("responder_time").status == "ok"
    keys = [pki["a"].private_pem, pki["b"].private_pem, pki["a"].key.private_bytes_raw()]
    assert not leaks(keys, {"records": pickle.dumps(measured.records)})
    assert leaks(keys, {"planted": pickle.dumps([measured.records, pki["b"].private_pem])})


def test_a_bundle_is_not_trusted_with_a_users_files(scenario, pki):
    for layer, is_repeated in [(OWN, False), ('certificate = "Ed25519"', True)]:
        (table,) = settings.scenario(scenarios.load(scenario(layer)).resolved())["layer"]
        assert repeat._is_self_contained(table) == is_repeated


@pytest.mark.parametrize("form", ["windows", "utf-16", "der", "reversed", "one file", "traditional"])
def test_files_as_people_save_them(scenario, pki, tmp_path, form):
    clean = scenarios.load(scenario(OWN)).file.layers[0].certificate.credentials()
    b = pki["b"]
    for path in [*tmp_path.glob("*.pem"), *tmp_path.glob("*.key")] if form in ("windows", "utf-16") else []:
        text = f"Bag Attributes\n{path.read_text()}"
        path.write_text(text, encoding="utf-8-sig" if form == "windows" else form, newline="\r\n")
    changes = {
        "der": {
            "b.pem": b.certificate.public_bytes(Encoding.DER),
            "b.key": b.key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption()),
        },
        "reversed": {"a.pem": pki["root"].public_pem + pki["middle"].public_pem + pki["a"].public_pem},
        "one file": dict.fromkeys(["b.pem", "b.key"], b.public_pem + b.private_pem),
        "traditional": {
            "b.key": b.key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        },
    }
    for name, content in changes.get(form, {}).items():
        (tmp_path / name).write_bytes(content)
    found = scenarios.load(scenario(OWN)).file.layers[0].certificate.credentials()
    assert [(c.chain, c.root, c.private_pem) for c in found] == [
        (c.chain, c.root, c.private_pem) for c in clean
    ]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("mismatch", r"b\.key: this key does not match the certificate in .*b\.pem"),
        ("expired", r'b\.pem: the certificate "CN=b.invalid" expired on 2001-01-01'),
        ("future", "is not valid before 2098-01-01"),
        ("expired issuer", '"CN=old.invalid" expired on 2001-01-01'),
        ("other root", r'no root in .*ca\.pem has issued "CN=middle.invalid"'),
        ("no intermediate", r"a\.pem: no root in"),
        ("password", r"b\.key: the key has a password"),
        ("swapped", r"b\.key: it holds no private key"),
        ("cut", r"b\.pem: it holds no certificate"),
        ("absent", r"b\.key: there is no such file"),
    ],
)
def test_unsound_files_are_refused_without_quoting_a_key(
    scenario, pki, tmp_path, monkeypatch, fault, message
):
    b, root = pki["b"], pki["root"]
    old = dated(monkeypatch, "old.invalid", root, 2000, 2001, is_ca=True)
    others = {
        "expired": dated(monkeypatch, "b.invalid", root, 2000, 2001),
        "future": dated(monkeypatch, "b.invalid", root, 2098, 2099),
        "expired issuer": dated(monkeypatch, "b.invalid", old, 2000, 2099),
    }
    locked = b.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(b"word"))
    changes = {
        **{k: {"b.pem": v.public_pem + old.public_pem, "b.key": v.private_pem} for k, v in others.items()},
        "mismatch": {"b.key": root.private_pem},
        "other root": {"ca.pem": certificates.issue("root.invalid").public_pem},
        "no intermediate": {"a.pem": pki["a"].public_pem},
        "password": {"b.key": locked},
        "swapped": {"b.key": b.public_pem},
        "cut": {"b.pem": b.public_pem[:200] + b.private_pem},
    }
    for name, content in changes.get(fault, {}).items():
        (tmp_path / name).write_bytes(content)
    if fault == "absent":
        (tmp_path / "b.key").unlink()
    with pytest.raises(InputError, match=message) as raised:
        scenarios.load(scenario(OWN))
    assert str(raised.value).startswith(str(tmp_path / "mine.toml"))
    assert not leaks([b.private_pem, root.private_pem], {"error": str(raised.value).encode()})


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ('certificate = "RSA-3027"', 'Did you mean "RSA-3072"'),
        ('certificate = "Ed25519"\nauth = "psk"', 'cannot have auth = "psk"'),
        ('certificate = { ca = "ca.pem" }', '"a" is missing'),
        ("certificate = { intermediates = 6 }", "less than 6"),
    ],
)
def test_a_bad_setting(scenario, layer, message):
    with pytest.raises(InputError, match=message):
        scenarios.load(scenario(layer))
