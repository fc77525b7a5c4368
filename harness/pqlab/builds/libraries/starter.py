"""A library file to start from, made from the symbols of a shared library."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pqlab.builds import elf
from pqlab.builds.libraries.declarations import LENGTHS, STYLES
from pqlab.config import algorithms
from pqlab.model.errors import InputError

# The endings of the three functions in libraries that keep NIST's parameters and shorten its names.
_SHORT_NAMES = (
    ("kem", ("keypair", "enc", "dec")),
    ("kem", ("keypair", "encaps", "decaps")),
    ("kem", ("keygen", "encaps", "decaps")),
    ("detached-context", ("keypair", "signature", "verify")),
)
_PLACEHOLDERS = {"kem": "ML-KEM-768", "signature": "ML-DSA-65"}


@dataclass(frozen=True)
class _Found:
    """One algorithm's functions."""

    style: str
    prefix: str
    functions: Sequence[str] = ()  # if they do not have NIST's names

    @property
    def kind(self) -> str:
        return "kem" if self.style == "kem" else "signature"


def refusal(path: Path) -> InputError:
    """For a shared library that is named where a library file belongs."""
    name = re.sub(r"^lib(?=\w)|\.so[.\d]*$", "", path.name) + "-so.toml"
    return InputError(
        f"{path} is a shared library, and --build takes a library file that describes it.",
        f"Save these lines as {name} in this folder, and then give --build {name}:\n\n{text(path)}",
    )


def text(path: Path) -> str:
    exported, listed = elf.read(path).functions, json.dumps(str(path), ensure_ascii=False)
    if "EVP_PKEY_CTX_new_from_name" in exported:
        return f'api = "openssl"\nshared_libraries = [{listed}]'
    if "OSSL_provider_init" in exported:
        lines = ['api = "openssl-provider"', f"module = {listed}"]
        lines += [f"properties = {json.dumps(f'provider={path.stem}')}  # Check the provider's name.", ""]
        return "\n".join([*lines, "[[algorithm]]", 'name = "ML-KEM-768"  # Name the algorithm.'])
    tables: dict[str, list[str]] = {}
    found = list(_algorithms(exported))
    for each in found:
        name = _name_in(each.prefix, each.kind) or (len(found) == 1 and _name_in(path.name, each.kind))
        table = _table(each, name or None)
        key = name or _PLACEHOLDERS[each.kind]
        if key in tables:  # A file has each algorithm once.
            tables[key] += ["", *(f"# {line}" for line in table)]
        else:
            tables[key] = table
    if not tables:
        tables[""] = [
            "# pqlab knows none of its functions by name. Name the algorithm and its three functions.",
            "[[algorithm]]",
            'name = "ML-KEM-768"',
            'functions = ["KEYPAIR", "ENCAPSULATE", "DECAPSULATE"]  # with the parameters of the NIST API',
        ]
    top = ['api = "nist"', f"shared_libraries = [{listed}]"]
    return "\n\n".join("\n".join(lines) for lines in [top, *tables.values()])


def _algorithms(exported: set[str]) -> Iterator[_Found]:
    for function in sorted(exported):
        usual = [(style, tuple(names)) for style, names in STYLES.items()]
        for style, endings in (*usual, *_SHORT_NAMES):
            prefix = function.removesuffix(endings[0])
            names = [prefix + ending for ending in endings]
            if function == names[0] and exported.issuperset(names):
                yield _Found(style, prefix, () if (style, endings) in usual else names)
                break


def _name_in(words: str, kind: str) -> str | None:
    """The longest name of an algorithm that is spelled in these words."""

    def folded(name: str) -> str:
        return re.sub("[^a-z0-9]", "", name.casefold())

    known = [name for name in algorithms.STANDARD if algorithms.kind(name) == kind]
    return max((name for name in known if folded(name) in folded(words)), key=len, default=None)


def _table(found: _Found, name: str | None) -> list[str]:
    lines = ["[[algorithm]]"]
    if name:
        lines.append(f'name = "{name}"')
    else:
        lines.append(
            f'name = "{_PLACEHOLDERS[found.kind]}"  # A guess: its symbols do not name the algorithm.'
        )
    if name and name not in LENGTHS:
        lines.append('header = "api.h"  # The name does not tell pqlab the lengths of the keys.')
    if found.functions:
        lines.append(f"functions = {json.dumps(found.functions)}")
    elif found.prefix:
        lines.append(f'prefix = "{found.prefix}"')
    if found.style not in ("kem", "detached"):
        doubt = '  # Write "detached" if they take no context.' if found.functions else ""
        lines.append(f'signatures = "{found.style}"{doubt}')
    return lines
