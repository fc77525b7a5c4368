"""A night against the nights before."""

import random
from dataclasses import replace

import pytest

from gate.planted import accept, judge
from pqlab.analysis import overnight
from pqlab.analysis.history import History
from pqlab.model.records import Provenance
from pqlab.runner.session import open_session
from pqlab.store import queries
from pqlab.store.database import Database
from report.made_up import micro, tunnel
from report.test_html import read


@pytest.fixture
def after(tmp_path):
    """Stores ten usual nights, and then these. Returns the last one's page."""
    chance = random.Random(1)

    def usual(falcon=1, compiler="12", ppk=1, **kyber):
        return [
            micro("Falcon-512", "sign", 1e6 * falcon * chance.gauss(1, 0.002), margin=0.002),
            micro("Kyber768", value=3e4 * chance.gauss(1, 0.002), margin=0.002, **kyber),
            *[tunnel(value=9e7 * ppk * chance.gauss(1, 0.002))] * bool(ppk),
            Provenance("build", "id-liboqs:avx2", {"compiler": f"gcc {compiler}"}),
            Provenance("platform", "local", {"cpu": "Made up", "load": chance.random()}),
        ]

    def store(*nights, usual_nights=10):
        for night in [{}] * usual_nights + list(nights):
            with open_session(tmp_path / "results.db", label="nightly") as session:
                session.record(usual(**night))
                records = session.records()
        return read(records)

    return store


def test_a_quiet_night_raises_nothing(after):
    answer, text, _ = after({})
    assert "Of 3 results set against the baseline (run 1), 3 held." in answer
    assert "got slower" not in text and "Every step" not in text


def test_a_slowdown_is_named_with_what_changed_there(after):
    answer, _, _ = after({"falcon": 1.05, "compiler": "13", "ppk": 1.1})
    assert "1 result got slower: Falcon-512 in liboqs:avx2 on local. The most is sign" in answer
    assert "1 failed and 2 held" in answer and "pqlab runs accept 11" in answer
    assert "What changed since run 1: build compiler from gcc 12 to gcc 13." in answer
    assert "1 result got faster: ppk on local" in answer


def test_an_earlier_step_is_an_alarm_until_it_is_accepted_and_stays_in_its_trend(after, tmp_path):
    assert "1 result got slower" in after(*[{"falcon": 1.05}] * 3)[0]
    accept(tmp_path / "results.db", 13)
    answer, text, plots = after({"falcon": 1.05}, usual_nights=0)
    assert "got slower" not in answer and "Every step (1)" in text
    assert [note["text"][:3] for note in plots[-1]["layout"]["annotations"]] in (["+5."], ["+4."])
    [points] = plots[-1]["data"]
    assert len({result_id for [result_id] in points["customdata"]}) == len(points["y"]) == 14


def test_what_broke_or_went_missing_comes_first(after):
    answer, text, _ = after({"status": "invalid", "reason": "The KAT digest differs.", "ppk": 0})
    assert (
        answer.startswith("Kyber768 in liboqs:avx2 on local broke.")
        and "ppk on local went missing." in answer
    )
    assert "It is invalid: The KAT digest differs." in text


def test_what_was_broken_and_works_again_has_mended(after):
    assert "Kyber768 in liboqs:avx2 on local mended." in after({"status": "failed", "reason": "Down."}, {})[0]


def test_another_counter_is_no_regression(after):
    answer, _, _ = after({"counter": "pmu"})
    assert "1 result cannot be set against the baseline. One is in reference cycles" in answer


def test_a_gates_verdicts_are_on_the_page(after, pqlab, tmp_path):
    after({"falcon": 1.05})
    assert pqlab("gate", "no-regression", "--no-remeasure").returncode == 1
    page = (tmp_path / pqlab("report").stdout.strip()).read_text()
    assert "The claim &#34;No operation got 1% slower&#34; fails." in page


def test_an_alternation_speaks_only_for_its_own_baseline_and_size(tmp_path):
    def cost(size, build_id):
        return micro("AES-256-GCM", "encrypt", size, build_id=build_id, params={"message_bytes": size})

    def ratio(size, against, value):
        details = {"against_build_id": against, "strict_interval": [value - 0.002, value + 0.002]}
        figures = {"value": value, "ci_low": value - 0.001, "ci_high": value + 0.001}
        return replace(cost(size, "new"), metric="ratio", unit="ratio", details=details, **figures)

    ratios = [ratio(64, "old", 1), ratio(1420, "old", 1.05), ratio(64, "older", 2)]
    for build_id, more in [("old", []), ("new", [Provenance("build", "old", {"flags": "-O2"}), *ratios])]:
        with open_session(tmp_path / "results.db", label="nightly") as session:
            session.record([cost(64, build_id), cost(1420, build_id), *more])
            night = overnight.review(session.records(), History(session.db))
    found = [(f.result.params["message_bytes"], f.interval.value, f.verdict) for f in night.findings]
    assert found == [(64, 1, "holds"), (1420, 1.05, "fails")]


@pytest.fixture
def last_of(tmp_path):
    """Stores each list of records as a run of one label, and reads the last one's page."""

    def store(*runs):
        for records in runs:
            with open_session(tmp_path / "results.db", label="nightly") as session:
                session.record(records)
        with Database(tmp_path / "results.db") as db:
            return read(queries.load_run(db, queries.find_run(db)))

    return store


def built(value, commit, flags):
    source = {"folder": "/src/acme", "revision": commit * 40, "sha256": commit * 64}
    facts = {"sources": [source], "flags": flags, "executable_sha256": commit * 64}
    return [micro(value=value, build="acme:portable", build_id=commit), Provenance("build", commit, facts)]


@pytest.mark.parametrize("values", [[1e5, 2e5], [1e5, 1.03e5, 3e5], [1e5, 2e5, 3e5]])
def test_a_large_slowdown_needs_no_history_and_names_its_build_commits_and_flags(last_of, values):
    first, *rest = values
    answer, text, _ = last_of(built(first, "a", "-O2"), *(built(value, "b", "-O2 -O0") for value in rest))
    assert answer.startswith("1 result got slower: ML-KEM-768 in acme:portable on local.")
    assert "run 1: commit from aaaaaaa to bbbbbbb; optimization from -O2 to -O0." in answer
    assert f"{rest[-1] / 1000:.0f} kcycles" in text and "100 kcycles" in text


def test_what_cannot_be_told_says_what_could_have_been_seen(last_of):
    answer, text, _ = last_of([micro(value=1e5)], [micro(value=1.2e5)])
    assert "1 could not be told" in answer and "could have seen is 48%" in answer
    assert "got slower" not in text


def test_one_noisy_result_is_no_step(last_of):
    calm = [[micro(value=value)] for value in (190e3, 188e3, 191e3, 189e3)]
    answer, text, _ = last_of(*calm, [micro(value=330e3, margin=340 / 330)])
    assert "Every step" not in text and "slower" not in text
    assert "could not be told" in answer


def test_a_variant_that_was_dropped_went_missing_and_stays_so(last_of):
    both = [micro(), micro(build="liboqs:portable")]
    assert "ML-KEM-768 in liboqs:portable on local went missing." in last_of(both, both[:1], both[:1])[0]


def test_the_verdict_is_the_gates_own_at_its_own_threshold(last_of, tmp_path):
    nights = [[micro(value=value, margin=0.001)] for value in (1000, 1001, 999, 1000, 1001, 1030)]
    assert "1 failed" in last_of(*nights)[0]
    judge(tmp_path / "results.db", of={"metric": "cycles"}, against="baseline", at_most=1.1)
    assert "(run 1), 1 held" in last_of()[0]


def test_a_night_with_nothing_to_tabulate_keeps_its_caution(last_of):
    answer, _, _ = last_of([micro()], [micro(counter="pmu")])
    assert "1 result cannot be set against the baseline." in answer
