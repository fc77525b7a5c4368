"""Finds a platform by name, and holds it for one measurement at a time."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from pqlab.builds import emulator, packages, platform
from pqlab.builds.platform import Platform
from pqlab.builds.toolchain import Variant
from pqlab.config import files, lab, profile
from pqlab.config.lab import Machine
from pqlab.config.profile import Profile
from pqlab.errors import InputError, PqlabError, unknown
from pqlab.hosts import ssh
from pqlab.lab import locks
from pqlab.micro.tuning import tuned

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
    def open(self) -> Iterator[Platform]:
        """Ready to be measured."""
        emulated = self.profile.emulator
        with (
            locks.hold(self.locks, shared=[locks.THIS_MACHINE] if emulated else []),
            self.reach() as reached,
            tuned(reached) if self.machine.tune and not emulated else contextlib.nullcontext(),
        ):
            yield reached


def known() -> dict[str, str]:
    """Each platform's name and description."""
    profiles = {name: profile.load(path) for name, path in profile.shipped().items()}
    return {
        name: each.description + ("" if _runs_here(each) else ". A profile, for a machine in the lab file")
        for name, each in profiles.items()
    } | {
        name: machine.description or f"{machine.profile}, {machine.ssh or 'this machine'}"
        for name, machine in lab.current().machine.items()
    }


def find(name: str) -> Target:
    """A machine of the lab file; or a profile, by name or path, that runs here or that one machine has."""
    rack = lab.current()
    for listed in (name, *rack.machine):
        if listed in rack.machine and listed.casefold() == name.casefold():
            return _of_machine(rack, listed)
    if name.casefold() not in profile.shipped() and not name.endswith(".toml") and "/" not in name:
        raise unknown("platform", name, known())
    path = files.find("profile", name, profile.shipped())
    found = profile.load(path)
    if _runs_here(found) or path not in profile.shipped().values():
        return Target(
            path.stem, Machine(profile=name), found, [path.stem if found.emulator else locks.THIS_MACHINE]
        )
    having = [listed for listed, machine in rack.machine.items() if machine.profile.casefold() == path.stem]
    if len(having) == 1:
        return _of_machine(rack, having[0])
    if having:
        raise InputError(
            f"{rack.path} has several machines with the profile {path.stem}. Name one: {', '.join(having)}."
        )
    raise InputError(
        f"{path.stem} is a profile, and {rack.path} has no machine with it. Add one:\n\n"
        f'[machine.{path.stem}]\nprofile = "{path.stem}"\nssh = "USER@HOST"  # leave it out for this machine'
    )


def resolve(names: Sequence[str] | None) -> list[str]:
    """Checks the names, before a run is begun. Each platform stays once."""
    return list({find(name).name: name for name in names or [DEFAULT]}.values())


def open_platform(name: str) -> contextlib.AbstractContextManager[Platform]:
    return find(name).open()


def counter_named(name: str | None) -> str | None:
    """Checks the name, before a run is begun."""
    if name and name.casefold() not in get_args(lab.Counter):
        raise unknown("counter", name, get_args(lab.Counter))
    return name.casefold() if name else None


def with_counter(opened: Platform, counter: str | None) -> Platform:
    """An emulator counts instructions, whatever is asked for."""
    return replace(opened, counter=counter) if counter and not opened.profile.emulator else opened


def variants(name: str) -> list[Variant]:
    """Of a machine that is down, those that its profile expects: its results then say that it is."""
    target = find(name)
    with contextlib.suppress(PqlabError), target.reach() as reached:
        return reached.variants
    return target.expected.variants


def _runs_here(found: Profile) -> bool:
    return bool(found.emulator or not found.architecture)


def _of_machine(rack: lab.Lab, name: str) -> Target:
    machine = rack.machine[name]
    is_path = machine.profile.endswith(".toml") or "/" in machine.profile
    try:
        written = str(rack.beside(machine.profile)) if is_path else machine.profile
        found = profile.load(files.find("profile", written, profile.shipped()))
        if found.emulator and machine.ssh:
            raise InputError(f"{machine.profile} is an emulator, which runs on this machine. Take `ssh` out.")
    except InputError as error:
        raise InputError(f"{rack.path}, machine, {name}, profile: {error}") from None
    return Target(name, machine, found, machine.lock or [name] if found.emulator else rack.locks(name))
