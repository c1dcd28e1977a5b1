"""Marginal distributions that are known by their draws."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from conjreg._distributions import MarginalVector, Values, log_mixture
from conjreg._linalg import Array, Index, Mask, blocks
from conjreg._results import Predictions

_BLOCK = 2**23  # values held at once


class Draws(NamedTuple):
    """The draws of some marginals, with a row for each draw.

    Attributes
    ----------
    means : the values' means given each draw, whose average has less error than theirs.
    weights : importance weights, which sum to 1 in each column.
    log_density : the log density of a point given each draw. Only unweighted draws have one.
    """

    values: Array
    means: Array | None = None
    weights: Array | None = None
    log_density: Callable[[Array], Array] | None = None

    def take(self, some: slice | Index) -> "Draws":
        means = None if self.means is None else self.means[:, some]
        weights = None if self.weights is None else self.weights[:, some]
        return Draws(self.values[:, some], means, weights)

    def average(self, values: Array | Mask) -> Array:
        return np.asarray(np.average(values, axis=0, weights=self.weights))

    def mean(self) -> Array:
        return self.average(self.values if self.means is None else self.means)

    def var(self) -> Array:
        return self.average((self.values - self.mean()) ** 2)

    def cdf(self, x: Array) -> Array:
        return self.average(self.values <= x)

    def logpdf(self, x: Array) -> Array:
        if self.log_density is None:
            raise ValueError(
                "Draws give a density only for new observations. For anything else, use cdf or a "
                "histogram of the draws."
            )
        count = len(self.values)
        return log_mixture(self.log_density(x), np.full(count, 1 / count))

    def ppf(self, q: Array) -> Array:
        """Quantiles, with a row for each row of `q`. Unweighted floats are interpolated."""
        if self.weights is None:
            ordered = np.sort(self.values, axis=0)
            place = q * (len(self.values) - 1)
            if ordered.dtype.kind == "i":
                place = np.round(place)
        else:
            order = np.argsort(self.values, axis=0)
            ordered = np.take_along_axis(self.values, order, 0)
            below = np.take_along_axis(self.weights, order, 0).cumsum(axis=0)[:-1]
            place = np.array([(below < each).sum(axis=0) for each in q])
        low = np.take_along_axis(ordered, np.floor(place).astype(np.intp), 0)
        high = np.take_along_axis(ordered, np.ceil(place).astype(np.intp), 0)
        return np.asarray(low + place % 1 * (high - low))


class SampledMarginals(MarginalVector):
    """Marginal distributions from draws, such as `SampledPosterior.coef`.

    This is a `conjreg.Distribution` in which every figure has Monte Carlo error. Only new
    observations have a `logpdf`.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        subject: str,
        labels: Sequence[Any],
        count: int,
        draws_of: Callable[[slice], Draws],
    ) -> None:
        """`draws_of` gives the `count` draws of a slice of the marginals."""
        super().__init__(shape, subject, labels)
        self._blocks = list(blocks(self._size, _BLOCK // count))
        self._draws_of = draws_of
        self._latest: tuple[slice, Draws] | None = None

    def mean(self) -> Values:
        return self._map(lambda draws, _: draws.mean(), np.zeros(()))[()]

    def var(self) -> Values:
        return self._map(lambda draws, _: draws.var(), np.zeros(()))[()]

    def _mean_of(self, function: Callable[[Array], Array]) -> Array:
        return self._map(lambda draws, _: draws.average(function(draws.values)), np.zeros(()))

    def _statistics(self, ends: tuple[float, float]) -> Array:
        """The rows are the mean, the sd, the interval's two ends, and the chance of exceeding 0."""

        def statistics(draws: Draws, q: Array) -> Array:
            lower, upper = draws.ppf(q[2:4])
            above_zero = 1 - draws.cdf(np.zeros(()))
            return np.array([draws.mean(), np.sqrt(draws.var()), lower, upper, above_zero])

        # `_map` needs a row of arguments for each row of the result, though only the ends use one.
        return self._map(statistics, np.array([0, 0, *ends, 0])[:, None])

    def _cdf(self, x: Array) -> Array:
        return self._map(lambda draws, x: np.array(list(map(draws.cdf, x))), x)

    def _logpdf(self, x: Array) -> Array:
        return self._map(lambda draws, x: np.array(list(map(draws.logpdf, x))), x)

    def _ppf(self, q: Array) -> Array:
        return self._map(Draws.ppf, q)

    def _map(self, function: Callable[[Draws, Array], Array], argument: Array) -> Array:
        """Apply `function` to the marginals, a block at a time, broadcasting `argument` to them.

        The latest block's draws are kept, so that a result of one block is computed only once.
        """
        shape = np.broadcast_shapes(argument.shape, self._shape)
        result = np.empty(shape)
        if result.size:
            rows = np.broadcast_to(argument, shape).reshape(-1, self._size)
            for some in self._blocks:
                if self._latest is None or self._latest[0] != some:
                    self._latest = some, self._draws_of(some)
                result.reshape(rows.shape)[:, some] = function(self._latest[1], rows[:, some])
        return result


class SampledPredictions(Predictions, SampledMarginals):
    """The predictive distributions of new rows, as `SampledPosterior.predict` returns them.

    Its `summary` also gives each row's distance from the training data.
    """

    def __init__(
        self,
        subject: str,
        labels: Sequence[Any],
        count: int,
        draws_of: Callable[[slice], Draws],
        distances: Callable[[], Array],
        binary: bool,
    ) -> None:
        """`distances` is a function, since only a table needs them."""
        super().__init__((len(labels),), subject, labels, count, draws_of)
        self._measure, self._binary = distances, binary

    def _distances(self) -> Array:
        return self._measure()
