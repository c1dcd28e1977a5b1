"""The arguments of `fit` for a model with a link function, which has no closed form."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from conjreg._base import in_terms, option
from conjreg._inference import shares_of, tau_prior
from conjreg._inference.latent import latent_posterior
from conjreg._inputs import (
    Codes,
    Data,
    Integrated,
    Prior,
    Shrinkage,
    Specification,
    outcome_data,
    refuse_random,
    resolve,
)
from conjreg._linalg import Array, Mask, product, safe_threads
from conjreg._reduction import LiabilityDesign, liability_design
from conjreg._results import BinaryPosterior, SurvivalPosterior

from .rows import Rows

_NULL = 1e-8  # a singular value below this share of the largest is 0


class LinkDesign(Rows):
    """The data and the prior, for the linear predictor Hβ = Aa + Zγ.

    A has the intercept and the kept columns, centred and scaled so that a's entries have the same
    prior. Z has the shrunk columns that vary, centred and standardised.

    Attributes
    ----------
    y : what the model observes: 0 or 1, a log time, or the user's own numbers.
    flat, free : whether each coefficient belongs to a, and whether to γ.
    means, scale : a column of A or Z is one of H, less its mean, times its scale.
    origin : the prior mean of Hβ.
    shares : with groups, the sparse matrix that turns their scales into the coefficients'.
    """

    def __init__(self, data: Data, spec: Specification, scaling: LiabilityDesign) -> None:
        super().__init__(data)
        self.spec, self.resolved, self.y = spec, spec.prior, data.y.copy()
        self.flat, self.shrunk, self.pinned = scaling.flat, ~scaling.flat, scaling.pinned
        self.free: Mask = ~self.flat & ~self.pinned
        self.coords["shrunk"] = np.array(self.coords["coef"], dtype=object)[self.free].tolist()
        self.total_variance = scaling.total_variance
        self.means, self.sds = scaling.centre, np.where(scaling.sds > 0, scaling.sds, 1.0)
        self.scale = scaling.scale * np.where(self.flat, 1.0, math.sqrt(self.total_variance))
        standardised = (self.H - self.means) * self.scale
        self.A, self.Z = standardised[:, self.flat], standardised[:, self.free]
        self.origin = 0.0
        self.shares: Any = None
        if len(self.resolved.terms) > 1:
            self.shares = shares_of(self.resolved.terms, len(self.flat))

    @property
    def usual_tau(self) -> float:
        """The prior's median, from which a sampler can start."""
        assert isinstance(self.resolved.tau, Integrated)
        prior = tau_prior(self.resolved.tau.distribution, self.total_variance)
        return float(prior.tau(np.array(prior.middle)))

    @cached_property
    def axes(self) -> tuple[Array, Array]:
        """B and V, where Z = BV', B has orthogonal columns, and V has orthonormal ones."""
        with safe_threads(min(self.Z.shape)):
            U, d, Vt = np.linalg.svd(self.Z, full_matrices=False)
        seen = d > _NULL * d.max(initial=0)
        return U[:, seen] * d[seen], Vt[seen].T

    @property
    def is_wide(self) -> bool:
        """Whether the intercept and the shrunk columns can give each row any linear predictor."""
        B, _ = self.axes
        return bool(B.shape[1] == len(B) - 1)

    def given_the_others(self, beta: Array, sd: Array, intercept_sd: Array) -> tuple[Array, Array]:
        """For wide data, the prior mean and sd of each row's predictor, given those of the others.

        Each argument has a row for each draw: β, and the prior sds of γ and of a. The kept columns'
        coefficients are given too. What they leave of the predictors, g, has the covariance
        sd² BB' + s² 11', where s is the intercept's prior sd. As B'1 = 0, its inverse is
        P = (BB')⁺/sd² + 11'/(ns)². So g_i has the variance 1/P_ii and the mean g_i − (Pg)_i/P_ii.
        """
        B, _ = self.axes
        root = B / np.sum(B**2, axis=0)  # of the pseudo-inverse of BB'
        of_ones = (len(B) * intercept_sd * self.scale[0]) ** -2.0
        shrunk = product(beta[:, self.free] / self.scale[self.free], self.Z.T)
        level = self.fitted(beta).mean(axis=1, keepdims=True) - self.origin
        pull = product(product(shrunk, root), root.T) / sd**2 + of_ones * len(B) * level
        precision = np.sum(root**2, axis=1) / sd**2 + of_ones
        return self.fitted(beta) - pull / precision, precision**-0.5


class FamilyDesign(LinkDesign):
    """The same for a family of `fit`. It is fitted too, so that a model refuses what `fit` does.

    Attributes
    ----------
    post, latent : the approximate posterior, and the latent one inside it.
    response : y as `fit` codes it.
    is_event : for survival, the rows that are not censored.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        prior: Prior,
        intercept: bool,
        weights: Any,
        na: Codes,
        missing: str | None,
        family: str,
        event_level: str | None = None,
    ) -> None:
        data, self.outcome = outcome_data(
            X,
            y,
            weights,
            prior,
            intercept,
            family=family,
            na=na,
            missing=missing,
            event_level=event_level,
        )
        self.latent = latent_posterior(data, prior, family)
        super().__init__(data, self.latent.spec, self.latent.design)
        kind = SurvivalPosterior if family == "survival" else BinaryPosterior
        self.post = kind(self.latent, self.outcome, data)
        self.response, self.origin = self.y, self.latent.centre
        if family == "survival":
            self.y, self.is_event = np.log(data.y[:, 0]), data.y[:, 1] == 1


def own_family_design(data: Data, prior: Shrinkage, intercept_sd: float) -> LinkDesign:
    """Check that the arguments of `fit` mean something for the user's own family, and code them."""
    model = "A model with your own family"
    refuse_random(prior, model)
    if prior.capped:
        raise ValueError(f"{model} does not support {option('capped')}. Leave it out.")
    if not data.columns.intercept:
        leave_out = in_terms("intercept=False", "--no-intercept")
        raise ValueError(f"{model} needs an intercept. Leave out {leave_out}.")
    if data.observations.weighted:
        raise ValueError(
            f"{model} does not support {option('weights')}. If a weight counts samples, repeat its "
            "row."
        )
    if prior.noise_df:
        raise ValueError(
            f"{model} has no sigma, so it takes no noise prior. Leave out {option('noise_df')} and "
            f"{option('noise_variance')}."
        )
    data = data.with_whole_values(prior)
    spec = Specification(resolve(prior, data.columns), data.columns, data.observations)
    return LinkDesign(data, spec, liability_design(data, spec.prior, intercept_sd))
