"""Takes Kyber's, Dilithium's and their standards' keys apart, which needs no seed.

A key with too little noise works as well as any other, so no round trip shows it. The arithmetic is that of
the packages kyber-py and dilithium-py.
"""

import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from dilithium_py import ml_dsa
from kyber_py import ml_kem

from pqlab.builds.driver import Case
from pqlab.builds.implementations import Implementation
from pqlab.config.algorithms import FAMILIES, HYBRIDS, Hybrid
from pqlab.conformance import exchange
from pqlab.conformance.tally import Tally

_KEYS = 8
_SEED = 32  # bytes
_KEM_MODULUS, _KEM_POLYNOMIAL_BYTES = 3329, 384
_CURVE_BYTES = {"X25519": (32, 32), "ECDH-P256": (65, 32), "ECDH-P384": (97, 48)}  # a point, and a scalar
_HYBRID_KEMS = {"ML-KEM-768": ml_kem.ML_KEM_768, "ML-KEM-1024": ml_kem.ML_KEM_1024}
# Pearson's statistic has at most 8 degrees of freedom here. Sound keys pass this once in 10^13 times.
_MOST_CHI_SQUARE = 80


class _MalformedError(Exception):
    """The two halves of a key pair do not fit together."""


@dataclass(frozen=True)
class _Parts:
    noise: Mapping[str, list[list[int]]]  # each secret vector's polynomials
    seeds: Mapping[str, bytes]
    chances: Mapping[int, float]  # of each value of a coefficient


def check(implementation: Implementation) -> Tally:
    """Sound keys vouch for nothing: they may still have been made by some cheaper means."""
    tally = Tally("keys", f"{_KEYS} key pairs, taken apart")
    cases = [Case("keygen", {"random": exchange.arbitrary(f"key {number}")}) for number in range(_KEYS)]
    take_apart, keys = READERS[implementation.algorithm], []
    for number, answer in enumerate(implementation.ask_all(cases), 1):
        if answer.status != "ok":
            tally.judge_refusal(f"key {number}", answer)
            continue
        try:
            parts = take_apart(answer.outputs["public_key"], answer.outputs["secret_key"])
        except _MalformedError as error:
            tally.count(f"key {number}", str(error))
            continue
        if parts:
            keys.append(parts)
            tally.count(f"key {number}", _out_of_range(parts))
        else:
            tally.skipped["its keys are not in the standard's encoding"] += 1
    if keys and not tally.failures:
        tally.count(f"its {len(keys)} keys", _misshapen_noise(keys) or _repetition(keys))
    return tally


def derives_as_the_standard_does(implementation: Implementation) -> bool:
    """Whether the hybrid's ML-KEM key is the one that FIPS 203 makes of bytes that it drew."""
    random, parts = exchange.arbitrary("hybrid key"), HYBRIDS[implementation.algorithm]
    answer = implementation.ask("keygen", random=random)
    public, _ = parts.split(answer.outputs.get("public_key", b""), _CURVE_BYTES[parts.curve][0])
    seeds = (random[start : start + 2 * _SEED] for start in itertools.accumulate(answer.draws, initial=0))
    derive = _HYBRID_KEMS[parts.lattice].key_derive
    return any(len(seed) == 2 * _SEED and derive(seed)[0] == public for seed in seeds)


def _out_of_range(key: _Parts) -> str | None:
    for name, polynomials in key.noise.items():
        if any(value not in key.chances for polynomial in polynomials for value in polynomial):
            return f"its vector {name} has a coefficient outside ±{max(key.chances)}"
    return None


def _misshapen_noise(keys: Sequence[_Parts]) -> str | None:
    chances = keys[0].chances
    for name in keys[0].noise:
        counts = Counter(value for key in keys for polynomial in key.noise[name] for value in polynomial)
        expected = {value: chance * counts.total() for value, chance in chances.items()}
        excess = {value: (counts[value] - count) ** 2 / count for value, count in expected.items()}
        if sum(excess.values()) > _MOST_CHI_SQUARE:
            worst = max(excess, key=excess.__getitem__)
            return (
                f"the vector {name} lacks the standard's noise: {counts[worst] / counts.total():.0%} of its"
                f" coefficients are {worst}, where {chances[worst]:.0%} should be"
            )
    return None


def _repetition(keys: Sequence[_Parts]) -> str | None:
    polynomials = [tuple(one) for key in keys for vector in key.noise.values() for one in vector]
    if len(set(polynomials)) < len(polynomials):
        return "a secret polynomial is used twice"
    seeds = [(name, seed) for key in keys for name, seed in key.seeds.items()]
    uses = Counter(seed for _, seed in seeds)
    return next((f"the seed {name} is used twice" for name, seed in seeds if uses[seed] > 1), None)


def _polynomials(vector: Any, modulus: int) -> list[list[int]]:
    """The coefficients, centred on zero."""
    rows, columns = vector.dim()
    elements = (vector[row, column] for row in range(rows) for column in range(columns))
    return [[(value + modulus // 2) % modulus - modulus // 2 for value in one.coeffs] for one in elements]


def _kem_key(scheme: Any, public: bytes, secret: bytes) -> _Parts | None:
    """FIPS 203, algorithms 13 and 16: t = As + e. Both versions of Kyber have the same keys."""
    size, eta = _KEM_POLYNOMIAL_BYTES * scheme.k, scheme.eta_1
    if (len(public), len(secret)) != (size + _SEED, 2 * size + 3 * _SEED):
        return None
    if secret[size:-_SEED] != public + hashlib.sha3_256(public).digest():
        raise _MalformedError("the secret key does not hold the public key and its hash")
    s, t = (scheme.M.decode_vector(key[:size], scheme.k, 12, is_ntt=True) for key in (secret, public))
    e = t - scheme._generate_matrix_from_seed(public[size:]) @ s
    return _Parts(
        {name: _polynomials(vector.from_ntt(), _KEM_MODULUS) for name, vector in (("s", s), ("e", e))},
        {"rho": public[size:], "z": secret[-_SEED:]},
        {value: math.comb(2 * eta, eta + value) / 4**eta for value in range(-eta, eta + 1)},
    )


def _hybrid_key(parts: Hybrid, public: bytes, secret: bytes) -> _Parts | None:
    point, scalar = _CURVE_BYTES[parts.curve]
    return _kem_key(
        _HYBRID_KEMS[parts.lattice], parts.split(public, point)[0], parts.split(secret, scalar)[0]
    )


def _signing_key(scheme: Any, public: bytes, secret: bytes) -> _Parts | None:
    """FIPS 204, algorithm 6: t = As1 + s2. Round 3's key differs only in its shorter hash tr."""
    hash_bytes = len(secret) - scheme._sk_size() + 2 * _SEED
    if len(public) != scheme._pk_size() or hash_bytes not in (_SEED, 2 * _SEED):
        return None
    seeds, vectors = secret[: 2 * _SEED], secret[2 * _SEED + hash_bytes :]
    if secret[2 * _SEED : 2 * _SEED + hash_bytes] != hashlib.shake_256(public).digest(hash_bytes):
        raise _MalformedError("the secret key does not hold the hash of the public key")
    rho, signing_seed, _, s1, s2, t0 = scheme._unpack_sk(seeds + bytes(2 * _SEED) + vectors)
    high, low = ((scheme._expand_matrix_from_seed(rho) @ s1.to_ntt()).from_ntt() + s2).power_2_round(scheme.d)
    if scheme._pack_pk(rho, high) != public or low.bit_pack_t0() != t0.bit_pack_t0():
        raise _MalformedError("the public key is not As1 + s2")
    values = range(-scheme.eta, scheme.eta + 1)
    return _Parts(
        {"s1": _polynomials(s1, scheme.R.q), "s2": _polynomials(s2, scheme.R.q)},
        {"rho": rho, "K": signing_seed},
        dict.fromkeys(values, 1 / len(values)),
    )


_KEMS = ml_kem.ML_KEM_512, ml_kem.ML_KEM_768, ml_kem.ML_KEM_1024
_SIGNATURES = ml_dsa.ML_DSA_44, ml_dsa.ML_DSA_65, ml_dsa.ML_DSA_87
READERS: dict[str, Callable[[bytes, bytes], _Parts | None]] = {
    name: partial(reader, scheme)
    for reader, schemes, families in (
        (_kem_key, _KEMS, ("ML-KEM", "Kyber")),
        (_signing_key, _SIGNATURES, ("ML-DSA", "Dilithium")),
    )
    for family in families
    for name, scheme in zip(FAMILIES[family], schemes, strict=True)
}
READERS |= {name: partial(_hybrid_key, parts) for name, parts in HYBRIDS.items()}
