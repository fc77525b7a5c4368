"""Finds the algorithm and the operation in a name that a benchmark's author chose.

A hybrid or a variant is a subject of its own. So a word that stands with the algorithm is taken as a part of
its name, unless it is known to leave the algorithm what it is, as `avx2` does.
"""

import functools
import re
from collections.abc import Sequence

from pqlab.config import algorithms
from pqlab.exchange.formats import names

_WORDS_IN_AN_ALGORITHM = 6
_CAMEL_OPERATION = (
    r"(?:Key[Gg]en(?:eration)?|Key[Pp]air|GenerateKey|(?:En|De)cap(?:sulat(?:e|ion)|s)?|Sign|Verify)(?![a-z])"
)
_WORD = re.compile(rf"{_CAMEL_OPERATION}|(?:(?!{_CAMEL_OPERATION})[A-Za-z0-9+])+")
_OPERATIONS = {operation for each in algorithms.OPERATIONS.values() for operation in each}
_SHORT_OPERATIONS = ("enc", "dec", "gen", "open", "derive", "agree")
# These say which code it is, or nothing at all.
_SAME_ALGORITHM = re.compile(
    r"bm|bench(mark)?s?|test|fixture|crypto|kem|sig|pqc?|ref(erence)?|clean|opt|portable|generic|native|asm"
    r"|avx(2|512)?|neon|aarch64|x86|(lib)?oqs|pqclean|(open|boring|wolf)ssl|libcrux|botan|circl",
    re.IGNORECASE,
)
# Wherever one of these stands in a name, it is not the plain algorithm.
_OTHER_ALGORITHM = re.compile(
    r"hybrid|composite|x?wing|90s|padded|aes|haraka|robust|(pre)?hash|(ind)?cpa|k?pke|masked|e[cd]dsa|ecdhe?"
    r"|rsa\d*|(sec|nist|ec)?p(256|384|521)([rk]1)?|(x|ed|curve)(25519|448)|(bp|brainpoolp?)\d+(r1)?",
    re.IGNORECASE,
)
_AROUND = "/_-<>, "

_Words = Sequence[re.Match[str]]
_algorithm = functools.lru_cache(maxsize=4096)(names.algorithm)


def split(name: str) -> tuple[str, str] | None:
    """`MlKem768_Encaps/32` is ML-KEM-768's `encaps/32`. None if it names no algorithm that we know."""
    words = list(_WORD.finditer(name))
    found = _algorithms(name, words)
    if not found:
        return None
    own = {at for span in found for at in span}
    own.update(at for at, word in enumerate(words) if _OTHER_ALGORITHM.fullmatch(word[0]))
    own.update(_beside(name, words, found[0]))
    pieces, rest, position = [], [], 0
    for first, last in _runs(sorted(own)):
        begin, end = words[first].start(), words[last].end()
        pieces.append(name[begin:end])
        rest.append(name[position:begin].strip(_AROUND))
        position = end
    rest.append(name[position:].strip(_AROUND))
    subject = "_".join(pieces)
    return _algorithm(subject) or subject, operation("/".join(filter(None, rest)))


def operation(path: str) -> str:
    """Each part of it in our spelling."""
    return "/".join(map(_operation, path.split("/"))) or "run"


def names_another(text: str, subject: str) -> bool:
    """Whether the text tells of another algorithm than this one, or of a variant of it."""
    words = list(_WORD.finditer(text))
    found = _algorithms(text, words)
    if any(_algorithm(_text(text, words, span)) != subject for span in found):
        return True
    named = {at for span in found for at in span}
    return any(_OTHER_ALGORITHM.fullmatch(word[0]) for at, word in enumerate(words) if at not in named)


def _operation(word: str) -> str:
    return "keygen" if word == "GenerateKey" else names.operation(word)


def _text(name: str, words: _Words, span: range) -> str:
    return name[words[span[0]].start() : words[span[-1]].end()]


def _algorithms(name: str, words: _Words) -> list[range]:
    """The words of each algorithm in the name."""
    found, at = [], 0
    while at < len(words):
        spans = (range(at, end) for end in range(min(at + _WORDS_IN_AN_ALGORITHM, len(words)), at, -1))
        if span := next((span for span in spans if _algorithm(_text(name, words, span))), None):
            found.append(span)
        at += len(span) if span else 1
    return found


def _beside(name: str, words: _Words, algorithm: range) -> list[int]:
    """The unknown words in the algorithm's part of the path, or in a part between it and the operation."""
    parts = [name.count("/", 0, word.start()) for word in words]
    operations = _operation_words(words)
    found = []
    for edge, side in (
        (algorithm[0], range(algorithm[0] - 1, -1, -1)),
        (algorithm[-1], range(algorithm[-1] + 1, len(words))),
    ):
        stop = next((at for at in side if at in operations), None)
        for at in side:
            is_between = stop is not None and parts[at] != parts[stop]
            is_the_operation = not operations and at == len(words) - 1  # as in `MlKem768_NTT`
            if at == stop or is_the_operation or not (parts[at] == parts[edge] or is_between):
                break
            if not _SAME_ALGORITHM.fullmatch(words[at][0]):
                found.append(at)
    return found


def _operation_words(words: _Words) -> set[int]:
    found = set()
    for at, word in enumerate(words):
        if _operation(word[0]) in _OPERATIONS or word[0].casefold() in _SHORT_OPERATIONS:
            found.add(at)
        if at and _operation(words[at - 1][0] + word[0]) in _OPERATIONS:  # as in `key_gen`
            found.update((at - 1, at))
    return found


def _runs(numbers: Sequence[int]) -> list[tuple[int, int]]:
    """The first and the last of each run of consecutive numbers."""
    runs: list[tuple[int, int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1] = runs[-1][0], number
        else:
            runs.append((number, number))
    return runs
