"""How far the draws' distribution lies from the posterior, with the Monte Carlo error of that.

Each coefficient, φ and τ is put on the scale of its exact marginal's normal scores, z = Φ⁻¹(F(x)).
For a normal marginal that is (x − mean) / sd. For any other it still has the mean 0 and the sd 1,
even if x has neither, and it is the same for φ as for σ.

A distance is the root mean square of a vector θ of errors, such as the means of all the z. The
estimate θ̂ has some covariance V, so |θ̂|² exceeds |θ|² by tr V on average, and that is taken off.
V comes from the jackknife, as Σ δδ' over batches of draws. It is never formed: all that is needed
is the matrix of mean products among θ̂ and the δ, which is called `products` here.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from .._linalg import EPS, Array, Index, blocks, product
from .._results import Posterior
from .defects import returns_often
from .draws import Draws
from .particles import as_particles
from .tests import TAIL

_KINDS = ["mean", "sd", "correlation", "tail", "overall"]
_COLUMNS = ["distance", "mc_error", "chance"]
_BATCHES, _FEWEST_BATCHES = 20, 5
# The normal scores between which z is interpolated. Far ones are few, since their quantiles are
# many times slower to find, and hardly any draws lie there.
_NEAR_KNOTS, _FAR_KNOTS = np.linspace(-3, 3, 49), np.array([3.4, 3.9, 4.4, 5])
_KNOTS = np.concatenate([-_FAR_KNOTS[::-1], _NEAR_KNOTS, _FAR_KNOTS])
_FAR = 1e30  # absurd scores are clipped to this, so that their fourth powers stay finite
_TINY, _HUGE = 1e-300, 1e300
_MOST_CORRELATED = 200  # coefficients whose pairs are compared
_EXACT_PER_DRAW = 4  # how many exact draws, for each of the user's, give the exact correlations
_SEED = 0x5EED_D157  # not one that users pick, lest the exact draws be the same as theirs
_VALUES_AT_ONCE = 2**18


def unknown_distance() -> pd.DataFrame:
    return pd.DataFrame(np.nan, index=_KINDS, columns=_COLUMNS)


def measure_distance(draws: Draws, post: Posterior) -> pd.DataFrame:
    """Tabulate each kind of distance, its Monte Carlo error, and what was taken off for chance."""
    if draws.particles is None and returns_often(draws):
        draws = as_particles(draws, None, None)  # so that all copies of a draw share a batch
    dependence = draws.dependence()
    batches = _Batches(dependence.weight, dependence.starts)
    if batches.count < _FEWEST_BATCHES:
        return unknown_distance()

    scale = _NormalScale(post)
    free = np.flatnonzero(~post._conjugate.fixed)
    quantity_count = len(free) + len(draws.scalars())
    products = {kind: np.zeros((batches.count + 1,) * 2) for kind in _KINDS}
    for z in scale.scores(draws, free):
        for kind, errors in _marginal_errors(z, batches).items():
            share = len(z) / quantity_count
            products[kind] += share * _mean_products(errors)
    if quantity_count > 1:
        errors = _correlation_errors(draws, post, scale, free, batches)
        products["correlation"] = _mean_products(errors)
    products["overall"] = np.sum(list(products.values()), axis=0)
    return pd.DataFrame([_corrected(products[kind]) for kind in _KINDS], _KINDS, _COLUMNS)


class _NormalScale:
    """The map from each quantity to its normal score, by interpolation between exact quantiles."""

    def __init__(self, post: Posterior) -> None:
        levels = special.ndtr(_KNOTS)
        # One far level would slow all the others in its call.
        is_near = np.isin(_KNOTS, _NEAR_KNOTS)
        self._of_beta = np.empty((len(levels), len(post.names)))
        for some in is_near, ~is_near:
            self._of_beta[some] = post.coef.ppf(levels[some, None])
        self._of_logs = {
            name: np.log(np.clip(getattr(post, name).ppf(levels), _TINY, _HUGE))
            for name in ("phi", "tau")
        }

    def scores(self, draws: Draws, coefficients: Index) -> Iterator[Array]:
        """Yield blocks with a row for each of the `coefficients`, and then for φ and τ."""
        beta = draws.beta.reshape(draws.phi.size, -1)
        for block in blocks(len(coefficients), _VALUES_AT_ONCE // len(beta)):
            chosen = coefficients[block]
            yield np.array(list(map(_score, beta[:, chosen].T, self._of_beta[:, chosen].T)))
        scalars = draws.scalars().items()
        yield np.array([_score(np.log(x.ravel()), self._of_logs[name]) for name, x in scalars])


@np.errstate(over="ignore")
def _score(x: Array, quantiles: Array) -> Array:
    """Interpolate z. Beyond the last quantiles it goes on along the chord from the median."""
    lowest, median, highest = quantiles[[0, len(quantiles) // 2, -1]]
    above = np.maximum(x - highest, 0) / max(highest - median, _TINY)
    below = np.maximum(lowest - x, 0) / max(median - lowest, _TINY)
    z = np.interp(x, quantiles, _KNOTS) + _KNOTS[-1] * (above - below)
    return np.asarray(np.clip(z, -_FAR, _FAR))


class _Batches:
    """Runs of consecutive draws, which are nearly independent of each other.

    Its averages have a row for all the draws, and then a row for each batch that is left out.
    """

    def __init__(self, weight: Array, allowed_starts: Index, most: int = _BATCHES) -> None:
        even = np.arange(most) * len(weight) // most
        self._starts = np.unique(allowed_starts[np.searchsorted(allowed_starts, even, "right") - 1])
        self._weight = weight
        self._totals = _without_each(np.add.reduceat(weight, self._starts))[:, None]
        self.count = len(self._starts)

    def average(self, series: Array) -> Array:
        sums = np.add.reduceat(series * self._weight, self._starts, axis=1)
        return _without_each(sums.T) / self._totals

    def moments(self, z: Array) -> tuple[Array, Array]:
        """The means and sds of the rows of z."""
        mean = self.average(z)
        variance = self.average((z - mean[0][:, None]) ** 2) - (mean - mean[0]) ** 2
        return mean, np.sqrt(np.maximum(variance, EPS**2))

    def correlations(self, z: Array) -> Array:
        """The correlations of all pairs of rows of z."""
        first, second = np.triu_indices(len(z), 1)
        mean, sd = self.moments(z)
        shift = mean - mean[0]
        scaled = (z - mean[0][:, None]) * np.sqrt(self._weight)
        parts = np.split(scaled, self._starts[1:], axis=1)
        sums = np.array([product(part, part.T)[first, second] for part in parts])
        covariance = _without_each(sums) / self._totals - shift[:, first] * shift[:, second]
        return np.asarray(np.clip(covariance / (sd[:, first] * sd[:, second]), -1, 1))


def _without_each(sums: Array) -> Array:
    total = sums.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - sums])


def _marginal_errors(z: Array, batches: _Batches) -> dict[str, Array]:
    mean, sd = batches.moments(z)
    edge = special.ndtri(1 - TAIL)
    tails = batches.average(np.vstack([z < -edge, z > edge]))
    return {"mean": mean, "sd": np.log(sd), "tail": tails - TAIL}


def _correlation_errors(
    draws: Draws, post: Posterior, scale: _NormalScale, free: Index, batches: _Batches
) -> Array:
    """Compare the correlations with those of exact draws, whose own noise is counted too.

    The seed is fixed, so that rival approximations are compared on the same pairs.
    """
    rng = np.random.default_rng(_SEED)
    chosen = np.sort(rng.permutation(free)[:_MOST_CORRELATED])

    def scores(some: Draws) -> Array:
        return np.vstack(list(scale.scores(some, chosen)))

    size = draws.phi.size
    exact = np.hstack([scores(Draws.exact(post, (1, size), rng)) for _ in range(_EXACT_PER_DRAW)])
    exact_count = exact.shape[1]
    as_many = _Batches(np.ones(exact_count), np.arange(exact_count), batches.count)
    return batches.correlations(scores(draws)) - as_many.correlations(exact)


def _mean_products(errors: Array) -> Array:
    """From θ̂ and its values without each batch, find the mean products among θ̂ and the δ."""
    estimate, left_out = errors[0], errors[1:]
    deviations = math.sqrt(1 - 1 / len(left_out)) * (left_out - left_out.mean(axis=0))
    vectors = np.vstack([estimate, deviations])
    return product(vectors, vectors.T) / len(estimate)


def _corrected(products: Array) -> tuple[float, float, float]:
    """Return the distance, its Monte Carlo error, and √tr V, which chance alone would show.

    If θ̂ is normal, |θ̂|² has the variance 4 θ'Vθ + 2 tr V². The products of different δ have the
    variance tr V² / B² for B batches, and θ̂'Vθ̂ exceeds θ'Vθ by tr V² on average.
    """
    among_batches = products[1:, 1:]
    count = len(among_batches)
    trace = among_batches.trace()
    trace_of_square = count**2 * among_batches[np.triu_indices(count, 1)].var()
    along_error = max((products[0, 1:] ** 2).sum() - trace_of_square, 0)
    margin = 2 * math.sqrt(4 * along_error + 2 * trace_of_square * count / (count - 1))

    # Near 0 a root has no standard error. So two standard errors either side of the square are
    # carried through the root, and the error is half of the longer side.
    square = max(products[0, 0] - trace, 0)
    low, distance, high = np.sqrt([max(square - margin, 0), square, square + margin])
    return distance, max(distance - low, high - distance) / 2, math.sqrt(trace)
