"""Two known faults of ML-DSA's verification, which code from pq-crystals' AVX2 version has until June 2026.

No signature that a sound signer makes meets either. So a library with them fails this check, and is timed.
See https://github.com/pq-crystals/dilithium/issues/113.
"""

import hashlib

from dilithium_py import ml_dsa

from pqlab.builds.driver import Case
from pqlab.vectors.standards import ML_DSA_PUBLIC_BYTES

LONG_Z = "it took a signature whose z is over the bound (FIPS 204, algorithm 8, line 13)"
USE_HINT = "it refused a valid signature that calls UseHint where r0 is 0 (FIPS 204, algorithm 40)"
# The SHA-256 of Wycheproof's three such signatures, which are made for a public key of zeros.
_AT_THE_EDGE_OF_USE_HINT = (
    "5306515480c0f680da054413c248876024870eaccf8032703aaf06105c1a2191",
    "562b30042c7efe31640b66e44499ef55cde56d337ba410fa36041c689a20effc",
    "40fa3e1d236ad388c39ebc7e6896522ac08caf10573e78e2cb4022bd9172a8ea",
)


def known_fault(algorithm: str, case: Case, *, was_accepted: bool) -> str | None:
    """Which of the two explains a wrong verdict on this case, if either does."""
    signature = case.inputs.get("signature")
    if algorithm not in ML_DSA_PUBLIC_BYTES or not isinstance(signature, bytes):
        return None
    if not was_accepted:
        return USE_HINT if hashlib.sha256(signature).hexdigest() in _AT_THE_EDGE_OF_USE_HINT else None
    scheme = getattr(ml_dsa, algorithm.replace("-", "_"))
    try:
        _, z, _ = scheme._unpack_sig(signature)
    except (ValueError, IndexError):  # It is malformed in another way.
        return None
    return LONG_Z if z.check_norm_bound(scheme.gamma_1 - scheme.beta) else None
