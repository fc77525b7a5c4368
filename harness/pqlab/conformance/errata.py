"""Published vectors whose expected answers are wrong."""

import hashlib

from pqlab.vectors.questions import Answers

# The SHA-256 of each wrong signature, with that of the right one. By content, so that it holds for any copy.
_SIGNATURES = {
    # ACVP-Server 1.1.0.38, ML-DSA-sigGen-FIPS204, group 2, case 16. OpenSSL 3.6.3 and dilithium-py 1.4.0
    # agree on the right one, and neither verifies NIST's.
    "aade4ae5adb78fb41e4f5a8fa1558b88873b096e0bbbe98e9d72a672c323ace1": (
        "45d47de8ec15baae97292a738c30dad3b6289673f77663137da8bc9724f1080c"
    ),
}
WHY = (
    "NIST's expected signature is itself wrong: it does not verify. The build gave another, the one on which"
    " two independent implementations agree"
)


def corrects(found: Answers, expected: Answers) -> bool:
    """Whether the expected answer is a known mistake, and the one found is the right one."""
    ours, theirs = found.get("signature"), expected.get("signature")
    if not (isinstance(ours, bytes) and isinstance(theirs, bytes)):
        return False
    return _SIGNATURES.get(hashlib.sha256(theirs).hexdigest()) == hashlib.sha256(ours).hexdigest()
