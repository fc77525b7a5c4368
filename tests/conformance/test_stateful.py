"""LMS and XMSS: the witness is held to outside signatures, and the libraries to the witness."""

import random
import re

import pytest

from pqlab.builds import implementations, platform, sources, spec
from pqlab.builds.driver import Answer, request
from pqlab.builds.implementations import Implementation
from pqlab.config import algorithms
from pqlab.conformance import trees
from pqlab.conformance.exchange import flipped
from pqlab.conformance.verdict import examine
from pqlab.microbench.tasks import Task, setup


def published(name):
    """The first signature of the file that liboqs carries, which the reference programs made."""
    folder = sources.pinned("liboqs").path / "tests/KATs/sig_stfl"
    path = (
        folder / "xmss" / f"{name}.rsp"
        if "XMSS" in name
        else folder / "lms" / f"{name.replace('-', '_')}.rsp"
    )
    fields = dict(reversed(re.findall(r"^(pk|msg|sm) = (\w+)", path.read_text(), re.MULTILINE)))
    return [bytes.fromhex(fields[key]) for key in ("pk", "msg", "sm")]


@pytest.mark.parametrize(
    "name", [name for name in algorithms.STATEFUL if not re.search("SHA256-192|H25", name)]
)
def test_the_witness_takes_a_published_signature_and_no_altered_one(name):
    tree, parts = trees.of(name), published(name)
    assert tree.verifies(*parts)
    for which, part in enumerate(parts):
        for altered in (flipped(part, 3), flipped(part, len(part) - 1), part[:-1], part + b"\0"):
            assert not tree.verifies(*parts[:which], altered, *parts[which + 1 :])


@pytest.mark.parametrize("name", algorithms.STATEFUL)
def test_the_witness_makes_signatures_at_every_height(name):
    tree = trees.of(name)
    public_key, signature = tree.signed(b"firmware", random.Random(1))
    assert tree.verifies(public_key, b"firmware", signature)
    assert not tree.verifies(public_key, b"firmwarf", signature)


@pytest.fixture(scope="module")
def wolfssl():
    names = ["LMS-SHA256-H5-W8", "LMS-SHA256-192-H25-W4", "XMSS-SHA2_10_256"]
    return implementations.resolve(spec.parse("wolfssl"), platform.local(), names)


def test_three_libraries_verify_the_same_signatures_of_a_tall_tree(pqlab, query, built, wolfssl):
    built("openssl")
    builds = ["--build", "liboqs", "--build", "openssl", "--build", "wolfssl"]
    done = pqlab("bench", "LMS-SHA256-H5-W8", "LMS-SHA256-H20-W4", *builds, "--against", "none", "--count", 2)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = query(
        "SELECT * FROM results WHERE metric = 'cycles' AND operation IN ('keygen', 'sign', 'verify')"
    )
    found = {(r["subject"][11:], r["library"], r["operation"]): r["evidence"] for r in rows if r["value"]}
    made = {"keygen": "partial", "sign": "full"}
    assert found == {
        **{(n, name, "verify"): "full" for n in ("H5-W8", "H20-W4") for name in builds[1::2]},
        **{("H5-W8", name, op): made[op] for name in ("liboqs", "wolfssl") for op in made},
    }
    assert "only verification is timed" in done.stdout and "openssl only verifies it" in done.stdout
    sizes = query("SELECT DISTINCT value FROM results WHERE metric = 'signature_size' ORDER BY 1")
    assert [row["value"] for row in sizes] == [1296, 2832]  # RFC 8554: 16 + 32 × (1 + p + h)


def test_the_shorter_hash_is_held_to_the_witness_by_two_libraries(built, wolfssl):
    name = "LMS-SHA256-192-H25-W4"
    for implementation in (wolfssl[name], built("openssl")[name]):
        assert examine(implementation).by_operation == {"verify": "full"}


def test_a_verifier_that_takes_anything_is_caught(wolfssl, monkeypatch):
    monkeypatch.setattr(Implementation, "ask_all", lambda _, cases: [Answer("ok")] * len(cases))
    assert "it was accepted" in examine(wolfssl["LMS-SHA256-192-H25-W4"]).failure


def test_a_signature_that_only_its_maker_takes_is_caught(wolfssl, monkeypatch):
    monkeypatch.setattr(trees, "of", lambda name, real=trees.of: real("LMS-SHA256-H5-W4"))
    assert "failed reference" in examine(wolfssl["LMS-SHA256-H5-W8"]).failure


def test_an_xmss_input_signs_with_the_same_leaf_each_time_that_it_is_timed(wolfssl):
    xmss = wolfssl["XMSS-SHA2_10_256"]
    requests = [
        setup(xmss.platform, "clock", 1),
        Task("sign", 32).prepare(xmss.algorithm, seed=1, inputs=3, keys=3),
    ]
    with xmss.driver as driver:
        *_, timed = driver.ask_all([*requests, request("time", name="sign", passes=2, patience=0)])
    assert timed["repeatable"]
