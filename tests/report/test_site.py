"""A whole database as static pages."""

import re
import shutil
from pathlib import Path
from urllib.parse import urldefrag

import pytest

from pqlab.exchange.site import writing
from pqlab.model.errors import InputError
from pqlab.model.records import Check
from pqlab.runner.session import open_session
from pqlab.store.database import Database
from report import looking
from report.made_up import micro, tunnel
from report.test_html import words
from report.test_night import built


@pytest.fixture
def site(tmp_path):
    """Of six nights. The fifth has another commit, and is slower."""
    for number in range(6):
        store(tmp_path, *(built(1e5 + number, "a", "-O2") if number < 4 else built(2e5 + number, "b", "-O0")))
    update(tmp_path / "site")
    return tmp_path / "site"


def store(folder, *records, label="nightly", name="results.db"):
    with open_session(folder / name, label=label) as session:
        session.record(records)


def update(site, name="results.db"):
    """The files that it wrote, less those of the series."""

    def files():
        return {str(path.relative_to(site)): path.stat().st_mtime_ns for path in site.rglob("*.*")}

    before = files()
    with Database(site.parent / name) as db:
        writing.write(db, site)
    return sorted(name for name, when in files().items() if when != before.get(name) and "series" not in name)


def text(path):
    return words(re.sub("<script.*?</script>", "", path.read_text().partition("<body>")[2], flags=re.DOTALL))


def history(site):
    return text(*site.glob("series/ml-kem-768-local-*"))


def test_a_night_is_added_without_writing_the_old_ones(site):
    assert update(site) == []
    store(site.parent, *built(2e5, "b", "-O0"))
    assert update(site) == ["index.html", "runs/7.html"]
    assert "run 7 (nightly)" in history(site)
    [plotly] = site.glob("assets/*")
    assert max(path.stat().st_size for path in site.rglob("*.html")) < plotly.stat().st_size / 20


def test_a_history_has_its_commits_and_its_steps_and_marks(site):
    assert re.search(
        r"run 5 \(nightly\) \S+ 200 kcycles ±1.0% b{12} 2.00× \S+ slower commit from a{7} to b{7}",
        history(site),
    )
    store(site.parent, tunnel(details={"lower_bound": True}), label="<b>&")
    update(site)
    assert "lower bound" in text(*site.glob("series/ppk-*")).partition("Every run")[2]
    assert "<b>&" in text(site / "index.html") and "<b>&" not in (site / "index.html").read_text()


def test_every_link_is_relative_and_leads_to_a_file_and_a_result(site):
    found = 0
    for page in site.rglob("*.html"):
        for link in re.findall(r'<(?:a|script) [^>]*?(?:href|src)="(?!#|data:)([^"]*)"', page.read_text()):
            path, fragment = urldefrag(link)
            assert not re.match(r"/|\w+:", path) and (page.parent / path).is_file()
            if fragment.startswith("result-"):
                assert f'"{fragment[7:]}":{{"title"' in (page.parent / path).read_text()
                found += 1
    assert found >= 6


def test_it_follows_runs_that_were_looked_after_since(site, pqlab):
    def after(*words):
        assert pqlab("runs", *words).returncode == 0
        return update(site)

    assert after("label", "6", "other") == ["index.html", "runs/6.html"]
    assert "run 6 (other)" in history(site)
    assert after("retract", "5") == ["index.html", "runs/6.html"]
    assert "retracted" in text(site / "index.html") and "run 5" not in history(site)
    after("delete", "1", "--yes")
    assert sorted(path.stem for path in site.glob("runs/*")) == ["2", "3", "4", "6"]
    assert "baseline (run 2)" in text(site / "runs/4.html") and "Run 1 " not in text(site / "index.html")


def test_a_build_that_fails_later_loses_its_numbers_on_old_pages(site):
    where = {"platform": "local", "build_id": "b", "subject": "ML-KEM-768", "cases": "a file"}
    store(site.parent, Check(name="acvp", verdict="fail", passed=0, total=1, detail="wrong", **where))
    assert update(site) == ["index.html", "runs/5.html", "runs/6.html", "runs/7.html"]
    assert "200 kcycles" not in text(site / "runs/5.html") + history(site)


def test_no_file_of_the_users_is_overwritten_or_deleted(site, pqlab):
    mine = [site / "CNAME", site / "runs/7.html", site / "series/notes.html"]
    for path in mine:
        path.write_text("mine")
    copy = Path(shutil.copy(site / "runs/1.html", site / "runs/99.html"))
    store(site.parent, micro())
    index = (site / "index.html").read_bytes()
    with pytest.raises(InputError, match=r"7\.html: pqlab did not write this"):
        update(site)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    mine.pop(1).unlink()
    (site / "index.html").write_bytes(index + b"<p>Edited")
    with pytest.raises(InputError, match=r"index\.html: .* edited"):
        update(site)
    (site / "index.html").write_bytes(index.replace(b"\n", b"\r\n"))  # as git may check it out
    done = pqlab("report", "--site", "site")
    assert done.stdout.endswith("site/index.html\n") and "99.html is not part of the site" in done.stderr
    assert copy.exists() and [path.read_text() for path in mine] == ["mine"] * 2


def test_another_database_does_not_replace_a_site(site):
    store(site.parent, micro(), name="other.db")
    with pytest.raises(InputError, match="none of this site's runs"):
        update(site, "other.db")
    assert len(list(site.glob("runs/*"))) == 6


def test_a_reader_gets_from_the_index_to_a_history_and_to_a_nights_samples(site, tab):
    tab.goto((site / "index.html").as_uri())
    looking.drawn(tab).get_by_role("link", name="Histories").click()
    tab.get_by_role("link", name="ML-KEM-768").click()
    tab.wait_for_url("**/series/*")
    assert looking.faults(looking.drawn(tab)) == []
    point = tab.locator(".point").nth(2)  # The first four nights may share a second, and so a place.
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    tab.locator(".hovertext").wait_for()
    point.click(force=True)
    tab.wait_for_url(re.compile(r"/runs/([1-4])\.html#result-\1$"))
    assert "100 kcycles" in looking.drawn(tab).locator("dialog").inner_text()
