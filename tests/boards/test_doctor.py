"""The self-test and the file for a bug report, and the PMUs and meters of machines whose /sys is planted."""

import json
import os
from dataclasses import replace
from types import SimpleNamespace

import pytest

import sshd
from pqlab.builds import cores, platform
from pqlab.config import lab as lab_file
from pqlab.config import profile
from pqlab.files import paths
from pqlab.hosts.sysfs import Files
from pqlab.measurements.timing import energy
from pqlab.microbench import self_test
from pqlab.runner import doctor

CPU = min(os.sched_getaffinity(0))
SOFTWARE, TASK_CLOCK = 1, 1  # a type of perf event, and one of its events


@pytest.fixture(scope="module")
def board():
    with sshd.serve() as serving:
        yield serving


def pmu(name, cpus, kind):
    files = {"cpus": cpus, "type": kind, "events/cpu_cycles": f"event={TASK_CLOCK:#06x}"}
    return {f"{cores.PMUS}/{name}/{file}": text for file, text in files.items()}


def test_the_pinned_cores_own_pmu_is_opened_and_one_that_counts_no_cycles_fails(board, tmp_path):
    """Its cycles are really nanoseconds, and no core that runs these tests is as slow as 1 GHz."""
    others = f"{CPU + 1}-{CPU + 4}"
    board.plant(
        pmu("a_big", others, 999) | pmu("little", f"{CPU + 9},{CPU}-{CPU}", SOFTWARE) | pmu("z", others, 998)
    )
    (tmp_path / "lab.toml").write_text(
        board.table("board", cpu=CPU, emulated=True)
    )  # So no core is waited for.
    findings = doctor.diagnose(lab_file.find(tmp_path / "lab.toml"), ["board"], with_self_test=True)
    [cost] = [finding for finding in findings if finding.what == "board: Self-test: known cost"]
    assert cost.state.startswith("failed: pmu reads") and "Do not measure with pmu" in cost.remedy


def test_doctor_does_not_promise_a_pmu_that_only_other_cores_have(board, tmp_path):
    board.plant(pmu("big", CPU + 1, 999))
    (tmp_path / "lab.toml").write_text(board.table("board", cpu=CPU))
    findings = doctor.diagnose(lab_file.find(tmp_path / "lab.toml"), ["board"])
    assert f"core cycles (calibrated): CPU {CPU} has no cycle counter" in [each.state for each in findings]


def test_like_cores_with_two_pmus_are_two_clusters():
    cpuinfo = "".join(f"processor : {n}\nCPU implementer : 0x41\nCPU part : 0xd08\n\n" for n in range(4))
    files = Files({"/proc/cpuinfo": cpuinfo, f"{cores.PMUS}/a/cpus": "0-1", f"{cores.PMUS}/b/cpus": "2-3"})
    assert [cluster.cpus for cluster in cores.clusters(files)] == [[0, 1], [2, 3]]


def rounds(cycles, nanoseconds_per_cycle):
    """The truth is 100,000 cycles at 2 GHz."""
    clock = SimpleNamespace(mean=50_000, timed={"nanoseconds_per_tick": 1})
    timed = {"nanoseconds_per_tick": nanoseconds_per_cycle}
    return [{"pmu": SimpleNamespace(mean=each, timed=timed), "clock": clock} for each in cycles]


@pytest.mark.parametrize(
    ("cycles", "nanoseconds_per_cycle", "cost", "times"),
    [
        ([100_300] * 8 + [150_000], 0.5, "passed", "passed"),
        ([100_000] * 9, 0.565, "passed", "failed: pmu reads 13.00% above"),
        ([50_000] * 9, 1.0, "failed: pmu reads 50.00% below", "passed"),
        ([100_000] * 4 + [120_000] * 5, 0.5, "not judged", "not judged"),
        ([50_000] * 4, 0.5, "pmu was not judged", "pmu was not judged"),
    ],
)
def test_a_fault_fails_the_self_test_and_noise_does_not(cycles, nanoseconds_per_cycle, cost, times):
    findings = self_test.judge(["pmu", "clock"], rounds(cycles, nanoseconds_per_cycle))
    for finding, expected in zip(findings, [cost, times], strict=True):
        assert finding.state.startswith(expected)
        assert bool(finding.remedy) == expected.startswith("failed")


def test_the_file_for_a_bug_report_names_no_one(pqlab, board, tmp_path):
    board.plant({"/sys/nothing": ""})
    (tmp_path / "lab.toml").write_text(
        board.table("acme-gw7", sshd.USER) + board.table("acme-gw8", "mallory")
    )
    both = ["--platform", "acme-gw7", "--platform", "acme-gw8"]
    done = pqlab("doctor", *both, "--no-self-test", "--json", "--report", "bug.json")
    text = (tmp_path / "bug.json").read_text()
    for private in ("acme", "mallory", board.address, str(board.folder), str(paths.cache())):
        assert private in done.stdout and private not in text
    assert sshd.USER not in text
    report = json.loads(text)
    assert report["platforms"][0]["kernel"] == os.uname().release
    assert len(report["findings"]) == len(json.loads(done.stdout))
    assert pqlab("doctor", "--report", "lab.toml").returncode == 2


def rapl(*names):
    zones = {f"/sys/class/powercap/intel-rapl:{number}": name for number, name in names}
    return {
        f"{zone}/{file}": text
        for zone, name in zones.items()
        for file, text in [("name", name), ("energy_uj", 1)]
    }


def ina3221(address, *labels):
    folder = f"/sys/bus/i2c/drivers/ina3221/1-00{address}/hwmon/hwmon1"
    channels = [{f"in{n}_label": label, f"curr{n}_input": 1} for n, label in enumerate(labels, start=1)]
    return {f"{folder}/{file}": text for channel in channels for file, text in channel.items()}


def ina3221x(address, *labels):
    folder = f"/sys/bus/i2c/drivers/ina3221x/0-00{address}/iio:device0"
    channels = [{f"rail_name_{n}": label, f"in_power{n}_input": 1} for n, label in enumerate(labels)]
    return {f"{folder}/{file}": text for channel in channels for file, text in channel.items()}


@pytest.mark.parametrize(
    ("name", "files", "read"),
    [
        ("xeon", rapl((0, "package-0"), (1, "psys"), (2, "package-1"), ("2:0", "core")), "rapl:2/energy_uj"),
        ("local", rapl((2, "package-1-die-0"), (3, "package-1-die-1")), "rapl:3/energy_uj"),
        ("xeon", rapl((0, "package-0"), (1, "psys")), None),
        ("jetson", ina3221(40, "VDD_IN", "VDD_CPU_GPU_CV", "VDD_SOC"), "curr1_input"),  # an Orin Nano
        ("jetson", ina3221(40, "VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"), "curr2_input"),  # an AGX Orin
        ("jetson", ina3221(40, "VDD_GPU", "OTHER"), None),
        ("jetson", ina3221x(40, "POM_5V_IN", "POM_5V_GPU", "POM_5V_CPU"), "in_power0_input"),  # a Nano
        (
            "jetson",
            ina3221x(40, "GPU", "CPU", "SOC") | ina3221x(41, "CV"),
            "in_power1_input",
        ),  # an AGX Xavier
        (
            "jetson",
            ina3221x(40, "VDD_SYS_GPU") | ina3221x(41, "VDD_IN"),
            "41/iio:device0/in_power0_input",
        ),  # a TX2
    ],
)
def test_a_meter_is_chosen_by_what_it_says_that_it_meters(board, name, files, read):
    topology = f"{cores.CPUS}/cpu{CPU}/topology"
    board.plant(files | {f"{topology}/physical_package_id": 1, f"{topology}/die_id": 1})
    its_files = SimpleNamespace(
        run=lambda argv, **_: SimpleNamespace(text=board.enter("sh", "-c", '"$@"; :', "sh", *argv))
    )
    machine = replace(
        platform.local(), host=its_files, cpu=CPU, profile=profile.load(profile.shipped()[name])
    )
    found = energy.find_meter(machine)
    assert found.file.endswith(read) if read else found is None
