"""Turns the fields of one ACVP case into a question."""

from dataclasses import replace

from pqlab.builds.driver import Case
from pqlab.config import algorithms
from pqlab.vectors import standards
from pqlab.vectors.fields import CaseFields, CaseId, MalformedCaseError, UnaskableCaseError
from pqlab.vectors.questions import NEEDS_INTERNAL, NEEDS_MU, NEEDS_PREHASH, Question, SeedKey

_KEYGEN_SEEDS = {"ML-KEM": ("d", "z"), "ML-DSA": ("seed",), "SLH-DSA": ("skSeed", "skPrf", "pkSeed")}
_FUNCTIONS = ("encapsulation", "decapsulation", "encapsulationKeyCheck", "decapsulationKeyCheck")


def question(key: CaseId, algorithm: str, mode: str, test: CaseFields) -> Question:
    family = str(algorithms.family(algorithm))
    is_seed = test.choice("keyFormat", ("none", "expanded", "seed"), "none") == "seed"
    if mode == "keyGen":
        public, secret = ("ek", "dk") if family == "ML-KEM" else ("pk", "sk")
        case = Case("keygen", {"random": b"".join(map(test.hex, _KEYGEN_SEEDS[family]))})
        return Question(key, algorithm, case, {public: "public_key", secret: "secret_key"})
    if family == "ML-KEM":
        return _kem(key, algorithm, test, is_seed=is_seed)
    if mode == "sigGen":
        return _signing(key, algorithm, test, is_seed=is_seed)
    public_key = test.hex("pk")
    _hold_pair(algorithm, public_key, test.optional("sk"))
    message, needs = _message(test)
    case = Case("verify", {"public_key": public_key, "signature": test.hex("signature"), **message})
    return Question(key, algorithm, case, needs=needs)


def _kem(key: CaseId, algorithm: str, test: CaseFields, *, is_seed: bool) -> Question:
    function = test.choice("function", _FUNCTIONS)
    if function.endswith("KeyCheck"):
        return Question(key, algorithm, _key_check(algorithm, function, test, is_seed=is_seed))
    if function == "encapsulation":
        case = Case("encaps", {"public_key": test.hex("ek"), "random": test.hex("m")})
        asked = Question(key, algorithm, case, {"c": "ciphertext", "k": "shared_secret"})
        if not (secret := test.optional("dk")):
            return asked
        _hold_pair(algorithm, test.hex("ek"), secret)
        opening = Case("decaps", {"secret_key": secret, "ciphertext": test.hex("c")})
        return replace(asked, sequel=(opening, {"shared_secret": test.hex("k")}))
    inputs, seed_key = _secret_key(algorithm, test, "ek", "dk", is_seed=is_seed)
    case = Case("decaps", {**inputs, "ciphertext": test.hex("c")})
    return Question(key, algorithm, case, {"k": "shared_secret"}, seed_key=seed_key)


def _key_check(algorithm: str, function: str, test: CaseFields, *, is_seed: bool) -> Case:
    """No API here has a key check of its own, so a key passes if the operation takes it."""
    name = "ek" if function == "encapsulationKeyCheck" else "dk"
    if name == "dk" and is_seed:
        raise UnaskableCaseError("the check does not apply to a key that is a seed")
    if not test.has(name):
        raise UnaskableCaseError(f'the case has no key "{name}" to check')
    test.pass_over("ek", "dk")  # A projection also has the other half, as it was before one was spoilt.
    if name == "ek":
        return Case("encaps", {"public_key": test.hex("ek")})
    return Case(
        "decaps", {"secret_key": test.hex("dk"), "ciphertext": bytes(standards.KEM_BYTES[algorithm][2])}
    )


def _secret_key(
    algorithm: str, test: CaseFields, public: str, secret: str, *, is_seed: bool
) -> tuple[dict[str, bytes], SeedKey | None]:
    """The key as the operation's input, or else its seed. `public` and `secret` name the fields."""
    family, public_key = str(algorithms.family(algorithm)), test.optional(public)
    names = next((own for own in (_KEYGEN_SEEDS[family], ("seed",)) if test.has(own[0])), None)
    if family not in standards.SEED_BYTES or not (is_seed or names):
        _hold_pair(algorithm, public_key, test.hex(secret))
        return {"secret_key": test.hex(secret)}, None
    seed = b"".join(map(test.hex, names or ([secret] if test.has(secret) else _KEYGEN_SEEDS[family])))
    if len(seed) != standards.SEED_BYTES[family]:
        raise MalformedCaseError(f"the key's seed has {len(seed)} bytes, not {standards.SEED_BYTES[family]}")
    whole = test.optional(secret) if names else None
    _hold_pair(algorithm, public_key, whole)
    return {}, SeedKey(seed, public_key, whole)


def _signing(key: CaseId, algorithm: str, test: CaseFields, *, is_seed: bool) -> Question:
    if test.word("testType", "") == "GDT" and not test.has("sk"):
        raise UnaskableCaseError("a GDT group has no key, and only NIST's server can judge it")
    message, needs = _message(test)
    inputs, seed_key = _secret_key(algorithm, test, "pk", "sk", is_seed=is_seed)
    if algorithms.family(algorithm) == "ML-DSA":
        name, unhedged = "rnd", standards.NO_HEDGE
    else:
        length = len(inputs["secret_key"])
        name = "additionalRandomness"
        unhedged = inputs["secret_key"][length // 2 : length * 3 // 4]  # FIPS 205, algorithm 19, line 2
    is_hedged = not test.flag("deterministic")
    if not is_hedged and test.optional(name):
        test.hold(name, unhedged, "deterministic signing")
    case = Case("sign", {**inputs, "random": test.hex(name) if is_hedged else unhedged, **message})
    return Question(key, algorithm, case, {"signature": "signature"}, needs, is_hedged, seed_key=seed_key)


def _hold_pair(algorithm: str, public: bytes | None, secret: bytes | None) -> None:
    if public and secret and not standards.are_a_pair(algorithm, public, secret):
        raise MalformedCaseError("its public key is not that of its secret key")


def _message(test: CaseFields) -> tuple[dict[str, bytes | str], tuple[str, str] | None]:
    """The older layout names no interface: it has only the internal one."""
    implied = "external" if test.has("context") or test.word("preHash", "none") != "none" else "internal"
    is_internal = test.choice("signatureInterface", ("internal", "external"), implied) == "internal"
    is_prehashed = test.choice("preHash", ("none", "pure", "preHash"), "pure") == "preHash"
    if is_internal and is_prehashed:
        raise MalformedCaseError("the internal interface does not pre-hash")
    if test.flag("externalMu", False):
        test.pass_over("message")  # A projection may have it, and the library is given only mu.
        return {"message": test.hex("mu"), "encoding": "mu"}, NEEDS_MU
    message = test.hex("message")
    test.hold("messageLength", 8 * len(message), '"message"')
    if is_internal:
        return {"message": message, "encoding": "internal"}, NEEDS_INTERNAL
    context = test.hex("context", "")
    test.hold("contextLength", 8 * len(context), '"context"')
    if not is_prehashed:
        return {"message": message, "context": context}, None
    if len(context) > standards.MOST_CONTEXT_BYTES:
        raise MalformedCaseError(f"a context has at most {standards.MOST_CONTEXT_BYTES} bytes")
    encoded = standards.prehashed(message, context, test.choice("hashAlg", standards.HASHES))
    return {"message": encoded, "encoding": "internal"}, NEEDS_PREHASH
