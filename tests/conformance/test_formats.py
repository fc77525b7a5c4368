"""Wycheproof's files, ACVP's several sets and seed keys, and KAT files with further fields."""

import bz2
import copy
import re

import pytest

from conformance import vector_files
from conformance.vector_files import FORMATS, KEM, SIGNATURE, content, save
from pqlab.config import reading
from pqlab.conformance import answers
from pqlab.measurements.conformance import rsp
from pqlab.model.errors import InputError
from pqlab.vectors import finding
from pqlab.vectors.kat_file import KatFile


@pytest.fixture
def judge(built, running):
    """The cases that passed, failed and were skipped, and all that was said of them."""

    def run(*paths, build="openssl"):
        said, rows = [], []
        for vectors in finding.find(paths, warn=said.append):
            one = running(built(build)[vectors.algorithms[0]])
            is_kat = isinstance(vectors, KatFile)
            rows += (rsp.check(one, vectors, None) if is_kat else answers.check(one, vectors).tally).checks(
                one
            )
        passed, skipped = sum(c.passed for c in rows), sum(c.total for c in rows if c.verdict == "skip")
        counts = passed, sum(c.total for c in rows) - passed - skipped, skipped
        return counts, "\n".join([*said, *(c.detail for c in rows if c.verdict != "pass")])

    return run


def cases_of(document):
    sets = document[1:] if isinstance(document, list) else [document]
    return [test for one in sets for group in one["testGroups"] for test in group["tests"]]


def apart(sets, *names):
    """Projections as prompts, and as answers with no mode, as acvptool writes them."""
    prompts, results = copy.deepcopy(sets), []
    for one in prompts:
        [group] = one["testGroups"]
        tests = [{"tcId": t["tcId"], **{name: t.pop(name) for name in names}} for t in group["tests"]]
        results.append(
            {"vsId": one["vsId"], "algorithm": "ML-KEM", "testGroups": [{"tgId": 1, "tests": tests}]}
        )
    return prompts, results


@pytest.fixture
def two_sets():
    sets = content("acvp-sets", 12)[1:]
    for one in sets:
        for test in one["testGroups"][0]["tests"]:
            del test["dk"]
    return sets


@pytest.mark.parametrize("build", ["openssl", "liboqs"])
@pytest.mark.parametrize("form", FORMATS)
def test_a_sound_library_passes(judge, tmp_path, form, build):
    assert judge(vector_files.write_vectors(tmp_path, form, 12), build=build) == ((12, 0, 0), "")


@pytest.mark.parametrize("form", [form for form in FORMATS if form != "acvp-bz2"])
def test_a_change_to_any_field_fails_or_skips_that_case_alone(judge, tmp_path, form):
    path = vector_files.write_vectors(tmp_path, form, 1)
    fields = len(re.findall("[0-9a-f]{64,}", path.read_text()))
    text = vector_files.write_vectors(tmp_path, form, 2).read_text()
    for match in list(re.finditer("[0-9a-f]{64,}", text))[:fields]:
        at = match.start() + (200 if len(match[0]) > 5000 else 3)
        path.write_text(text[:at] + ("0" if text[at] != "0" else "7") + text[at + 1 :])
        counts, said = judge(path)
        assert counts in ((1, 1, 0), (1, 0, 1)) and re.search("case 1|count 0", said), text[: match.start()][
            -20:
        ]


@pytest.mark.parametrize("form", [form for form in FORMATS if not form.startswith("rsp")])
def test_an_unknown_field_skips_its_case_by_name(judge, tmp_path, form):
    document = content(form, 2)
    cases_of(document)[1]["salt"] = "00"
    counts, said = judge(save(tmp_path / "a.json", document))
    assert counts == (1, 0, 1) and 'case 2: pqlab has no use for the field "salt"' in said


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda test: test.update(d="XY"), 'case 2: "d" is not hexadecimal'),
        (lambda test: test.pop("k"), 'case 2: "k" is missing'),
        (lambda test: test.pop("tcId"), 'case at position 2: it has no number "tcId"'),
        (lambda test: test.update(parameterSet="ML-KEM-513"), 'Did you mean "ML-KEM-512"'),
        (lambda test: test.update(function="wrapping"), 'does not know the function "wrapping"'),
        (lambda test: test.update(z="00"), "the key's seed has 33 bytes, not 64"),
    ],
)
def test_one_odd_case_is_skipped_and_the_others_run(judge, tmp_path, spoil, words):
    document = content("acvp-seed-keys", 3)
    spoil(cases_of(document)[1])
    counts, said = judge(save(tmp_path / "a.json", document))
    assert counts == (2, 0, 1) and words in said


@pytest.mark.parametrize("key_format", ["none", "seed"])
def test_a_key_check_that_cannot_apply_is_a_skip_and_no_warning(tmp_path, key_format):
    document, warnings = content("acvp-seed-keys", 1), []
    check = {"function": "decapsulationKeyCheck", "keyFormat": key_format}
    document["testGroups"].append(
        {**document["testGroups"][0], **check, "tgId": 2, "tests": [{"tcId": 2, "testPassed": True}]}
    )
    [found] = finding.find([save(tmp_path / "a.json", document)], warn=warnings.append)
    assert isinstance(found.questions[1].case, str) and not warnings


def test_several_sets_find_their_answers_in_any_order(judge, two_sets, tmp_path):
    prompts, results = apart(two_sets, "c", "k")
    save(tmp_path / "vectors/ML-KEM.bz2", [{"url": "a session"}, *prompts])
    save(tmp_path / "expected/ML-KEM.bz2", results[::-1])
    assert judge(tmp_path) == ((12, 0, 0), "")
    results[1]["testGroups"][0]["tests"][0]["k"] = "00" * 32
    save(tmp_path / "expected/ML-KEM.bz2", results)
    counts, said = judge(tmp_path)
    assert counts == (11, 1, 0) and "ML-KEM.bz2, set 2, group 1, case 1: k differs" in said


def test_files_named_for_each_other_may_have_their_sets_in_another_order(judge, two_sets, tmp_path):
    prompts, results = apart(two_sets, "c", "k")
    save(tmp_path / "expectedResults.json", results[::-1])
    assert judge(save(tmp_path / "prompt.json", prompts)) == ((12, 0, 0), "")


def test_each_set_of_a_file_gets_a_response_of_its_own(check, two_sets, tmp_path):
    check("acvp", vectors=[save(tmp_path / "q.json", apart(two_sets, "c", "k")[0])])
    assert len(list((tmp_path / "out").iterdir())) == 2


@pytest.mark.parametrize("beside", ["prompt", "projection", "both"])
def test_wrong_answers_in_a_folder_are_never_dropped(judge, two_sets, tmp_path, beside):
    [prompt], [results] = apart(two_sets[1:], "c", "k")
    results["testGroups"][0]["tests"][0]["k"] = "00" * 32
    save(tmp_path / "expectedResults.json", results)
    if beside != "projection":
        save(tmp_path / "prompt.json", prompt)
    if beside != "prompt":
        save(tmp_path / "internalProjection.json", two_sets[1])
    assert judge(tmp_path)[0][1] == 1


def test_a_missing_answer_and_one_too_many_are_named(judge, two_sets, tmp_path):
    [prompt], [results] = apart(two_sets[:1], "c", "k")
    results["testGroups"][0]["tests"][9]["tcId"] = 77
    counts, said = judge(save(tmp_path / "q.json", prompt), save(tmp_path / "a.json", results))
    assert counts == (9, 0, 2)
    assert "case 10: the expected results have no answer" in said and "q.json does not ask it" in said


def test_every_file_of_a_folder_is_run_or_named(check, tmp_path, caplog):
    folder, group = tmp_path / "vectors", {"tgId": 1, "tests": [{"tcId": 1}]}
    others = {
        "notes.txt": "words",
        ".hidden.json": {},
        "registration.json": {"algorithm": "ML-KEM"},
        "words.bz2": "words",
        "lms/prompt.json": {"algorithm": "LMS", "testGroups": [{**group, "testType": "AFT"}]},
        "lms/expectedResults.json": {"testGroups": [group]},
        "aes.json": {"algorithm": "AES-GCM", "numberOfTests": 0, "testGroups": []},
        "not-named.json": content("wycheproof-verify", 1),
    }
    for name, document in others.items():
        save(folder / name, document)
    (folder / "lost.json").symlink_to("nowhere")
    (folder / "linked").symlink_to(vector_files.write_vectors(tmp_path / "far", "wycheproof-seed", 2).parent)
    (folder / "loop").symlink_to(folder)
    assert [c.passed for c in check("wycheproof", KEM, vectors=[folder])] == [2]
    for name in (*others, "lost.json"):
        assert f"{folder / name} is left out: " in caplog.text


def test_a_bz2_file_is_held_to_the_limit_and_must_be_whole(tmp_path, monkeypatch):
    path = vector_files.write_vectors(tmp_path, "acvp-bz2", 1)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="truncated: its bzip2 stream ends early"):
        finding.find([path])
    path.write_bytes(b"plain words")
    with pytest.raises(InputError, match="not a sound bzip2 file"):
        finding.find([path])
    monkeypatch.setattr(reading, "MAX_DATA_BYTES", 1000)
    path.write_bytes(bz2.compress(bytes(10**6)))
    with pytest.raises(InputError, match="over the limit of 1,000 bytes"):
        finding.find([path])


@pytest.mark.parametrize(
    ("form", "change", "expected"),
    [
        ("wycheproof-verify", {"result": "invalid"}, (0, 1, 0)),
        ("wycheproof-verify", {"result": "invalid", "msg": "00"}, (1, 0, 0)),
        ("wycheproof-verify", {"result": "acceptable"}, (1, 0, 0)),
        ("wycheproof-verify", {"result": "acceptable", "msg": "00"}, (1, 0, 0)),
        ("wycheproof-encaps", {"result": "acceptable", "K": "00"}, (0, 1, 0)),
        ("wycheproof-encaps", {"result": "invalid"}, (0, 1, 0)),
        ("wycheproof-seed", {"result": "invalid", "c": "00"}, (1, 0, 0)),
        ("wycheproof-seed", {"result": "invalid", "seed": "00"}, (0, 0, 1)),
    ],
)
def test_wycheproofs_results(judge, tmp_path, form, change, expected):
    document = content(form, 1)
    cases_of(document)[0].update(change)
    assert judge(save(tmp_path / "a.json", document))[0] == expected


def test_a_wycheproof_file_that_lacks_cases_says_so(judge, tmp_path):
    path = save(tmp_path / "a.json", {**content("wycheproof-seed", 2), "numberOfTests": 3})
    assert judge(path) == ((2, 0, 0), f'{path}: its "numberOfTests" is 3, and it has 2.')


@pytest.mark.parametrize(("interface", "words"), [("raw", "no internal interface"), ("hashed", "pre-hash")])
def test_a_kat_file_of_another_interface_passes_or_is_skipped(judge, tmp_path, interface, words):
    path = save(tmp_path / "a.rsp", vector_files.signature_rsp(2, interface))
    assert judge(path) == ((2, 0, 0), "")
    counts, said = judge(path, build="liboqs")
    assert counts == (0, 0, 2) and words in said


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("salt = 00", 'no use for the field "salt"'),
        ("ct = 00", '"ct" twice'),
        (f"seed = {'00' * 48}", '"seed"'),
    ],
)
def test_an_odd_record_is_skipped_by_name(judge, tmp_path, line, words):
    text = content("rsp-kem", 3).replace("count = 1\n", f"count = 1\n{line}\n")
    counts, said = judge(save(tmp_path / "a.rsp", text))
    assert counts == (2, 0, 1) and "a.rsp, count 1 (line 14): " in said and words in said


def test_a_kat_file_is_known_by_its_titles_its_name_or_its_fields(tmp_path):
    kem, signature = content("rsp-kem", 1), content("rsp-context", 1)
    for name, text, expected in (
        ("both.rsp", kem + signature, [KEM, SIGNATURE]),
        ("kat_MLKEM_512_all.rsp", kem.partition("\n")[2], [KEM]),
        ("mine.txt", "My vectors\n" + signature.partition("\n")[2], [SIGNATURE]),
        ("cavp.rsp", f"[{KEM}]\n" + kem.partition("\n")[2], [KEM]),
    ):
        assert [one.algorithm for one in finding.find([save(tmp_path / name, text)])] == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("faults/files/mldsa-context.rsp", (1, 0, 0)),
        ("faults/files/acvp-folder-wrong-answers", (0, 1, 0)),
        ("faults/files/acvp-one-*", (1, 0, 0)),
        ("faults/files/acvp-keyless-check.json", (1, 0, 1)),
        ("faults/files/acvp-seed-key.json", (1, 0, 0)),
        ("faults/files/acvp-two-sets.json", (2, 0, 0)),
        ("faults/files/wycheproof-shape.json", (1, 0, 0)),
        ("real/kat_MLDSA_65*", (1, 0, 0)),
        ("real/aws-lc-ML-KEM.*", (11, 0, 1)),
        ("real/geomys-ML-KEM.*", (6, 0, 0)),
    ],
)
def test_files_of_others(check, shared, names, expected):
    name = (
        "wycheproof"
        if "wycheproof" in names
        else "kat"
        if names.startswith("real/kat") or ".rsp" in names
        else "acvp"
    )
    rows = check(name, builds=["liboqs"], vectors=sorted(shared.glob(names)))
    rows = [row for row in rows if not row.detail.startswith("the digest")]
    assert tuple(sum(c.total for c in rows if c.verdict == v) for v in ("pass", "fail", "skip")) == expected
