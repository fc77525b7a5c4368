import contextlib
import json
from pathlib import Path

import pytest

from pqlab import measurements
from pqlab.builds import implementations, platform, sources, spec
from pqlab.runner.session import open_session


@pytest.fixture(scope="session")
def faulty_file(tmp_path_factory):
    """A library file for faulty/, in which $FAULT plants one fault."""
    pqclean = sources.pinned("pqclean").path
    kem, signature = pqclean / "crypto_kem/ml-kem-768/clean", pqclean / "crypto_sign/ml-dsa-44/clean"
    path = tmp_path_factory.mktemp("library") / "faulty.toml"
    path.write_text(f"""
        api = "nist"
        source = "{Path(__file__).parent / "faulty"}"
        sources = ["{pqclean}/common/fips202.c"]
        include = ["{pqclean}/common"]
        cflags = ["-O1"]

        [[algorithm]]
        name = "ML-KEM-768"
        header = "faulty.h"
        prefix = "FAULTY_"
        sources = ["kem.c", "{kem}/[!v]*.c"]
        include = ["{kem}"]

        [[algorithm]]
        name = "ML-DSA-44"
        header = "faulty.h"
        prefix = "FAULTY_"
        signatures = "detached-context"
        sources = ["sign.c", "{signature}/[!p]*.c", "{signature}/packing.c", "{signature}/poly.c"]
        include = ["{signature}"]
    """)
    return path


@pytest.fixture(scope="session")
def faulty(faulty_file):
    return implementations.resolve(
        spec.parse(str(faulty_file)), platform.local(), ["ML-KEM-768", "ML-DSA-44"]
    )


@pytest.fixture
def running():
    """`running(implementation)` may be asked until the test ends."""
    with contextlib.ExitStack() as drivers:

        def start(implementation):
            drivers.enter_context(implementation.driver)
            return implementation

        yield start


@pytest.fixture
def check(tmp_path, built):
    """Runs the job behind `pqlab conform`, and returns the checks of one name."""

    def run(name, *algorithms, builds=("openssl",), **options):
        for build in builds:
            if not build.endswith(".toml"):
                built(build)
        job = measurements.plan(
            "conform", algorithms=algorithms, builds=builds, out=tmp_path / "out", **options
        )
        with open_session(tmp_path / "results.db") as session:
            findings = session.measure(job)
        return [check for check in findings.checks if check.name == name]

    return run


@pytest.fixture(scope="session")
def nist():
    """`nist("ML-KEM-keyGen")` is a fresh copy of that default set, as JSON."""
    folder = sources.pinned("liboqs").path / "tests/ACVP_Vectors"
    return lambda name: json.loads(next(folder.glob(f"{name}-*/internalProjection.json")).read_bytes())
