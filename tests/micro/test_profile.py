"""`bench --profile`, and the naming of the functions that gained the time."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from pqlab.analysis import wording
from pqlab.builds.driver import WrongAnswerError
from pqlab.exchange.bundle import recompute
from pqlab.measurements import report
from pqlab.measurements.compare import gains
from pqlab.measurements.compare.paired import WrongSideError
from pqlab.measurements.profiles.split import split
from pqlab.microbench import parts
from pqlab.microbench.tasks import Task
from pqlab.model.errors import PqlabError
from pqlab.runner.session import stored
from report.made_up import micro

SORTED = Counter(KeccakF1600=50, poly_ntt=25, rej_uniform=15, poly_compress=8, memcpy=2)


def test_a_profile_splits_each_operation_and_names_its_functions(pqlab, built, tmp_path):
    built("liboqs")
    done = pqlab("bench", "ML-KEM-768", "--build", "liboqs", "--against", "none", "--count", 2, "--profile")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Share of the time, by part, on local (" in done.stdout and "KeccakP1600" in done.stdout
    records = stored(tmp_path / "results.db", 1)
    for operation in ("keygen", "encaps", "decaps"):
        own = {r.metric: r for r in records.results if r.operation == operation}
        shares = [own[f"share_{part}"] for part in parts.PARTS]
        assert sum(share.number for share in shares) == pytest.approx(1)
        assert all(share.ci_low < share.value < share.ci_high and share.n >= 5 for share in shares)
        assert own["share_named"].details["functions"][0][1] == "keccak"
        # They are from launches that timed nothing.
        assert not {s.pair_id for s in shares[0].samples} & {s.pair_id for s in own["cycles"].samples}
    shares = tuple(result for result in records.results if result.metric.startswith("share_"))
    assert list(recompute.faults(replace(records, results=shares), [])) == []
    assert len([name for name in report.artifacts([records]).figures if name.startswith("profiles-")]) == 3


def missing(samples, flags="-O3"):
    return {
        part: why for part, why in split(samples, {"memcpy"}, "ML-KEM", flags).items() if isinstance(why, str)
    }


def test_no_share_is_given_of_stripped_code():
    assert missing(SORTED) == {}
    found = missing(SORTED + Counter({"(no symbol, in libacme.so)": 25}))
    assert found == dict.fromkeys(parts.PARTS, "20% of the time is in code whose symbols were stripped")


def test_no_share_is_given_of_what_may_have_been_inlined():
    found = missing(SORTED + Counter(encrypt_cpa=20))
    assert set(found) == {"ntt", "sampling", "other"} and "encrypt_cpa" in found["ntt"]
    # With no permutation of its own, Keccak may be in there too.
    assert set(missing(Counter(shake_absorb=5, ntt=20, cbd=5, encrypt_cpa=70))) == set(parts.PARTS)
    assert set(missing(SORTED - Counter(rej_uniform=15))) == {"sampling", "other"}
    assert set(missing(SORTED + Counter(encrypt_cpa=20, basemul_avx2_asm=5))) == {"sampling", "other"}
    # libcrux keeps one permutation apart, and inlines the four-way one into its sampler.
    assert set(missing(SORTED, "-Copt-level=3 -Clto=fat")) == set(parts.PARTS)


def test_other_algorithms_have_only_the_parts_that_they_have():
    hash_based = Counter(KeccakF1600=90, treehash=10)
    assert split(hash_based, (), "SLH-DSA", "") == {"keccak": ["KeccakF1600"], "other": ["treehash"]}
    assert split(Counter(bn_from_montgomery=100), (), "RSA", "") == {}


GO, ANONYMOUS = "crypto/internal/fips140/", "mldsa::(anonymous namespace)::"
NAMES = {
    "keccak": [
        *(
            "KeccakP1600times4_PermuteAll_24rounds",
            "_PQCLEAN_MLDSA65_AVX2_f1600x4",
            "keccak_absorb.constprop.2",
        ),
        *("sha3_keccak4_f1600_alt", "sha3_128_blocksx4_seed_avx2", "keccak_f_x4(unsigned long*)"),
        *(f"{GO}sha3.(*Digest).readGeneric", "libcrux_sha3::generic_keccak::portable::keccak1"),
    ],
    "ntt": [
        *("PQCP_MLKEM_NATIVE_MLKEM768_X86_64_basemul_avx2", "scalar_inverse_ntt", "scalar_mult"),
        *("mldsa_pointwise_acc_l5_avx2_asm", "wc_mldsa_mul_vec_5_avx2", f"{GO}mlkem.nttMul"),
        "libcrux_ml_dsa::simd::avx2::ntt::ntt::avx2_ntt",
    ],
    "sampling": [
        *("pqcrystals_ml_dsa_65_avx2_rej_eta_avx", "matrix_expand", "coeff_from_nibble_4"),
        *("wc_mldsa_extract_coeffs_eta4_avx2", f"{GO}mlkem.sampleNTT", f"{GO}mldsa.coeffFromHalfByte"),
        f"{ANONYMOUS}scalar_from_keccak_vartime_x4({ANONYMOUS}scalar**)",
    ],
    "other": ["nttfrombytes128_avx", "ossl_ml_dsa_key_compress_decompose", "OPENSSL_cleanse"],
    None: [
        *("ossl_ml_kem_genkey", "ossl_ml_dsa_verify", "PQCLEAN_MLKEM768_CLEAN_indcpa_enc"),
        *("mlkem_encapsulate_avx2", f"{GO}mlkem.pkeEncrypt", "pqlab_libcrux::ml_dsa::ml_dsa_65::verify"),
        f"int {ANONYMOUS}mldsa_sign_mu<6, 5>(bssl::BORINGSSL_keccak_st*)",
    ],
}


@pytest.mark.parametrize(("name", "part"), [(name, part) for part, own in NAMES.items() for name in own])
def test_each_librarys_names_are_sorted(name, part):
    assert parts.known_part(name) == part


def launches(chance, times):
    """Ten of 1,600 samples. Each function's time also differs by 2% from one launch to the next."""
    for _ in range(10):
        own = np.array(list(times.values())) * chance.normal(1, 0.02, len(times))
        yield Counter(dict(zip(times, map(int, chance.multinomial(1600, own / own.sum())), strict=True)))


@pytest.mark.parametrize("slowed", ["a_new_one", "poly_compress", "KeccakF1600"])
def test_the_slowed_function_is_named_and_no_other(slowed):
    chance, named = np.random.default_rng(1), []
    for _ in range(20):
        before, after = (list(launches(chance, times)) for times in (SORTED, SORTED + Counter({slowed: 5})))
        named.append(gains.of_launches(before, after, 1.05))
    assert sum([gain.function for gain in own] == [slowed] for own in named) >= 19
    assert np.mean([own[0].share.value for own in named if own]) == pytest.approx(0.05, abs=0.005)


def sampled_with(monkeypatch, error):
    def refuse(*_):
        raise error

    monkeypatch.setattr(gains, "Profiler", refuse)
    return gains.sampled([None, None], Task("decaps"), 1.05, 1, 1)


def test_a_build_from_before_the_sampler_keeps_its_verdict_and_says_why_nothing_is_named(monkeypatch):
    row = micro(details=sampled_with(monkeypatch, PqlabError("no verb sample")))
    assert wording.gains_text(row).endswith(
        "could not be sampled: an earlier version of pqlab made one of the builds."
    )


def test_a_wrong_answer_while_sampling_is_held_against_its_side(monkeypatch):
    with pytest.raises(WrongSideError, match="the base build: a round trip"):
        sampled_with(monkeypatch, WrongAnswerError("a round trip gave another secret"))
