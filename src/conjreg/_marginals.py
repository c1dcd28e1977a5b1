"""The marginal posteriors of linear combinations: mixtures, over τ, of T distributions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._columns import Columns
from ._combinations import Combinations
from ._distribution import Distribution, Values, tails
from ._linalg import Array, Index, Mask, blocks, product
from ._small_rule import SmallRules
from ._solution import Parts, Solution
from ._student import StudentMixtures
from ._tau import IntegratedTau

if TYPE_CHECKING:
    import pandas as pd

_BLOCK = 1024
# With this many combinations it pays to tabulate the T distribution, and to find a smaller rule.
_SEVERAL, _MANY = 4, 32
# Those two make absolute errors, so probabilities below this are computed without them.
_FAR_TAIL = 1e-3
_EVERYWHERE = np.ones((), dtype=bool)


class _Block(NamedTuple):
    """Some of the marginals, each as centre + unit × a mixture of order 1."""

    rows: Index
    centre: Array
    unit: Array  # 0 for a point mass
    variance: Array
    mixtures: StudentMixtures

    def take(self, members: Index) -> "_Block":
        rows, centre, unit, variance, mixtures = self
        return _Block(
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


class Marginals(Distribution):
    """The posterior of each coefficient, contrast or prediction. `summary` tabulates them."""

    def __init__(
        self,
        solution: Solution,
        combinations: Combinations,
        subject: str,
        labels: Sequence[Any] | Columns,
        *,
        extra_noise: Array | None = None,
        single: bool = False,
    ) -> None:
        self._solution = solution
        self._combinations = combinations
        self._subject = subject
        self._labels = labels
        self._extra_noise = extra_noise
        self._size = len(combinations)
        self._shape = () if single else (self._size,)
        self._approximate = self._size >= _SEVERAL and solution.integrates_tau

    def mean(self) -> Values:
        solution = self._solution
        mean = solution.mean(self._combinations)
        if solution.evidence.df <= 1:
            mean[np.ravel(self.var()) == np.inf] = np.inf
        elif solution.tau_limits_moment(1):
            for rows in blocks(self._size, _BLOCK):
                mean[rows][solution.lacks_moment(self._parts(rows), 1)] = np.inf
        return mean.reshape(self._shape)[()]

    def var(self) -> Values:
        variance = np.concatenate([np.empty(0), *(block.variance for block in self._blocks())])
        return variance.reshape(self._shape)[()]

    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """A table of mean, sd, the interval's lower and upper ends, and prob_positive."""
        import pandas as pd

        ends = tails(level)
        values = np.empty((5, self._size))
        values[0] = self.mean()
        for block in self._blocks(_EVERYWHERE if ends[0] < _FAR_TAIL else None):
            zero = np.zeros(len(block.rows))
            lower, upper = (block.ppf(zero + q) for q in ends)
            values[1:, block.rows] = np.sqrt(block.variance), lower, upper, block.tail(zero, True)
        self._correct_far_tails(values[4].reshape(self._shape), np.zeros(()), upper=True)

        labels = self._labels.names if isinstance(self._labels, Columns) else self._labels
        names = ["mean", "sd", "lower", "upper", "prob_positive"]
        return pd.DataFrame(
            values.T,
            index=labels if isinstance(labels, pd.Index) else pd.Index(labels, tupleize_cols=False),
            columns=pd.Index(names, name=f"{self._subject}, {100 * level:g}%"),
            copy=False,
        )

    def __repr__(self) -> str:
        return repr(self.summary())

    def _centre(self) -> tuple[Array, str]:
        """The means or, where the data are so few that some do not exist, the medians."""
        mean = self.mean()
        return (mean, "mean") if np.isfinite(mean).all() else (self.median(), "median")

    def _cdf(self, x: Array) -> Array:
        result = self._map(partial(_Block.tail, upper=False), x)
        self._correct_far_tails(result, x, upper=False)
        return result

    def _logpdf(self, x: Array) -> Array:
        return self._map(_Block.logpdf, x, _EVERYWHERE)

    def _ppf(self, q: Array) -> Array:
        far = (np.minimum(q, 1 - q) < _FAR_TAIL).any()
        return self._map(_Block.ppf, q, _EVERYWHERE if far else None)

    def _correct_far_tails(self, probabilities: Array, x: Array, upper: bool) -> None:
        if self._approximate and (far := probabilities < _FAR_TAIL).any():
            probabilities[far] = self._map(partial(_Block.tail, upper=upper), x, far)[far]

    def _map(
        self,
        function: Callable[[_Block, Array], Array],
        argument: Array,
        exactly_at: Mask | None = None,
    ) -> Array:
        """Broadcast a function over the marginals or, with no shortcuts, over some entries."""
        shape = np.broadcast_shapes(argument.shape, self._shape)
        if not self._size:
            return np.empty(shape)
        values = np.broadcast_to(argument, shape).reshape(-1, self._size)
        wanted = np.broadcast_to(_EVERYWHERE if exactly_at is None else exactly_at, shape)
        wanted = wanted.reshape(values.shape)
        result = np.empty(values.shape)
        for block in self._blocks(None if exactly_at is None else np.ravel(wanted.any(axis=0))):
            repeats, members = np.nonzero(wanted[:, block.rows])
            for part in blocks(len(members), 2**15 // len(block.mixtures.weight)):
                piece = block.take(members[part])
                where = repeats[part], piece.rows
                result[where] = function(piece, values[where])
        return result.reshape(shape)

    def _blocks(self, exactly_at: Mask | None = None) -> Iterable[_Block]:
        """Blocks are kept if they are small, or small beside the data: then they were costly."""
        if exactly_at is not None and self._approximate:
            return self._build(exactly_at, approximate=False)
        if self._size <= max(_BLOCK, self._solution.reduction.Z.size // 400):
            return self._kept_blocks
        return self._build(_EVERYWHERE, self._approximate)

    @cached_property
    def _kept_blocks(self) -> list[_Block]:
        return list(self._build(_EVERYWHERE, self._approximate))

    def _parts(self, rows: slice) -> Parts:
        parts = self._solution.parts(self._combinations, rows)
        if self._extra_noise is None:
            return parts
        return parts._replace(flat=parts.flat + self._extra_noise[rows])

    def _build(self, wanted: Mask, approximate: bool) -> Iterator[_Block]:
        solution, tau, df = self._solution, self._solution.tau, self._solution.evidence.df
        many = approximate and self._size >= _MANY
        small = many and isinstance(tau, IntegratedTau) and SmallRules(solution, tau.grid)
        for rows in blocks(self._size, min(_BLOCK, 2**19 // len(tau.nodes.tau))):
            chosen = np.flatnonzero(np.broadcast_to(wanted, self._size)[rows])
            if not len(chosen):
                continue
            parts = self._parts(rows)
            if len(chosen) < len(parts.flat):
                parts = parts.take(chosen)
            nodes = small.choose(parts) if small else tau.nodes
            location, squared_scale = solution.conditionals(parts, nodes)
            centre = product(location.T, nodes.weight)
            location -= centre
            unit = np.sqrt(squared_scale[np.argmax(nodes.weight)])

            variance = product((location**2).T, nodes.weight)
            if df > 2:
                variance += df / (df - 2) * solution.mean_squared_scale(parts)
            else:
                variance[unit > 0] = np.inf

            divisor = np.where(unit > 0, unit, 1.0)
            location /= divisor
            inverse_scale = 1 / np.sqrt(np.maximum(squared_scale / divisor**2, 1e-200))
            mixtures = StudentMixtures(df, nodes.weight, location, inverse_scale, approximate)
            centre += self._combinations.offset[rows][chosen]
            yield _Block(rows.start + chosen, centre, unit, variance, mixtures)
