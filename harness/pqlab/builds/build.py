"""Makes a build: one executable, cached under the hash of all that went into it."""

import json
import logging
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pqlab.builds import cache, runtime, sources, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.libraries.interception import rerouted
from pqlab.builds.libraries.nist_api import ADAPTERS
from pqlab.builds.spec import Spec, spelled
from pqlab.builds.toolchain import Toolchain, Variant
from pqlab.files import paths
from pqlab.model.errors import PqlabError
from pqlab.model.records import Facts, Provenance

log = logging.getLogger(__name__)

_MANIFEST = "build.json"
_WRAPPED = ("malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free")  # see memory.cc
_CODE_SUFFIXES = (".c", ".h", ".S", ".s", ".inc", ".in", ".pl", ".cmake", ".rs", ".go")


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
        return spelled(self.library, self.variant, self.source)

    @property
    def executable(self) -> Path:
        return _folder(self.build_id) / "pqlab-micro"

    @property
    def linked_as(self) -> str:
        """The id of its executable. That is its own, unless it was `extended`."""
        return next(Path(word).parent.name for word in self.link if word.endswith("/adapter.o"))

    @property
    def is_static(self) -> bool:
        return "-static" in self.link

    @property
    def shared_libraries(self) -> dict[str, str]:
        """The SHA-256 of each that it loads from the cache, by name."""
        sources = self.facts["sources"]
        return {source["name"]: source["sha256"] for source in sources if "shared_library" in source}

    @property
    def provenance(self) -> Provenance:
        facts = {"build": str(self), "algorithms": self.algorithms, **self.facts}
        return Provenance("build", self.build_id, facts)


def cached(build_id: str) -> Build | None:
    """An earlier build, if it is still in the cache and its executable is as it was made.

    The cache reads an untouched file only once a day. The executable's hash is evidence, so it is read now.
    """
    if not cache.is_whole(_folder(build_id)):
        return None
    build = _read(build_id)
    intact = build.executable.exists() and file_hash(build.executable) == build.facts["executable_sha256"]
    return build if intact else None


def parts(build_id: str) -> set[Path]:
    """The cache entries that it takes to run a build and to link its layouts. None is checked."""
    try:
        return {_folder(build_id), *cache.entries_in(_read(build_id).link)}
    except (OSError, ValueError):
        return set()


def obtain(spec: Spec, architecture: str, variant: Variant, algorithms: Sequence[str]) -> Build:
    """A build that has these algorithms. It has others too only if such a library was compiled already.

    A library that is not compiled here needs `spec.on(platform)` first, and `loaded.identified` afterwards.
    """
    tools = toolchain.toolchain_for(architecture, spec.settings.cc)
    wanted = Configuration(tools, variant, spec.settings, sorted(algorithms))
    library, driver = _compile(spec, wanted), _driver(tools)
    adapter = _with_includes(spec.library.adapter)
    build_id = cache.digest([library.name, driver.name, adapter, runtime.sha256(tools.tool("g++"))])
    _make(build_id, lambda folder: _link(spec, wanted, library, driver, folder))
    # The same files may have been built under another name, or from another folder or revision.
    made = _read(build_id)
    facts = {**made.facts, "sources": _source_facts(spec), "code_id": _code_id(spec.library, wanted)}
    return replace(made, library=spec.name, source=spec.source, facts=facts)


def extended(build: Build, facts: Facts, code_id: str) -> Build:
    """The same executable under an id of its own, which these further facts are part of."""
    build_id = cache.digest([build.build_id, facts])
    made = replace(build, build_id=build_id, facts={**build.facts, **facts, "code_id": code_id})

    def make(folder: Path) -> None:
        shutil.copy(build.executable, folder)
        (folder / _MANIFEST).write_text(json.dumps(asdict(made), indent=1), encoding="utf-8")

    _make(build_id, make)
    return made


def _make(build_id: str, make: Callable[[Path], None]) -> None:
    if cache.is_whole(_folder(build_id)) and not cached(build_id):
        cache.discard(_folder(build_id))
    cache.entry(f"builds/{build_id}", make)


def _with_includes(path: Path) -> list[str]:
    """The hashes of an adapter and of our headers that it includes. The driver's hash has its own headers."""
    found = [path]
    for file in found:
        for name in re.findall(r'^\s*#\s*include "(.+)"', file.read_text(encoding="utf-8"), re.MULTILINE):
            places = [(folder / name).resolve() for folder in (file.parent, ADAPTERS)]
            found += [place for place in places if place.exists() and place not in found]
    return [file_hash(file) for file in found]


def _source_facts(spec: Spec) -> list[Facts]:
    return [{**source.facts, "sha256": source.sha256} for source in spec.library.sources]


def _folder(build_id: str) -> Path:
    return paths.cache() / "builds" / build_id


def _code_id(library: Library, wanted: Configuration) -> str:
    """What a failed check stays with: the library's code, and how it was compiled.

    Unlike the build's id, it does not change with the driver, the choice of algorithms, or files of data.
    """
    variant, settings = wanted.variant, wanted.settings
    code = [source.code_sha256 or source.sha256 for source in library.sources]
    compiler = [library.compilers(wanted.toolchain)[name] for name in ("architecture", "compiler")]
    how = [variant.name, variant.flags, settings.cflags, settings.options, compiler]
    return cache.digest([type(library).__name__, code, library.file and library.file.composition, how])


def _manifest(folder: Path) -> Any:
    return json.loads((folder / _MANIFEST).read_bytes())


def _read(build_id: str) -> Build:
    return Build(**_manifest(_folder(build_id)))


def _compile(spec: Spec, wanted: Configuration) -> Path:
    """The cache's entry of the library alone."""
    library, variant = spec.library, wanted.variant
    recipe = [type(library).__module__, library.revision, [file_hash(path) for path in library.glue]]
    code: list[object] = [[source.sha256 for source in library.sources]]
    code.append(library.file and library.file.model_dump())
    code += [each.path for each in library.shared]  # A file with no soname is loaded by its name.
    how = [variant.name, variant.flags, asdict(wanted.settings), library.compilers(wanted.toolchain)]
    if borrowed := library.borrowed(wanted.algorithms[0], variant):
        how.append(sources.pins()[borrowed])
    stem = f"builds/library-{cache.digest([recipe, code, how])}"

    def make(folder: Path) -> None:
        names = wanted.algorithms
        listed = ", ".join(names) if len(names) <= 5 else f"{len(names)} algorithms"
        log.info("Building %s:%s for %s: %s", spec.name, variant.name, wanted.toolchain.architecture, listed)
        started = time.time()
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            compiled = library.compile(wanted, Path(scratch), folder)
        _refuse_if_edited(spec, since=started)
        manifest = {"algorithms": names, "compiled": asdict(compiled)}
        (folder / _MANIFEST).write_text(json.dumps(manifest, default=str), encoding="utf-8")

    # The oldest that serves, so that a command keeps its build when a later one compiles more.
    earlier = filter(cache.is_whole, paths.cache().glob(f"{stem}-*"))
    for folder in sorted(earlier, key=lambda path: path.stat().st_mtime):
        if set(wanted.algorithms) <= set(_manifest(folder)["algorithms"]):
            if _has_its_objects(folder):
                return folder
            cache.discard(folder)
    return cache.entry(f"{stem}-{cache.digest(wanted.algorithms)}", make)


def _has_its_objects(library: Path) -> bool:
    """A recipe may keep them in entries of their own, which can be trimmed or damaged apart from this one."""
    compiled = Compiled(**_manifest(library)["compiled"])
    return all(map(cache.is_whole, cache.entries_in([*compiled.objects, *compiled.link_flags])))


def _link(spec: Spec, wanted: Configuration, library: Path, driver: Path, folder: Path) -> None:
    tools, manifest = wanted.toolchain, _manifest(library)
    algorithms, compiled = manifest["algorithms"], Compiled(**manifest["compiled"])
    (folder / "algorithms.inc").write_text("\n".join([*compiled.table, ""]), encoding="utf-8")
    adapter = [tools.tool("g++"), "-std=c++17", "-O2", *toolchain.SECTION_FLAGS, *tools.baseline]
    adapter += compiled.adapter_flags
    adapter += ["-I.", f"-I{paths.shipped('micro')}/driver", f"-I{ADAPTERS}", "-c", str(spec.library.adapter)]
    toolchain.run([*adapter, "-o", "adapter.o"], folder)
    link = [tools.tool("g++"), f"{folder}/adapter.o", f"{driver}/libdriver.a"]
    link += compiled.objects if compiled.is_fully_hooked else rerouted(compiled.objects, tools, folder)
    link += [f"{driver}/libbenchmark.a", *compiled.link_flags, "-pthread", "-Wl,--gc-sections,-z,noexecstack"]
    link += [f"-Wl,--wrap={function}" for function in _WRAPPED]
    executable = folder / "pqlab-micro"
    toolchain.run([*link, "-o", executable], folder)
    facts = {
        "sources": _source_facts(spec),
        **spec.library.compilers(tools),
        "c_runtime_sha256": runtime.sha256(tools.tool("g++")),
        "flags": " ".join(compiled.flags),
        "options": wanted.settings.options,
        "google_benchmark": sources.pins()["benchmark"]["version"],
        "executable_sha256": file_hash(executable),
    }
    build = Build(
        build_id=folder.name,
        library=spec.name,
        variant=wanted.variant.name,
        source=spec.source,
        algorithms=algorithms,
        kat_digests={name: spec.library.kat_digests(name) for name in algorithms},
        link=link,
        facts=facts,
    )
    (folder / _MANIFEST).write_text(json.dumps(asdict(build), indent=1), encoding="utf-8")


def _driver(tools: Toolchain) -> Path:
    """The driver and Google Benchmark, which all builds for an architecture share."""
    micro, pin = paths.shipped("micro"), sources.pins()["benchmark"]

    def make(folder: Path) -> None:
        benchmark = sources.pinned("benchmark")
        log.info("Building the driver and Google Benchmark for %s", tools.architecture)
        options = [f"-DBENCHMARK_SOURCE={benchmark.path}", f"-DBENCHMARK_VERSION={pin['version']}"]
        options += [f"-DCMAKE_CXX_COMPILER={tools.tool('g++')}", "-DCMAKE_SYSTEM_NAME=Linux"]
        options += [f"-DCMAKE_CXX_FLAGS={' '.join(tools.baseline)}"]
        toolchain.run(["cmake", "-GNinja", "-S", micro, *options], folder)
        toolchain.run(["ninja"], folder)

    identity = [tools.architecture, tools.facts["driver_compiler"], tools.baseline, pin]
    identity += [sources.tree_hash(micro / "driver"), file_hash(micro / "CMakeLists.txt")]
    return cache.entry(f"builds/driver-{cache.digest(identity)}", make)


def _refuse_if_edited(spec: Spec, since: float) -> None:
    """A build is filed under the hash that its source had before, so it must be of that source."""
    folders = [source.path for source in spec.library.sources if "folder" in source.facts]
    for path in (path for folder in folders for path in sources.files_of(folder)):
        if path.suffix in _CODE_SUFFIXES and path.stat().st_ctime > since:
            raise PqlabError(f"{path} changed during the build.", "Run the command again.")
