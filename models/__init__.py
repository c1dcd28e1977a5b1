"""PyMC models that match conjreg's closed form, and a way to sample them. Needs the mcmc extra."""

from conjreg._extras import require

require("mcmc", "Sampling with PyMC")

from ._convergence import Convergence, diagnose  # noqa: E402
from ._hierarchical_tau import hierarchical_tau  # noqa: E402
from ._normal_gamma import normal_gamma  # noqa: E402
from ._sample import sample  # noqa: E402

__all__ = ["Convergence", "diagnose", "hierarchical_tau", "normal_gamma", "sample"]
