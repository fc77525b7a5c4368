"""Whatever is done to a file of vectors, each case is read or named, or the file is refused by name."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from conformance import vector_files
from conformance.vector_files import FORMATS
from pqlab.model.errors import InputError
from pqlab.vectors import finding
from pqlab.vectors.kat_file import KatFile

seeded = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
JSON = [form for form in FORMATS if not form.startswith("rsp")]
VALUES = st.sampled_from(
    [
        None,
        True,
        -1,
        2,
        10**30,
        1.5,
        "",
        "0",
        "zz",
        "seed",
        "invalid",
        "AB" * 32,
        [],
        [[]],
        [{}],
        {},
        {"a": 1},
    ]
)


def cases_in(path):
    return sum(
        len(one.records) + len(one.unusable) + len(one.malformed)
        if isinstance(one, KatFile)
        else len(one.questions)
        for one in finding.find([path], warn=str)
    )


def tables(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from tables(inner)


@pytest.mark.parametrize("form", JSON)
@seeded
@given(data=st.data())
def test_any_value_anywhere_in_json(tmp_path, form, data):
    document = vector_files.content(form, 3)
    table = data.draw(st.sampled_from(list(tables(document))))
    is_a_case = "tcId" in table
    name = data.draw(st.sampled_from([*table, "stranger"]))
    if data.draw(st.booleans()):
        table[name] = data.draw(VALUES)
    else:
        table.pop(name, None)
    path = vector_files.save(tmp_path / f"mangled{FORMATS[form][0]}", document)
    try:
        found = cases_in(path)
    except InputError as error:
        assert path.name in str(error) and not is_a_case
    else:
        assert not is_a_case or found == 3 or (name == "tcId" and found == 2)  # It may take another's number.


@pytest.mark.parametrize("form", ["rsp-kem", "rsp-context"])
@seeded
@given(data=st.data())
def test_any_line_in_the_middle_of_a_kat_file(tmp_path, form, data):
    before, record, after = re.split(r"(?<=count = 1\n)|(?=count = 2)", vector_files.content(form, 3))
    lines = record.splitlines()
    at = data.draw(st.integers(0, len(lines) - 1))
    lines[at] = lines[at][: data.draw(st.integers(0, 12))] + data.draw(st.text("=#[ 0G-é", max_size=4))
    assert cases_in(vector_files.save(tmp_path / "a.rsp", before + "\n".join([*lines, after]))) == 3


@pytest.mark.parametrize("form", FORMATS)
@seeded
@given(share=st.floats(0, 1), junk=st.binary(max_size=2), is_cut=st.booleans())
def test_any_damage_to_the_bytes(tmp_path, form, share, junk, is_cut):
    path = vector_files.write_vectors(tmp_path, form, 2)
    whole = path.read_bytes()
    at = int(share * len(whole))
    path.write_bytes(whole[:at] + (b"" if is_cut else junk + whole[at + 1 :]))
    try:
        assert cases_in(path) <= 2
    except InputError as error:
        assert path.name in str(error)
