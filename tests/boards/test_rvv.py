"""Our vectorised Kyber and the simulated Keccak instruction, under the real QEMU."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from pqlab.builds import toolchain
from pqlab.builds.implementations import resolve
from pqlab.builds.spec import parse
from pqlab.config.lab import Lab
from pqlab.files import paths
from pqlab.measurements.counts import instruction
from pqlab.measurements.counts.tracing import Trace, tracing
from pqlab.microbench import platforms
from pqlab.microbench.tasks import Task
from pqlab.model.errors import PqlabError

BACKEND = paths.shipped("micro") / "libraries/pqclean_rvv/backend"
STUDY = paths.shipped("suites") / "studies/riscv-instructions.toml"
PLATFORMS = {"vlen256": "qemu-riscv64", "vlen128": "qemu-riscv64-vlen128"}
RISCV = ["--platform", "qemu-riscv64"]
KEMS = ["Kyber768", "ML-KEM-512", "ML-KEM-768", "ML-KEM-1024"]
OPERATIONS = ("keygen", "encaps", "decaps")
SUITE = f"""*** Settings ***
Library    pqlab.keywords

*** Test Cases ***
The Table
    ${{results}} =    Measure Algorithms    Kyber768    count=8    keccak_costs=1, 100
    ...    builds=pqclean:portable, pqclean:rvv, pqclean-rvv:vlen256, pqclean-rvv:keccak
    Add Up Operations    ${{results}}    total    keygen    encaps    decaps
    Judge Study    {STUDY}
"""


def compiler(variant):
    flags = next(each.flags for each in toolchain.VARIANTS["riscv64"] if each.name == variant)
    return [*toolchain.toolchain_for("riscv64").cc, "-O3", *flags]


def wrong_functions(backend, variant, folder):
    toolchain.run([*compiler(variant), "-c", backend / "ntt.c", backend / "encode.c"], folder)
    link = [toolchain.tool_prefix("riscv64") + "gcc", "-O1", "-static", f"-I{backend}", "-o", "ring"]
    toolchain.run([*link, Path(__file__).with_name("rvv_ring.c"), "ntt.o", "encode.o"], folder)
    with platforms.find(PLATFORMS[variant], Lab()).reach() as emulated:
        said = subprocess.check_output([*emulated.launcher, folder / "ring"], text=True).split()
    assert said.pop() == "done"
    return set(said)


@pytest.mark.parametrize("variant", PLATFORMS)
def test_the_arithmetic_is_right_for_every_value_and_at_its_bounds(variant, tmp_path):
    assert wrong_functions(BACKEND, variant, tmp_path) == set()


def test_an_overflow_and_a_wrong_rounding_would_be_seen(tmp_path):
    backend = shutil.copytree(BACKEND, tmp_path / "backend")
    for name, right, wrong in [
        ("ntt.c", "layer % 2 ? make", "layer == 3 ? make"),
        ("encode.c", "Q / 2,", "1665,"),
    ]:
        (backend / name).write_text((backend / name).read_text().replace(right, wrong))
    assert wrong_functions(backend, "vlen256", tmp_path) == {"inverse_ntt", "compress"}


# The smallest and the largest set have every width of compression and of noise between them.
@pytest.mark.parametrize(
    ("variant", "names"), [("vlen256", KEMS), ("vlen128", ["ML-KEM-512", "ML-KEM-1024"])]
)
def test_it_passes_every_check_at_both_lengths(pqlab, query, variant, names):
    done = pqlab("conform", *names, "--build", "pqclean-rvv", "--platform", PLATFORMS[variant])
    assert done.returncode == 0, done.stdout + done.stderr
    checks = query("SELECT DISTINCT subject, variant, name, verdict FROM checks WHERE verdict != 'skip'")
    assert {(row["variant"], row["verdict"]) for row in checks} == {(variant, "pass")}
    passed = {(row["subject"], row["name"]) for row in checks}
    assert {(name, "kat") for name in names} <= passed
    standard = set(names) - {"Kyber768"}
    assert {(name, check) for name in standard for check in ("acvp", "wycheproof", "key-check")} <= passed


def test_no_secret_changes_what_is_executed():
    with platforms.find("qemu-riscv64", Lab()).open() as emulated:
        executable = resolve(parse("pqclean-rvv"), emulated, KEMS)["ML-KEM-768"].build.executable

        def paths_taken(keys):
            prepare = Task("decaps").prepare("ML-KEM-768", seed=1, inputs=32, keys=keys)
            with tracing(emulated, executable) as (driver, traces):
                driver.ask_all([prepare.replace("prepare", "count", 1)])
            return traces

        def varying(traces):
            names = {name for trace in traces for name in trace.instructions}
            return {name for name in names if len({trace.instructions[name] for trace in traces}) > 1}

        assert varying(paths_taken(keys=1)) == set()
        # With other keys, only the sampling of the public matrix takes more or less.
        sampling = {"rvv_sample_matrix", "rvv_keccak_permute", "KeccakF1600_StatePermute"}
        assert varying(paths_taken(keys=32)) == sampling


def test_no_instruction_takes_an_address_from_a_vector_or_divides(tmp_path):
    files = [BACKEND / name for name in ("ntt.c", "encode.c", "sample.c", "sponge.c")]
    toolchain.run([*compiler("vlen256"), "-S", *files], tmp_path)
    listings = "".join(path.read_text() for path in tmp_path.glob("*.s"))
    used = set(re.findall(r"^\t(\w\S*)", listings, re.MULTILINE))
    assert "vmulhsu.vv" in used
    assert not [name for name in used if re.match(r"v[ls][uo]x|vrgather|vmv\.x|v?(div|rem)", name)]


def test_the_study_has_all_four_rows(pqlab, query, tmp_path):
    (tmp_path / "table.robot").write_text(SUITE)
    done = pqlab("run", "table.robot", *RISCV, "--out", "out")
    said = " ".join(done.stdout.split())
    for claim in ("1,006,469 instructions", "and 858,508", "that same scalar Keccak", "down to 195,115"):
        assert f"{claim} reproduced" in said, done.stdout + done.stderr
    assert re.search(
        r"With intrinsics paper \(published.*?725,355 3\.43× With intrinsics ours \(emulated", said
    )
    assert re.search(r"195,115 12\.74× With a Keccak instruction ours \(simulated", said)

    rows = query("SELECT * FROM results WHERE library = 'pqclean-rvv' AND metric != 'speedup'")
    assert {(row["variant"], row["origin"], row["evidence"]) for row in rows} == {
        ("vlen256", "emulated", "full"),
        ("keccak", "simulated", "full"),
    }
    value = {
        (row["operation"], row["metric"], json.loads(row["params"]).get("keccak_cost")): row["value"]
        for row in rows
    }
    assert value["total", "instructions", None] < 560_000
    assert value["total", "instructions", 1] < 22_500
    for operation in OPERATIONS:
        scalar, at_1, at_100 = (value[operation, "instructions", cost] for cost in (None, 1, 100))
        permutations = value[operation, "keccak_permutations", None]
        assert value[operation, "keccak_permutations", 1] == permutations
        assert at_100 - at_1 == 99 * permutations
        # In place of a jump and the 4,034: a length, a load, the instruction, a store and a return.
        assert scalar - at_1 == pytest.approx((1 + 4_034 - 5) * permutations, abs=permutations / 2)

    published = pqlab("publish", "bundle", 1)
    assert published.returncode == 0, published.stdout + published.stderr
    assert "taken as 1 or 100" in (tmp_path / "bundle/method.tex").read_text()


def test_a_ratio_to_a_simulated_build_is_simulated(pqlab, query):
    assert pqlab("compare", "pqclean-rvv:keccak", "pqclean-rvv", "Kyber768", *RISCV).returncode == 1
    rows = query("SELECT variant, origin, params FROM results WHERE metric = 'ratio'")
    assert {(row["variant"], row["origin"], json.loads(row["params"])["keccak_cost"]) for row in rows} == {
        ("vlen256", "simulated", 100)
    }


def test_signatures_give_nists_answers_through_the_instruction(pqlab, query):
    names = ["ML-DSA-44", "SLH-DSA-SHAKE-128f"]
    done = pqlab("bench", *names, "--build", "pqclean-rvv:keccak", *RISCV, "--count", 1, "--keccak-cost", 24)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = query("SELECT DISTINCT subject, origin, evidence FROM results")
    assert {tuple(row.values()) for row in rows} == {(name, "simulated", "full") for name in names}
    keygen = "subject LIKE 'SLH%' AND operation = 'keygen' AND metric = 'keccak_permutations'"
    # 8 leaves, each of 35 chains of 16 hashes and 5 blocks to join them; and 7 nodes above the leaves.
    assert query(f"SELECT value FROM results WHERE {keygen}") == [{"value": 8 * (35 * 16 + 5) + 7}]


def test_a_real_machine_never_times_the_model(pqlab, query):
    assert pqlab("bench", "Kyber768", "--build", "pqclean-rvv:keccak").returncode == 1
    rows = query("SELECT DISTINCT status, origin, reason FROM results")
    assert rows == [{"status": "skipped", "origin": "simulated", "reason": "local cannot run keccak"}]


def executed(**calls):
    each = {"rvv_keccak_permute": 5, "vkeccak_model": 14, "KeccakF1600_StatePermute": 4_034, "rvv_ntt": 181}
    return Trace(Counter({name: n * each[name] for name, n in calls.items()}), Counter(calls))


def test_the_model_is_replaced_by_the_cost():
    trace = executed(rvv_keccak_permute=3, vkeccak_model=3, KeccakF1600_StatePermute=3, rvv_ntt=1)
    instruction.require_use(trace)
    assert instruction.priced(trace, 24).instructions == {
        "rvv_keccak_permute": 12,
        "vkeccak.vi": 72,
        "rvv_ntt": 181,
    }


@pytest.mark.parametrize(
    ("calls", "why"),
    [
        ({"rvv_keccak_permute": 3, "KeccakF1600_StatePermute": 3}, "and did not"),
        ({"rvv_keccak_permute": 3, "vkeccak_model": 3, "KeccakF1600_StatePermute": 4}, "outside the"),
    ],
)
def test_a_permutation_that_missed_the_instruction_gives_no_count(calls, why):
    with pytest.raises(PqlabError, match=why):
        instruction.require_use(executed(**calls))
