"""The Bayesian lasso (Park and Casella 2008): a Laplace prior, as a mixture of normals."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt

from conjreg._inputs import DEFAULT_PRIOR, Codes, Shrinkage

from ._building import build, design_for, global_scale
from ._gibbs import LassoChain


def lasso(
    X: Any,
    y: Any,
    prior: Shrinkage = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    na: Codes = None,
) -> pm.Model:
    """The model of `fit`, with a Laplace prior of the same variance in place of the normal one.

        β_j ~ N(0, τ λ_j² / (c_j φ))    λ_j² ~ Exponential(1)

    The arguments are those of `fit`. The model has `beta`, `phi`, `tau`, `local` (the λ_j) and the
    observed `y`. Unlike the lasso's estimate, its posterior sets no coefficient to zero.
    """
    design = design_for(X, y, prior, intercept, weights, na)

    def coefficients(phi: Any) -> Any:
        tau, local = global_scale(design), pm.Weibull("local", 2, 1, dims="shrunk")
        return pt.sqrt(tau / phi) * local * pm.Normal("white_shrunk", dims="shrunk")

    return build(design, "Laplace", coefficients, gibbs=LassoChain)
