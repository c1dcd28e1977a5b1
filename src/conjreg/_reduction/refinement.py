"""One step of iterative refinement for least squares, with about 20 extra bits in the residual.

Each factor is split into a coarse part, whose products add up without any rounding, and a small
remainder. That runs on BLAS and, unlike long double, is the same on every platform.
"""

from functools import reduce

import numpy as np

from .._inputs import Data
from .._linalg import Array, blocks, product, sum_of_squares


def refine_least_squares(
    data: Data, coefficients: Array, inverse_triangle: Array, origin: Array
) -> tuple[Array, float]:
    """Corrected coefficients, and their weighted residual sum of squares."""
    count, width = len(data.y), len(coefficients)
    first = int(data.columns.intercept)
    bits = (52 - max(count, width).bit_length()) // 2
    weights = np.ones(count) if data.weights is None else data.weights
    units = np.ones(width)
    pieces = list(blocks(count, 2**16 // width))
    sizes = (np.abs(data.X.floats(rows)).max(axis=0) for rows in pieces)
    units[first:] = _power_of_two_above(reduce(np.maximum, sizes))

    def split_rows(rows: slice) -> tuple[Array, Array]:
        H = np.ones((rows.stop - rows.start, width))
        np.divide(data.X.floats(rows), units[first:], out=H[:, first:])
        return _split(H, np.float64(1), bits)

    scaled = coefficients * units
    coarse, fine = _split(scaled, np.abs(scaled).max(), bits)
    leading, trailing = np.empty(count), np.empty(count)
    for rows in pieces:
        H_coarse, H_fine = split_rows(rows)
        leading[rows] = data.y[rows] - product(H_coarse, coarse)
        trailing[rows] = -product(H_coarse, fine) - product(H_fine, scaled)
    residual = leading + trailing
    trailing += leading - residual  # what the sum above lost

    weighted = weights * residual
    coarse, fine = _split(weighted, np.abs(weighted).max(), bits)
    fine += weights * trailing
    exact, rest = np.zeros(width), np.zeros(width)
    for rows in pieces:
        H_coarse, H_fine = split_rows(rows)
        exact += product(H_coarse.T, coarse[rows])
        rest += product(H_coarse.T, fine[rows]) + product(H_fine.T, weighted[rows])
    gradient = (exact + rest) * units

    fitted = product(inverse_triangle.T, gradient - origin * gradient[0])
    step = product(inverse_triangle, fitted)
    step[0] -= (origin * step).sum()
    rss = float((weighted * residual).sum()) - sum_of_squares(fitted)
    return coefficients + step, max(rss, 0.0)


def _power_of_two_above(values: Array | np.float64) -> Array:
    powers: Array = np.ldexp(1.0, np.frexp(values)[1])
    return powers


def _split(values: Array, largest: np.float64, bits: int) -> tuple[Array, Array]:
    """The values rounded to `bits` binary digits of the largest, and what that leaves."""
    pivot = 1.5 * 2.0 ** (52 - bits) * _power_of_two_above(largest)
    coarse = (values + pivot) - pivot
    return coarse, values - coarse
