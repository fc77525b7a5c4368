"""AWS-LC's libcrypto, whose ML-KEM and ML-DSA are mlkem-native and mldsa-native."""

from pathlib import Path

from pqlab.builds.libraries.boringssl_family import (
    ARM_AES,
    CHACHA,
    CLASSICAL_SCHEMES,
    MONTGOMERY,
    BoringsslFamily,
)
from pqlab.builds.libraries.dispatching import assembly
from pqlab.builds.toolchain import Code

_SCHEMES = {
    **{f"ML-KEM-{size}": ("MlKem", f"NID_MLKEM{size}") for size in (512, 768, 1024)},
    **{
        f"ML-DSA-{size}": (
            "MlDsa",
            f"NID_MLDSA{size}",
            f"ml_dsa_{size}_sign_internal",
            f"ml_dsa_{size}_verify_internal",
        )
        for size in (44, 65, 87)
    },
    **CLASSICAL_SCHEMES,
    "FFDHE-3072": ("Ffdhe", "NID_ffdhe3072"),
}
# Its field arithmetic has no vector code. There, `avx2` and `neon` are its assembly for x86 and for Arm.
_CURVE_25519 = assembly(r"^L?(curve25519_x25519|edwards25519_)")
_P256 = assembly(r"^_*ecp_nistz256_(point_add|point_double|mul_mont|sqr_mont)|^L?p256_montjscalarmul")
_P384 = assembly(r"^L?p384_montj|^bignum_mont(mul|sqr)_p384")
_TUNED: dict[str, dict[Code, str]] = {
    "ML-KEM": {"avx2": r"^mlkem_\w+_avx2_asm", "neon": r"^mlkem_\w+_aarch64_asm"},
    "ML-DSA": {"avx2": r"^mldsa_\w+_avx2_asm", "neon": r"^mldsa_\w+_aarch64_asm"},
    **dict.fromkeys(["X25519", "Ed25519"], _CURVE_25519),
    **dict.fromkeys(["ECDH-P256", "ECDSA-P256"], _P256),
    **dict.fromkeys(["ECDH-P384", "ECDSA-P384"], _P384),
    "FFDHE": MONTGOMERY,
    "RSA": {**MONTGOMERY, "avx512": r"^rsaz_amm52\w+_ifma"},
    "AES": {"avx512": r"_avx512$", "avx2": r"^_?aesni_(gcm|ctr32)_", "neon": ARM_AES},
    "ChaCha20": CHACHA,
}


class AwsLc(BoringsslFamily):
    adapter = Path(__file__).with_name("adapter.cc")
    glue = (Path(__file__).with_name("weak_randomness.h"),)
    title = "AWS-LC"
    landmark = "crypto/fipsmodule/ml_dsa/ml_dsa.h"
    schemes = _SCHEMES
    tuned = _TUNED
    # As its Rust crate builds it: from the generated files in its source, which stays as it is.
    cmake_options = (
        "-DDISABLE_GO=ON",
        "-DDISABLE_PERL=ON",
        "-DENABLE_SOURCE_MODIFICATION=OFF",
        "-DBUILD_TOOL=OFF",
        "-DBUILD_LIBSSL=OFF",
    )
    measured_objects = "^(crypto|third_party)/"


LIBRARY = AwsLc
