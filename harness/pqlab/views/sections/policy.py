"""The page's algorithms and scenarios, against the policies."""

from pqlab.analysis import policy
from pqlab.views.page import Page, Section
from pqlab.views.tables import Row, Table, Text


def build(page: Page) -> Section | None:
    marked = policy.of_runs(page.runs)
    if not marked:
        return None
    rows = [
        Row([one.subject], [Text(badge=m.status, prose=True) for m in one.marks.values()]) for one in marked
    ]
    table = Table("Standing", ["Subject", *marked[0].marks], rows, f"as of {policy.as_of()}")
    context = {"marked": marked, "table": table, "as_of": policy.as_of(), "sources": policy.sources()}
    return Section("policy", "Policy", context)
