"""Figures of a posterior. Each function returns matplotlib axes. Needs the plot extra."""

from .._base.extras import require

require("plot", "conjreg.plot")

from ._coefficients import coefficients  # noqa: E402
from ._overview import overview  # noqa: E402
from ._predictions import (
    loo,  # noqa: E402
    predictions,  # noqa: E402
)
from ._risk import risk  # noqa: E402
from ._shrinkage import (
    paths,  # noqa: E402
    tau,  # noqa: E402
)

__all__ = ["coefficients", "loo", "overview", "paths", "predictions", "risk", "tau"]
