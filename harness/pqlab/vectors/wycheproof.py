"""Project Wycheproof's files for ML-KEM and ML-DSA."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pqlab.builds.driver import Case
from pqlab.config import algorithms
from pqlab.model.errors import InputError
from pqlab.vectors import questions, standards
from pqlab.vectors.fields import CaseFields, CaseId, MalformedCaseError, UnaskableCaseError
from pqlab.vectors.questions import NEEDS_MU, VERDICT, Answers, Question, QuestionSet, SeedKey

_FAMILIES = ("ML-KEM", "ML-DSA")
_REMARKS = ("tcId", "comment", "flags", "source")
_TRUSTED_KEY = "the library signs with a secret key that is out of range, which FIPS 204 lets it trust"
Tests = Mapping[CaseId, Mapping[str, Any]]


def is_one(body: Mapping[str, Any]) -> bool:
    """As against an ACVP set, whose groups have a `tgId`."""
    groups = body.get("testGroups")
    first = groups[0] if isinstance(groups, list) and groups and isinstance(groups[0], dict) else {}
    has_signs = "schema" in body or "numberOfTests" in body or "type" in first
    return "testGroups" in body and has_signs and "tgId" not in first


def why_unknown(body: Mapping[str, Any]) -> str | None:
    if _family(body):
        return None
    return f'its algorithm is "{body.get("algorithm")!s:.40}", and pqlab runs Wycheproof\'s ML-KEM and ML-DSA'


def tests_in(name: str, body: Mapping[str, Any]) -> dict[CaseId, dict[str, Any]]:
    """Each with its group's fields. Groups have no numbers, and are counted from 1."""
    groups, tests = body["testGroups"], {}
    if not isinstance(groups, list):
        raise InputError(f'{name}: "testGroups" must be a list.')
    for number, group in enumerate(groups, 1):
        if not isinstance(group, dict) or not isinstance(group.get("tests"), list):
            raise InputError(f'{name}, group {number}: it must be an object with a list of "tests".')
        shared = {field: value for field, value in group.items() if field != "tests"}
        for position, test in enumerate(group["tests"], 1):
            own = test if isinstance(test, dict) else {}
            is_numbered = (
                type(own.get("tcId")) is int and own["tcId"] >= 0 and (number, own["tcId"]) not in tests
            )
            tests[number, own["tcId"] if is_numbered else -position] = shared | own
    return tests


def make(name: str, sha256: str, body: Mapping[str, Any], tests: Tests) -> QuestionSet:
    asked = questions.settled(name, [_question(key, body, test) for key, test in tests.items()])
    return QuestionSet(name=name, check="wycheproof", sha256=sha256, identity=sha256, questions=asked)


def _family(body: Mapping[str, Any]) -> str | None:
    name = algorithms.canonical(str(body.get("algorithm")))
    return next((family for family in _FAMILIES if family in (name.upper(), algorithms.family(name))), None)


def _question(key: CaseId, body: Mapping[str, Any], values: Mapping[str, Any]) -> Question:
    test = CaseFields(values, _REMARKS)

    def name_algorithm() -> str:
        return questions.parameter_set(str(_family(body)), test.word("parameterSet", str(body["algorithm"])))

    def ask(algorithm: str) -> Question:
        family, read = _TYPES[test.choice("type", _TYPES)]
        if family != algorithms.family(algorithm):
            raise MalformedCaseError(f"its type is one of {family}, and its parameter set is {algorithm}")
        result = test.choice("result", ("valid", "invalid", "acceptable"))
        question = read(Question(key, algorithm, ""), test, result != "invalid")
        if result == "invalid":
            test.pass_over(*question.outputs)  # There is no right output.
            question = replace(question, outputs={}, expected={VERDICT: False}, is_hedged=False, sequel=None)
        else:
            expected: Answers = {name: test.hex(name) for name in question.outputs}
            question = replace(
                question, expected=expected or {VERDICT: True}, may_refuse=result == "acceptable"
            )
        test.require_all_read()
        return question

    return questions.guarded(key, name_algorithm, ask)


def _seed(algorithm: str, test: CaseFields, name: str, is_valid: bool) -> bytes:
    seed, length = test.hex(name), standards.SEED_BYTES[str(algorithms.family(algorithm))]
    if len(seed) == length:
        return seed
    if is_valid:
        raise MalformedCaseError(f'"{name}" has {len(seed)} bytes, not {length}')
    raise UnaskableCaseError("a seed of the wrong length cannot be given: the library draws its seed")


def _keygen(blank: Question, test: CaseFields, is_valid: bool) -> Question:
    case = Case("keygen", {"random": _seed(blank.algorithm, test, "seed", is_valid)})
    return replace(blank, case=case, outputs={"ek": "public_key", "dk": "secret_key"})


def _encaps(blank: Question, test: CaseFields, is_valid: bool) -> Question:
    case = Case("encaps", {"public_key": test.hex("ek"), "random": test.hex("m")})
    return replace(blank, case=case, outputs={"c": "ciphertext", "K": "shared_secret"})


def _decaps_by_seed(blank: Question, test: CaseFields, is_valid: bool) -> Question:
    seed_key = SeedKey(_seed(blank.algorithm, test, "seed", is_valid), test.optional("ek"))
    case = Case("decaps", {"ciphertext": test.hex("c")})
    return replace(blank, case=case, outputs={"K": "shared_secret"}, seed_key=seed_key)


def _decaps(blank: Question, test: CaseFields, is_valid: bool) -> Question:
    """Earlier releases of these cases have no `K`, and ask only for a verdict."""
    public, secret = test.optional("ek"), test.hex("dk")
    if is_valid and public and not standards.are_a_pair(blank.algorithm, public, secret):
        raise MalformedCaseError('"ek" is not that of "dk"')
    case = Case("decaps", {"secret_key": secret, "ciphertext": test.hex("c")})
    return replace(blank, case=case, outputs={"K": "shared_secret"} if test.has("K") else {})


def _sign(blank: Question, test: CaseFields, is_valid: bool) -> Question:
    public, inputs, seed_key, leeway = test.optional("publicKey"), {}, None, ""
    if test.has("privateSeed"):
        seed_key = SeedKey(_seed(blank.algorithm, test, "privateSeed", is_valid), public)
        _hold_wrapped(test, "privateKeyPkcs8", seed_key.seed)
    else:
        inputs["secret_key"] = secret = test.hex("privateKey")
        if is_valid and public and not standards.are_a_pair(blank.algorithm, public, secret):
            raise MalformedCaseError('"publicKey" is not that of "privateKey"')
        leeway = _TRUSTED_KEY if not is_valid and test.lists("flags", "InvalidPrivateKey") else ""
    message, needs = _message(test, public)
    hedge = test.optional("rnd")
    case = Case("sign", {**inputs, **message, "random": hedge or standards.NO_HEDGE})
    asked = Question(blank.key, blank.algorithm, case, {"sig": "signature"}, needs, hedge is not None)
    if public and is_valid:
        opening = Case("verify", {"public_key": public, "signature": test.hex("sig"), **message})
        asked = replace(asked, sequel=(opening, {}))
    return replace(asked, seed_key=seed_key, leeway=leeway)


def _verify(blank: Question, test: CaseFields, is_valid: bool) -> Question:
    public = test.hex("publicKey")
    _hold_wrapped(test, "publicKeyDer", public)
    message, needs = _message(test, public)
    case = Case("verify", {"public_key": public, "signature": test.hex("sig"), **message})
    return replace(blank, case=case, needs=needs)


def _hold_wrapped(test: CaseFields, name: str, key: bytes) -> None:
    """The same key in DER, which no API here takes."""
    if (wrapped := test.optional(name)) and key not in wrapped:
        raise MalformedCaseError(f'"{name}" does not hold the key of the case')


def _message(test: CaseFields, public: bytes | None) -> tuple[dict[str, bytes | str], tuple[str, str] | None]:
    if test.has("mu") and not test.has("msg"):
        return {"message": test.hex("mu"), "encoding": "mu"}, NEEDS_MU
    message, context = test.hex("msg"), test.hex("ctx", "")
    if public and len(context) <= standards.MOST_CONTEXT_BYTES:
        test.hold("mu", standards.mu(public, standards.pure(message, context)), "the key and the message")
    return {"message": message, "context": context}, None


# By a group's `type`.
_TYPES: dict[str, tuple[str, Callable[[Question, CaseFields, bool], Question]]] = {
    "MLKEMKeyGen": ("ML-KEM", _keygen),
    "MLKEMEncapsTest": ("ML-KEM", _encaps),
    "MLKEMTest": ("ML-KEM", _decaps_by_seed),
    "MLKEMDecapsValidationTest": ("ML-KEM", _decaps),
    "MlDsaSign": ("ML-DSA", _sign),
    "MlDsaVerify": ("ML-DSA", _verify),
}
