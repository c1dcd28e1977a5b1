"""What the rows of a table show of how likely a chance match with a total is."""

import numpy as np

from ..._linalg import Array, Mask

_EXACT = 1e-4  # in sds, or in units of the last digit
_MOST_RUNS = 128  # of a designed mixture
_FEWEST_COLUMNS = 8  # in fewer, some blend of two rows would match by chance
_MOST_INGREDIENTS = 6


def robust_spread(rows: Array) -> Array:
    """The sd without each column's extremes, which may be other totals."""
    trimmed = len(rows) // 10
    spread: Array = np.sort(rows, axis=0)[trimmed : len(rows) - trimmed].std(axis=0)
    return np.where(spread > 0, spread, rows.std(axis=0))


def last_digit(values: Array, resolution: Array) -> Array:
    """The place of each value's last digit: 1 for a whole number, unless it has many zeros."""
    sizes = np.abs(values)
    leading = np.floor(np.log10(np.where(sizes > 1e-200, sizes, 1)))
    units = 10.0 ** (leading[..., None] - np.arange(13))
    multiples = sizes[..., None] / units
    fits = (
        np.abs(multiples - np.rint(multiples)) <= np.maximum(resolution, 1e-14)[:, None] * multiples
    )
    fits[..., -1] = True
    coarsest = np.maximum(10.0 ** (leading - 3), 1)  # a spreadsheet shows four digits at least
    unit: Array = np.minimum(10.0 ** (leading - fits.argmax(axis=-1)), coarsest)
    return unit


def is_designed(rows: Array, values: Array, mean: Array, spread: Array, unit: Array) -> Mask:
    """Columns in which an experiment's centre point is the mean of the other runs by design.

    Its value is midway between their extremes, or their mean is exactly as round as their values,
    or they hold the same values as another column, as those of a mixture do.
    """
    ordered, tolerance = np.sort(rows, axis=0), _EXACT * spread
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
        np.fill_diagonal(matches, False)  # a copy of the row is no blend
        if matches.any():
            return True
    return False


def unexplained(rows: Array) -> Array:
    """The share of each column's sd that the ones before it leave."""
    centred = rows - rows.mean(axis=0)
    lengths = np.abs(np.linalg.qr(centred, mode="r").diagonal())
    shares: Array = np.maximum(lengths / np.linalg.norm(centred, axis=0), 1e-12)
    return shares
