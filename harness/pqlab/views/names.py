"""Words for what tells a result from its like."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from pqlab.model import params
from pqlab.model.key import COLUMNS
from pqlab.model.records import Result
from pqlab.model.words import joined, listed


class Namer:
    """Within each group of like results, names the columns and params of the key in which they differ.

    `said` are those that a heading or another label gives already.
    """

    def __init__(self, groups: Iterable[Sequence[Result]], *said: str) -> None:
        self._differences: dict[int, set[str]] = {}
        for group in groups:
            differences = _differences(group).difference(said)
            self._differences |= {id(result): differences for result in group}

    def differs(self, result: Result, name: str) -> bool:
        return name in self._differences[id(result)]

    def of(self, result: Result, *said: str) -> str:
        """`message_bytes 32, trex`."""
        names = self._differences[id(result)].difference(said)
        words = [params.describe(name, value) for name, value in result.params.items() if name in names]
        return joined(*words, *(getattr(result, column) for column in COLUMNS if column in names))


def said_apart() -> list[str]:
    """The params that a result's title, build or counter tells."""
    return [param.name for param in params.TABLE.values() if param.is_said_apart]


def parts() -> dict[str, str]:
    """The params that tell apart the results of one trial, each with its words."""
    return {param.name: param.part for param in params.TABLE.values() if param.part}


def part(result: Result, *said: str) -> str:
    """`gateway A, charon`."""
    own = {name: value for name, value in result.params.items() if name not in said}
    if own.get("host") == "all":
        own["host"] = "the machine"
    wording = parts()
    if isinstance(own.get("frame"), str):  # a mix of sizes
        wording["frame"] = "IMIX" if own["frame"] == "imix" else "frames {}"
    return joined(*(words.format(own[name]) for name, words in wording.items() if name in own))


def settings(result: Result, *said: str) -> str:
    """Its params but these: `rate 100 Mbit/s, delay 5.00 ms`."""
    return joined(*(params.describe(name, own) for name, own in result.params.items() if name not in said))


def origin(result: Result) -> str:
    """That a result was measured goes without saying."""
    return "" if result.origin == "measured" else result.origin


def _differences(group: Sequence[Result]) -> set[str]:
    whole = [result for result in group if result.status == "ok"] or group
    found = {name for result in whole for name in whole[0].key.differences(result.key)}
    for result in group:  # What stopped early lacks params, and only those that it has set it apart.
        found |= result.params.keys() & whole[0].key.differences(result.key)
    return found


def tally(words: Iterable[str], wording: Mapping[str, str] | None = None) -> str:
    """`3 held and 1 failed`: in the order and the words of `wording`, or else the commonest first."""
    counts = Counter(words)
    wording = wording or {word: word for word, _ in counts.most_common()}
    return listed([f"{counts[word]} {said}" for word, said in wording.items() if counts[word]])
