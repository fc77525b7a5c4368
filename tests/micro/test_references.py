"""Which build a cost is set against."""

from types import SimpleNamespace

from pqlab.measurements.timing.references import References


def made(algorithm, library, variant="avx2", kind="kem"):
    build = SimpleNamespace(library=library, source=None, variant=variant)
    return SimpleNamespace(algorithm=algorithm, kind=kind, build=build)


def test_the_twin_comes_from_the_same_library_or_else_from_the_first_that_has_it():
    curves = [made("X25519", "openssl"), made("X25519", "wolfssl", "portable"), made("X25519", "wolfssl")]
    every = [*curves, made("ECDH-P384", "openssl"), made("ECDSA-P256", "wolfssl", kind="signature")]
    assert References().of(made("ML-KEM-768", "wolfssl"), every) == [curves[2]]
    assert References().of(made("ML-KEM-768", "wolfssl", "avx512"), every) == [curves[1]]
    assert References().of(made("ML-KEM-768", "liboqs"), every) == [curves[0]]
    assert References().of(made("ML-KEM-1024", "wolfssl"), every) == [every[3]]
    assert References(["X25519", "ECDSA-P256"]).of(made("ML-KEM-1024", "wolfssl"), every) == [curves[2]]
    assert References([]).of(made("ML-KEM-768", "wolfssl"), every) == References().of(curves[0], every) == []
