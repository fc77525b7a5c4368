"""The settings that a run recorded in base units, as files and commands spell them."""

from typing import Any

from pqlab.ipsec.trial.options import TrialOptions
from pqlab.model import params
from pqlab.model.records import Facts

_LAYER_DEFAULTS = (("auth", "psk"), ("udp", False))  # which a layer with no IKE must not be given


def spelled(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: spelled(inner, name) for name, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [spelled(inner, key) for inner in value]
    unit = params.of(key).unit
    return str(value).removesuffix(".0") + unit if unit and isinstance(value, int | float) else value


def scenario(resolved: Facts) -> dict[str, Any]:
    """As the table of a scenario's file."""
    table: dict[str, Any] = spelled(resolved)
    layers = table.get("layer", ())
    return table | {"layer": [dict(i for i in each.items() if i not in _LAYER_DEFAULTS) for each in layers]}


def tunnel_options(job: Facts) -> dict[str, Any]:
    """Those that are not the defaults, as the keyword takes them."""
    defaults = TrialOptions().model_dump(mode="json", exclude={"trials"})
    given = {name: value for name, value in job["options"].items() if value != defaults.get(name)}
    return dict(spelled(given))
