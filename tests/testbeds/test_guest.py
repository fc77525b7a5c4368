"""The guest, and what only a kernel with ESP can show. They share one boot."""

import contextlib
import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from hosts.test_process import ends
from pqlab import measurements
from pqlab.builds.roots import guest
from pqlab.config import scenario
from pqlab.config.lab import Lab
from pqlab.hosts.guest import open_guest
from pqlab.ipsec.testbeds.base import Testbed, Topology
from pqlab.ipsec.testbeds.guest import Guest
from pqlab.ipsec.testbeds.machines import Machines
from pqlab.ipsec.trial import alternation
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Result
from testbeds.observe import STATE

KEY = "0x" + "5a" * 16
SA = "ip xfrm state add src 198.18.0.1 dst 198.18.0.2"


class Unbootable(guest.UserModeLinux):
    def command(self, scratch):
        return [word.replace("init=/init", "init=/absent") for word in super().command(scratch)]


@dataclass
class AlreadyOpen(Testbed):
    topology: Topology
    name = "guest"
    origin = Guest.origin

    def diagnose(self):
        return []

    def open(self):
        return contextlib.nullcontext(self.topology)


@pytest.fixture(scope="module")
def topology(guest_boots):
    """Its first engine does not boot, so every test here has been through the change to the next."""
    with Guest("guest", [Unbootable(), guest.UserModeLinux()]).open() as opened:
        yield opened


def measure(testbed, *names, **given):
    job = measurements.plan("tunnel", scenarios=names, seconds=1, trials=1, rate="5Mbit/s", **given)
    records = alternation.measure(replace(job, testbeds=[testbed]), 1)
    return [record for record in records if isinstance(record, Result) and record.metric == "goodput"]


def test_a_guest_that_hangs_in_a_session_of_its_own_is_ended(tmp_path):
    hang = ["setsid", "sh", "-c", "trap '' HUP TERM; sleep 600 & echo $$ $! >pids; wait"]
    with (
        pytest.raises(UnavailableError, match="did not boot"),
        open_guest("guest", tmp_path, lambda _: hang, 2),
    ):
        pass
    assert [ends(pid) for pid in (tmp_path / "pids").read_text().split()] == [True, True]


def test_three_scenarios_run_on_the_kernels_esp_behind_netem(topology):
    results = measure(AlreadyOpen(topology), "classical", "ppk", "nested", delay="2ms")
    assert len(results) == 3
    for result in results:
        assert (result.status, result.evidence) == ("ok", "full"), result.reason
        assert (result.origin, result.data_plane) == ("emulated", "kernel")
        assert 0 < result.value < result.expected * 1.05


def test_offload_that_is_asked_for_and_absent_is_named(topology, tmp_path):
    path = tmp_path / "offloaded.toml"
    path.write_text(scenario.shipped()["classical"].read_text() + 'offload = "crypto"\n')
    (result,) = measure(AlreadyOpen(topology), str(path))
    assert result.status == "invalid"
    assert "asks for crypto offload, and it is absent" in result.reason


def test_a_machines_own_sas_and_policies_outlast_a_run_and_keep_pqlab_off_their_addresses(topology):
    hosts = {"a": topology.gateways[0].host, "b": topology.gateways[1].host}
    table = {f"gateway_{name}": {"machine": name, "interface": "link0"} for name in hosts}
    lab = Lab(machine={name: {} for name in hosts}, testbed={"pair": table})
    testbed = Machines("pair", lab, lambda name, _: contextlib.nullcontext(hosts[name]))

    def shell(script):
        return topology.gateways[0].tools.run(["sh", "-c", script], timeout=120).text

    template = "dir out tmpl src 198.18.0.1 dst 198.18.0.2 proto esp reqid 1 mode tunnel"
    try:
        shell(f"{SA} proto esp spi 0x1234 mode tunnel reqid 1 enc 'cbc(aes)' {KEY}")
        shell(f"ip xfrm policy add src 198.18.50.0/24 dst 198.18.51.0/24 {template}")
        shell("echo 31 > /proc/sys/net/core/xfrm_acq_expires")
        before = shell(STATE)
        assert "spi 0x00001234" in before and "198.18.51.0/24" in before
        (result,) = measure(testbed, "classical")
        assert result.status == "ok", result.reason
        assert shell(STATE) == before

        shell(f"ip xfrm policy add src 198.18.0.1 dst 198.18.0.2 {template}")
        (obstacle,) = (finding for finding in testbed.diagnose() if finding.remedy)
        assert obstacle.state == "an IPsec policy from 198.18.0.1 to 198.18.0.2 exists"
    finally:
        shell("ip xfrm policy flush; ip xfrm state flush")


def test_it_has_ah_and_the_other_ciphers(topology):
    script = f"""
        {SA} proto ah spi 257 auth 'hmac(sha256)' {KEY}
        {SA} proto esp spi 258 aead 'rfc4309(ccm(aes))' {KEY}5a5a5a 128
        {SA} proto esp spi 259 enc 'cbc(blowfish)' {KEY} auth 'hmac(sha1)' {KEY}
        ip xfrm state count
    """
    done = topology.gateways[0].tools.run(["unshare", "--net", "sh", "-ec", script], timeout=120)
    assert done.text.split()[-1] == "3"


def test_it_runs_this_machines_programs_and_takes_input_in_bulk(topology):
    script = (
        "import os, sys; print(len(sys.stdin.buffer.read()), os.getcwd(), os.getuid(), os.uname().release)"
    )
    done = topology.hosts[0].host.run([sys.executable, "-c", script], stdin=bytes(300_000), timeout=120)
    *said, release = done.text.rsplit(maxsplit=1)
    assert said == [f"300000 {Path.cwd()} 0"]
    assert release != os.uname().release
