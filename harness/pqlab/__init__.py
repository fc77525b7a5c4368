"""pqlab measures what post-quantum security costs, with the evidence for every number.

docs/python.md describes the names that `import pqlab` gives.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = ["Measured", "PqlabError", "ResultRow", "Results", "RunRow", "SampleRow", "measure", "open"]

if TYPE_CHECKING:
    from pqlab.api import Measured, PqlabError, ResultRow, Results, RunRow, SampleRow, measure, open
else:

    def __getattr__(name):
        """The API is loaded at its first use, since run.py has only the standard library."""
        if name not in __all__:
            raise AttributeError(f"module 'pqlab' has no attribute {name!r}")
        return getattr(importlib.import_module("pqlab.api"), name)
