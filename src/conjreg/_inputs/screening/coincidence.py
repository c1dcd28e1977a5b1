"""What the rows of a table show of how likely a chance match with a total is."""

import numpy as np

from ..._linalg import Array, Mask

_EXACT = 1e-4  # A difference of so many sds, or units of the last digit, counts as none.
_ROWS_PER_TRIMMED = 10  # One row in so many is trimmed from each end of a column.
_LEAST_SHARE = 1e-12  # No column counts as explained more exactly than this.

_NEARLY_ZERO = 1e-200
_MOST_DIGITS = 13
_DIGITS_SHOWN = 4  # A spreadsheet shows at least so many digits of a large number.
_FINEST_RESOLUTION = 1e-14  # This allows for the rounding of a division by a power of 10.

_MOST_RUNS = 128  # A designed mixture has at most so many rows.
_FEWEST_COLUMNS = 8  # In fewer columns, some blend of two rows would match by chance.
_MOST_INGREDIENTS = 6


def robust_spread(rows: Array) -> Array:
    """The sd without each column's extremes, which may be other totals."""
    trimmed = len(rows) // _ROWS_PER_TRIMMED
    spread: Array = np.sort(rows, axis=0)[trimmed : len(rows) - trimmed].std(axis=0)
    return np.where(spread > 0, spread, rows.std(axis=0))


def last_digit(values: Array, resolution: Array) -> Array:
    """The place of each value's last digit: 0.01 for 2.37, 1 for 2300, and 100 for 230,000."""
    sizes = np.abs(values)
    leading_power = np.floor(np.log10(np.where(sizes > _NEARLY_ZERO, sizes, 1)))
    # A new last axis tries each place in turn, from the leading digit down.
    places = 10.0 ** (leading_power[..., None] - np.arange(_MOST_DIGITS))
    multiples = sizes[..., None] / places
    tolerance = np.maximum(resolution, _FINEST_RESOLUTION)[:, None] * multiples
    is_whole = np.abs(multiples - np.rint(multiples)) <= tolerance
    is_whole[..., -1] = True
    last_place = 10.0 ** (leading_power - is_whole.argmax(axis=-1))
    coarsest = np.maximum(10.0 ** (leading_power - (_DIGITS_SHOWN - 1)), 1)
    unit: Array = np.minimum(last_place, coarsest)
    return unit


def is_designed(rows: Array, values: Array, mean: Array, spread: Array, unit: Array) -> Mask:
    """Columns in which an experiment's centre point is the mean of the other runs by design.

    Its value is midway between their extremes, or their mean is exactly as round as their values,
    or they hold the same values as another column, as those of a mixture do.
    """
    ordered = np.sort(rows, axis=0)
    tolerance = _EXACT * spread
    is_midway = np.abs((ordered[0] + ordered[-1]) / 2 - values) <= tolerance
    is_round = np.abs(mean - unit * np.rint(mean / unit)) <= _EXACT * unit
    twins = (np.abs(ordered[:, :, None] - ordered[:, None]) <= tolerance).all(axis=0)
    designed: Mask = is_midway | is_round | (twins.sum(axis=0) > 1)
    return designed


def is_blend(rows: Array, values: Array, tolerance: Array) -> bool:
    """Whether the values are one part of a row and a few parts of another, in every column.

    So is the centre of a mixture design, even if the columns are its spectrum and not its recipe.
    """
    if len(rows) > _MOST_RUNS or len(values) < _FEWEST_COLUMNS:
        return False
    for parts in range(2, _MOST_INGREDIENTS + 1):
        blends = (rows[:, None] + (parts - 1) * rows) / parts
        matches = (np.abs(blends - values) <= tolerance).all(axis=-1)
        np.fill_diagonal(matches, False)  # A copy of the row is no blend.
        if matches.any():
            return True
    return False


def unexplained(rows: Array) -> Array:
    """The share of each column's sd that is left by its regression on the columns before it."""
    centred = rows - rows.mean(axis=0)
    lengths = np.abs(np.linalg.qr(centred, mode="r").diagonal())
    shares: Array = np.maximum(lengths / np.linalg.norm(centred, axis=0), _LEAST_SHARE)
    return shares
