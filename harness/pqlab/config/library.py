"""A library file: a vendor's code, an OpenSSL provider, or a known library with settings of its own."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator
from typing_extensions import Self

from pqlab.config import algorithms
from pqlab.config.validation import Model
from pqlab.files import paths
from pqlab.model.errors import suggest

_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_+. -]{0,63}$")]
_Function = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
_Digest = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)]
# The keys that each kind of file needs, and those that it may have. One of a known library may have options.
_KEYS = {
    "nist": (
        {"algorithm"},
        {"sources", "include", "static_libraries", "shared_libraries", "ldflags", "variants"},
    ),
    "openssl": (set(), {"options", "shared_libraries"}),
    "openssl-provider": ({"algorithm", "module", "properties"}, {"options"}),
}
# Stored failures are filed under a file's composition, so a file without these keys must keep its own.
_COUNTED_IF_GIVEN = {"shared_libraries", "ldflags", "functions"}


def shipped() -> dict[str, Path]:
    """The folder of each library that comes with pqlab. Python takes no hyphen in a folder's name."""
    recipes = sorted(paths.shipped("micro").glob("libraries/*/recipe.py"))
    return {recipe.parent.name.replace("_", "-"): recipe.parent for recipe in recipes}


class Code(Model):
    """Paths and globs, from the library's source folder."""

    sources: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    static_libraries: tuple[str, ...] = ()
    shared_libraries: tuple[str, ...] = ()
    cflags: tuple[str, ...] = ()


class LibraryAlgorithm(Code):
    name: Annotated[_Name, AfterValidator(algorithms.canonical)]
    kind: Literal["kem", "signature"] | None = None
    kat_sha256: _Digest | None = None
    header: str = "api.h"
    prefix: Annotated[str, Field(pattern=r"^\w*$")] = ""
    functions: Annotated[tuple[_Function, ...], Field(min_length=3, max_length=3)] | None = None
    signatures: Literal["detached", "detached-context", "attached"] = "detached"
    openssl_name: _Name | None = None

    @model_validator(mode="after")
    def _has_kind(self) -> Self:
        if self.resolved_kind not in ("kem", "signature"):
            raise ValueError(
                f'"{self.name}" is not a KEM or a signature that pqlab knows, so it needs a kind'
            )
        if self.functions and (other := sorted(self.model_fields_set & {"header", "prefix"})):
            raise ValueError(f'"functions" has the whole names, so it takes no "{other[0]}"')
        return self

    @property
    def resolved_kind(self) -> str | None:
        return self.kind or algorithms.kind(self.name)

    @property
    def style(self) -> str:
        """Which functions of the NIST API it has."""
        return "kem" if self.resolved_kind == "kem" else self.signatures


class LibraryFile(Code):
    description: str = ""
    api: str
    source: str | None = None
    cc: str | None = None
    options: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    variants: Annotated[tuple[str, ...], Field(min_length=1)] = ("portable",)
    module: str | None = None
    properties: str | None = None
    algorithm: tuple[LibraryAlgorithm, ...] = ()

    @property
    def composition(self) -> dict[str, Any]:
        """The keys that say how the code is put together, and not where it is or what is claimed of it."""

        def keys(table: Model, *left_out: str) -> dict[str, Any]:
            unused = _COUNTED_IF_GIVEN - table.model_fields_set
            return table.model_dump(exclude={*left_out, *unused})

        tables = [keys(each, "kat_sha256") for each in self.algorithm]
        return keys(self, "description", "source", "module") | {"algorithm": tables}

    @model_validator(mode="after")
    def _suits_api(self) -> Self:
        if self.api not in (known := {**_KEYS, **shipped()}):
            raise ValueError(f'unknown api "{self.api}". {suggest(self.api, known)}')
        needed, optional = _KEYS.get(self.api, (set(), {"options"}))
        given = self.model_fields_set - {"description", "api", "source", "cc", "cflags"}
        if lacking := sorted(needed - given):
            raise ValueError(f'api "{self.api}" needs the key "{lacking[0]}"')
        if unused := sorted(given - needed - optional):
            raise ValueError(f'api "{self.api}" has no use for the key "{unused[0]}"')
        names = [algorithm.name for algorithm in self.algorithm]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f'the algorithm "{twice[0]}" is listed twice')
        return self
