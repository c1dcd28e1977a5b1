"""Step 2: project out the flat columns and scale the rest by their prior."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from .._base.limits import require_fit
from .._base.wording import TooFewRowsError, listing
from .._inputs.columns import Columns
from .._inputs.data import Data, Observations
from .._linalg.products import (
    EPS,
    SMALLEST_SQUARE,
    Array,
    blocks,
    checked,
    column_squares,
    product,
    reflect,
)
from .._linalg.sources import ALL
from .basis import Penalty
from .compression import Rows, compact_rows
from .problem import Projected, Reduction, Reductions, Responses
from .refinement import refine_least_squares
from .scaling import Scaler, resolution_of
from .wide import project, uncopied

_WIDEST_WEIGHT = 1e30


def reduce(data: Data, penalty: Penalty) -> Reductions:
    observations = data.observations
    require_fit(observations.used, data.columns.width)
    if (X := uncopied(data, penalty)) is None:
        return reduce_rows(rows_of(data, penalty), penalty, data, observations)
    scaler = _scaler(data, penalty, observations)
    projected = project(X, _less_prior_mean(data, penalty), data, penalty, scaler)
    return _with_flat_fit(projected, penalty, data, scaler)


def rows_of(data: Data, penalty: Penalty) -> Rows:
    """The compact rows, with what the prior mean predicts taken out of y."""
    shift = data.columns.intercept and penalty.leaves_first_free
    if data.summary is None:
        return compact_rows(data, _less_prior_mean(data, penalty), shift)
    rows = data.summary.for_model(data.columns.intercept, shift)
    if (mean := penalty.mean) is None:
        return rows
    y, y_origin = rows.y - product(rows.H, mean[:, None]), rows.y_origin - rows.origin @ mean
    return replace(rows, y=y, y_origin=y_origin)


def _less_prior_mean(data: Data, penalty: Penalty) -> Array:
    y, first = data.y.reshape(len(data.y), -1), int(data.columns.intercept)
    if (mean := penalty.mean) is None:
        return y
    return y - (
        data.X.times(mean[first:, None], np.zeros(data.X.shape[1])) + first * float(mean[0])
    )


def _scaler(data: Data, penalty: Penalty, observations: Observations) -> Scaler:
    centred = data.columns.intercept and penalty.leaves_first_free
    return Scaler(observations, data.X.shape[1], centred)


def reduce_rows(rows: Rows, penalty: Penalty, data: Data, observations: Observations) -> Reductions:
    """The rows are consumed. `observations` counts them all; `data` may be only the latest."""
    scaler, k = _scaler(data, penalty, observations), int(np.count_nonzero(penalty.flat))
    Z, y = _reflect(rows, penalty, k)
    flat_rows, rounding, resolution = Z[:k].copy(), None, resolution_of(data)
    Z[:k] = 0.0
    if penalty.rotation is not None:
        unrotated = scaler.rounding(column_squares(rows.H), rows.origin)
        rounding = product(np.abs(penalty.rotation.T), unrotated)
        resolution = np.zeros_like(resolution)  # the rotated columns are not those that were stored
    scaling = scaler(
        column_squares(Z),
        flat_rows,
        rows.origin,
        penalty.flat,
        resolution,
        penalty.precision,
        rounding,
    ).pooled(penalty.pooled)
    Z *= scaling.multiplier
    projected = Projected(Z, flat_rows, scaling, y, rows.rss, rows.origin, rows.y_origin)
    return _with_flat_fit(projected, penalty, data, scaler, refine=not rows.from_gram)


def _with_flat_fit(
    rows: Projected, penalty: Penalty, data: Data, scaler: Scaler, refine: bool = False
) -> Reductions:
    Z, flat_rows, (squares, rounding, active, variances, scale), y, *_ = rows
    count, flat, k = scaler.observations.used, penalty.flat, len(flat_rows)
    if penalty.rotation is None:
        _refuse_underflow(data, squares + rows.origin**2)
    flat_inverse = _invert(flat_rows.compress(flat, axis=1), rounding[flat], penalty, data.columns)

    flat_fit, rss = product(flat_inverse, y[:k]), rows.rss
    baseline, level = _baseline(flat_fit, rows, penalty)
    if k == len(flat) < count and data.y.shape == (count,) and refine:
        baseline[0], rss[0] = refine_least_squares(data, baseline[0], flat_inverse, rows.origin)

    below = column_squares(y[k:]) + rss
    y_squares = column_squares(y[:k]) + below
    _refuse_overflow(data, squares, y_squares, count)
    y_rounding = scaler.rounding(y_squares, rows.y_origin)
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


def _refuse_underflow(data: Data, squares: Array) -> None:
    first = data.columns.intercept
    tiny = (squares[first:] < SMALLEST_SQUARE).nonzero()[0]
    for part in blocks(len(tiny) * (data.X.values.dtype == float), 2**22 // len(data.X)):
        if (nonzero := abs(data.X.take(ALL, tiny[part])).sum(axis=0) > 0).any():
            name = data.columns.names[first + tiny[part][nonzero][0]]
            raise ValueError(
                f"Column {name!r} has only values too small to square safely. Rescale it."
            )


def _refuse_overflow(data: Data, squares: Array, y_squares: Array, rows: int) -> None:
    """The checks on input see only the means, and not what the weights make of the values."""
    weights = data.weights
    if weights is not None and not 1 / _WIDEST_WEIGHT < weights.max() < _WIDEST_WEIGHT:
        raise ValueError(
            f"The largest weight is {weights.max():g}, too far from 1 to compute with. Rescale the "
            "weights: only their ratios affect the coefficients."
        )
    largest = rows / SMALLEST_SQUARE
    if not squares.max() < largest:
        name = data.columns.names[int(np.argmin(squares < largest))]
        raise ValueError(f"Column {name!r} has values too large to square safely. Rescale it.")
    if not y_squares.max() < largest:
        raise ValueError("y has values too large to square safely. Rescale it.")


def _baseline(flat_fit: Array, rows: Projected, penalty: Penalty) -> tuple[Array, Array]:
    """β when γ = 0, in the user's coordinates, and its fitted value at the origin."""
    beta = np.zeros((flat_fit.shape[1], len(penalty.flat)))
    beta[:, penalty.flat] = flat_fit.T
    if penalty.rotation is not None:
        beta = product(beta, penalty.rotation.T)
    level = beta[:, 0] + rows.y_origin
    beta[:, 0] = level - product(beta, rows.origin)
    if penalty.mean is not None:
        beta += penalty.mean
    return beta, level + penalty.mean_at(rows.origin)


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
    H, y = reflect(reflectors, scalars, H, "T"), reflect(reflectors, scalars, y.copy("F"), "T")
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
