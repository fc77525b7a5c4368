"""The IKE daemons that a scenario runs with, and what they add to its results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath

from typing_extensions import Self

from pqlab.ipsec.daemons import DAEMONS, DEFAULT
from pqlab.ipsec.daemons.installation import DaemonSpec, Installation
from pqlab.ipsec.network.layout import Layout
from pqlab.ipsec.planes.base import DataPlane
from pqlab.ipsec.testbeds.base import Node, Topology
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Facts, Provenance, Result

_KEYED_BY_A_DAEMON = ("ike", "swanctl")
_OURS = DaemonSpec(DEFAULT)


@dataclass(frozen=True)
class DaemonPair:
    """Those of end A and end B."""

    a: DaemonSpec = _OURS
    b: DaemonSpec = _OURS
    is_named: bool = False  # by the user. If not, results do not name it, and stay in their older series.

    def __str__(self) -> str:
        return str(self.a) if self.is_named else ""

    @property
    def short_name(self) -> str:
        """For the names of files: of a path, it has only the last part."""
        return f"{self.a.name}@{PurePath(self.a.source).name}" if self.a.source else self.a.name

    def naming(self, result: Result) -> Result:
        """A daemon stands where a library would, so that its revisions are paired as a library's are."""
        if not self.is_named:
            return result
        params = {"source": self.a.source, "peer": self.b != self.a and str(self.b)}
        own = {name: value for name, value in params.items() if value}
        return replace(result, library=self.a.name, params={**result.params, **own})


@dataclass(frozen=True)
class InstalledDaemons:
    pair: DaemonPair
    on: Mapping[Node, Installation]

    @classmethod
    def of(
        cls, pair: DaemonPair, topology: Topology, planes: Mapping[Node, DataPlane], layout: Layout
    ) -> Self:
        """Raises UnavailableError if a daemon cannot be had, or cannot do what a layer asks."""
        spans = [span for span in layout.spans if span.layer.keying in _KEYED_BY_A_DAEMON]
        # Plain traffic is given the gateways' too, so that it differs from a tunnel in its subject alone.
        ends = [*([topology.gateways] if pair.is_named else []), *(span.nodes for span in spans)]
        specs = {node: spec for nodes in ends for node, spec in zip(nodes, (pair.a, pair.b), strict=True)}
        on = {node: DAEMONS[spec.name].install(spec, node, planes[node]) for node, spec in specs.items()}
        for span in spans:
            for end, node in enumerate(span.nodes):
                own = on[node] = replace(on[node], for_users_files=bool(span.layer.swanctl))
                if lack := DAEMONS[own.spec.name].lacks(own, span, end):
                    raise UnavailableError(f"{own.spec.name} {own.version} on {node.name} {lack}.")
        return cls(pair, on)

    def suited(self, layout: Layout, planes: Mapping[Node, DataPlane]) -> Layout:
        """With the selectors that the user-space ESP of strongSwan 5 needs, where that is at an end."""
        old = {node for node, each in self.on.items() if each.major < 6 and not planes[node].in_kernel}
        spans = (replace(span, has_wide_selectors=bool(old & set(span.nodes))) for span in layout.spans)
        return replace(layout, spans=tuple(spans))

    def naming(self, result: Result) -> Result:
        """With the versions."""
        if not self.on:
            return result
        a, b, *_ = self.on.values()
        said = " and ".join(dict.fromkeys(f"{each.spec.name} {each.version}" for each in self.on.values()))
        versions = {"daemon_version": a.version}
        if (a.spec, a.version) != (b.spec, b.version):
            versions["peer_version"] = b.version
        params = {**result.params, **versions} if self.pair.is_named else result.params
        return replace(result, params=params, details={**result.details, "daemon": said})

    def provenance(self) -> Iterator[Provenance]:
        named = {str(each.spec): each for each in reversed(list(self.on.values())) if self.pair.is_named}
        for name, each in named.items():
            tree = each.spec.tree
            source: Facts = {**tree.facts, "sha256": tree.sha256} if tree else {}
            sources = [{"name": each.spec.name, "version": each.version, **source}]
            yield Provenance("build", name, {"build": name, "sources": sources, **each.facts})
