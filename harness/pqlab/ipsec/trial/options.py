"""What a run of tunnels is asked to do, whichever scenarios it does it to."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator
from typing_extensions import Self

from pqlab.config.certificates import CertificateAlgorithm, Certificates
from pqlab.config.keys import SOURCE_KEYS, Lower, LowerWord, Ppk
from pqlab.config.options import Flag, split
from pqlab.config.rapid import KeyPeriod, Window
from pqlab.config.scenario import MAX_RATE, Delay, InnerMtu, IpFamily, Layer, Link, Loss, Mtu, Rate, Scenario
from pqlab.config.validation import BitRate, Model
from pqlab.model.errors import suggest
from pqlab.traffic import FRAME_GENERATORS, GENERATORS
from pqlab.traffic.base import Direction

_SELF_CONTAINED_SOURCES = tuple(name for name, (required, _) in SOURCE_KEYS.items() if not required)
_SEARCHES = 2  # the fewest that give an interval


def listed(value: Any) -> tuple[str, ...]:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return tuple(dict.fromkeys(split(text.lower())))


def _any_base(value: Any) -> Any:
    return int(value, 16) if isinstance(value, str) and value.lower().startswith("0x") else value


def _frames(value: Any) -> tuple[int | str, ...]:
    words = [word.removesuffix("b").strip() for word in listed(value)]
    for word in words:
        if word != "imix" and not (word.isdecimal() and len(word) < 5 and 64 <= int(word) <= 9234):
            raise ValueError(f'"{word:.20}" is not a frame size. Give bytes, from 64 to 9234, or imix')
    return tuple(dict.fromkeys(word if word == "imix" else int(word) for word in words))


def _sends_frames(given: Mapping[str, Any]) -> bool:
    """Sizes with no load to offer ask for a search, which iperf3 cannot do."""
    generator = str(given.get("generator") or "").strip().lower()
    searches = (given.get("frames") or given.get("search")) and not given.get("load")
    return generator in FRAME_GENERATORS or (bool(searches) and not generator) or bool(given.get("tunnels"))


Octet = Annotated[int, BeforeValidator(_any_base), Field(ge=0, le=255)]


class TrialOptions(Model):
    """iperf3 takes whole seconds, up to a day."""

    seconds: Annotated[int, Field(ge=1, le=86_400), Flag("N", "The seconds of one trial. [default: 3]")] = 3
    trials: Annotated[
        int,
        Field(ge=1, le=10_000),
        Flag("N", "The number of trials of each scenario. [default: 5; for a search, 2]"),
    ] = 5
    measure: list[str] = []  # The command knows the words, from the measurements' trials.
    generator: Annotated[
        LowerWord | None,
        Flag("G", "The program that sends the load: iperf3, tcpreplay or trex. [default: iperf3]"),
    ] = None
    load: Annotated[
        Annotated[BitRate, Field(ge=1000.0, le=MAX_RATE)] | None,
        Flag("50Mbit/s", "Send payload at this fixed rate. Without --measure, it is sent as UDP."),
    ] = None
    frames: Annotated[
        tuple[int | Literal["imix"], ...],
        BeforeValidator(_frames),
        Flag(
            "64,imix",
            "Search for the no-drop rate at each of these frame sizes. With --load, send that load.",
        ),
    ] = ()
    search: Annotated[
        Literal["quick", "csit"],
        Lower,
        Flag("S", "How many trials a search takes to judge a load: quick or csit. [default: quick]"),
    ] = "quick"
    direction: Annotated[
        Literal["forward", "reverse", "both"],
        Lower,
        Flag("D", "Which way the load goes: forward (from A to B), reverse or both. [default: forward]"),
    ] = "forward"
    streams: Annotated[int, Field(ge=1, le=128), Flag("N", "The number of parallel flows. [default: 1]")] = 1
    omit: Annotated[
        int, Field(ge=0, le=600), Flag("N", "Run TCP for this many seconds before measuring.")
    ] = 0
    mss: Annotated[int | None, Field(ge=88, le=9216), Flag("BYTES", "TCP's maximum segment size.")] = None
    tos: Annotated[Octet | None, Flag("0x08", "The load's type of service.")] = None
    congestion: Annotated[
        str | None, Field(pattern=r"^\w{1,15}$"), Flag("NAME", "TCP's congestion control, such as cubic.")
    ] = None
    tunnels: Annotated[
        int | None,
        Field(ge=1, le=10_000),
        Flag("N", "Bring up this many tunnels together, load them, and rekey them all."),
    ] = None
    concurrency: Annotated[
        int | None,
        Field(ge=1, le=256),
        Flag("N", "Handshakes under way at a time. [default: 16 for --tunnels; for capacity, as needed]"),
    ] = None
    cores: Annotated[
        int | None,
        Field(ge=1, le=1024),
        Flag("N", "With --measure capacity: how many cores the responder gets. [default: 1]"),
    ] = None
    # These take the place of a scenario's own [link].
    rate: Annotated[Rate | None, Flag("100Mbit/s", "Shape the link to this rate.")] = None
    mtu: Annotated[Mtu | None, Flag("BYTES", "The link's MTU.")] = None
    delay: Annotated[Delay | None, Flag("10ms", "The link's delay, each way.")] = None
    jitter: Annotated[Delay | None, Flag("1ms", "How much that delay varies.")] = None
    loss: Annotated[Loss | None, Flag("1%", "The share of packets that the link loses.")] = None
    # And these, of its other settings.
    family: Annotated[IpFamily | None, Flag("F", "The version of IP: ipv4 or ipv6.")] = None
    inner_mtu: Annotated[
        InnerMtu | None,
        Flag("HOW", "The MTU inside each tunnel: fitted (so that nothing is fragmented) or default."),
    ] = None
    rotate: Annotated[
        KeyPeriod | None,
        Flag("200ms", "Change the key this often, in each layer that has ppk, tls or rapid."),
    ] = None
    window: Annotated[
        Window | None, Flag("50", "With rapid rekeying: the number of SAs that the receiver holds.")
    ] = None
    key_source: Annotated[
        LowerWord | None, Flag("S", "Where PPKs and rapid keys come from: random, broker or etsi014.")
    ] = None
    certificate: Annotated[
        CertificateAlgorithm | None, Flag("ALGORITHM", "Authenticate with certificates, such as RSA-3072.")
    ] = None

    @model_validator(mode="before")
    @classmethod
    def _a_search_is_many_trials(cls, given: dict[str, Any]) -> dict[str, Any]:
        searches = _sends_frames(given) and not given.get("load") and not given.get("tunnels")
        return {"trials": _SEARCHES, **given} if searches else given

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for what, name, known in [
            ("key source", self.key_source, _SELF_CONTAINED_SOURCES),
            ("generator", self.generator, (*GENERATORS, *FRAME_GENERATORS)),
        ]:
            if name and name not in known:
                raise ValueError(f'unknown {what} "{name}". {suggest(name, known)}')
        unused = self.model_fields_set & {"measure", "omit", "mss", "tos", "congestion"}
        if self.tunnels and (unused := unused | self.model_fields_set & {"search", "streams", "rotate"}):
            raise ValueError(f"a run with --tunnels takes no {min(unused)}: it has a load of its own")
        if self.sends_frames and unused:
            raise ValueError(f"a run with tcpreplay or TRex takes no {min(unused)}")
        if "search" in self.model_fields_set and (self.load or not self.sends_frames):
            raise ValueError("a search needs tcpreplay or trex, and finds its own load")
        return self

    @property
    def sends_frames(self) -> bool:
        return _sends_frames({name: getattr(self, name) for name in self.model_fields_set})

    def asks_for(self, *words: str) -> bool:
        return any(word in self.measure for word in ("all", *words))

    @property
    def directions(self) -> tuple[Direction, ...]:
        return ("forward", "reverse") if self.direction == "both" else (self.direction,)

    @property
    def link(self) -> dict[str, float]:
        return {name: value for name in Link.model_fields if (value := getattr(self, name)) is not None}

    @property
    def overrides(self) -> dict[str, Any]:
        """All that takes the place of the scenarios' own settings."""
        names = {"family", "inner_mtu", "rotate", "window", "key_source", "certificate"}
        return self.link | self.model_dump(include=names, exclude_none=True)

    def applied_to(self, scenario: Scenario) -> Scenario:
        changes = self.model_dump(include={"family", "inner_mtu"}, exclude_none=True)
        changes["layers"] = tuple(map(self._rekeyed, scenario.file.layers))
        return replace(scenario, file=scenario.file.model_copy(update=changes))

    def _rekeyed(self, layer: Layer) -> Layer:
        period = {"rotate": self.rotate} if self.rotate else {}
        if rapid := layer.rapid:
            changes = self.model_dump(include={"rotate", "window"}, exclude_none=True)
            if self.key_source not in (None, rapid.keys.source):
                changes["keys"] = Ppk(source=str(self.key_source))
            return layer.model_copy(update={"rapid": rapid.model_copy(update=changes)})
        if self.certificate and layer.ike:
            chains = Certificates(algorithm=self.certificate)
            layer = layer.model_copy(update={"auth": "certificate", "certificate": chains})
        ppk = layer.ppk
        if ppk and self.key_source not in (None, ppk.source):
            ppk = Ppk(source=str(self.key_source)).model_copy(update={"rotate": ppk.rotate})
        keys = {"ppk": ppk, "tls": layer.tls}
        return layer.model_copy(update={name: k.model_copy(update=period) for name, k in keys.items() if k})
