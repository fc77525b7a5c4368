"""A valid file of each format that pqlab reads, of any size, with the function that reads it."""

import logging
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from pqlab.exchange import importing
from pqlab.exchange.importing.marking import ImportOptions
from pqlab.vectors import finding

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from conformance import vector_files
from imports import bench_files, tool_files

logging.getLogger("pqlab").setLevel(logging.ERROR)

Reader = Callable[[Path], object]


def imported(path: Path) -> object:
    return importing.import_files(Path(":memory:"), [path], ImportOptions())


def as_vectors(path: Path) -> object:
    return finding.find([path])


def files(folder: Path, size: int) -> Iterator[tuple[str, Path, Reader]]:
    """Each has about `size` rows. A run of iperf3, or a case of vectors, counts as ten rows."""
    folder.mkdir()
    for write in bench_files.WRITERS:
        yield write.__name__, write(folder / write.__name__, size), imported
    for name, text_of in tool_files.WRITERS.items():
        (folder / name).write_text(text_of(max(size // 10, 2) if name.startswith("iperf3") else size))
        yield name, folder / name, imported
    for name in vector_files.FORMATS:
        yield name, vector_files.write_vectors(folder, name, max(size // 10, 2)), as_vectors
