"""What Robot calls as each test begins and ends."""

import math
import os
import sys
import time
from dataclasses import replace
from typing import Any

from pqlab.model.errors import ExitStatus, PqlabError, is_full_disk
from pqlab.model.records import FAILED_STATES, Notice, Step, StepState
from pqlab.runner import progress, schedule, session
from pqlab.store import steps

DEADLINE_VARIABLE = "PQLAB_DEADLINE"  # the end of the budget, by the monotonic clock


def step_name(test: Any) -> str:
    return f"{test.source.stem}: {test.name}"


def was_signalled(message: str) -> bool:
    return "Execution terminated by signal" in message


class Progress:
    """Names each test on standard error, above its keywords' own progress, and shows the time left."""

    def __init__(self, place: str | None = None) -> None:
        """`place` is given in the process of one platform among several."""
        joined = session.shared()
        assert joined
        own = (s for s in steps.of_run(joined.db, joined.run_id) if place in (None, s.place))
        self._bar = progress.Bar({step.name: step.estimate for step in own if step.state == "planned"})

    def start_test(self, data: Any, result: Any) -> None:
        self._bar.begin(step_name(data))
        progress.say(result.name)

    def end_test(self, data: Any, result: Any) -> None:
        progress.say(f"  {result.status} {result.message}".rstrip())

    def message(self, message: Any) -> None:
        if message.level == "ERROR":
            progress.say(message.message)

    def close(self) -> None:
        self._bar.close()


class Steps:
    """Runs only the tests that the run still lacks and has time for, and stores how each ended."""

    def __init__(self, place: str | None = None) -> None:
        """`place` is given in the process of one platform among several."""
        joined = session.shared()
        assert joined
        self._session = joined
        self._waiting = [s for s in steps.of_run(joined.db, joined.run_id) if place in (None, s.place)]
        self._deadline = float(os.environ.get(DEADLINE_VARIABLE, math.inf))
        self._current: Step | None = None
        self._started = 0.0
        self._is_stopped = False
        self._failures: list[list[ExitStatus]] = [[]]  # within each suite, test and keyword that is running

    def start_suite(self, data: Any, result: Any) -> None:
        self._failures.append([*self._failures[-1]])  # A failed set-up fails every test below it.

    def end_suite(self, data: Any, result: Any) -> None:
        self._failures.pop()

    def start_body_item(self, data: Any, result: Any) -> None:
        self._failures.append([])

    def end_body_item(self, data: Any, result: Any) -> None:
        """Robot calls this while it handles a keyword's exception. A failure that was caught is dropped."""
        inner, error = self._failures.pop(), sys.exc_info()[1]
        if result.failed:
            own = error.exit_status if isinstance(error, PqlabError) else ExitStatus.FAILED
            self._failures[-1] += inner or [own]

    def start_test(self, data: Any, result: Any) -> None:
        self._failures.append([*self._failures[-1]])
        step = next((step for step in self._waiting if step.name == step_name(data)), None)
        if step:
            self._waiting.remove(step)
        self._started = time.monotonic()
        if self._is_stopped:
            _skip(data, "The run was interrupted.")
        elif step and step.is_finished:
            _skip(data, f"It had ended ({step.state}) before the run was interrupted.")
        elif step and step.is_optional and not self._has_time_for(step):
            _skip(data, schedule.NO_TIME)
            self._session.record([Notice(f'"{step.name}" was left out on {step.place}. {schedule.NO_TIME}')])
            left_out = replace(step, state="left out", message=schedule.NO_TIME)
            steps.save(self._session.db, self._session.run_id, [left_out])
        elif step:
            self._current = step
            self._session.begin_step(step)

    def end_test(self, data: Any, result: Any) -> None:
        step, self._current = self._current, None
        message, failures = result.message, self._failures.pop()
        state: StepState = "skipped" if result.skipped else "passed"
        if result.failed:
            state = FAILED_STATES[ExitStatus.worst(failures or [ExitStatus.FAILED])]
        self._is_stopped |= was_signalled(message) or "a fatal error" in message or is_full_disk(message)
        if step and not self._is_stopped:
            took = time.monotonic() - self._started
            self._session.finish_step(replace(step, state=state, message=message, seconds=took))

    def _has_time_for(self, step: Step) -> bool:
        return step.state == "planned" and time.monotonic() + step.estimate <= self._deadline


def _skip(test: Any, reason: str) -> None:
    test.setup = test.teardown = test.template = None
    test.body.clear()
    test.body.create_keyword("BuiltIn.Skip", [reason])
