"""Many mixtures of T distributions that share their degrees of freedom."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from .._linalg import Array, Index, product
from .distribution import CubicTable, invert_cdf, log_mixture

_HALF_TABLE = 512
_TABLE_DF = 3  # heavier tails than this are not smooth at the table's ends
_KNEE = 2.0  # the table is uniform in z / (_KNEE + |z|), which spans the whole line


def _log_density(df: float, z: Array) -> Array:
    with np.errstate(over="ignore"):
        kernel = (df + 1) / 2 * np.log1p(z * z / df)
    result: Array = math.log(special.poch(df / 2, 0.5) / math.sqrt(df * math.pi)) - kernel
    return result


@lru_cache(maxsize=8)
def _cdf_table(df: float) -> CubicTable:
    share = np.arange(_HALF_TABLE - 1, -1, -1) / _HALF_TABLE
    z = -_KNEE * share / (1 - share)
    values = np.append(0.0, special.stdtr(df, z))
    slopes = np.exp(_log_density(df, z)) * (_KNEE - z) ** 2 / (_KNEE * _HALF_TABLE)
    slopes = np.append(0.0, slopes)
    return CubicTable(np.append(values, 1 - values[-2::-1]), np.append(slopes, slopes[-2::-1]))


def _from_table(df: float, z: Array) -> tuple[Array, Array]:
    """The standard T's CDF and density. z is overwritten."""
    squeeze = np.abs(z)
    squeeze += _KNEE
    np.divide(_HALF_TABLE, squeeze, out=squeeze)
    z *= squeeze
    z += _HALF_TABLE
    cdf, pdf = _cdf_table(df)(z)
    squeeze *= squeeze
    pdf *= squeeze
    pdf *= _KNEE / _HALF_TABLE
    return cdf, pdf


def quick_cdf(df: float, z: Array) -> Array:
    """The standard T's CDF, to within 1e-10. z may be overwritten."""
    return _from_table(df, z)[0] if df >= _TABLE_DF else np.asarray(special.stdtr(df, z))


def mix(values: Array, weight: Array) -> Array:
    """Each column's weighted sum. The weights are shared, or have a column for each."""
    return product(values.T, weight) if weight.ndim == 1 else np.einsum("ij,ij->j", values, weight)


@dataclass(frozen=True)
class StudentMixtures:
    """Column j is the mixture Σ_t weight_t(j) T_df(location_tj, scale_tj²).

    With `tabulated`, the T distribution's CDF comes from a table: twenty times faster than
    SciPy's, and within 1e-10 of it, which suits everything but far tails.
    """

    df: float
    weight: Array
    location: Array
    inverse_scale: Array
    tabulated: bool = False

    def take(self, which: Index) -> "StudentMixtures":
        location, inverse_scale = self.location.take(which, 1), self.inverse_scale.take(which, 1)
        weight = self.weight if self.weight.ndim == 1 else self.weight.take(which, 1)
        return StudentMixtures(self.df, weight, location, inverse_scale, self.tabulated)

    def tail(self, x: Array, upper: bool = False) -> Array:
        """The probability below x, or above it."""
        z = (self.location - x if upper else x - self.location) * self.inverse_scale
        cdf = quick_cdf(self.df, z) if self.tabulated else special.stdtr(self.df, z)
        return mix(cdf, self.weight)

    def logpdf(self, x: Array) -> Array:
        densities = _log_density(self.df, (x - self.location) * self.inverse_scale)
        return log_mixture(densities + np.log(self.inverse_scale), self.weight)

    def ppf(self, q: Array) -> Array:
        standard = special.stdtrit(self.df, q[:1] if q.min() == q.max() else q)
        each = self.location + standard / self.inverse_scale
        if len(self.weight) == 1:
            return np.asarray(each[0])
        # A T with the mixture's second moment is a first guess good to about two digits.
        second_moment = mix(1 / self.inverse_scale**2 + self.location**2, self.weight)
        guess = standard * np.sqrt(second_moment)
        tolerance = 1e-4 if self._uses_table else 1e-6
        return invert_cdf(self._cdf_and_pdf, q, guess, each.min(0), each.max(0), tolerance)

    @property
    def _uses_table(self) -> bool:
        return self.tabulated and self.df >= _TABLE_DF

    def _cdf_and_pdf(self, x: Array, which: Index) -> tuple[Array, Array]:
        some = self.take(which) if len(which) < self.location.shape[1] else self
        z = x - some.location
        z *= some.inverse_scale
        if self._uses_table:
            cdf, pdf = _from_table(self.df, z)
        else:
            cdf, pdf = special.stdtr(self.df, z), np.exp(_log_density(self.df, z))
        pdf *= some.inverse_scale
        return mix(cdf, some.weight), mix(pdf, some.weight)
