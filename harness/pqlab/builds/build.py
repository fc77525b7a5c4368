"""Makes a build: one executable, cached under the hash of all that went into it."""

import json
import logging
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pqlab.builds import cache, sources, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries.base import Compiled, Recipe
from pqlab.builds.platform import Platform
from pqlab.builds.spec import Spec
from pqlab.builds.toolchain import Toolchain, Variant
from pqlab.files import paths
from pqlab.model.errors import PqlabError
from pqlab.model.records import Facts, Provenance

log = logging.getLogger(__name__)

_MANIFEST = "build.json"
_RECIPES_VERSION = 1  # Raise it with any change in how libraries/ compiles a source that it compiled before.
_WRAPPED = ("malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free")  # see memory.cc
_CODE_SUFFIXES = (".c", ".h", ".S", ".s", ".inc", ".in", ".pl", ".cmake")


@dataclass(frozen=True, kw_only=True)
class Build:
    build_id: str
    library: str
    variant: str
    source: str | None  # as the user wrote it; None for the pinned one
    algorithms: Sequence[str]
    kat_digests: Mapping[str, Mapping[str, str]]  # the source's own, by algorithm
    link: Sequence[str]  # the command that linked it, less its output
    facts: Facts

    def __str__(self) -> str:
        return f"{self.library}:{self.variant}" + (f"@{self.source}" if self.source else "")

    @property
    def folder(self) -> Path:
        return paths.cache() / "builds" / self.build_id

    @property
    def executable(self) -> Path:
        return self.folder / "pqlab-micro"

    @property
    def is_static(self) -> bool:
        return "-static" in self.link

    @property
    def params(self) -> dict[str, Any]:
        """What tells its results from those of another build of the same library and variant."""
        return {"source": self.source} if self.source else {}

    @property
    def provenance(self) -> Provenance:
        facts = {"build": str(self), "algorithms": self.algorithms, **self.facts}
        return Provenance("build", self.build_id, facts)


def cached(build_id: str) -> Build | None:
    """An earlier build, if it is still in the cache and its executable is as it was made.

    The cache reads an untouched file only once a day. The executable's hash is evidence, so it is read now.
    """
    if not cache.is_whole(paths.cache() / "builds" / build_id):
        return None
    build = _read(build_id)
    intact = build.executable.exists() and file_hash(build.executable) == build.facts["executable_sha256"]
    return build if intact else None


def parts(build_id: str) -> set[Path]:
    """The cache entries that it takes to run a build and to link its layouts. None is checked."""
    try:
        return cache.entries_in(_read(build_id).link)
    except (OSError, ValueError):
        return set()


def obtain(spec: Spec, platform: Platform, variant: Variant, algorithms: Sequence[str]) -> Build:
    """A build that has these algorithms. It has others too only if such a library was compiled already."""
    tools = toolchain.toolchain_for(platform.architecture, spec.settings.cc)
    recipe, compiled, name = _compile(spec, Recipe(tools, variant, spec.settings, sorted(algorithms)))
    driver = _driver(tools)
    build_id = cache.digest([name, driver.name, sources.tree_hash(paths.shipped("micro") / "adapters")])
    if cache.is_whole(folder := paths.cache() / "builds" / build_id) and not cached(build_id):
        cache.discard(folder)
    cache.entry(f"builds/{build_id}", lambda folder: _link(spec, recipe, compiled, driver, folder))
    # The same files may have been built under another name, or from another folder or revision.
    made = _read(build_id)
    facts = {**made.facts, "sources": _source_facts(spec), "code_id": _code_id(spec, recipe)}
    return replace(made, library=spec.name, source=spec.source, facts=facts)


def _code_id(spec: Spec, recipe: Recipe) -> str:
    """What a failed check stays with: the library's code, and how it was compiled.

    Unlike the build's id, it does not change with the driver, the choice of algorithms, or files of data.
    """
    library, variant = spec.library, recipe.variant
    code = [source.code_sha256 or source.sha256 for source in library.sources]
    compiler = [recipe.toolchain.facts[name] for name in ("architecture", "compiler")]
    how = [variant.name, variant.flags, spec.settings.cflags, spec.settings.options, compiler]
    return cache.digest([type(library).__name__, code, library.composition, how])


def _source_facts(spec: Spec) -> list[Facts]:
    return [{**source.facts, "sha256": source.sha256} for source in spec.library.sources]


def _read(build_id: str) -> Build:
    return Build(**json.loads((paths.cache() / "builds" / build_id / _MANIFEST).read_bytes()))


def _compile(spec: Spec, recipe: Recipe) -> tuple[Recipe, Compiled, str]:
    """The library alone, with the recipe that it was really compiled by, and its name in the cache."""
    library, variant = spec.library, recipe.variant
    our_part = [file_hash(path) for path in (paths.shipped("micro") / "adapters").glob("nist_api*.[ch]")]
    identity = [
        *(type(library).__name__, [source.sha256 for source in library.sources], library.description),
        *(variant.name, variant.flags, asdict(spec.settings), recipe.toolchain.facts),
        *(sorted(our_part), _RECIPES_VERSION),
    ]
    stem = f"builds/library-{cache.digest(identity)}"

    def make(folder: Path) -> None:
        what = f"{spec.name}:{variant.name} for {recipe.toolchain.architecture}"
        log.info("Building %s: %s", what, _list(recipe.algorithms))
        started = time.time()
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            compiled = library.compile(recipe, Path(scratch), folder)
        _refuse_if_edited(spec, since=started)
        manifest = {"algorithms": recipe.algorithms, "compiled": asdict(compiled)}
        (folder / _MANIFEST).write_text(json.dumps(manifest, default=str), encoding="utf-8")

    def has_all(folder: Path) -> bool:
        return set(recipe.algorithms) <= set(json.loads((folder / _MANIFEST).read_bytes())["algorithms"])

    # The oldest that serves, so that a command keeps its build when a later one compiles more.
    earlier = sorted(
        filter(cache.is_whole, paths.cache().glob(f"{stem}-*")), key=lambda path: path.stat().st_mtime
    )
    folder = next(filter(has_all, earlier), None) or cache.entry(
        f"{stem}-{cache.digest(recipe.algorithms)}", make
    )
    manifest = json.loads((folder / _MANIFEST).read_bytes())
    return replace(recipe, algorithms=manifest["algorithms"]), Compiled(**manifest["compiled"]), folder.name


def _link(spec: Spec, recipe: Recipe, compiled: Compiled, driver: Path, folder: Path) -> None:
    tools, micro = recipe.toolchain, paths.shipped("micro")
    (folder / "algorithms.inc").write_text("\n".join([*compiled.table, ""]), encoding="utf-8")
    adapter = [tools.tool("g++"), "-std=c++17", "-O2", *toolchain.SECTION_FLAGS, *compiled.adapter_flags]
    adapter += ["-I.", f"-I{micro / 'driver'}", "-c", str(micro / "adapters" / compiled.adapter)]
    toolchain.run([*adapter, "-o", "adapter.o"], folder)
    link = [tools.tool("g++"), f"{folder}/adapter.o", f"{driver}/libdriver.a"]
    link += spec.library.linked(compiled, tools, folder)
    link += [f"{driver}/libbenchmark.a", *compiled.link_flags, "-pthread", "-Wl,--gc-sections,-z,noexecstack"]
    link += [f"-Wl,--wrap={function}" for function in _WRAPPED]
    executable = folder / "pqlab-micro"
    toolchain.run([*link, "-o", executable], folder)
    facts = {
        "sources": _source_facts(spec),
        **tools.facts,
        "flags": " ".join(compiled.flags),
        "options": recipe.settings.options,
        "google_benchmark": sources.pins()["benchmark"]["version"],
        "executable_sha256": file_hash(executable),
    }
    build = Build(
        build_id=folder.name,
        library=spec.name,
        variant=recipe.variant.name,
        source=spec.source,
        algorithms=recipe.algorithms,
        kat_digests={name: spec.library.kat_digests(name) for name in recipe.algorithms},
        link=link,
        facts=facts,
    )
    (folder / _MANIFEST).write_text(json.dumps(asdict(build), indent=1), encoding="utf-8")


def _driver(tools: Toolchain) -> Path:
    """The driver and Google Benchmark, which all builds for an architecture share."""

    def make(folder: Path) -> None:
        benchmark = sources.pinned("benchmark")
        log.info("Building the driver and Google Benchmark for %s", tools.architecture)
        options = [
            f"-DBENCHMARK_SOURCE={benchmark.path}",
            f"-DBENCHMARK_VERSION={benchmark.facts['version']}",
        ]
        options += [f"-DCMAKE_CXX_COMPILER={tools.tool('g++')}", "-DCMAKE_SYSTEM_NAME=Linux"]
        toolchain.run(["cmake", "-GNinja", "-S", paths.shipped("micro"), *options], folder)
        toolchain.run(["ninja"], folder)

    micro = paths.shipped("micro")
    identity = [tools.architecture, tools.facts["driver_compiler"], sources.pins()["benchmark"]]
    identity += [sources.tree_hash(micro / "driver"), file_hash(micro / "CMakeLists.txt")]
    return cache.entry(f"builds/driver-{cache.digest(identity)}", make)


def _refuse_if_edited(spec: Spec, since: float) -> None:
    """A build is filed under the hash that its source had before, so it must be of that source."""
    for source in spec.library.sources:
        for path in sources.files_of(source.path) if "folder" in source.facts else ():
            if path.suffix in _CODE_SUFFIXES and path.stat().st_ctime > since:
                raise PqlabError(f"{path} changed during the build. Run the command again.")


def _list(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 5 else f"{len(names)} algorithms"
