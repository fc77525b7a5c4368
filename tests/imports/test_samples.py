"""Real files of each tool, against the readings that come with them."""

import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pqlab.exchange import formats
from pqlab.model.errors import InputError

ONE_OF_EACH = [
    "iperf3/udp_loss.json",
    "iperf3/tcp_bidir.json",
    "benchmark/error.json",
    "liboqs/speed_kem.txt",
    "openssl/speed-sig.txt",
]
SAVED = {
    "bom and crlf": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "utf-16, as PowerShell redirects": lambda text: text.encode("utf-16"),
    "a prompt above, and blank lines": lambda text: f"$ ./run --all\n\n{text}\n\n".encode(),
}


def figures(results):
    return [(r.subject, r.operation, r.metric, r.status, r.value) for r in results]


@pytest.mark.parametrize(
    ("name", "megabits", "loss"),
    [
        ("tcp", [12683.77], None),
        ("tcp.server", [12683.77], None),
        ("tcp_omit1", [13860.69], None),
        ("tcp_P2", [15828.75], None),
        ("tcp_reverse", [10176.21], None),
        ("tcp_bidir", [4612.79, 4443.13], None),
        ("udp", [50.00], 0),
        ("udp_loss", [430.26], 0.633),
        ("udp_loss_reverse", [453.26], 0.630),
        ("logfile_twice", [14278.13, 9337.83], None),
    ],
)
def test_iperf3s_goodput_is_the_receivers(take, shared, name, megabits, loss):
    results = take(shared / f"samples/iperf3/{name}.json")
    assert [round(r.value / 1e6, 2) for r in results if r.metric == "goodput"] == megabits
    assert [round(r.value, 3) for r in results if r.metric == "loss"] == [loss] * (loss is not None)
    assert {(r.origin, r.evidence, r.ci_low) for r in results} == {("imported", "none", None)}


@pytest.mark.parametrize("name", ["refused", "busy", "interrupted"])
def test_a_failure_of_iperf3_has_no_number(take, shared, name):
    assert [(r.status, r.value) for r in take(shared / f"samples/iperf3/{name}.json")] == [("failed", None)]


def test_google_benchmarks_statistics_are_no_samples_and_its_error_is_no_time(take, shared):
    assert {r.n for r in take(shared / "samples/benchmark/repetitions.json")} == {3}
    statuses = {r.operation: r.status for r in take(shared / "samples/benchmark/error.json")}
    assert statuses == {"verify": "ok", "verify_bad": "failed"}


def test_google_benchmarks_aggregates_alone_give_the_same_interval(take, shared):
    document = json.loads((path := shared / "samples/benchmark/repetitions.json").read_text())
    document["benchmarks"] = [row for row in document["benchmarks"] if row["run_type"] == "aggregate"]
    for whole, summed in zip(take(path), take(json.dumps(document)), strict=True):
        assert (summed.n, summed.ci_high) == (0, pytest.approx(whole.ci_high))


def test_liboqs_has_cycles_only_on_x86_and_of_no_known_counter(take, shared):
    cycles = [r for r in take(shared / "samples/liboqs/speed_kem.txt") if r.metric == "cycles"]
    assert [(r.value, r.counter, r.ci_low) for r in cycles] == [
        (v, None, None) for v in (24280, 24313, 30646)
    ]
    assert {r.metric for r in take(shared / "samples/liboqs/speed_kem-riscv64.txt")} == {"time"}


def test_openssls_time_comes_from_its_rate(take, shared):
    path = shared / "samples/openssl/speed-kem.txt"
    rates = [float(word) for word in path.read_text().splitlines()[-1].split()[-3:]]
    assert [1 / r.value for r in take(path)[-3:]] == pytest.approx(rates)


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_file_saved_another_way_reads_the_same_and_is_known(take, shared, tmp_path, name, saved):
    text, db = (shared / "samples" / name).read_text(), tmp_path / "one.db"
    assert figures(take(SAVED[saved](text))) == figures(take(text, db=db))
    assert take(SAVED[saved](text), db=db) == []


def test_a_table_from_a_coloured_log_or_a_mail_reads_the_same(take, shared):
    text = (shared / "samples/liboqs/speed_kem.txt").read_text()
    pasted = "".join(
        f"\x1b[32m{line}\x1b[0m\n" for line in text.replace(" ", "\N{NO-BREAK SPACE}").splitlines()
    )
    assert figures(take(pasted)) == figures(take(text))


def test_a_gzipped_file_is_read_and_a_cut_one_refused(take, shared, tmp_path):
    text = (shared / "samples/benchmark/repetitions.json").read_text()
    (tmp_path / "b.json.gz").write_bytes(gzip.compress(text.encode()))
    assert figures(take(tmp_path / "b.json.gz")) == figures(take(text))
    with pytest.raises(InputError, match="truncated"):
        take(text[:5000])


@pytest.mark.parametrize("name", [*ONE_OF_EACH, "openssl/speed-kem.txt", "iperf3/udp_loss_omit1.json"])
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_mangled_file_is_read_or_refused(shared, tmp_path, name, data):
    words = (shared / "samples" / name).read_text().replace("\t", " ").split(" ")
    junk = [
        "",
        "null,\n",
        "[],\n",
        "{},\n",
        '"x",\n',
        "-1,\n",
        "0,\n",
        "1e999,\n",
        "NaN,\n",
        "|",
        "\n",
        "0.0s",
    ]
    for _ in range(data.draw(st.integers(1, 3))):
        filled = [index for index, word in enumerate(words) if word.strip()]
        words[data.draw(st.sampled_from(filled))] = data.draw(st.sampled_from(junk))
    (path := tmp_path / "mangled").write_text(" ".join(words))
    try:
        _, batches = formats.read(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert all(0 <= r.value < 1e25 for batch in batches for r in batch.results if r.status == "ok")
