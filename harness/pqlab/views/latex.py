"""Tables and text as LaTeX, in which nobody's text is a command."""

import re
import unicodedata

from pqlab.views.artifacts import full_caption
from pqlab.views.tables import Table

_SPELLINGS = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*`"},  # After a row's end, [ and * would be its options.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "÷": r"$\div$",
    "−": "$-$",
    "–": "--",
    "→": r"$\rightarrow$",
    "·": r"$\cdot$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "\N{MICRO SIGN}": r"\textmu{}",
    "\N{GREEK SMALL LETTER MU}": r"\textmu{}",
}
_LAST_LATIN = 0xFF  # pdfLaTeX stops at a letter that its fonts lack.
_WIDEST_UNWRAPPED, _LINE = 34, 100  # letters


def text(words: str) -> str:
    spelled = "".join(map(_letter, " ".join(words.split())))
    return re.sub("-(?=-)", "-{}", spelled) if "--" in words else spelled


def table(shown: Table, name: str) -> str:
    """It needs booktabs and longtable, and the T1 encoding."""
    headings, *rows = shown.lines
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    if sum(widths) <= _LINE:
        looks = zip(shown.are_prose, widths, strict=True)
        columns = "".join("l" if is_prose or width > _WIDEST_UNWRAPPED else "r" for is_prose, width in looks)
    else:
        shares = [width**0.5 for width in widths]
        columns = "".join(
            rf"p{{\dimexpr{share / sum(shares):.3f}\linewidth-2\tabcolsep}}" for share in shares
        )
    start = "" if sum(widths) <= _LINE else r"\raggedright "

    def line(cells: list[str]) -> str:
        return " & ".join(start + text(cell) for cell in cells) + r" \tabularnewline"

    lines = [
        r"{\small",
        rf"\begin{{longtable}}{{{columns}}}",
        rf"\caption{{{text(full_caption(shown))}}}\label{{tab:{name}}} \\",
        *(r"\toprule", line(headings), r"\midrule", r"\endfirsthead"),
        *(r"\toprule", line(headings), r"\midrule", r"\endhead"),
        *map(line, rows),
        *(r"\bottomrule", r"\end{longtable}", "}"),
    ]
    return "\n".join(lines) + "\n"


def _letter(letter: str) -> str:
    if letter in _SPELLINGS:
        return _SPELLINGS[letter]
    if letter.isprintable() and (letter.isascii() or (ord(letter) <= _LAST_LATIN and letter.isalpha())):
        return letter
    return "" if unicodedata.category(letter) == "Cc" else f"{{[}}U+{ord(letter):04X}{{]}}"
