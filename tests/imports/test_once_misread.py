"""Small files that were once misread, against their right values."""

import pytest

from pqlab.model.errors import InputError


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("boards.csv", [9.4e-6, 237e-6]),
        ("bidir-client.json bidir-server.json", [100e6, 80e6]),
        ("omit-server.json omit-client.json", [7.84e6, 0.02, 5e-5]),
        ("omit-no-loss.json", [8e6, 0, 5e-5]),
        ("openssl-multi-cipher.txt", [1e-8, 5e-10]),
        ("openssl-then-iostat.txt", [1 / (n * 1e8) for n in range(1, 6)]),
        ("liboqs-pmu-wrap.txt", [None, 50e-6, 90_000, 60e-6]),
        ("iperf3-bare-nan.json", [8e6, 0, 5e-5]),
        ("brace.csv", [28e-6]),
        ("ns-per-op.csv", [5400, 21e-6]),
        ("frames.csv", [3.46e6, 2.1e6, 2.32e9]),
    ],
)
def test_a_file_has_its_right_values(take, shared, names, values):
    results = take(*(shared / "faults/files" / name for name in names.split()), pool=True)
    assert [r.value for r in results] == pytest.approx(values)


def test_a_value_outside_its_interval_is_refused(take, shared):
    with pytest.raises(InputError, match="outside its own interval"):
        take(shared / "faults/files/ci.csv")
