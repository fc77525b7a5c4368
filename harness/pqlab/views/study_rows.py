"""A run's studies, for the terminal."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from pqlab.analysis import studies
from pqlab.analysis.studies import Review
from pqlab.model.groups import distinct
from pqlab.model.records import RunRecords
from pqlab.model.words import listed

_IN_A_SENTENCE = {
    "needs hardware or code": "in need of other hardware or code",
    "no usable figure": "published with no usable figure",
}


def without_published(records: RunRecords) -> RunRecords:
    return replace(records, results=tuple(r for r in records.results if r.origin != "published"))


def tables(records: RunRecords) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    for review in studies.reviews(records):
        rows = [[ruling.verdict, ruling.claim.name] for ruling in review.rulings]
        yield f"{review.study.title}: {tally(review)}", ["Verdict", "The paper's claim"], rows


def tally(review: Review) -> str:
    """`3 reproduced and 1 undecided`."""
    counts = Counter[str](ruling.verdict for ruling in review.rulings)
    order = distinct(["reproduced", *studies.VERDICTS])
    return listed([f"{counts[each]} {_IN_A_SENTENCE.get(each, each)}" for each in order if counts[each]])
