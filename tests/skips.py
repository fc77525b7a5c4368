"""A pytest plugin. Where $CI is set, a test that skips for any reason but these has failed."""

import os
import re

import pytest

# What a test needs, by its fixture or its file, and the reason that it gives where that is absent.
EXPECTED = {
    "shared": "the outside test files in ../shared are absent",
    "guest_boots": "User-Mode Linux",  # It does not boot on every CPU.
    "test_installations.py": r"PQLAB_TEST_\w+ is not set",
    "test_bench.py": "only x86 has a TSC",
}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI"):
        needs = {*item.fixturenames, item.path.name} & EXPECTED.keys()
        if not any(re.search(EXPECTED[need], str(report.longrepr)) for need in needs):
            _fail(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    """No whole file is expected to skip."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        _fail(report)
    return report


def _fail(report):
    report.outcome = "failed"
    report.longrepr = f"This skip is not among those in tests/skips.py: {report.longrepr}"
