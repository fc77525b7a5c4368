"""The table of checks."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckType:
    name: str
    meaning: str  # of a pass
    is_of_build: bool = False  # whether it is a column of the conformance matrix; those are in their order


KEY_CHECK, SIGNATURE_CHECK = "key-check", "signature-check"
# A library that fails these is lax: it is right on every input that is timed. So its timings stand.
TOLERATED = (KEY_CHECK, SIGNATURE_CHECK)

_ROWS = (
    CheckType("platform", "The platform could be reached, and stayed up.", is_of_build=True),
    CheckType("build", "The library has the algorithm, and builds.", is_of_build=True),
    CheckType("kat", "The timed binary reproduces the algorithm's known answers.", is_of_build=True),
    CheckType("acvp", "The timed binary passes NIST's ACVP vectors.", is_of_build=True),
    CheckType("wycheproof", "The timed binary passes Project Wycheproof's cases.", is_of_build=True),
    CheckType(
        "keys",
        "Key pairs that could not be replayed were taken apart: they fit, and have the standard's noise.",
        is_of_build=True,
    ),
    CheckType("reference", "The timed binary agrees with an independent reference.", is_of_build=True),
    CheckType(
        "round-trip",
        "What the timed binary encapsulates or signs, it decapsulates or verifies.",
        is_of_build=True,
    ),
    CheckType(
        "rejection",
        "Altered, misshapen and out-of-range inputs get the standard's behaviour.",
        is_of_build=True,
    ),
    CheckType(
        KEY_CHECK,
        "ML-KEM keys that FIPS 203 says to refuse are refused. A build that fails this is still timed.",
        is_of_build=True,
    ),
    CheckType(
        SIGNATURE_CHECK,
        "ML-DSA's verification has neither of two known faults. A build that fails this is still timed.",
        is_of_build=True,
    ),
    CheckType("interop", "Builds accept each other's keys, ciphertexts and signatures.", is_of_build=True),
    CheckType(
        "timing-leak",
        "A fixed-against-random timing test of decapsulation. To find no leak is no proof.",
        is_of_build=True,
    ),
    CheckType(
        "which-code", "The timed binary was seen to run its variant's code, and none of a faster kind."
    ),
    CheckType("conformance", "The verdict on its build that each timed result carries."),
    CheckType("strict", "No build fails key-check or signature-check, where the run does not allow that."),
    CheckType("not-throttled", "The board was not throttled while it was timed."),
    CheckType("link-counters", "With no tunnel, the link's own counters account for the payload."),
    CheckType("set-ups", "The responder holds each tunnel that was counted as set up."),
    CheckType("algorithms", "Both ends agreed on the ciphers and key exchanges that were asked for."),
    CheckType("sa-counters", "The SAs' counters at both ends account for the payload."),
    CheckType("clear-on-link", "The control: with no tunnel, the capture does see the payload."),
    CheckType("no-clear-text", "A capture on the link shows none of the payload."),
    CheckType("fragmentation", "Nothing was fragmented unnoticed."),
    CheckType("offload", "The kernel confirms the hardware offload that was asked for."),
    CheckType("rekey", "The tunnel survives a forced rekey."),
    CheckType("esp-on-link", "A capture on the link shows that the traffic was inside ESP."),
    CheckType("ppk-used", "Both ends mixed the post-quantum preshared key in."),
    CheckType("vpp-sas", "VPP holds the SAs that the IKE daemon agreed on."),
    CheckType("control-ah", "Each control message of the rekeying protocol was authenticated by AH."),
    CheckType(
        "sas-bounded", "Old SAs were deleted, so that no kernel held more of them than its window needs."
    ),
    CheckType("key-rotated", "After each rotation, the traffic went through SAs that have the new key."),
    CheckType("recovered", "After the interruption, both ends came back into step and pings returned."),
    CheckType("capture-whole", "The capture on the link had room for every packet that it was to keep."),
    CheckType("handshake-captured", "The capture has the whole handshake, so its bytes could be counted."),
    CheckType("cpu-per-byte", "The tunnel's CPU time could be told from that of other programs."),
    CheckType("ppk-rotated", "Each new preshared key was really mixed in."),
)

TABLE = {row.name: row for row in _ROWS}


def of(name: str) -> CheckType:
    return TABLE.get(name) or CheckType(name, "This version of pqlab makes no check of that name.")
