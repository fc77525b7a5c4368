"""Figures as SVG and PDF, by Kaleido in a Chromium that can reach no network."""

import asyncio
import importlib.metadata
import re
import shutil
from collections.abc import Mapping, Sequence

import kaleido
from choreographer.browsers import Chromium

from pqlab.builds import packages
from pqlab.hosts.local import LocalHost
from pqlab.model.errors import PqlabError
from pqlab.views.figures import Figure

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# No name resolves, and no address either. Chromium would otherwise ask its makers for updates and the time.
_OFFLINE = ("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-background-networking")
_SECONDS = 300  # for one figure
_DRAWING_ID = re.compile(rb'<defs id="defs-(\w+)"')
_PDF_DATE = re.compile(rb"/(?:Creation|Mod)Date \(D:[^)]*\)")
_TRACE_ID = re.compile(rb'(?<=class="trace scatter trace)\w+')


class _OfflineChromium(Chromium):
    def get_cli(self) -> Sequence[str]:
        return [*super().get_cli(), *_OFFLINE]


def browser() -> str:
    if not any(map(shutil.which, _BROWSERS)):
        packages.require({"chromium": "chromium"})
    return next(filter(None, map(shutil.which, _BROWSERS)))


def versions() -> dict[str, str]:
    """What a picture's bytes depend on, apart from the machine's fonts."""
    said = LocalHost().run([browser(), "--version"], timeout=60).text
    libraries = {name: importlib.metadata.version(name) for name in ("plotly", "kaleido")}
    return libraries | {"browser": " ".join(said.split()[:3])}


def draw(figures: Mapping[str, Figure], formats: Sequence[str] = ("svg", "pdf")) -> dict[str, bytes]:
    """By file name."""

    async def each() -> dict[str, bytes]:
        drawn = {}
        # Left to itself, Kaleido would fetch MathJax, and read `$...$` in a label as TeX.
        settings = {"path": browser(), "browser_cls": _OfflineChromium, "enable_extensions": False}
        async with kaleido.Kaleido(mathjax=False, timeout=_SECONDS, **settings) as painter:
            for name, figure in figures.items():
                spec = figure.alone()
                size = {key: spec["layout"][key] for key in ("width", "height")}
                for suffix in formats:
                    picture = await painter.calc_fig(spec, {"format": suffix, **size})
                    drawn[f"{name}.{suffix}"] = _steady(picture) if suffix == "svg" else _undated(picture)
        return drawn

    try:
        return asyncio.run(each()) if figures else {}
    except (RuntimeError, TimeoutError, kaleido.errors.KaleidoError) as error:
        raise PqlabError(f"{browser()} could not draw the figures: {error!s:.300}") from None


def _steady(svg: bytes) -> bytes:
    """Plotly names a drawing's parts at random."""
    if drawing := _DRAWING_ID.search(svg):
        svg = re.sub(rb"(defs-|clip|legend)" + drawing[1], rb"\g<1>0", svg)
    return _TRACE_ID.sub(b"", svg)


def _undated(pdf: bytes) -> bytes:
    """With blanks, as a PDF finds its parts by their offsets."""
    return _PDF_DATE.sub(lambda date: b" " * len(date[0]), pdf)
