"""Marks algorithms and scenarios against the policies of policy.toml. A mark fails nothing."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import tomli

from pqlab.config import certificates, proposals
from pqlab.model.records import Facts, RunRecords

APPROVED, _UNKNOWN, _NOT_APPROVED = "approved", "unknown", "not approved"


@dataclass(frozen=True)
class Mark:
    status: str
    why: str = ""


@dataclass(frozen=True)
class Marked:
    subject: str
    marks: Mapping[str, Mark]  # by the policy's title


@functools.cache
def _data() -> dict[str, Any]:
    return tomli.loads(Path(__file__).with_name("policy.toml").read_text(encoding="utf-8"))


def as_of() -> str:
    return str(_data()["as_of"])


def sources() -> list[str]:
    return [*_data()["cnsa2"]["sources"], *_data()["ir8547"]["sources"]]


def of_runs(runs: Iterable[RunRecords]) -> list[Marked]:
    """Each algorithm that the runs measured or checked, and each of their scenarios."""
    algorithms: dict[str, None] = {}
    scenarios: dict[str, Facts] = {}
    for run in runs:
        algorithms |= {result.subject: None for result in run.results if result.kind == "micro"}
        algorithms |= {check.subject: None for check in run.checks if check.subject and check.build_id}
        for part in run.provenance:
            if part.scope == "job" and isinstance(part.facts.get("scenarios"), Mapping):
                scenarios |= part.facts["scenarios"]
    return [*map(of_algorithm, algorithms), *(of_scenario(*named) for named in scenarios.items())]


def of_algorithm(name: str) -> Marked:
    is_approved = any(fnmatchcase(name, pattern) for pattern in _data()["cnsa2"]["approved"])
    return _marked(name, Mark(APPROVED if is_approved else _NOT_APPROVED), _ir8547(name))


def of_scenario(name: str, resolved: Facts) -> Marked:
    """A nested tunnel has the mark of its best layer. `resolved` is from `Scenario.resolved`."""
    layers = resolved.get("layer")
    if not layers:
        return _marked(name, *[Mark(_NOT_APPROVED, "it has no encryption")] * 2)
    unknown = Mark(_UNKNOWN, "pqlab does not negotiate its keys")
    cnsa2, ir8547 = (
        min((_worst(rule, layer) if layer.get("ike") else unknown for layer in layers), key=_badness)
        for rule in (_layer_cnsa2, _layer_ir8547)
    )
    return _marked(name, cnsa2, ir8547)


def _marked(subject: str, cnsa2: Mark, ir8547: Mark) -> Marked:
    return Marked(subject, {_data()["cnsa2"]["title"]: cnsa2, _data()["ir8547"]["title"]: ir8547})


def _badness(mark: Mark) -> int:
    steps = [step["mark"] for step in _data()["ir8547"]["timeline"]]
    return [APPROVED, _UNKNOWN, *steps, _NOT_APPROVED].index(mark.status)


def _ir8547(name: str) -> Mark:
    def look_up(table: str) -> int | None:
        rows = _data()["ir8547"][table].items()
        return next((value for pattern, value in rows if fnmatchcase(name.replace("_", "-"), pattern)), None)

    if category := look_up("category"):
        return Mark(APPROVED, f"category {category}")
    if bits := look_up("strength"):
        status = next(step["mark"] for step in _data()["ir8547"]["timeline"] if bits >= step["bits"])
        return Mark(status, f"quantum-vulnerable, {bits}-bit strength")
    return Mark(_NOT_APPROVED, "none of the standards that it lists")


def _worst(rule: Callable[[Facts], Mark], layer: Facts) -> Mark:
    """Of all that the two ends could agree on."""

    def agreeable(protocol: proposals.Protocol) -> list[str]:
        accepted = layer.get("responder", {}).get(protocol, layer[protocol])
        return ["-".join(p.words.values()) for p in proposals.common(layer[protocol], accepted, protocol)]

    ikes, esps = agreeable("ike"), agreeable("esp")
    cases = [{"ike": ike, "esp": esps[0]} for ike in ikes] + [{"ike": ikes[0], "esp": esp} for esp in esps]
    return max((rule({**layer, **case}) for case in cases), key=_badness)


def _signatures(layer: Facts) -> list[str]:
    """The algorithms of its certificates, if it has any."""
    algorithms: str = layer.get("certificate", {}).get("algorithm", certificates.DEFAULT)
    return algorithms.split("+") if layer["auth"] == "certificate" else []


def _negotiated(layer: Facts) -> tuple[dict[str, str], dict[str, str], list[str]]:
    """IKE's algorithms, ESP's, and IKE's further key exchanges."""
    ike, esp = proposals.parse(layer["ike"], "ike").names(), proposals.parse(layer["esp"], "esp").names()
    # Without a PRF of its own, IKE takes the integrity algorithm's hash.
    ike.setdefault("prf", f"PRF_{ike.get('integrity', '').rpartition('_')[0]}")
    return ike, esp, [name for kind, name in ike.items() if kind.startswith("ake")]


def _layer_cnsa2(layer: Facts) -> Mark:
    (ike, esp, further), allowed = _negotiated(layer), _data()["cnsa2"]["ipsec"]
    found: dict[str, Sequence[str]] = {
        "cipher": [ike["cipher"], esp["cipher"]],
        "prf": [ike["prf"]],
        "first_exchange": [ike["exchange"]],
        "further_exchange": further or ["none"],
        "authentication": _signatures(layer) or ["a preshared key"],
    }
    gaps = [
        f"{part.replace('_', ' ').replace('prf', 'PRF')}: {name}, not {' or '.join(allowed[part])}"
        for part, names in found.items()
        for name in dict.fromkeys(names)
        if name not in allowed[part]
    ]
    return Mark(_NOT_APPROVED if gaps else APPROVED, "; ".join(gaps))


def _layer_ir8547(layer: Facts) -> Mark:
    """Its weakest part decides. Of several key exchanges, the best counts."""
    ike, esp, further = _negotiated(layer)
    for cipher in (ike["cipher"], esp["cipher"]):
        if not cipher.startswith(tuple(_data()["ir8547"]["ciphers"])):
            return Mark(_NOT_APPROVED, f"its cipher is {cipher}")
    parts = [min([ike["exchange"], *further], key=lambda name: _badness(_ir8547(name)))]
    parts += _signatures(layer)
    weakest = max(parts, key=lambda name: _badness(_ir8547(name)))
    mark = _ir8547(weakest)
    despite = "; a PPK does not change that" if layer.get("ppk") and mark.status != APPROVED else ""
    return Mark(mark.status, f"{weakest}: {mark.why}{despite}")
