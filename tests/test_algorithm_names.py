import pytest

from pqlab.config import algorithms
from pqlab.model.errors import InputError


@pytest.mark.parametrize(
    ("pattern", "meant"),
    [
        ("mlkem768", ["ML-KEM-768"]),
        ("ml-kem", ["ML-KEM-512", "ML-KEM-768", "ML-KEM-1024"]),
        ("KYBER", ["Kyber512", "Kyber768", "Kyber1024"]),
        ("kyber-768", ["Kyber768"]),
        ("falcon*512", ["Falcon-512", "Falcon-padded-512"]),
        ("acme*", ["Acme-1"]),
    ],
)
def test_names_families_and_globs_in_any_case(pattern, meant):
    assert algorithms.select(pattern, ["Acme-1"]) == meant


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(InputError, match='Did you mean "Dilithium3"'):
        algorithms.select("dilitium3")


def test_a_name_that_is_like_none_gets_a_few_and_not_all():
    with pytest.raises(InputError) as raised:
        algorithms.select("qqqq")
    assert str(raised.value).count(" or ") == 2 and len(str(raised.value)) < 200


@pytest.mark.parametrize(
    ("twin", "names"),
    [
        ("X25519", "ML-KEM-512 ML-KEM-768 Kyber768 HQC-192 HQC-3 BIKE-L3 FrodoKEM-976-AES X25519MLKEM768"),
        ("X25519", "Classic-McEliece-348864 Classic-McEliece-460896f"),
        ("ECDH-P256", "SecP256r1MLKEM768"),
        ("ECDH-P384", "ML-KEM-1024 Kyber1024 HQC-256 HQC-5 BIKE-L5 FrodoKEM-1344-SHAKE SecP384r1MLKEM1024"),
        ("ECDH-P384", "Classic-McEliece-6688128 Classic-McEliece-8192128f"),
        ("ECDSA-P256", "ML-DSA-44 ML-DSA-65 Dilithium3 Falcon-512 SLH-DSA-SHA2-192s LMS-SHA256-192-H5-W8"),
        (
            "ECDSA-P384",
            "ML-DSA-87 Dilithium5 Falcon-padded-1024 SLH-DSA-SHAKE-256f SPHINCS+-SHA2-256s-simple",
        ),
        ("ECDSA-P384", "LMS-SHA256-H10-W4 XMSS-SHA2_16_256"),
        (None, "X25519 RSA-4096 ECDSA-P256 AES-256-GCM Acme-1024"),
    ],
)
def test_each_replaces_the_classical_algorithm_of_its_level(twin, names):
    assert {name: algorithms.replaces(name) for name in names.split()} == dict.fromkeys(names.split(), twin)
