"""The page has one view for each of its readers, and shows one at a time."""

from collections.abc import Sequence
from typing import NamedTuple

from pqlab.views.artifacts import slug
from pqlab.views.blocks import Section

# By title, the names of each view's sections. Any other section is a view of its own, before the last.
_VIEWS = {
    "Libraries": ("micro", "compare", "profiles", "counts", "tradeoffs"),
    "Handshakes": ("tls", "handshakes"),
    "Tunnels": ("tunnels", "many-tunnels", "drops", "frames", "rekeying"),
    "Conformance": ("conformance", "policy"),
    "Last night": ("night", "claims"),
}
_LAST = {"The run": ("problems", "checks", "provenance")}


class ReaderView(NamedTuple):
    anchor: str
    title: str
    sections: Sequence[Section]


def views(sections: Sequence[Section]) -> list[ReaderView]:
    by_name = {section.name: section for section in sections}
    placed = {name for names in (_VIEWS | _LAST).values() for name in names}
    own = {section.title: (section.name,) for section in sections if section.name not in placed}
    return [
        ReaderView(f"view-{slug(title)}", title, found)
        for title, names in [*_VIEWS.items(), *own.items(), *_LAST.items()]
        if (found := [by_name[name] for name in names if name in by_name])
    ]
