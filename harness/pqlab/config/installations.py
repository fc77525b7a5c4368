"""The lab file's tables for programs that the user brings: TRex and VPP. See docs/frames.md."""

from typing import Annotated

from pydantic import Field, StrictBool, StrictInt, model_validator
from typing_extensions import Self

from pqlab.config.validation import Model

AbsolutePath = Annotated[str, Field(pattern=r"^/[^\x00\n]*$")]
_Port = Annotated[StrictInt, Field(ge=0, le=255)]
_Interface = Annotated[str, Field(pattern=r"^[\w.-]{1,15}$")]


class TrexTable(Model):
    """A stateless TRex server, with one port towards each gateway."""

    server: Annotated[str, Field(pattern=r"^[\w.-]+(:\d{1,5})?$")] | None = None
    installation: AbsolutePath | None = None  # the folder of t-rex-64, for pqlab to start
    machine: str | None = None  # where that folder is, if its ports are real ones
    config: AbsolutePath = "/etc/trex_cfg.yaml"  # on that machine
    ports: tuple[_Port, _Port] = (0, 1)
    interfaces: tuple[_Interface, _Interface] | None = None  # the gateways' own, where those ports arrive
    force: StrictBool = False  # take the ports from whoever has them

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if not (self.server or self.installation):
            raise ValueError('give the "server" of a running TRex, or an "installation" for pqlab to start')
        if self.machine and not (self.server and self.installation):
            raise ValueError('a "machine" needs the "installation" to start there, and the "server" to reach')
        if self.server and self.installation and not self.machine:
            raise ValueError('name the "machine" on which to start that "installation"')
        if self.ports[0] == self.ports[1]:
            raise ValueError("the two ports must differ")
        return self


class VppTable(Model):
    """VPP as it is installed on both gateways."""

    plugin: AbsolutePath  # libstrongswan-kernel-vpp.so, from VPP's extras
    prefix: AbsolutePath = "/usr"  # has bin/vpp
