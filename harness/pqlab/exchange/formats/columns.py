"""What becomes of a CSV's columns that pqlab does not know. None is dropped if it may tell results apart."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from pqlab.exchange.formats.sheet import HEADING, SheetRow

# These number, date or annotate a sample, or describe its scatter.
_OF_A_SAMPLE = re.compile(
    r"sample\..*|unnamed:_\d+|(?:sample|seq|trial|repetition|repeat|rep|run|launch|iteration|iter|row)"
    r"(?:_?(?:id|no|nr|num|number|index))?\.?|id|index|idx|no\.?|nr\.?|seed"
    r"|date|time_?stamp|date_?time|notes?|comments?|remarks?"
    r"|(?:pop\._)?(?:std?_?dev|std|sd|stderr|sem|variance|cv)(?:_.{1,12})?|iterations|samples"
)
_OF_A_MACHINE = re.compile(
    r"(?:board|host|machine|device|dut|node|server|system|target|hardware|cpu|processor|soc|mcu|arch"
    r"|architecture|instance)(?:_?(?:name|model|type|id))?"
)
_A_FIGURE = re.compile(r"[\d\s]*[.,]\d+\s*%?|\d+\s*%")


@dataclass(frozen=True)
class OtherColumns:
    splitting: Sequence[str]  # Rows differ in these that agree in every name of ours.
    of_the_machine: Sequence[str]  # These are params too, as another file may be of another machine.
    settings: Sequence[str]  # These are params only where another file's like result differs in them.
    of_samples: Sequence[str]

    @property
    def params(self) -> list[str]:
        return [*self.splitting, *self.of_the_machine]

    def warnings(self, usual: Collection[str]) -> Iterator[str]:
        if HEADING in self.splitting:
            yield (
                "lines with a single cell are headings that tell the rows below apart, so they"
                f' are the param "{HEADING}".'
            )
        for name in (name for name in self.splitting if name != HEADING):
            yield (
                f'the column "{name:.40}" tells rows apart, so it is kept as a param. If those rows are'
                f' samples of one result, rename the column to "sample.{name:.40}".'
            )
        for name in self.settings:
            yield f'the column "{name:.40}" tells no rows apart, so it is not used to name the results.'
        for name in self.of_samples:
            if name not in usual and not name.startswith("sample."):
                remedy = f'If it tells results apart, rename it to "params.{name:.40}".'
                yield f'the column "{name:.40}" is left out. {remedy}'


def sort(names: Sequence[str], rows: Iterable[tuple[Hashable, SheetRow]]) -> OtherColumns:
    """Each row comes with what our own columns say of it."""
    of_samples = [name for name in names if _OF_A_SAMPLE.fullmatch(name)]
    others = [name for name in names if name not in of_samples]
    first: dict[Hashable, SheetRow] = {}
    splits: dict[str, bool] = defaultdict(bool)
    example: SheetRow = {}
    for alike, row in rows if others else ():
        earlier = first.setdefault(alike, row)
        for name in others:
            splits[name] |= row.get(name) != earlier.get(name)
            if name in row:
                example.setdefault(name, row[name])
    rest = [name for name in others if not splits[name] and name in example and name != HEADING]
    machine = [
        name for name in rest if _OF_A_MACHINE.fullmatch(name) and not _A_FIGURE.fullmatch(example[name])
    ]
    return OtherColumns(
        splitting=[name for name in others if splits[name]],
        of_the_machine=machine,
        settings=[name for name in rest if name not in machine],
        of_samples=of_samples,
    )
