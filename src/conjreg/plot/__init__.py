"""Figures of a posterior. Each function returns matplotlib axes. Needs the plot extra."""

from .._base import require

require("plot", "conjreg.plot")

from . import _overview
from ._coefficients import coefficients
from ._overview import overview
from ._predictions import loo, predictions
from ._risk import risk
from ._shrinkage import paths, tau

__all__ = ["coefficients", "loo", "overview", "paths", "predictions", "risk", "tau"]

# The command line draws the overview from a leave-one-out that it has computed already.
_overview_page = _overview.page
