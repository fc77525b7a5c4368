"""What the page says, read from its source."""

import html
import json
import re

import pytest

from pqlab.measurements.report import print_run, render, write_report
from pqlab.model.errors import InputError
from pqlab.model.records import Check
from pqlab.views.interval_figures import interval_plot
from pqlab.views.page import Page
from report.made_up import KEM, micro, night, run, tunnel


def read(*runs):
    """The page's opening, all its text, and its figures."""
    page = render(runs).partition("</main>")[0].partition("<body>")[2]
    script = r'<script type="application/json">(.*?)</script>'
    plots = [json.loads(spec) for spec in re.findall(script, page)]
    lists = re.findall(r'<ul [^>]*class="sentences">(.*?)</ul>', page, re.DOTALL)
    answer = " ".join(
        lists if '<section id="answer"' in page else lists[:1]
    )  # There, each opens its section.
    return words(answer), words(re.sub(script, "", page)), plots


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def points(plot):
    return [trace for trace in plot["data"] if "error_x" in trace]


def test_the_answer_quotes_the_fastest_build_and_the_ratio_to_it():
    slow = [
        micro("ML-KEM-768", op, v, "liboqs:portable") for op, v in zip(KEM, (40e3, 75e3, 90e3), strict=True)
    ]
    fast = [micro("ML-KEM-768", op, v) for op, v in zip(KEM, (20e3, 25e3, 30e3), strict=True)]
    answer, _, plots = read(run(*slow, *fast))
    assert "ML-KEM-768 from liboqs:avx2 takes 20.0 kcycles ±1.0% for keygen" in answer
    assert "liboqs:portable costs 2.00× to 3.00× as much (slower in 3)" in answer
    portable = points(plots[1])[0]
    assert (portable["name"], portable["x"], portable["error_x"]["array"]) == (
        "liboqs:portable",
        [75e3],
        [750],
    )


def test_goodput_stands_beside_the_model_with_its_limit_and_data_plane():
    answer, text, [plot] = read(run(tunnel("nested", 80e6, 85e6), tunnel("ppk", 89e6, 89e6, bound="cpu")))
    assert "link was the limit for nested; the CPU was the limit for ppk" in answer
    assert "the largest gap from the wire model is -5.9% (nested)" in answer
    assert "nested 80.0 Mbit/s ±0.20% 85.00 Mbit/s -5.9% link libipsec 3" in text
    assert next(trace["x"] for trace in plot["data"] if trace.get("name") == "model") == [85e6, 89e6]


def test_a_result_that_is_not_ok_shows_its_reason_and_never_its_number():
    wrong = Check(name="kat", verdict="fail", passed=0, total=1, detail="byte 3 differs")
    bad = {"status": "invalid", "reason": "The KAT digest differs.", "checks": (wrong,)}
    leak = tunnel(value=777e6, status="failed", reason="iperf3 was refused.")
    answer, text, plots = read(run(micro(), *(micro("Kyber768", op, 777e3, **bad) for op in KEM), leak))
    assert answer.startswith("4 of 5 results cannot be used (3 invalid and 1 failed), for Kyber768 and ppk.")
    assert "1 of 3 checks failed: kat." in answer
    assert text.count("The KAT digest differs.") == 1
    assert "iperf3 was refused." in text and "byte 3 differs" in text
    assert "777" not in text + json.dumps(plots)


def test_different_counters_never_share_an_axis_and_have_no_ratio():
    records = run(micro(value=1e4), micro(value=3e4, build="pqclean:avx2", counter="pmu"))
    answer, _, plots = read(records)
    assert [plot["layout"]["xaxis"]["title"]["text"] for plot in plots] == ["cycles (tsc)", "cycles (pmu)"]
    assert "×" not in answer
    entries = Page([records]).entries
    with pytest.raises(ValueError, match="never share an axis"):
        interval_plot("", "", entries)


@pytest.mark.parametrize("make", [micro, tunnel])
def test_marks_go_wherever_the_number_goes(make):
    answer, text, [plot] = read(run(make(origin="emulated", evidence="partial")))
    assert "emulated, partial evidence" in answer
    assert re.search(r"% emulated partial evidence", text)
    assert "emulated" in plot["layout"]["xaxis"]["title"]["text"]
    assert "emulated, partial evidence" in points(plot)[0]["hovertext"][0]
    assert plot["data"][-1]["text"][0].endswith("†") and "† partial evidence" in text


def test_like_results_are_told_apart_by_params_run_and_repeat():
    sized = [micro("ML-DSA-65", "sign", params={"message_bytes": size, "hedged": True}) for size in (32, 999)]
    page = Page([run(*sized, micro(), micro(), label="a"), run(micro(), run_id=2)])
    assert [(entry.name, entry.series) for entry in page.entries] == [
        ("ML-DSA-65, message_bytes 32", "liboqs:avx2, run 1 (a)"),
        ("ML-DSA-65, message_bytes 999", "liboqs:avx2, run 1 (a)"),
        ("ML-KEM-768", "liboqs:avx2, run 1 (a)"),
        ("ML-KEM-768", "liboqs:avx2, run 1 (a), repeat 2"),
        ("ML-KEM-768", "liboqs:avx2, run 2"),
    ]


def test_scenarios_on_unlike_links_say_so():
    answer, _, _ = read(run(tunnel("ppk"), tunnel("classical", params={"rate": 1e9})))
    assert "for ppk, rate 100 Mbit/s" in answer and "for classical, rate 1.00 Gbit/s" in answer


def test_extras_go_in_tables_and_not_in_figures():
    time = micro(metric="time", unit="s", counter="clock", value=9e-6)
    size = micro(metric="public_key_size", unit="B", value=1184, margin=0)
    ratio = micro(metric="ratio", unit="ratio", value=1.02, margin=0.001, details={"verdict": "slower"})
    answer, text, plots = read(run(micro(), time, size, ratio, micro(operation="client", value=5e4)))
    assert len(plots) == 1
    for shown in (
        "Time (clock)",
        "9.00 µs",
        "1,184 B",
        "Cost to each role",
        "1.020× ±0.10% slower",
    ):
        assert shown in text
    assert "1 slower" in answer


def test_a_relative_cost_is_a_multiple_and_joins_the_answer():
    relative = micro(metric="relative_cost", unit="ratio", value=0.25, params={"against": "X25519"})
    answer, text, _ = read(run(micro(), relative))
    assert "Against X25519, ML-KEM-768 from liboqs:avx2 on local costs 0.250× ±1.0% for encaps" in answer
    assert "25%" not in text


def test_a_parameter_that_differs_says_whose_it_is():
    signs = [
        micro(name, "sign", params={"message_bytes": 32, "hedged": hedged})
        for name, hedged in (("ML-DSA-65", True), ("Ed25519", False))
    ]
    assert "message_bytes 32; hedged true (ML-DSA-65); hedged false (Ed25519)." in read(run(*signs))[1]


def test_a_missing_percentile_is_not_a_missing_operation():
    answer, text, _ = read(run(micro(), micro(metric="cycles_p99", status="skipped", reason="too few")))
    assert "skipped" not in answer and "encaps p99" in text and "What was not measured" not in text


def test_the_matrix_sums_a_builds_cases_and_keeps_skips_apart():
    def acvp(subject, verdict, passed, total):
        where = {"platform": "local", "library": "x", "variant": "y", "build_id": "1", "subject": subject}
        return Check(name="acvp", verdict=verdict, passed=passed, total=total, **where)

    sound = [acvp("ML-KEM-768", "pass", 60, 60), acvp("ML-KEM-768", "skip", 0, 7)]
    answer, text, _ = read(run(*sound))
    assert answer == "1 build passed all 60 conformance cases (7 more were skipped). Conformance"
    answer, text, _ = read(run(*sound, acvp("ML-DSA-65", "fail", 9, 10)))
    assert "Conformance failed: ML-DSA-65 in x:y." in answer
    assert "x:y 69/70 fail 7 skipped" in text
    assert "ML-KEM-768 not approved approved" in text


def test_every_result_of_a_full_night_is_on_the_page():
    records = night()
    page = render([records])
    shown = set(map(int, re.findall(r'class="number" href="#result-(\d+)"', page)))
    assert shown == {result.result_id for result in records.results if result.status == "ok"}


def test_an_empty_or_interrupted_run_says_so():
    assert read(run())[0] == "Nothing was measured."
    assert read(run(micro(), state="interrupted"))[0].startswith("Run 1 was interrupted")


def test_a_place_that_cannot_be_written_is_bad_input_and_leaves_nothing(tmp_path):
    (tmp_path / "taken.html").mkdir()
    with pytest.raises(InputError, match=r"taken\.html: cannot write"):
        write_report([run()], tmp_path / "taken.html")
    assert [path.name for path in tmp_path.iterdir()] == ["taken.html"]


def test_a_frames_result_with_no_packet_rate_is_shown_all_the_same(capsys):
    fields = {"generator": "trex", "operation": "pdr", "metric": "l1_rate", "params": {"frame": 64}}
    records = run(tunnel(value=777e6, origin="imported", **fields))
    print_run(records)
    assert "777" in capsys.readouterr().out
    assert "777" in read(records)[1]
