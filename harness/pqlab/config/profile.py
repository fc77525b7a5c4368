"""A platform profile: what is known of a kind of machine before it is probed."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator
from typing_extensions import Self

from pqlab.config import files
from pqlab.config.validation import Model, Seconds
from pqlab.model.errors import InputError

_Command = Annotated[tuple[str, ...], Field(min_length=1)]


class Emulator(Model):
    program: str  # one of QEMU's user-mode emulators
    cpu: str


class Meter(Model):
    name: str
    file: str  # a glob; the first match is read
    unit: Literal["uJ", "uW", "mW"]
    times: str | None = None  # a file beside it: millivolts times milliamperes are "uW"
    wraps_at: str | None = None  # a file beside it
    label_file: str | None = None  # a file beside it that says what is metered
    labels: tuple[str, ...] = ()  # those that will do
    window: Annotated[Seconds, Field(ge=0.01, le=60)] = 0.2

    @model_validator(mode="after")
    def _has_its_keys(self) -> Self:
        if (self.unit == "uJ") != (self.wraps_at is not None):
            raise ValueError('a meter with the unit "uJ" needs "wraps_at", and no other meter takes it')
        if bool(self.labels) != bool(self.label_file):
            raise ValueError('a meter has both "labels" and "label_file", or neither')
        return self


class Tuning(Model):
    """Commands that pin the clocks. In `save` and `restore`, the word {state} is a file of ours."""

    save: _Command
    apply: _Command
    restore: _Command


class Profile(Model):
    description: str = ""
    architecture: Literal["x86_64", "aarch64", "riscv64"] | None = None
    features: frozenset[str] = frozenset()  # an emulator's; of a real machine, those that are expected
    emulator: Emulator | None = None
    power_mode: str | None = None  # a file that names it
    throttle_counters: tuple[str, ...] = ()  # globs, besides those that every kernel has
    meter: tuple[Meter, ...] = ()  # the first that can be read is used
    tuning: Tuning | None = None  # by default, the performance governor

    @model_validator(mode="after")
    def _emulator_has_architecture(self) -> Self:
        if self.emulator and not self.architecture:
            raise ValueError('a profile with an emulator needs the key "architecture"')
        return self


def shipped() -> dict[str, Path]:
    return files.shipped_names("platforms", ".toml")


def load(path: Path) -> Profile:
    """An empty file would have this machine measured under another's name."""
    found = files.load(path, Profile)
    if not found.model_fields_set:
        raise InputError(f"{path}: the file is empty.", 'A profile needs at least a "description".')
    return found
