"""Which results a selector means."""

import difflib
import math
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pqlab.config.claims import Selector, Wanted
from pqlab.model import units
from pqlab.model.errors import InputError, suggest
from pqlab.model.records import DOUBTS, Result, Run

# The columns of the `results` view that a result has, and `build`, as commands spell it.
COLUMNS = (
    *("platform", "origin", "kind", "subject", "operation", "library", "variant", "build_id", "build"),
    *("testbed", "data_plane", "generator", "metric", "unit", "counter", "bound", "evidence", "status"),
    *("result_id", "n", "value", "ci_low", "ci_high", "expected", "reason", *DOUBTS),
)
RUN_COLUMNS = ("run_id", "label", "started_at")  # These choose a run, not results within one.


def value_of(result: Result, key: str) -> object:
    if key in DOUBTS:
        doubt = result.doubts[key]
        return bool(doubt) if isinstance(doubt, int) else doubt
    return getattr(result, key) if key in COLUMNS else result.params.get(key)


def select(selector: Selector, results: Sequence[Result]) -> list[Result]:
    chosen = list(results)
    for key, wanted in selector.items():
        if key not in RUN_COLUMNS:
            chosen = [result for result in chosen if is_among(value_of(result, key), wanted)]
    return chosen


def is_of_run(selector: Selector, run: Run) -> bool:
    return all(is_among(getattr(run, key), wanted) for key, wanted in selector.items() if key in RUN_COLUMNS)


def is_among(value: object, wanted: Wanted | list[Wanted]) -> bool:
    return any(_is(value, each) for each in (wanted if isinstance(wanted, list) else [wanted]))


def check_keys(selector: Selector, results: Sequence[Result]) -> None:
    """Refuse a mistyped key. Any other may be a key of params that these results happen to lack."""
    known = [*COLUMNS, *RUN_COLUMNS, *{key: None for result in results for key in result.params}]
    for key in selector:
        if key not in known and difflib.get_close_matches(key.casefold(), known, cutoff=0.8):
            raise InputError(f'unknown key "{key}". {suggest(key, known)}')


def why_none(selector: Selector, results: Sequence[Result]) -> str:
    """Names the first key that leaves nothing."""
    passed: list[str] = []
    for key, wanted in selector.items():
        left = select({key: wanted}, results)
        if not left:
            present = [str(value) for result in results if (value := value_of(result, key)) is not None]
            among = f" with {', '.join(passed)}" if passed else ""
            return f'No result{among} has {key} "{_text(wanted)}". {suggest(_text(wanted), present)}'
        results = left
        passed.append(f"{key} {_text(wanted)}")
    return "No result matches."


def changed(selector: Selector, changes: Selector) -> Selector:
    """The same selector with these changes. `build` is another spelling of its parts."""
    parts = ("library", "variant", "source", "build_id")
    replaced = parts if "build" in changes else ("build",) if changes.keys() & parts else ()
    return {key: value for key, value in selector.items() if key not in replaced} | changes


def _text(wanted: Wanted | list[Wanted]) -> str:
    return " or ".join(map(str, wanted)) if isinstance(wanted, list) else str(wanted)


def _is(value: object, wanted: Wanted) -> bool:
    """Text in any letter case or as a glob; a number also as a quantity; "none" for what is not set."""
    text = str(wanted).strip()
    if isinstance(value, bool) and text in ("0", "1"):  # as SQL has it
        return value == (text == "1")
    if isinstance(value, int | float) and not isinstance(value, bool):
        try:
            return math.isclose(value, units.split_quantity(text)[0])
        except InputError:
            return text == "*"
    if value is None:
        return text.casefold() == "none"
    return str(value).casefold() == text.casefold() or fnmatchcase(str(value).casefold(), text.casefold())
