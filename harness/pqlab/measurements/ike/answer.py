"""An IKE handshake, before and after."""

from collections.abc import Iterator

from pqlab.views.entries import having
from pqlab.views.experiments import CLASSICAL, UPGRADES, before_and_after, experiments
from pqlab.views.page import Page
from pqlab.views.sections.answer import Switch

_MEANING = (
    "IKE sets up an IPsec tunnel, as a VPN uses. A PPK (post-quantum preshared key) is a secret that both"
    " ends hold beforehand, and mix into the tunnel's keys. A hybrid uses X25519 and ML-KEM together, where"
    " the classical tunnel uses P-256 alone. The time is the answering gateway's CPU time, and the bytes are"
    " all that the handshake sent."
)


def switches(page: Page) -> Iterator[Switch]:
    for experiment in experiments(having(page.ok("tunnel"), operation="handshake"))[:1]:
        for scenario, words in UPGRADES.items():
            time, size = (
                before_and_after(having(experiment.entries, metric=metric), scenario)
                for metric in ("responder_time", "bytes")
            )
            if time:
                yield Switch("IKE handshake", CLASSICAL, words, time, size, _MEANING)
