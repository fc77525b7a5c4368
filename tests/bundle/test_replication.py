"""Published results against the same work, measured again."""

from dataclasses import replace

import pytest

from pqlab import measurements
from pqlab.analysis.replication import Replication
from pqlab.model.records import Provenance, Sample
from pqlab.runner import replication
from pqlab.runner.session import open_session
from pqlab.stats.intervals import with_samples
from report.made_up import micro, run


def timed(build, level):
    return with_samples(micro(build=build), [Sample(level * (1 + n / 1e4), f"r/{n}") for n in range(9)])


def verdicts(theirs, ours):
    return [f.verdict for f in Replication(theirs, ours, 0.1).compare(theirs.results, ours.results)]


@pytest.mark.parametrize(("portable", "verdict"), [(900, "holds"), (500, "fails")])
def test_timings_are_compared_only_as_ratios(portable, verdict):
    theirs = run(timed("liboqs:avx2", 100), timed("liboqs:portable", 300))
    assert verdicts(theirs, run(timed("liboqs:avx2", 300), timed("liboqs:portable", portable))) == [verdict]


@pytest.mark.parametrize("tool", ["compiler", "c_runtime_sha256"])
@pytest.mark.parametrize(
    ("count", "version", "verdict"),
    [(1000, "19", "holds"), (1001, "19", "fails"), (1001, "20", "inconclusive")],
)
def test_counts_are_exact_where_the_toolchain_is_the_same(tool, count, version, verdict):
    def counted(value, version):
        result = micro(value=value, margin=0, metric="instructions", unit="instructions", counter="qemu")
        return run(result, Provenance("build", result.build_id, {tool: version}))

    assert verdicts(counted(1000, "19"), counted(count, version)) == [verdict]


def test_a_real_run_is_measured_again_but_no_strangers_source_is_built(built, tmp_path):
    built("liboqs")
    with open_session(tmp_path / "theirs.db") as session:
        session.measure(measurements.plan("bench", algorithms=["ML-KEM-768"], count=20))
        published = session.records()
    with open_session(tmp_path / "ours.db") as session:
        rows = replication.remeasure(session, published, [], tolerance=0.9)
        assert [row.name.split()[1] for row in rows] == ["encaps", "decaps"]
        assert all("published" in row.text and "here" in row.text for row in rows)
    foreign = [
        replace(part, facts={**part.facts, "sources": [{"sha256": "0" * 64}]})
        for part in published.provenance
    ]
    [repeat] = replication.plan(replace(published, provenance=tuple(foreign)), [])
    assert "never builds code just because a bundle names it" in repeat.jobs
