"""φ's prior, and the kinds of variable that PyMC lacks."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import log

from conjreg._inputs import Prior

# Coordinates for the sampler, of no interest in themselves.
WHITE_VARIABLES = ("white_phi", "white_flat", "white_unseen", "white_seen", "white_shrunk")


def noise_precision(name: str, prior: Prior, *, times: Any = 1.0, start: float = 1.0) -> Any:
    """φ × `times`, where φ ~ Gamma(a/2, rate b/2), or p(φ) ∝ 1/φ if a = 0."""
    if prior.noise_variance is None:
        return improper(name, lambda value: -pt.log(value), start=start, default_transform=log)
    a, b = prior.noise_df, prior.noise_df * prior.noise_variance
    # PyMC 6.2 keeps a Python float in single precision if that holds it exactly.
    return pm.Gamma(name, alpha=np.float64(a / 2), beta=np.float64(b / 2) / times)


def uniform_share(name: str, v: float) -> Any:
    """x, where xv / (1 + xv) is uniform: that is, log x is logistic about −log v."""
    return log_scale_variable(
        name, lambda size: pt.exp(pm.Logistic.dist(-math.log(v), 1, size=size)), 1 / v
    )


def log_scale_variable(name: str, dist: Callable[[Any], Any], start: float) -> Any:
    """A positive function of another distribution, whose log the sampler moves."""
    point = pt.as_tensor(start, dtype="float64")
    return pm.CustomDist(name, dist=dist, support_point=lambda *_: point, default_transform=log)


def improper(name: str, logp: Callable[..., Any], *parents: Any, start: Any, **options: Any) -> Any:
    """A variable with the log density logp(value, *parents), which need not integrate.

    pm.Flat with a Potential would do, but would start the sampler far from the data's units, and
    make PyMC warn in posterior predictive sampling.
    """
    point = pt.as_tensor(start, dtype="float64")
    return pm.CustomDist(name, *parents, logp=logp, support_point=lambda *_: point, **options)
