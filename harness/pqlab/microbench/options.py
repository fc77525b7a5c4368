"""The options that the measurements of algorithms share."""

from typing import Annotated

from pydantic import Field

from pqlab.builds.toolchain import Settings
from pqlab.config import lab
from pqlab.config.keys import Lower
from pqlab.config.options import Commas, Flag
from pqlab.config.validation import Model, PlainSeconds, Share

NameList = Annotated[list[str], Commas]
Builds = Annotated[
    NameList,
    Flag(
        "B",
        "A build, as LIBRARY[:VARIANT][@SOURCE], or all. Repeat it for several. [default: liboqs]",
        "build",
    ),
]
Platforms = Annotated[
    NameList, Flag("P", "The platform to measure on. Repeat it for several. [default: local]", "platform")
]
CounterName = Annotated[
    Annotated[lab.Counter, Lower] | None,
    Flag("NAME", "What counts the cost: pmu, calibrated, tsc or clock. [default: pmu, or else calibrated]"),
]
Margin = Annotated[Share, Field(gt=0, lt=1)]
TimeLimit = Annotated[PlainSeconds, Field(gt=0)]


class BuildOptions(Model):
    cc: Annotated[str | None, Flag("COMPILER", "The libraries' C compiler. [default: $CC]")] = None
    cflags: Annotated[str | None, Flag("FLAGS", "More compiler flags. [default: $CFLAGS]")] = None
    cmake_options: Annotated[
        list[str],
        Flag("-DNAME=VALUE", "An option for a library's CMake. Repeat it for several.", "cmake-option"),
    ] = []

    @property
    def settings(self) -> Settings:
        return Settings.given(self.cc, self.cflags, self.cmake_options)
