"""What each ACVP case asks of a library, and what it must answer."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pqlab.builds.driver import Case
from pqlab.config import algorithms
from pqlab.model.errors import InputError, suggest
from pqlab.vectors.acvp_file import AcvpFile, AcvpTest, CaseId

MODES = {
    "ML-KEM": ("keyGen", "encapDecap"),
    "ML-DSA": ("keyGen", "sigGen", "sigVer"),
    "SLH-DSA": ("keyGen", "sigGen", "sigVer"),
}
VERDICT = "testPassed"  # the answer of a case that asks whether its input is valid
Answers = Mapping[str, bytes | bool]

_CIPHERTEXT_BYTES = {"ML-KEM-512": 768, "ML-KEM-768": 1088, "ML-KEM-1024": 1568}  # FIPS 203, table 3
_MOST_CONTEXT_BYTES = 255
_HASH_OID = bytes.fromhex("06096086480165030402")  # 2.16.840.1.101.3.4.2 in DER, less the last arc
# hashlib's name, the OID's last arc, and an XOF's length (FIPS 204, section 5.4; FIPS 205, section 10.2.2).
_HASHES: dict[str, tuple[str, int, tuple[int, ...]]] = {
    "SHA2-256": ("sha256", 1, ()),
    "SHA2-384": ("sha384", 2, ()),
    "SHA2-512": ("sha512", 3, ()),
    "SHA2-224": ("sha224", 4, ()),
    "SHA2-512/224": ("sha512_224", 5, ()),
    "SHA2-512/256": ("sha512_256", 6, ()),
    "SHA3-224": ("sha3_224", 7, ()),
    "SHA3-256": ("sha3_256", 8, ()),
    "SHA3-384": ("sha3_384", 9, ()),
    "SHA3-512": ("sha3_512", 10, ()),
    "SHAKE-128": ("shake_128", 11, (32,)),
    "SHAKE-256": ("shake_256", 12, (64,)),
}


@dataclass(frozen=True)
class Question:
    key: CaseId
    algorithm: str
    case: Case | str  # or why no library can be asked
    outputs: Mapping[str, str] = field(default_factory=dict)  # ACVP's names for ours; none for a verdict
    needs: tuple[str, str] | None = None  # a feature of the build, and the reason to skip without it
    is_hedged: bool = False
    expected: Answers | None = None

    @property
    def is_key_check(self) -> bool:
        return not self.outputs and isinstance(self.case, Case) and self.case.operation != "verify"


@dataclass(frozen=True)
class AcvpSet:
    name: str
    prompt: AcvpFile
    answers: AcvpFile | None  # the same file, for an internal projection
    questions: Sequence[Question]

    @property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(question.algorithm for question in self.questions))


def why_unknown(file: AcvpFile) -> str | None:
    algorithm, mode = str(file.header.get("algorithm")), file.header.get("mode")
    if algorithm not in MODES:
        return f'its algorithm is "{algorithm:.40}", and pqlab runs {", ".join(MODES)}'
    if mode not in MODES[algorithm]:
        return f'its mode is "{mode!s:.40}", and {algorithm} has {", ".join(MODES[algorithm])}'
    return None


def holds_answers(prompt: AcvpFile) -> bool:
    questions = (_question(prompt, test) for test in prompt.tests.values())
    return any(
        name in prompt.tests[question.key].fields
        for question in questions
        for name in question.outputs or [VERDICT]
    )


def make(prompt: AcvpFile, answers: AcvpFile | None, name: str | None = None) -> AcvpSet:
    if answers and (why := prompt.disagreement(answers)):
        raise another_sets(prompt, answers, why)
    questions = [_question(prompt, test) for test in prompt.tests.values()]
    if answers:
        questions = [replace(q, expected=_expected(q, answers.tests[q.key])) for q in questions]
    return AcvpSet(name or str((answers or prompt).path), prompt, answers, questions)


def another_sets(prompt: AcvpFile, answers: AcvpFile, why: str) -> InputError:
    return InputError(f"{answers.path}: these are another set's answers, not those of {prompt.path}: {why}.")


def _expected(question: Question, test: AcvpTest) -> Answers:
    if isinstance(question.case, str):
        return {}
    return {name: test.hex(name) for name in question.outputs} or {VERDICT: test.flag(VERDICT)}


def _question(file: AcvpFile, test: AcvpTest) -> Question:
    family, algorithm = file.header["algorithm"], algorithms.canonical(test.word("parameterSet"))
    if algorithm not in algorithms.FAMILIES[family]:
        known = suggest(algorithm, algorithms.FAMILIES[family]).rstrip(".")
        raise test.error(f'{family} has no parameter set "{algorithm:.40}". {known}')
    if test.word("keyFormat", "") == "seed":
        why_not = "the group gives secret keys as seeds, and the API takes them whole"
        return Question(test.key, algorithm, why_not)
    if file.header["mode"] == "keyGen":
        seeds = {"ML-KEM": ("d", "z"), "ML-DSA": ("seed",), "SLH-DSA": ("skSeed", "skPrf", "pkSeed")}[family]
        public, secret = ("ek", "dk") if family == "ML-KEM" else ("pk", "sk")
        case = Case("keygen", {"random": b"".join(map(test.hex, seeds))})
        return Question(test.key, algorithm, case, {public: "public_key", secret: "secret_key"})
    if family == "ML-KEM":
        return Question(test.key, algorithm, *_kem_case(test, algorithm))
    return _signature_question(test, algorithm, signs=file.header["mode"] == "sigGen")


def _kem_case(test: AcvpTest, algorithm: str) -> tuple[Case | str, dict[str, str]]:
    """No API here has a key check of its own, so a key passes if the operation takes it."""
    match function := test.word("function"):
        case "encapsulation":
            case = Case("encaps", {"public_key": test.hex("ek"), "random": test.hex("m")})
            return case, {"c": "ciphertext", "k": "shared_secret"}
        case "decapsulation":
            case = Case("decaps", {"secret_key": test.hex("dk"), "ciphertext": test.hex("c")})
            return case, {"k": "shared_secret"}
        case "encapsulationKeyCheck":
            return Case("encaps", {"public_key": test.hex("ek")}), {}
        case "decapsulationKeyCheck":
            ciphertext = bytes(_CIPHERTEXT_BYTES[algorithm])
            return Case("decaps", {"secret_key": test.hex("dk"), "ciphertext": ciphertext}), {}
    return f'pqlab does not know the function "{function:.40}"', {}


def _signature_question(test: AcvpTest, algorithm: str, *, signs: bool) -> Question:
    message, needs = _message(test)
    if not signs:
        case = Case("verify", {"public_key": test.hex("pk"), "signature": test.hex("signature"), **message})
        return Question(test.key, algorithm, case, needs=needs)
    if test.word("testType", "") == "GDT" and "sk" not in test.fields:
        return Question(test.key, algorithm, "a GDT group has no key, and only NIST's server can judge it")
    key, is_hedged = test.hex("sk"), not test.flag("deterministic")
    if algorithms.family(algorithm) == "ML-DSA":
        random = test.hex("rnd") if is_hedged else bytes(32)  # FIPS 204, algorithm 2, line 5
    else:
        public_seed = key[len(key) // 2 : len(key) * 3 // 4]  # FIPS 205, algorithm 19, line 2
        random = test.hex("additionalRandomness") if is_hedged else public_seed
    case = Case("sign", {"secret_key": key, "random": random, **message})
    return Question(test.key, algorithm, case, {"signature": "signature"}, needs, is_hedged)


def _message(test: AcvpTest) -> tuple[dict[str, bytes | str], tuple[str, str] | None]:
    """The older layout names no interface: it has only the internal one."""
    if test.flag("externalMu", False):
        return {"message": test.hex("mu"), "encoding": "mu"}, ("mu", "the API takes no external mu")
    message = test.hex("message")
    if test.word("signatureInterface", "internal").casefold() == "internal":
        return {"message": message, "encoding": "internal"}, ("internal", "the API has no internal interface")
    context = test.hex("context", "")
    if test.word("preHash", "pure").casefold() != "prehash":
        return {"message": message, "context": context}, None
    if (name := test.word("hashAlg").upper()) not in _HASHES:
        raise test.error(f'unknown hashAlg "{name:.40}"')
    if len(context) > _MOST_CONTEXT_BYTES:
        raise test.error(f"a context has at most {_MOST_CONTEXT_BYTES} bytes")
    function, arc, length = _HASHES[name]
    digest = hashlib.new(function, message).digest(*length)
    encoded = bytes([1, len(context)]) + context + _HASH_OID + bytes([arc]) + digest
    return {"message": encoded, "encoding": "internal"}, ("internal", "the API has no way to pre-hash")
