"""The log density of θ = (β, log σ, t), and its gradient. t has the logarithms of any scales.

With φ = 1/σ², r = √W (Hβ − y), and the penalty (β − m)'C(β − m)/τ, it is

    −(n + rank C + a) log σ − φ (r'r + penalty + b) / 2 + the terms in t alone,

up to a constant. The Jacobians of the logarithms are included.

Unlike the rest of conjreg, this uses NumPy's BLAS. Its calls alternate with a sampler's own NumPy
code, and if SciPy's threads had to share the cores with NumPy's, a call could take 40 times as
long. On small arrays, `dot` is quicker than the operator.
"""

import numpy as np
from scipy import linalg

from .._linalg import Array
from .statement import Statement


class Density:
    """Every array here is as wide as θ, so that the products need no slices to be copied.

    In the design, y stands in the place of log σ, and zeros in that of t. With −1 for log σ, one
    product then gives r. The density needs only r'r and the design's transpose times r, and no
    rotation of the rows changes those. So a tall design is replaced by the R of its QR.
    """

    def __init__(self, model: Statement) -> None:
        n, p = model.H.shape
        others = 1 + len(model.scales.names)
        self._model = model
        self._p = p
        self._design = np.column_stack([model.H, model.y, np.zeros((n, others - 1))])
        if model.weights is not None:
            self._design *= np.sqrt(model.weights)[:, None]
        if n > p + others:
            _, self._design = linalg.qr(self._design, mode="raw")
        self._diagonal = np.pad(model.diagonal, (0, others))
        self._mean = None if model.mean is None else np.pad(model.mean, (0, others))
        self._power = n + model.rank + model.a

    @np.errstate(all="ignore")  # A sampler's wildest proposals overflow, and get the density 0.
    def __call__(self, theta: Array) -> tuple[Array, Array]:
        """θ is one point, or has a row for each."""
        p, model = self._p, self._model
        log_sigma, t = theta.T[p], theta[..., p + 1 :]
        phi = np.exp(-2 * log_sigma)

        point = theta.copy()
        point[..., p] = -1.0
        r = point.dot(self._design.T)
        gradient = r.dot(self._design)

        deviation = point if self._mean is None else point - self._mean
        pull = deviation * self._diagonal
        for own, C, _ in model.blocks:
            pull[..., own] = deviation[..., own].dot(C)
        penalty, in_t_alone, slopes = model.scales.weigh(t, phi, deviation, pull)

        squares = phi * (np.vecdot(r, r) + penalty + model.b)
        gradient += pull
        by_entry = gradient.T
        by_entry *= -phi
        by_entry[p] = squares - self._power
        by_entry[p + 1 :] = slopes.T
        value = in_t_alone - self._power * log_sigma - squares / 2
        return np.fmax(value, -np.inf), gradient
