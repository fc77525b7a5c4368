"""pqlab's ML-KEM-768 and ML-DSA-65 against each library's own benchmark tool, in alternation.

The tools keep their key, so they are set against our `-prepared` operations. docs/libraries.md names what
else differs in the work. The first run builds the tools, which takes a few minutes.
"""

import argparse
import os
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import common
from pqlab.builds import cache, libraries, packages, toolchain
from pqlab.builds.contents import file_hash
from pqlab.builds.libraries.base import Configuration
from pqlab.builds.toolchain import Settings
from pqlab.hosts.local import LocalHost
from pqlab.microbench.calibration import calibrate
from pqlab.microbench.sampling import Effort, Sampler
from pqlab.microbench.tasks import DEFAULT_MESSAGE_BYTES, tasks_of
from pqlab.stats.intervals import ratio_interval

ALGORITHMS = ("ML-KEM-768", "ML-DSA-65")
SECONDS = 0.25  # for each operation in each round, where a tool can be told so
TOLERANCE = 0.05
GLUE = Path(__file__).with_name("own_tools")
Costs = dict[str, float]  # seconds, by operation


@dataclass(frozen=True)
class Tool:
    title: str
    costs: Callable[[str], Costs]  # of one algorithm
    message_bytes: int = DEFAULT_MESSAGE_BYTES  # that it signs
    imports_its_key: tuple[str, ...] = ()  # the operations that do so each time


def output_of(*command: str | Path) -> str:
    """On the core that pqlab times on."""
    cpu = max(os.sched_getaffinity(0)) if common.HERE.cpu is None else common.HERE.cpu
    done = LocalHost().run(["taskset", "-c", str(cpu), *map(str, command)], timeout=600)
    return done.text + done.stderr.decode()


def from_rates(text: str, pattern: str, names: Mapping[str, str]) -> Costs:
    """`pattern` finds the tool's name for an operation, and how many of it ran in a second."""
    return {names[name]: 1 / float(rate) for name, rate in re.findall(pattern, text)}


def openssl_speed(_: argparse.Namespace) -> Tool:
    """apps/speed.c of the pinned source, linked with the very libcrypto that pqlab times."""
    library, tools = libraries.of_source("openssl", None), toolchain.toolchain_for(common.HERE.architecture)
    libcrypto = library.libcrypto(Configuration(tools, library.own_variants[0], Settings(), ALGORITHMS))
    apps, main = library.root / "apps", GLUE / "openssl_speed.c"
    helpers = ("apps", "opt", "fmt", "app_rand", "app_provider", "app_libctx", "apps_opt_printf")

    def make(folder: Path) -> None:
        (folder / "progs.h").write_text("#include <function.h>\n")  # Configure would list the commands there.
        included = [folder, libcrypto / "include", library.root / "include", apps / "include"]
        files = [
            main,
            apps / "speed.c",
            apps / "genpkey.c",
            *(apps / "lib" / f"{name}.c" for name in helpers),
        ]
        flags = ["-O2", *toolchain.SECTION_FLAGS, *(f"-I{path}" for path in included), "-Wl,--gc-sections"]
        toolchain.run([*tools.cc, *flags, *files, libcrypto / "libcrypto.a", "-o", "speed"], folder)

    program = (
        cache.entry(f"builds/openssl-speed-{cache.digest([libcrypto, file_hash(main)])}", make) / "speed"
    )
    operations = dict(enumerate(["keygen", "encaps", "decaps", "keygen", "sign", "verify"], start=15))

    def costs(algorithm: str) -> Costs:
        text = output_of(program, "-mr", "-elapsed", "-seconds", "1", algorithm)
        rows = re.findall(r"^\+R(\d+):(\d+):[^:]+:([\d.]+)", text, re.MULTILINE)
        return {operations[int(tag)]: float(seconds) / int(count) for tag, count, seconds in rows}

    return Tool("openssl speed", costs)


def wolfcrypt_benchmark(_: argparse.Namespace) -> Tool:
    """Built by wolfSSL's configure script, so that pqlab's user_settings.h is put to the test too."""
    [source] = libraries.of_source("wolfssl", None).sources
    tools = toolchain.toolchain_for(common.HERE.architecture)
    options = ["--enable-armasm" if tools.architecture == "aarch64" else "--enable-intelasm"]
    options += ["--enable-mlkem", "--enable-mldsa", "--enable-cryptonly", "--disable-shared"]
    options += [f"CPPFLAGS=-DBENCH_MIN_RUNTIME_SEC={SECONDS}"]

    def make(folder: Path) -> None:
        packages.require(
            {"make": "make", "autoreconf": "autoconf", "automake": "automake", "libtoolize": "libtool"}
        )
        with tempfile.TemporaryDirectory(dir=folder) as name:
            tree, goal = Path(shutil.copytree(source.path, f"{name}/tree")), "wolfcrypt/benchmark/benchmark"
            toolchain.run(["autoreconf", "--install"], tree)
            toolchain.run(["./configure", *options], tree)
            toolchain.run(["make", f"-j{toolchain.jobs()}", goal], tree)
            shutil.copy(tree / goal, folder)

    identity = cache.digest([source.sha256, options, tools.facts])
    program = cache.entry(f"builds/wolfcrypt-benchmark-{identity}", make) / "benchmark"
    names = {"key gen": "keygen", "encap": "encaps", "decap": "decaps", "sign": "sign", "verify": "verify"}

    def costs(algorithm: str) -> Costs:
        text = output_of(program, f"-{algorithm.lower()}")
        return from_rates(text, rf"({'|'.join(names)}) .* ([\d.]+) ops/sec", names)

    return Tool("wolfCrypt's benchmark", costs, message_bytes=512)


def bssl_speed(arguments: argparse.Namespace) -> Tool | None:
    if not arguments.bssl:
        print(
            "aws-lc is left out: its pinned crate lacks the tool. Build AWS-LC's bssl, and give --bssl PATH."
        )
        return None
    names = {
        "keygen": "keygen",
        "encaps": "encaps",
        "decaps": "decaps",
        "signing": "sign",
        "verify": "verify",
    }

    def costs(algorithm: str) -> Costs:
        chosen = ["-filter", algorithm.replace("ML-DSA-", "MLDSA"), "-timeout_ms", str(round(SECONDS * 1000))]
        text = output_of(arguments.bssl.resolve(), "speed", *chosen)
        return from_rates(text, r"(\w+) operations in \d+us \(([\d.]+) ops/sec", names)

    return Tool("bssl speed", costs)


def go_test(_: argparse.Namespace) -> Tool:
    """The benchmarks of crypto/mlkem and crypto/mldsa, compiled by the pinned Go."""
    library, tools = libraries.of_source("go", None), toolchain.toolchain_for(common.HERE.architecture)

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as name:
            compile_ = ["test", "-c", "-trimpath", "-vet=off", "-o", folder, "crypto/mlkem", "crypto/mldsa"]
            toolchain.run([*library.command(tools, Path(name)), *compile_], Path(name))

    folder = cache.entry(f"builds/go-test-{cache.digest(library.sources[0].sha256)}", make)
    benchmarks = {
        "ML-KEM-768": ("mlkem.test", {"KeyGen": "keygen", "Encaps": "encaps", "Decaps": "decaps"}),
        "ML-DSA-65": (
            "mldsa.test",
            {
                "Keygen/ML-DSA-65": "keygen",
                "Sign/ML-DSA-65": "sign",
                "Verify/ML-DSA-65/Precomputed": "verify",
            },
        ),
    }

    def costs(algorithm: str) -> Costs:
        program, names = benchmarks[algorithm]
        found = {}
        for name, operation in names.items():
            chosen = "/".join(f"^{part}$" for part in f"Benchmark{name}".split("/"))
            text = output_of(
                folder / program, "-test.run=^$", f"-test.bench={chosen}", f"-test.benchtime={SECONDS}s"
            )
            [nanoseconds] = re.findall(r"([\d.]+) ns/op", text)
            found[operation] = float(nanoseconds) / 1e9
        return found

    return Tool("go test -bench", costs, message_bytes=128, imports_its_key=("encaps",))


TOOLS: dict[str, Callable[[argparse.Namespace], Tool | None]] = {
    "aws-lc": bssl_speed,
    "wolfssl": wolfcrypt_benchmark,
    "openssl": openssl_speed,
    "go": go_test,
}


class Pair:
    """One algorithm of one library, timed by pqlab and by the library's tool."""

    def __init__(self, library: str, algorithm: str, tool: Tool) -> None:
        self.tool, self._timed = tool, common.checked(library, algorithm)
        self._calibration = calibrate(replace(common.HERE, counter="tsc"), self._timed.build)
        self._ours: list[Costs] = []
        self._theirs: list[Costs] = []

    def __str__(self) -> str:
        return f"{self._timed} {self._timed.algorithm}"

    def take_turns(self, number: int) -> None:
        if number % 2:
            self._ours.append(self._our_costs(number))
        self._theirs.append(self.tool.costs(self._timed.algorithm))
        if not number % 2:
            self._ours.append(self._our_costs(number))

    def print_ratios(self) -> list[float]:
        """A tool's mean includes the times when its core was shared, so the fastest rounds are shown too."""
        found = []
        for operation in self._ours[0]:
            ours, theirs = ([costs[operation] for costs in side] for side in (self._ours, self._theirs))
            ratio = ratio_interval(ours, theirs)
            times = f"{statistics.fmean(ours) * 1e6:8.1f} {statistics.fmean(theirs) * 1e6:8.1f}"
            interval = f"{ratio.value:.3f} [{ratio.low:.3f}, {ratio.high:.3f}]"
            print(f"{self!s:28} {operation:7} {times}  {interval:21} {min(ours) / min(theirs):.3f}")
            found.append(ratio.value)
        return found

    def _our_costs(self, seed: int) -> Costs:
        """As `pqlab bench` finds them, for the operations that the tools have."""
        timed, size = self._timed, self.tool.message_bytes
        unprepared = ("keygen", *self.tool.imports_its_key)
        tasks = [task for task in tasks_of(timed, size) if task.prepared != (task.operation in unprepared)]
        effort = Effort(time_limit=SECONDS, message_bytes=size)
        costs = {}
        for cell in Sampler([timed], self._calibration, effort, seed, tasks={timed: tasks}).run():
            nanoseconds = [launch.mean * launch.timed["nanoseconds_per_tick"] for launch in cell.samples]
            costs[cell.task.operation] = statistics.fmean(nanoseconds) / 1e9
        return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, choices=range(2, 101), metavar="N")
    parser.add_argument("--library", action="append", choices=TOOLS, help="once for each; by default all")
    parser.add_argument("--bssl", type=Path, help="AWS-LC's own program, built from the pinned version")
    arguments = parser.parse_args()
    tools = {name: tool for name in arguments.library or TOOLS if (tool := TOOLS[name](arguments))}

    pairs = [Pair(library, algorithm, tool) for library, tool in tools.items() for algorithm in ALGORITHMS]
    for number in range(arguments.rounds):
        for pair in pairs:
            pair.take_turns(number)

    print(f"{common.describe_machine()}; {arguments.rounds} rounds; times in µs, and 95% intervals")
    print(f"{'':36} {'pqlab':>8} {'its tool':>8}  {'pqlab ÷ its tool':21} of the fastest rounds")
    targets = {}
    for pair in pairs:
        is_near = all(abs(ratio - 1) <= TOLERANCE for ratio in pair.print_ratios())
        targets[f"{pair} is within {TOLERANCE:.0%} of {pair.tool.title}"] = is_near
    common.conclude(targets)


if __name__ == "__main__":
    main()
