"""The commands on a board behind a real sshd. Its /sys is planted, where a test needs sensors."""

import contextlib
import itertools
import json
import os
import statistics
import threading
import time
from pathlib import Path

import pytest

import sshd

BENCH = ["bench", "--build", "pqclean:portable", "--platform", "board", "--count", 10]
CPU = min(os.sched_getaffinity(0))
CORE = f"/sys/devices/system/cpu/cpu{CPU}"
GOVERNOR = f"{CORE}/cpufreq/scaling_governor"
THROTTLED = f"{CORE}/thermal_throttle/core_throttle_count"
SENSORS = {
    GOVERNOR: "schedutil",
    f"{CORE}/cpufreq/scaling_min_freq": 800_000,
    f"{CORE}/cpufreq/scaling_max_freq": 3_000_000,
    THROTTLED: 7,
    "/sys/class/thermal/cooling_device0/type": "pwm-fan",
    "/sys/class/thermal/cooling_device0/cur_state": 3,
    "/sys/class/thermal/cooling_device1/type": "cpufreq-cpu0",
    "/sys/class/thermal/cooling_device1/cur_state": 0,
    "/sys/class/thermal/thermal_zone0/temp": 61_500,
}


@pytest.fixture
def lab(server, tmp_path):
    def write(user=sshd.USER, **settings):
        (tmp_path / "lab.toml").write_text(server.table("board", user, cpu=CPU, **settings))

    return write


def read_until(process, text):
    assert any(text in line for line in process.stderr)


def statuses(query):
    rows = query("SELECT DISTINCT subject, status FROM results WHERE metric IN ('cycles', 'time')")
    return {(row["subject"], row["status"]) for row in rows}


def test_a_board_is_checked_measured_through_perf_events_and_left_clean(pqlab, query, server, lab):
    lab("root", counter="task-clock")
    done = pqlab(*BENCH, "ML-KEM-768", "--json")
    assert done.returncode == 0, done.stderr
    [facts] = [p["facts"] for p in json.loads(done.stdout)["provenance"] if p["scope"] == "platform"]
    assert (facts["counter"], facts["pinned_cpu"]) == ("task-clock", CPU)
    [row] = query("SELECT * FROM results WHERE operation = 'decaps' AND metric = 'time'")
    assert (row["platform"], row["evidence"], row["n"]) == ("board", "full", 10)
    assert 1e-6 < row["value"] < 1e-2
    assert query("SELECT * FROM checks WHERE platform = 'board' AND name = 'kat' AND verdict = 'pass'")
    assert not [*server.folder.iterdir(), *server.home.iterdir()]


def test_two_builds_are_compared_on_a_board(pqlab, query, built, lab):
    built("liboqs:portable")
    lab()
    sides = ["pqclean:portable", "liboqs:portable", "ML-KEM-768", "--time-limit", "0.01s"]
    done = pqlab("compare", *sides, "--platform", "board")
    rows = query("SELECT * FROM results WHERE metric = 'ratio'")
    assert [(row["platform"], row["status"]) for row in rows] == [("board", "ok")] * 3, done.stderr


def test_a_link_cut_in_mid_run_loses_nothing_that_was_measured(started, query, server, lab, eventually):
    server.plant(SENSORS)
    lab("root", patience="2s", tune=True)
    run = started(*BENCH, "--count", 40000, "ML-KEM-768", "Kyber768")
    read_until(run, "Timing ML-KEM-768, Kyber768")
    eventually(lambda: statuses(query), seconds=300)
    assert server.file(GOVERNOR).read_text() == "performance\n"
    server.cut()
    assert "the connection to" in run.stderr.read()
    assert run.wait(120) == 1
    costs = query("SELECT * FROM result WHERE metric = 'cycles' AND operation = 'decaps'")
    endings = [(cost["status"], json.loads(cost["details"]).get("stopped")) for cost in costs]
    assert endings == [("ok", "interruption")] * 2 + [("failed", None)] * 2
    assert not query("SELECT * FROM checks WHERE verdict = 'fail'")  # The library is not blamed.
    eventually(lambda: not list(server.folder.iterdir()))
    assert server.file(GOVERNOR).read_text() == "schedutil\n"


def test_a_link_cut_before_there_are_enough_launches_fails_each_result(started, query, server, lab):
    lab("root", patience="2s")
    run = started(*BENCH, "--count", 2_000_000, "ML-KEM-768", "Kyber768")
    read_until(run, "Timing ML-KEM-768, Kyber768")
    server.cut()
    assert run.wait(120) == 1
    failed = query("SELECT * FROM results")
    assert [(row["status"], "the connection to" in row["reason"]) for row in failed] == [("failed", True)] * 6


def test_throttling_makes_all_that_took_turns_invalid(started, query, server, lab):
    server.plant(SENSORS)
    lab()
    counter = server.file(THROTTLED)
    counter.unlink()
    os.mkfifo(counter)

    def answer():
        for count in itertools.chain([7], itertools.repeat(8, 20)):
            with counter.open("w") as reader:
                counter.unlink()
                os.mkfifo(counter)
                reader.write(f"{count}\n")

    threading.Thread(target=answer, daemon=True).start()
    assert started(*BENCH, "ML-KEM-768", "Kyber768").wait(300) == 1
    assert statuses(query) == {("ML-KEM-768", "invalid"), ("Kyber768", "invalid")}
    [row] = query("SELECT DISTINCT reason FROM results WHERE status = 'invalid'")
    assert "core_throttle_count went from 7 to 8, at 62 °C" in row["reason"]
    assert server.file(GOVERNOR).read_text() == "schedutil\n"  # Tuning is only for those who ask.


def test_a_profiles_own_tuning_is_undone_even_if_it_fails_half_way(pqlab, query, server, lab, tmp_path):
    clocks = server.home / "clocks"
    clocks.write_text("before")
    (tmp_path / "mine.toml").write_text(f"""[tuning]
save = ["cp", "{clocks}", "{{state}}"]
apply = ["sh", "-c", "echo pinned > {clocks}; echo no such clock; exit 1"]
restore = ["cp", "{{state}}", "{clocks}"]""")
    lab("root", profile="mine.toml", tune=True)
    assert pqlab(*BENCH, "ML-KEM-768").returncode == 1
    assert "no such clock" in query("SELECT * FROM results")[0]["reason"]
    assert clocks.read_text() == "before"


@pytest.mark.parametrize("unit", ["uJ", "mW"])
def test_energy_is_the_added_power_times_the_time(pqlab, query, server, lab, tmp_path, unit):
    """The stand-in meter shows 5 W, and 10 W more while our executable wants the CPU. Its counter wraps."""
    meter, wraps_at, ended = server.home / "meter", 8_000_000, threading.Event()
    (server.home / "range").write_text(str(wraps_at))
    wrapping = 'wraps_at = "range"' if unit == "uJ" else ""
    (tmp_path / "mine.toml").write_text(
        f'[[meter]]\nname = "absent"\nfile = "/nowhere"\nunit = "mW"\n'
        f'[[meter]]\nname = "stand-in"\nfile = "{meter}"\nunit = "{unit}"\nwindow = "0.15s"\n{wrapping}'
    )

    def is_busy():
        for stat in Path(f"/proc/{server.pid}/root/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if "(pqlab-micro) R" in stat.read_text():
                    return True
        return False

    def serve():
        joules, last = 0, time.monotonic()
        while not ended.wait(0.002):
            watts, now = 15 if is_busy() else 5, time.monotonic()
            joules, last = joules + watts * (now - last), now
            meter.with_name("next").write_text(
                str(int(joules * 1e6) % wraps_at if wrapping else watts * 1000)
            )
            meter.with_name("next").rename(meter)

    lab(profile="mine.toml")
    serving = threading.Thread(target=serve)
    serving.start()
    done = pqlab(*BENCH, "ML-KEM-768")
    ended.set()
    serving.join()
    assert done.returncode == 0, done.stdout + done.stderr
    rows = query("""SELECT e.value / t.value AS watts, e.unit, e.counter FROM results e JOIN results t
        USING (operation) WHERE e.metric = 'energy' AND t.metric = 'time' AND e.status = 'ok'""")
    assert {(row["unit"], row["counter"]) for row in rows} == {("J", "stand-in")}
    assert 6 < statistics.median(row["watts"] for row in rows) < 13


def test_doctor_names_what_is_wrong_and_what_mends_it(pqlab, server, lab):
    def remedies():
        done = pqlab("doctor", "--platform", "board", "--json")
        found = {f["what"]: f"{f['state']} {f['remedy']}" for f in json.loads(done.stdout) if f["remedy"]}
        assert done.returncode == bool(found)
        return found

    server.plant(SENSORS | {"/sys/class/thermal/cooling_device1/cur_state": 2})
    server.enter("mount", "-t", "tmpfs", "-o", "noexec", "tmpfs", server.folder)
    lab()
    found = remedies()
    assert found.keys() == {"board: Folder", "board: Clock", "board: Throttling"}
    assert "frequency-set -g performance" in found["board: Clock"]
    assert "cpufreq-cpu0 (cooling_device1) was slowing the CPU" in found["board: Throttling"]

    server.plant(SENSORS | {GOVERNOR: "performance"})
    lab(folder=str(server.home))
    assert remedies() == {}
    lab(profile="riscv")
    assert "its profile riscv is for riscv64" in remedies()["board: Machine"]
    lab("stranger")
    assert "ssh-copy-id" in remedies()["board: Machine"]
