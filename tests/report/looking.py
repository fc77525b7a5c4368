"""What a reader would see to be wrong with a page in the browser. Each check returns its faults."""

import contextlib

PHONE, DESK = {"width": 360, "height": 740}, {"width": 1440, "height": 900}
PAPER = {"width": 703, "height": 965}  # within the margins: the width of A4, and the height of Letter

_HELPERS = """
const plots = [...document.querySelectorAll('.js-plotly-plot')].filter(plot => plot.checkVisibility());
const box = element => element.getBoundingClientRect();
const all = (plot, selector) => [...plot.querySelectorAll(selector)];
const title = plot => plot.ariaLabel.split(';')[0];
const texts = plot => all(plot, 'text').filter(text => text.textContent.trim() && box(text).width);
"""


def _faults(page, of_a_plot):
    script = f"() => {{ {_HELPERS} return [plots.length, plots.flatMap(plot => {{ {of_a_plot} }})]; }}"
    count, faults = page.evaluate(script)
    assert count, "no figure is in sight"
    return faults


def bare_axes(page):
    """Those with fewer than two different ticks. A grid's rows and columns are no scale."""
    return _faults(
        page,
        """if (plot.data[0].type === 'heatmap') return [];
        const ticks = axis => new Set(all(plot, `.${axis}tick text`).map(text => text.textContent));
        return ['x', 'y'].filter(axis => plot.layout[`${axis}axis`].visible !== false && ticks(axis).size < 2)
            .map(axis => `${title(plot)}: ${axis}`);""",
    )


def overlaps(page):
    """A line of text has up to three blank pixels above and below its letters."""
    return _faults(
        page,
        """const boxes = texts(plot).map(text => [text.textContent, box(text)]);
        const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0
            && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
        return boxes.flatMap(([one, a], index) => boxes.slice(0, index).filter(([, b]) => meet(a, b))
            .map(([other]) => `${title(plot)}: ${one} on ${other}`));""",
    )


def cut_off(page):
    """Points and labels that lie outside their figure, or outside the page."""
    return _faults(
        page,
        """const frame = box(plot), right = Math.min(frame.right, document.documentElement.clientWidth);
        const isOut = own => own.left < Math.max(frame.left, 0) - 1 || own.right > right + 1
            || own.top < frame.top - 3 || own.bottom > frame.bottom + 3;
        return [...all(plot, '.point'), ...texts(plot)].filter(each => isOut(box(each)))
            .map(each => `${title(plot)}: ${each.textContent || 'a point'}`);""",
    )


def faults(page):
    too_wide = page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
    return [*bare_axes(page), *overlaps(page), *cut_off(page), *["the page is too wide"] * too_wide]


def drawn(page):
    page.wait_for_selector("body[data-drawn]")
    return page


def unfold(page):
    """Shows every view and fold at the screen's own width."""
    page.evaluate(
        """async () => {
            document.querySelectorAll('.reader').forEach(view => view.hidden = false);
            document.querySelectorAll('main details').forEach(fold => fold.open = true);
            await drawVisible();
        }"""
    )


@contextlib.contextmanager
def printed(page):
    """As a browser prints: it warns the page, and then lays it out for the paper with no script running."""
    screen = page.viewport_size
    page.evaluate("dispatchEvent(new Event('beforeprint')); removeEventListener('resize', drawVisible)")
    page.emulate_media(media="print")
    page.set_viewport_size(PAPER)
    yield
    page.set_viewport_size(screen)
    page.emulate_media(media="screen")
    page.evaluate("addEventListener('resize', drawVisible); dispatchEvent(new Event('afterprint'))")
