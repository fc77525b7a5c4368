"""Runs a bundle's scenarios again, if they start no program and reach no host."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import tomli_w

from pqlab import measurements
from pqlab.builds.spec import Spec
from pqlab.ipsec import testbeds
from pqlab.measurements import settings
from pqlab.measurements.base import Repeat
from pqlab.model.groups import distinct, grouped
from pqlab.model.records import Facts, Result, RunRecords

# What is listed is known to start no program and reach no host. What is added to a scenario later is not.
_OWN_LAYER_KEYS = {"between", "ike", "esp", "auth", "udp", "ppk", "tls", "rapid"}
_OWN_LAYER_KEYS |= {"responder", "certificate", "replay_window", "ppk_exchange"}
_OWN_CERTIFICATE_KEYS = {"algorithm", "intermediates"}
_OWN_PPK_KEYS = {"source", "rotate", "timeout", "kems", "key_rate"}
_OWN_KEY_SOURCES = ("random", "broker", "etsi014")
_NOT_TRUSTED = (
    "Its scenario names a program, a file, a server or a device, and pqlab never uses those"
    " just because a bundle names them. "
    "If you trust its file in scenarios/, give that to `pqlab tunnel`."
)
_DAEMON_NOT_TRUSTED = (
    "Its daemon came from a folder, a git revision or its machine, and pqlab never uses those"
    " just because a bundle names them. "
    "If you have that daemon, give it to `pqlab tunnel --daemon`."
)
_OWN_DAEMONS = (None, "strongswan", "strongswan@debian-12", "libreswan")
_PLAIN_NAME = re.compile(r"\w[\w.+-]{0,99}")


def repeats(published: RunRecords, results: Sequence[Result], own: Sequence[Spec]) -> Iterator[Repeat]:
    """It writes the scenarios into the working folder."""
    results = [result for result in results if result.kind == "tunnel" and result.origin != "simulated"]
    if others := [r for r in results if not all(d in _OWN_DAEMONS for d in (r.build, r.params.get("peer")))]:
        yield Repeat(others, _DAEMON_NOT_TRUSTED)
        results = [result for result in results if result not in others]

    def alternation(result: Result) -> tuple[str, str | None]:
        return str(result.samples[0].pair_id).rpartition("-")[0], result.testbed

    for number, ((name, testbed), some) in enumerate(grouped(results, alternation).items()):
        job = published.facts("job", f"tunnels {name}")
        paths = {}
        for subject, its in grouped(some, lambda result: result.subject).items():
            if path := _scenario(Path(str(number)).absolute(), subject, job["scenarios"][subject]):
                paths[subject] = str(path)
            else:
                yield Repeat(its, _NOT_TRUSTED)
        if paths:
            where = testbed if testbed in testbeds.BUILT_IN else testbeds.DEFAULT
            options = settings.tunnel_options(job) | {"scenarios": list(paths.values()), "testbeds": [where]}
            options["daemons"] = distinct(result.build for result in some if result.build)
            options["peer"] = next((r.params["peer"] for r in some if "peer" in r.params), None)
            again = measurements.plan("tunnel", **options)
            yield Repeat([result for result in some if result.subject in paths], [again])


def _scenario(folder: Path, name: str, resolved: Facts) -> Path | None:
    table = {key: value for key, value in settings.scenario(resolved).items() if key != "caveat"}
    if not _PLAIN_NAME.fullmatch(name) or not all(map(_is_self_contained, table["layer"])):
        return None
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}.toml"
    path.write_text(tomli_w.dumps(table), encoding="utf-8")
    return path


def _is_self_contained(layer: Facts) -> bool:
    sources = filter(None, [layer.get("ppk"), layer.get("rapid", {}).get("keys")])
    if not layer.get("certificate", {}).keys() <= _OWN_CERTIFICATE_KEYS:
        return False
    return layer.keys() <= _OWN_LAYER_KEYS and all(
        keys.keys() <= _OWN_PPK_KEYS and keys["source"] in _OWN_KEY_SOURCES for keys in sources
    )
