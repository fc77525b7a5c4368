"""Options and the user's own files. Nothing is compiled."""

import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding

from pqlab import measurements
from pqlab.measurements.tls import chains, own_files
from pqlab.model.errors import InputError
from tls.pem import key_pem, pem, write


def setups(**options):
    return [str(setup) for setup in measurements.plan("tls", **options).setups]


@pytest.mark.parametrize("groups", [[], ["x25519mlkem768"], ["X25519", "X25519MLKEM768"]])
def test_by_default_it_is_classical_hybrid_and_fully_post_quantum(groups):
    assert setups(groups=groups) == [
        "X25519 with ECDSA-P256, full",
        "X25519MLKEM768 with ECDSA-P256, full",
        "X25519MLKEM768 with ML-DSA-65, full",
    ]


def test_named_groups_and_certificates_are_measured_and_no_others():
    assert setups(groups=["secp256r1", "mlkem768"], certificates="ed25519", handshakes="Resumed") == [
        "ECDH-P256 with Ed25519, resumed",
        "ML-KEM-768 with Ed25519, resumed",
    ]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"groups": ["X25519MLKEM786"]}, 'Did you mean "X25519MLKEM768"'),
        ({"groups": ["Kyber768"]}, "is not a known TLS group"),
        ({"certificates": ["Falcon-512"]}, "is not a known algorithm for a TLS certificate"),
        ({"builds": ["liboqs"]}, "liboqs has no TLS"),
        ({"handshakes": ["resume"]}, 'Did you mean "resumed"'),
        ({"delay": "5ms", "measure": "cost"}, "--delay has no part in measuring cost"),
        ({"server_cores": 2}, "Add --measure capacity"),
        ({"key": "a.pem"}, "--chain"),
    ],
)
def test_a_bad_option_is_refused(options, said):
    with pytest.raises(InputError, match=said):
        measurements.plan("tls", **options)


def test_a_key_in_place_of_its_path_is_not_repeated():
    text = key_pem(chains.generate("Ed25519")).decode()
    with pytest.raises(InputError, match="never its content") as caught:
        measurements.plan("tls", chain="chain.pem", key=text)
    assert text.splitlines()[1] not in str(caught.value)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.decode().encode("utf-16"),
        lambda text: b"Bag Attributes\n    friendlyName: a\n" + text.replace(b"\n", b" \n") + b"\n\n",
    ],
)
def test_files_are_read_as_people_save_them(tmp_path, saved):
    files = write(tmp_path, chains.generate("ML-DSA-44"))
    clean = own_files.load(*files.values())
    for path in files.values():
        path.write_bytes(saved(path.read_bytes()))
    again = own_files.load(*files.values())
    assert (again.sent, again.root, again.key_der) == (clean.sent, clean.root, clean.key_der)


def test_one_file_may_hold_it_all_and_a_root_may_be_der(tmp_path):
    made = chains.generate("ECDSA-P256")
    (tmp_path / "all.pem").write_bytes(key_pem(made) + pem(*made.sent, made.root))
    (tmp_path / "root.der").write_bytes(made.root.public_bytes(Encoding.DER))
    for ca in (None, tmp_path / "root.der"):
        found = own_files.load(tmp_path / "all.pem", None, ca)
        assert (found.name, found.issuers) == (chains.SERVER_NAME, [made.sent[1], made.root])


def self_signed(years, curve=None, usage=x509.OID_SERVER_AUTH):
    """All three files in one."""
    key, name = (
        ec.generate_private_key(curve or ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=a.invalid"),
    )
    validity = (datetime.datetime(year, 1, 1) for year in years)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *validity)
    leaf = builder.add_extension(x509.ExtendedKeyUsage([usage]), critical=False).sign(key, hashes.SHA256())
    content = pem(leaf) + key_pem(chains.Chain(key=key, sent=[leaf], root=leaf, name=None))
    return dict.fromkeys(["chain", "key", "ca"], content)


MINE, OTHER = chains.generate("ECDSA-P256"), chains.generate("ECDSA-P256", for_client=True)
ENCRYPTED = MINE.key.private_bytes(
    Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"secret")
)
FAULTS = {
    "key.pem: this key does not match": {"key": key_pem(OTHER)},
    "key.pem: the key has a password": {"key": ENCRYPTED},
    "key.pem: it holds no private key": {"key": key_pem(MINE)[:90]},
    "chain.pem: .* expired on 2001-01-01": self_signed([2000, 2001]),
    "chain.pem: .* is not valid before 2098": self_signed([2098, 2099]),
    "chain.pem: the leaf's key is ECDSA-P521": self_signed([2000, 2099], ec.SECP521R1()),
    "chain.pem: .* does not allow a TLS server": self_signed([2000, 2099], usage=x509.OID_CLIENT_AUTH),
    "chain.pem: it holds no certificate": {"chain": b""},
    "chain.pem: no root in .*ca.pem": {"ca": pem(OTHER.root)},
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_bad_file_is_refused_by_name(tmp_path, said):
    files = write(tmp_path, MINE)
    for which, content in FAULTS[said].items():
        files[which].write_bytes(content)
    with pytest.raises(InputError, match=said) as caught:
        measurements.plan("tls", **files)
    assert key_pem(MINE).decode().splitlines()[1][-20:] not in str(caught.value)


def test_a_chain_with_no_root_asks_for_one(tmp_path):
    files = write(tmp_path, MINE)
    with pytest.raises(InputError, match="--ca"):
        own_files.load(files["chain"], files["key"], None)
