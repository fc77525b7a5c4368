import pytest

from gate.planted import goodput, judge, store

FLOOR = {"details": {"lower_bound": True}}


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ({"at_least": "90Mbit/s"}, "holds"),
        ({"at_least": "110Mbit/s"}, "inconclusive"),
        ({"at_most": "110Mbit/s"}, "inconclusive"),
        ({"at_most": "90Mbit/s"}, "fails"),
        ({"against": {"subject": "plain"}, "within": "5%"}, "inconclusive"),
    ],
)
def test_a_lower_bound_proves_only_what_any_higher_figure_would(db, claim, verdict):
    store(db, goodput("ppk", [99, 100, 101], **FLOOR), goodput("plain", [99, 100, 101]))
    judgement = judge(db, of={"subject": "ppk"}, **claim)
    assert (judgement.verdict, "lower bound" in judgement.text) == (verdict, True)
