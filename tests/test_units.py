import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqlab.model import units
from pqlab.model.errors import InputError


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("100Mbit/s", "bit/s", 1e8),
        (" 1.5 Gbps ", "bit/s", 1.5e9),
        ("20ms", "s", 0.02),
        ("3\N{MICRO SIGN}s", "s", 3e-6),
        ("0.5%", "ratio", 0.005),
        ("2KiB", "B", 2048),
        ("0", "s", 0),
    ],
)
def test_quantities(text, unit, value):
    assert units.parse_quantity(text, unit) == pytest.approx(value)


@pytest.mark.parametrize("text", ["100", "1,5Mbit/s", "100mbit/S", "-1Mbit/s", "1e999Mbit/s", "10s", ""])
def test_what_could_be_misread_is_refused(text):
    with pytest.raises(InputError):
        units.parse_quantity(text, "bit/s")


@pytest.mark.parametrize(
    ("numbers", "unit", "text"),
    [
        ((24_400, 24_327, 24_473), "cycles", "24.4 kcycles ±0.30%"),
        ((999_990, 999_000, 1_001_000), "cycles", "1.000 Mcycles ±0.10%"),
        ((663_067, 663_067, 663_067), "instructions", "663,067 instructions"),
        ((0.0, 0.0, 0.002), "ratio", "0% (0% to 0.2%)"),
    ],
)
def test_a_number_has_its_unit_sensible_digits_and_its_interval(numbers, unit, text):
    assert units.format_estimate(*numbers, unit) == text


@given(st.floats(1e-9, 999))
def test_a_printed_time_reads_back(seconds):
    assert units.parse_quantity(units.format_value(seconds, "s"), "s") == pytest.approx(seconds, rel=0.006)


def test_a_mean_number_of_things_takes_no_prefix():
    assert units.format_value(2881.4, "resets") == "2880 resets"


def test_a_whole_share_has_no_exponent():
    assert units.format_value(1, "ratio", digits=2) == "100%"


def test_a_rate_of_handshakes_or_tunnels_is_written_out():
    assert units.format_estimate(4437, 3950, 4900, "handshake/s") == "4,440 handshakes/s ±11%"
    assert units.format_value(573.2, "tunnel/s") == "573 tunnels/s"
    assert units.format_value(2.5, "tunnel/s") == "2.50 tunnels/s"
