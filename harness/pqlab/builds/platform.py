"""A host, with how to build for it, launch on it and count on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pqlab.builds import cores
from pqlab.builds.cores import Cluster
from pqlab.builds.roots import emulator
from pqlab.builds.toolchain import VARIANTS, Variant
from pqlab.config.lab import Machine
from pqlab.config.profile import Profile
from pqlab.hosts import sysfs
from pqlab.hosts.base import Host
from pqlab.hosts.local import LocalHost
from pqlab.model.errors import UnavailableError
from pqlab.model.records import Origin

COUNTED = "qemu"  # the counter of a platform that has instruction counts, and no time
_MOST_CPUS = 4  # One of so many is nearly always alone, and the rest of a large machine is left in peace.
_DEVICE_TREE = "/proc/device-tree/compatible"
_QEMU_BOARDS = ("riscv-virtio", "linux,dummy-virt")


@dataclass(frozen=True, kw_only=True)
class Platform:
    name: str
    host: Host
    architecture: str
    features: frozenset[str]
    origin: Origin = "measured"
    launcher: tuple[str, ...] = ()  # goes before the executable: an emulator
    cpu: int | None = None  # to pin to; by default the last that is allowed
    other_cpus: Sequence[int] = ()  # like cores, which a timing may move to while its own is shared
    counter: str = "auto"
    clusters: Sequence[Cluster] = ()
    profile: Profile = field(default_factory=Profile)

    @property
    def model(self) -> str:
        """Of the core that is measured."""
        return next((cluster.model for cluster in self.clusters if self.cpu in cluster.cpus), "unknown")

    @property
    def variants(self) -> list[Variant]:
        """Those that it can run, fastest first."""
        known = VARIANTS.get(self.architecture, (Variant("portable"),))
        runnable = [variant for variant in known if variant.needs <= self.features]
        return [variant for variant in runnable if self.counter == COUNTED or not variant.is_simulated]


def local() -> Platform:
    return probed("local", LocalHost(), Machine(), Profile())


def probed(name: str, host: Host, machine: Machine, profile: Profile) -> Platform:
    """What the host says of itself counts, not what its profile expects."""
    architecture = host.run(["uname", "-m"], timeout=60).text.strip()
    if profile.architecture not in (None, architecture):
        raise UnavailableError(
            f"{name} is {architecture}, and its profile {machine.profile} is for {profile.architecture}.",
            "Mend `profile` or `ssh` in the lab file.",
        )
    files = sysfs.read(host, *cores.FILES, _DEVICE_TREE)
    clusters = cores.clusters(files)
    chosen = [cluster for cluster in clusters if machine.cpu in (None, *cluster.cpus)]
    if not chosen:
        usable = "; ".join(map(str, clusters)) or "none that /proc/cpuinfo shows"
        raise UnavailableError(f"{name} has no CPU {machine.cpu} for us.", f"Set `cpu` to one of: {usable}.")
    is_qemu = any(board in files.get(_DEVICE_TREE, "").split() for board in _QEMU_BOARDS)
    is_emulated = is_qemu if machine.emulated is None else machine.emulated
    return Platform(
        name=name,
        host=host,
        architecture=architecture,
        features=chosen[0].features | machine.features,
        origin="emulated" if is_emulated else "measured",
        cpu=chosen[0].cpus[-1] if machine.cpu is None else machine.cpu,
        other_cpus=chosen[0].cpus[-_MOST_CPUS:-1] if machine.cpu is None else (),
        counter=machine.counter,
        clusters=clusters,
        profile=profile if machine.energy else profile.model_copy(update={"meter": ()}),
    )


def expected(name: str, profile: Profile) -> Platform:
    """As its profile has it. An emulator is just that; a machine that is down is known no better."""
    qemu = profile.emulator
    return Platform(
        name=name,
        host=LocalHost(),
        architecture=profile.architecture or "unknown",
        features=profile.features,
        origin="emulated" if qemu else "measured",
        # With no environment, which would move the program's stack.
        launcher=("env", "-i", *emulator.command(qemu), "-cpu", qemu.cpu) if qemu else (),
        counter=COUNTED if qemu else "auto",
        profile=profile,
    )
