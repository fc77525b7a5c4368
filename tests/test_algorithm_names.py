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
