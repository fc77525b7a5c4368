"""What sets an imported result apart from one that was measured here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from pqlab.exchange.formats.base import UNKNOWN, Decimal
from pqlab.model.records import Result
from pqlab.model.words import printable


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """What the user says of the files."""

    platform: str | None = None
    subject: str | None = None  # of iperf3's runs
    label: str | None = None
    pool: bool = False
    decimal: Decimal | None = None


def mark(result: Result, platform: str) -> Result:
    """A figure that was emulated, simulated or published says that too, and so shares no axis with others."""
    was = {} if result.origin in ("measured", "imported") else {"originally": result.origin}
    reason = result.reason and printable(result.reason)
    return replace(
        result, origin="imported", platform=platform, params={**result.params, **was}, reason=reason
    )


def renamer(given: str | None, results: Iterable[Result]) -> Callable[[str], str]:
    """`--platform` replaces the file's one platform, and goes before each of several."""
    several = len({result.platform for result in results}) > 1
    return lambda name: name if not given else f"{given}/{name}" if several and name != UNKNOWN else given
