"""Many mixtures of T distributions that share their degrees of freedom.

An interval needs the T distribution's CDF at every node of τ, for every coefficient, at every step
of the quantile search. So the CDF is tabulated once for each df: SciPy's `stdtr`, or a table in
one of SciPy's splines, took about 22 times as long. The table is within 1e-10 of `stdtr`, to which
the tests hold it. That error is absolute, so far tails do without the table.

The table is uniform in s = z / (_KNEE + |z|), which maps the whole line to (−1, 1). A point's
position in it is _HALF_TABLE (1 + s).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from .._base import tuning
from .._linalg import Array, Index, blocks, product
from .numerics import CubicTable, invert_cdf, log_mixture
from .resemblance import extended, pilots_among, shape_terms

_HALF_TABLE = 512  # the number of cells on each side of z = 0
_TABLE_DF = 3  # heavier tails than this are not smooth at the table's ends
_KNEE = 2.0  # half of the cells lie within this distance of z = 0
# The quantile search's error is about the square of its tolerance, and need not beat the CDF's.
_TABLE_TOLERANCE = 1e-4
_EXACT_TOLERANCE = 1e-6
_CACHED_VALUES = 2**16  # components are evaluated this many at a time, to stay in the cache


def _log_density(df: float, z: Array) -> Array:
    """Compute the standard T's log density. `poch` keeps its constant accurate at large df."""
    with np.errstate(over="ignore"):
        if math.isinf(df):
            return -(z * z + math.log(2 * math.pi)) / 2
        kernel = (df + 1) / 2 * np.log1p(z * z / df)
    result: Array = math.log(special.poch(df / 2, 0.5) / math.sqrt(df * math.pi)) - kernel
    return result


def _cdf(df: float, z: Array) -> Array:
    """Compute the standard T's CDF. For the normal, `stdtr` takes over twice as long as `ndtr`."""
    return np.asarray(special.ndtr(z) if math.isinf(df) else special.stdtr(df, z))


@lru_cache(maxsize=8)
def _cdf_table(df: float) -> CubicTable:
    """Tabulate the CDF for z ≤ 0, with 0 at z = −∞, and reflect it for the other half."""
    share = np.arange(_HALF_TABLE - 1, -1, -1) / _HALF_TABLE
    z = -_KNEE * share / (1 - share)
    values = np.append(0.0, _cdf(df, z))
    # The slope per cell is the density times dz / d(position).
    slopes = np.exp(_log_density(df, z)) * (_KNEE - z) ** 2 / (_KNEE * _HALF_TABLE)
    slopes = np.append(0.0, slopes)
    return CubicTable(np.append(values, 1 - values[-2::-1]), np.append(slopes, slopes[-2::-1]))


def _from_table(df: float, z: Array) -> tuple[Array, Array]:
    """Look up the standard T's CDF and density. z is overwritten."""
    # In place, z becomes its position: z × squeeze + _HALF_TABLE.
    squeeze = np.abs(z)
    squeeze += _KNEE
    np.divide(_HALF_TABLE, squeeze, out=squeeze)
    z *= squeeze
    z += _HALF_TABLE
    cdf, pdf = _cdf_table(df)(z)
    # The density is the slope per cell times d(position) / dz = squeeze² _KNEE / _HALF_TABLE.
    squeeze *= squeeze
    pdf *= squeeze
    pdf *= _KNEE / _HALF_TABLE
    return cdf, pdf


def quick_cdf(df: float, z: Array) -> Array:
    """Compute the standard T's CDF, to within 1e-10. z may be overwritten."""
    return _from_table(df, z)[0] if df >= _TABLE_DF else _cdf(df, z)


def mix(values: Array, weight: Array) -> Array:
    """Compute each column's weighted sum. The weights are shared, or have a column for each."""
    return product(values.T, weight) if weight.ndim == 1 else np.einsum("ij,ij->j", values, weight)


@dataclass(frozen=True)
class StudentMixtures:
    """Mixtures, of which column j is Σ_t weight_t(j) T_df(location_tj, scale_tj²).

    The arrays have a row for each component. The methods take one argument for each column. With
    `tabulated`, the T distribution's CDF comes from the table.
    """

    df: float
    weight: Array
    location: Array
    inverse_scale: Array
    tabulated: bool = False

    def __len__(self) -> int:
        return int(self.location.shape[1])

    def take(self, which: Index) -> "StudentMixtures":
        """Select some of the mixtures."""
        location = self.location.take(which, axis=1)
        inverse_scale = self.inverse_scale.take(which, axis=1)
        weight = self.weight if self.weight.ndim == 1 else self.weight.take(which, axis=1)
        return StudentMixtures(self.df, weight, location, inverse_scale, self.tabulated)

    def tail(self, x: Array, upper: bool = False) -> Array:
        """Compute the probability below x or, if `upper`, above it."""
        result = np.empty(len(self))
        for part, weight, z in self._standardised(x):
            if upper:
                z *= -1
            cdf = quick_cdf(self.df, z) if self.tabulated else _cdf(self.df, z)
            result[part] = mix(cdf, weight)
        return result

    def logpdf(self, x: Array) -> Array:
        densities = _log_density(self.df, (x - self.location) * self.inverse_scale)
        return log_mixture(densities + np.log(self.inverse_scale), self.weight)

    def ppf(self, q: Array) -> Array:
        """Find the quantiles at probabilities strictly between 0 and 1.

        `q` has one for each mixture. Or it is a column, and the result has a row for each entry.
        """
        standard = special.stdtrit(self.df, q)
        if len(self.weight) == 1:
            return np.asarray(self.location[0] + standard * self._scale[0])
        # A mixture's quantile lies among those of its components, and so between these bounds.
        narrowest, widest = standard * self._scale.min(axis=0), standard * self._scale.max(axis=0)
        low = self.location.min(axis=0) + np.minimum(narrowest, widest)
        high = self.location.max(axis=0) + np.maximum(narrowest, widest)
        tolerance = _TABLE_TOLERANCE if self._uses_table else _EXACT_TOLERANCE
        found = invert_cdf(self._cdf_and_pdf, q, self._guess(q, standard), low, high, tolerance)
        return found.reshape(low.shape)

    def _guess(self, q: Array, standard: Array) -> Array:
        """Where to start the search, given the standard T's own quantiles."""
        are_comparable = q.ndim == 2 and self.weight.ndim == 1
        if are_comparable and len(self) >= tuning.WORTH_PILOTS:
            pilots = pilots_among(len(self))
            terms = shape_terms(self.weight, self.location, self._scale)
            return extended(terms, pilots, self.take(pilots).ppf(q))
        # A T with the mixture's second moment is good to about two digits.
        return standard * np.sqrt(mix(self._scale**2 + self.location**2, self.weight))

    @cached_property
    def _scale(self) -> Array:
        return 1 / self.inverse_scale

    @property
    def _uses_table(self) -> bool:
        return self.tabulated and self.df >= _TABLE_DF

    def _standardised(self, x: Array) -> Iterator[tuple[slice, Array, Array]]:
        """The mixtures a few at a time, with their weights, and x in every component's units."""
        for part in blocks(len(self), _CACHED_VALUES // len(self.weight)):
            z = x[part] - self.location[:, part]
            z *= self.inverse_scale[:, part]
            yield part, self.weight if self.weight.ndim == 1 else self.weight[:, part], z

    def _cdf_and_pdf(self, x: Array, which: Index) -> tuple[Array, Array]:
        """`which` counts along a table with a column for each mixture and a row for each level."""
        # The places ascend, so the last one shows whether any before it is missing.
        are_whole_rows = which[-1] + 1 == len(which) and len(which) % len(self) == 0
        chosen = self if are_whole_rows else self.take(which % len(self))
        points = x.reshape(-1, len(chosen))
        mixed_cdf, mixed_pdf = np.empty((2, *points.shape))
        for level, row in enumerate(points):
            for part, weight, z in chosen._standardised(row):
                if self._uses_table:
                    cdf, pdf = _from_table(self.df, z)
                else:
                    cdf, pdf = _cdf(self.df, z), np.exp(_log_density(self.df, z))
                pdf *= chosen.inverse_scale[:, part]
                mixed_cdf[level, part], mixed_pdf[level, part] = mix(cdf, weight), mix(pdf, weight)
        return mixed_cdf.ravel(), mixed_pdf.ravel()
