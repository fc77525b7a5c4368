"""The default vectors: which run when, and how they are downloaded."""

import functools
import shutil
import zipfile

import pytest

from pqlab.builds import sources
from pqlab.config import algorithms
from pqlab.conformance.verdict import examine, run_checks
from pqlab.model.errors import PqlabError
from pqlab.vectors import defaults

LATTICES = algorithms.select_all(["ML-KEM", "ML-DSA"])


def wycheproof(names, *, quick):
    return [one for name in names for one in defaults.of(name, quick=quick) if one.check == "wycheproof"]


def test_every_case_of_wycheproof_is_read_and_few_run_before_a_timing():
    whole, quick = wycheproof(LATTICES, quick=False), wycheproof(LATTICES, quick=True)
    assert sum(len(one.questions) for one in whole) == 2863
    assert not [fault for one in whole for fault in one.faults()]
    assert sum(len(one.questions) for one in quick) < 30 * len(LATTICES)
    assert {one.identity for one in whole}.isdisjoint(one.identity for one in quick)


def test_openssl_passes_all_of_wycheproof_that_it_can_be_asked(check):
    rows = check("wycheproof", "ML-KEM", "ML-DSA")
    assert (sum(row.passed for row in rows), sum(row.total for row in rows)) == (2794, 2863)
    assert all("a seed of the wrong length" in row.detail for row in rows if row.verdict != "pass")


def test_wycheproof_catches_a_comparison_that_stops_at_a_zero_byte(faulty, monkeypatch):
    monkeypatch.setenv("FAULT", "string-compare")
    failed = {check.name for check in examine(faulty["ML-KEM-768"]).checks if check.is_fatal}
    assert "wycheproof" in failed and "kat" not in failed


def test_nists_sets_for_slh_dsa_are_read_whole():
    sets = [one for name in algorithms.FAMILIES["SLH-DSA"] for one in defaults.of(name, quick=False)]
    assert sum(not isinstance(q.case, str) for one in sets for q in one.questions) == 120 + 624 + 504


def test_a_few_of_them_vouch_for_a_timing(built):
    verdict = examine(built("openssl")["SLH-DSA-SHA2-128f"])
    assert (verdict.failure, verdict.evidence) == (None, "full")
    assert [check.passed for check in verdict.checks if check.name == "acvp"] == [1, 1, 2]
    assert [len(one.questions) for one in defaults.of("SLH-DSA-SHA2-128s", quick=True)] == [1, 2]


def test_vectors_that_cannot_be_had_are_a_named_skip(built, running, monkeypatch):
    def offline(name, *_, **__):
        raise PqlabError("no network.")

    implementation = running(built("openssl")["SLH-DSA-SHA2-128f"])
    monkeypatch.setattr(sources, "pinned", offline)
    for name in ("_folder", "_wycheproof"):
        monkeypatch.setattr(defaults, name, functools.cache(getattr(defaults, name).__wrapped__))
    verdict = run_checks(implementation, every_record=False, vectors="quick")
    assert (verdict.failure, verdict.evidence) == (None, "partial")
    [skip] = [check for check in verdict.checks if check.name == "acvp"]
    assert skip.detail == "NIST's vectors for SLH-DSA could not be downloaded: no network."
    [missing] = defaults._wycheproof("ML-KEM-768", True)
    assert missing.reason.startswith("Wycheproof's cases could not be downloaded")


@pytest.fixture
def module(tmp_path, monkeypatch):
    """A Go proxy in a folder, with one module. `module(text)` pins its data as having that text."""
    name, proxy = "lab.invalid/vectors", tmp_path / "proxy"
    (versions := proxy / name / "@v").mkdir(parents=True)
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    (versions / "v1.0.0.mod").write_text(f"module {name}\n")
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr(f"{name}@v1.0.0/data/a.json", "right")
        archive.writestr(f"{name}@v1.0.0/other.go", "package other")
    settings = {
        "GOPROXY": proxy.as_uri(),
        "GOSUMDB": "off",
        "GONOPROXY": "none",
        "PQLAB_CACHE": tmp_path / "cache",
    }
    for variable, value in settings.items():
        monkeypatch.setenv(variable, str(value))

    def pin(text):
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data/a.json").write_text(text)
        keys = f'version = "1"\ngo_module = "{name}@v1.0.0"\nfolder = "data"\n'
        (tmp_path / "source.toml").write_text(
            f'[mine]\n{keys}sha256 = "{sources.tree_hash(tmp_path / "data")}"'
        )
        return functools.partial(sources.pinned, "mine", tmp_path)

    return pin


def test_a_go_module_comes_through_the_users_proxy_once(module, tmp_path):
    fetch = module("right")
    assert (fetch().path / "a.json").read_text() == "right"
    assert sorted(path.name for path in fetch().path.parent.iterdir()) == [".whole", "data"]
    shutil.rmtree(tmp_path / "proxy")
    assert fetch().path.is_dir()


def test_a_go_module_with_other_files_is_refused(module):
    with pytest.raises(PqlabError, match="not the pinned"):
        module("other")()


def test_a_timing_does_not_retry_a_download_that_just_failed(module, tmp_path):
    fetch = module("right")
    (tmp_path / "proxy").rename(tmp_path / "away")
    with pytest.raises(PqlabError):
        fetch(patient=False)
    (tmp_path / "away").rename(tmp_path / "proxy")
    with pytest.raises(PqlabError, match="go mod download"):
        fetch(patient=False)
    assert fetch().path == fetch(patient=False).path
