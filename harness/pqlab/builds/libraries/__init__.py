"""Finds a library's recipe: in its folder of micro/libraries, or here if a library file describes it."""

import functools
import importlib.util
import sys
from pathlib import Path

from pqlab.builds import sources
from pqlab.builds.libraries.base import Library
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import VARIANTS
from pqlab.config.library import shipped


def recipe(name: str) -> type[Library]:
    """Nothing is fetched."""
    return _load(shipped()[name] / "recipe.py")


def of_source(name: str, source: Source | None) -> Library:
    """Given no source, it takes the pinned ones."""
    trees = [source] if source else [sources.pinned(pin) for pin in sources.pins(shipped()[name])]
    return recipe(name)(trees)


def descriptions() -> dict[str, str]:
    """Each library's pinned version and variants. Nothing is fetched."""
    usual = "; ".join(f"{', '.join(v.name for v in own)} on {machine}" for machine, own in VARIANTS.items())
    found = {}
    for name, folder in shipped().items():
        newest, *_ = sources.pins(folder).values()
        variants = ", ".join(variant.name for variant in recipe(name).own_variants)
        found[name] = f"{newest['version']}. Variants: {variants or usual}"
    return found


@functools.cache
def _load(path: Path) -> type[Library]:
    spec = importlib.util.spec_from_file_location(f"micro.libraries.{path.parent.name}.recipe", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    library: type[Library] = module.LIBRARY
    return library
