"""Exact fits, which under p(φ) ∝ 1/φ leave no evidence of noise.

With few columns an exact fit is a finding, and σ = 0 is its limit. With at least n − k columns
it is an artefact if the rows are linearly dependent and y shares the dependence: the model
reads the missing noise in those directions as σ = 0.
"""

import math
from dataclasses import replace

import numpy as np

from ._inputs import Data
from ._linalg import Array, sum_of_squares
from ._reduction import Reduction
from ._spectrum import Form
from ._wording import counted

# Relative to a column's spread: the least rounding assumed, which covers single-precision
# arithmetic upstream, and the most, beyond which the values are discrete and not rounded.
_FINEST, _COARSEST = 1e-5, 0.1


def without_rounding_residual(form: Form, reduction: Reduction) -> Form:
    """The form, with its residual set to exactly zero if it is only rounding error."""
    if not 0 < form.rss <= max(reduction.y_rounding**2, 1e-6 * sum_of_squares(reduction.y)):
        return form
    spectrum = form.spectrum
    least_squares = spectrum.expand((spectrum.scores / np.sqrt(spectrum.eigenvalues))[None])[0]
    from_X = reduction.rounding * reduction.scale * least_squares
    exact = form.rss <= reduction.y_rounding**2 + sum_of_squares(from_X)
    return replace(spectrum, rss=0.0) if exact else form


def refuse_false_exact_fit(form: Form, reduction: Reduction, data: Data) -> None:
    room = len(data.y) - reduction.flat_count
    if np.count_nonzero(reduction.active) >= room:
        missing = _shared_dependences(form, reduction, data)
    elif form.rss == 0 and len(np.unique(data.X, axis=0)) <= reduction.flat_count + form.rank:
        missing = room - form.rank
    else:
        return
    if missing:
        raise ValueError(
            f"tau cannot be learned: the rows of X have {counted(missing, 'linear relation')} "
            "among them that y obeys too, exactly or up to rounding, so sigma would falsely "
            f"collapse to 0. {_likely_cause(data)} Alternatively, give a noise prior (noise_df "
            "and noise_variance) or fix tau."
        )


def _likely_cause(data: Data) -> str:
    if repeats := len(data.y) - len(np.unique(data.X, axis=0)):
        return f"X has {counted(repeats, 'duplicated row')}: drop the duplicates."
    centred = "" if data.columns.intercept else " If both were centred, fit an intercept."
    return (
        "If X and y were both batch-corrected, keep the batch as a column; if some rows are "
        f"duplicates or averages of others, drop them.{centred}"
    )


def _shared_dependences(form: Form, reduction: Reduction, data: Data) -> int:
    """The number of directions in which both Z and y are no larger than their rounding."""
    room, columns = len(data.y) - reduction.flat_count, int(np.count_nonzero(reduction.active))
    root_weight = 1.0 if data.weights is None else math.sqrt(data.weights.mean())
    sample = np.flatnonzero(reduction.active)[:: columns // 16 + 1]
    errors = _rounding_errors(data.X[:32, sample - data.columns.intercept])
    z_error = root_weight * math.sqrt(np.mean((errors * reduction.scale[sample]) ** 2))

    def largest_from_rounding(count: Array | int) -> Array:
        """Of the singular values that rounding gives to `count` null directions."""
        return z_error * (np.sqrt(columns - room + count) + np.sqrt(count) + 2)

    if form.rank == room and form.extremes[0] > largest_from_rounding(1) ** 2:
        return 0

    spectrum = form.spectrum
    y_error = root_weight * float(_rounding_errors(data.y[:256, None])[0])
    # Entry r of each array describes the split into r real directions and room − r null ones.
    counts = room - np.arange(spectrum.rank + 1.0)
    next_singular_value = np.sqrt(np.append(spectrum.eigenvalues, 0.0))
    left_over = spectrum.rss + np.append(np.cumsum(spectrum.scores[::-1] ** 2)[::-1], 0.0)
    coefficients = np.append(0.0, np.cumsum(spectrum.scores**2 / spectrum.eigenvalues))
    allowed = (y_error**2 + z_error**2 * coefficients) * (np.sqrt(counts) + 3) ** 2
    allowed = np.minimum(allowed, _COARSEST**2 * left_over[0] * counts / room)
    gap = next_singular_value < np.append(0.0, next_singular_value[:-1]) / 2
    null = gap & (next_singular_value <= largest_from_rounding(counts)) & (left_over <= allowed)
    return int(counts[null].max(initial=0))


def _rounding_errors(values: Array) -> Array:
    """For each column, the typical error of having been written with few digits."""
    spread = values.std(axis=0)
    magnitude = 10 ** np.floor(np.log10(np.where(values == 0, 1.0, np.abs(values))))
    error = _FINEST * spread
    for unit in (magnitude.max(axis=0), magnitude):  # fixed decimals; significant digits
        steps = unit * 10.0 ** -np.arange(9)[:, None, None]
        multiples = values / steps
        on_grid = (np.abs(multiples - multiples.round()) < 1e-4).all(axis=1)
        candidates = np.sqrt((steps**2).mean(axis=1) / 12)
        found = np.where(on_grid, candidates, 0.0).max(axis=0)
        error = np.maximum(error, np.where(found <= _COARSEST * spread, found, 0.0))
    return np.asarray(error)
