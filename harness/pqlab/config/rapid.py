"""A layer that is rekeyed many times a second, with no IKE. docs/rekeying.md is its reference."""

import re
from typing import Annotated

from pydantic import Field, StrictInt, model_validator
from typing_extensions import Self

from pqlab.config.keys import Ppk
from pqlab.config.validation import Model, Seconds

CIPHERS = re.compile(r"aes\d+[gc]cm\d*|(aes\d+|blowfish448)-sha(1|(2_)?\d{3})")

KeyPeriod = Annotated[Seconds, Field(ge=0.001, le=86_400)]
Window = Annotated[int, Field(ge=2, le=1000)]


class Omit(Model):
    """A planted fault: each end leaves out `count` key change messages after every `after` that it sends."""

    after: Annotated[StrictInt, Field(ge=1)]
    count: Annotated[StrictInt, Field(ge=0)]


class Rapid(Model):
    rotate: KeyPeriod = 0.02
    window: Annotated[Window, Field(strict=True)] = 50
    control_rotate: Annotated[Seconds, Field(ge=0.1, le=86_400)] = 3
    data_per_key_bit: Annotated[float, Field(ge=1, strict=True)] | None = None
    keys: Ppk = Ppk(source="random")
    omit: Omit = Omit(after=1, count=0)

    @model_validator(mode="after")
    def _has_one_period(self) -> Self:
        if self.keys.rotate:
            raise ValueError('"rotate" goes beside "keys", not inside it')
        return self
