"""Bayesian linear regression with exact answers. Start with `fit`."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.7.0"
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
    from ._compare import Comparison, compare
    from ._distribution import Distribution
    from ._fit import fit
    from ._loo import Loo, loo
    from ._many import Posteriors, fit_many
    from ._posterior import Posterior
    from ._priors import Factors, NormalGamma, Reference, Shrinkage
    from ._reader import read_table
    from ._risk import Risk, risk
    from ._saved import load
else:
    # Names load on first use, so that `conjreg --help` does not wait for NumPy.
    _HOMES = {
        "Check": "._checker",
        "Comparison": "._compare",
        "Distribution": "._distribution",
        "Factors": "._priors",
        "Loo": "._loo",
        "NormalGamma": "._priors",
        "Posterior": "._posterior",
        "Posteriors": "._many",
        "Reference": "._priors",
        "Risk": "._risk",
        "Shrinkage": "._priors",
        "check": "._checker",
        "compare": "._compare",
        "fit": "._fit",
        "fit_many": "._many",
        "load": "._saved",
        "loo": "._loo",
        "read_table": "._reader",
        "risk": "._risk",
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
