"""Valid files of vectors, of any size. The answers are kyber-py's and dilithium-py's."""

import bz2
import functools
import hashlib
import json
from pathlib import Path

from dilithium_py.ml_dsa import ML_DSA_44
from kyber_py.ml_kem import ML_KEM_512

KEM, SIGNATURE = "ML-KEM-512", "ML-DSA-44"
_DIFFERENT = 4  # Further cases repeat these, since pure Python is slow.


def _bytes(label, length=32):
    return hashlib.shake_128(label.encode()).digest(length)


def _hex(**fields):
    return {name: value.hex() for name, value in fields.items()}


@functools.cache
def _kem(number):
    d, z, m = (_bytes(f"{name} {number}") for name in "dzm")
    ek, dk = ML_KEM_512.key_derive(d + z)
    k, c = ML_KEM_512._encaps_internal(ek, m)
    bad_c = _bytes(f"c {number}", len(c))
    return _hex(
        d=d, z=z, seed=d + z, m=m, ek=ek, dk=dk, c=c, k=k, bad_c=bad_c, bad_k=ML_KEM_512.decaps(dk, bad_c)
    )


@functools.cache
def _signature(number, interface="pure"):
    xi, rnd, msg, ctx = (_bytes(f"{name} {number}") for name in ("xi", "rnd", "msg", "ctx"))
    pk, sk = ML_DSA_44.key_derive(xi)
    sha256 = bytes.fromhex("0609608648016503040201") + hashlib.sha256(msg).digest()
    encoded = {"pure": b"\0\x20" + ctx + msg, "raw": msg, "hashed": b"\1\x20" + ctx + sha256}[interface]
    sig = ML_DSA_44._sign_internal(sk, encoded, rnd)
    mu = hashlib.shake_256(sk[64:128] + encoded).digest(64)
    return _hex(xi=xi, rnd=rnd, msg=msg, ctx=ctx, pk=pk, sk=sk, sig=sig, mu=mu)


def _cases(make, count, names, **constant):
    """`names` is `file's:ours ...`, or one name where they agree."""
    pairs = [(name.partition(":")[0], name.rpartition(":")[2]) for name in names.split()]
    return [
        {"tcId": n + 1, **{theirs: make(n % _DIFFERENT)[ours] for theirs, ours in pairs}, **constant}
        for n in range(count)
    ]


def _acvp(family, mode, tests, vs_id=1, **group):
    group = {"tgId": 1, "testType": "AFT", "parameterSet": KEM if family == "ML-KEM" else SIGNATURE, **group}
    return {"vsId": vs_id, "algorithm": family, "mode": mode, "testGroups": [{**group, "tests": tests}]}


def _acvp_sets(count):
    """A set for every ten cases."""
    sets = [
        _acvp("ML-KEM", "encapDecap", _cases(_kem, size, "ek dk m c k"), start, function="encapsulation")
        for start in range(0, count, 10)
        for size in [min(10, count - start)]
    ]
    return [{"acvVersion": "1.0"}, *sets]


def _acvp_seed_keys(count):
    tests = _cases(_kem, count, "d z ek dk c k")
    return _acvp("ML-KEM", "encapDecap", tests, function="decapsulation", keyFormat="seed")


def _acvp_signing(count):
    tests = _cases(_signature, count, "seed:xi pk message:msg context:ctx rnd signature:sig")
    group = {"keyFormat": "seed", "deterministic": False, "signatureInterface": "external", "preHash": "pure"}
    return _acvp("ML-DSA", "sigGen", tests, **group)


def _wycheproof_kem(kind, names, count):
    tests = _cases(_kem, count, names, flags=[], result="valid")
    group = {"type": kind, "parameterSet": KEM, "tests": tests}
    return {"algorithm": "ML-KEM", "numberOfTests": count, "testGroups": [group]}


def _wycheproof_signature(kind, keys, names, count):
    """A group for each case, as a key belongs to a group."""
    tests = _cases(_signature, count, names, flags=[], result="valid")
    groups = [
        {"type": kind, **{name: value for name, value in key.items() if name != "tcId"}, "tests": [test]}
        for key, test in zip(_cases(_signature, count, keys), tests, strict=True)
    ]
    return {"algorithm": SIGNATURE, "numberOfTests": count, "testGroups": groups}


def _rsp(title, records):
    lines = [f"# {title}"]
    for record in records:
        lines += ["", f"count = {record.pop('tcId') - 1}", *(f"{k} = {v}" for k, v in record.items())]
    return "\n".join([*lines, ""])


def _rsp_kem(count):
    return _rsp(KEM, _cases(_kem, count, "z d msg:m pk:ek sk:dk ct_n:bad_c ss_n:bad_k ct:c ss:k"))


def signature_rsp(count, interface="pure"):
    make = functools.partial(_signature, interface=interface)
    records = _cases(make, count, "xi rng:rnd pk sk msg sm:sig" + " ctx" * (interface != "raw"), mlen=32)
    for record in records:
        record["sm"] += record["msg"]
        record["smlen"] = len(record["sm"]) // 2
    return _rsp(SIGNATURE, records)


_SIGNING = "msg ctx mu rnd sig"
# Each format's suffix, and what makes its content: JSON's values, or text.
FORMATS = {
    "acvp-sets": (".json", _acvp_sets),
    "acvp-bz2": (".json.bz2", _acvp_sets),
    "acvp-seed-keys": (".json", _acvp_seed_keys),
    "acvp-seed-signing": (".json", _acvp_signing),
    "wycheproof-keygen": (".json", functools.partial(_wycheproof_kem, "MLKEMKeyGen", "seed ek dk")),
    "wycheproof-encaps": (".json", functools.partial(_wycheproof_kem, "MLKEMEncapsTest", "ek m c K:k")),
    "wycheproof-decaps": (
        ".json",
        functools.partial(_wycheproof_kem, "MLKEMDecapsValidationTest", "ek dk c K:k"),
    ),
    "wycheproof-seed": (".json", functools.partial(_wycheproof_kem, "MLKEMTest", "seed ek c K:k")),
    "wycheproof-sign": (
        ".json",
        functools.partial(_wycheproof_signature, "MlDsaSign", "privateKey:sk publicKey:pk", _SIGNING),
    ),
    "wycheproof-sign-seed": (
        ".json",
        functools.partial(_wycheproof_signature, "MlDsaSign", "privateSeed:xi publicKey:pk", _SIGNING),
    ),
    "wycheproof-verify": (
        ".json",
        functools.partial(_wycheproof_signature, "MlDsaVerify", "publicKey:pk", "msg ctx sig"),
    ),
    "rsp-kem": (".rsp", _rsp_kem),
    "rsp-context": (".rsp", signature_rsp),
}


def content(form, count):
    return FORMATS[form][1](count)


def save(path: Path, document) -> Path:
    data = (document if isinstance(document, str) else json.dumps(document, indent=1)).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bz2.compress(data, 1) if path.suffix == ".bz2" else data)
    return path


def write_vectors(folder: Path, form: str, count: int) -> Path:
    """A file of one of the `FORMATS`, with `count` cases that a sound library passes."""
    return save(folder / f"{form}-{count}{FORMATS[form][0]}", content(form, count))
