"""The claims that a gate judged, with their verdicts."""

from collections import Counter

from pqlab.model.groups import grouped
from pqlab.model.words import counted, joined, listed, result_name
from pqlab.views.page import Page, Section
from pqlab.views.tables import Row, Table, Text

_WORST_FIRST = {"fails": "failed", "inconclusive": "inconclusive", "holds": "held"}
_MOST_SHOWN = 8  # of one claim's findings


def build(page: Page) -> Section | None:
    judged = [(r, part.facts) for r in page.runs for part in r.provenance if part.scope == "claim"]
    if not judged:
        return None
    order = list(_WORST_FIRST)
    judged.sort(key=lambda pair: order.index(pair[1]["verdict"]))
    good = (entry for entry in page.entries if entry.result.status == "ok")
    named = grouped(good, lambda entry: (entry.run.run_id, result_name(entry.result)))
    rows = []
    for records, claim in judged:
        findings = sorted(claim["findings"], key=lambda finding: order.index(finding["verdict"]))
        shown, rest = findings[:_MOST_SHOWN], Counter(f["verdict"] for f in findings[_MOST_SHOWN:])
        of = [e for f in shown for name in f["results"] for e in named.get((records.run.run_id, name), ())]
        more = listed([f"{count} more {_WORST_FIRST[verdict]}" for verdict, count in rest.items()])
        why = Text("\n".join(finding["text"] for finding in shown), of, note=more, prose=True)
        name = joined(claim["name"], page.which(records.run))
        rows.append(Row([name], [Text(badge=claim["verdict"], prose=True), why]))
    counts = Counter(claim["verdict"] for _, claim in judged)
    tally = listed(
        [f"{counts[verdict]} {words}" for verdict, words in _WORST_FIRST.items() if counts[verdict]]
    )
    context = {"table": Table("Claims", ["Claim", "Verdict", "Why"], rows)}
    failed = [f'The claim "{claim["name"]}" fails.' for _, claim in judged if claim["verdict"] == "fails"]
    return Section("claims", "Claims", context, [f"Of {counted(len(judged), 'claim')}: {tally}."], failed[:3])
