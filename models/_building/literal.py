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
    phi = noise_precision("phi", design.prior, start=1 / (design.spread * design.weights.mean()))

    free = ~design.conjugate.fixed
    beta, weight = pt.zeros(len(free)), phi / tau
    if design.shares is not None:
        weight /= (design.ratios if ratios is None else ratios)[free]
    if free.all():
        beta = _coefficients("beta", "coef", design, free, weight)
    else:
        if free.any():
            beta = beta[free].set(_coefficients("free_beta", None, design, free, weight))
        beta = pm.Deterministic("beta", beta, dims="coef")
    return phi, pt.dot(design.H, beta)


def _coefficients(name: str, dims: str | None, design: Design, free: Mask, weight: Any) -> Any:
    """β ~ N(m, (weight × C)⁻¹), flat where C is zero."""
    C = design.precision
    C = C[free] if C.ndim == 1 else C
    m = np.broadcast_to(getattr(design.prior, "mean", 0.0), free.shape)[free]
    rank = np.count_nonzero(~design.flat[free])
    layout = {"dims": dims, "shape": len(m), "transform": _Standardised(design, free)}

    if rank == len(m) and C.ndim == 1:
        return pm.Normal(name, m, tau=weight * C, **layout)
    if rank == len(m):
        with safe_threads(len(C)):
            root = np.linalg.cholesky(np.linalg.inv(C))
        return pm.MvNormal(name, m, chol=root / pt.sqrt(weight), **layout)

    def logp(beta: Any, weight: Any) -> Any:
        """Each coefficient's share of ½ rank log(weight) − ½ weight (β − m)'C(β − m)."""
        pull = C * (beta - m) if C.ndim == 1 else pt.dot(beta - m, C)
        return (~design.flat[free] * pt.log(weight) - weight * (beta - m) * pull) / 2

    start = np.eye(1, len(m))[0] * design.level
    return improper(name, logp, weight if rank else 1.0, start=start, **layout)


class _Standardised(Transform):  # type: ignore[misc]
    """The sampler sees the coefficients of centred and scaled data, which NUTS needs.

    The map is linear and fixed, so the density changes only by a constant.
    """

    name = "standardised"

    def __init__(self, design: Design, free: Mask) -> None:
        variances = design.variances[free] / design.weights.mean()
        self._unit: Array = np.sqrt(
            design.spread / np.where(variances, variances, 1.0) / free.sum()
        )
        self._first = np.eye(1, free.sum())[0]
        self._level, self._means = design.level, design.means[free]

    def forward(self, beta: Any, *_: Any) -> Any:
        return (beta - self._shift(beta)) / self._unit

    def backward(self, value: Any, *_: Any) -> Any:
        return value * self._unit + self._shift(value * self._unit)

    def log_jac_det(self, value: Any, *_: Any) -> Any:
        return pt.zeros(value.shape[:-1]) + np.log(self._unit).sum()

    def _shift(self, slopes: Any) -> Any:
        return self._first * (self._level - (slopes * self._means).sum(axis=-1, keepdims=True))
