"""Which of a machine's SAs and policies are removed after a daemon. `ip` is a stand-in that lists them."""

import os
from types import SimpleNamespace

import pytest

from pqlab.hosts.changes import Changes
from pqlab.hosts.local import LocalHost
from pqlab.ipsec.keying import leftovers

IP = """#!/bin/sh
cd "${0%/*}"
case "$*" in
    *policy\\ list) cat policies ;;
    *state\\ list*) cat states ;;
    *-batch*) cat >> done ;;
    *) echo "$*" >> done ;;
esac
"""
BETWEEN = "src 198.18.0.1 dst {}\\\tproto esp spi 0x0000010{} reqid 1 mode tunnel\\\t"
POLICY = "src 198.18.50.{}/32 dst 198.18.51.1/32 \\\tdir out priority 1 \\\ttmpl {}if_id 0x7\\\n"
RULES = [f"{family} rule delete priority 219 table 219" for family in ("-4", "-6")]
OURS = [
    "xfrm policy delete src 198.18.50.1/32 dst 198.18.51.1/32 dir out if_id 0x7",
    "xfrm state delete src 198.18.0.1 dst 198.18.0.2 proto esp spi 0x00000101",
]


@pytest.mark.parametrize(("owners", "done"), [(["198.18.0.22"], OURS + RULES), (["198.18.0.2"], RULES)])
def test_only_what_came_between_the_tunnels_addresses_is_removed(tmp_path, monkeypatch, owners, done):
    def hold(peers):
        states = [BETWEEN.format(peer, number) for number, peer in enumerate(peers)]
        (tmp_path / "states").write_text("".join(f"{state}\n" for state in states))
        (tmp_path / "policies").write_text("".join(POLICY.format(*each) for each in enumerate(states)))

    (tmp_path / "ip").write_text(IP)
    (tmp_path / "ip").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    outer = SimpleNamespace(is_ours=False, addresses=lambda _: ("198.18.0.1", "198.18.0.2"))
    span = SimpleNamespace(nodes=[SimpleNamespace(shared=True)], outer=outer)
    hold(owners)
    with Changes(LocalHost()) as changes:
        network = SimpleNamespace(changes=lambda _: changes)
        leftovers.remove_later(network, span, 0, os.getpid(), in_kernel=True)
        hold([*owners, "198.18.0.2"])
    assert (tmp_path / "done").read_text().splitlines() == done
