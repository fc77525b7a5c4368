"""A lab file's testbeds, as they are read."""

import pytest

from pqlab.config import lab
from pqlab.ipsec import testbeds
from pqlab.model.errors import InputError

MACHINES = '[machine.a]\nssh = "a.invalid"\nlock = "rack"\n[machine.b]\nssh = "b.invalid"\n'
A = 'gateway_a = { machine = "a", interface = "eth1" }\n'
B = 'gateway_b = { machine = "b", interface = "eth1" }\n'


@pytest.fixture
def find(tmp_path):
    def read(table, name="mine"):
        (tmp_path / "lab.toml").write_text(f"{MACHINES}[testbed.{name}]\n{table}")
        return testbeds.find(name.upper(), lab.load(tmp_path / "lab.toml"))

    return read


def test_a_testbed_takes_the_locks_of_all_its_machines(find):
    assert find(A + B).locks == ("b", "b.invalid", "rack")


def test_a_table_with_no_machines_equips_the_namespaces(find):
    testbed = find('trex = { installation = "/opt/trex" }', "namespaces")
    assert (testbed.trex.installation, testbed.locks) == ("/opt/trex", ("local",))


@pytest.mark.parametrize(
    ("table", "name", "said"),
    [
        (A, "mine", 'the key "gateway_b" is missing'),
        (A + B.replace('"b"', '"a"'), "mine", '"a" is both gateway_a and gateway_b'),
        (A + B.replace('"b"', '"c"'), "mine", 'gateway_b: unknown machine "c"'),
        (A + B + 'host_a = { machine = "b", interface = "eth0" }', "mine", 'gateway_a needs "inward"'),
        (A + B.replace(" }", ', ipv4 = "10.0.0.300/24" }'), "mine", "gateway_b, ipv4"),
        (A + B.replace("eth1", "eth1; reboot"), "mine", "gateway_b, interface"),
        (A + B, "guest", "that name is built in"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(find, table, name, said):
    with pytest.raises(InputError, match=r"lab\.toml") as refusal:
        find(table, name)
    assert said in str(refusal.value)
