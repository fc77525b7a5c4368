"""The answer to the report's title, on made-up figures."""

from dataclasses import replace

import pytest

from pqlab.measurements import report
from pqlab.runner.progress import Bar
from pqlab.views.blocks import Gallery, Table, walk
from pqlab.views.page import Page
from report.made_up import KEM, first_run, micro, run


def answer(*records):
    found = [each for each in report.sections(Page([run(*records)])) if each.name == "answer"]
    return list(walk(found[0].blocks)) if found else []


def rows(*records):
    [table] = [block for block in answer(*records) if isinstance(block, Table)]
    headings, *lines = table.lines
    return [dict(zip(headings, line, strict=True)) for line in lines]


def test_each_thing_is_set_against_its_classical_twin_in_time_and_in_bytes():
    columns = ("What", "Before → after", "Time ratio", "Bytes before", "Bytes after")
    found = [[row[name].partition(" ±")[0] for name in columns] for row in rows(*first_run())]
    assert found == [
        ["Key exchange", "X25519 → ML-KEM-768", "0.250×", "64", "2,272"],
        ["Signature", "ECDSA-P256 → ML-DSA-65", "3.00×", "136", "5,261"],
        ["TLS handshake", "classical → hybrid", "1.20×", "1,500", "3,772"],
        ["TLS handshake", "classical → hybrid with ML-DSA-65", "2.50×", "1,500", "17,000"],
        ["IKE handshake", "classical → with a PPK", "1.020×", "1,174", "1,211"],
        ["IKE handshake", "classical → hybrid", "1.40×", "1,174", "3,747"],
        ["Tunnel, per GB", "classical → with a PPK", "1.25×", "1.100 GB", "1.100 GB"],  # at 80 Mbit/s
    ]


@pytest.mark.parametrize(("counter", "ratio"), [("calibrated", "0.200× ±1"), ("tsc", "0.250× (0.188×")])
def test_times_of_different_moments_are_compared_in_core_cycles(counter, ratio):
    records = []
    for name, seconds, cycles in [("X25519", 40e-6, 150e3), ("ML-KEM-768", 10e-6, 30e3)]:
        for operation in KEM:
            records.append(micro(name, operation, seconds, metric="time", unit="s", margin=0.2))
            records.append(micro(name, operation, cycles, counter=counter))
    [row] = rows(*records)
    assert row["Time ratio"].startswith(ratio)


def test_a_ratio_that_may_be_one_says_so():
    unsure = [row["Before → after"] for row in rows(*first_run()) if "no sure change" in row["Time ratio"]]
    assert unsure == ["classical → with a PPK"]  # the handshake's 2%, with a margin of 5% on each side


def test_the_figure_has_the_tables_ratios():
    [gallery] = [block for block in answer(*first_run()) if isinstance(block, Gallery)]
    times = [entry.value for entry in gallery.figures[0].of if entry.series == "time"]
    assert times == pytest.approx([0.25, 3, 1.2, 2.5, 1.02, 1.4, 1.25])


def test_a_result_that_is_not_sound_is_in_no_answer():
    def spoilt(record):
        is_it = (record.subject, record.operation) == ("ML-KEM-768", "decaps")
        return replace(record, status="invalid", reason="wrong") if is_it else record

    assert "Key exchange" not in [row["What"] for row in rows(*map(spoilt, first_run()))]
    assert answer(micro()) == []


def test_an_emulated_figure_says_so_in_the_answer():
    [first, *_] = rows(*(replace(record, origin="emulated") for record in first_run()))
    assert "emulated" in first["Time after"]


def test_a_tunnel_that_did_not_fill_its_link_has_no_bytes():
    [*_, row] = rows(*(replace(each, bound="cpu") if each.bound else each for each in first_run()))
    assert (row["What"], row["Bytes before"], row["Bytes ratio"]) == ("Tunnel, per GB", "", "")


def test_the_terminal_explains_each_mark_in_the_answer(capsys):
    report.print_run(run(*(replace(r, evidence="partial") if r.kind == "tls" else r for r in first_run())))
    ending = " ".join(capsys.readouterr().out.partition("What post-quantum security costs")[2].split())
    assert "Partial evidence: No fault was found" in ending and "against a second library" in ending


def test_the_terminal_ends_with_the_same_table(capsys):
    report.print_run(run(*first_run()))
    ending = capsys.readouterr().out.partition("What post-quantum security costs")[2]
    assert all(cell in ending for row in rows(*first_run()) for cell in row.values())
    assert "Checks:" not in ending and "A PPK (post-quantum preshared key) is" in ending


def test_the_bar_goes_by_the_pace_of_the_steps_that_have_ended(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    bar = Bar({"one": 100, "two": 40, "three": 60})
    bar.begin("one")
    assert bar.text(0) == "[--------------------] about 3 min left"
    clock[0] = 50.0
    bar.begin("two")
    assert bar.text(50) == "[##########----------] about 50 s left"
    assert bar.text(150).endswith("about 40 s left")  # A late step never counts below nothing.
    bar.close()


def test_costs_with_no_classical_twin_say_how_to_get_one(capsys):
    report.print_run(run(micro(), micro("ML-DSA-65", "sign")))
    assert "--against X25519 --against ECDSA-P256" in " ".join(capsys.readouterr().out.split())
