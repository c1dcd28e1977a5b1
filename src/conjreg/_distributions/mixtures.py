"""A vector of distributions, each a mixture over τ of T distributions."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._linalg import Array, Index, Mask, blocks
from .distribution import Values
from .student import StudentMixtures, mix
from .vector import STATISTICS, MarginalVector

# There are two shortcuts: the table of the T distribution, and a rule with fewer nodes of τ. Their
# errors are absolute, so probabilities below this are computed without them.
_FAR_TAIL = 1e-3
_SMALLEST_SQUARED_SCALE = 1e-200  # keeps the inverse scale of a point mass finite
_FARTHEST = 1e150  # a standardised point is clipped to this, so that its square is finite
_VALUES_AT_ONCE = 2**17  # of components, which are copied for each argument that they are given
_LEVELS_AT_ONCE = 8  # so few probabilities, if all marginals share them, need no such copies

EVERYWHERE = np.ones((), dtype=bool)  # a mask that broadcasts to mark every entry


class MixtureBlock(NamedTuple):
    """Some of the marginals, each as centre + unit × a mixture of order 1."""

    rows: Index  # their positions in the whole vector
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
        """Build a block from T distributions: a row for each node, a column for each marginal.

        `offset` is added to every location. `mean_squared_scale` is the posterior mean of the
        squared scale, which the variance needs. The unit is the scale at the heaviest node.
        """
        centre = mix(location, weight)
        location = location - centre
        heaviest = weight.argmax(axis=0)
        unit = np.sqrt(squared_scale[heaviest, np.arange(len(rows))])

        # The variance is that of the locations, plus the mean of the components' variances.
        variance = mix(location**2, weight)
        if df > 2:
            variance += mean_squared_scale / (1 - 2 / df)
        else:
            variance[unit > 0] = np.inf

        divisor = np.where(unit > 0, unit, 1.0)
        location /= divisor
        inverse_scale = 1 / np.sqrt(np.maximum(squared_scale / divisor**2, _SMALLEST_SQUARED_SCALE))
        mixtures = StudentMixtures(df, weight, location, inverse_scale, tabulated)
        return cls(
            rows=rows, centre=centre + offset, unit=unit, variance=variance, mixtures=mixtures
        )

    def take(self, members: Index) -> "MixtureBlock":
        """Select marginals by their positions in this block, which may repeat."""
        return MixtureBlock(
            rows=self.rows[members],
            centre=self.centre[members],
            unit=self.unit[members],
            variance=self.variance[members],
            mixtures=self.mixtures.take(members),
        )

    def tail(self, x: Array, upper: bool) -> Array:
        """Compute the probability of a value up to x or, if `upper`, above it."""
        value = self.mixtures.tail(self._standardised(x), upper).clip(0, 1)
        reached = x >= self.centre
        of_point_mass = ~reached if upper else reached
        return np.where(self.unit > 0, value, of_point_mass)

    def logpdf(self, x: Array) -> Array:
        spread = (self.unit > 0) & np.isfinite(x)
        value = self.mixtures.logpdf(self._standardised(x)) - np.log(np.where(spread, self.unit, 1))
        return np.where(spread, value, np.where(x == self.centre, np.inf, -np.inf))

    def ppf(self, q: Array) -> Array:
        """`q` has a probability for each marginal, or is a column of some that they all share."""
        inner = (q > 0) & (q < 1)
        value = self.centre + self.unit * self.mixtures.ppf(np.where(inner, q, 0.5))
        return np.where(inner | (self.unit == 0), value, np.where(q > 0, np.inf, -np.inf))

    def _standardised(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            return ((x - self.centre) / np.where(self.unit > 0, self.unit, 1)).clip(
                -_FARTHEST, _FARTHEST
            )


class Mixtures(MarginalVector):
    """A vector of mixtures, which a subclass supplies block by block to bound the memory.

    `approximate` says whether the blocks may use shortcuts. A marginal that is in no block has NaN
    for everything.
    """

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
        """Supply blocks that cover every marginal, and may use shortcuts.

        Given `exactly_at`, they must use none, and need cover only the marginals that it marks.
        """

    def _visit(self, use: Callable[[MixtureBlock], None], exactly_at: Mask | None = None) -> None:
        """Call `use` on each of the `_blocks`. A subclass may do so on several at once."""
        for block in self._blocks(exactly_at):
            use(block)

    def var(self) -> Values:
        variance = np.full(self._size, np.nan)
        self._visit(lambda block: variance.put(block.rows, block.variance))
        return variance.reshape(self._shape)[()]

    def _statistics(self, ends: tuple[float, float]) -> Array:
        values = np.full((len(STATISTICS), self._size), np.nan)
        mean, sd, lower, upper, prob_positive = values  # views, which are filled in below
        mean[:] = self.mean()

        def fill(block: MixtureBlock) -> None:
            sd[block.rows] = np.sqrt(block.variance)
            lower[block.rows], upper[block.rows] = block.ppf(np.array(ends)[:, None])
            prob_positive[block.rows] = block.tail(np.zeros(len(block.rows)), upper=True)

        self._visit(fill, EVERYWHERE if min(ends) < _FAR_TAIL else None)
        self._correct_far_tails(prob_positive.reshape(self._shape), np.zeros(()), upper=True)
        return values

    def _cdf(self, x: Array) -> Array:
        result = self._map(partial(MixtureBlock.tail, upper=False), x)
        self._correct_far_tails(result, x, upper=False)
        return result

    def _logpdf(self, x: Array) -> Array:
        return self._map(MixtureBlock.logpdf, x, EVERYWHERE)

    def _ppf(self, q: Array) -> Array:
        exactly_at = EVERYWHERE if (np.minimum(q, 1 - q) < _FAR_TAIL).any() else None
        are_shared = bool(self._shape) and q.shape[-1:] in [(), (1,)]
        if not are_shared or not 0 < q.size <= _LEVELS_AT_ONCE:
            return self._map(MixtureBlock.ppf, q, exactly_at)
        result = np.full((q.size, self._size), np.nan)

        def fill(block: MixtureBlock) -> None:
            result[:, block.rows] = block.ppf(q.reshape(-1, 1))

        self._visit(fill, exactly_at)
        return result.reshape(np.broadcast_shapes(q.shape, self._shape))

    def _correct_far_tails(self, probabilities: Array, x: Array, upper: bool) -> None:
        """Compute the smallest `probabilities` again without shortcuts, in place."""
        if not self._approximate:
            return
        far = probabilities < _FAR_TAIL
        if far.any():
            probabilities[far] = self._map(partial(MixtureBlock.tail, upper=upper), x, far)[far]

    def _map(
        self,
        function: Callable[[MixtureBlock, Array], Array],
        argument: Array,
        exactly_at: Mask | None = None,
    ) -> Array:
        """Apply a method of the blocks to an argument that is broadcast against the vector.

        Given `exactly_at`, only the entries that it marks are computed, without shortcuts, and the
        rest are NaN.
        """
        shape = np.broadcast_shapes(argument.shape, self._shape)
        if not self._size:
            return np.empty(shape)
        values = np.broadcast_to(argument, shape).reshape(-1, self._size)
        wanted = np.broadcast_to(EVERYWHERE if exactly_at is None else exactly_at, shape)
        wanted = wanted.reshape(values.shape)
        result = np.full(values.shape, np.nan)

        def fill(block: MixtureBlock) -> None:
            repeats, members = np.nonzero(wanted[:, block.rows])
            for part in blocks(len(members), _VALUES_AT_ONCE // len(block.mixtures.weight)):
                piece = block.take(members[part])
                where = repeats[part], piece.rows
                result[where] = function(piece, values[where])

        self._visit(fill, None if exactly_at is None else np.ravel(wanted.any(axis=0)))
        return result.reshape(shape)
