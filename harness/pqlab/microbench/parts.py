"""Sorts functions into the parts of an algorithm by their names. Counts and profiles both use it."""

import functools
import re

LABELS = {"keccak": "Keccak", "ntt": "NTT", "sampling": "Sampling", "other": "The rest"}
PARTS = tuple(LABELS)

# The first that matches wins. Modular reduction is mostly the NTT's, and goes with it.
_PATTERNS = (
    ("sampling", r"from_keccak|sample_?ntt"),  # They draw from Keccak, or for the NTT, and do neither.
    ("other", r"ntt(from|to)bytes|encode_signed"),
    ("keccak", r"keccak|f1600|sha3(?!84)|shake|fips202|^Round$"),
    ("ntt", r"ntt|base_?mul|asymmetric_mul|pointwise|point_mul|mulcache|montgomery|barrett|fqmul"),
    ("ntt", r"scalar_mult|inner_product|matrix_mult|vector_mult|mult_scalar|MontMul|_mul_(vec|avx|neon)"),
    ("sampling", r"rej_|uniform|cbd|sampl|noise|gen_matrix|matrix_expand|challenge|gauss|berexp"),
    ("sampling", r"hash_to_point|centered_binomial|expand_?(mask|[as]\b)"),
    ("sampling", r"coeff_?from|extract_coeffs|redistribute"),
    # Known to be none of those: packing, rounding and adding, and the library's own housekeeping.
    ("other", r"pack|compress|(en|de)code|serializ|(from|to)_?(bytes|msg|mont)|add|sub|reduce|csub|shift"),
    ("other", r"decompose|power2|hint|norm|_bits|highbits|lowbits|_max\b|check_low|centeredmod"),
    ("other", r"cmov|cmp|compare|(^|ref_|avx2_)verify$|RecordApproved"),
    ("other", r"zeroi[sz]e|forcezero|cleanse|clear|alloc|free|copy|check_?(pk|sk|public)|[ps]k_?check"),
    ("other", r"^(evp_|openssl_|crypto_(thread|atomic|get_|new_|dup_)|err_|cb[bs]_|wpacket_)"),
    ("other", r"^(ossl_(?!ml_)|pthread_|__|std::|pqlab::)"),
)
_NAMESPACE = re.compile(r"^_?PQCLEAN_[A-Z0-9]+_[A-Z0-9]+_")  # It may have SHAKE in it.
_SIGNATURE = re.compile(r"(?:[\w:*&]+ )*([\w:~]+(?:<[^()]*>)?)\(.*\)(?: const)?")  # of C++
_CLONE = re.compile(r"(\.(constprop|isra|part|lto_priv|llvm)\.\d+|\.cold(\.\d+)?|\.abi0| \[clone [^]]*\])+$")


def part_of(function: str) -> str:
    return known_part(function) or "other"


@functools.cache
def known_part(function: str) -> str | None:
    """None of a name that says nothing, such as `encrypt`. Any part may have been inlined into that."""
    name = _NAMESPACE.sub("", plain_name(function))
    return next((part for part, pattern in _PATTERNS if re.search(pattern, name, re.IGNORECASE)), None)


def plain_name(function: str) -> str:
    """`f` for a compiler's copy or piece of it, such as `f.constprop.0`, and for `void f(int)`."""
    name = _CLONE.sub("", function).replace("(anonymous namespace)::", "")
    signature = _SIGNATURE.fullmatch(name)
    return signature[1] if signature else name
