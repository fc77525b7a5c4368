"""Whatever our own readers are given, they read it or explain why not."""

import contextlib
import json
import struct

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pqlab.config import claims, files, lab, profile, scenario, study
from pqlab.files import paths
from pqlab.ipsec.trial import capture
from pqlab.model import units
from pqlab.model.errors import InputError
from pqlab.vectors import finding

fuzzed = settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
VALUES = st.sampled_from([None, True, -1, 10**30, 1.5, "", "0", "zz", "AB" * 32, [], [1], [{}], {}, {"a": 1}])
TOML_VALUES = [
    "0",
    "-1",
    "1e400",
    "nan",
    "true",
    '""',
    '"x"',
    '"-"',
    '"1e999s"',
    '"0%"',
    "[]",
    "[[]]",
    "{}",
    "2020-01-01",
]
TOML = {
    "platforms/example/lab.toml": lab.load,
    "platforms/jetson.toml": lambda path: files.load(path, profile.Profile),
    "tunnels/nested-ppk.toml": lambda path: scenario.load(str(path)),
    "tunnels/rapid-rekey.toml": lambda path: scenario.load(str(path)),
    "suites/ml-kem-budget.toml": claims.load,
    "suites/studies/ppk-throughput.toml": study.load,
}
CASE = {"tcId": 1, "pk": "00", "message": "00", "signature": "00", "hashAlg": "SHA2-256", "testPassed": False}
GROUP = {"tgId": 1, "parameterSet": "ML-DSA-44", "signatureInterface": "external", "preHash": "preHash"}
ACVP = {"vsId": 1, "algorithm": "ML-DSA", "mode": "sigVer", "testGroups": [{**GROUP, "tests": [CASE]}]}
KAT = "# Kyber512\n\ncount = 0\n" + "".join(f"{n} = {'00' * 48}\n" for n in ("seed", "pk", "sk", "ct", "ss"))


@contextlib.contextmanager
def read_or_refused(path):
    try:
        yield
    except InputError as error:
        assert path.name in str(error)


@pytest.mark.parametrize("name", TOML)
@fuzzed
@given(data=st.data())
def test_a_toml_file_with_any_value(tmp_path, name, data):
    lines = (paths.shipped("suites").parent / name).read_text().splitlines()
    at = data.draw(st.sampled_from([n for n, line in enumerate(lines) if " = " in line]))
    lines[at] = f"{lines[at].partition(' = ')[0]} = {data.draw(st.sampled_from(TOML_VALUES))}"
    (path := tmp_path / "mangled.toml").write_text("\n".join(lines))
    with read_or_refused(path):
        assert TOML[name](path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = " + "[" * 40 + "]" * 40, "32 levels"),
        ("a = " + "[" * 10**5, "32 levels"),
        ("#" * 10**6 + "\n", "1,000,000"),
    ],
    ids=["deep", "very deep", "long"],
)
def test_a_toml_file_past_a_limit(tmp_path, text, cause):
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        lab.load(tmp_path / "lab.toml")


@fuzzed
@given(data=st.data())
def test_acvp_vectors_with_any_value(tmp_path, data):
    (path := tmp_path / "prompt.json").write_text(json.dumps(ACVP))
    assert finding.find([path])
    document = json.loads(path.read_text())
    table = data.draw(st.sampled_from([document, (group := document["testGroups"][0]), group["tests"][0]]))
    table[data.draw(st.sampled_from(sorted(table)))] = data.draw(VALUES)
    path.write_text(json.dumps(document))
    with read_or_refused(path):
        assert finding.find([path])


@fuzzed
@given(st.lists(st.tuples(st.integers(0, len(KAT)), st.text("=#\n 0G-é", max_size=3)), max_size=3))
def test_a_mangled_kat_file(tmp_path, edits):
    text = KAT
    for at, junk in edits:
        text = text[:at] + junk + text[at + 1 :]
    (path := tmp_path / "mangled.rsp").write_text(text)
    with read_or_refused(path):
        assert finding.find([path])


@fuzzed
@given(
    st.lists(
        st.tuples(st.sampled_from([b"", b"\x45", b"\x4f", b"\x60\0\0\0\0\0\x2c"]), st.binary(max_size=70))
    )
)
def test_any_packets_in_a_capture(parts):
    frames = [bytes(14) + head + rest for head, rest in parts]
    pcap = struct.pack("<I16xI", 0xA1B2C3D4, 1) + b"".join(
        struct.pack("<8xII", len(f), len(f)) + f for f in frames
    )
    assert [packet.length for packet in capture.read(pcap)] == list(map(len, frames))


@fuzzed
@given(st.text("0123456789.,eE+- kMGbit/s%µ", max_size=12))
def test_any_quantity(text):
    with contextlib.suppress(InputError):
        assert 0 <= units.split_quantity(text)[0] < float("inf")
