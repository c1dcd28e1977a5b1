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
    from ._distributions.distribution import Distribution
    from ._inputs.priors import Factors, NormalGamma, Reference, Shrinkage
    from ._readers import read_table
    from ._results.compare import Comparison, compare
    from ._results.fit import fit
    from ._results.loo import Loo, loo
    from ._results.many import Posteriors, fit_many
    from ._results.posterior import Posterior
    from ._results.risk import Risk, risk
    from ._results.saved import load
else:
    # Names load on first use, so that `conjreg --help` does not wait for NumPy.
    _HOMES = {
        "Check": "._checker",
        "Comparison": "._results.compare",
        "Distribution": "._distributions.distribution",
        "Factors": "._inputs.priors",
        "Loo": "._results.loo",
        "NormalGamma": "._inputs.priors",
        "Posterior": "._results.posterior",
        "Posteriors": "._results.many",
        "Reference": "._inputs.priors",
        "Risk": "._results.risk",
        "Shrinkage": "._inputs.priors",
        "check": "._checker",
        "compare": "._results.compare",
        "fit": "._results.fit",
        "fit_many": "._results.many",
        "load": "._results.saved",
        "loo": "._results.loo",
        "read_table": "._readers",
        "risk": "._results.risk",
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
