"""A scenario: layers of IPsec, their keys and the link's properties. docs/tunnels.md is its reference."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StrictBool, model_validator
from typing_extensions import Self

from pqlab.config import files, proposals, swanctl
from pqlab.config.certificates import Certificates
from pqlab.config.keys import Argv, Lower, LowerWord, Ppk, Tls
from pqlab.config.rapid import CIPHERS, Rapid
from pqlab.config.swanctl import SwanctlFiles
from pqlab.config.validation import BitRate, Model, Seconds, Share
from pqlab.model.errors import InputError

MIN_RATE, MAX_RATE = 64e3, 1e12
WIDEST_REPLAY_WINDOW = 4096  # packets: Linux's XFRMA_REPLAY_ESN_MAX
_ALONE = ("rapid", "swanctl", "existing")  # the kinds of layer that cannot be nested

Rate = Annotated[BitRate, Field(ge=MIN_RATE, le=MAX_RATE)]
Mtu = Annotated[int, Field(ge=576, le=9216)]
Delay = Annotated[Seconds, Field(le=2)]
Loss = Annotated[Share, Field(lt=1)]
IpFamily = Annotated[Literal["ipv4", "ipv6"], Lower]
InnerMtu = Annotated[Literal["fitted", "default"], Lower]


def _proposals_of(protocol: proposals.Protocol) -> AfterValidator:
    def checked(text: str) -> str:
        proposals.choices(text, protocol)
        return text

    return AfterValidator(checked)


IkeProposals = Annotated[LowerWord, _proposals_of("ike")]
EspProposals = Annotated[LowerWord, _proposals_of("esp")]


class Responder(Model):
    """What end B accepts, where that is not what end A offers."""

    ike: IkeProposals | None = None
    esp: EspProposals | None = None


class LayerCommands(Model):
    """For a tunnel that pqlab does not configure. Each runs at both ends."""

    up: Argv
    down: Argv
    counters: Argv | None = None
    capture: StrictBool = True  # false if the packets are encrypted only after they leave the gateway


class Layer(Model):
    between: Annotated[Literal["gateways", "hosts"], Lower] = "gateways"
    ike: IkeProposals | None = None
    esp: EspProposals | None = None
    responder: Responder | None = None
    auth: Annotated[Literal["psk", "certificate"], Lower] = "psk"
    certificate: Certificates | None = None
    replay_window: Annotated[int, Field(ge=32, le=WIDEST_REPLAY_WINDOW, strict=True)] | None = None
    ppk: Ppk | None = None
    udp: StrictBool = False
    offload: Annotated[Literal["crypto", "packet"], Lower] | None = None
    tls: Tls | None = None
    rapid: Rapid | None = None
    commands: LayerCommands | None = None
    ppk_exchange: Annotated[Literal["ike_auth", "ike_intermediate"], Lower] | None = None
    swanctl: SwanctlFiles | None = None
    existing: Literal[True] | None = None  # the tunnel that is already up on the testbed

    @model_validator(mode="before")
    @classmethod
    def _a_certificate_implies_its_auth(cls, given: Any) -> Any:
        is_implied = isinstance(given, dict) and "certificate" in given and "ike" in given
        return {"auth": "certificate", **given} if is_implied else given

    @model_validator(mode="after")
    def _is_keyed_one_way(self) -> Self:
        if self.ppk_exchange and not self.ppk:
            raise ValueError('"ppk_exchange" needs a "ppk"')
        if self.swanctl:
            if misplaced := self.model_fields_set - {"between", "swanctl"}:
                raise ValueError(
                    f'a layer with "swanctl" takes no "{min(misplaced)}": the swanctl.conf files set that'
                )
        elif self.existing:
            if misplaced := self.model_fields_set - {"existing"}:
                raise ValueError(
                    f'a layer with "existing" takes no "{min(misplaced)}": the tunnel is up already'
                )
        elif self.rapid:
            if misplaced := self.model_fields_set - {"between", "esp", "rapid"}:
                raise ValueError(f'a layer with "rapid" takes no "{min(misplaced)}"')
            if not CIPHERS.fullmatch(self.esp or ""):
                raise ValueError(
                    'a layer with "rapid" needs an "esp" of AES-GCM, AES-CCM, AES-CBC or Blowfish, '
                    'such as "aes256gcm16" or "aes256-sha256"'
                )
        elif "blowfish" in f"{self.ike} {self.esp}":
            raise ValueError('Blowfish is obsolete, and only a layer with "rapid" takes it')
        elif self.commands:
            if misplaced := self.model_fields_set & {"ike", "auth", "ppk", "offload", "tls"}:
                raise ValueError(
                    f'a layer with "commands" takes no "{min(misplaced)}": your commands configure the tunnel'
                )
        elif self.tls:
            if misplaced := self.model_fields_set & {"ike", "auth", "ppk", "udp"}:
                raise ValueError(f'a layer with "tls" takes no "{min(misplaced)}": it has no IKE')
            if not re.fullmatch(r"aes\d+gcm\d*", self.esp or ""):
                raise ValueError('a layer with "tls" needs AES-GCM alone, such as esp = "aes256gcm16"')
        elif not (self.ike and self.esp):
            raise ValueError(f'the key "{"esp" if self.ike else "ike"}" is missing')
        return self

    @model_validator(mode="after")
    def _can_be_negotiated(self) -> Self:
        if self.keying != "ike":
            if misplaced := self.model_fields_set & {"responder", "certificate", "replay_window"}:
                raise ValueError(f'a layer with "{self.keying}" takes no "{min(misplaced)}"')
            if self.esp and len(proposals.choices(self.esp, "esp")) > 1:
                raise ValueError(f'a layer with "{self.keying}" takes one "esp", with no alternatives')
            return self
        if self.certificate and self.auth != "certificate":
            raise ValueError('a layer with a "certificate" cannot have auth = "psk"')
        for protocol in ("ike", "esp"):
            if not self.agreeable(protocol):
                raise ValueError(f'the responder accepts nothing that "{protocol}" offers')
        return self

    def offer(self, protocol: proposals.Protocol, end: int) -> str:
        """The proposals of end A (0) or end B (1), in strongSwan's syntax."""
        responders = self.responder and getattr(self.responder, protocol)
        return str(responders if end and responders else getattr(self, protocol))

    def agreeable(self, protocol: proposals.Protocol) -> Sequence[proposals.Proposal]:
        """All that the two ends can agree on, with the responder's first choice first."""
        return proposals.common(self.offer(protocol, 0), self.offer(protocol, 1), protocol)

    def left_open(self, protocol: proposals.Protocol) -> set[str]:
        """The kinds of algorithm of which the two ends name more than one, or which are optional."""
        every = [p.names() for end in (0, 1) for p in proposals.choices(self.offer(protocol, end), protocol)]
        kinds = {kind for names in every for kind in names}
        return {kind for kind in kinds if len({names.get(kind) for names in every}) > 1}

    @property
    def certificates(self) -> Certificates | None:
        """None if the ends authenticate with a preshared key."""
        return (self.certificate or Certificates(intermediates=0)) if self.auth == "certificate" else None

    @property
    def keying(self) -> str:
        """Its row in the table of pqlab.ipsec.keying."""
        return next((name for name in ("commands", "tls", *_ALONE) if getattr(self, name)), "ike")

    def beside(self, file: Path) -> Self:
        """Its paths count from the folder of the file that names them."""
        rapid = self.rapid and self.rapid.model_copy(update={"keys": self.rapid.keys.beside(file)})
        if self.swanctl:
            return self.model_copy(update={"swanctl": self.swanctl.beside(file)})
        placed = {
            "ppk": self.ppk and self.ppk.beside(file),
            "certificate": self.certificate and self.certificate.beside(file),
        }
        return self.model_copy(update={**placed, "rapid": rapid})


class Link(Model):
    """Each property holds in each direction."""

    rate: Rate | None = None
    mtu: Annotated[Mtu, Field(strict=True)] | None = None
    delay: Delay = 0
    jitter: Delay = 0
    loss: Loss = 0

    @property
    def is_shaped(self) -> bool:
        return bool(self.rate or self.delay or self.loss)

    @model_validator(mode="after")
    def _jitter_is_within_delay(self) -> Self:
        if self.jitter > self.delay:
            raise ValueError("the jitter cannot be more than the delay")
        return self


class ScenarioFile(Model):
    description: str = ""
    caveat: str = ""  # said with every run of it
    family: IpFamily = "ipv4"
    inner_mtu: InnerMtu = "fitted"
    layers: tuple[Layer, ...] = Field(default=(), alias="layer", max_length=100)
    link: Link = Link()

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        places = [layer.between for layer in self.layers]
        if places != sorted(places):
            raise ValueError("layers go outermost first, so those between gateways come before the hosts'")
        if len(self.layers) > 1 and (alone := [x.keying for x in self.layers if x.keying in _ALONE]):
            raise ValueError(f'a layer with "{alone[0]}" must be the only one')
        if self.family == "ipv6" and (self.link.mtu or 1280) < 1280:
            raise ValueError("IPv6 needs a link MTU of 1280 or more")
        return self


@dataclass(frozen=True)
class Scenario:
    name: str
    path: Path
    file: ScenarioFile

    def resolved(self) -> dict[str, Any]:
        """For the run's record. Of a command it keeps the program alone, as the rest may hold a key."""
        table = self.file.model_dump(mode="json", by_alias=True, exclude_none=True)
        for layer, given in zip(table["layer"], self.file.layers, strict=True):
            layer |= {"ppk": given.ppk.resolved()} if given.ppk else {}
            rapid = layer.get("rapid", {})
            rapid |= {"keys": given.rapid.keys.resolved()} if given.rapid else {}
            for settings in (layer.get("ppk", {}), layer.get("commands", {}), rapid.get("keys", {})):
                for key in settings.keys() & {"argv", "up", "down", "counters"}:
                    settings[key] = settings[key][:1]
        return table


def shipped() -> dict[str, Path]:
    return files.shipped_names("tunnels", ".toml")


def load(name: str) -> Scenario:
    """A shipped scenario by its name, or the user's own by its path."""
    path = files.find("scenario", name, shipped())
    if swanctl.is_such_a_file(path):
        raise InputError(f"{path}: a swanctl.conf describes only one end of a tunnel.", swanctl.HOW)
    file = files.load(path, ScenarioFile)
    if "layers" not in file.model_fields_set:
        raise InputError(
            f"{path}: it has no [[layer]], so it would measure clear text.", 'For that, write "layer = []".'
        )
    layers = [layer.beside(path) for layer in file.layers]
    for pair in filter(None, (layer.swanctl for layer in layers)):
        swanctl.read_pair(pair)  # to refuse bad files before a run exists
    return Scenario(path.stem, path, file.model_copy(update={"layers": tuple(layers)}))


def load_all(names: Sequence[str]) -> list[Scenario]:
    """Two swanctl.conf files in a row are one scenario. One that is named twice counts once."""
    found: dict[object, Scenario] = {}
    waiting = list(names)
    while waiting:
        paths = [files.find("scenario", name, shipped()) for name in waiting[:2]]
        if len(paths) == 2 and all(map(swanctl.is_such_a_file, paths)):
            found[paths[0].resolve(), paths[1].resolve()] = _of_swanctl_files(*paths)
            del waiting[:2]
        else:
            found[paths[0].resolve()] = load(waiting.pop(0))
    return list(found.values())


def _of_swanctl_files(a: Path, b: Path) -> Scenario:
    """It is named after the files, or after their folders if the files have one name."""
    pair = SwanctlFiles(a=a, b=b)
    swanctl.read_pair(pair)
    parts = [a.stem, b.stem] if a.stem != b.stem else [path.absolute().parent.name for path in (a, b)]
    return Scenario("-".join(parts), a, ScenarioFile(layer=(Layer(swanctl=pair),)))


def descriptions() -> dict[str, str]:
    return {name: load(name).file.description for name in shipped()}
