import contextlib
from pathlib import Path

import pytest

from pqlab import measurements
from pqlab.ipsec.testbeds.namespaces import Namespaces
from pqlab.ipsec.trial import alternation
from pqlab.model.errors import UnavailableError
from pqlab.model.records import RawOutput, Result

IS_VIRTUAL = "hypervisor" in Path("/proc/cpuinfo").read_text().split()


@pytest.fixture(scope="session")
def namespaces():
    """Skips the test where tunnels cannot be made."""
    try:
        with Namespaces().open():
            pass
    except UnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture
def topology(namespaces):
    with Namespaces().open() as opened:
        yield opened


@pytest.fixture
def scenario(tmp_path):
    """Writes a scenario file. Each argument is what a layer has besides the usual algorithms."""

    def write(*layers, top="", name="mine", ike="aes256gcm16-prfsha384-x25519", esp="aes256gcm16"):
        def usual(layer):
            if "commands" in layer:
                return ""
            return f'esp = "{esp}"\n' + ("" if "tls =" in layer else f'ike = "{ike}"\n')

        tables = [f"[[layer]]\n{usual(layer)}{layer}\n" for layer in layers]
        path = tmp_path / f"{name}.toml"
        path.write_text("\n".join([top, *tables] if layers else ["layer = []", top]))
        return str(path)

    return write


class Measured:
    def __init__(self, records):
        self.records = records
        self.results = [record for record in records if isinstance(record, Result)]

    def one(self, metric="goodput", **fields):
        (found,) = (
            result
            for result in self.results
            if result.metric == metric and all(getattr(result, k) == v for k, v in fields.items())
        )
        return found

    def raw(self, ending):
        return next(r.content for r in self.records if isinstance(r, RawOutput) and r.name.endswith(ending))

    def check(self, name, **fields):
        return next(check for check in self.one(**fields).checks if check.name == name)


@pytest.fixture
def measure(namespaces):
    """One trial of a second on a slow link, which a busy machine can still fill."""

    def run(*names, testbeds=(), **options):
        job = measurements.plan(
            "tunnel",
            scenarios=names,
            testbeds=testbeds,
            **{"seconds": 1, "trials": 1, "rate": "10Mbit/s", **options},
        )
        with contextlib.closing(alternation.measure(job, seed=1)) as records:
            return Measured(list(records))

    return run
