"""LMS and XMSS: the witness is held to outside signatures, and the libraries to the witness."""

import random
import re

import pytest

from pqlab.builds import sources
from pqlab.config import algorithms
from pqlab.conformance import trees
from pqlab.conformance.exchange import flipped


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
