"""The page in real Chromium."""

import csv
import shutil

import pytest
from playwright.sync_api import sync_playwright

from pqlab import measurements
from pqlab.builds import packages
from pqlab.files import paths
from pqlab.measurements.report import write_report
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Check, Notice, Provenance
from pqlab.runner import studies
from pqlab.runner.session import open_session
from report.made_up import micro, night, run, tunnel

PHONE = {"width": 360, "height": 740}
CLIPPED_LABELS = """() => [...document.querySelectorAll('.plot text')].filter(text => {
    const own = text.getBoundingClientRect(), plot = text.closest('.plot').getBoundingClientRect();
    return own.width && (own.right > plot.right + 1 || own.left < plot.left - 1);
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    try:
        packages.require({"chromium": "chromium"})
    except UnavailableError as error:
        pytest.skip(str(error))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report on a phone, and afterwards holds it to no error and no request but its own."""
    path = tmp_path / "report.html"
    page = browser.new_page(viewport=PHONE)
    page.set_default_timeout(120_000)
    errors, requests = [], []
    page.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def load(*runs):
        write_report(runs, path)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield load
    page.close()
    assert errors == []
    assert requests == [path.as_uri()]


def test_a_full_night_fits_a_phone_and_unfolds(visit):
    page = visit(night(platforms=2))
    points = page.locator("#micro .scatterlayer .point")
    assert points.count() == 25 * 5 * 3
    page.get_by_role("heading", name="On qemu-riscv64", exact=True).click()
    points.nth(2 * 25 * 5 * 3 - 1).wait_for(state="attached")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate(CLIPPED_LABELS) == []


def test_a_number_leads_to_its_samples_and_a_figure_to_its_data(visit):
    page = visit(run(micro(), micro(value=48_800, build="openssl:default")))
    page.locator("#comparison a.number").first.click()
    page.get_by_text("The samples, in cycles").click()
    assert page.locator("dialog .samples").inner_text() == "24339, 24400, 24461"
    page.get_by_role("button", name="Close").click()
    page.get_by_label("Reference").select_option("openssl:default")
    assert "0.500× faster" in page.locator("#comparison").inner_text()
    with page.expect_download() as download:
        page.locator("#micro figure a.csv").click()
    assert [row["value"] for row in csv.DictReader(download.value.path().open())] == ["24400.0", "48800"]


def test_last_night_a_study_and_a_sweep_are_drawn(visit, tmp_path):
    for number in range(8):
        with open_session(tmp_path / "results.db", label="nightly") as session:
            session.record([micro(value=1e4 * (1.2 if number > 5 else 1) + number, margin=0.001)])
            if number == 7:
                untuned = {"params": {"inner_mtu": "default"}, "data_plane": "kernel"}
                session.record([tunnel("plain", 94e6, **untuned), tunnel("single-ppk", **untuned)])
                studies.review(session, paths.shipped("suites") / "studies/nested-tunnels.toml")
                session.measure(
                    measurements.plan("simulate", window="5,40", rotate="50ms", runs=2, seconds=2)
                )
            records = session.records()
    page = visit(records)
    for section in ("night", "studies", "tunnels", "rekeying"):
        assert page.locator(f"#{section} .js-plotly-plot").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_users_text_stays_text(visit):
    text = '</script><b id="planted">&amp; %{x} $x$ <a href="#planted">'
    check = Check(name=text, verdict="fail", passed=0, total=1, detail=text, subject=text)
    page = visit(
        run(
            micro(text, build=f"{text}:v", platform=text, counter=text, params={text: text}),
            tunnel(text, testbed=text, data_plane=text, generator=text),
            tunnel(status="failed", reason=text),
            *(check, Notice(text), Provenance("platform", text, {text: [text]})),
            label=text,
        )
    )
    assert page.locator("#planted, .plot a, .plot tspan[style*=bold]").count() == 0
    assert page.locator(".annotation-text").all_text_contents() == [text, text]
    assert text in page.title()
    page.evaluate("Plotly.Fx.hover(document.querySelector('.plot'), [{curveNumber: 1, pointNumber: 0}])")
    assert text in page.locator(".hovertext").text_content()
