"""Bayesian linear regression with exact answers. Start with `fit`."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._base import __version__

__all__ = [
    "Check",
    "Comparison",
    "Distribution",
    "Factors",
    "Loo",
    "NormalGamma",
    "Posterior",
    "Posteriors",
    "Reference",
    "Risk",
    "Shrinkage",
    "__version__",
    "check",
    "compare",
    "data",
    "fit",
    "fit_many",
    "load",
    "loo",
    "read_table",
    "risk",
]

if TYPE_CHECKING:
    from . import data
    from . import plot as plot
    from ._checker import Check, check
    from ._distributions import Distribution
    from ._inputs import Factors, NormalGamma, Reference, Shrinkage
    from ._readers import read_table
    from ._results import (
        Comparison,
        Loo,
        Posterior,
        Posteriors,
        Risk,
        compare,
        fit,
        fit_many,
        load,
        loo,
        risk,
    )
else:
    # Names load on first use, so that `conjreg --help` does not wait for NumPy.
    _HOMES = {
        "Check": "._checker",
        "Comparison": "._results",
        "Distribution": "._distributions",
        "Factors": "._inputs",
        "Loo": "._results",
        "NormalGamma": "._inputs",
        "Posterior": "._results",
        "Posteriors": "._results",
        "Reference": "._inputs",
        "Risk": "._results",
        "Shrinkage": "._inputs",
        "check": "._checker",
        "compare": "._results",
        "fit": "._results",
        "fit_many": "._results",
        "load": "._results",
        "loo": "._results",
        "read_table": "._readers",
        "risk": "._results",
    }

    def __getattr__(name: str) -> object:
        if name in ("data", "plot"):
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return list(__all__)
