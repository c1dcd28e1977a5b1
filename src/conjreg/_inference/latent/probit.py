"""Normal noise, for which the tilted moments have a closed form."""

import math

import numpy as np
from scipy import special

from ..._linalg import Array
from .family import Binary, Tilted


def cdf_over_density(x: Array) -> Array:
    """Φ(x)/φ(x), which keeps its digits in the tails."""
    with np.errstate(over="ignore"):
        return np.asarray(special.erfcx(x / -math.sqrt(2)) * math.sqrt(math.pi / 2))


def normal_above_zero(m: Array, w: Array) -> Tilted:
    """log P(z > 0) for z ~ N(m, w), and its derivatives."""
    sd = np.sqrt(w)
    x = m / sd
    r = 1 / cdf_over_density(x)
    return Tilted(special.log_ndtr(x), r / sd, np.clip(r * (x + r), 0, 1) / w)


class Probit(Binary):
    name = "probit"
    link_sd = 1.0

    @staticmethod
    def above_zero(m: Array, c: Array, noise: float) -> Tilted:
        return normal_above_zero(m, c + noise)
