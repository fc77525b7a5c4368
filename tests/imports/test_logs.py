"""A tool's output among other programs', and the text of liboqs and openssl against itself."""

import pytest

from imports import tool_files
from imports.tool_files import WRITERS, liboqs_row, liboqs_table
from pqlab.model.errors import InputError

OTHERS = """$ ./measure | tee log
{"level": "info", "event": "start", "data": {"job": 7}}
{'a': 1} {{ template }}
{"broken": tru
Connecting to host example.invalid, port 22
avg-cpu:  %user   %nice
          25.00    0.50
real 3.01
| PID | USER | 12 |
cache 12.50k 13.50k
"""
SURROUNDED = {
    "other programs": lambda text: OTHERS + text + OTHERS,
    "a CI's stamps": lambda text: "".join(f"2026-01-05T10:00:00.1234567Z {x}\n" for x in text.splitlines()),
    "the journal": lambda text: "".join(f"Jan  5 10:00:00 lab run[41]: {x}\n" for x in text.splitlines()),
}
KYBER = "Kyber768 |  |  |  |  |  |\n"
CIPHERS = "type             16 bytes   1024 bytes\naes-256-cbc     100000.00k   400000.00k\n"
MULTI = """Forked child 0
Forked child 1
Got: +H:16:1024 from 0
Got: +F:25:AES-256-GCM:100000000.00:2000000000.00 from 0
Got: +H:16:1024 from 1
Got: +F:25:AES-256-GCM:100000000.00:2000000000.00 from 1
OpenSSL 1.1.1w  11 Sep 2023
evp             200000.00k  4000000.00k
"""


def figures(results):
    return [(r.subject, r.operation, r.metric, r.status, r.value) for r in results]


@pytest.mark.parametrize("how", SURROUNDED)
@pytest.mark.parametrize("name", [name for name in WRITERS if name != "csv_of_samples"])
def test_what_surrounds_an_output_changes_nothing(take, name, how):
    text = WRITERS[name](4)
    assert figures(take(SURROUNDED[how](f"{text}\n"))) == figures(take(text))


def test_one_log_may_have_every_tool(take):
    texts = [
        tool_files.iperf3_json(1),
        tool_files.liboqs_speed(3),
        CIPHERS,
        tool_files.Trial(number=1).text(),
    ]
    assert sorted(figures(take("$ next\n".join(texts)))) == sorted(
        f for text in texts for f in figures(take(text))
    )


def test_a_tools_json_that_is_cut_in_a_log_is_refused(take):
    with pytest.raises(InputError, match=r"line 3[0-9]: not valid JSON"):
        take(OTHERS + "".join(tool_files.iperf3_json(1).splitlines(keepends=True)[:22]) + OTHERS + CIPHERS)


def test_a_later_programs_numbers_are_no_cipher(take, caplog):
    assert len(take(f"{CIPHERS}\n   25.00    0.50\ncache 12.50k 13.50k\n")) == 2
    assert "outside any table, are left out: 5" in caplog.text
    assert len(take("type  16 bytes\nsha256  100000.00k\nreal 3.01\n")) == 1


def test_ciphers_whose_sizes_nothing_tells_are_not_dropped_in_silence(take, caplog):
    assert len(take("sha256  105105.47k\nop  op/s\n256 bits ecdh (nistp256) 0.0001s 7776.9\n")) == 1
    assert "outside any table, are left out: 1" in caplog.text


@pytest.mark.parametrize("text", [MULTI, MULTI.partition("OpenSSL")[0]], ids=["whole", "no table"])
def test_the_ciphers_of_several_processes(take, text):
    results = take(text)
    assert [(r.subject, r.operation, r.params) for r in results] == [
        ("AES-256-GCM", f"bulk-{size}", {"processes": 2}) for size in (16, 1024)
    ]
    assert [r.value for r in results] == pytest.approx([1e-8, 5e-10])


@pytest.mark.parametrize(
    ("text", "statuses"),
    [
        (MULTI.replace("4000000.00k", "9000000.00k"), ["ok", "invalid"]),
        (MULTI.replace("Forked child 1", "Forked child 2"), ["invalid", "invalid"]),
        (
            "sign    verify    sign/s verify/s\nrsa 3072 bits 0.001000s 0.000050s 1000.0 2000.0\n",
            ["ok", "invalid"],
        ),
        ("+F5:3:256:4000.000000:0.002500\n", ["invalid"]),
    ],
)
def test_openssl_is_held_against_itself(take, text, statuses):
    assert [r.status for r in take(text)] == statuses


def test_rsas_encryption_has_no_size_in_its_name(pqlab, saved):
    header = "sign verify encrypt decrypt sign/s verify/s encr./s decr./s"
    saved(rsa_txt=f"{header}\nrsa 3072 bits{' 0.001000s' * 4}{' 1000.0' * 4}\n")
    shown = pqlab("import", "rsa.txt").stdout
    assert "encrypt" in shown and "None" not in shown


@pytest.mark.parametrize(
    ("row", "statuses"),
    [
        (liboqs_row("keygen", 50, 307445734636826), ["invalid", "ok"]),
        (liboqs_row("keygen", 50, 0), ["invalid", "ok"]),
        (liboqs_row("keygen", 50, 400_000), ["invalid", "ok"]),  # Only the other rows show it.
        (liboqs_row("keygen", 50).replace("3.000", "9.000"), ["invalid", "invalid"]),
        (liboqs_row("keygen", 0.05, 30), ["ok", "ok"]),
    ],
)
def test_liboqs_is_held_against_itself(take, row, statuses):
    results = take(
        liboqs_table(KYBER + row + liboqs_row("encaps", 60) + liboqs_row("decaps", 70) + liboqs_row("x", 80))
    )
    assert [r.status for r in results] == statuses + ["ok"] * 6


def test_a_line_that_breaks_into_liboqss_table_loses_no_row(take):
    rows = [
        KYBER,
        liboqs_row("keygen", 50),
        "compiler: warning\n",
        liboqs_row("encaps", 60),
        "sign error. Exiting.\n",
    ]
    results = take(liboqs_table("".join(rows)))
    assert [(r.operation, r.status) for r in results[::2]] == [
        ("keygen", "ok"),
        ("encaps", "ok"),
        ("run", "failed"),
    ]


def test_a_pasted_table_ends_where_its_rows_do(take):
    table = liboqs_table(KYBER + liboqs_row("keygen", 50)).partition("Ended")[0]
    assert len(take(table + OTHERS + "job | 12 | 3 |\n")) == 2


def test_an_old_liboqs_on_arm_calls_nanoseconds_cycles(take):
    text = liboqs_table(KYBER + liboqs_row("keygen", 50, 50_000), target="aarch64-Linux-5.4.0")
    assert [r.metric for r in take(text)] == ["time"]
