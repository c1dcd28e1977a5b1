"""Exact fits, which under p(φ) ∝ 1/φ leave no evidence of noise.

With few columns an exact fit is a finding, and σ = 0 is its limit. With at least n − k columns
it is an artefact if the rows are linearly dependent and y shares the dependence: the model
reads the missing noise in those directions as σ = 0.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from ._lazy import squares_of
from ._linalg import SMALLEST_SQUARE, Array, Index, Mask, sum_of_squares
from ._reduction import Reduction
from ._spectrum import Form
from ._training import SHOWN_ROWS, Data, Observations
from ._wording import TooFewRowsError, counted

# Relative to a column's spread: the least rounding assumed, which covers single-precision
# arithmetic upstream, and the most, beyond which the values are discrete and not rounded.
_FINEST, _COARSEST = 1e-5, 0.1
EXACT_AT_MOST = 1e-6  # a residual above this share of the sum of squares is not rounding error
_LUCK = 1e-3  # a coincidence more probable than this is not taken for a dependence


def without_rounding_residual(form: Form, reduction: Reduction) -> Form:
    """The form, with its residual set to exactly zero if it is only rounding error."""
    if (
        not 0
        < form.rss
        <= max(reduction.y_rounding**2, EXACT_AT_MOST * sum_of_squares(reduction.y))
    ):
        return form
    spectrum = form.spectrum
    from_X = reduction.rounding * reduction.scale * spectrum.least_squares()
    exact = form.rss <= reduction.y_rounding**2 + sum_of_squares(from_X)
    return replace(spectrum, rss=0.0) if exact else form


def refuse_false_exact_fit(
    form: Form, reduction: Reduction, data: Data, observations: Observations
) -> None:
    """After an update, `data` has only the latest of the rows that `observations` counts."""
    room, columns = observations.used - reduction.flat_count, np.count_nonzero(reduction.active)
    if columns >= room:
        missing = _shared_dependences(form, reduction, data, observations)
    elif form.rss == 0 and columns > form.rank + len(data.columns.factors):
        # Enough duplicated rows make wide data look tall.
        distinct_room = data.X.distinct_rows() - reduction.flat_count
        missing = room - form.rank if distinct_room <= form.rank else 0
    else:
        return
    if missing:
        raise TooFewRowsError(
            f"tau cannot be learned: the rows of X have {counted(missing, 'linear relation')} "
            "among them that y obeys too, exactly or up to rounding, so sigma would falsely "
            f"collapse to 0. {_likely_cause(data, observations)} Alternatively, give a noise prior "
            "(noise_df and noise_variance) or fix tau."
        )


def _likely_cause(data: Data, observations: Observations) -> str:
    if data.is_whole and len(data.y) < observations.used:
        return "Check that the new rows do not repeat each other, or rows that the fit has."
    if data.is_whole and (repeats := len(data.y) - data.X.distinct_rows()):
        return f"X has {counted(repeats, 'duplicated row')}: drop the duplicates."
    centred = "" if data.columns.intercept else " If both were centred, fit an intercept."
    return (
        "If X and y were both batch-corrected, keep the batch as a column; if some rows are "
        f"duplicates or averages of others, drop them.{centred}"
    )


def may_fit_falsely(
    form: Form, reduction: Reduction, data: Data, observations: Observations
) -> bool:
    """Whether the rows of wide X have relations, which some y might obey too."""
    wide = np.count_nonzero(reduction.active) >= observations.used - reduction.flat_count
    return bool(wide and form.rank and len(_splits(form, reduction, data, observations)))


def _splits(form: Form, reduction: Reduction, data: Data, observations: Observations) -> Index:
    """Each r for which Z has r real directions, and the rest are null up to its rounding."""
    rows, columns = observations.used, int(np.count_nonzero(reduction.active))
    count = rows - reduction.flat_count - np.arange(form.rank + 1.0)  # of null directions
    sample = np.flatnonzero(reduction.active)[:: columns // 8 + 1]
    values, scale = (
        data.X.floats(slice(SHOWN_ROWS), sample - data.columns.intercept),
        reduction.scale[sample],
    )
    root_weight = math.sqrt(observations.mean_weight)
    if len(data.y) < rows:  # the new rows may be too few to show the columns' spread
        spread = np.sqrt(squares_of(reduction.Z)[sample] / rows) / (root_weight * scale)
    else:
        spread = values.std(axis=0)
    z_error = root_weight * math.sqrt(np.mean((_rounding_errors(values, spread) * scale) ** 2))

    # The singular value that independent rounding errors give to a null direction, and its size
    # when a whole batch is rounded the same way, as happens to data that had few digits already.
    usual = z_error * (np.sqrt(columns - count[0] + count) + np.sqrt(count) + 2)
    worst = usual * np.sqrt(rows / np.maximum(count, 1))
    if not count[-1] and form.extremes[0] > worst[-2] ** 2:
        return np.empty(0, dtype=np.intp)
    singular_values = np.sqrt(form.eigenvalues)
    last_real, first_null = np.append(0.0, singular_values), np.append(singular_values, 0.0)
    gap = last_real > np.clip(usual, 2 * first_null, 1e3 * first_null)
    return np.flatnonzero(gap & (first_null <= worst) & (count > 0))


def _shared_dependences(
    form: Form, reduction: Reduction, data: Data, observations: Observations
) -> int:
    """The number of directions in which both Z and y vanish, up to their rounding."""
    rows, root_weight = observations.used, math.sqrt(observations.mean_weight)
    for r in _splits(form, reduction, data, observations):
        spectrum, count = form.spectrum, rows - reduction.flat_count - r
        squares, eigenvalues = spectrum.scores**2, spectrum.eigenvalues
        left_over = spectrum.rss + squares[r:].sum()
        y, spread = data.y[:256, None], np.sqrt(squares.sum(keepdims=True) / rows) / root_weight
        spread = y.std(axis=0) if len(data.y) == rows else spread
        y_error = root_weight * float(_rounding_errors(y, spread)[0])
        # X's rounding tilts the null directions, so that they pick up some of the signal.
        leak = eigenvalues[r:].sum() * (squares[:r] / eigenvalues[:r]).sum() / r
        within_rounding = left_over <= 3 * rows * y_error**2 + 16 * leak
        # With coarse values, small components and a small gap can also arise by luck.
        luck = special.chdtr(count, left_over / (squares[r // 2 : r].mean() + SMALLEST_SQUARE))
        gap = math.sqrt(eigenvalues[r:].max(initial=0) / eigenvalues[r - 1])
        if within_rounding and luck * max(gap, 0.1) < _LUCK:
            return int(count)
    return 0


def _rounding_errors(values: Array, spread: Array) -> Array:
    """For each column, the typical error of having been written with few digits."""
    magnitude = 10 ** np.floor(np.log10(np.where(values == 0, 1.0, np.abs(values))))
    error = _FINEST * spread
    if not _whole(values / magnitude * 1e8).all(axis=0).any():
        return np.asarray(error)  # full precision
    for unit in (magnitude.max(axis=0), magnitude):  # fixed decimals; significant digits
        steps = unit * 10.0 ** -np.arange(9)[:, None, None]
        on_grid = _whole(values / steps).all(axis=1)
        candidates = np.sqrt((steps**2).mean(axis=1) / 12)
        found = np.where(on_grid, candidates, 0.0).max(axis=0)
        error = np.maximum(error, np.where(found <= _COARSEST * spread, found, 0.0))
    return np.asarray(error)


def _whole(values: Array) -> Mask:
    return np.asarray(np.abs(values - values.round()) < 1e-4)
