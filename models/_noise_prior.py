"""φ's prior, and improper priors in general."""

from collections.abc import Callable
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import log

from conjreg._priors import Prior


def noise_precision(name: str, prior: Prior, *, times: Any = 1.0, start: float = 1.0) -> Any:
    """φ × `times`, where φ ~ Gamma(a/2, rate b/2), or p(φ) ∝ 1/φ if a = 0."""
    if prior.noise_variance is None:
        return improper(name, lambda value: -pt.log(value), start, default_transform=log)
    a, b = prior.noise_df, prior.noise_df * prior.noise_variance
    return pm.Gamma(name, alpha=a / 2, beta=b / 2 / times)


def improper(name: str, logp: Callable[[Any], Any], start: Any, **options: Any) -> Any:
    """Unlike pm.Flat, this starts the sampler in the data's units.

    An `initval` would too, but PyMC then cannot compute the model's log likelihood.
    """
    point = pt.as_tensor(start, dtype="float64")
    return pm.CustomDist(
        name, logp=lambda value: logp(value), support_point=lambda *_: point, **options
    )
