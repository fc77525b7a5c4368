"""OpenSSL's variants. `portable` takes minutes to compile, so only its configuration is tested."""

from dataclasses import replace

import pytest

from pqlab.builds import implementations, platform, spec, toolchain
from pqlab.builds.libraries.base import Configuration
from pqlab.builds.toolchain import Settings, Variant
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.model.errors import InputError

TRIED = ("ML-DSA-65", "X25519MLKEM768", "ECDSA-P256", "RSA-2048", "AES-256-GCM", "ChaCha20-Poly1305")


@pytest.mark.parametrize("algorithm", TRIED)
def test_avx2_is_the_usual_libcrypto_with_avx512_hidden(built, algorithm):
    own = implementations.resolve(spec.parse("openssl:avx2"), platform.local(), TRIED)[algorithm]
    found = CheckedImplementation.of(own)
    assert found.conformance.failure is None
    assert found.code.check.detail.startswith("it ran its avx2 code, such as ")
    assert "AVX-512" not in found.code.widest.values()
    [archive] = (word for word in own.build.link if word.endswith("libcrypto.a"))
    usual = built("openssl")[algorithm].build
    assert archive in usual.link and usual.variant == "default"


def test_assembly_under_the_name_portable_is_caught(built):
    own = built("openssl")["X25519"]
    misnamed = replace(own, expected_code=replace(own.expected_code, variant=Variant("portable")))
    assert "it ran avx2 code, such as " in CheckedImplementation.of(misnamed).conformance.failure


@pytest.mark.parametrize("name", ["openssl", "openssl@system"])
def test_the_users_environment_cannot_turn_the_assembly_off(built, monkeypatch, name):
    own = implementations.resolve(spec.parse(name), platform.local(), ["ChaCha20-Poly1305"])
    monkeypatch.setenv("OPENSSL_ia32cap", "0:0")
    assert CheckedImplementation.of(own["ChaCha20-Poly1305"]).code.widest["encrypt"] in ("AVX2", "AVX-512")


def test_portable_is_configured_without_assembly(monkeypatch, tmp_path):
    library, tools = spec.parse("openssl").library, toolchain.toolchain_for("x86_64")
    monkeypatch.setenv("PQLAB_CACHE", str(tmp_path))

    def stop(argv, folder):
        raise InterruptedError(*argv)

    monkeypatch.setattr(toolchain, "run", stop)
    for name in ("default", "portable"):
        with pytest.raises(InterruptedError) as configuring:
            library.libcrypto(Configuration(tools, Variant(name), Settings(), ()))
        assert ("no-asm" in configuring.value.args) == (name == "portable")


@pytest.mark.parametrize(
    ("architecture", "names"),
    [
        ("x86_64", ["default", "avx2", "portable"]),
        ("aarch64", ["default", "portable"]),
        ("riscv64", ["default", "portable"]),
    ],
)
def test_default_comes_first_and_avx2_is_only_for_x86(architecture, names):
    variants = spec.parse("openssl").library.variants(toolchain.VARIANTS[architecture])
    assert [variant.name for variant in variants] == names


def test_an_installed_one_has_no_other_variant():
    with pytest.raises(InputError, match="variant of openssl"):
        spec.parse("openssl:portable@system")
