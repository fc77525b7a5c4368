"""The page in real Chromium."""

import csv
import re

from pqlab import measurements
from pqlab.files import paths
from pqlab.microbench import figures
from pqlab.model.records import Check, Notice, Provenance
from pqlab.runner import studies
from pqlab.runner.session import open_session
from report import looking
from report.looking import DESK, PHONE, drawn, printed, unfold
from report.made_up import KEM, SIGNATURE, first_run, micro, night, rack, run, sized, tunnel

BROKEN = micro("Kyber768", status="invalid", reason="The KAT digest differs.", checks=())


def view(page, title):
    page.locator("nav").get_by_text(title, exact=True).click()
    return drawn(page)


def rows(page, selector):
    return page.locator(f"{selector} tbody tr:visible").all_inner_texts()


def test_wide_intervals_do_not_push_a_ranking_off_a_desks_screen(visit):
    costs = [
        micro(subject, operation, 3e7 * pace, build, margin=0.4)
        for pace, build in enumerate(["liboqs:avx2", "liboqs:portable", "wolfssl:portable"], start=1)
        for subject in ("ML-DSA-65", "Falcon-512")
        for operation in ("keygen", "sign", "verify")
    ]
    ranking = visit(run(*costs), size=DESK).locator("#micro .scroll").first
    assert "Rank" in ranking.inner_text() and " to " in ranking.inner_text()
    assert ranking.evaluate("own => own.scrollWidth <= own.clientWidth")


def test_the_long_labels_of_wide_intervals_leave_room_for_an_axis(visit):
    time = {"metric": "time", "unit": "s", "counter": "clock", "margin": 0.4}
    records = []
    for subject, kind, operations, seconds in [
        ("ML-KEM-768", "kem", KEM, 55.5e-6),
        ("ML-DSA-65", "signature", SIGNATURE, 160e-6),
    ]:
        costs = {operation: micro(subject, operation, seconds, **time) for operation in operations}
        records += [*costs.values(), *figures.roles(kind, costs)]
    page = visit(run(*records), size=DESK)
    unfold(page)
    assert page.get_by_text("The server: sign").count()
    assert looking.faults(page) == []


def test_a_full_night_fits_a_phone(visit):
    page = visit(night(platforms=2))
    points = page.locator("#micro .scatterlayer .point")
    assert points.count() == 25 * 5 * 3
    page.get_by_role("heading", name="On qemu-riscv64", exact=True).click()
    points.nth(2 * 25 * 5 * 3 - 1).wait_for(state="attached")
    unfold(page)
    assert looking.faults(page) == []


def test_every_kind_of_figure_is_whole_on_a_phone_on_a_desk_and_on_paper(visit, tmp_path):
    for number in range(8):
        with open_session(tmp_path / "results.db", label="nightly") as session:
            session.record([micro("HQC-128", value=1e4 * (1.2 if number > 5 else 1) + number, margin=0.001)])
            session.record([micro("HQC-192", evidence="partial", details={"key_check": "left out"})])
            if number == 7:
                untuned = {"params": {"inner_mtu": "default"}, "data_plane": "kernel"}
                session.record([tunnel("plain", 94e6, **untuned), tunnel("single-ppk", **untuned)])
                studies.review(session, paths.shipped("suites") / "studies/nested-tunnels.toml")
                session.measure(
                    measurements.plan("simulate", window="5,40", rotate="50ms", runs=2, seconds=2)
                )
                session.record([*sized("ML-KEM-768", 24_400, 1136), *sized("Kyber768", 24_410, 1136)])
            records = session.records()
    page = visit(records)
    unfold(page)
    for section in ("night", "studies", "tunnels", "rekeying", "tradeoffs"):
        assert page.locator(f"#{section} .js-plotly-plot").count()
    assert page.locator("#tradeoffs .annotation-text").all_text_contents() == ["ML-KEM-768", "Kyber768"]
    assert looking.faults(page) == []
    page.set_viewport_size(DESK)
    unfold(page)
    assert looking.faults(page) == []
    with printed(page):
        assert page.locator("main details:not([open]), .reader:not(:visible)").count() == 0
        assert looking.faults(page) == []


def test_each_check_of_a_figure_finds_its_planted_fault(visit):
    page = visit(run(micro(), micro("Kyber768", value=3e4)), size=DESK)
    assert looking.faults(page) == []

    def plant(change):
        page.evaluate("change => Plotly.relayout(document.querySelector('.plot'), change)", change)

    plant({"xaxis.tickvals": [1e4]})
    assert looking.bare_axes(page) == ["encaps: x"]
    plant({"annotations[1].y": 14})
    assert looking.overlaps(page) == ["encaps: Kyber768 on ML-KEM-768"]
    page.evaluate("PRINTED.whole = 1100")  # A figure keeps the width that it had on the screen.
    with printed(page):
        assert "encaps: a point" in looking.cut_off(page)


def test_the_answer_is_the_first_screen_and_one_page_of_paper(visit):
    page = visit(run(*first_run(), BROKEN), size=DESK)
    alarm, table, figure = (
        page.locator(part).bounding_box() for part in ("#opening .alarm", "#answer table", "#answer figure")
    )
    assert alarm["y"] < table["y"] and max(box["y"] + box["height"] for box in (table, figure)) < 900
    assert (
        "A PPK (post-quantum preshared key) is" in page.locator("#answer tbody", has_text="IKE").inner_text()
    )
    assert looking.faults(page) == []
    page.set_viewport_size(PHONE)
    unfold(page)
    assert looking.faults(page) == []
    page.evaluate("window.print = () => {}")
    page.get_by_role("button", name="Print the answer").click()

    def sheets(paper):
        return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper)))

    assert sheets("Letter") == 1
    assert sheets("A4") > 1  # The button was for one printing.


def test_filters_narrow_tables_and_figures_and_are_in_the_link(visit):
    page = visit(run(*rack(), tunnel()), size=DESK)
    with printed(page):  # Its widest table has a column for each library.
        assert looking.faults(page) == []
    for name in ("pi5", "go", "wolfssl"):
        page.locator("#filters").get_by_label(name, exact=True).check()
    page.get_by_label("Choose an algorithm").select_option("ML-DSA-65")
    assert page.url.endswith("#platform=pi5&library=go&library=wolfssl&algorithm=ML-DSA-65")

    def shown():
        drawn(page)
        assert page.locator("#micro h3:visible").all_inner_texts() == ["On pi5"]
        builds = sorted(re.search(r"(\S+):default", row)[1] for row in rows(page, "#micro"))
        return builds, page.locator("#micro figure:visible .scatterlayer .point").count()

    assert shown() == (["go", "wolfssl"], 2 * 3) and looking.faults(page) == []
    assert [row.split()[:2] for row in rows(view(page, "Conformance"), "#conformance")] == [
        ["go:default,", "pi5"],
        ["wolfssl:default,", "pi5"],
    ]
    page.go_back()
    page.reload()
    assert shown() == (["go", "wolfssl"], 2 * 3)
    page.go_back()
    assert shown()[1] == 2 * 6 and page.get_by_label("Choose an algorithm").input_value() == ""
    assert "has none of that" in view(page, "Tunnels").locator("#filtered").inner_text()
    page.get_by_role("button", name="Show all").click()
    assert len(rows(drawn(page), "#tunnels")) == 1


def test_the_reference_and_the_open_result_survive_back_and_reload(visit, tmp_path):
    page = view(visit(run(micro(), micro(value=48_800, build="openssl:default"))), "Comparison")
    page.get_by_label("Reference").select_option("openssl:default")
    (tmp_path / "elsewhere.html").write_text("<link rel=icon href=data:,>")
    for leave_and_return in (
        page.reload,
        lambda: (page.goto(f"{tmp_path.as_uri()}/elsewhere.html"), page.go_back()),
    ):
        leave_and_return()
        assert drawn(page).get_by_label("Reference").input_value() == "openssl:default"
        assert "0.500× ±0.92%\nfaster" in page.locator("#comparison").inner_text()
    page.locator("#comparison a.number:visible").last.click()
    page.reload()
    drawn(page).locator("dialog").get_by_text("The samples, in cycles").first.click()
    assert page.locator("dialog .samples").first.inner_text() == "24339, 24400, 24461"
    page.get_by_role("button", name="Close").click()
    page.wait_for_url(lambda url: "result" not in url)
    assert drawn(page).get_by_label("Reference").input_value() == "openssl:default"
    with page.expect_download() as download:
        view(page, "Libraries").locator("#micro figure a.csv").click()
    assert [row["value"] for row in csv.DictReader(download.value.path().open())] == ["24400.0", "48800"]


def test_back_from_a_number_keeps_the_place_and_the_focus_stays_in_sight(visit):
    page = visit(run(*rack()), at="#result-7")
    assert "Result 7 is not on this page" in page.locator("dialog").inner_text()
    page.keyboard.press("Escape")
    view(page, "Libraries").get_by_text("Signatures: the numbers").first.click()
    number = page.locator("#micro a.number:visible").last
    number.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    number.click()
    page.go_back()
    page.locator("dialog").wait_for(state="hidden")
    assert place > 1000 and drawn(page).evaluate("scrollY") == place
    page.reload()
    assert drawn(page).evaluate("scrollY") == place
    page.get_by_text("Signatures: the numbers").first.focus()
    for _ in range(12):  # past figures, whose legend stays at the top too
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(
            """async () => {
                await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
                const { left, top } = document.activeElement.getClientRects()[0];
                return document.activeElement.contains(document.elementFromPoint(left + 3, top + 3));
            }"""
        )


def test_a_dark_screen_gets_a_dark_page_and_paper_stays_white(visit):
    page = visit(run(micro()))
    page.emulate_media(color_scheme="dark")

    def look():
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return paper, page.evaluate("getComputedStyle(document.querySelector('.plot')).filter")[:6]

    assert look() == ("rgb(20, 20, 20)", "invert")
    with printed(page):
        assert look() == ("rgb(255, 255, 255)", "none")


def test_the_matrix_leads_to_every_case_that_failed(visit):
    where = {"platform": "local", "library": "x", "variant": "y", "build_id": "1", "subject": "ML-KEM-768"}
    failed = Check(name="acvp", verdict="fail", passed=4, total=20, detail="case 1\ncase 16", **where)
    page = visit(run(failed))
    assert not page.locator("#conformance").get_by_text("case 16").is_visible()
    page.get_by_role("link", name="4/20").first.click()
    assert drawn(page).locator("#conformance").get_by_text("case 16").is_visible()


def test_users_text_stays_text(visit):
    text = '</script><b id="planted">&amp; %{x} $x$ <a href="#planted">'
    check = Check(name=text, verdict="fail", passed=0, total=1, detail=text, subject=text)
    page = visit(
        run(
            micro(text, build=f"{text}:v", platform=text, counter=text, params={text: text}),
            tunnel(text, testbed=text, data_plane=text, generator=text),
            micro(text + "2", build="b:v"),
            tunnel(status="failed", reason=text),
            *(check, Notice(text), Provenance("platform", text, {text: [text]})),
            label=text,
        )
    )
    unfold(page)
    assert page.locator("#planted, .plot a, .plot tspan[style*=bold]").count() == 0
    names = page.locator(".annotation-text").all_text_contents()  # They are wrapped at a space.
    assert {name.replace(" ", "") for name in names} == {text.replace(" ", "") + end for end in ("", "2")}
    assert text in page.title()
    page.evaluate("Plotly.Fx.hover(document.querySelector('.plot'), [{curveNumber: 1, pointNumber: 0}])")
    assert text in page.locator(".hovertext").text_content()
    page.get_by_label("Choose an algorithm").select_option(text)
    page.reload()
    assert text in drawn(page).locator("#filtered").inner_text() and page.locator("#planted").count() == 0
