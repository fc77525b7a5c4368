"""What all figures share. They are Plotly's, as plain data."""

import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pqlab.files.spreadsheet import csv_text
from pqlab.model.groups import distinct
from pqlab.model.words import joined
from pqlab.views.page import Entry, marks_of

# Okabe and Ito's palette for colour-blind readers, less its yellow, which is faint on white. Shapes repeat
# what colours say; there are 7 and 5 of them, so that 35 series differ.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_SHAPES = (("circle", "●"), ("square", "■"), ("diamond", "◆"), ("triangle-up", "▲"), ("triangle-down", "▼"))
INK, _GRID = "#1c2430", "#e3e7ec"
FONT = {"family": "system-ui, sans-serif", "size": 11, "color": INK}
AXIS = {"gridcolor": _GRID, "zerolinecolor": _GRID, "fixedrange": True}
LETTER_PIXELS, _LINE_PIXELS = 6.3, 16

Json = dict[str, Any]


@dataclass(frozen=True)
class Style:
    colour: str
    symbol: str
    glyph: str  # the symbol, for the page's legend


@dataclass(frozen=True)
class Key:
    """One item of a legend."""

    glyph: str
    text: str
    colour: str = INK


@dataclass(frozen=True)
class Figure:
    title: str
    spec: Json  # Plotly's `data` and `layout`. A point's `customdata` lists the ids of its results.
    rows: Sequence[Mapping[str, object]] = ()  # its data, for CSV
    keys: Sequence[Key] = ()
    of: Sequence[Entry] = ()  # the results that it shows
    about: str = ""  # what the headings around it say on the page, such as its platform

    @property
    def csv(self) -> str:
        return csv_text(self.rows)

    def alone(self, width: int = 720) -> Json:
        """The spec with its title and legend, which on the page are text beside it."""
        layout = self.spec["layout"]
        title = textwrap.wrap(joined(self.title, self.about), int(width / LETTER_PIXELS / 1.3))
        lines, room = [f"<b>{text(line)}</b>" for line in title], 0.0
        for key in self.keys:
            if (needed := (len(key.text) + 6) * LETTER_PIXELS) > room:
                lines, room = [*lines, ""], width - 32
            lines[-1] += f'<span style="color:{key.colour}">{key.glyph}</span> {text(key.text)}    '
            room -= needed
        margin, head = layout["margin"], _LINE_PIXELS * len(lines) + 12
        at = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "xanchor": "left", "yanchor": "top"}
        at |= {"xshift": 12 - margin["l"], "yshift": margin["t"] + head - 4}
        heading = {"text": "<br>".join(lines), "align": "left", "showarrow": False, "font": {"size": 12}}
        return self.spec | {
            "layout": layout
            | {
                "width": width,
                "height": layout["height"] + head,
                "margin": margin | {"t": margin["t"] + head},
            }
            | {"annotations": [*layout.get("annotations", ()), heading | at]}
        }


def styles(entries: Iterable[Entry]) -> dict[str, Style]:
    """One look for each series, to keep through all of a section's figures."""
    return {
        series: Style(_COLOURS[index % len(_COLOURS)], *_SHAPES[index % len(_SHAPES)])
        for index, series in enumerate(distinct(entry.series for entry in entries))
    }


def result_ids(entry: Entry) -> list[int | None]:
    return [source.result.result_id for source in entry.sources]


def keys(entries: Sequence[Entry], looks: Mapping[str, Style]) -> list[Key]:
    """The legend of these results."""
    present = {entry.series for entry in entries} - {""}
    found = [Key(look.glyph, series, look.colour) for series, look in looks.items() if series in present]
    return found + [Key("○", f"hollow: {joined(*marks)}") for marks in [marks_of(entries)] if marks]


def xy_layout(x_title: str, x: Json, y_title: str, y: Json) -> Json:
    return {
        "height": 300,
        "margin": {"l": 60, "r": 12, "t": 10, "b": 45},
        "font": FONT,
        "xaxis": AXIS | x | {"title": {"text": x_title}},
        "yaxis": AXIS | y | {"title": {"text": y_title}},
        **{"hovermode": "closest", "dragmode": False, "showlegend": False},
    }


def text(words: str) -> str:
    """Plotly reads tags, links among them, in every label."""
    return html.escape(words, quote=False)
