"""The nearest maximum of a smooth function within bounds, to more digits than SciPy gives.

L-BFGS-B stops when its line search can see no further gain. Near a peak the gain is the square of
the distance, so rounding hides it while half of the digits are still wrong. The gradient is still
accurate there, and the same quasi-Newton steps go on without a line search.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._linalg import Array

_MOST_STEPS, _MOST_LAST_STEPS = 1000, 60
_ROUGH_SLOPE, _FINAL_SLOPE = 1e-4, 1e-10  # at which the search, and then its last steps, end
_REMEMBERED_STEPS = 20
# The last steps have gone astray if the slope has grown so many times, or the height has fallen.
_ASTRAY_GROWTH, _ASTRAY_NATS = 1e3, 1e-3

Objective = Callable[[Array], tuple[float, Array]]  # a value and its gradient


class Peak(NamedTuple):
    point: Array
    height: float


def local_maximum(objective: Objective, start: Array, lowest: float, highest: float) -> Peak:
    from scipy.optimize import Bounds, LbfgsInvHessProduct, minimize

    def loss(point: Array) -> tuple[float, Array]:
        value, gradient = objective(point)
        return -value, -gradient

    options = {"gtol": _ROUGH_SLOPE, "ftol": 0, "maxcor": _REMEMBERED_STEPS, "maxfun": _MOST_STEPS}
    bounds = Bounds(lowest, highest)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)

    point, gradient = found.x, found.jac
    best, least_slope = point, math.inf
    steps, changes = list(found.hess_inv.sk), list(found.hess_inv.yk)
    for _ in range(_MOST_LAST_STEPS):
        is_free = np.clip(point - gradient, lowest, highest) != point
        free_gradient = np.where(is_free, gradient, 0.0)
        slope = np.abs(free_gradient).max()
        if slope < least_slope:
            best, least_slope = point, slope
        if slope < _FINAL_SLOPE or slope > _ASTRAY_GROWTH * least_slope:
            break

        shape = -1, len(start)
        inverse_hessian = LbfgsInvHessProduct(np.reshape(steps, shape), np.reshape(changes, shape))
        step = np.where(is_free, inverse_hessian.matvec(free_gradient), 0.0)
        next_point = np.clip(point - step, lowest, highest)
        next_loss, next_gradient = loss(next_point)
        if next_loss > found.fun + _ASTRAY_NATS:
            break
        moved, change = next_point - point, next_gradient - gradient
        if (moved * change).sum() > 0:  # only such pairs keep the inverse positive definite
            steps.append(moved)
            changes.append(np.where(is_free, change, 0.0))
        point, gradient = next_point, next_gradient
    return Peak(best, -float(found.fun))
