"""Any prior on β, restated as: flat in some coordinates, independent normal in the rest."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from .._inputs import Columns, ResolvedPrior, not_semidefinite
from .._linalg import EPS, Array, Mask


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
    """With every ratio at 1, where the terms have one precision between them."""
    precision = prior.terms[0].precision if prior.terms else 0.0
    if precision is None:
        return PriorBasis(prior.flat, None, pooled=shrunk_factors(columns, prior.flat))
    if np.ndim(precision) < 2:
        return PriorBasis(prior.flat, np.full(columns.width, precision), prior.mean)
    flat, root = _whiten(np.asarray(precision))
    return PriorBasis(flat, np.ones(columns.width), prior.mean, root)


def shrunk_factors(columns: Columns, flat: Mask) -> tuple[slice, ...]:
    """The coefficients of each."""
    return tuple(span for span in map(columns.span, columns.factors) if not flat[span.start])


def _whiten(precision: Array) -> tuple[Mask, Array]:
    """Coordinates in which C is 0 or 1. The flat ones are orthonormal, as the evidence assumes."""
    root = np.sqrt(precision.diagonal())
    if (np.abs(precision - precision.T) > 1e-8 * np.outer(root, root)).any():
        raise not_semidefinite("it is not symmetric")
    flat = root == 0
    if precision[flat].any():
        raise not_semidefinite("a row with 0 on the diagonal has other entries")
    # On a unit diagonal, "zero up to rounding" does not depend on the columns' units.
    block = np.ix_(~flat, ~flat)
    root = root[~flat]
    values, vectors = linalg.eigh((precision + precision.T)[block] / (2 * np.outer(root, root)))
    rounding = 4 * EPS * len(values) * values[-1]
    if values[0] < -rounding:
        raise not_semidefinite(f"scaled to a unit diagonal, it has the eigenvalue {values[0]:.3g}")
    null = values <= rounding
    vectors /= root[:, None]
    vectors[:, ~null] /= np.sqrt(values[~null])
    vectors[:, null] = linalg.qr(vectors[:, null], mode="economic")[0]
    rotation = np.eye(len(flat))
    rotation[block] = vectors
    flat[~flat] = null
    return flat, rotation
