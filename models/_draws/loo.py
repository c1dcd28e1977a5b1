"""Leave-one-out from draws, by ArviZ's Pareto-smoothed importance sampling.

Ordinarily the draws are reweighted by 1/p(y_i | β, φ). With few rows, leaving one out moves β too
far for that, and the score comes out too high. Where the model is conjugate given its scales, the
draws therefore come with each row's regression mean given the other rows, with β integrated out.
Then only φ and the scales need reweighting.
"""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import arviz as az
import numpy as np
import pandas as pd

from conjreg._base import counted, in_terms, listing
from conjreg._inference.loo import LeftOut
from conjreg._linalg import Array, Index
from conjreg._results import Loo, row_name

from .errors import StandardErrors
from .marginals import Draws, Sampled

if TYPE_CHECKING:
    from .posterior import SampledPosterior

_FEWEST_DRAWS = 100


def importance_sampled(post: "SampledPosterior", errors: StandardErrors | None) -> Loo:
    """`errors` is None for a custom likelihood."""
    about, arrays = post._description, post._description.arrays
    if "miss" not in arrays:
        remedy = in_terms("Sample with log_likelihood=True.", "Sample again, with --out.")
        raise ValueError(f"Leave-one-out needs the log likelihood. {remedy}")
    if len(post._sigma) < _FEWEST_DRAWS:
        raise ValueError(f"Leave-one-out needs at least {_FEWEST_DRAWS} draws.")
    if not (known := post._array("alone") == 0).any():
        raise ValueError("No row can be left out. Each alone determines a coefficient.")
    observed, weights = post._draws["observed_data"]["y"].to_numpy(), post._array("weight")
    mean, sigma = observed - post._by_draw(arrays["miss"]), post._sigma / np.sqrt(weights)
    if errors and "spread" in arrays:
        spread = post._by_draw(arrays["spread"])
        log_density = errors.log_density_with_spread(observed - mean, sigma, spread)
        shift = spread * np.random.default_rng(1).standard_normal((len(mean), 1))
        values = errors.draw(mean + shift, sigma)
    else:
        log_density = post._by_draw(post._draws["log_likelihood"]["y"])
        values = (
            errors.draw(mean, sigma)
            if errors
            else post._by_draw(post._draws["posterior_predictive"]["y"])
        )

    result = _psis(log_density.reshape(arrays["miss"].shape)[..., known])
    pointwise, pareto_k = np.full((2, len(observed)), np.nan)
    pointwise[known], pareto_k[known] = result.elpd_i, result.pareto_k
    importance = np.full(mean.shape, np.nan)
    log_weights = result.log_weights.transpose("chain", "draw", ...).to_numpy()
    importance[:, known] = np.exp(log_weights).reshape(len(mean), -1)
    draws = Draws(np.where(known, values, np.nan), mean if errors else None, importance)
    labels: Any = pd.Index(arrays["obs"].to_numpy().tolist(), name=about.row_name)

    def rows(which: Any) -> str:
        return listing((row_name(labels, label) for label in labels[which]), show=str)

    doubts = post._doubts
    if (high := pareto_k > result.good_k).any():
        doubts.append(
            f"ArviZ's Pareto k is above {result.good_k:.2f} for {high.sum():,} of "
            f"{counted(int(known.sum()), 'row')} ({rows(high)}), and reaches "
            f"{np.nanmax(pareto_k):.2f}. Those scores are unreliable, and usually too high; "
            "refit without each of those rows to be sure."
        )
    alone = f"Left out of the totals, since each alone determines a coefficient: {rows(~known)}."
    notes = [] if known.all() else [alone]
    predictive = _Reweighted(draws, observed, labels)
    kept_miss = post._array("kept_miss") if "kept_miss" in arrays else np.full(len(known), np.nan)
    return Loo(post, predictive, pointwise, kept_miss, weights, notes, pareto_k, doubts)


def _psis(log_density: Array) -> Any:
    """ArviZ's warning comes out of here."""
    some = log_density[..., :: log_density.shape[2] // 200 + 1]
    efficiency = az.ess(np.exp(some - some.max(axis=(0, 1))), method="mean")
    relative = float(np.mean(efficiency)) / log_density[..., 0].size
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The point-wise LOO is the same")  # with one row
        return az.loo(az.from_dict({"log_likelihood": {"y": log_density}}), True, reff=relative)


class _Reweighted(Sampled, LeftOut):
    def __init__(self, draws: Draws, observed: Array, labels: Sequence[Any]) -> None:
        self._draws, self.observed = draws, observed
        super().__init__(observed.shape, "left out", labels, len(draws.values), draws.take)
        self.miss = observed - self.mean()

    def take(self, rows: Index) -> "_Reweighted":
        return _Reweighted(self._draws.take(rows), self.observed[rows], self._index()[rows])

    def tail_probability(self, exact: bool) -> Array:
        """The observed value counts on both sides, which matters if it is a censoring limit."""
        values = self._draws.values
        below, above = map(self._draws.average, (values <= self.observed, values >= self.observed))
        return np.asarray(np.minimum(2 * np.minimum(below, above), 1))
