"""Step 2: project out the flat columns and scale the rest by their prior.

What remains is y ~ N(Zγ, I/φ) with γ ~ N(0, τI/φ), whatever the prior was.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ._columns import Columns
from ._combinations import Coefficients, Combinations
from ._inputs import Data, Observations
from ._linalg import (
    EPS,
    SMALLEST_SQUARE,
    Array,
    Mask,
    checked,
    column_squares,
    product,
    subtract_product,
)
from ._penalty import Penalty
from ._refine import refine_least_squares
from ._rows import Rows, compact_rows
from ._spectrum import Spectrum, by_svd
from ._wording import TooFewRowsError, listing


@dataclass(frozen=True)
class Reduction:
    """The reduced problem, and the way back from γ to the user's coefficients.

    Z keeps its place in memory: its first k rows and the flat columns are zeroed, not removed.
    """

    penalty: Penalty
    Z: Array
    y: Array  # the part of y that Z's rows from the k-th on can fit
    rss: float  # the part that no column can
    scale: Array  # θ_j = scale_j γ_j; 0 for flat columns and for pinned ones
    active: Mask  # shrunk columns that the flat ones do not explain
    total_variance: float  # v, which turns τ into the signal share
    flat_rows: Array  # Q'H, where QR is the factorisation of the flat columns
    flat_inverse: Array  # R⁻¹
    origin: Array
    baseline: Array  # the posterior mean of β at τ = 0
    level: float  # the fitted value at the origin, at τ = 0
    rounding: Array  # the norm of the rounding error in each column of H
    y_rounding: float

    @property
    def flat_count(self) -> int:
        return len(self.flat_inverse)

    @property
    def pinned(self) -> Mask:
        """Constant columns, whose coefficients standardising fixes at 0."""
        return np.asarray(~self.penalty.flat & (self.scale == 0))

    @cached_property
    def svd(self) -> Spectrum:
        return by_svd(self.Z, self.y, self.rss, self.rounding * self.scale * self.active)

    def stretched(self, ratios: Array) -> "Reduction":
        """The same data, with each column's prior variance multiplied by its ratio."""
        root = np.sqrt(ratios)
        return replace(
            self, Z=self.Z * root, scale=self.scale * root, active=self.active & (root > 0)
        )

    def design(self) -> Array:
        """The compact rows of H − origin, with the prior's scaling and rotation undone."""
        H = self.Z / np.where(self.scale > 0, self.scale, 1.0)
        H[: self.flat_count] = self.flat_rows
        rotation = self.penalty.rotation
        return H if rotation is None else np.asarray(linalg.solve(rotation.T, H.T).T)

    def combinations(self, L: Array) -> Combinations:
        """Lβ, in terms of γ and of independent noise in the flat directions. L is consumed."""
        subtract_product(L, L[:, :1].copy(), self.origin[None])
        offset = product(L, np.append(self.level, self.baseline[1:]))
        if self.penalty.rotation is not None:
            L = product(L, self.penalty.rotation)
        flat = product(L.compress(self.penalty.flat, axis=1), self.flat_inverse)
        subtract_product(L, flat, self.flat_rows)
        L *= self.scale
        return Combinations(offset, flat, L)

    def coefficients(self) -> Combinations:
        """β itself, with nothing p × p unless the prior was."""
        size = len(self.scale)
        if self.penalty.rotation is not None:
            return replace(self.combinations(np.eye(size)), offset=self.baseline)
        positions = np.flatnonzero(self.penalty.flat)
        L = np.zeros((len(positions), size))
        L[np.arange(len(positions)), positions] = 1.0
        kept = self.combinations(L)
        flat = np.zeros((size, len(positions)))
        flat[positions] = kept.flat
        return Coefficients(self.baseline, flat, kept.shrunk, positions, self.scale)


class Responses(NamedTuple):
    """The fields of a `Reduction` that depend on y, with a row for each response."""

    y: Array
    rss: Array
    baseline: Array
    level: Array
    y_rounding: Array

    def fields(self, i: int) -> dict[str, Any]:
        named = zip(self._fields, self, strict=True)
        return {name: each[i] if each.ndim > 1 else float(each[i]) for name, each in named}


@dataclass(frozen=True)
class Reductions:
    """One or more responses that share a design. Indexing gives the `Reduction` of each."""

    first: Reduction
    responses: Responses

    @classmethod
    def of(cls, only: Reduction) -> "Reductions":
        return cls(only, Responses(*(np.array([getattr(only, f)]) for f in Responses._fields)))

    def __len__(self) -> int:
        return len(self.responses.y)

    def __getitem__(self, i: int) -> Reduction:
        return replace(self.first, **self.responses.fields(i))

    def rows(self, intercept: bool) -> Rows:
        """Rows that reduce to this again, as the data did."""
        first, (y, rss, baseline, level, _) = self.first, self.responses
        H, mean = first.design(), first.penalty.mean
        flat_fit, y_origin = baseline - (0.0 if mean is None else mean), np.zeros(len(y))
        if intercept and first.penalty.leaves_first_free:
            flat_fit[:, 0], y_origin = 0.0, level - _level_of(mean, first.origin)
        top = product(H[: first.flat_count], flat_fit.T)
        return Rows(H, np.vstack([top, y.T]), rss, first.origin, y_origin)


def reduce(data: Data, penalty: Penalty) -> Reductions:
    return reduce_rows(rows_of(data, penalty), penalty, data, data.observations)


def rows_of(data: Data, penalty: Penalty) -> Rows:
    """The compact rows, with what the prior mean predicts taken out of y."""
    y, intercept = data.y.reshape(len(data.y), -1), data.columns.intercept
    if penalty.mean is not None:
        y = y - product(data.X, penalty.mean[intercept:, None]) - intercept * penalty.mean[0]
    return compact_rows(data, y, shift=intercept and penalty.leaves_first_free)


def reduce_rows(rows: Rows, penalty: Penalty, data: Data, observations: Observations) -> Reductions:
    """The rows are consumed. `observations` counts them all; `data` may be only the latest."""
    count, flat = observations.used, penalty.flat
    k = int(np.count_nonzero(flat))
    centred = data.columns.intercept and penalty.leaves_first_free
    rounding_of = partial(_rounding, observations, data.X.shape[1])

    Z, y = _reflect(rows, penalty, k)
    flat_rows = Z[:k].copy()
    Z[:k] = 0.0
    unexplained = column_squares(Z)
    spread = unexplained + column_squares(flat_rows[centred:])

    if penalty.rotation is None:
        squares = spread + flat_rows[0] ** 2 if centred else spread
        _refuse_underflow(data, squares + rows.origin**2)
        rounding = rounding_of(squares, rows.origin)
    else:
        unrotated = rounding_of(column_squares(rows.H), rows.origin)
        rounding = product(np.abs(penalty.rotation.T), unrotated)
    flat_inverse = _invert(flat_rows.compress(flat, axis=1), rounding[flat], penalty, data.columns)
    active = ~flat & (unexplained > rounding**2)
    constant = spread <= rounding**2

    variances = np.where(flat | constant, 0.0, spread / max(count - centred, 1))
    precision = variances if penalty.precision is None else np.where(flat, 0.0, penalty.precision)
    scale = 1 / np.sqrt(np.where(precision > 0, precision, np.inf))
    Z *= scale * active

    flat_fit, rss = product(flat_inverse, y[:k]), rows.rss
    baseline, level = _baseline(flat_fit, rows, penalty)
    if k == len(flat) < count and data.y.shape == (count,) and not rows.from_gram:
        baseline[0], rss[0] = refine_least_squares(data, baseline[0], flat_inverse, rows.origin)

    below = column_squares(y[k:]) + rss
    y_rounding = rounding_of(column_squares(y[:k]) + below, rows.y_origin)
    y_rounding += product(np.abs(flat_fit.T), rounding[flat])
    if (explained := below <= y_rounding**2).any():
        y[k:, explained], rss = 0.0, np.where(explained, 0.0, rss)

    responses = Responses(y[k:].T, rss, baseline, level, y_rounding)
    first = Reduction(
        penalty=penalty,
        Z=Z,
        scale=scale,
        active=active,
        total_variance=float((variances * scale**2).sum()),
        flat_rows=flat_rows,
        flat_inverse=flat_inverse,
        origin=rows.origin,
        rounding=rounding,
        **responses.fields(0),
    )
    return Reductions(first, responses)


def _rounding(observations: Observations, width: int, squares: Array, origin: Array) -> Array:
    """The norm of a column's rounding error: from its storage, then from our arithmetic."""
    stored = 2 * math.sqrt(observations.used * observations.mean_weight) * np.abs(origin)
    computed = (10 + math.sqrt(max(observations.used, width))) * np.sqrt(squares)
    return np.asarray(EPS * (stored + computed))


def _refuse_underflow(data: Data, squares: Array) -> None:
    first = data.columns.intercept
    tiny = (squares[first:] < SMALLEST_SQUARE).nonzero()[0]
    if len(tiny) and (nonzero := data.X[:, tiny].any(axis=0)).any():
        name = data.columns.names[first + tiny[nonzero][0]]
        raise ValueError(f"Column {name!r} has only values too small to square safely. Rescale it.")


def _baseline(flat_fit: Array, rows: Rows, penalty: Penalty) -> tuple[Array, Array]:
    """β when γ = 0, in the user's coordinates, and its fitted value at the origin."""
    beta = np.zeros((flat_fit.shape[1], len(penalty.flat)))
    beta[:, penalty.flat] = flat_fit.T
    if penalty.rotation is not None:
        beta = product(beta, penalty.rotation.T)
    level = beta[:, 0] + rows.y_origin
    beta[:, 0] = level - product(beta, rows.origin)
    if penalty.mean is not None:
        beta += penalty.mean
    return beta, level + _level_of(penalty.mean, rows.origin)


def _level_of(beta: Array | None, origin: Array) -> float:
    return 0.0 if beta is None else float(beta[0] + (origin * beta).sum())


def _reflect(rows: Rows, penalty: Penalty, k: int) -> tuple[Array, Array]:
    """Rotate the rows, in place, until the flat columns are zero below the first k."""
    H, y, flat = rows.H, rows.y, penalty.flat
    if penalty.rotation is not None:
        H = product(H, penalty.rotation)
    elif k <= rows.reduced and flat[:k].all():
        return H, y
    if k == 0:
        return H, y
    reflectors, scalars, _ = checked(*lapack.dgeqrf(H[:, flat], lwork=64 * k))
    work = min(k, 64) * max(H.shape) + 4160
    if H.flags.f_contiguous:
        H, _ = checked(*lapack.dormqr("L", "T", reflectors, scalars, H, work, overwrite_c=1))
    else:
        H = checked(*lapack.dormqr("R", "N", reflectors, scalars, H.T, work, overwrite_c=1))[0].T
    y = checked(*lapack.dormqr("L", "T", reflectors, scalars, y, y.shape[1]))[0]
    H[:, flat] = np.triu(reflectors)
    return H, y


def _invert(triangle: Array, rounding: Array, penalty: Penalty, columns: Columns) -> Array:
    """R⁻¹, unless a combination of the flat columns vanishes to within their rounding."""
    if not len(triangle):
        return triangle
    # Column j of R⁻¹ combines the first j flat columns into a unit vector. If rounding alone
    # could supply that length, column j is a combination of those before it.
    vanishes = triangle.diagonal() == 0
    if vanishes.any():
        triangle = triangle + np.diag(vanishes * (EPS * rounding + (rounding == 0)))
    inverse: Array = checked(*lapack.dtrtri(triangle))[0]
    with np.errstate(over="ignore", invalid="ignore"):
        errors = np.abs(inverse) * rounding[:, None]
        collinear = vanishes | ~(errors.sum(axis=0) < 1)
    if not collinear.any():
        return inverse

    j = int(np.argmax(collinear))
    if penalty.rotation is not None:
        raise TooFewRowsError(
            "The data cannot determine the directions in which the precision is zero: X's "
            "columns are collinear there. Give those directions some precision."
        )
    names = [columns.names[i] for i in np.flatnonzero(penalty.flat)]
    partners = [names[i] for i in range(j) if errors[i, j] > 1e-6 * errors[:, j].max()]
    relation = f"is a linear combination of {listing(partners)}" if partners else "is constant"
    raise TooFewRowsError(
        f"The unshrunk columns are collinear: {names[j]!r} {relation}, so the data cannot "
        "determine its coefficient. Drop it, or let it be shrunk."
    )
