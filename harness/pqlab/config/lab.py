"""The lab file: the one place where users describe their rack."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, StrictBool, model_validator
from typing_extensions import Self

from pqlab.config import files
from pqlab.config.testbed import TestbedTable
from pqlab.config.validation import Bytes, Model, Seconds
from pqlab.model.errors import suggest

VARIABLE = "PQLAB_LAB"
DEFAULT_PATH = Path("lab.toml")
THIS_MACHINE = "local"  # the controller's lock


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text):
        raise ValueError('a name has up to 64 letters, digits, ".", "_" and "-"')
    return text


def _destination(text: str) -> str:
    if not re.fullmatch(r"[\w\[][\w.@:/%\[\]+-]*", text):
        raise ValueError(
            f'"{text:.60}" is not a destination, such as "board", "user@board" or "ssh://user@board:2222".'
            " Options belong in your SSH config"
        )
    return text


def _listed(written: Any) -> Any:
    return [written] if isinstance(written, str) else written


def _with_commas(written: Any) -> Any:
    """A value as a suite's variable has it."""
    if isinstance(written, list):
        return ", ".join(map(str, written))
    return str(written) if isinstance(written, int | float) else written


Name = Annotated[str, AfterValidator(_name)]

Counter = Literal["auto", "pmu", "calibrated", "tsc", "clock", "task-clock"]


class Machine(Model):
    description: str = ""
    profile: str = "local"  # one of platforms/, or a path
    ssh: Annotated[str, AfterValidator(_destination)] | None = None  # left out, it is this machine
    ssh_config: Path | None = None  # in place of ~/.ssh/config
    sudo: StrictBool = False
    lock: Annotated[tuple[Name, ...], BeforeValidator(_listed)] = ()
    patience: Annotated[Seconds, Field(ge=1, le=3600)] = 20.0  # with a machine that does not answer
    folder: Annotated[str, Field(pattern=r"^[^:\n]+$")] = "/tmp"  # under which we work there
    keep_files: StrictBool = False
    cpu: Annotated[int, Field(ge=0, strict=True)] | None = None
    counter: Counter = "auto"
    features: frozenset[str] = frozenset()  # that its kernel does not list
    emulated: StrictBool | None = None  # by default, whether it is QEMU's own board
    energy: StrictBool = True
    tune: StrictBool = False


class Nightly(Model):
    """With no platforms or testbeds, it covers all of the file's."""

    platforms: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    testbeds: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    budget: Annotated[Seconds, Field(gt=0)] | None = None
    set: dict[str, Annotated[str, BeforeValidator(_with_commas)]] = Field(default_factory=dict)


class Limits(Model):
    cache: Bytes = 20e9
    logs: Bytes = 2e9


class Lab(Model):
    description: str = ""
    machine: dict[Name, Machine] = Field(default_factory=dict)
    testbed: dict[Name, TestbedTable] = Field(default_factory=dict)
    nightly: Nightly = Nightly()
    limits: Limits = Limits()
    _path: Path = PrivateAttr(DEFAULT_PATH)

    @model_validator(mode="after")
    def _names_its_machines(self) -> Self:
        for name, testbed in self.testbed.items():
            for key, machine in testbed.machines.items():
                if machine not in self.machine:
                    hint = suggest(machine, self.machine)
                    raise ValueError(f'testbed {name}, {key}: unknown machine "{machine}". {hint}')
        return self

    @property
    def path(self) -> Path:
        return self._path

    def beside(self, path: str | Path) -> Path:
        """A path as the file gives it: from the file's own folder."""
        return self._path.absolute().parent / Path(path).expanduser()

    def locks(self, name: str) -> tuple[str, ...]:
        """What a measurement on this machine must have to itself: by default, it, under any of its names."""
        machine = self.machine[name]
        address = (machine.ssh or "localhost").removeprefix("ssh://").rpartition("@")[2].lower()
        return machine.lock or (name, THIS_MACHINE if address in ("localhost", "127.0.0.1") else address)


def load(path: Path) -> Lab:
    lab = files.load(path, Lab)
    lab._path = path
    for name, machine in lab.machine.items():
        if machine.ssh_config:
            lab.machine[name] = machine.model_copy(update={"ssh_config": lab.beside(machine.ssh_config)})
    return lab


def find(path: Path | str | None = None) -> Lab:
    """This file, or else the one that the environment names, or the working folder's, or an empty lab."""
    if chosen := path or os.environ.get(VARIABLE):
        return load(Path(chosen))
    return load(DEFAULT_PATH) if DEFAULT_PATH.exists() else Lab()
