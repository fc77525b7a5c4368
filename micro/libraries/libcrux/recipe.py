"""Cryspen's libcrux, in Rust: the crates libcrux-ml-kem and libcrux-ml-dsa."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from pqlab.builds import cache, packages, sources, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.platform import Platform
from pqlab.builds.shared_objects import UnsuitedError
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Code, Toolchain, Variant
from pqlab.config.algorithms import FAMILIES
from pqlab.model.errors import InputError

_GLUE = Path(__file__).with_name("glue")
# Cargo.lock, less its `source` lines. They name the registry, which cargo itself is asked for.
_LOCK = _GLUE / "dependencies.lock"
_CRATES = ("libcrux-ml-kem", "libcrux-ml-dsa")
_OLDEST_RUST = (1, 85)
_TARGETS = {
    "x86_64": "x86_64-unknown-linux-gnu",
    "aarch64": "aarch64-unknown-linux-gnu",
    "riscv64": "riscv64gc-unknown-linux-gnu",
}
_VARIANT_FLAGS = {"portable": [], "avx2": ["-Ctarget-cpu=haswell"], "neon": []}
_RELEASE_FLAGS = ("-Copt-level=3", "-Clto=fat", "-Ccodegen-units=1")  # as Cargo.toml has them


class Libcrux(Library):
    adapter = Path(__file__).with_name("adapter.cc")
    glue = sorted(_GLUE.iterdir())
    algorithms = (*FAMILIES["ML-KEM"], *FAMILIES["ML-DSA"])

    def __init__(self, given: Sequence[Source]) -> None:
        """The two pinned crates, or one checkout that has a folder for each."""
        super().__init__(given)
        self._is_pinned = len(given) == len(_CRATES)
        folders = [source.path for source in given] if self._is_pinned else [self.root / c for c in _CRATES]
        self._crates = dict(zip(_CRATES, folders, strict=True))
        for crate, folder in self._crates.items():
            if not (folder / "Cargo.toml").exists():
                raise InputError(
                    f"{self.root}: this is no checkout of libcrux.", f"It lacks {crate}/Cargo.toml."
                )

    def variants(self, runnable: Sequence[Variant]) -> Sequence[Variant]:
        return [variant for variant in runnable if variant.name in _VARIANT_FLAGS]

    def tuned_functions(self, algorithm: str) -> Mapping[Code, str]:
        return {"avx2": "libcrux.*(avx2|simd256)", "neon": "libcrux.*(neon|simd128|arm64)"}

    def on(self, platform: Platform) -> Library:
        if not (target := _TARGETS.get(platform.architecture)):
            raise UnsuitedError(f"pqlab does not build libcrux for {platform.architecture}")
        _rustc_version()
        standard = Path(
            toolchain.run(["rustc", "--print=target-libdir", f"--target={target}"], Path("/")).strip()
        )
        if not any(standard.glob("libcore-*")):
            problem = f"this machine's Rust cannot build for {platform.architecture}."
            raise UnsuitedError(problem, f"With Rust from rustup, run: rustup target add {target}")
        return self

    def compilers(self, tools: Toolchain) -> dict[str, str]:
        return {**tools.facts, "compiler": _rustc_version(), "language": "Rust"}

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        """An option such as -Ctarget-cpu=znver4 goes to rustc."""
        target, variant = _TARGETS[wanted.toolchain.architecture], wanted.variant.name
        flags = [
            *_VARIANT_FLAGS[variant],
            *(each for each in wanted.settings.options if each.startswith("-C")),
        ]
        features = {name: name.replace("-", "").lower() for name in wanted.algorithms}
        command = ["cargo", "build", "--release", f"--target={target}", f"--target-dir={scratch}/target"]
        command += [f"--features={','.join([variant, *features.values()])}"]
        if self._is_pinned:  # A checkout may need other versions, and cargo then fetches those.
            command += ["--frozen", "--config", 'source.crates-io.replace-with="pqlab"']
            command += ["--config", f"source.pqlab.directory={json.dumps(str(self._dependencies()))}"]
        variables = ["CARGO_ENCODED_RUSTFLAGS=" + "\x1f".join(["--cap-lints=allow", *flags])]
        if variant == "portable":
            variables += ["LIBCRUX_DISABLE_SIMD128=1", "LIBCRUX_DISABLE_SIMD256=1"]
        # These would change the code, and be no part of the build's identity.
        theirs = [
            f"--unset={name}" for name in os.environ if re.match("CARGO_PROFILE_|LIBCRUX_|RUSTC$", name)
        ]
        toolchain.run(["env", *theirs, *variables, *command], self._package(scratch))
        archive = shutil.move(scratch / "target" / target / "release/libpqlab_libcrux.a", kept)
        classes = {name: "MlKem" if name in FAMILIES["ML-KEM"] else "MlDsa" for name in features}
        return Compiled(
            table=[
                f'PQLAB_ALGORITHM({classes[name]}, "{name}", pqlab_{own})' for name, own in features.items()
            ],
            objects=[str(archive)],
            flags=[*_RELEASE_FLAGS, *flags],
            is_fully_hooked=True,
        )

    def _package(self, scratch: Path) -> Path:
        """Our crate, with libcrux's beside it and its lock file made whole."""
        package = Path(shutil.copytree(_GLUE, scratch / "glue"))
        manifest = (package / "Cargo.toml").read_text(encoding="utf-8")
        for crate, folder in self._crates.items():
            manifest = manifest.replace(f'"../{crate}"', json.dumps(str(folder), ensure_ascii=False))
        (package / "Cargo.toml").write_text(manifest, encoding="utf-8")
        described = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1"]
        packages_of_kem = json.loads(toolchain.run(described, self._crates[_CRATES[0]]))["packages"]
        needs = (need for package in packages_of_kem for need in package["dependencies"])
        registry = next(need["source"] for need in needs if str(need["source"]).startswith("registry+"))
        lock = _LOCK.read_text(encoding="utf-8").replace("\nchecksum", f'\nsource = "{registry}"\nchecksum')
        (package / "Cargo.lock").write_text(lock, encoding="utf-8")
        return package

    def _dependencies(self) -> Path:
        """The locked crates, which cargo checks against their hashes. The user's registry settings apply."""

        def make(folder: Path) -> None:
            with tempfile.TemporaryDirectory(dir=folder) as name:
                vendor = ["cargo", "vendor", "--locked", "--respect-source-config", "--versioned-dirs"]
                toolchain.run([*vendor, folder / "crates"], self._package(Path(name)))

        return cache.entry(f"sources/libcrux-dependencies-{file_hash(_LOCK)[:16]}", make) / "crates"


def _rustc_version() -> str:
    packages.require(sources.cargo_needs())
    said = toolchain.run(["rustc", "--version"], Path("/")).strip() if shutil.which("rustc") else "no rustc"
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST_RUST:
        raise UnsuitedError(
            f"libcrux needs Rust 1.85 or later, and this machine has {said}.",
            "Run `rustup update`, or on Debian 12: sudo apt-get install cargo-web rustc-web",
        )
    return said


LIBRARY = Libcrux
