"""Marginal distributions that are known by their draws."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from conjreg._distributions import MarginalVector, Values, log_mixture
from conjreg._linalg import Array, Index, Mask, blocks
from conjreg._results import Predictions

_BLOCK = 2**23  # values held at once


class Draws(NamedTuple):
    """Some of the marginals, with a row for each draw."""

    values: Array
    means: Array | None = None  # of the values given each draw, which average with less error
    weights: Array | None = None  # each column's sum to 1
    log_density: Callable[[Array], Array] | None = None  # given each draw, if they are unweighted

    def take(self, some: slice | Index) -> "Draws":
        means, weights = (each if each is None else each[:, some] for each in self[1:3])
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
                "Draws give a density only for new observations. Use cdf, or a histogram of them."
            )
        count = len(self.values)
        return log_mixture(self.log_density(x), np.full(count, 1 / count))

    def ppf(self, q: Array) -> Array:
        """`q` has a row for each set of quantiles."""
        if self.weights is None:
            ordered, place = np.sort(self.values, axis=0), q * (len(self.values) - 1)
        else:
            order = np.argsort(self.values, axis=0)
            ordered = np.take_along_axis(self.values, order, 0)
            below = np.take_along_axis(self.weights, order, 0).cumsum(axis=0)[:-1]
            place = np.array([(below < each).sum(axis=0) for each in q])
        low, high = (
            np.take_along_axis(ordered, whole(place).astype(np.intp), 0)
            for whole in (np.floor, np.ceil)
        )
        return np.asarray(low + place % 1 * (high - low))


class Sampled(MarginalVector):
    """Each figure has Monte Carlo error. `draws_of` gives the `count` draws of some marginals."""

    def __init__(
        self,
        shape: tuple[int, ...],
        subject: str,
        labels: Sequence[Any],
        count: int,
        draws_of: Callable[[slice], Draws],
    ) -> None:
        super().__init__(shape, subject, labels)
        self._blocks = list(blocks(self._size, _BLOCK // count))
        self._draws_of = draws_of
        self._latest: tuple[slice, Draws] | None = None

    def mean(self) -> Values:
        return self._map(lambda draws, _: draws.mean(), np.zeros(()))[()]

    def var(self) -> Values:
        return self._map(lambda draws, _: draws.var(), np.zeros(()))[()]

    def _statistics(self, ends: tuple[float, float]) -> Array:
        def statistics(draws: Draws, q: Array) -> Array:
            zero = np.zeros(())
            moments = draws.mean(), np.sqrt(draws.var())
            return np.array([*moments, *draws.ppf(q[2:4]), 1 - draws.cdf(zero)])

        return self._map(statistics, np.array([0, 0, *ends, 0])[:, None])

    def _cdf(self, x: Array) -> Array:
        return self._map(lambda draws, x: np.array(list(map(draws.cdf, x))), x)

    def _logpdf(self, x: Array) -> Array:
        return self._map(lambda draws, x: np.array(list(map(draws.logpdf, x))), x)

    def _ppf(self, q: Array) -> Array:
        return self._map(Draws.ppf, q)

    def _map(self, function: Callable[[Draws, Array], Array], argument: Array) -> Array:
        """Broadcast a function of some marginals, and of rows with an argument for each."""
        shape = np.broadcast_shapes(argument.shape, self._shape)
        result = np.empty(shape)
        if result.size:
            rows = np.broadcast_to(argument, shape).reshape(-1, self._size)
            for some in self._blocks:
                if self._latest is None or self._latest[0] != some:
                    self._latest = some, self._draws_of(some)
                result.reshape(rows.shape)[:, some] = function(self._latest[1], rows[:, some])
        return result


class SampledPredictions(Predictions, Sampled):
    """`distances` is called only for a table."""

    def __init__(
        self,
        subject: str,
        labels: Sequence[Any],
        count: int,
        draws_of: Callable[[slice], Draws],
        distances: Callable[[], Array],
        binary: bool,
    ) -> None:
        super().__init__((len(labels),), subject, labels, count, draws_of)
        self._measure, self._binary = distances, binary

    def _distances(self) -> Array:
        return self._measure()
