"""Made-up results in a real database."""

import contextlib
from dataclasses import replace

from pqlab.config import claims
from pqlab.config.lab import Lab
from pqlab.model.records import Provenance, Result, Sample
from pqlab.runner import gate
from pqlab.runner.session import open_session
from pqlab.stats.intervals import with_samples
from pqlab.store import queries
from pqlab.store.database import Database


def goodput(subject, megabits, job=None, **more):
    """Results with the same `job` were measured in alternation."""
    fields = {"kind": "tunnel", "operation": "tcp", "metric": "goodput", "unit": "bit/s", "testbed": "local"}
    return _result(subject, [value * 1e6 for value in megabits], job, fields | more)


def cycles(values, subject="ML-KEM-768", **more):
    if not isinstance(values, list):
        values = [values * 0.9999, values, values * 1.0001]
    fields = {"kind": "micro", "operation": "encaps", "metric": "cycles", "unit": "cycles", "counter": "tsc"}
    return _result(subject, values, None, fields | {"library": "liboqs", "variant": "avx2"} | more)


def broken(result, status="invalid"):
    return replace(result, status=status, reason="a planted fault")


def machine(cpu="Xeon", **more):
    return Provenance("platform", "local", {"cpu": cpu, **more})


def store(path, *records, label=None, killed=False):
    with contextlib.suppress(KeyboardInterrupt), open_session(path, label=label) as session:
        session.record(records)
        if killed:
            raise KeyboardInterrupt


def judge(path, baseline=None, **claim):
    with Database(path) as db:
        stated = [claims.make(name="claim", **claim)]
        judgements = gate.judge(db, queries.find_run(db), stated, baseline=baseline, lab=Lab())
        gate.keep(db, queries.find_run(db), judgements)
        return judgements[0]


def accept(path, run_id):
    with Database(path) as db:
        db.set_accepted(run_id)


def _result(subject, values, job, fields):
    samples = [Sample(value, job and f"{job}/{index}") for index, value in enumerate(values)]
    bare = Result(**{"subject": subject, "platform": "local", "evidence": "full", "value": 0} | fields)
    return with_samples(bare, samples)
