"""What each side pays for a handshake through memory, and what its primitives cost in the same rounds."""

import functools
import itertools
import json
import logging
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pqlab.builds.driver import Driver, WrongAnswerError, request
from pqlab.builds.implementations import ExpectedCode, in_build
from pqlab.builds.platform import COUNTED, Platform
from pqlab.builds.spec import Spec
from pqlab.conformance.verdict import Conformance
from pqlab.measurements.tls import counts, primitives, proofs
from pqlab.measurements.tls.cases import Figure, HandshakeCase
from pqlab.measurements.tls.primitives import Primitive
from pqlab.measurements.tls.setups import SIDES, Setup, Side
from pqlab.microbench import machine, throttling
from pqlab.microbench.calibration import Calibration, calibrate
from pqlab.microbench.cells import TimingCell
from pqlab.microbench.figures import CounterScale, Figures, added_up, in_metric
from pqlab.microbench.precheck import CheckedImplementation
from pqlab.microbench.sampling import Effort, Sampler
from pqlab.microbench.tasks import Task
from pqlab.model.errors import PqlabError
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import RawOutput, Record, Result, Sample
from pqlab.stats.intervals import with_samples

log = logging.getLogger(__name__)

_SIGNED_BYTES = 146  # by a CertificateVerify with SHA-384 (RFC 8446, section 4.4.3)
Checked = Mapping[tuple[str, str], CheckedImplementation]  # by build and algorithm
Step = tuple[CheckedImplementation, Task]


@dataclass(frozen=True)
class _SideTask(Task):
    setup: Setup | None = None

    def prepare(self, algorithm: str, *, seed: int, inputs: int, keys: int) -> str:
        assert self.setup
        return request(
            "tls-prepare", side=self.operation, seed=seed, inputs=inputs, **self.setup.words(*SIDES)
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _TimedHandshake(CheckedImplementation):
    """A case, in the shape that the sampler and its figures take."""

    case: HandshakeCase

    def result(self, task: Task, metric: str, **fields: Any) -> Result:
        return self.case.result(task.name, metric, **fields)


def figures_on(platform: Platform) -> list[Figure]:
    """Those that stand for a case which cannot be measured."""
    metric = CounterScale("pmu" if platform.counter == "auto" else platform.counter).metric
    return [(side, metric) for side in SIDES]


def measure(
    platform: Platform, asked: Sequence[HandshakeCase], peers: proofs.Peers, effort: Effort, seed: int
) -> Iterator[Record]:
    proven = yield from proofs.proven(platform, asked, peers, figures_on(platform))
    calibration = yield from machine.introduce(platform, proven[0].build if proven else None)
    checked = yield from _checked_primitives(platform, proven)
    cases = []
    for case in proven:
        if failure := _failed_primitive(case, checked):
            yield from case.checked("conformance", "fail", 1, str(failure)).lacking(
                figures_on(platform), failure
            )
        else:
            cases.append(case)
            yield from _bytes(case)
    if calibration.counter == COUNTED:
        yield from _count(platform, cases, checked, effort)
    elif cases:
        log.info("Timing handshakes: %s", "; ".join(distinct(str(case.setup) for case in cases)))
        yield from _time(platform, cases, checked, calibration, effort, seed)


def _algorithms(case: HandshakeCase) -> list[str]:
    return distinct(each.algorithm for side in SIDES for each in primitives.of(case.setup, side))


def _checked_primitives(
    platform: Platform, cases: Sequence[HandshakeCase]
) -> Generator[Record, None, Checked]:
    """Each algorithm passes the checks of `bench`, in the executable that shakes hands."""
    checked = {}
    for name, own in grouped(cases, lambda case: str(case.build)).items():
        assert own[0].build
        has = in_build(own[0].build, platform)
        for algorithm in distinct(each for case in own for each in _algorithms(case) if each in has):
            expected = _expected_code(own[0].spec, platform, own[0].build.variant, algorithm)
            found = CheckedImplementation.of(replace(has[algorithm], expected_code=expected))
            checked[name, algorithm] = found
            yield from found.conformance.checks
            yield from found.conformance.notices
    return checked


def _expected_code(spec: Spec, platform: Platform, named: str, algorithm: str) -> ExpectedCode | None:
    """The fastest code that the library has for it, up to the variant that the executable is `named` for."""
    runnable = spec.library.variants(platform.variants)
    allowed = itertools.dropwhile(lambda variant: variant.name != named, runnable)
    serving = [variant for variant in allowed if algorithm in spec.library.offers(variant)]
    return ExpectedCode.of(spec, serving[0], algorithm) if serving else None


def _failed_primitive(case: HandshakeCase, checked: Checked) -> WrongAnswerError | None:
    for algorithm in _algorithms(case):
        if (found := checked.get((str(case.build), algorithm))) and found.conformance.failure:
            return WrongAnswerError(f"its {algorithm} {found.conformance.failure}")
    return None


def _bytes(case: HandshakeCase) -> Iterator[Result]:
    yield case.measured("handshake", "bytes", [Sample(sum(flights)) for flights in case.flights])
    for number, sizes in enumerate(zip(*case.flights, strict=True), start=1):
        yield case.measured(f"flight-{number}", "bytes", list(map(Sample, sizes)))


def _steps(case: HandshakeCase, side: Side, checked: Checked) -> dict[Primitive, Step]:
    """How each of a side's primitives is measured. One that the build does not offer is left out."""
    steps = {}
    for each in primitives.of(case.setup, side):
        if found := checked.get((str(case.build), each.algorithm)):
            size = _SIGNED_BYTES if found.kind == "signature" else None
            steps[each] = found, Task(each.operation, size, each.has_key and "prepared" in found.features)
    return steps


def _explained(
    case: HandshakeCase, side: Side, cost: Result, costs: Mapping[Primitive, Result]
) -> Iterator[Result]:
    """The cost, which expects the sum of its primitives, and then that sum."""
    if cost.status != "ok":
        yield cost
        return
    operation, wanted = f"{side}-primitives", primitives.of(case.setup, side)
    if lacking := [each for each in wanted if each not in costs or costs[each].status != "ok"]:
        why = costs[lacking[0]].reason if lacking[0] in costs else "the build does not offer it by itself"
        yield cost
        yield case.result(operation, cost.metric, status="skipped", reason=f"{lacking[0]}: {why}")
        return
    total = added_up(operation, [costs[each] for each in wanted])
    details = {**total.details, "operations": [[str(each), costs[each].number] for each in wanted]}
    params = {**cost.params, "sum_of": " + ".join(map(str, wanted))}
    yield replace(cost, expected=total.number)
    yield with_samples(replace(cost, operation=operation, params=params, details=details), total.samples)


def _count(
    platform: Platform, cases: Sequence[HandshakeCase], checked: Checked, effort: Effort
) -> Iterator[Record]:
    of_step = functools.cache(functools.partial(counts.of_primitive, inputs=effort.count))
    for case in cases:
        log.info("Counting %s", case)
        for side in SIDES:
            try:
                cost = counts.of_side(platform, case, side, effort.count)
            except PqlabError as error:
                yield from case.lacking([(side, "instructions")], error)
                continue
            costs = {each: of_step(*step) for each, step in _steps(case, side, checked).items()}
            yield from _explained(case, side, cost, costs)


def _time(
    platform: Platform,
    cases: Sequence[HandshakeCase],
    checked: Checked,
    calibration: Calibration,
    effort: Effort,
    seed: int,
) -> Iterator[Record]:
    handshakes = [_timed(platform, case) for case in cases]
    tasks: dict[CheckedImplementation, Sequence[Task]] = {
        each: [_SideTask(side, setup=each.case.setup) for side in SIDES] for each in handshakes
    }
    steps = distinct(
        step for case in cases for side in SIDES for step in _steps(case, side, checked).values()
    )
    tasks |= {found: [task for _, task in own] for found, own in grouped(steps, lambda step: step[0]).items()}
    watch = throttling.Watch(platform)
    while True:
        cells = Sampler(list(tasks), calibration, effort, seed, tasks=tasks).run()
        if not calibration.was_too_lax(calibrate(platform, handshakes[0].build)):
            break
        log.info("Another thread shared the core during the first timings. Timing again.")
        calibration = yield from machine.introduce(platform, handshakes[0].build)
    records = list(_records(handshakes, cells, checked, Figures(calibration.counter, seed)))
    if any(isinstance(record, Result) and record.is_disturbed for record in records):
        records.append(machine.seldom_alone(platform))
    yield from watch.judge(records)


def _timed(platform: Platform, case: HandshakeCase) -> _TimedHandshake:
    assert case.build
    return _TimedHandshake(
        platform=platform,
        build=case.build,
        driver=Driver(platform, case.build.executable),
        algorithm=case.setup.path,
        kind="kem",
        features=(),
        conformance=Conformance(case.checks, case.checks[0], {}, None),
        case=case,
    )


def _records(
    handshakes: Sequence[_TimedHandshake], cells: Sequence[TimingCell], checked: Checked, figures: Figures
) -> Iterator[Record]:
    by_step = {(cell.implementation, cell.task): cell for cell in cells}
    for found, own in grouped(cells, lambda cell: cell.implementation).items():
        yield _raw_output(found, own)
        if found not in handshakes:
            yield from found.blame(own[0].error)
    for each in handshakes:
        case = each.case
        for side in SIDES:
            cell = by_step[each, _SideTask(side, setup=case.setup)]
            parts = {primitive: by_step[step] for primitive, step in _steps(case, side, checked).items()}
            wrong = [part.error for part in parts.values() if isinstance(part.error, WrongAnswerError)]
            if error := cell.error or next(iter(wrong), None):
                yield from case.lacking([(side, CounterScale(cell.calibration.counter).metric)], error)
                continue
            cost = figures.cost(cell)
            yield from _explained(
                case, side, cost, {name: figures.cost(part) for name, part in parts.items()}
            )
            yield from _in_time(cell, cost)


def _in_time(cell: TimingCell, cost: Result) -> Iterator[Result]:
    """Its time, and how many such handshakes a core does in a second."""
    seconds = [launch.mean * launch.timed["nanoseconds_per_tick"] / 1e9 for launch in cell.samples]
    rounds = [sample.pair_id for sample in cost.samples]
    params = {name: value for name, value in cost.params.items() if name != "core"}
    details = {**cost.details, "unseen_margin": cell.unseen_margin(of_time=True)}
    time = in_metric(cost, "time", counter="clock", params=params, details=details)
    if cost.metric != "time":
        yield with_samples(time, list(map(Sample, seconds, rounds)))
    rates = [1 / each for each in seconds]
    yield with_samples(in_metric(time, "handshake_rate"), list(map(Sample, rates, rounds)))


def _raw_output(found: CheckedImplementation, cells: Sequence[TimingCell]) -> RawOutput:
    """Every launch's seed and every input's cost. The requests, which have keys, are no part of it."""
    launches = [
        {
            "operation": cell.task.operation,
            "prepared": cell.task.prepared,
            "launch": launch.number,
            "is_sample": is_sample,
            "seed": launch.seed,
            **launch.timed,
            "benchmark": json.loads(launch.timed["benchmark"]),
        }
        for cell in cells
        for launch, is_sample in cell.tries
    ]
    return RawOutput(
        f"{found.platform.name}/tls/{found.algorithm}/{found}.json", json.dumps(launches).encode()
    )
