import json

import pytest

from gate.planted import broken, cycles, goodput, machine, store
from pqlab.model.records import Provenance


def build(name, flags):
    return Provenance("build", name, {"sources": [{"revision": name * 40}], "flags": flags})


@pytest.fixture(autouse=True)
def two_runs(db):
    def of(build_id, values, **more):
        return [cycles(value, subject, build_id=build_id, **more) for subject, value in values.items()]

    old = of("a", {"ML-KEM-768": 1000, "ML-KEM-512": 1000, "Kyber768": 1000, "HQC-128": 1, "BIKE-L1": 1})
    store(db, *old, goodput("ppk", [100, 101]), build("a", "-O2 -g"), machine(kernel="6.1"), label="main")
    store(
        db,
        *of("b", {"ML-KEM-768": 3000, "ML-KEM-512": 1010, "Falcon-512": 1}),
        *of("b", {"HQC-128": 9}, counter="calibrated"),
        broken(*of("b", {"BIKE-L1": 1})),
        *(goodput("ppk", [400, 404]), build("b", "-O2 -O0 -fPIC"), machine(kernel="6.12")),
    )


def test_each_result_has_its_ratio_or_the_reason_for_none(pqlab):
    rows = json.loads(pqlab("diff", "main", 2, "--json").stdout)["results"]
    assert {row["subject"]: (row["finding"], row["ratio"] and round(row["ratio"], 2)) for row in rows} == {
        "ML-KEM-768": ("slower", 3),
        "ML-KEM-512": ("could not tell", 1.01),
        "Falcon-512": ("new", None),
        "HQC-128": ("no ratio", None),
        "BIKE-L1": ("no ratio", None),
        "ppk": ("faster", 4),
        "Kyber768": ("missing", None),
    }
    assert rows[0]["ci_low"] < 3 < rows[0]["ci_high"]


def test_what_changed_is_in_words(pqlab):
    done = pqlab("diff", 1, 2)
    said = " ".join(done.stdout.split())
    assert done.returncode == 0 and "ML-KEM-768 encaps 1.000 kcycles" in said
    assert (
        "What changed: commit from aaaaaaa to bbbbbbb; optimization from -O2 to -O0;"
        " build flags gained -fPIC; build flags lost -g; platform kernel from 6.1 to 6.12."
    ) in said
    assert "In run 2 it is invalid: a planted fault" in said


@pytest.mark.parametrize(("runs", "cause"), [(("main", 1), "both are run 1"), ((1, 9), 'no run "9"')])
def test_bad_input(pqlab, runs, cause):
    done = pqlab("diff", *runs)
    assert done.returncode == 2 and cause in done.stderr


def test_one_build_s_cycles_do_not_hide_another_s_time(pqlab, db):
    time = {"metric": "time", "unit": "s", "counter": "clock"}
    for seconds in (1, 3):
        store(db, cycles(1000), cycles(1, **time), cycles(seconds, library="acme", **time))
    rows = json.loads(pqlab("diff", 3, 4, "--json").stdout)["results"]
    assert [(row["library"], row["metric"]) for row in rows] == [("liboqs", "cycles"), ("acme", "time")]
