"""Finds the two ends of each iperf3 trial, which are one sample."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from pqlab.exchange.formats import iperf3_reports
from pqlab.exchange.formats.iperf3_reports import Report

_MOST_TRIED = 20  # of the servers' reports that have a client's ports, as all have with --cport


def marks(report: Report) -> list[str]:
    """What the other end may have too."""
    return [mark for mark in (report.cookie, report.ports) if mark]


def pairs(reports: Sequence[Report]) -> dict[int, int]:
    """The place of each client's report that has its server's among these, with the place of that."""
    waiting: dict[str, dict[int, Report]] = defaultdict(dict)
    for place, report in enumerate(reports):
        for mark in marks(report) if report.is_server else ():
            waiting[mark][place] = report
    found = {}
    for place, client in enumerate(reports):
        if client.is_server:
            continue
        tried = (each for mark in marks(client) for each in itertools.islice(waiting[mark], _MOST_TRIED))
        partner = next((at for at in tried if iperf3_reports.are_of_one_trial(client, reports[at])), None)
        if partner is not None:
            found[place] = partner
            for mark in marks(reports[partner]):
                del waiting[mark][partner]
    return found
