"""Keywords that judge what the run has measured so far."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from robot.api import SkipExecution, logger

from pqlab.analysis import baselines, missing, regression, selectors
from pqlab.analysis.history import History, is_of_two_builds
from pqlab.analysis.verdicts import Judgement
from pqlab.config import claims
from pqlab.config.claims import Claim
from pqlab.keywords.current import lab, narrowed, session
from pqlab.model import metrics, units
from pqlab.model.errors import Inconclusive, InputError
from pqlab.model.verdicts import VerdictRow, exit_status, overall
from pqlab.runner import gate
from pqlab.store import queries


def goodput_should_be_within(
    margin: str, of: str, against: str, allow_inconclusive: bool = False, **selector: str
) -> None:
    """Passes if the scenario ``of`` surely has the goodput of the scenario ``against``, within ``margin``.

    Further named arguments select by a column of ``results`` or a key of ``params``.

    | Goodput Should Be Within | 2% | of=ppk | against=classical | operation=tcp |
    """
    result_should_be_within(margin, of, against, allow_inconclusive, **selector | {"metric": "goodput"})


def goodput_should_be_at_least(
    limit: str, of: str, against: str | None = None, allow_inconclusive: bool = False, **selector: str
) -> None:
    """Passes if goodput is surely at least a quantity, or with ``against`` at least that ratio.

    | Goodput Should Be At Least | 85Mbit/s | of=ppk |
    | Goodput Should Be At Least | 0.9 | of=nested | against=classical |
    """
    result_should_be_at_least(limit, of, against, allow_inconclusive, **selector | {"metric": "goodput"})


def result_should_be_within(
    margin: str, of: str, against: str, allow_inconclusive: bool = False, **selector: str
) -> None:
    """Passes if each result of the subject ``of`` is surely within ``margin`` of its reference.

    ``against`` is another subject, ``baseline``, or changes such as ``library=pqclean, variant=avx2``.

    | Result Should Be Within | 5% | of=ML-KEM-768 | against=Kyber768 | metric=cycles |
    """
    _hold([_claim(of, against, selector, within=margin)], allow_inconclusive)


def result_should_be_at_least(
    limit: str, of: str, against: str | None = None, allow_inconclusive: bool = False, **selector: str
) -> None:
    """Passes if each result is surely at least a quantity, or with ``against`` at least that ratio.

    | Result Should Be At Least | 1.5 | of=ML-KEM-768 | against=variant=avx2 | metric=cycles |
    """
    _hold([_claim(of, against, selector, at_least=limit)], allow_inconclusive)


def result_should_be_at_most(
    limit: str, of: str, against: str | None = None, allow_inconclusive: bool = False, **selector: str
) -> None:
    """Passes if each result is surely at most a quantity, or with ``against`` at most that ratio.

    | Result Should Be At Most | 50kcycles | of=ML-KEM-768 | operation=decaps | metric=cycles |
    """
    _hold([_claim(of, against, selector, at_most=limit)], allow_inconclusive)


def result_should_not_regress(
    threshold: str, of: str, baseline: str | None = None, allow_inconclusive: bool = False, **selector: str
) -> None:
    """Passes if no result is worse than its baseline by ``threshold``, and none of the baseline's is missing.

    The table of metrics says which way is worse. A metric that has no direction is passed over.

    | Result Should Not Regress | 1% | of=ML-KEM-768 | metric=cycles | baseline=main |
    """
    share = units.parse_quantity(threshold, "ratio")
    wanted = _claim(of, "baseline", selector, at_most=1 + share)
    records, history = session().records(), History(session().db)
    own = [result for result in records.results if result.status == "ok" and not is_of_two_builds(result)]
    kinds = {result.metric: result for result in selectors.select(narrowed(wanted).of, own)}
    for run_id in missing.expected_runs(baselines.lineage(history, records.run, baseline)):
        theirs = selectors.select(narrowed(wanted).of, history.figures(run_id))
        kinds |= {r.metric: r for r in theirs if "metric" in selector or metrics.of(r).is_headline}
    stated = [regression.no_worse(f"{of} {name}", wanted.of, share, like) for name, like in kinds.items()]
    if stated and not any(stated):
        raise InputError(
            f"neither more nor less of {' or '.join(kinds)} is known to be better, so it cannot regress."
            " Use Result Should Be At Least, or At Most, with against=baseline."
        )
    broken = wanted.model_copy(update={"of": {**wanted.of, "status": ["invalid", "failed"]}})
    if stated and selectors.select(narrowed(broken).of, records.results):
        stated.append(broken)
    _hold(list(filter(None, stated)) or [wanted], allow_inconclusive, baseline)


def nothing_should_regress(threshold: str, **selector: str) -> None:
    """Fails if any main result so far is surely worse than its baseline by ``threshold``, or is missing.

    What has no baseline is passed over, and an inconclusive verdict is a warning. So it suits a run that
    nobody watches. It is skipped if there is nothing to judge.

    | Nothing Should Regress | 1% | kind=micro |
    """
    share = units.parse_quantity(threshold, "ratio")
    own = narrowed(claims.make(name="own", of={"status": "ok", **selector}, at_most=0)).of
    stated = regression.usual_claims(own, share, session().records(), History(session().db))
    judged = [replace(each, findings=[f for f in each.findings if f.against]) for each in _judge(stated)]
    if not (judged := [each for each in judged if each.findings]):
        raise SkipExecution("No result has a baseline." if stated else "Nothing was measured to judge.")
    _conclude(judged, allow_inconclusive=True)


def claims_should_hold(path: str, baseline: str | None = None, allow_inconclusive: bool = False) -> None:
    """Passes if every claim in a claims file holds, as ``pqlab gate`` judges them.

    | Claims Should Hold | ${CURDIR}/claims.toml |
    """
    _hold(claims.load(claims.find(path)), allow_inconclusive, baseline)


def _claim(of: str, against: str | None, selector: Mapping[str, str], **demand: object) -> Claim:
    reference: object = against
    if against is not None and against.casefold() != "baseline":
        changes = (change.rpartition("=") for change in against.split(","))
        reference = {key.strip() or "subject": value.strip() for key, _, value in changes}
    return claims.make(name=of, of={"subject": of, **selector}, against=reference, **demand)


def _hold(stated: Sequence[Claim], allow_inconclusive: bool, baseline: str | None = None) -> None:
    _conclude(_judge(stated, baseline), allow_inconclusive)


def _judge(stated: Sequence[Claim], baseline: str | None = None) -> list[Judgement]:
    run = session()
    run.drop_earlier_attempt()
    judged = queries.find_run(run.db, str(run.run_id))
    return gate.judge(run.db, judged, list(map(narrowed, stated)), baseline=baseline, lab=lab(), so_far=True)


def _conclude(judgements: Sequence[Judgement], allow_inconclusive: bool) -> None:
    run = session()
    gate.keep(run.db, queries.find_run(run.db, str(run.run_id)), judgements)
    conclude([judgement.row for judgement in judgements], allow_inconclusive)


def conclude(rows: Sequence[VerdictRow], allow_inconclusive: bool) -> None:
    """Logs the verdicts, and fails the test with the worst."""
    for row in rows:
        logger.info(f"{row.name} {row.verdict}:\n{row.text}")
    verdict = overall(rows)
    worst = [row for row in rows if row.counts_as == verdict]
    text = "\n".join(
        row.text if len(rows) == 1 else f"{row.name}, {row.verdict}: {row.text}" for row in worst
    )
    if verdict == "fails":
        raise AssertionError(text)
    if exit_status(rows, allow_inconclusive=allow_inconclusive):
        raise Inconclusive(text)
    if verdict == "inconclusive":
        logger.warn(f"Inconclusive: {text}")
