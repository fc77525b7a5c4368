"""What changed in the builds and machines between two results, in words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pqlab.model.records import Facts

Changed = Mapping[str, tuple[object, object]]

COMMIT = "commit"
_FILES, _FLAGS, _EXECUTABLE = "source files", "build flags", "build executable sha256"
_RUNTIME = "build c runtime sha256"
# These differ from run to run, or only repeat a result's name.
_RESTLESS = (
    *("platform counter overhead", "platform pinned cpu", "platform other cpus", "platform no ops a cycle"),
    *("build build", "build algorithms"),
)
_WORD_LISTS = (_FLAGS, "build options", "platform features")
_HASH = re.compile(r"\b([0-9a-f]{7})[0-9a-f]{25,}\b")


def of_build(facts: Facts) -> dict[str, object]:
    """A build's provenance under flat names, with its commit first."""
    sources = facts.get("sources") or ()

    def each(key: str) -> str | None:
        return " and ".join(str(source[key]) for source in sources if key in source) or None

    own = {COMMIT: each("revision"), "source version": each("version"), _FILES: each("sha256")}
    rest = {key: value for key, value in facts.items() if key != "sources" and not key.endswith("_id")}
    return own | dict(flattened("build", rest))


def flattened(name: str, value: Any) -> Iterator[tuple[str, object]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from flattened(f"{name} {str(key).replace('_', ' ')}", inner)
    else:
        yield name, value


def between(before: Mapping[str, object], after: Mapping[str, object]) -> dict[str, tuple[object, object]]:
    keys = dict.fromkeys([*before, *after])
    return {key: (before.get(key), after.get(key)) for key in keys if before.get(key) != after.get(key)}


def is_of_code(key: str) -> bool:
    return key.startswith(("build ", "source", COMMIT))


def restless(facts: Sequence[Mapping[str, object]], starts: set[int]) -> set[str]:
    """Facts such as the load, which mostly change between steps too. The code may, and still be the cause."""
    calm = [between(facts[index - 1], facts[index]) for index in range(len(facts)) if index not in starts]
    keys = {key for changed in calm for key in changed if not is_of_code(key)}
    return {key for key in keys if sum(key in changed for changed in calm) > len(calm) / 3}


def describe(changed: Changed) -> list[str]:
    """A phrase for each change. A hash is mentioned only where nothing else accounts for its change."""
    left_out = set(_RESTLESS)
    if changed.keys() & {COMMIT, "source version"}:
        left_out.add(_FILES)
    if any(is_of_code(key) for key in changed.keys() - {_EXECUTABLE, *_RESTLESS}):
        left_out.add(_EXECUTABLE)
    return [phrase for key, both in changed.items() if key not in left_out for phrase in _phrases(key, *both)]


def _phrases(key: str, old: object, new: object) -> Iterator[str]:
    if key == _FILES and old and new:
        yield "the source's files were edited"
    elif key == _EXECUTABLE and old and new:
        yield "the executable differs, though its source and flags do not"
    elif key == _RUNTIME:
        if old and new:
            yield "the system's C runtime changed"
    elif key in _WORD_LISTS and old is not None and new is not None:
        yield from _word_changes(key, _text(old).split(), _text(new).split())
    else:
        yield f"{key} from {_text(old)} to {_text(new)}"


def _word_changes(key: str, old: list[str], new: list[str]) -> Iterator[str]:
    if key == _FLAGS:
        if _optimization(old) != _optimization(new):
            yield f"optimization from {_optimization(old)} to {_optimization(new)}"
        old, new = ([word for word in words if not word.startswith("-O")] for words in (old, new))
    for verb, these, others in (("gained", new, old), ("lost", old, new)):
        if words := [word for word in these if word not in others]:
            yield f"{key} {verb} {' '.join(words)}"
    if old != new and set(old) == set(new):
        yield f"{key} in another order"


def _optimization(flags: Sequence[str]) -> str:
    """The compiler obeys the last."""
    return next((flag for flag in reversed(flags) if flag.startswith("-O")), "-O0")


def _text(value: object) -> str:
    if value is None:
        return "unknown"
    if isinstance(value, Mapping):
        return " ".join(map(_text, value.values()))
    if isinstance(value, list):
        return " ".join(map(_text, value))
    return _HASH.sub(r"\1", str(value))
