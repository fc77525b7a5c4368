"""Users' files of vectors."""

import copy
import gzip
import json

import pytest

from pqlab.config import reading
from pqlab.conformance import kat, replay
from pqlab.measurements.conformance.rsp import _signed_deterministically
from pqlab.model.errors import InputError
from pqlab.vectors import finding

ANSWERS = {"keyGen": ("ek", "dk"), "sigVer": ("testPassed",), "sigGen": ("signature",)}


def only(document, parameter_set):
    groups = [group for group in document["testGroups"] if group["parameterSet"] == parameter_set]
    return {**document, "testGroups": groups}


def apart(document):
    """A projection as a prompt and its expected results."""
    prompt, results = copy.deepcopy(document), {**document, "testGroups": []}
    for group in prompt["testGroups"]:
        tests = [
            {"tcId": t["tcId"], **{k: t.pop(k) for k in ANSWERS[document["mode"]]}} for t in group["tests"]
        ]
        results["testGroups"].append({"tgId": group["tgId"], "tests": tests})
    return prompt, results


def counts(checks):
    return tuple(sum(c.total if c.verdict == v else 0 for c in checks) for v in ("pass", "fail", "skip"))


def other_digit(digits, at):
    return digits[:at] + ("0" if digits[at] != "0" else "1") + digits[at + 1 :]


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        path = tmp_path / "vectors" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode(), 1) if name.endswith(".gz") else text.encode())
        return path

    return write


@pytest.fixture
def keygen(nist):
    return only(nist("ML-KEM-keyGen"), "ML-KEM-512")


@pytest.mark.parametrize("field", ["ek", "dk", "d", "z"])
def test_one_changed_digit_fails_exactly_that_case(check, keygen, save, field):
    test = keygen["testGroups"][0]["tests"][6]
    test[field] = other_digit(test[field], 21)
    path = save("mine.json", keygen)
    [found] = check("acvp", vectors=[path])
    assert (found.verdict, found.passed, found.total) == ("fail", 24, 25)
    assert found.detail.startswith(f"{path}, group 1, case 7: ")
    assert field not in ANSWERS["keyGen"] or f"{field} differs at byte 10 " in found.detail


def test_a_changed_digit_in_nists_wrong_case_is_not_excused(check, nist, save):
    document = nist("ML-DSA-sigGen")
    document["testGroups"] = document["testGroups"][1:2]
    assert counts(check("acvp", vectors=[save("a.json", document)])) == (14, 0, 1)
    test = document["testGroups"][0]["tests"][0]
    test["message"] = other_digit(test["message"], 0)
    [found] = check("acvp", vectors=[save("a.json", document)])
    assert (found.passed, found.total) == (14, 15)


def test_every_form_of_a_set_gives_the_same(check, keygen, save):
    prompt, results = apart(keygen)
    wrapped = [{"acvVersion": "1.0"}, prompt]
    windows = "\ufeff" + json.dumps(keygen, indent=1).replace("\n", "\r\n")
    save("nist/registration.json", {"algorithm": "ML-KEM"})
    save("nist/prompt.json", prompt)
    save("nist/expectedResults.json", results)
    save("gz/expectedResults.json.gz", results)
    forms = [
        [save("whole.json.gz", keygen)],
        [save("windows.JSON", windows)],
        [save("nist/internalProjection.json", keygen).parent],
        [save("gz/prompt.json.gz", wrapped)],
        [save("rsp/answers.json", [{"acvVersion": "1.0"}, results]), save("req/request.json", wrapped)],
    ]
    for paths in forms:
        assert counts(check("acvp", vectors=paths)) == (25, 0, 0), paths


@pytest.mark.parametrize("name", ["ML-KEM-keyGen", "ML-DSA-sigVer"])
def test_a_prompt_alone_gets_its_response_and_passes_nothing(check, nist, save, tmp_path, name):
    document = nist(name)
    prompt, results = apart(only(document, document["testGroups"][0]["parameterSet"]))
    found = check("acvp", vectors=[save("prompt.json", [{"acvVersion": "1.0"}, prompt])])
    assert [one.verdict for one in found] == ["skip"]
    [response] = (tmp_path / "out").iterdir()
    assert json.loads(response.read_text()) == [{"acvVersion": "1.0"}, results]


def test_a_response_that_leaves_cases_out_says_so(check, nist, save, caplog):
    prompt, _ = apart(only(nist("ML-DSA-sigVer"), "ML-DSA-44"))
    check("acvp", builds=["liboqs"], vectors=[save("prompt.json", prompt)])
    assert "answers only 15 of the prompt's 60 cases" in caplog.text


@pytest.mark.parametrize("name", ["ML-KEM-keyGen", "ML-DSA-sigVer"])
def test_another_sets_answers_under_the_same_ids_are_reported_as_such(check, nist, save, name):
    document = nist(name)
    prompt, results = apart(only(document, document["testGroups"][0]["parameterSet"]))
    for group in results["testGroups"]:
        moved = group["tests"][1:] + group["tests"][:1]
        group["tests"] = [
            {**other, "tcId": own["tcId"]} for own, other in zip(group["tests"], moved, strict=True)
        ]
    save("expectedResults.json", results)
    with pytest.raises(InputError, match=r"expectedResults\.json: these are another set's answers"):
        check("acvp", vectors=[save("prompt.json", prompt)])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda results: results.update(vsId=7), "its vsId is 7, not 42"),
        (lambda results: results.update(mode="encapDecap"), "its mode is encapDecap, not keyGen"),
        (lambda results: results["testGroups"][0].update(tgId=9), "it answers none of the cases"),
    ],
)
def test_answers_with_other_ids_are_refused(keygen, save, spoil, words):
    prompt, results = apart(keygen)
    spoil(results)
    with pytest.raises(InputError, match=f"another set's answers.*{words}"):
        finding.find([save("q.json", prompt), save("a.json", results)])


@pytest.mark.parametrize("name", ["cut.json", "cut.json.gz"])
def test_a_truncated_file_is_reported_as_such(keygen, save, name):
    keygen["testGroups"][0]["tests"][2:] = []
    path = save(name, keygen)
    whole = path.read_bytes()
    for length in [*range(3, 400, 7), *range(400, len(whole), 311), *range(len(whole) - 30, len(whole))]:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="the file is truncated"):
            finding.find([path])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda d: [t.update(d="XY") for t in d["testGroups"][0]["tests"]], 'case 1: "d" is not hexadecimal'),
        (lambda d: d["testGroups"][0].update(parameterSet="ML-KEM-513"), 'Did you mean "ML-KEM-512"'),
        (lambda d: d["testGroups"][0].update(tests=7), 'group 1: "tests" must be a list'),
        (lambda d: d.update(testGroups=[]), "it has no cases"),
        (lambda d: d.update(algorithm="ACVP-AES-GCM"), 'its algorithm is "ACVP-AES-GCM"'),
        (lambda d: d.pop("testGroups"), "no ACVP vector set"),
        (lambda d: d.update(apart(d)[1]), "these are answers, and none of the prompts is theirs"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(keygen, save, spoil, words):
    spoil(keygen)
    with pytest.raises(InputError, match=rf"bad\.json.*{words}"):
        finding.find([save("bad.json", keygen)])


def test_a_file_that_unpacks_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(reading, "MAX_DATA_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit"):
        finding.find([save("big.json.gz", " " * 2000)])


def test_the_command_refuses_a_bad_file_before_it_begins_a_run(pqlab, save, tmp_path):
    done = pqlab("conform", "--vectors", save("cut.json", '{"vsId": 42, "algo'))
    assert done.returncode == 2 and "cut.json: the file is truncated" in done.stderr
    assert not (tmp_path / "results.db").exists()


@pytest.mark.parametrize(
    ("folder", "build", "algorithms", "expected"),
    [
        ("ML-KEM-encapDecap-v40", "openssl", (), (165, 0, 0)),
        ("ML-KEM-encapDecap-v40", "liboqs", (), (150, 0, 15)),
        ("ML-KEM-encapDecap-v40", "pqclean", (), (135, 0, 15)),
        ("ML-DSA-sigVer-old", "openssl", (), (45, 0, 0)),
        ("ML-DSA-sigVer-old", "liboqs", (), (0, 0, 45)),
        ("SLH-DSA-keyGen-v40", "openssl", ("SLH-DSA-*f",), (60, 0, 0)),
    ],
)
def test_nists_other_layouts(check, shared, folder, build, algorithms, expected):
    assert (
        counts(check("acvp", *algorithms, builds=[build], vectors=[shared / "vectors" / folder])) == expected
    )


@pytest.fixture
def rsp(built, running):
    """Three records of an algorithm's KAT file, as liboqs makes them."""

    def make(algorithm):
        maker = running(built("liboqs")[algorithm])
        records = kat.replayer(maker).replay(list(replay.standard_seeds(maker, 3)))
        return "\n".join(record.text(replay.layouts(maker)[0]) for record in records)

    return make


@pytest.mark.parametrize(
    ("algorithm", "field"), [("ML-KEM-768", "ss"), ("Falcon-512", "sm"), ("ML-DSA-44", "pk")]
)
def test_a_kat_file_is_known_by_its_first_record_and_judged_by_each(check, rsp, save, algorithm, field):
    text = rsp(algorithm)
    path = save("PQCKAT_1.rsp.gz", "\ufeff" + text.lower().replace("\n", "\r\n"))
    found = check("kat", builds=["pqclean"], vectors=[path])[-1]
    assert (found.subject, found.passed, found.total, found.detail) == (algorithm, 3, 3, str(path))
    path = save("changed.rsp", other_digit(text, text.rindex(f"\n{field} = ") + 16))
    found = check("kat", builds=["pqclean"], vectors=[path])[-1]
    assert (found.passed, found.total) == (2, 3)
    assert found.detail.startswith(f"{path}, count 2: {field} differs at byte 5 ")


def test_a_hedged_library_reproduces_the_deterministic_kat_file(check, built, running, save):
    liboqs = running(built("liboqs")["Dilithium3"])
    hedged = kat.replayer(liboqs).replay(list(replay.standard_seeds(liboqs, 1)))
    path = save("reference.rsp", _signed_deterministically(liboqs, hedged)[0].text("before"))
    assert str(finding.find([path])[0].version) == "Dilithium3 (round 3, version 3.1, deterministic)"
    assert check("kat", builds=["liboqs"], vectors=[path])[-1].verdict == "pass"


def test_a_kat_file_of_another_version_says_which(check, rsp, save):
    found = check("kat", builds=["pqclean"], vectors=[save("k.rsp", rsp("Kyber768"))])[-1]
    assert "the file is of Kyber768 (round 3), and the build is Kyber768 (the 2023 draft" in found.detail


def test_a_kat_file_must_be_whole_and_of_a_known_algorithm(rsp, save):
    text = rsp("Kyber768")
    for cut in (3, 4, 66, 69, 71, 1000):
        with pytest.raises(InputError, match="the file is truncated"):
            finding.find([save("cut.rsp", text[:-cut])])
    later = text[text.index("count = 1") :]
    with pytest.raises(InputError, match="does not say which algorithm"):
        finding.find([save("later.rsp", later)])
    assert finding.find([save("later.rsp", later)], ["Kyber768"])[0].algorithm == "Kyber768"
    assert finding.find([save("later.rsp", f"# Kyber768\n\n{later}")])[0].algorithm == "Kyber768"
