"""Runs, platforms and builds against a reference."""

import csv

import pytest

from pqlab import measurements
from pqlab.measurements.report import artifacts, render
from pqlab.model.errors import InputError
from pqlab.runner.session import open_session
from report.made_up import KEM, micro, run, tunnel
from report.test_html import read


def test_a_tie_is_a_tie_and_a_difference_has_its_interval():
    others = [micro(value=24_500, build="pqclean:avx2"), micro(value=48_800, build="openssl:default")]
    answer, text, _ = read(run(micro(), *others))
    assert "pqclean:avx2 costs 1.004× as much (tied in 1) and openssl:default costs 2.00×" in answer
    assert "2.00× ±0.92% slower" in text and "same work" not in answer


def test_more_goodput_is_faster_and_the_first_run_is_the_reference():
    answer, _, _ = read(run(tunnel(value=80e6), label="a"), run(tunnel(value=90e6), run_id=2))
    assert "Against run 1 (a), run 2 carries 1.12× as much (faster in 1)" in answer


def test_the_reference_can_be_chosen():
    records = run(micro(), micro(value=48_800, build="openssl:default"))
    assert "Against openssl:default on local, liboqs:avx2 costs 0.500×" in render(
        [records], reference="OpenSSL"
    )
    with pytest.raises(InputError, match='Did you mean "openssl:default"'):
        render([records], reference="opensl:default")


@pytest.mark.parametrize(
    ("theirs", "why"),
    [
        ({"params": {"message_bytes": 1024}}, "message_bytes 1024 against 32"),
        ({"params": {"message_bytes": 32}, "origin": "imported"}, "origin imported against measured"),
    ],
)
def test_unlike_work_is_said_at_the_top(theirs, why):
    ours = micro("ML-DSA-65", "sign", params={"message_bytes": 32})
    answer, text, _ = read(run(ours, micro("ML-DSA-65", "sign", 5e4, platform="vendor", **theirs)))
    assert answer.startswith(f"In 1 ratio, the sides may not have done the same work: {why}.")
    assert "not the same work" in text


def test_libraries_that_differ_in_checks_are_said_to_and_two_versions_have_no_ratio(built, tmp_path):
    built("liboqs"), built("pqclean")
    with open_session(tmp_path / "results.db") as session:
        session.measure(
            measurements.plan(
                "bench", algorithms=["ML-KEM-768", "Kyber768"], builds=["liboqs", "pqclean"], count=5
            )
        )
        answer, _, _ = read(session.records())
    assert "In 2 ratios, the sides may not have done the same work" in answer
    assert "leaves out ML-KEM's checks of the key" in answer


def test_platforms_are_compared_by_time_each_in_its_fastest_build():
    def both(platform, build, cycles, seconds):
        time = {"metric": "time", "unit": "s", "counter": "clock"}
        return [
            micro(value=v, build=build, platform=platform, **m) for v, m in ((cycles, {}), (seconds, time))
        ]

    results = both("xeon", "a:x", 3e4, 1e-5) + both("nano", "a:x", 9e4, 9e-5) + both("nano", "b:y", 4e4, 4e-5)
    assert "Against xeon, nano costs 4.00× as much (slower in 1)" in read(run(*results))[0]


def test_the_trade_offs_have_the_right_sums():
    results = []
    for name, cost, size in (("ML-KEM-768", 1e4, 1000), ("X25519", 4e4, 32)):
        results += [micro(name, operation, cost) for operation in KEM]
        results += [micro(name, op, cost / 1e9, metric="time", unit="s", counter="clock") for op in KEM]
        results += [micro(name, "server", 2 * cost, details={"operations": ["keygen", "decaps"]})]
        sizes = ("public_key_size", "ciphertext_size")
        results += [micro(name, value=size, margin=0, metric=metric, unit="B") for metric in sizes]
    figures = artifacts([run(*results)]).figures
    found = {
        name.split("-")[1]: list(csv.DictReader(each.csv.splitlines())) for name, each in figures.items()
    }
    assert [(float(row["bytes"]), float(row["value"])) for row in found["key"]] == [(2000, 3e4), (64, 12e4)]
    assert [float(row["value"]) for row in found["the"]] == pytest.approx([2e-5, 8e-5])
    assert [float(row["value"]) for row in found["against"]] == [0.25] * 3


def test_the_first_release_s_timings_are_not_taken_for_today_s():
    today = {"params": {"core": "alone"}, "details": {"unseen_margin": 0.005}}
    for reference, has_ratio in [(micro("X25519"), False), (micro("X25519", **today), True)]:
        figures = artifacts([run(reference), run(micro(**today), run_id=2)]).figures
        assert ("tradeoffs-against-x25519-on-local" in figures) == has_ratio
    time = {"metric": "time", "unit": "s", "counter": "clock"}
    answer, _, _ = read(run(micro(**time)), run(micro(details=today["details"], **time), run_id=2))
    assert "one was timed with no check for a shared core" in answer


def test_a_disturbed_result_wins_and_loses_nothing():
    answer, _, _ = read(run(micro(), micro(value=9e4, build="openssl:default", details={"disturbed": True})))
    assert "(undecided in 1) (disturbed)" in answer
