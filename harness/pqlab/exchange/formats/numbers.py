"""Numbers as spreadsheets write them. Which mark is the decimal one is decided for the whole file."""

import re
from collections.abc import Iterable

from pqlab.exchange.formats.base import Decimal, ImportFile

_SPACING = re.compile(r"(?<=[0-9])[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=[0-9]{3}(?![0-9]))")
_EITHER = re.compile(r"\+?[1-9][0-9]{0,2}[.,][0-9]{3}")  # a thousand and more, or three decimals
_NUMERAL = re.compile(r"([-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?)\s*(.*)", re.DOTALL)
_FORMS = {
    decimal: re.compile(
        rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{2,3}})*[{group}][0-9]{{3}})(?:[{decimal}][0-9]*)?"
        rf"|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    )
    for decimal, group in (".,", ",.")
}
_NAMES = {".": "a decimal point", ",": "a decimal comma"}
_LONGEST = 100


def split(cell: str) -> tuple[str, str]:
    """The numeral, and the unit that may follow it."""
    found = _NUMERAL.fullmatch(_SPACING.sub("", cell)) if len(cell) <= _LONGEST else None
    return (found[1], found[2]) if found else (cell[:_LONGEST], "")


def decimal_mark(source: ImportFile, numerals: Iterable[tuple[int, str]], separator: str) -> Decimal:
    """The one that all of them fit. Each numeral comes with its line."""
    if source.decimal:
        return source.decimal
    proof: dict[str, tuple[int, str]] = {}
    doubt = None
    for line, numeral in numerals:
        if _EITHER.fullmatch(numeral):
            # Between commas, a point is taken as RFC 4180's users write it.
            doubt = doubt or (None if separator == "," and "." in numeral else (line, numeral))
        elif len(fitting := [mark for mark, form in _FORMS.items() if form.fullmatch(numeral)]) == 1:
            proof.setdefault(fitting[0], (line, numeral))
    if len(proof) > 1:
        (first, (line, numeral)), (second, other) = proof.items()
        raise source.error(
            f"line {other[0]}",
            f'"{other[1]}" has {_NAMES[second]}, but "{numeral}" on line {line} has {_NAMES[first]}',
        )
    if doubt and not proof:
        line, numeral = doubt
        thousands, mark = re.sub("[.,]", "", numeral), numeral[-4]
        raise source.error(
            f"line {line}",
            f'"{numeral}" may be {thousands}, or have three decimals, and no other value shows which. '
            f"Give --decimal {'point' if mark == ',' else 'comma'} for the first, "
            f"or --decimal {'comma' if mark == ',' else 'point'} for the second",
        )
    return "," if "," in proof else "."


def value(numeral: str, decimal: Decimal) -> float:
    if not _FORMS[decimal].fullmatch(numeral):
        has_marks = any(form.fullmatch(numeral) for form in _FORMS.values())
        wanted = f"a number with {_NAMES[decimal]}" if has_marks else "a number"
        raise ValueError(f'"{numeral:.40}" is not {wanted}')
    return float(numeral.replace("," if decimal == "." else ".", "").replace(",", "."))
