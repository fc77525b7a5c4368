"""Real TRex and real VPP, where the environment says where they are.

PQLAB_TEST_TREX is the folder of t-rex-64. PQLAB_TEST_VPP is VPP's prefix, and PQLAB_TEST_VPP_PLUGIN its
plugin for strongSwan.
"""

import contextlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pqlab.config.installations import TrexTable, VppTable
from pqlab.hosts.local import LocalHost
from pqlab.ipsec import testbeds
from pqlab.ipsec.planes import vpp
from pqlab.ipsec.testbeds.namespaces import Namespaces
from pqlab.measurements.frames import trex_server
from pqlab.model.records import RawOutput
from pqlab.traffic.trex.generator import acquired
from pqlab.traffic.trex.rpc import Rpc, TrexError

OFFER = {"load": "200kbit/s", "frames": "imix", "seconds": 2, "direction": "both", "streams": 3}


def _path(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


@pytest.fixture
def trex():
    return TrexTable(installation=_path("PQLAB_TEST_TREX"))


@pytest.fixture
def with_vpp():
    return VppTable(prefix=_path("PQLAB_TEST_VPP"), plugin=_path("PQLAB_TEST_VPP_PLUGIN"))


@pytest.fixture
def equip(monkeypatch):
    """The default testbed gets these fields for its topology. `alter(topology, stack)` may give more."""

    def use(alter=lambda topology, stack: {}, **fields):
        class Equipped(Namespaces):
            @contextlib.contextmanager
            def open(self):
                with super().open() as topology, contextlib.ExitStack() as stack:
                    topology = replace(topology, trex_host=LocalHost(), **fields)
                    yield replace(topology, **alter(topology, stack))

        testbed = Equipped()
        testbed.trex = fields.get("trex")
        monkeypatch.setattr(testbeds, "find", lambda name, lab: testbed)

    return use


def assert_all_arrived(measured, subject):
    assert [result.reason for result in measured.results if result.reason] == []
    rate = measured.one("packet_rate", subject=subject)
    assert rate.details["sent"] == rate.details["received"] > 300
    assert rate.evidence == "full"
    return rate


def test_trex_is_started_counts_fragments_as_frames_and_times_them(measure, equip, trex):
    equip(trex=trex)
    measured = measure("classical", generator="trex", **OFFER)
    assert assert_all_arrived(measured, "classical").details["generator_version"].startswith("v")
    assert 0 < measured.one("latency").value <= measured.one("latency_p99").value < 1


def test_trex_on_a_machine_of_its_own_loads_two_gateways_that_have_no_hosts(measure, equip, trex):
    def three_machines(topology, stack):
        machine = trex_server._beside_the_hosts(SimpleNamespace(topology=topology, undo=stack))
        machine.run(
            ["mount", "-t", "sysfs", "sysfs", "/sys"], timeout=30
        )  # Its script looks for ports there.
        with trex_server._connect_inside(machine, len):  # This thread now reaches it, as a lab's would.
            pass
        config = {"machine": "it", "config": trex_server._CONFIG, "interfaces": ("lan0", "lan0")}
        gateways = tuple(replace(gateway, inward=None) for gateway in topology.gateways)
        settings = trex.model_copy(update={"server": "127.0.0.1", **config})
        return {"hosts": gateways, "gateways": gateways, "trex_host": machine, "trex": settings}

    equip(three_machines, trex=trex)
    with ThreadPoolExecutor(1) as thread:
        measured = thread.submit(measure, "plain", "classical", generator="trex", **OFFER).result()
    for subject in ("plain", "classical"):
        assert_all_arrived(measured, subject)


def test_a_real_server_keeps_another_users_ports_unless_forced(topology, trex):
    def meet():
        with contextlib.ExitStack() as undo:
            context = SimpleNamespace(
                topology=replace(topology, trex_host=LocalHost()), undo=undo, keep=lambda *_: None
            )
            trex_server.reach(context, trex, len)
            with trex_server._connect_inside(started[0], len) as theirs, Rpc("127.0.0.1", len) as ours:
                theirs.greet(), ours.greet()
                theirs.call("acquire", port_id=1, user="alice", session_id=1, force=False)

                def owners():
                    return [theirs.call("get_port_status", port_id=port)["owner"] for port in (0, 1)]

                with pytest.raises(TrexError, match="taken by 'alice'"), acquired(ours, [0, 1], force=False):
                    pass
                assert owners() == ["", "alice"]
                with pytest.raises(KeyboardInterrupt), acquired(ours, [0, 1], force=True):
                    raise KeyboardInterrupt
                assert owners() == ["", ""]

    started, beside = [], trex_server._beside_the_hosts
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as thread:
        patch.setattr(trex_server, "_beside_the_hosts", lambda s: started.append(beside(s)) or started[0])
        thread.submit(meet).result()


@pytest.mark.parametrize("subject", ["plain", "classical", "ppk"])
def test_vpp_carries_frames(measure, equip, with_vpp, subject):
    equip(vpp=with_vpp)
    rate = assert_all_arrived(measure(subject, generator="tcpreplay", **OFFER), subject)
    assert rate.data_plane == "vpp"
    assert ("vpp-sas" in {check.name for check in rate.checks}) == (subject != "plain")


def test_vpp_carries_trexs_frames_while_its_ppk_rotates(measure, equip, with_vpp, trex):
    equip(vpp=with_vpp, trex=trex)
    measured = measure("ppk", generator="trex", **OFFER | {"frames": "256", "rotate": "1s", "seconds": 3})
    assert [result.reason for result in measured.results if result.reason] == []
    assert measured.check("ppk-rotated", metric="packet_rate").passed >= 2
    assert measured.one("loss").value < 0.05


def test_no_key_of_vpps_is_recorded_and_sas_that_it_lacks_are_named(measure, equip, with_vpp, monkeypatch):
    keys, ask = [], vpp.Vpp._ask

    def forgetful(self, command, **more):
        said = ask(self, command, **more)
        keys.extend(line.split()[-1] for line in said.splitlines() if "crypto alg" in line)
        return said.partition("\n")[0] if command == "show ipsec sa" else said

    monkeypatch.setattr(vpp.Vpp, "_ask", forgetful)
    equip(vpp=with_vpp)
    measured = measure("classical")
    assert measured.one().status == "invalid" and "does not hold the SA" in measured.one().reason
    stored = json.dumps(
        [r.content.decode("latin-1") if isinstance(r, RawOutput) else repr(r) for r in measured.records]
    )
    assert keys and not any(key in stored for key in keys)


def test_vpp_refuses_an_icv_that_it_would_not_send(measure, equip, with_vpp, scenario):
    equip(vpp=with_vpp)
    result = measure(scenario("", esp="aes256gcm12")).one()
    assert result.status == "skipped" and "16 bytes" in result.reason


def test_a_vpp_that_is_not_there_is_named(measure, equip, tmp_path):
    equip(vpp=VppTable(prefix=str(tmp_path), plugin="/absent.so"))
    result = measure("classical").one()
    assert result.status == "skipped" and f"no VPP with af_packet_plugin.so under {tmp_path}" in result.reason
