"""How shares were sampled, for a bundle's paragraph of method."""

from collections.abc import Iterator, Sequence

from pqlab.model.records import Result
from pqlab.views.page import Page


def sentences(_: Page, ours: Sequence[Result]) -> Iterator[str]:
    if any("sampled_on" in result.details for result in ours):
        yield "Shares of an operation's time come from further launches, in which a timer sampled the program"
        yield "counter at random moments. Functions were sorted into parts by their names."
