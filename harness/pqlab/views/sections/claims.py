"""The claims that a gate judged, with their verdicts."""

from collections.abc import Iterator

from pqlab.model.groups import grouped
from pqlab.model.words import counted, joined, result_name
from pqlab.views.blocks import Paragraph, Section
from pqlab.views.names import tally
from pqlab.views.page import Page
from pqlab.views.tables import Table, TableRow, Text

_WORST_FIRST = {"fails": "failed", "inconclusive": "inconclusive", "holds": "held"}
_MOST_SHOWN = 8  # of one claim's findings


def sections(page: Page) -> Iterator[Section]:
    judged = [(r, part.facts) for r in page.runs for part in r.provenance if part.scope == "claim"]
    if not judged:
        return
    order = list(_WORST_FIRST)
    judged.sort(key=lambda pair: order.index(pair[1]["verdict"]))
    named = grouped(page.ok(), lambda entry: (entry.run.run_id, result_name(entry.result)))
    rows: list[TableRow] = []
    for records, claim in judged:
        findings = sorted(claim["findings"], key=lambda finding: order.index(finding["verdict"]))
        shown, rest = findings[:_MOST_SHOWN], findings[_MOST_SHOWN:]
        of = [e for f in shown for name in f["results"] for e in named.get((records.run.run_id, name), ())]
        more = tally(f"more {_WORST_FIRST[finding['verdict']]}" for finding in rest)
        why = Text("\n".join(finding["text"] for finding in shown), of, note=more, prose=True)
        name = joined(claim["name"], page.which(records.run))
        rows.append({"Claim": name, "Verdict": Text(badge=claim["verdict"], prose=True), "Why": why})
    verdicts = tally((claim["verdict"] for _, claim in judged), _WORST_FIRST)
    rule = Paragraph("A claim holds if its whole interval satisfies it, and fails if none of it does.")
    table = Table("Claims", rows, is_headline=False)
    failed = [f'The claim "{claim["name"]}" fails.' for _, claim in judged if claim["verdict"] == "fails"]
    answer = f"Of {counted(len(judged), 'claim')}: {verdicts}."
    yield Section("claims", "Claims", [rule, table], [answer], failed[:3])
