"""Gives a layer's SAs the replay window and the sequence numbers that a fast link needs. Pure."""

from collections.abc import Sequence

from pqlab.config import proposals
from pqlab.config.scenario import WIDEST_REPLAY_WINDOW, Layer
from pqlab.ipsec.planes.base import DataPlane
from pqlab.model.errors import UnavailableError

# In bit/s. The smallest packets at this rate use up 32-bit sequence numbers in about ten minutes.
_NEEDS_ESN = 10e9


def fitted(layer: Layer, planes: Sequence[DataPlane], rate: float | None) -> Layer:
    """What the scenario says of either stands. A NIC that offloads has limits of its own, so gets neither."""
    if layer.keying != "ike":
        return layer
    if lacking := [plane.name for plane in planes if not plane.in_kernel]:
        has_esn = "esn" in layer.agreeable("esp")[0].names()
        if has_esn or layer.replay_window:
            what = "extended sequence numbers need" if has_esn else "a replay window of your choice needs"
            problem = f"{what} the kernel's ESP, and this testbed's is {lacking[0]}."
            raise UnavailableError(problem, "Try --testbed guest.")
        return layer
    if layer.offload:
        return layer
    layer = layer.model_copy(update={"replay_window": layer.replay_window or WIDEST_REPLAY_WINDOW})
    offers = [layer.offer("esp", end) for end in (0, 1)]
    is_chosen = any("esn" in each.transforms for text in offers for each in proposals.choices(text, "esp"))
    if is_chosen or not rate or rate < _NEEDS_ESN:
        return layer
    own, responders = (",".join(f"{each}-esn" for each in proposals.split(text)) for text in offers)
    responder = layer.responder and layer.responder.model_copy(update={"esp": responders})
    return layer.model_copy(update={"esp": own, "responder": responder})
