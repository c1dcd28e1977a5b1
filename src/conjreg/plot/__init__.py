"""Figures of a posterior. Each function returns matplotlib axes. Needs the plot extra."""

from .._extras import require

require("plot", "conjreg.plot")

from ._coefficients import coefficients  # noqa: E402
from ._overview import overview  # noqa: E402
from ._predictions import predictions  # noqa: E402
from ._shrinkage import paths, tau  # noqa: E402

__all__ = ["coefficients", "overview", "paths", "predictions", "tau"]
