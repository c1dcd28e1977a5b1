"""The public function `problem`, and its result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base import Reported, Section, counted, in_terms, listing, option, paragraph, require_values
from .._checker import Check, as_chains, as_frame, check
from .._inference import ConjugatePosterior, ScalesPosterior
from .._inputs import (
    DEFAULT_PRIOR,
    Factors,
    GPrior,
    NormalGamma,
    Reference,
    Shrinkage,
    as_annotated,
    family_of,
    library,
    prior_text,
    training_data,
)
from .._results import Posterior, fit_data
from .components import on_scores
from .density import Density
from .draws import by_name, text_labels, unpacked, with_variables
from .named import NAMES, named_regression
from .stan import StanProgram
from .statement import Statement, stated

_LOG_SIGMA = "log sigma"
_PYTHON_FLOAT = 4  # A number in a list takes the memory of so many in an array.


def problem(
    X: Any,
    y: Any = None,
    prior: Shrinkage | Factors | GPrior | NormalGamma | Reference = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    given_ratios: bool = False,
    missing: str | None = None,
    na: Iterable[float] | None = None,
) -> Problem:
    """Pose a regression as a test problem for a sampler: the model, with its exact answer.

    Parameters
    ----------
    X : array_like, data frame or str
        The columns, as for `fit`. Or else, with no other argument, the name of a standard problem:
        "isotropic", "collinear", "badly-scaled", "heavy-tailed", "funnel" or "wide".
    y, prior, intercept, weights
        As for `fit`, with a normal response. A `tau` of "mml" is fixed at its estimate. Under
        `Factors`, the coefficients are those of the kept columns and the factors.
    given_ratios : bool, default False
        Whether to hold the ratios between scales, or a number of factors that is "mml", at their
        estimates. It is needed where the fit itself does so, as with more than three scales.
    missing, na
        As for `fit`.

    Returns
    -------
    Problem
        A log density with its gradient, a Stan program with its data, and the check.

    Raises
    ------
    ValueError
        If the data cannot be fitted, or the model has no density, as with a constant column or
        the capped prior.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> cr.problem(X, y, cr.Shrinkage(keep=["genotype", "diet"])).names[-3:]
    ['mHMGCoAS', 'log sigma', 'log tau']
    >>> cr.problem("wide").dimension
    1000
    """
    if isinstance(X, str):
        are_absent = all(each is None for each in (y, weights, missing, na))
        if not are_absent or prior is not DEFAULT_PRIOR or not intercept or given_ratios:
            raise ValueError("A named problem has its own data and prior. Give its name alone.")
        return problem(*named_regression(X), na=())
    if y is None:
        raise ValueError(f"Give X and y, or one of the names {listing(NAMES, len(NAMES))}.")
    X = as_annotated(X)
    _require_plain_regression(X, y, prior)
    data = training_data(X, y, weights, prior, intercept, na=na, missing=missing)
    fit = fit_data(data, prior)._conjugate
    if given_ratios and isinstance(fit, ScalesPosterior):
        fit = fit.leading
    _require_density(fit, given_ratios)
    held = fit.held_fixed
    if fit.factor_count:
        data, on_factors = on_scores(data, fit)
        fit = fit_data(data, on_factors)._conjugate
    if fit.fixed.any():
        constant = [data.columns.names[j] for j in np.flatnonzero(fit.fixed)]
        raise ValueError(
            "The prior fixes the coefficients of constant columns at 0, so they have no density "
            f"to sample: {listing(constant)}. Drop them."
        )
    description = prior_text(prior) + "".join(f"; given {what}" for what in held)
    return Problem(stated(data, fit), Posterior(fit), description)


def _require_plain_regression(X: Any, y: Any, prior: object) -> None:
    if library(X) == "dask":
        raise ValueError("A problem holds all of its rows in memory. Compute the Dask data first.")
    if family_of(X, y, None) != "normal":
        raise ValueError(
            "A problem needs an exact posterior, and a response of classes has none. Give numbers."
        )
    if isinstance(prior, Shrinkage) and prior.capped:
        raise ValueError(
            f"A problem cannot state the prior of {option('capped')}, since half of its weight is "
            "on having no cap, and so the cap has no density. Leave it out, or write the model for "
            f"your sampler and test the draws with {in_terms('conjreg.check', 'conjreg check')}."
        )


def _require_density(fit: ConjugatePosterior, given_ratios: bool) -> None:
    fit.require_density()
    prior = fit.spec.prior
    if fit.spec.merged:
        raise ValueError(
            "The fit merges rows that repeat another, and without that the model has no proper "
            f"posterior. Drop the repeats, or give {option('noise_df')} and "
            f"{option('noise_variance')}."
        )
    if fit.held_fixed and not (given_ratios or prior.maximises_tau):
        raise ValueError(
            f"The exact posterior is known only given {' and '.join(fit.held_fixed)}. To hold "
            f"them at their estimates, give {in_terms('given_ratios=True', '--given-ratios')}."
        )
    has_zero_ratio = fit.ratios is not None and not fit.ratios.values.all()
    has_zero_tau = not fit.tau.nodes.tau.any() and not prior.flat.all()
    if has_zero_ratio or has_zero_tau:
        raise ValueError(
            "A tau of 0 fixes its coefficients, so they have no density to sample. Integrate tau "
            "out, or fix it above 0."
        )


class Problem(Reported):
    """A model for a sampler, with its exact posterior. It is the result of `problem`.

    The parameters θ are unconstrained: the coefficients, log σ, and the logarithms of any scales.

    Attributes
    ----------
    names : list of str
        Those of θ's entries.
    dimension : int
        Their number.
    posterior : Posterior
        The exact answer.
    gradients : int
        The number of points at which the gradient has been found. A sampler that finds its own,
        as Stan does, may add to it, so that `benchmark` can report its efficiency.

    Examples
    --------
    >>> import conjreg as cr, numpy as np
    >>> problem = cr.problem("funnel")
    >>> values, gradients = problem.log_density_and_gradient(np.zeros((4, problem.dimension)))
    >>> values.shape, gradients.shape, problem.gradients
    ((4,), (4, 12), 4)
    """

    def __init__(self, model: Statement, posterior: Posterior, prior: str) -> None:
        self.names = [*posterior.names, _LOG_SIGMA, *model.scales.names]
        self.dimension = len(self.names)
        self.posterior = posterior
        self.gradients = 0
        self._model = model
        self._density = Density(model)
        self._prior = prior

    def log_density_and_gradient(
        self, theta: ArrayLike
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Find θ's log posterior density, up to a constant, and its gradient.

        Parameters
        ----------
        theta : array_like, shape (..., dimension)
            One point, or a batch of any shape. A frame's columns are matched to `names`.

        Returns
        -------
        log_density : float or numpy.ndarray, shape (...)
            It includes the Jacobian. It is −inf where θ is so far out that the terms overflow.
        gradient : numpy.ndarray, shape (..., dimension)
        """
        if not isinstance(theta, np.ndarray):
            theta = by_name(theta, self.names)
        theta = np.asarray(theta, dtype=np.float64)
        if theta.shape[-1:] != (self.dimension,):
            raise self._wrong_shape(theta.shape, "(..., dimension)")
        self.gradients += theta.size // self.dimension
        if theta.ndim <= 2:
            return self._density(theta)
        values, gradients = self._density(theta.reshape(-1, self.dimension))
        return values.reshape(theta.shape[:-1]), gradients.reshape(theta.shape)

    @cached_property
    def stan_code(self) -> str:
        """A Stan program for the same density, whose unconstrained parameters are θ."""
        return StanProgram(self._model).code

    @property
    def stan_data(self) -> dict[str, Any]:
        """That program's data, as numbers and lists, which `json.dump` can write."""
        data = StanProgram(self._model).data
        require_values(_PYTHON_FLOAT * sum(map(np.size, data.values())), "Stan's data")
        return {name: np.asarray(value).tolist() for name, value in data.items()}

    def constrain(self, theta: ArrayLike) -> dict[str, NDArray[np.float64]]:
        """Convert draws of θ to the model's own variables.

        Parameters
        ----------
        theta : array_like, shape (chain, draw, dimension) or (draw, dimension)
            The draws. A frame has a column for each of `names`, in any order.

        Returns
        -------
        dict of numpy.ndarray
            "beta", "sigma" and, if it is not fixed, "tau", as `conjreg.check` takes them.
        """
        values = as_chains(by_name(theta, self.names), "theta")
        if values.ndim not in (2, 3) or values.shape[-1] != self.dimension:
            raise self._wrong_shape(values.shape, "(chain, draw, dimension)")
        p = len(self.posterior.names)
        with np.errstate(over="ignore"):  # The check reports an infinite draw as impossible.
            scales = self._model.scales.checked(values[..., p + 1 :])
            return {"beta": values[..., :p], "sigma": np.exp(values[..., p]), **scales}

    def check(
        self,
        draws: Any,
        alpha: float = 0.01,
        *,
        log_weights: ArrayLike | str | None = None,
        ancestors: ArrayLike | str | None = None,
        rename: Mapping[str, str] | None = None,
    ) -> Check:
        """Test whether draws come from the exact posterior, as `conjreg.check` does.

        Parameters
        ----------
        draws : array_like of shape (chain, draw, dimension), data frame or dict
            Draws of θ, without the warm-up. A frame has a column for each of `names`, and perhaps
            "chain". Or else the model's own variables by name, as the Stan program gives them, in
            any form that `conjreg.check` takes. Weighted draws may come as they do for
            `benchmark`, in ``{"draws": ..., "log_weights": ...}``.
        alpha : float, default 0.01
            The greatest chance that right draws fail.
        log_weights, ancestors : optional
            For importance sampling and SMC, as in `conjreg.check`.
        rename : dict, optional
            For the model's own variables under other names, as in `conjreg.check`.

        Returns
        -------
        Check
            The verdict, the findings in words, and the table of tests.
        """
        others = {"log_weights": log_weights, "ancestors": ancestors, "rename": rename}
        arguments = unpacked(draws, others)
        return check(
            self._as_variables(arguments.pop("draws")),
            self.posterior,
            alpha,
            given_ratios=bool(self.posterior._conjugate.held_fixed),
            **arguments,
        )

    def _sections(self) -> list[Section]:
        title = f"A problem in {counted(self.dimension, 'dimension')}"
        title += f", from {counted(self.posterior.rows, 'row')}"
        p = len(self.posterior.names)
        theta = f"{listing(self.names[:p], 3, str)}; {', '.join(self.names[p:])}"
        return [[title, paragraph("Prior: ", self._prior), paragraph("Theta: ", theta)]]

    def _as_variables(self, draws: Any) -> Any:
        """Constrain draws of θ. Those of the model's own variables are left as they are."""
        labels = text_labels(draws)
        if isinstance(draws, Mapping) or (labels and _LOG_SIGMA not in labels):
            return draws
        variables = self.constrain(draws)
        is_frame = hasattr(draws, "columns")
        return with_variables(as_frame(draws), self.names, variables) if is_frame else variables

    def _wrong_shape(self, shape: tuple[int, ...], wanted: str) -> ValueError:
        return ValueError(
            f"theta must have the shape {wanted}, and this problem's dimension is "
            f"{self.dimension:,}; got {shape}."
        )
