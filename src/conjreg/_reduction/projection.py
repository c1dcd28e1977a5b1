"""Step 2: project out the flat columns and scale the rest by their prior.

After the rotation of `_linalg.rotation`, the first k rows read Rθ₀ + Sθ₁ = y₀ + noise, where θ₀ are
the flat coordinates and θ₁ the shrunk ones. A flat θ₀ can fit those rows whatever θ₁ is, so they
say nothing about θ₁, and are set aside as `flat_rows`. The other rows, with each column multiplied
by its prior standard deviation, are Z.
"""

from dataclasses import replace
from operator import imul

import numpy as np

from .._base import UnidentifiedError, require_fit
from .._inputs import Columns, Data
from .._linalg import (
    SMALLEST_SQUARE,
    Array,
    ExplicitZ,
    Rotation,
    blocks,
    by_columns,
    column_squares,
    product,
)
from .._linalg.sources import ALL
from .at_hand import RowsAtHand, rows_at_hand
from .basis import PriorBasis
from .collinearity import Collinearity, inverted
from .compression import CompressedData, compressed
from .problem import Projected, ReducedProblem, ReducedProblems, Responses
from .refinement import refine_least_squares
from .scaling import Scaler, resolution_of
from .sufficient import Training
from .wide import project_in_blocks, uncopied
from .zellner import with_zellners_root

_WIDEST_WEIGHT = 1e30  # the largest weight must be within this factor of 1
_VALUES_AT_ONCE = 2**22
# The null space of a penalty is found only to ε times its condition number, which for a spline
# with a hundred knots is about this.
_NULL_SPACE_ERROR = 1e6


def project(training: Training, basis: PriorBasis) -> ReducedProblems:
    """Reduce the data under this prior, with a problem for each response."""
    require_fit(training.observations.used, training.columns.width)
    at_hand = rows_at_hand(training)
    X = uncopied(training, basis) if isinstance(training, Data) else None
    if isinstance(training, Data) and X is not None:
        scaler = _scaler(at_hand, basis)
        projected = project_in_blocks(X, _less_prior_mean(training, basis), training, basis, scaler)
        return _with_flat_fit(projected, basis, at_hand, scaler)
    return project_compressed(compressed_for(training, basis), basis, at_hand)


def compressed_for(training: Training, basis: PriorBasis) -> CompressedData:
    """The compressed rows, with what the prior mean predicts taken out of y."""
    shift = training.columns.intercept and basis.leaves_first_free
    if isinstance(training, Data):
        return compressed(training, _less_prior_mean(training, basis), shift)
    rows = training.compressed.for_model(training.columns.intercept, shift)
    if basis.mean is None:
        return rows
    y = rows.y - product(rows.H, basis.mean[:, None])
    return replace(rows, y=y, y_origin=rows.y_origin - rows.origin @ basis.mean)


def _less_prior_mean(data: Data, basis: PriorBasis) -> Array:
    """Return y − Hm, with a column for each response."""
    y = data.y.reshape(len(data.y), -1)
    if basis.mean is None:
        return y
    intercept, slopes = (
        (basis.mean[0], basis.mean[1:]) if data.columns.intercept else (0.0, basis.mean)
    )
    return y - (data.X.times(slopes[:, None], np.zeros(len(slopes))) + float(intercept))


def _scaler(at_hand: RowsAtHand, basis: PriorBasis) -> Scaler:
    centred = at_hand.data.columns.intercept and basis.leaves_first_free
    return Scaler(at_hand.total, at_hand.data.X.shape[1], centred)


def project_compressed(
    rows: CompressedData, basis: PriorBasis, at_hand: RowsAtHand
) -> ReducedProblems:
    """Reduce rows that are compressed already, overwriting them."""
    scaler = _scaler(at_hand, basis)
    if basis.from_design:
        squares = column_squares(rows.H)
        refuse_underflow(at_hand.data, squares + rows.origin**2)
        of_columns = scaler.rounding(squares, rows.origin)
        basis = with_zellners_root(basis, rows.H, of_columns, at_hand.data.columns)
    k = int(np.count_nonzero(basis.flat))
    rounding = None
    resolution = resolution_of(at_hand.data)
    if basis.blocks:
        rounding = basis.rounding_on_theta(scaler.rounding(column_squares(rows.H), rows.origin))
    for span, _ in basis.blocks:
        resolution[span] = 0.0  # the rotated columns are not those that were stored
    Z, y, rotation = _rotated(rows, basis, k)
    flat_rows = Z[:k].copy()
    Z[:k] = 0.0
    scaling = scaler(
        np.concatenate(by_columns(column_squares, Z)),
        flat_rows,
        rows.origin,
        basis.flat,
        resolution,
        basis.precision,
        rounding,
    )
    scaling = scaling.pooled(basis.pooled).with_random(basis.random)
    by_columns(imul, Z, scaling.multiplier)
    projected = Projected(
        Z=ExplicitZ(Z, rotation),
        flat_rows=flat_rows,
        scaling=scaling,
        y=y,
        rss=rows.rss,
        origin=rows.origin,
        y_origin=rows.y_origin,
    )
    return _with_flat_fit(projected, basis, at_hand, scaler, refine=not rows.from_gram)


def _with_flat_fit(
    rows: Projected, basis: PriorBasis, at_hand: RowsAtHand, scaler: Scaler, refine: bool = False
) -> ReducedProblems:
    """Complete the problems with the fit of the flat columns alone, which is that at τ = 0."""
    data = at_hand.data
    y, flat_rows, scaling = rows.y, rows.flat_rows, rows.scaling
    squares, rounding = scaling.squares, scaling.rounding
    flat = basis.flat
    n, k = scaler.observations.used, len(flat_rows)
    if basis.root is None:
        refuse_underflow(data, np.where(basis.is_random, np.inf, squares + rows.origin**2))
    flat_inverse = _invert(flat_rows.compress(flat, axis=1), rounding[flat], basis, data.columns)

    flat_fit = product(flat_inverse, y[:k])
    rss = rows.rss
    baseline, level = _baseline(flat_fit, rows, basis)
    is_least_squares = k == len(flat) and k < n
    if refine and is_least_squares and at_hand.are_all and data.y.ndim == 1:
        baseline[0], rss[0] = refine_least_squares(data, baseline[0], flat_inverse, rows.origin)

    below = column_squares(y[k:]) + rss
    y_squares = column_squares(y[:k]) + below
    _refuse_overflow(data, squares, y_squares, n)
    y_rounding = scaler.rounding(y_squares, rows.y_origin)
    y_rounding += product(np.abs(flat_fit.T), rounding[flat])
    explained = below <= y_rounding**2  # the flat columns alone fit these responses exactly
    if explained.any():
        y[k:, explained] = 0.0
        rss = np.where(explained, 0.0, rss)

    responses = Responses(y=y[k:].T, rss=rss, baseline=baseline, level=level, y_rounding=y_rounding)
    first = ReducedProblem(
        basis=basis,
        Z=rows.Z,
        scale=scaling.scale,
        active=scaling.active,
        total_variance=float((scaling.variances * scaling.scale**2).sum()),
        flat_rows=flat_rows,
        flat_inverse=flat_inverse,
        origin=rows.origin,
        rounding=rounding,
        **responses.fields(0),
    )
    return ReducedProblems(first, responses)


def refuse_underflow(data: Data, squares: Array) -> None:
    """Refuse a column whose squares vanish although its values do not."""
    if data.X.dtype != float:  # no other type holds values so small
        return
    first = data.columns.first_slope
    tiny = (squares[first:] < SMALLEST_SQUARE).nonzero()[0]
    for part in blocks(len(tiny), _VALUES_AT_ONCE // len(data.X)):
        nonzero = abs(data.X.take(ALL, tiny[part])).sum(axis=0) > 0
        if nonzero.any():
            name = data.columns.names[first + tiny[part][nonzero][0]]
            raise ValueError(
                f"Column {name!r} has only values too small to square safely. Rescale it."
            )


def _refuse_overflow(data: Data, squares: Array, y_squares: Array, rows: int) -> None:
    """Refuse squares that are too large. The checks on input miss what weights make of them."""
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


def _baseline(flat_fit: Array, rows: Projected, basis: PriorBasis) -> tuple[Array, Array]:
    """β when γ = 0, in the user's coordinates, and its fitted value at the origin."""
    beta = np.zeros((flat_fit.shape[1], len(basis.flat)))
    beta[:, basis.flat] = flat_fit.T
    if basis.root is not None:
        beta = product(beta, basis.root.T)
    level = beta[:, 0] + rows.y_origin
    beta[:, 0] = level - product(beta, rows.origin)
    if basis.mean is not None:
        beta += basis.mean
    return beta, level + basis.mean_at(rows.origin)


def _rotated(
    rows: CompressedData, basis: PriorBasis, k: int
) -> tuple[Array, Array, Rotation | None]:
    """H and y with the flat columns zero below row k, and the whole rotation if there is one."""
    H = basis.on_theta(rows.H)
    flat = basis.flat
    is_done = basis.root is None and k <= rows.triangular and flat[:k].all()
    if is_done or k == 0:
        return H, rows.y, rows.rotation
    rotation, triangle = Rotation.of(H[:, flat])
    H, y = rotation.apply(H), rotation.apply(rows.y.copy("F"))
    H[:k, flat], H[k:, flat] = triangle, 0.0
    return H, y, rows.rotation and rows.rotation.followed_by(rotation)


def _invert(triangle: Array, rounding: Array, basis: PriorBasis, columns: Columns) -> Array:
    """R⁻¹, unless a combination of the flat columns vanishes to within their rounding."""
    if basis.root is not None:
        is_mixed = np.count_nonzero(basis.root[:, basis.flat], axis=0) > 1
        rounding = rounding * np.where(is_mixed, _NULL_SPACE_ERROR, 1.0)
    inverse = inverted(triangle, rounding)
    if not isinstance(inverse, Collinearity):
        return inverse
    if basis.root is not None:
        raise UnidentifiedError(
            "The data cannot determine the directions in which the precision is zero: X's "
            "columns are collinear there. Give those directions some precision or, if they "
            "include a constant, as those of a spline do, fit no intercept."
        )
    names = [columns.names[i] for i in np.flatnonzero(basis.flat)]
    raise UnidentifiedError(
        f"The unshrunk columns are collinear: {inverse.described(names)}, so the data cannot "
        "determine its coefficient. Drop it, or let it be shrunk."
    )
