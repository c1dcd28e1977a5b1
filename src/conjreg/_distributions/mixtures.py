"""A vector of distributions, each a mixture over τ of T distributions."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._linalg import Array, Index, Mask, blocks
from .distribution import Values
from .student import StudentMixtures, mix
from .vector import MarginalVector

# A tabulated T and a small rule make absolute errors, so probabilities below this do without them.
_FAR_TAIL = 1e-3
EVERYWHERE = np.ones((), dtype=bool)


class MixtureBlock(NamedTuple):
    """Some of the marginals, each as centre + unit × a mixture of order 1."""

    rows: Index
    centre: Array
    unit: Array  # 0 for a point mass
    variance: Array
    mixtures: StudentMixtures

    @classmethod
    def of(
        cls,
        rows: Index,
        offset: Array,
        df: float,
        weight: Array,
        location: Array,
        squared_scale: Array,
        mean_squared_scale: Array,
        tabulated: bool,
    ) -> "MixtureBlock":
        """From each marginal's T distributions, a row for each node."""
        centre = mix(location, weight)
        location = location - centre
        heaviest = weight.argmax(axis=0)
        unit = np.sqrt(squared_scale[heaviest, np.arange(len(rows))])

        variance = mix(location**2, weight)
        if df > 2:
            variance += df / (df - 2) * mean_squared_scale
        else:
            variance[unit > 0] = np.inf

        divisor = np.where(unit > 0, unit, 1.0)
        location /= divisor
        inverse_scale = 1 / np.sqrt(np.maximum(squared_scale / divisor**2, 1e-200))
        mixtures = StudentMixtures(df, weight, location, inverse_scale, tabulated)
        return cls(rows, centre + offset, unit, variance, mixtures)

    def take(self, members: Index) -> "MixtureBlock":
        rows, centre, unit, variance, mixtures = self
        return MixtureBlock(
            rows[members], centre[members], unit[members], variance[members], mixtures.take(members)
        )

    def tail(self, x: Array, upper: bool) -> Array:
        value = self.mixtures.tail(self._standardised(x), upper).clip(0, 1)
        return np.where(self.unit > 0, value, (x >= self.centre) != upper)

    def logpdf(self, x: Array) -> Array:
        spread = (self.unit > 0) & np.isfinite(x)
        value = self.mixtures.logpdf(self._standardised(x)) - np.log(np.where(spread, self.unit, 1))
        return np.where(spread, value, np.where(x == self.centre, np.inf, -np.inf))

    def ppf(self, q: Array) -> Array:
        inner = (q > 0) & (q < 1)
        value = self.centre + self.unit * self.mixtures.ppf(np.where(inner, q, 0.5))
        return np.where(inner | (self.unit == 0), value, np.where(q > 0, np.inf, -np.inf))

    def _standardised(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            return ((x - self.centre) / np.where(self.unit > 0, self.unit, 1)).clip(-1e150, 1e150)


class Mixtures(MarginalVector):
    """One that is in no block has NaN for everything."""

    def __init__(
        self,
        shape: tuple[int, ...],
        subject: str,
        labels: Sequence[Any],
        approximate: bool,
    ) -> None:
        super().__init__(shape, subject, labels)
        self._approximate = approximate

    @abstractmethod
    def _blocks(self, exactly_at: Mask | None = None) -> Iterable[MixtureBlock]:
        """All of them or, with no shortcuts, at least those marked."""

    def var(self) -> Values:
        variance = np.full(self._size, np.nan)
        for block in self._blocks():
            variance[block.rows] = block.variance
        return variance.reshape(self._shape)[()]

    def _statistics(self, ends: tuple[float, float]) -> Array:
        values = np.full((5, self._size), np.nan)
        values[0] = self.mean()
        for block in self._blocks(EVERYWHERE if ends[0] < _FAR_TAIL else None):
            zero = np.zeros(len(block.rows))
            lower, upper = (block.ppf(zero + q) for q in ends)
            values[1:, block.rows] = np.sqrt(block.variance), lower, upper, block.tail(zero, True)
        self._correct_far_tails(values[4].reshape(self._shape), np.zeros(()), upper=True)
        return values

    def _cdf(self, x: Array) -> Array:
        result = self._map(partial(MixtureBlock.tail, upper=False), x)
        self._correct_far_tails(result, x, upper=False)
        return result

    def _logpdf(self, x: Array) -> Array:
        return self._map(MixtureBlock.logpdf, x, EVERYWHERE)

    def _ppf(self, q: Array) -> Array:
        far = (np.minimum(q, 1 - q) < _FAR_TAIL).any()
        return self._map(MixtureBlock.ppf, q, EVERYWHERE if far else None)

    def _correct_far_tails(self, probabilities: Array, x: Array, upper: bool) -> None:
        if self._approximate and (far := probabilities < _FAR_TAIL).any():
            probabilities[far] = self._map(partial(MixtureBlock.tail, upper=upper), x, far)[far]

    def _map(
        self,
        function: Callable[[MixtureBlock, Array], Array],
        argument: Array,
        exactly_at: Mask | None = None,
    ) -> Array:
        """Broadcast a function over the marginals or, with no shortcuts, over some entries."""
        shape = np.broadcast_shapes(argument.shape, self._shape)
        if not self._size:
            return np.empty(shape)
        values = np.broadcast_to(argument, shape).reshape(-1, self._size)
        wanted = np.broadcast_to(EVERYWHERE if exactly_at is None else exactly_at, shape)
        wanted = wanted.reshape(values.shape)
        result = np.full(values.shape, np.nan)
        for block in self._blocks(None if exactly_at is None else np.ravel(wanted.any(axis=0))):
            repeats, members = np.nonzero(wanted[:, block.rows])
            for part in blocks(len(members), 2**15 // len(block.mixtures.weight)):
                piece = block.take(members[part])
                where = repeats[part], piece.rows
                result[where] = function(piece, values[where])
        return result.reshape(shape)
