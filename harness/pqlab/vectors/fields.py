"""One case's fields in a JSON file. It keeps account of those that were read, so that none is ignored."""

from collections.abc import Iterable, Mapping
from typing import Any

CaseId = tuple[int, int]  # the group's number, and the case's or else minus its position in the group
_SAYS_NOTHING = (None, "", "none", False)


class MalformedCaseError(Exception):
    """The case is damaged, or contradicts itself. The file's other cases still run."""


class UnaskableCaseError(Exception):
    """The case may be sound, and pqlab cannot put it to any library."""


class CaseFields:
    def __init__(self, values: Mapping[str, Any], remarks: Iterable[str] = ()) -> None:
        """`remarks` name the fields that are for people, and do not bear on the answer."""
        self._values, self._read = values, set(remarks)

    def has(self, name: str) -> bool:
        return self._values.get(name) is not None

    def word(self, name: str, otherwise: str | None = None) -> str:
        value = self._get(name, otherwise)
        if not isinstance(value, str):
            raise MalformedCaseError(f'"{name}" must be text')
        return value

    def choice(self, name: str, known: Iterable[str], otherwise: str | None = None) -> str:
        """One of `known`, written in any letter case."""
        word = self.word(name, otherwise)
        for one in known:
            if one.casefold() == word.casefold():
                return one
        raise UnaskableCaseError(f'pqlab does not know the {name} "{word:.40}"')

    def flag(self, name: str, otherwise: bool | None = None) -> bool:
        value = self._get(name, otherwise)
        if not isinstance(value, bool):
            raise MalformedCaseError(f'"{name}" must be true or false')
        return value

    def hex(self, name: str, otherwise: str | None = None) -> bytes:
        try:
            return bytes.fromhex(self.word(name, otherwise))
        except ValueError:
            raise MalformedCaseError(f'"{name}" is not hexadecimal, two digits a byte') from None

    def optional(self, name: str) -> bytes | None:
        return self.hex(name, "") or None

    def lists(self, name: str, word: str) -> bool:
        words = self._get(name, [])
        return isinstance(words, list) and word in words

    def hold(self, name: str, value: object, whose: str) -> None:
        """If the case has this field, it must be what the other fields imply."""
        if not self.has(name):
            return
        if (self.hex(name) if isinstance(value, bytes) else self._get(name, None)) != value:
            raise MalformedCaseError(f'"{name}" is not that of {whose}')

    def pass_over(self, *names: str) -> None:
        self._read.update(names)

    def require_all_read(self) -> None:
        for name, value in self._values.items():
            if name not in self._read and value not in _SAYS_NOTHING:
                raise UnaskableCaseError(f'pqlab has no use for the field "{name:.40}" in such a case')

    def _get(self, name: str, otherwise: object) -> object:
        self._read.add(name)
        value = self._values.get(name)
        if value is None and otherwise is None:
            raise MalformedCaseError(f'"{name}" is missing')
        return otherwise if value is None else value
