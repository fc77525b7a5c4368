"""Tunnels that the user's own commands bring up."""

import json
from pathlib import Path

import pytest

from pqlab.builds.roots import strongswan

ESP = 'esp = "aes256gcm16"\nudp = true\n'


@pytest.fixture
def appliance(namespaces, scenario):
    def write(name="appliance", rate="4mbit", layer=ESP, **changes):
        script = ["sh", str(Path(__file__).with_name("appliance.sh")), str(strongswan.root())]
        commands = {"up": [*script, "up", rate], "down": [*script, "down"], "counters": [*script, "counters"]}
        lines = [f"{key} = {json.dumps(v)}" for key, v in (commands | changes).items() if v is not None]
        return scenario("\n".join([f"{layer}[layer.commands]", *lines]), name=name, top="link.mtu = 1462")

    return write


def test_two_appliances_are_compared_in_one_run(appliance, pqlab, tmp_path):
    done = pqlab(
        "tunnel",
        appliance("fast", "4mbit"),
        appliance("slow", "2mbit"),
        "--seconds",
        2,
        "--trials",
        2,
        "--json",
    )
    assert done.returncode == 0, done.stderr
    fast, slow = json.loads(done.stdout)["results"]
    assert (fast["evidence"], fast["data_plane"]) == ("full", "external")
    assert fast["value"] / slow["value"] == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(
    ("changes", "evidence"),
    [({"counters": None, "layer": ""}, "partial"), ({"counters": None, "capture": False}, "none")],
)
def test_less_to_go_by_is_less_evidence(appliance, measure, changes, evidence):
    result = measure(appliance(**changes)).one()
    assert (result.status, result.evidence) == ("ok", evidence)


def test_commands_that_make_no_tunnel(appliance, measure):
    result = measure(appliance(up=["true"], down=["true"], counters=["echo", "0", "0"])).one()
    assert result.status == "invalid"
    assert "in the clear" in result.reason
    assert "traffic went around layer 1, which counted 0 B" in result.reason


def test_an_up_that_fails_is_followed_by_down(appliance, measure, tmp_path):
    up, down = ["sh", "-c", "echo no licence; exit 4", "a-secret"], ["touch", str(tmp_path / "down")]
    result = measure(appliance(up=up, down=down)).one()
    assert result.reason == "on gateway B, the up command of layer 1 exited with status 4: no licence"
    assert (tmp_path / "down").exists()
