"""Links a library's TLS into an executable that also has the library's primitives, as `bench` has them."""

import functools
import importlib.util
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from pqlab.builds import build, cache, loaded, sources, toolchain
from pqlab.builds.build import Build
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.platform import Platform
from pqlab.builds.spec import Spec
from pqlab.builds.toolchain import Toolchain, Variant
from pqlab.config.library import shipped
from pqlab.files import paths
from pqlab.measurements.tls import primitives
from pqlab.model.errors import UnavailableError


def libraries() -> list[str]:
    """Those whose folder has a tls.cc, and a tls.py that says how to compile the library with TLS."""
    return [name for name, folder in shipped().items() if (folder / "tls.cc").exists()]


def has_tls(spec: Spec) -> bool:
    return not spec.library.file and spec.library.adapter.with_name("tls.cc").exists()


def maker(spec: Spec) -> str:
    """The library's own name, whatever its source, and whatever file describes it."""
    return spec.library.adapter.parent.name.replace("_", "-")


def variant_on(spec: Spec, platform: Platform) -> Variant | None:
    """The one that was named, or else the fastest. The library picks among its code up to that kind."""
    runnable = spec.library.variants(platform.variants)
    return next((variant for variant in runnable if spec.variant in (None, variant.name)), None)


def obtain(spec: Spec, platform: Platform) -> Build:
    """One executable serves every group and certificate."""
    recipe = _recipe(spec.library.adapter.parent)
    spec = (
        replace(spec, library=recipe.on(spec.library, platform))
        if hasattr(recipe, "on")
        else spec.on(platform)
    )
    if not (variant := variant_on(spec, platform)):
        raise UnavailableError(f"{platform.name} cannot run {spec.variant or 'any of its variants'}")
    offered = [
        name for name in primitives.ALGORITHMS if name in spec.offered() and not spec.library.lacks(name)
    ]
    with_tls = replace(spec, library=_WithTls(spec.library))
    return loaded.identified(build.obtain(with_tls, platform.architecture, variant, offered), platform)


@functools.cache
def _recipe(folder: Path) -> ModuleType:
    """It has `with_tls`, and `on` if the library's own `on` does not find all that TLS needs."""
    found = importlib.util.spec_from_file_location("tls", folder / "tls.py")
    assert found and found.loader
    module = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


class _WithTls(Library):
    def __init__(self, plain: Library) -> None:
        super().__init__(plain.sources)
        self._plain, self._folder = plain, plain.adapter.parent
        self.adapter, self.revision, self.shared = plain.adapter, plain.revision, plain.shared
        micro = paths.shipped("micro")
        ours = [*self._folder.glob("tls.*"), *micro.glob("tls/*"), *micro.glob("driver/*.h")]
        self.glue = [*plain.glue, *sorted(ours)]

    def kat_digests(self, algorithm: str) -> Mapping[str, str]:
        return self._plain.kat_digests(algorithm)

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        compiled: Compiled = _recipe(self._folder).with_tls(self._plain, wanted, scratch, kept)
        own = [*_compiler(wanted.toolchain), *compiled.adapter_flags, str(self._folder / "tls.cc")]
        toolchain.run([*own, "-o", "tls.o"], kept)
        # The shared code is among the flags, where none of its system calls is taken for the library's.
        link_flags = [str(_shared_code(wanted.toolchain)), *compiled.link_flags]
        return replace(compiled, objects=[f"{kept}/tls.o", *compiled.objects], link_flags=link_flags)


def _compiler(tools: Toolchain) -> list[str]:
    micro = paths.shipped("micro")
    flags = ["-std=c++17", "-O2", "-c", *toolchain.SECTION_FLAGS, *tools.baseline]
    return [tools.tool("g++"), *flags, f"-I{micro}/driver", f"-I{micro}/tls"]


def _shared_code(tools: Toolchain) -> Path:
    """All of micro/tls, as one unit."""
    micro = paths.shipped("micro")

    def make(folder: Path) -> None:
        lines = [f'#include "{path.name}"\n' for path in sorted(micro.glob("tls/*.cc"))]
        (folder / "handshakes.cc").write_text("".join(lines), encoding="utf-8")
        toolchain.run([*_compiler(tools), "-Wall", "-Wextra", "handshakes.cc"], folder)

    identity = [tools.architecture, tools.facts["driver_compiler"], tools.baseline]
    identity += [sources.tree_hash(micro / "tls"), sources.tree_hash(micro / "driver")]
    return cache.entry(f"builds/tls-{cache.digest(identity)}", make) / "handshakes.o"
