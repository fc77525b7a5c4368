"""Finds a platform by name, and holds it for one measurement at a time."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pqlab.builds import packages, platform
from pqlab.builds.platform import Platform
from pqlab.builds.roots import emulator
from pqlab.builds.toolchain import Variant
from pqlab.config import files, profile
from pqlab.config.lab import Lab, Machine
from pqlab.config.profile import Profile
from pqlab.hosts import locks, ssh
from pqlab.microbench.tuning import tuned
from pqlab.model.errors import InputError, PqlabError, unknown

DEFAULT = "local"


@dataclass(frozen=True)
class Target:
    """A platform as the files have it. Finding one touches nothing."""

    name: str
    machine: Machine
    profile: Profile
    locks: Sequence[str]

    @property
    def expected(self) -> Platform:
        return platform.expected(self.name, self.profile)

    @property
    def variants(self) -> list[Variant]:
        """Of a machine that is down, those that its profile expects: its results then say that it is."""
        with contextlib.suppress(PqlabError), self.reach() as reached:
            return reached.variants
        return self.expected.variants

    def with_counter(self, counter: str | None) -> "Target":
        """An emulator counts instructions, whatever is asked for."""
        machine = self.machine.model_copy(update={"counter": counter or self.machine.counter})
        return replace(self, machine=machine)

    @contextlib.contextmanager
    def reach(self) -> Iterator[Platform]:
        """Probed, but neither locked nor tuned."""
        if self.profile.emulator:
            emulator.provide(self.profile.emulator)
            yield self.expected
        else:
            packages.require(ssh.NEEDS if self.machine.ssh else {})
            with ssh.open_machine(self.name, self.machine) as host:
                yield platform.probed(self.name, host, self.machine, self.profile)

    @contextlib.contextmanager
    def open(self, build: Callable[[Platform], object] | None = None) -> Iterator[Platform]:
        """Ready to be measured. `build` compiles for it first, while others may still measure there."""
        if build:
            with self.reach() as reached:
                build(reached)
        emulated = self.profile.emulator
        with (
            locks.hold(self.locks, shared=[locks.THIS_MACHINE] if emulated else []),
            self.reach() as reached,
            tuned(reached) if self.machine.tune and not emulated else contextlib.nullcontext(),
        ):
            yield reached


def known(lab: Lab) -> dict[str, str]:
    """Each platform's name and description."""
    found = {}
    for name, path in profile.shipped().items():
        each = profile.load(path)
        note = "" if _runs_here(each) else ". A profile, for a machine in the lab file"
        found[name] = each.description + note
    for name, machine in lab.machine.items():
        found[name] = machine.description or f"{machine.profile}, {machine.ssh or 'this machine'}"
    return found


def find(name: str, lab: Lab) -> Target:
    """A machine of the lab file; or a profile, by name or path, that runs here or that one machine has."""
    for listed in (name, *lab.machine):
        if listed in lab.machine and listed.casefold() == name.casefold():
            return _of_machine(lab, listed)
    if name.casefold() not in profile.shipped() and not name.endswith(".toml") and "/" not in name:
        raise unknown("platform", name, known(lab))
    path = files.find("profile", name, profile.shipped())
    found = profile.load(path)
    if _runs_here(found) or path not in profile.shipped().values():
        lock = path.stem if found.emulator else locks.THIS_MACHINE
        return Target(path.stem, Machine(profile=name), found, [lock])
    having = [listed for listed, machine in lab.machine.items() if machine.profile.casefold() == path.stem]
    if len(having) == 1:
        return _of_machine(lab, having[0])
    if having:
        remedy = f"Name one: {', '.join(having)}."
        raise InputError(f"{lab.path} has several machines with the profile {path.stem}.", remedy)
    raise InputError(
        f"{path.stem} is a profile, and {lab.path} has no machine with it.",
        f'Add one:\n\n[machine.{path.stem}]\nprofile = "{path.stem}"\n'
        'ssh = "USER@HOST"  # leave it out for this machine',
    )


def resolve(names: Sequence[str], lab: Lab) -> list[Target]:
    """Each platform once, however it was named."""
    targets = (find(name, lab) for name in names or [DEFAULT])
    return list({target.name: target for target in targets}.values())


def _runs_here(found: Profile) -> bool:
    return bool(found.emulator or not found.architecture)


def _of_machine(lab: Lab, name: str) -> Target:
    machine = lab.machine[name]
    is_path = machine.profile.endswith(".toml") or "/" in machine.profile
    try:
        written = str(lab.beside(machine.profile)) if is_path else machine.profile
        found = profile.load(files.find("profile", written, profile.shipped()))
        if found.emulator and machine.ssh:
            raise InputError(f"{machine.profile} is an emulator, which runs here.", "Take `ssh` out.")
    except InputError as error:
        raise InputError(f"{lab.path}, machine, {name}, profile: {error.problem}", error.remedy) from None
    return Target(name, machine, found, machine.lock or [name] if found.emulator else lab.locks(name))
