"""The marginal posteriors of linear combinations: mixtures, over τ, of T distributions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._columns import Columns
from ._combinations import Combinations
from ._distribution import Distribution, Values
from ._linalg import Array, Index, Mask, blocks, product
from ._small_rule import SmallRules
from ._solution import Parts, Solution
from ._student import StudentMixtures
from ._tau import IntegratedTau

if TYPE_CHECKING:
    import pandas as pd

_BLOCK = 1024
_CACHED_VALUES = 2**15
# With this many combinations, finding a smaller rule and tabulating the T distribution pay off.
_MANY = 32
# The smaller rule's error is absolute, so probabilities below this come from the full rule.
_FAR_TAIL = 1e-3


class _Block(NamedTuple):
    """Some of the marginals, each as centre + unit × a mixture of order 1."""

    rows: Index
    centre: Array
    unit: Array  # 0 for a point mass
    variance: Array
    mixtures: StudentMixtures

    def standardised(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            return ((x - self.centre) / np.where(self.unit > 0, self.unit, 1)).clip(-1e150, 1e150)

    def take(self, members: Index) -> "_Block":
        rows, centre, unit, variance, mixtures = self
        return _Block(
            rows[members], centre[members], unit[members], variance[members], mixtures.take(members)
        )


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
        self._shape = () if single else (len(combinations),)

    def mean(self) -> Values:
        solution = self._solution
        mean = solution.mean(self._combinations)
        if solution.evidence.df <= 1:
            mean[self._gathered("unit") > 0] = np.inf
        elif solution.tau_limits_moment(1):
            for rows in blocks(len(mean), _BLOCK):
                mean[rows][solution.lacks_moment(self._parts(rows), 1)] = np.inf
        return mean.reshape(self._shape)[()]

    def var(self) -> Values:
        return self._gathered("variance").reshape(self._shape)[()]

    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """A table of mean, sd, the interval's lower and upper ends, and prob_positive."""
        import pandas as pd

        lower, upper = self.interval(level)
        positive = self._tail(np.zeros(()), upper=True)
        labels = self._labels.names if isinstance(self._labels, Columns) else self._labels
        table = pd.DataFrame(
            np.column_stack([self.mean(), self.std(), lower, upper, positive]),
            index=pd.Index(labels, tupleize_cols=False),
            columns=pd.Index(["mean", "sd", "lower", "upper", "prob_positive"]),
            copy=False,
        )
        table.columns.name = f"{self._subject}, {100 * level:g}%"
        return table

    def __repr__(self) -> str:
        return repr(self.summary())

    def _cdf(self, x: Array) -> Array:
        return self._tail(x, upper=False)

    def _tail(self, x: Array, upper: bool) -> Array:
        def probability(block: _Block, x: Array) -> Array:
            value = block.mixtures.tail(block.standardised(x), upper).clip(0, 1)
            return np.where(block.unit > 0, value, (x >= block.centre) != upper)

        result = self._map(probability, x)
        if self._approximate and (far := result < _FAR_TAIL).any():
            result[far] = self._map(probability, x, exactly_at=far)[far]
        return result

    def _logpdf(self, x: Array) -> Array:
        def density(block: _Block, x: Array) -> Array:
            spread = (block.unit > 0) & np.isfinite(x)
            value = block.mixtures.logpdf(block.standardised(x))
            value -= np.log(np.where(spread, block.unit, 1))
            return np.where(spread, value, np.where(x == block.centre, np.inf, -np.inf))

        return self._map(density, x, exactly_at=np.ones((), dtype=bool))

    def _ppf(self, q: Array) -> Array:
        def quantile(block: _Block, q: Array) -> Array:
            inner = (q > 0) & (q < 1)
            value = block.centre + block.unit * block.mixtures.ppf(np.where(inner, q, 0.5))
            return np.where(inner | (block.unit == 0), value, np.where(q > 0, np.inf, -np.inf))

        far = self._approximate and (np.minimum(q, 1 - q) < _FAR_TAIL).any()
        return self._map(quantile, q, exactly_at=np.ones((), dtype=bool) if far else None)

    def _map(
        self,
        function: Callable[[_Block, Array], Array],
        argument: Array,
        exactly_at: Mask | None = None,
    ) -> Array:
        """Broadcast a function over the marginals or, by the full rule, over some entries only."""
        shape = np.broadcast_shapes(argument.shape, self._shape)
        layout = (-1, len(self._combinations))
        if not len(self._combinations):
            return np.empty(shape)
        values = np.broadcast_to(argument, shape).reshape(layout)
        wanted = np.broadcast_to(True if exactly_at is None else exactly_at, shape).reshape(layout)
        source: Iterable[_Block] = self._blocks
        if exactly_at is not None and self._approximate:
            source = self._build(wanted.any(axis=0), approximate=False)
        result = np.empty(values.shape)
        for block in source:
            if len(values) == 1:
                result[0, block.rows] = function(block, values[0, block.rows])
                continue
            repeats, members = np.nonzero(wanted[:, block.rows])
            for part in blocks(len(members), _CACHED_VALUES // len(block.mixtures.weight)):
                piece = block.take(members[part])
                where = repeats[part], piece.rows
                result[where] = function(piece, values[where])
        return result.reshape(shape)

    @property
    def _approximate(self) -> bool:
        return len(self._combinations) >= _MANY and len(self._solution.tau.nodes.tau) > 1

    @cached_property
    def _blocks(self) -> list[_Block]:
        return list(self._build(np.ones(len(self._combinations), dtype=bool), self._approximate))

    def _gathered(self, field: str) -> Array:
        return np.concatenate([np.empty(0), *(getattr(block, field) for block in self._blocks)])

    def _parts(self, rows: slice) -> Parts:
        parts = self._solution.parts(self._combinations, rows)
        if self._extra_noise is None:
            return parts
        return parts._replace(flat=parts.flat + self._extra_noise[rows])

    def _build(self, wanted: Mask, approximate: bool) -> Iterator[_Block]:
        solution, tau, df = self._solution, self._solution.tau, self._solution.evidence.df
        small = approximate and isinstance(tau, IntegratedTau) and SmallRules(solution, tau.grid)
        for rows in blocks(len(wanted), min(_BLOCK, 2**19 // len(tau.nodes.tau))):
            chosen = np.flatnonzero(wanted[rows])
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
            divisor = np.where(unit > 0, unit, 1.0)

            variance = product((location**2).T, nodes.weight)
            if df > 2:
                variance += df / (df - 2) * solution.mean_squared_scale(parts)
            else:
                variance[unit > 0] = np.inf

            inverse_scale = 1 / np.sqrt(np.maximum(squared_scale / divisor**2, 1e-200))
            mixtures = StudentMixtures(
                df, nodes.weight, location / divisor, inverse_scale, approximate
            )
            centre += self._combinations.offset[rows][chosen]
            yield _Block(rows.start + chosen, centre, unit, variance, mixtures)
