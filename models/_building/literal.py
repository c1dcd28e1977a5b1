"""φ and β as a textbook states them. Nothing here is computed from the posterior."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from conjreg._linalg import Array, Mask, safe_threads

from .design import Design
from .variables import improper, noise_precision


def literal_form(design: Design, tau: Any, ratios: Any = None) -> tuple[Any, Any]:
    """Add `phi` and `beta` to the model, and return φ and Hβ. `ratios` are τ_j / τ, if random."""
    phi = noise_precision("phi", design.resolved, start=design.null_phi)

    free = ~design.conjugate.fixed
    multiplier = phi / tau  # of C, in β's prior precision
    if design.shares is not None:
        multiplier /= (design.ratios if ratios is None else ratios)[free]
    if free.all():
        beta = _coefficients("beta", "coef", design, free, multiplier)
    else:
        beta = pt.zeros(len(free))
        if free.any():
            beta = beta[free].set(_coefficients("free_beta", None, design, free, multiplier))
        beta = pm.Deterministic("beta", beta, dims="coef")
    return phi, pt.dot(design.H, beta)


def _coefficients(name: str, dims: str | None, design: Design, free: Mask, multiplier: Any) -> Any:
    """Add the free part of β ~ N(m, (multiplier × C)⁻¹), which is flat where C is zero."""
    is_diagonal = design.precision.ndim == 1
    C = design.precision[free] if is_diagonal else design.precision[np.ix_(free, free)]
    size = np.count_nonzero(free)
    m = np.zeros(size) if design.resolved.mean is None else design.resolved.mean[free]
    is_proper = ~design.flat[free]
    layout = {"dims": dims, "shape": len(m), "transform": _Standardised(design, free)}

    if is_proper.all() and is_diagonal:
        return pm.Normal(name, m, tau=multiplier * C, **layout)
    if is_proper.all():
        with safe_threads(len(C)):
            root = np.linalg.cholesky(np.linalg.inv(C))
        return pm.MvNormal(name, m, chol=root / pt.sqrt(multiplier), **layout)

    def logp(beta: Any, k: Any) -> Any:
        """Each coefficient's share of ½ rank(C) log k − ½ k (β − m)'C(β − m)."""
        pull = C * (beta - m) if is_diagonal else pt.dot(beta - m, C)
        return (pt.where(is_proper, pt.log(k), 0.0) - k * (beta - m) * pull) / 2

    start = np.zeros(size)
    start[0] = design.y_mean
    return improper(name, logp, multiplier if is_proper.any() else 1.0, start=start, **layout)


class _Standardised(Transform):  # type: ignore[misc]
    """Show the sampler the coefficients of centred and scaled data, which NUTS needs.

    The map is linear and fixed, so the density changes only by a constant.
    """

    name = "standardised"

    def __init__(self, design: Design, free: Mask) -> None:
        size = np.count_nonzero(free)
        variances = design.variances[free] / design.weights.mean()
        variances[variances == 0] = 1.0
        # With every coefficient at one unit, the columns would together explain y's variance.
        self._unit: Array = np.sqrt(design.y_mean_square / variances / size)
        self._intercept_axis = np.eye(1, size)[0]
        self._y_mean = design.y_mean
        self._column_means = design.means[free]

    def forward(self, beta: Any, *_: Any) -> Any:
        return (beta - self._shift(beta)) / self._unit

    def backward(self, value: Any, *_: Any) -> Any:
        return value * self._unit + self._shift(value * self._unit)

    def log_jac_det(self, value: Any, *_: Any) -> Any:
        return pt.zeros(value.shape[:-1]) + np.log(self._unit).sum()

    def _shift(self, slopes: Any) -> Any:
        """The intercept that puts the fit through the means, with zeros for the slopes."""
        at_means = (slopes * self._column_means).sum(axis=-1, keepdims=True)
        return self._intercept_axis * (self._y_mean - at_means)
