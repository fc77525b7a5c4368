import shutil

import pytest

from pqlab.builds import packages
from pqlab.measurements.report import write_report
from pqlab.model.errors import UnavailableError
from report.looking import PHONE, drawn


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    try:
        packages.require({"chromium": "chromium"})
    except UnavailableError as error:
        pytest.skip(str(error))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def tab(browser, tmp_path):
    """A page on a phone, afterwards held to no error, and to no request outside the test's folder."""
    page = browser.new_page(viewport=PHONE)
    page.set_default_timeout(120_000)
    errors, requests = [], []
    page.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(tmp_path.as_uri())] == []


@pytest.fixture
def visit(tab, tmp_path):
    def load(*runs, size=PHONE, at=""):
        write_report(runs, tmp_path / "report.html")
        tab.set_viewport_size(size)
        tab.goto((tmp_path / "report.html").as_uri() + at)
        return drawn(tab)

    return load
