"""Holds a bundle to its manifest, its results to their samples, and its files to its database."""

import contextlib
import itertools
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2

from pqlab import __version__
from pqlab.exchange.bundle import contents, drawing, earlier, manifest, recompute
from pqlab.exchange.bundle.contents import Contents
from pqlab.model.errors import InputError
from pqlab.model.verdicts import VerdictRow
from pqlab.model.words import counted
from pqlab.store import excerpt
from pqlab.store.database import Database
from pqlab.store.schema import MIGRATIONS
from pqlab.views.artifacts import Artifacts

# What reading fails with, where a database does not hold what pqlab puts there.
_MALFORMED = (sqlite3.Error, zlib.error, jinja2.TemplateError, ArithmeticError, AttributeError, LookupError)
_PICTURES = ("svg", "pdf")


@dataclass(frozen=True)
class Audit:
    faults: list[VerdictRow]  # each named after a file
    contents: Contents | None  # None if the database cannot be read
    is_of_earlier_layout: bool = False

    @property
    def summary(self) -> str:
        """What was checked."""
        assert self.contents
        good = [
            result for records in self.contents.runs for result in records.results if result.status == "ok"
        ]
        redone = list(filter(recompute.can_be_recomputed, good))
        artifacts, stated = self.contents.artifacts, len(good) - len(redone)
        said = (
            f"Every file matches its hash. Recomputed from {counted(sum(r.n for r in redone), 'sample')}:"
            f" {counted(len(redone), 'result')}"
        )
        if self.is_of_earlier_layout:
            said += (
                ". This bundle is from an earlier pqlab, so the costs and rates in its figures and"
                " tables were looked up in its database. Its ratios and texts were checked only against"
                " their hashes."
            )
        else:
            figures, tables = (
                counted(len(artifacts.figures), "figure"),
                counted(len(artifacts.tables), "table"),
            )
            said += f", and the data of {figures} and {tables}."
        rest = f" Not recomputed, because they are imported or have no samples: {counted(stated, 'result')}."
        return said + rest * bool(stated)


def verify(folder: Path, *, redraw: bool = False) -> Audit:
    """Nothing in the folder is changed, and no path that the bundle names is followed."""
    listed = manifest.read(folder)
    try:
        present = manifest.hashes(folder)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
    faults = list(_against_manifest(listed.files, present))
    if not present.get(manifest.DATABASE):
        return Audit(faults or [VerdictRow(manifest.DATABASE, "fails", "It is missing.")], None)
    try:
        made, as_stored = _recomputed(folder / manifest.DATABASE, listed.layout)
    except (InputError, TypeError, ValueError, *_MALFORMED) as error:
        return Audit(
            [*faults, VerdictRow(manifest.DATABASE, "fails", f"It cannot be read: {error!s:.300}")], None
        )
    for records in made.runs:
        found = recompute.faults(records, made.raw[records.run.run_id])
        faults += [VerdictRow(manifest.DATABASE, "fails", f"Its {text}") for text in found]
    if listed.runs != [records.run.run_id for records in made.runs]:
        faults.append(
            VerdictRow(manifest.DATABASE, "fails", "Its runs are not those that the manifest lists.")
        )
    if as_stored is not None:
        faults += _against_earlier_layout(folder, made, present, as_stored)
        if redraw:
            faults.append(
                VerdictRow(
                    "--redraw",
                    "inconclusive",
                    "Only the version of pqlab that wrote this bundle can draw its figures again.",
                )
            )
    else:
        faults += _against_database(folder, made, present, listed.pqlab)
        if redraw:
            faults += _against_drawing(folder, made, present, listed.drawn_with)
    return Audit(list(dict.fromkeys(faults)), made, as_stored is not None)


def _against_manifest(listed: Mapping[str, str], present: Mapping[str, str]) -> Iterator[VerdictRow]:
    for name in sorted({*listed, *present}):
        if name not in present:
            yield VerdictRow(name, "fails", "It is missing.")
        elif not present[name]:
            yield VerdictRow(name, "fails", "It is a link or a special file, not a plain file.")
        elif name not in listed:
            yield VerdictRow(name, "fails", "It is not in the manifest.")
        elif listed[name] != present[name]:
            yield VerdictRow(name, "fails", "Its hash differs from the hash in the manifest.")


def _recomputed(path: Path, layout: int) -> tuple[Contents, earlier.StoredRows | None]:
    """With an earlier layout also its results as they were stored, and of its files only those in data/."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copyfile(path, Path(scratch, manifest.DATABASE)))
        with contextlib.closing(sqlite3.connect(copy)) as as_stored:
            as_stored.row_factory = sqlite3.Row
            [[format_number]] = as_stored.execute("PRAGMA user_version")
            # A view of its own could show a reader other numbers than those that we check.
            is_known = format_number <= len(MIGRATIONS)  # If not, opening it says so.
            if is_known and (odd := excerpt.odd_definitions(as_stored, format_number)):
                raise InputError(f'its tables and views are not pqlab\'s: "{min(odd):.60}".')
            with Database(copy, read_only=True) as db:
                if format_number != 1 and layout >= manifest.LAYOUT:
                    return contents.of(db), None
                results = {str(row["result_id"]): row for row in as_stored.execute("SELECT * FROM results")}
                return Contents(*contents.stored(db), Artifacts(), contents.views(as_stored)), results


def _against_earlier_layout(
    folder: Path, made: Contents, present: Mapping[str, str], results: earlier.StoredRows
) -> Iterator[VerdictRow]:
    for name, expected in made.files.items():
        if name not in present:
            yield VerdictRow(name, "fails", "It is missing.")
        elif present[name] and (found := (folder / name).read_bytes()) != expected:
            yield VerdictRow(name, "fails", _difference(found, expected))
    texts = {
        name: (folder / name).read_bytes().decode(errors="replace")
        for name, digest in present.items()
        if digest and name.startswith(("figures/", "tables/")) and name.endswith((".csv", ".tex"))
    }
    yield from (VerdictRow(name, "fails", fault) for name, fault in earlier.faults(texts, results))


def _against_database(
    folder: Path, made: Contents, present: Mapping[str, str], version: str
) -> Iterator[VerdictRow]:
    """Another version of pqlab may lay the same numbers out differently, except in data/."""
    pictures = [f"figures/{name}.{suffix}" for name in made.artifacts.figures for suffix in _PICTURES]
    for name in sorted({*made.files, *pictures, *present} - {manifest.DATABASE}):
        if name not in present:
            fault = "It is missing."
        elif name not in made.files and name not in pictures:
            fault = "It does not come from the database."
        elif name in made.files and present[name] and (folder / name).read_bytes() != made.files[name]:
            fault = _difference((folder / name).read_bytes(), made.files[name])
        else:
            continue
        if version == __version__ or name == "data/samples.csv":
            yield VerdictRow(name, "fails", fault)
        else:
            yield VerdictRow(
                name, "inconclusive", f"{fault} pqlab {version:.20} wrote it: verify with that version."
            )


def _against_drawing(
    folder: Path, made: Contents, present: Mapping[str, str], drawn_with: Mapping[str, str]
) -> Iterator[VerdictRow]:
    for name, picture in drawing.draw(made.artifacts.figures, ["svg"]).items():
        if present.get(path := f"figures/{name}") and (folder / path).read_bytes() != picture:
            if drawn_with == drawing.versions():
                yield VerdictRow(
                    path,
                    "fails",
                    "Drawing the figure from its data, with this machine's fonts, gives a different file.",
                )
            else:
                yield VerdictRow(
                    path,
                    "inconclusive",
                    "The figure comes out differently here, but this machine has another browser or Plotly.",
                )


def _difference(found: bytes, expected: bytes) -> str:
    pairs = itertools.zip_longest(found.splitlines(True), expected.splitlines(True), fillvalue=b"")
    number, (has, should) = next((n, pair) for n, pair in enumerate(pairs, start=1) if pair[0] != pair[1])
    at = next(n for n, (a, b) in enumerate(itertools.zip_longest(has, should)) if a != b)
    has_text, should_text = (
        line[max(at - 30, 0) : at + 30].decode(errors="replace") for line in (has, should)
    )
    return f"Line {number} has {has_text!r}, where the database gives {should_text!r}."
