"""Any prior on β, restated as: flat in some coordinates, independent normal in the rest."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from .._inputs import Columns, ResolvedPrior, not_semidefinite
from .._linalg import EPS, Array, Mask

_ASYMMETRY = 1e-8  # the most that rounding explains, in a matrix with a unit diagonal


@dataclass(frozen=True)
class PriorBasis:
    """β = mean + root @ θ, where θ_j is flat or has the prior N(0, τ / (precision_j φ))."""

    flat: Mask
    precision: Array | None  # None stands for the columns' variances
    mean: Array | None = None
    root: Array | None = None
    pooled: tuple[slice, ...] = ()  # the levels of each shrunk factor, which share one variance

    @property
    def leaves_first_free(self) -> bool:
        """Whether the first coefficient is itself a flat coordinate."""
        return bool(self.flat[0] and (self.root is None or not self.root[0, 1:].any()))

    def mean_at(self, origin: Array) -> float:
        """What the prior mean predicts at a point, whose entry for the intercept is 0."""
        return 0.0 if self.mean is None else float(self.mean[0] + (origin * self.mean).sum())


def basis_for(prior: ResolvedPrior, columns: Columns) -> PriorBasis:
    """Restate a prior with every ratio at 1, when its terms all have the same precision."""
    precision = prior.terms[0].precision if prior.terms else 0.0
    if precision is None:
        return PriorBasis(prior.flat, None, pooled=shrunk_factors(columns, prior.flat))
    if np.ndim(precision) < 2:
        return PriorBasis(prior.flat, np.full(columns.width, precision), prior.mean)
    flat, root = _whiten(np.asarray(precision))
    return PriorBasis(flat, np.ones(columns.width), prior.mean, root)


def shrunk_factors(columns: Columns, flat: Mask) -> tuple[slice, ...]:
    """Return the span of coefficients of each factor that is shrunk."""
    return tuple(span for span in map(columns.span, columns.factors) if not flat[span.start])


def _whiten(precision: Array) -> tuple[Mask, Array]:
    """Find coordinates θ in which C is diagonal with entries 0 or 1: which are flat, and the root.

    If D⁻¹CD⁻¹ = VΛV' has a unit diagonal, the columns of D⁻¹VΛ^(−1/2) are such coordinates. Those
    with λ = 0 are flat, and are made orthonormal, as the evidence assumes.
    """
    D = np.sqrt(precision.diagonal())
    if (np.abs(precision - precision.T) > _ASYMMETRY * np.outer(D, D)).any():
        raise not_semidefinite("it is not symmetric")
    flat = D == 0
    if precision[flat].any():
        raise not_semidefinite("a row with 0 on the diagonal has other entries")
    # On a unit diagonal, "zero up to rounding" does not depend on the columns' units.
    block = np.ix_(~flat, ~flat)
    D = D[~flat]
    values, vectors = linalg.eigh((precision + precision.T)[block] / (2 * np.outer(D, D)))
    rounding = 4 * EPS * len(values) * values[-1]
    if values[0] < -rounding:
        raise not_semidefinite(f"scaled to a unit diagonal, it has the eigenvalue {values[0]:.3g}")
    null = values <= rounding
    vectors /= D[:, None]
    vectors[:, ~null] /= np.sqrt(values[~null])
    vectors[:, null] = linalg.qr(vectors[:, null], mode="economic")[0]
    root = np.eye(len(flat))
    root[block] = vectors
    flat[~flat] = null
    return flat, root
