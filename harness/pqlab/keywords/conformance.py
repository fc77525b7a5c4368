"""Keywords for conformance and policy."""

from robot.libraries.BuiltIn import BuiltIn

from pqlab.config.options import parse
from pqlab.keywords import current
from pqlab.measurements.conformance import policy
from pqlab.measurements.conformance.plan import Options, plan
from pqlab.model.records import Check


def check_conformance(
    *algorithms: str,
    builds: str = "",
    vectors: str = "",
    leaks: bool = False,
    leak_samples: int | None = None,
    allow_lax: bool = True,
) -> list[Check]:
    """Checks each algorithm in each build: known answers, test vectors, rejection and interoperation.

    The arguments are those of ``pqlab conform``; ``builds`` and ``vectors`` are lists with commas.
    It fails if a check does, or if something named yields nothing. It returns the checks.
    A failed ``key-check`` or ``signature-check`` is shown, but fails the test only with ``allow_lax=False``.

    | Check Conformance | ML-KEM | builds=liboqs, openssl | leaks=True |
    """
    findings = current.measure(
        "conform",
        algorithms=current.names(algorithms),
        builds=builds,
        platforms=current.listed("PLATFORMS"),
        vectors=vectors,
        leaks=leaks,
        leak_samples=leak_samples,
        allow_lax=allow_lax,
    )
    BuiltIn().log("\n".join(map(_line, findings.checks)))
    faults = [_line(check) for check in findings.checks if check.is_fatal]
    if faults := faults + [f"Nothing could be checked of {name}." for name in findings.fruitless]:
        raise AssertionError("\n".join(faults))
    return list(findings.checks)


def mark_scenarios_against_policy(*scenarios: str) -> dict[str, dict[str, str]]:
    """Marks the scenarios, by default all the shipped ones, against CNSA 2.0 and NIST IR 8547.

    The marks go into the log and the report, and fail nothing. It returns them by scenario and policy.

    | ${marks} = | Mark Scenarios Against Policy | hybrid |
    | Should Be Equal | ${marks}[hybrid][NIST IR 8547] | approved |
    """
    job = plan(parse(Options, scenarios=current.names(scenarios) or ["all"]), current.lab())
    current.session().measure(job)
    marks = {one.name: policy.of_scenario(one.name, one.resolved()).marks for one in job.scenarios}
    for name, theirs in marks.items():
        BuiltIn().log("\n".join(f"{name}, {title}: {m.status} ({m.why})" for title, m in theirs.items()))
    return {name: {title: mark.status for title, mark in theirs.items()} for name, theirs in marks.items()}


def _line(check: Check) -> str:
    where = f"{check.subject}, {check.library}:{check.variant} on {check.platform}"
    return f"{where}: {check.name} {check.verdict}, {check.passed} of {check.total}: {check.brief}"
