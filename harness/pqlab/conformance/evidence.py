"""How well each operation of a build is vouched for."""

from collections.abc import Iterable
from typing import get_args

from pqlab.model.records import Evidence


def weakest(parts: Iterable[Evidence]) -> Evidence:
    """The evidence of a sum or a ratio, given that of its parts."""
    return max(parts, key=get_args(Evidence).index)
