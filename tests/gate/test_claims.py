import math
import random
from dataclasses import replace

import pytest

from gate.planted import broken, cycles, goodput, judge, store
from pqlab.analysis import selectors
from pqlab.analysis.replication import Replication
from pqlab.config import claims
from pqlab.model.errors import InputError
from pqlab.model.records import Sample
from pqlab.stats import ratios
from report import made_up

PPK = {"of": {"subject": "ppk", "metric": "goodput"}, "against": {"subject": "classical"}, "within": "2%"}
DRIFTING = [300, 420, 350, 510, 280, 460]


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ({"at_least": "85Mbit/s"}, "holds"),
        ({"at_least": "89Mbit/s"}, "inconclusive"),
        ({"at_least": "0.095 Gbps"}, "fails"),
        ({"at_most": "85Mbit/s"}, "fails"),
        ({"at_least": "80Mbit/s", "at_most": "95Mbit/s"}, "holds"),
    ],
)
def test_a_limit_is_judged_by_the_whole_interval(db, limit, verdict):
    store(db, goodput("ppk", [89, 90, 91]))  # 87.5 to 92.5
    assert judge(db, of={"subject": "PPK"}, **limit).verdict == verdict


def test_pairing_cancels_drift_and_is_never_assumed(db):
    nearly = [value * factor for value, factor in zip(DRIFTING, [1.002, 0.997] * 3, strict=True)]
    store(db, goodput("classical", DRIFTING, "a"), goodput("ppk", nearly, "a"))
    assert [(f.verdict, f.method) for f in judge(db, **PPK).findings] == [("holds", "paired")]
    store(db, goodput("classical", DRIFTING, "a"), goodput("ppk", nearly, "b"))
    assert [(f.verdict, f.method) for f in judge(db, **PPK).findings] == [("inconclusive", "unpaired")]


def test_of_repeats_the_reference_is_the_one_it_alternated_with(db):
    fast = [2 * value for value in DRIFTING]
    store(
        db,
        goodput("classical", DRIFTING, "a"),
        goodput("classical", fast, "b"),
        goodput("ppk", DRIFTING, "a"),
    )
    assert judge(db, **PPK).verdict == "holds"


def test_each_result_meets_its_like_and_the_worst_verdict_wins(db):
    shaped = {"params": {"rate": 1e8}, "bound": "link"}
    store(
        db,
        *(goodput(name, [89.6, 89.7, 89.65], **shaped) for name in ("classical", "ppk")),
        *(goodput("classical", [500, 501, 502]), goodput("ppk", [400, 401, 402])),
    )
    assert [finding.verdict for finding in judge(db, **PPK).findings] == ["holds", "fails"]
    assert judge(db, **PPK).verdict == "fails"
    only_shaped = judge(db, **PPK | {"of": {"subject": "ppk", "rate": "100Mbit/s"}})
    assert only_shaped.verdict == "holds" and "The link was the limit" in only_shaped.text
    assert len(judge(db, **PPK | {"of": {"rate": "none"}}).findings) == 1


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([goodput("pkk", [1, 1])], 'has subject "ppk". Did you mean "pkk"'),
        ([goodput("ppk", [1, 1])], "no reference"),
        ([goodput("ppk", [1, 1]), goodput("classical", [1, 1], params={"rate": 1})], "also differs in rate"),
        ([goodput("ppk", [1, 1]), broken(goodput("classical", [1, 1]))], "invalid: a planted fault"),
        ([broken(goodput("ppk", [1, 1]), "skipped"), goodput("classical", [1, 1])], "nothing to judge"),
        (
            [goodput(name, [1, 1]) for name in ("ppk", "classical")]
            + [broken(goodput("ppk", [1]), "failed")],
            "is failed",
        ),
    ],
)
def test_a_claim_without_sound_results_fails_with_the_cause(db, records, cause):
    store(db, *records)
    judgement = judge(db, **PPK)
    assert judgement.verdict == "fails" and cause in judgement.text


def test_a_variant_follows_its_library_but_is_never_guessed(db):
    pqclean = [cycles(100, library="pqclean", variant=variant) for variant in ("portable", "avx2")]
    store(db, cycles(200, library="openssl", variant="default"), cycles(50), *pqclean)
    claim = {"of": {"library": "openssl"}, "at_least": 3}
    assert judge(db, against={"library": "liboqs"}, **claim).findings[0].interval.value == pytest.approx(4)
    assert 'Add variant to "against"' in judge(db, against={"library": "pqclean"}, **claim).text
    found = judge(db, of={"build": "liboqs:avx2"}, against={"library": "pqclean"}, at_most=1).findings
    assert [(finding.verdict, finding.against.variant) for finding in found] == [("holds", "avx2")]


def test_a_ratio_across_runs_or_counters_says_so(db):
    store(db, cycles(100, platform="jetson", counter="pmu", origin="imported"), label="vendor")
    store(db, cycles(50, counter="calibrated"))
    text = judge(db, of={"metric": "cycles"}, against={"label": "vendor"}, at_most=1).text
    assert (
        "run 1" in text and "The counter differs: calibrated against pmu" in text and "Note: imported" in text
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ({"counter": "calibrated"}, {}, "reference cycles"),
        ({"params": {"core": "alone"}}, {}, "no check for a shared core"),
        ({"params": {"version": "round 3"}}, {"params": {"version": "draft"}}, "two versions"),
        ({"details": {"version": "round 3"}}, {"details": {"version": "draft"}}, "two versions"),
        (
            {"operation": "server", "params": {"sum_of": "encaps"}},
            {"operation": "server"},
            "client and server",
        ),
    ],
)
def test_results_that_have_no_ratio_get_none_from_any_claim(db, ours, theirs, cause):
    store(db, cycles(100, "Kyber768", **theirs))
    store(db, cycles(65, "Kyber768", **ours))
    for against in ({"run_id": 1}, "baseline"):
        [finding] = judge(db, of={"metric": "cycles"}, against=against, at_most=1).findings
        assert (finding.verdict, finding.interval) == ("inconclusive", None) and cause in finding.text


@pytest.mark.parametrize("limit", [1000, 10])
def test_no_verdict_rests_on_a_disturbed_result(db, limit):
    store(db, cycles(1))
    store(db, cycles(100, details={"disturbed": True}), cycles(1, variant="portable"))
    for claim in (
        {"at_most": f"{limit}cycles"},
        {"at_most": limit, "against": {"variant": "portable"}},
        {"at_most": limit, "against": "baseline"},
    ):
        judgement = judge(db, of={"variant": "avx2"}, **claim)
        assert judgement.verdict == "inconclusive" and "shared the core in run 2" in judgement.text


@pytest.mark.parametrize("ours", [{"details": {"disturbed": True}}, {"params": {"version": "draft"}}])
def test_a_bundle_is_not_refuted_by_a_disturbed_result_or_another_version(ours):
    def measured(portable, **more):
        fields = {"params": {"version": "round 3"}} | more
        both = (cycles(100, "Kyber768"), cycles(portable, "Kyber768", variant="portable", **fields))
        paired = (
            replace(r, samples=tuple(Sample(s.value, f"r/{n}") for n, s in enumerate(r.samples)))
            for r in both
        )
        return made_up.run(*paired)

    def verdicts(here):
        theirs = measured(300)
        return [f.verdict for f in Replication(theirs, here, 0.1).compare(theirs.results, here.results)]

    assert (verdicts(measured(900)), verdicts(measured(900, **ours))) == (["fails"], ["inconclusive"])


def test_a_paired_ratio_is_that_of_the_two_figures_shown(db):
    store(db, goodput("classical", [100, 100, 100, 400], "a"), goodput("ppk", [100, 101, 99], "a"))
    assert judge(db, **PPK).findings[0].interval.value == pytest.approx(100 / 175)


def test_no_interval_or_a_zero_reference_is_inconclusive(db):
    store(db, goodput("ppk", [90]), goodput("classical", [90]), goodput("dead", [0, 0]))
    assert judge(db, **PPK).verdict == "inconclusive"
    assert judge(db, **PPK | {"against": {"subject": "dead"}}).verdict == "inconclusive"
    assert judge(db, of={"subject": "ppk"}, at_least="1Mbit/s").verdict == "inconclusive"


def test_the_advised_number_of_pairs_does_settle_it(db):
    chance = random.Random(5)

    def measure(count):
        store(
            db,
            *(goodput(s, [chance.gauss(400, 12) for _ in range(count)], "a") for s in ("ppk", "classical")),
        )
        return judge(db, **PPK).findings[0]

    needed = sorted(measure(10).samples_needed or 0 for _ in range(9))[4]
    assert 25 <= needed <= 90
    assert sum(measure(needed).verdict == "holds" for _ in range(10)) >= 6


@pytest.mark.parametrize("paired", [True, False])
def test_ratio_intervals_cover_the_truth(paired):
    chance, covered = random.Random(1), 0
    for _ in range(600):
        drift = [math.exp(chance.gauss(0, 0.2)) if paired else 1 for _ in range(6)]
        top = goodput("a", [d * chance.gauss(110, 12) for d in drift], "job")
        bottom = goodput("b", [d * chance.gauss(100, 4) for d in drift], "job")
        found = (
            ratios.paired_ratio(ratios.pairs(top, bottom)) if paired else ratios.unpaired_ratio(top, bottom)
        )
        covered += found.low <= 1.1 <= found.high
    assert 0.93 <= covered / 600 <= 0.975


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ({"at_least": 850}, "needs a unit"),
        ({"at_most": "30kcycles"}, "which is in bit/s"),
        ({"within": "2%"}, 'needs "against"'),
        ({"within": 2, "against": "baseline"}, 'such as in "2%"'),
        ({"at_most": "5%", "against": "baseline"}, "plain number"),
        ({"at_most": 1, "against": "classical"}, 'subject = "classical"'),
        ({"at_least": 2, "at_most": 1, "against": "baseline"}, "nothing could satisfy"),
        ({"at_most": 1, "against": {"subjct": "x"}}, 'Did you mean "subject"'),
        ({}, "give either"),
    ],
)
def test_a_senseless_claim_is_bad_input(db, claim, cause):
    store(db, goodput("ppk", [1, 2]))
    with pytest.raises(InputError, match=cause):
        judge(db, of={"subject": "ppk"}, **claim)


def test_the_shipped_claims_load():
    assert len([claim for path in claims.shipped().values() for claim in claims.load(path)]) >= 5


def test_a_multiple_is_given_as_one_and_not_in_percent(db):
    store(db, cycles(269, metric="relative_cost", unit="ratio"))
    text = judge(db, of={"metric": "relative_cost"}, at_least=100).text
    assert "is 269×" in text and "at least 100×" in text


@pytest.mark.parametrize(("yes", "no"), [(True, False), (1, 0), ("true", "False")])
def test_disturbed_results_can_be_selected(yes, no):
    quiet, disturbed = cycles(1000), cycles(2000, details={"disturbed": True})
    assert selectors.select({"disturbed": yes}, [quiet, disturbed]) == [disturbed]
    assert selectors.select({"disturbed": no}, [quiet, disturbed]) == [quiet]
