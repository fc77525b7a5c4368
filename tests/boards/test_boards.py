"""The commands on a board behind a real sshd. Its /sys is planted, where a test needs sensors."""

import contextlib
import itertools
import json
import os
import threading
import time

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


def answer_in_turn(path, values):
    """Whoever opens the file reads the next of the values."""

    def answer():
        with contextlib.suppress(OSError):  # The test has ended, and its file is gone.
            for value in values:
                with path.open("w") as reader:
                    path.unlink()
                    os.mkfifo(path)
                    reader.write(f"{value}\n")

    path.unlink(missing_ok=True)
    os.mkfifo(path)
    threading.Thread(target=answer, daemon=True).start()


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
    # The library is not blamed. PQClean always fails key-check.
    assert not query("SELECT * FROM checks WHERE verdict = 'fail' AND name != 'key-check'")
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
    answer_in_turn(server.file(THROTTLED), itertools.chain([7], itertools.repeat(8)))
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


@pytest.fixture
def metered(pqlab, query, server, lab, tmp_path):
    """Benches beside a meter that gives these readings in turn. Returns the watts added to each operation."""

    def bench(settings, readings):
        meter = server.home / "meter"
        (tmp_path / "mine.toml").write_text(
            '[[meter]]\nname = "absent"\nfile = "/nowhere"\nunit = "mW"\n'
            f'[[meter]]\nname = "stand-in"\nfile = "{meter}"\n{settings}'
        )
        lab(profile="mine.toml")
        answer_in_turn(meter, itertools.chain([0], readings))  # The first is read to find the meter.
        done = pqlab(*BENCH, "--count", 20, "ML-KEM-768")
        assert done.returncode == 0, done.stdout + done.stderr
        rows = query("""SELECT e.value / t.value AS watts, e.unit, e.counter, e.details FROM result e
            JOIN result t USING (operation) WHERE e.metric = 'energy' AND t.metric = 'time'
            ORDER BY e.result_id""")
        assert [(row["unit"], row["counter"]) for row in rows] == [("J", "stand-in")] * 3
        return [{"watts": row["watts"], **json.loads(row["details"])} for row in rows]

    return bench


def test_energy_is_the_added_power_times_the_time(metered):
    """A window this short has one reading: 5 W at rest, and then 15 W. Its four trials share the samples."""
    found = metered('unit = "mW"\nwindow = "0.01s"', itertools.cycle([5000, 15000]))
    assert [(each["idle_watts"], each["busy_watts"]) for each in found] == [([5] * 4, [15] * 4)] * 3
    assert [each["watts"] for each in found] == pytest.approx([10] * 3)


def test_a_counter_of_energy_may_wrap(metered, server):
    """It stands still at rest, and wraps while it counts the 1.5 J of each busy window."""
    (server.home / "range").write_text("8000000")
    asked_at = []

    def readings():
        for reading in itertools.cycle([7_000_000, 7_000_000, 7_000_000, 500_000]):
            asked_at.append(time.monotonic())
            yield reading

    found = metered('unit = "uJ"\nwraps_at = "range"\nwindow = "0.15s"', readings())
    # A busy window begins after its trial's second reading is made, and ends before the next trial's is.
    ends = [*asked_at[5::4], time.monotonic()]
    longest = [end - start for start, end in zip(asked_at[1::4], ends, strict=True)]
    busy = [watts for each in found for watts in each["busy_watts"]]
    assert all(1.5 / seconds < watts <= 1.5 / 0.15 for watts, seconds in zip(busy, longest, strict=True))
    assert [each["idle_watts"] for each in found] == [[0] * 4] * 3


def test_doctor_names_what_is_wrong_and_what_mends_it(pqlab, server, lab):
    def remedies():
        done = pqlab("doctor", "--platform", "board", "--json", "--no-self-test")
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
