"""The exact frequentist risk of the posterior mean at a fixed τ, and its Bayes risk."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._inference import ConjugatePosterior, ShrunkCoefficients, infer, specified_and_reduced
from .._inputs import (
    DEFAULT_PRIOR,
    Fixed,
    Prior,
    in_memory,
    labelled,
    new_rows,
    numbers,
    resolve,
    training_data,
)
from .._linalg import Array, blocks, column_squares, product
from .posterior import Posterior
from .report import text_table

_GRID_SIZE = 201
_COLUMNS = ["squared_bias", "variance", "risk", "bayes_risk"]


def risk(
    X: Any,
    beta: ArrayLike | Mapping[str, float],
    sigma: float,
    prior: Prior | None = None,
    intercept: bool = True,
    weights: Any = None,
    *,
    tau: ArrayLike | None = None,
    X_new: Any = None,
) -> "Risk":
    """The expected squared error of the posterior mean, if y = Hβ + noise of sd σ.

    Parameters
    ----------
    X : the design, as for `fit`. Or a `Posterior`, which stands for its design and its prior,
        with any ratios and number of factors held as they were estimated.
    beta : the true coefficients, in the order of `Posterior.names` (a flat intercept, which has
        no effect, may be left out), or as {name: value} with 0 for the rest.
    sigma : the true sd of the noise, for a row of weight 1.
    prior, intercept, weights : as for `fit`; by default the prior is `Shrinkage()`.
    tau : the values to try; by default from full shrinkage to none, and the prior's own.
    X_new : where to predict; by default at the rows of X.

    >>> X = np.random.default_rng(0).normal(size=(20, 10))
    >>> result = risk(X, np.full(10, 0.2), sigma=1)
    >>> bool(result.coefficients["risk"].min() < result.least_squares["risk"]["coefficients"])
    True
    """
    if not (isinstance(sigma, Real) and 0 <= sigma < 1e100):
        raise ValueError(f"sigma must be one number, from 0 up to 1e100; got {sigma!r}.")
    if not isinstance(X, Posterior):
        post = _design(X, prior or DEFAULT_PRIOR, intercept, weights)
    elif prior is None and weights is None and intercept:
        post = X
    else:
        raise ValueError("A posterior has its own prior, intercept and weights. Leave those out.")
    beta = labelled(beta)
    names, free_intercept = post.names, post._columns.intercept and not post.shrunk[0]
    if free_intercept and not hasattr(beta, "keys") and np.shape(beta) == (len(names) - 1,):
        beta = np.append(0.0, numbers(beta, "beta"))
    if (truth := post._in_order(beta, "beta")).ndim != 1:
        raise ValueError(f"beta must be one vector; got the shape {truth.shape}.")
    is_open = post is not X and resolve(prior or DEFAULT_PRIOR, post._columns).learns_tau
    own = None if is_open else float(post.tau.median())
    return Risk(post, truth, sigma, _grid(post, tau, own), own, X_new)


class Risk:
    """The result of `risk`. Print it for an overview.

    The error of the coefficients is summed over all of them, in their own units. That of the
    predictions is the mean over rows, with the fit's weights, of the regression mean's.

    Attributes
    ----------
    tau : the values tried.
    coefficients, predictions : a row for each τ, with `squared_bias`, `variance` and their sum,
        `risk`. `bayes_risk` is the average risk if β is drawn from the prior with that τ and σ.
    least_squares : the first three, in a row each for "coefficients" and "predictions". If the
        columns are collinear or outnumber the rows, they are those of the shortest solution.
    """

    def __init__(
        self, post: Posterior, truth: Array, sigma: float, tau: Array, own: float | None, X_new: Any
    ) -> None:
        conjugate, base = post._conjugate, post._conjugate.base
        design = base.design()
        if X_new is None:
            targets = design / math.sqrt(post.rows * post._observations.mean_weight)
        else:
            rows, _, _ = new_rows(X_new, None, post._columns, post._observations.codes)
            targets = rows.design(post._columns.width)
            if not len(targets):
                raise ValueError("X_new has no rows. Give some, or leave it out.")
            targets /= math.sqrt(len(targets))

        conjugate = conjugate.given(0.0, also_accurate_at=math.inf)
        errors = partial(_errors, design=design, targets=targets, truth=truth, sigma=sigma)
        tables, plain = errors(conjugate, np.append(tau, np.inf)), conjugate
        limit = tables[:, -1, :3]
        if post._conjugate.learned is not None:  # least squares has no ratios, and every factor
            spectrum = base.accurate_spectrum()
            gamma = ShrunkCoefficients(spectrum, spectrum.scores(base.y, base.rss))
            plain = replace(conjugate, reduced=base, gamma=gamma)
            limit = errors(plain, np.array([np.inf]))[:, 0, :3]
        self.tau, self._own = tau, own
        import pandas as pd

        self.coefficients, self.predictions = (
            pd.DataFrame(each[:-1], pd.Index(tau, name="tau"), _COLUMNS) for each in tables
        )
        self.least_squares = pd.DataFrame(limit, ["coefficients", "predictions"], _COLUMNS[:3])
        self._least_squares_name = (
            "least squares"
            if plain.spectrum.rank == np.count_nonzero(base.scale)
            else "shortest least squares"
        )

    def __repr__(self) -> str:
        import pandas as pd

        lines = []
        for name in self.least_squares.index:
            table = getattr(self, name).reset_index()
            rows = {"lowest risk": table.loc[table["risk"].idxmin()]}
            for i in np.flatnonzero(self.tau == self._own)[:1]:
                rows["the model's own tau"] = table.loc[i]
            rows[self._least_squares_name] = pd.Series(
                {"tau": np.inf, **self.least_squares.loc[name]}
            )
            shown = pd.DataFrame(rows).T[table.columns]
            shown.loc[shown["squared_bias"] < 1e-20 * shown["risk"], "squared_bias"] = 0  # rounding
            shown.columns = pd.Index(["tau", "bias^2", "variance", "risk", "Bayes"])
            lines += ["", *text_table(f"Risk for {name}", shown)]
        return "\n".join(lines[1:])


def _design(X: Any, prior: Prior, intercept: bool, weights: Any) -> Posterior:
    """A fit to no response in particular."""
    X, weights = in_memory(X, weights)
    data = training_data(X, np.zeros(np.shape(X)[:1]), weights, prior, intercept, na=())
    spec, problems = specified_and_reduced(data, prior)
    if searched := spec.prior.searched_for:
        raise ValueError(
            f"This prior learns {' and '.join(searched)} from y. Fit it, and give the posterior "
            "in place of X."
        )
    if spec.prior.learns_tau:
        spec = replace(spec, prior=replace(spec.prior, tau=Fixed(0.0)))
    return Posterior(infer(spec, problems.first))


def _grid(post: Posterior, tau: ArrayLike | None, own: float | None) -> Array:
    if tau is not None:
        grid = np.array(numbers(tau, "tau"), ndmin=1)
        if grid.ndim != 1 or not len(grid) or not (grid >= 0).all():
            raise ValueError(f"tau must be one or more numbers, each at least 0; got {tau!r}.")
        return grid
    form = post._conjugate.evidence.form
    smallest, largest = form.extremes
    grid = np.geomspace(1e-3 / largest, 1e3 / smallest, _GRID_SIZE if form.rank else 0)
    return np.union1d(grid, [own] if own is not None else [] if form.rank else [np.inf])


def _errors(
    conjugate: ConjugatePosterior,
    tau: Array,
    *,
    design: Array,
    targets: Array,
    truth: Array,
    sigma: float,
) -> Array:
    """For coefficients and predictions, a row for each τ with the values of `_COLUMNS`."""
    reduced, spectrum, k = conjugate.reduced, conjugate.spectrum, conjugate.reduced.flat_count
    coefficients, d = reduced.coefficients(), np.sqrt(spectrum.eigenvalues)
    variances = conjugate.gamma.variances(np.minimum(tau, conjugate.evidence.ceiling))

    # The estimate is linear in y, so its expectation is the fit to y without noise.
    excess = truth if reduced.basis.mean is None else truth - reduced.basis.mean
    y = product(design, excess)
    pull = d * spectrum.scores(y[k:], 0.0).z
    at_zero = product(coefficients.flat, y[:k]) - excess
    result = np.empty((2, len(tau), len(_COLUMNS)))
    for part in blocks(len(tau), 2**22 // len(truth)):
        bias = at_zero + coefficients.apply(spectrum.expand(variances[part] * pull))
        result[:, part, 0] = column_squares(bias.T), column_squares(product(targets, bias.T))

    for table, combinations in zip(
        result, (coefficients, reduced.combinations(targets.copy())), strict=True
    ):
        flat, seen, unseen = 0.0, np.zeros(spectrum.rank), 0.0
        for rows in blocks(len(combinations), 1024):
            parts = conjugate.parts(combinations, rows, any_tau=True)
            flat, seen = flat + parts.flat.sum(), seen + column_squares(parts.seen)
            unseen += parts.unseen.sum()
        table[:, 1] = sigma**2 * (flat + product((variances * d) ** 2, seen))
        table[:, 2] = table[:, 0] + table[:, 1]
        # Rows in the data's span keep a trace of rounding outside it, which τ must not inflate.
        outside = tau * unseen * sigma**2 if sigma and unseen > 1e-20 * seen.sum() else 0.0
        table[:, 3] = sigma**2 * (flat + product(variances, seen)) + outside
    return result
