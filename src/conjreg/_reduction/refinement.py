"""One step of iterative refinement for least squares, with about 20 extra bits in the residual.

If b is nearly the solution and e = y − Hb, the solution is b + (R'R)⁻¹H'We, and its sum of squares
is e'We − ‖R⁻ᵀH'We‖². The step gains digits only if e and H'We, which are small differences of large
numbers, are found more precisely than b was. See Björck (1996), Numerical Methods for Least Squares
Problems, on the corrected semi-normal equations.

So each factor of a product is split into a coarse part and a small remainder. The coarse parts have
so few bits that their products add up without any rounding (Ozaki, Ogita, Oishi and Rump, 2012,
Numerical Algorithms 59, 95-118). That runs on BLAS and, unlike long double, is the same on every
platform.
"""

from functools import reduce

import numpy as np

from .._inputs import Data
from .._linalg import Array, blocks, product, sum_of_squares

_MANTISSA = 52  # the bits that a float64 stores
_BLOCK_VALUES = 2**16


def refine_least_squares(
    data: Data, coefficients: Array, inverse_triangle: Array, origin: Array
) -> tuple[Array, float]:
    """Return the corrected coefficients, and their weighted residual sum of squares.

    `inverse_triangle` is R⁻¹ for the columns as measured from `origin`.
    """
    count, width = len(data.y), len(coefficients)
    first = data.columns.first_slope
    # A product of two coarse parts has twice their bits, and a long sum of them needs a few more.
    bits = (_MANTISSA - max(count, width).bit_length()) // 2
    weights = np.ones(count) if data.weights is None else data.weights
    # Dividing by a power of two brings each column within ±1, and rounds nothing.
    units = np.ones(width)
    pieces = list(blocks(count, _BLOCK_VALUES // width))
    sizes = (np.abs(data.X.floats(rows)).max(axis=0) for rows in pieces)
    units[first:] = _power_of_two_above(reduce(np.maximum, sizes))

    def split_rows(rows: slice) -> tuple[Array, Array]:
        H = np.ones((rows.stop - rows.start, width))
        np.divide(data.X.floats(rows), units[first:], out=H[:, first:])
        return _split(H, np.float64(1), bits)

    # The residual e, with a second term for the digits that one float cannot hold.
    scaled = coefficients * units
    coarse, fine = _split(scaled, np.abs(scaled).max(), bits)
    leading, trailing = np.empty(count), np.empty(count)
    for rows in pieces:
        H_coarse, H_fine = split_rows(rows)
        leading[rows] = data.y[rows] - product(H_coarse, coarse)
        trailing[rows] = -product(H_coarse, fine) - product(H_fine, scaled)
    residual = leading + trailing
    trailing += leading - residual  # what the sum above lost

    # The gradient H'We.
    weighted = weights * residual
    coarse, fine = _split(weighted, np.abs(weighted).max(), bits)
    fine += weights * trailing
    exact, rest = np.zeros(width), np.zeros(width)
    for rows in pieces:
        H_coarse, H_fine = split_rows(rows)
        exact += product(H_coarse.T, coarse[rows])
        rest += product(H_coarse.T, fine[rows]) + product(H_fine.T, weighted[rows])
    gradient = (exact + rest) * units

    # The step is solved for the shifted columns, and then moved back to the intercept at 0.
    fitted = product(inverse_triangle.T, gradient - origin * gradient[0])
    step = product(inverse_triangle, fitted)
    step[0] -= (origin * step).sum()
    rss = float((weighted * residual).sum()) - sum_of_squares(fitted)
    return coefficients + step, max(rss, 0.0)


def _power_of_two_above(values: Array | np.float64) -> Array:
    powers: Array = np.ldexp(1.0, np.frexp(values)[1])
    return powers


def _split(values: Array, largest: np.float64, bits: int) -> tuple[Array, Array]:
    """Return the values rounded to `bits` binary digits of the largest, and what that leaves.

    Adding a far larger number pushes the other digits out, and subtracting it again is exact.
    """
    pivot = 1.5 * 2.0 ** (_MANTISSA - bits) * _power_of_two_above(largest)
    coarse = (values + pivot) - pivot
    return coarse, values - coarse
