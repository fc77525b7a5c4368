"""BoringSSL's libcrypto: its cryptographic module, and the few files around it that the adapter calls."""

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
    **{f"ML-KEM-{size}": (f"MlKem<MlKem{size}>",) for size in (768, 1024)},
    **{f"ML-DSA-{size}": (f"MlDsa<MlDsa{size}>",) for size in (44, 65, 87)},
    "SLH-DSA-SHA2-128s": ("SlhDsa<SlhDsaSha2>",),
    "SLH-DSA-SHAKE-256f": ("SlhDsa<SlhDsaShake>",),
    **CLASSICAL_SCHEMES,
}
# Its lattice arithmetic is plain C++, and only Keccak has tuned code. On Arm, every build has that.
_KECCAK: dict[Code, str] = {"avx2": r"keccak_\w+_x4"}
_TUNED: dict[str, dict[Code, str]] = {
    "ML-KEM": _KECCAK,
    "ML-DSA": _KECCAK,
    "SLH-DSA-SHA2-128s": assembly(r"^sha256_block_data_order_(hw|avx|ssse3)"),
    **{name: {"avx2": r"25519\w*_adx"} for name in ("X25519", "Ed25519")},
    **dict.fromkeys(["ECDH-P256", "ECDSA-P256"], assembly(r"^_*ecp_nistz256_(point_|mul_mont|sqr_mont)")),
    **dict.fromkeys(["ECDH-P384", "ECDSA-P384", "RSA"], MONTGOMERY),
    "AES": {"avx512": r"_avx512$", "avx2": r"^_?aesni_(gcm|ctr32)_|_vaes_avx2$", "neon": ARM_AES},
    "ChaCha20": CHACHA,
}
# Of about 240 files of C++, which would take several minutes.
_AROUND_THE_MODULE = (
    "bn/bn_asn1 bn/convert bytestring/cbb bytestring/cbs chacha/chacha cipher/e_chacha20poly1305 "
    "cpu_aarch64_linux cpu_intel crypto curve25519/curve25519 curve25519/curve25519_64_adx ecdh/ecdh "
    "ecdsa/ecdsa_asn1 engine/engine err/err ex_data mem mldsa/mldsa mlkem/mlkem poly1305/poly1305 "
    "poly1305/poly1305_vec rand/fork_detect rand/rand refcount rsa/rsa_asn1 sha/sha256 sha/sha512 "
    "slhdsa/slhdsa stack/stack thread_pthread"
)


class Boringssl(BoringsslFamily):
    adapter = Path(__file__).with_name("adapter.cc")
    glue = (Path(__file__).with_name("weak_randomness.h"),)
    title = "BoringSSL"
    landmark = "include/openssl/mldsa.h"
    schemes = _SCHEMES
    hybrids = ("X25519MLKEM768",)
    tuned = _TUNED
    cmake_options = ()
    measured_objects = (
        rf"/bcm\.cc|(linux|adx_\w+)\.S|\.dir/crypto/({_AROUND_THE_MODULE.replace(' ', '|')})\.cc"
    )


LIBRARY = Boringssl
