"""Step 2: project out the flat columns and scale the rest by their prior."""

import math
from functools import partial

import numpy as np
from scipy.linalg import lapack

from ._columns import Columns
from ._linalg import (
    EPS,
    SMALLEST_SQUARE,
    Array,
    checked,
    column_squares,
    product,
)
from ._penalty import Penalty
from ._reduction import Reduction, Reductions, Responses
from ._refine import refine_least_squares
from ._rows import Rows, compact_rows
from ._training import Data, Observations
from ._wording import TooFewRowsError, listing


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
