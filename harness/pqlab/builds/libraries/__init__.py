"""Finds a library's recipe: in its folder of micro/libraries, or here if a library file describes it."""

import functools
import importlib.util
import platform
import sys
from pathlib import Path

from pqlab.builds import sources
from pqlab.builds.libraries.base import Library
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import VARIANTS
from pqlab.config.library import shipped
from pqlab.model.errors import InputError, UnavailableError


def recipe(name: str) -> type[Library]:
    """Nothing is fetched."""
    return _load(shipped()[name] / "recipe.py")


def of_source(name: str, source: Source | None) -> Library:
    """Given no source, it takes the pinned ones."""
    if source == sources.SYSTEM and not recipe(name).has_system:
        raise InputError(
            f"pqlab cannot take {name} from the system.",
            "Name its .so file with --build, to get a library file for it. For a folder, write ./system.",
        )
    trees = [source] if source else [sources.pinned(pin) for pin in sources.pins_for_here(shipped()[name])]
    if not trees:
        raise UnavailableError(f"{name} is not pinned for {platform.machine()}.", "Name a source after an @.")
    return recipe(name)(trees)


def of_users() -> list[str]:
    """Those that people ship and this machine can fetch. pqlab's own are for measurement only."""
    pinned = [name for name, folder in shipped().items() if sources.pins_for_here(folder)]
    return [name for name in pinned if not recipe(name).is_for_measurement]


def descriptions() -> dict[str, str]:
    """Each library's pinned version, licence and variants. Nothing is fetched."""
    found = {}
    for name, folder in shipped().items():
        newest, *_ = sources.pins(folder).values()
        licence = newest.get("licence", "not stated")
        found[name] = f"{newest['version']}. Licence: {licence}. Variants: {_variant_names(recipe(name))}"
    return found


def _variant_names(library: type[Library]) -> str:
    if library.own_variants:
        return ", ".join(variant.name for variant in library.own_variants)
    names = {machine: [v.name for v in own if v.code in library.codes] for machine, own in VARIANTS.items()}
    return "; ".join(f"{', '.join(own)} on {machine}" for machine, own in names.items() if own)


@functools.cache
def _load(path: Path) -> type[Library]:
    spec = importlib.util.spec_from_file_location(f"micro.libraries.{path.parent.name}.recipe", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    library: type[Library] = module.LIBRARY
    return library
