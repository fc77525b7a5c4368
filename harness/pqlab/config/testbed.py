"""A lab file's `[testbed.NAME]` table. docs/testbeds.md is its reference."""

from ipaddress import IPv4Interface, IPv6Interface
from typing import Annotated

from pydantic import Field, IPvAnyAddress, model_validator
from typing_extensions import Self

from pqlab.config.installations import TrexTable, VppTable
from pqlab.config.validation import BitRate, Model

Interface = Annotated[str, Field(pattern=r"^\w[\w.-]{0,14}$")]


class Place(Model):
    machine: str
    interface: Interface  # the one that faces the far side


class End(Place):
    """A host or a gateway. An address that is left out is the first that the interface has."""

    ipv4: IPv4Interface | None = None
    ipv6: IPv6Interface | None = None


class Gateway(End):
    inward: Interface | None = None  # the one that faces its host
    inward_ipv4: IPv4Interface | None = None
    inward_ipv6: IPv6Interface | None = None


class InnerEnd(Model):
    """A machine at one end of a tunnel that is already up."""

    machine: str
    inner: IPvAnyAddress  # an address of its own that the tunnel protects


class TestbedTable(Model):
    """With no gateways and no ends, it is four namespaces on this machine."""

    __test__ = False  # Its name would make pytest collect it.

    description: str = ""
    host_a: End | None = None  # left out, the gateway is its own host
    gateway_a: Gateway | None = None
    gateway_b: Gateway | None = None
    host_b: End | None = None
    end_a: InnerEnd | None = None
    end_b: InnerEnd | None = None
    tap: Place | None = None
    line_rate: Annotated[BitRate, Field(gt=0)] | None = None
    trex: TrexTable | None = None
    vpp: VppTable | None = None

    @model_validator(mode="after")
    def _has_two_ends_or_none(self) -> Self:
        if not self.ends:
            return self
        if not (self.end_a and self.end_b):
            raise ValueError(f'the key "end_{"b" if self.end_a else "a"}" is missing')
        if misplaced := self.model_fields_set - {"description", "end_a", "end_b", "tap", "line_rate"}:
            raise ValueError(f'a tunnel that is already up has only its two ends, and no "{min(misplaced)}"')
        if self.end_a.machine == self.end_b.machine or self.end_a.inner == self.end_b.inner:
            raise ValueError("end_a and end_b each need a machine and an inner address of their own")
        if self.end_a.inner.version != self.end_b.inner.version:
            raise ValueError("the two inner addresses must both be IPv4, or both IPv6")
        return self

    @model_validator(mode="after")
    def _is_a_row(self) -> Self:
        if self.ends:
            return self
        if (self.places or self.line_rate) and not (self.gateway_a and self.gateway_b):
            raise ValueError(f'the key "gateway_{"b" if self.gateway_a else "a"}" is missing')
        for side, host, gateway in [("a", self.host_a, self.gateway_a), ("b", self.host_b, self.gateway_b)]:
            if host and gateway and not gateway.inward:
                raise ValueError(f'gateway_{side} needs "inward", its interface towards host_{side}')
        roles: dict[str, str] = {}
        for key, place in self.places.items():
            if key != "tap" and roles.setdefault(place.machine, key) != key:
                raise ValueError(
                    f'"{place.machine}" is both {roles[place.machine]} and {key}. Each needs a machine of its'
                    " own; for a host that is its own gateway, leave the host out"
                )
        return self

    @property
    def places(self) -> dict[str, Place]:
        return {key: value for key, value in self if isinstance(value, Place)}

    @property
    def ends(self) -> dict[str, InnerEnd]:
        return {key: value for key, value in self if isinstance(value, InnerEnd)}

    @property
    def machines(self) -> dict[str, str]:
        """The machines that it names, by the key that names them."""
        generator = {"trex": self.trex.machine} if self.trex and self.trex.machine else {}
        ends = {key: end.machine for key, end in self.ends.items()}
        return ends | {key: place.machine for key, place in self.places.items()} | generator
