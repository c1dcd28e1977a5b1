"""Bayesian linear regression with exact answers. Start with `fit`."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"
__all__ = [
    "Check",
    "Distribution",
    "NormalGamma",
    "Posterior",
    "Reference",
    "Shrinkage",
    "check",
    "data",
    "fit",
    "load",
    "read_table",
]

if TYPE_CHECKING:
    from . import data
    from . import plot as plot
    from ._checker import Check, check
    from ._distribution import Distribution
    from ._fit import fit
    from ._posterior import Posterior
    from ._priors import NormalGamma, Reference, Shrinkage
    from ._reader import read_table
    from ._saved import load
else:
    # Names load on first use, so that `conjreg --help` does not wait for NumPy.
    _HOMES = {
        "Check": "._checker",
        "Distribution": "._distribution",
        "NormalGamma": "._priors",
        "Posterior": "._posterior",
        "Reference": "._priors",
        "Shrinkage": "._priors",
        "check": "._checker",
        "fit": "._fit",
        "load": "._saved",
        "read_table": "._reader",
    }

    def __getattr__(name: str) -> object:
        if name in ("data", "plot"):
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
