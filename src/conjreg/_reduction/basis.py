"""Any prior on β, restated as: flat in some coordinates, independent normal in the rest."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from .._base.wording import counted, listing
from .._inputs.columns import Columns
from .._inputs.priors import NormalGamma, Prior, Reference, column_keys
from .._linalg.products import EPS, Array, Mask


@dataclass(frozen=True)
class Penalty:
    """β = mean + rotation @ θ, where θ_j is flat or has the prior N(0, τ / (precision_j φ))."""

    flat: Mask
    precision: Array | None  # None stands for the columns' variances
    mean: Array | None = None
    rotation: Array | None = None
    pooled: tuple[slice, ...] = ()  # the levels of each shrunk factor, which share one variance

    @property
    def leaves_first_free(self) -> bool:
        """Whether the first coefficient is itself a flat coordinate."""
        return bool(self.flat[0] and (self.rotation is None or not self.rotation[0, 1:].any()))

    def mean_at(self, origin: Array) -> float:
        """What the prior mean predicts at a point, whose entry for the intercept is 0."""
        return 0.0 if self.mean is None else float(self.mean[0] + (origin * self.mean).sum())


def penalty_for(prior: Prior, columns: Columns) -> Penalty:
    if isinstance(prior, NormalGamma):
        return _normal_gamma(prior, columns)
    if isinstance(prior, Reference):
        return Penalty(np.ones(columns.width, dtype=bool), np.zeros(columns.width))
    flat = np.zeros(columns.width, dtype=bool)
    flat[0] = columns.intercept
    if prior.keep != ():
        for position in columns.locate(column_keys(prior.keep, "keep"), "keep"):
            flat[columns.span(position)] = True
    if not prior.standardize:
        return Penalty(flat, np.ones(columns.width))
    return Penalty(flat, None, pooled=shrunk_factors(columns, flat))


def shrunk_factors(columns: Columns, flat: Mask) -> tuple[slice, ...]:
    """The coefficients of each."""
    return tuple(span for span in map(columns.span, columns.factors) if not flat[span.start])


def _normal_gamma(prior: NormalGamma, columns: Columns) -> Penalty:
    size = columns.width
    precision, mean = np.asarray(prior.precision), np.asarray(prior.mean)
    for name, values, shapes in (
        ("precision", precision, [(size,), (size, size)]),
        ("mean", mean, [(), (size,)]),
    ):
        if values.shape not in shapes:
            raise ValueError(
                f"NormalGamma's {name} has shape {values.shape}, but the model has "
                f"{counted(size, 'coefficient')}: {listing(columns.names)}. Give a value for "
                "each, in that order."
            )
    if any(labels != columns.names for labels in prior._labels):
        raise ValueError(
            "NormalGamma's precision or mean is labelled, but not with the coefficients' names in "
            f"their order: {listing(columns.names)}. Reorder it, as with .loc[names]."
        )
    diagonal = precision if precision.ndim == 1 else precision.diagonal()
    if (diagonal < 0).any():
        j = int(np.argmax(diagonal < 0))
        raise _not_semidefinite(f"its entry for {columns.names[j]!r} is {diagonal[j]:g}")
    # A flat coefficient's prior mean has no effect; subtracting it would only add rounding.
    centre = np.where(diagonal > 0, mean, 0.0) if mean.any() else None
    if np.count_nonzero(precision) == np.count_nonzero(diagonal):
        return Penalty(diagonal == 0, diagonal, centre)
    flat, rotation = _whiten(precision)
    return Penalty(flat, np.ones(size), centre, rotation)


def _whiten(precision: Array) -> tuple[Mask, Array]:
    """Coordinates in which C is 0 or 1. The flat ones are orthonormal, as the evidence assumes."""
    root = np.sqrt(precision.diagonal())
    if (np.abs(precision - precision.T) > 1e-8 * np.outer(root, root)).any():
        raise _not_semidefinite("it is not symmetric")
    flat = root == 0
    if precision[flat].any():
        raise _not_semidefinite("a row with 0 on the diagonal has other entries")
    # On a unit diagonal, "zero up to rounding" does not depend on the columns' units.
    block = np.ix_(~flat, ~flat)
    root = root[~flat]
    values, vectors = linalg.eigh((precision + precision.T)[block] / (2 * np.outer(root, root)))
    rounding = 4 * EPS * len(values) * values[-1]
    if values[0] < -rounding:
        raise _not_semidefinite(f"scaled to a unit diagonal, it has the eigenvalue {values[0]:.3g}")
    null = values <= rounding
    vectors /= root[:, None]
    vectors[:, ~null] /= np.sqrt(values[~null])
    vectors[:, null] = linalg.qr(vectors[:, null], mode="economic")[0]
    rotation = np.eye(len(flat))
    rotation[block] = vectors
    flat[~flat] = null
    return flat, rotation


def _not_semidefinite(evidence: str) -> ValueError:
    return ValueError(
        f"NormalGamma's precision must be symmetric and positive semi-definite, but {evidence}. "
        "Give the inverse of the prior covariance, with zeros for flat directions."
    )
