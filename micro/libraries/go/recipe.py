"""Go's standard library. A source is a whole installation of Go, which compiles itself."""

import hashlib
import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from pqlab.builds import cache, sources, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.platform import Platform
from pqlab.builds.shared_objects import UnsuitedError
from pqlab.builds.sources import Source
from pqlab.builds.toolchain import Code, Toolchain, Variant
from pqlab.config.algorithms import FAMILIES, HYBRIDS, kind
from pqlab.model.errors import InputError, UnavailableError

_HERE = Path(__file__).parent
_OLDEST = (1, 26)  # the first whose randomness can be supplied
_FIRST_WITH_ML_DSA = (1, 27)
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "riscv64": "riscv64"}
_KINDS = {"kem": "Kind::kKem", "signature": "Kind::kSignature", "aead": "Kind::kAead"}
_OF_THE_USER = ("GOCACHE", "GOTMPDIR")  # Go's other variables would change the code, so they are unset.


class Go(Library):
    adapter = _HERE / "adapter.cc"
    glue = sorted([*_HERE.glob("glue/*"), *_HERE.glob("overlay/*/*.go")])
    has_system = True
    own_variants = (Variant("default"), Variant("portable"))
    algorithms = (
        *("ML-KEM-768", "ML-KEM-1024", *HYBRIDS, *FAMILIES["ML-DSA"]),
        *("X25519", "ECDH-P256", "ECDH-P384", "ECDSA-P256", "ECDSA-P384", "Ed25519", *FAMILIES["RSA"]),
        *("AES-128-GCM", "AES-256-GCM", "ChaCha20-Poly1305"),
    )

    def __init__(self, given: Sequence[Source]) -> None:
        super().__init__([_installed() if given[0] == sources.SYSTEM else given[0]])
        self._version = _version(self.root)

    def on(self, platform: Platform) -> Library:
        if platform.architecture not in _ARCHITECTURES:
            raise UnsuitedError(f"pqlab does not build Go for {platform.architecture}")
        return self

    def lacks(self, algorithm: str) -> str | None:
        if algorithm in FAMILIES["ML-DSA"] and _numbers(self._version) < _FIRST_WITH_ML_DSA:
            return f"this is Go {self._version}, and ML-DSA came in 1.27"
        return None

    def tuned_functions(self, algorithm: str) -> Mapping[Code, str]:
        """Go has no vector code for ML-KEM or ML-DSA. On x86 its Keccak is assembly without vectors."""
        return {"avx2": r"\.(blockAVX2|chacha20Poly1305(Seal|Open))\b", "neon": r"\.xorKeyStreamVX\b"}

    def compilers(self, tools: Toolchain) -> dict[str, str]:
        return {**tools.facts, "compiler": f"go{self._version}", "language": "Go"}

    def compile(self, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
        """One archive serves every choice of algorithms. An option such as GOAMD64=v3 sets that variable."""
        settings = [option for option in wanted.settings.options if re.match(r"GO\w+=", option)]
        flags = ["-buildmode=c-archive", "-trimpath", "-buildvcs=false", "-ldflags=-w"]
        flags += ["-tags=purego"] if wanted.variant.name == "portable" else []
        ours = [self.revision, [file_hash(path) for path in self.glue]]
        identity = [ours, self.sources[0].sha256, wanted.toolchain.facts, settings, flags]

        def make(folder: Path) -> None:
            with tempfile.TemporaryDirectory(dir=folder) as name:
                module = Path(shutil.copytree(_HERE / "glue", Path(name, "glue")))
                (module / "overlay.json").write_text(self._overlay(), encoding="utf-8")
                build = ["build", *flags, "-overlay=overlay.json", "-o", f"{folder}/go.a", "."]
                toolchain.run([*self.command(wanted.toolchain, Path(name), settings), *build], module)

        folder = cache.entry(f"builds/go-{cache.digest(identity)}", make)
        return Compiled(
            table=list(map(_row, wanted.algorithms)),
            objects=[f"{folder}/go.a"],
            flags=[*settings, *flags],
            is_fully_hooked=True,
        )

    def command(self, tools: Toolchain, scratch: Path, settings: Sequence[str] = ()) -> list[str]:
        """Runs its `go` with nothing of the user's settings, and with no need of the network."""
        theirs = [name for name in os.environ if re.match("C?GO", name) and name not in _OF_THE_USER]
        variables = {
            "GOROOT": self.root,
            "GOARCH": _ARCHITECTURES[tools.architecture],
            "GOCACHE": os.environ.get("GOCACHE") or scratch / "cache",
            "GOPATH": scratch / "path",
            "XDG_CONFIG_HOME": scratch / "settings",
            "CC": shlex.join([tools.tool("gcc"), *tools.baseline]),
            "CGO_ENABLED": 1,
            "GOTOOLCHAIN": "local",
            **dict.fromkeys(("GOENV", "GOWORK", "GOPROXY"), "off"),
        }
        words = [*(f"--unset={name}" for name in theirs), *(f"{k}={v}" for k, v in variables.items())]
        return ["env", *words, *settings, f"{self.root}/bin/go"]

    def _overlay(self) -> str:
        """Adds each file of overlay/ to that package under crypto/, and changes none of Go's own."""
        crypto = self.root / "src/crypto"
        added = {
            f"{crypto}/{path.parent.name}/{path.name}": str(path) for path in _HERE.glob("overlay/*/*.go")
        }
        return json.dumps({"Replace": added})


def _row(name: str) -> str:
    if name not in HYBRIDS:
        return f'Single("{name}", {_KINDS[kind(name) or ""]}),'
    lattice, curve, is_lattice_first = HYBRIDS[name]
    order = "Hybrid::kLatticeFirst" if is_lattice_first else "Hybrid::kCurveFirst"
    return f'std::make_unique<GoHybrid>("{name}", "{lattice}", "{curve}", {order}),'


def _installed() -> Source:
    """This machine's Go, which also builds for a board."""
    if not shutil.which("go"):
        raise UnavailableError("this machine has no go.", "Leave out @system, and pqlab fetches a pinned Go.")
    root = Path(toolchain.run(["env", "GOTOOLCHAIN=local", "go", "env", "GOROOT"], Path("/")).strip())
    facts = {"name": "go", "version": _version(root), "installed": str(root)}
    # What is compiled, and what compiles it.
    parts = [sources.tree_hash(root / part) for part in ("src", "pkg/tool")]
    return Source(root, hashlib.sha256(" ".join(parts).encode()).hexdigest(), facts)


def _version(root: Path) -> str:
    text = (root / "VERSION").read_text(encoding="utf-8") if (root / "VERSION").exists() else ""
    found = re.match(r"go(\d+\.\d+\S*)", text)
    if not found or not (root / "bin/go").exists():
        raise InputError(f"{root}: this is no installation of Go.", "It needs the files VERSION and bin/go.")
    if _numbers(found[1]) < _OLDEST:
        problem = f"{root} is Go {found[1]}, and pqlab needs 1.26 or later."
        raise InputError(problem, "Name the build `go` with no source, and pqlab fetches a pinned Go.")
    return found[1]


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


LIBRARY = Go
