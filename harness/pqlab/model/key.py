"""The one answer to whether two results are of the same thing."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from pqlab.model import params

WHAT = ("kind", "subject", "operation", "metric", "unit")
BUILD = ("library", "variant")
PLACE = ("platform", "testbed")
SETTING = ("origin", "counter", "data_plane")  # how it was measured there
COLUMNS = (*WHAT, *BUILD, "generator", *PLACE, *SETTING)


@dataclass(frozen=True)
class ResultKey:
    """A result's columns and params. Results with equal keys are repeats of one measurement.

    Whoever groups results starts from the whole key, and names what to leave out. So a new column or param
    keeps results apart everywhere, until someone decides otherwise.
    """

    columns: tuple[tuple[str, str | None], ...]
    params: tuple[tuple[str, str], ...]  # each value as JSON

    @classmethod
    def of(cls, columns: Mapping[str, str | None], given: Mapping[str, object]) -> "ResultKey":
        texts = ((name, json.dumps(value, sort_keys=True, default=str)) for name, value in given.items())
        return cls(tuple(columns.items()), tuple(sorted(texts)))

    def without(self, *names: str) -> "ResultKey":
        """Less these columns and params."""
        return ResultKey(
            tuple(part for part in self.columns if part[0] not in names),
            tuple(part for part in self.params if part[0] not in names),
        )

    @property
    def series(self) -> "ResultKey":
        """What stays the same from night to night. The source may change, and so may the setting."""
        return self.without(*SETTING, *(name for name, _ in self.params if params.of(name).may_change))

    @property
    def any_metric(self) -> "ResultKey":
        """The same for one piece of work in cycles, in time and in every other metric."""
        return self.without("metric", "unit", "counter")

    def differences(self, other: "ResultKey") -> list[str]:
        """The columns, and then the params, in which the two differ."""
        own, others = dict(self.columns + self.params), dict(other.columns + other.params)
        return [name for name in {**own, **others} if own.get(name) != others.get(name)]
