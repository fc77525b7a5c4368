"""Judges claims against a run."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pqlab.analysis import matching, regression, selectors, verdicts, wording
from pqlab.analysis.history import History
from pqlab.analysis.verdicts import Finding, Judgement, Method
from pqlab.config.claims import Claim, Selector
from pqlab.model import comparable, metrics, units, words
from pqlab.model.errors import InputError
from pqlab.model.key import SETTING
from pqlab.model.records import Result, RunRecords
from pqlab.stats import ratios
from pqlab.stats.intervals import Interval, paired_margin, unseen_margin


def check(claim: Claim, records: RunRecords, history: History) -> None:
    """Raise InputError if the claim makes no sense for this run."""
    results = history.chosen(claim.of, records).results
    selectors.check_keys(claim.of, results)
    if isinstance(claim.against, dict):
        selectors.check_keys(claim.against, history.chosen(claim.against, records).results)
    elif claim.against is None:
        for result in selectors.select(claim.of, results):
            if result.status == "ok":
                _check_unit(claim, result)


def judge(
    claim: Claim, records: RunRecords, history: History, terms: regression.GateTerms | None = None
) -> Judgement:
    """`terms` are for a claim against the baseline."""
    records = history.chosen(claim.of, records)
    selected = selectors.select(claim.of, records.results)
    findings = [_unusable(result) for result in selected if result.is_broken]
    good = [result for result in selected if result.status == "ok"]
    if claim.against == "baseline":
        judgement = regression.judge(claim, records, history, terms or regression.GateTerms())
        if judgement.findings:
            return replace(judgement, findings=[*findings, *judgement.findings])
    if not selected:
        return Judgement(
            claim, [Finding(verdict="fails", text=selectors.why_none(claim.of, records.results))]
        )
    if claim.against is None:
        findings += [_limit(claim, result) for result in good]
    elif claim.against != "baseline":
        pool = history.chosen(claim.against, records).results
        findings += [found for result in good if (found := _ratio(claim, claim.against, result, pool))]
    if not findings:
        skips = dict.fromkeys(result.reason for result in selected if result.reason)
        why = (
            " ".join(skips)
            if not good
            else "Each selected result would be compared with itself, or with a result that was skipped."
        )
        findings = [Finding(verdict="fails", text=f"There is nothing to judge. {why}")]
    return Judgement(claim, findings)


def _check_unit(claim: Claim, result: Result) -> None:
    try:
        has_a_unit = units.split_quantity(f"1{result.unit}")[1] not in (None, "ratio")
    except InputError:
        has_a_unit = False  # a count of things, such as frames
    for limit in claim.limits:
        if limit.unit is None and limit.value and has_a_unit:
            raise InputError(f'the limit {limit.value:g} needs a unit, as in "{limit.value:g}{result.unit}".')
        if limit.unit not in (None, result.unit):
            raise InputError(
                f"its limit is in {limit.unit}, but it selects {words.result_name(result)}, which is in"
                f' {result.unit}. Select one metric in "of", and give the limit in its unit.'
            )


def _unusable(result: Result) -> Finding:
    where = ", ".join(filter(None, [result.build, result.place]))
    text = f"{result.subject} ({where}) is {result.status}: {result.reason}"
    return Finding(verdict="fails", text=text, result=result)


def _limit(claim: Claim, result: Result) -> Finding:
    interval = Interval.of(result)
    if result.metric == "ratio":
        shown, demand = wording.ratio_text(interval), wording.demand(claim)
    else:
        shown, demand = metrics.estimate(result), wording.demand(claim, metrics.unit_shown(result))
    counter = f" ({result.counter})" if result.counter else ""
    said = [f"{words.result_name(result)} is {shown}{counter}.", demand]
    return _finding(claim, "limit", interval, result.n, said, result)


def _ratio(claim: Claim, changes: Selector, result: Result, pool: Sequence[Result]) -> Finding | None:
    selector = selectors.changed(claim.of, changes)
    candidates = selectors.select(selector, pool)
    if any(candidate.result_id == result.result_id for candidate in candidates):
        return None  # A broad `of` also selects the reference, which is not judged against itself.
    found = matching.partners(result, candidates, changes)
    subject = words.result_name(result)
    if not candidates:
        return Finding(
            verdict="fails",
            text=f"There is no reference. {selectors.why_none(selector, pool)}",
            result=result,
        )
    if len(found) != 1:
        text = f"{subject} {_why_no_partner(result, found, changes, candidates)}"
        return Finding(verdict="fails", text=text, result=result)
    [other] = found
    if other.status != "ok":
        return None if other.status == "skipped" else _unusable(other)
    if other.unit != result.unit:
        text = f"{subject} is in {result.unit} and its reference in {other.unit}, so they have no ratio."
        return Finding(verdict="fails", text=text, result=result, against=other)
    if obstacle := comparable.obstacle(result, other):
        text = f"{subject} has no ratio to {_reference(result, other)}. {obstacle}"
        return Finding(verdict="inconclusive", text=text, result=result, against=other)
    if not other.value:
        text = f"{words.result_name(other)} is zero, so there is no ratio to it. Claim a limit instead."
        return Finding(verdict="inconclusive", text=text, result=result, against=other)
    pairs = ratios.pairs(result, other)
    method: Method = "paired" if pairs and min(map(min, pairs)) > 0 else "unpaired"
    interval = ratios.of_results(result, other)
    if method == "paired":
        count, basis = len(pairs), f"over {len(pairs)} alternating pairs"
    else:
        count = min(result.n, other.n)
        basis = f"from {result.n} and {other.n} unpaired samples"
    said = [f"{subject} is {wording.ratio_text(interval)} against {_reference(result, other)}, {basis}."]
    said.append(wording.demand(claim))
    for key in SETTING:
        own, others = selectors.value_of(result, key), selectors.value_of(other, key)
        if own and others and own != others:
            said.append(f"The {key.replace('_', ' ')} differs: {own} against {others}.")
    return _finding(claim, method, interval, count, said, result, other)


def _reference(result: Result, other: Result) -> str:
    """The reference, by what sets it apart."""
    keys = [key for key in result.key.differences(other.key) if key not in SETTING]
    values = ((key, selectors.value_of(other, key)) for key in keys)
    parts = [
        str(value) if key in selectors.COLUMNS else f"{key} {value}"
        for key, value in values
        if value is not None
    ]
    run = [f"run {other.run_id}"] if other.run_id != result.run_id else []
    return ", ".join([*parts, *run]) or words.result_name(other)


def _why_no_partner(
    result: Result, found: Sequence[Result], changes: Selector, candidates: Sequence[Result]
) -> str:
    if found:
        key = found[0].key.differences(found[1].key)[0]
        choices = ", ".join(dict.fromkeys(str(selectors.value_of(each, key)) for each in found))
        return f'matches {len(found)} references. Add {key} to "against": one of {choices}.'
    nearest = min(candidates, key=lambda candidate: len(result.key.differences(candidate.key)))
    others = [key for key in result.key.differences(nearest.key) if key not in changes]
    return (
        f"has no reference. The nearest, {words.result_name(nearest)}, also differs in {', '.join(others)}."
    )


def _finding(
    claim: Claim, method: Method, interval: Interval, count: int, said: Sequence[str], *results: Result
) -> Finding:
    verdict = verdicts.decide(claim, verdicts.opened(interval, *results))
    needed, advice = None, ""
    if disturbance := verdicts.disturbance(*results):
        verdict, advice = "inconclusive", disturbance
    elif verdict == "inconclusive" and any(result.is_lower_bound for result in results):
        advice = verdicts.FASTER_GENERATOR
    elif verdict == "inconclusive":
        if method == "paired":
            noun, unseen = "pairs", max(map(paired_margin, results))
        else:
            noun, unseen = "samples", math.hypot(*map(unseen_margin, results))
        needed, advice = verdicts.advice(claim, interval, count, noun, unseen)
    return Finding(
        verdict=verdict,
        text=" ".join(filter(None, [*said, advice, *wording.caveats(*results)])),
        result=results[0],
        against=results[1] if len(results) > 1 else None,
        method=method,
        interval=interval,
        samples_needed=needed,
    )
