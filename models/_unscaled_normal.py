"""A normal prior on the coefficients that does not depend on the noise."""

from typing import Any

import pymc as pm

from conjreg._inputs import DEFAULT_PRIOR, Codes, Shrinkage

from ._building import build, design_for, global_scale, normal_coefficients


def unscaled_normal(
    X: Any,
    y: Any,
    prior: Shrinkage = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    na: Codes = None,
) -> pm.Model:
    """The model of `fit`, with y's variance s² in place of 1/φ in the coefficients' prior.

        β_j ~ N(0, τ s² / c_j)    σ² / (σ² + s²) ~ Uniform(0, 1), unless a noise prior is given

    The arguments are those of `fit`, and s² is what the unshrunk columns leave. The model has
    `beta`, `phi`, `tau` and the observed `y`.
    """
    design = design_for(X, y, prior, intercept, weights, na)

    def coefficients(phi: Any) -> Any:
        return normal_coefficients(design, global_scale(design) * design.y_sd**2 * phi, phi)

    def one_scale(draws: Any) -> Any:
        return draws["tau"] * design.y_sd**2 * draws["phi"]

    title = "normal, not scaled by the noise"
    return build(design, title, coefficients, scaled_by_phi=False, one_scale=one_scale)
