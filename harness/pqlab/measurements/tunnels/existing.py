"""What may be asked of a tunnel that is already up: a load, and nothing that would change its machines."""

from collections.abc import Sequence

from pqlab.config.scenario import Scenario
from pqlab.ipsec.testbeds.base import Testbed
from pqlab.ipsec.testbeds.existing import Existing
from pqlab.ipsec.trial.measure import Measure
from pqlab.ipsec.trial.options import TrialOptions
from pqlab.model.errors import InputError

# What is listed is known to change nothing. An option or a measure that is added later is not.
_OPTIONS = {
    *("scenarios", "testbeds", "seconds", "trials", "measure", "generator", "load", "frames"),
    *("direction", "streams", "omit", "mss", "tos", "congestion"),
}
_LOADS = ("tcp", "udp")
_WORDS = (*_LOADS, "latency", "resources", "all")
_UNCHANGED = "pqlab only loads a tunnel that is already up, and changes nothing on its machines"
_TABLE = 'end_a = { machine = "NAME", inner = "ADDRESS" }'


def allowed(
    scenarios: Sequence[Scenario], testbeds: Sequence[Testbed], asked: TrialOptions, measures: list[Measure]
) -> list[Measure]:
    """Those of the measures that may be taken. Raises InputError for what was asked by name and may not."""
    ours = [scenario for scenario in scenarios if any(layer.existing for layer in scenario.file.layers)]
    for testbed in testbeds:
        if ours and not isinstance(testbed, Existing):
            raise InputError(
                f'the scenario "{ours[0].name}" measures a tunnel that is already up, and the testbed '
                f'"{testbed.name}" names none.',
                f"In the lab file, give a testbed {_TABLE} and the same for end_b. Name it with --testbed.",
            )
        if isinstance(testbed, Existing) and len(ours) < len(scenarios):
            raise InputError(
                f'the testbed "{testbed.name}" is a tunnel that is already up.',
                'Its only scenario is "existing".',
            )
    if not ours:
        return measures
    for scenario in ours:
        if keys := scenario.file.model_fields_set - {"description", "caveat", "layers"}:
            raise InputError(f'{scenario.path}: {_UNCHANGED}, so the file takes no "{min(keys)}".')
    if options := asked.model_fields_set - _OPTIONS:
        remedy = (
            "To give the wire model its rate, set line_rate in the testbed." if "rate" in options else None
        )
        flag = min(options).replace("_", "-").replace("daemons", "daemon")
        raise InputError(f"{_UNCHANGED}, so --{flag} cannot be used.", remedy)
    if asked.sends_frames:
        raise InputError(f"{_UNCHANGED}, so the load must come from iperf3.")
    if words := [word for word in asked.measure if word not in _WORDS]:
        raise InputError(f"{_UNCHANGED}, so it cannot measure {words[0]}.")
    return [measure for measure in measures if measure.operation in _LOADS]
