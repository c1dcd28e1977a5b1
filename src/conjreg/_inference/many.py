"""Many responses on one design: one factorisation, and a posterior of τ for each.

Most responses are answered in batches, and only their means are found here. Any that needs more
care, and any whose own posterior is asked for, goes through `infer` like a single response. So do
all of them if they are few, since batches need the eigenvectors, and a single response does not.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._inputs import Reference, ResolvedPrior, Specification, resolve
from .._linalg import (
    ROUTE_TOLERANCE,
    Array,
    Mask,
    Scores,
    SpectralForm,
    Spectrum,
    column_squares,
    product,
    rounding_error,
)
from .._linalg.sources import Source
from .._reduction import (
    Combinations,
    ReducedProblem,
    ReducedProblems,
    RowsAtHand,
    Ties,
    may_fit_falsely,
)
from .conjugate import ShrunkCoefficients
from .guarded import infer_guarded, ties_in
from .inferring import infer
from .many_batches import SharedModel
from .moderation import NoisePriors
from .posterior import ConjugatePosterior

# For each so many axes, the eigenvectors cost more than solving one further response alone.
_AXES_PER_RESPONSE = 150


class _Averages(NamedTuple):
    """What the batches gave. Each field has a row for each response."""

    variances: Array  # B⁻¹ along each axis, averaged over τ
    answered: Mask
    at_boundary: Mask
    error: Array  # what the fast route to the spectrum may have added


class ManyPosteriors:
    """The posteriors of responses that have the same rows."""

    def __init__(
        self,
        spec: Specification,
        problems: ReducedProblems,
        responses: Sequence[str],
        at_hand: RowsAtHand | None = None,
        learned: Sequence[Array | None] | None = None,
        merged: Sequence[int] | None = None,
        moderated: NoisePriors | None = None,
    ) -> None:
        """`learned` and `merged` have each response's ratios and merged rows, if known.

        `moderated` has the noise priors, if those were learned from the responses.
        """
        total = len(problems)
        self.spec, self.problems, self.responses = spec, problems, responses
        self.learned = list(learned or [None] * total)
        self.merged = list(merged or [0] * total)
        self.lacks_means = False  # whether any tails are too heavy for a mean

        self._is_moderated = moderated is not None
        a, b = spec.prior.noise
        # With the same rows, all of the responses have the same a.
        self.a = float(moderated.a[0]) if moderated else a
        self.b = moderated.b if moderated else np.full(total, b)

        self.form: SpectralForm
        self.shared: SharedModel | None
        if are_few := _are_quicker_alone(spec.prior, problems):
            self.form, self.shared = next(problems.first.factorisations()), None
            self._answered, self.at_boundary = np.zeros((2, total), dtype=bool)
            self.coef_mean, self.level = np.empty((total, spec.columns.width)), np.empty(total)
        else:
            self.form, scores, self.shared, averages = _on_shared_nodes(spec, problems, at_hand)
            self._answered, self.at_boundary = averages.answered, averages.at_boundary
            along_axes = ShrunkCoefficients(self.form, scores).means(averages.variances)
            self.coef_mean, self.level = self._mapped_back(along_axes)

        ties = ties_in(at_hand, spec, problems.first) if at_hand else {}
        alone = self.needs_care
        alone[[0, *ties]] = True  # the first raises any error that the prior and the design share
        for i in np.flatnonzero(alone).tolist():
            posterior = self._infer(i, at_hand, ties.get(i))
            self._record(i, posterior)
            if are_few:  # If this one needed the accurate factorisation, the rest reuse it.
                self.form = posterior.gamma.form
        self.coef_mean.flags.writeable = False

    @property
    def rss(self) -> Array:
        return least_squares_rss(self.problems)

    @property
    def needs_care(self) -> Mask:
        """The responses for which no batch has the right answer."""
        return np.asarray(~self._answered | (np.array(self.merged) > 0))

    def __getitem__(self, i: int) -> ConjugatePosterior:
        return self._infer(i)

    def predictive_means(self, X: Source) -> Array:
        """A row for each of X's, and a column for each response.

        With an intercept, the product is taken about the columns' origin, where no digits cancel.
        """
        origin = self.problems.first.origin
        if not self.spec.columns.intercept:
            return X.times(self.coef_mean.T, origin)
        means = X.times(self.coef_mean[:, 1:].T, origin[1:])
        means += self.level
        return means

    def _infer(
        self, i: int, at_hand: RowsAtHand | None = None, ties: Ties | None = None
    ) -> ConjugatePosterior:
        """The rows are at hand the first time, and are then searched for a false exact fit."""
        spec = self._spec_of(i)
        try:
            if at_hand is None:
                return infer(spec, self.problems[i], None, self.form, self.learned[i])
            own = at_hand.of_response(i)
            return infer_guarded(spec, self.problems[i], own, ties, self.form)
        except ValueError as error:
            raise type(error)(f"For the response {self.responses[i]!r}: {error}") from None

    def _spec_of(self, i: int) -> Specification:
        observations = self.spec.observations.of_responses([i])._replace(response=self.responses[i])
        prior = self.spec.prior
        if self._is_moderated:
            given = Reference(noise_df=self.a, noise_variance=float(self.b[i]) / self.a)
            prior = resolve(given, self.spec.columns)
        return replace(self.spec, prior=prior, observations=observations, merged=self.merged[i])

    def _record(self, i: int, posterior: ConjugatePosterior) -> None:
        self.learned[i], self.merged[i] = posterior.learned, posterior.spec.merged
        self.at_boundary[i] = posterior.is_at_boundary
        self.lacks_means |= posterior.evidence.df <= 1 or posterior.tau_limits_moment(1)
        self.coef_mean[i] = posterior.mean(posterior.reduced.coefficients())
        self.level[i] = posterior.mean(_at_origin(posterior.reduced))[0]

    def _mapped_back(self, along_axes: Array) -> tuple[Array, Array]:
        """From the means along the axes, to the coefficients and the fitted value at the origin."""
        first, responses = self.problems.first, self.problems.responses
        spectrum = self.form.spectrum
        coefficients, at_origin = first.coefficients(), _at_origin(first)
        if len(along_axes) > spectrum.rank:  # then it is cheaper to map the axes themselves
            axes = spectrum.expand(np.eye(spectrum.rank))
            level = product(along_axes, at_origin.apply(axes))
            mean = product(along_axes, coefficients.apply(axes))
        else:
            gamma = spectrum.expand(along_axes)
            level, mean = at_origin.apply(gamma), coefficients.apply(gamma)
        mean += responses.baseline
        return mean, level[:, 0] + responses.level


def least_squares_rss(problems: ReducedProblems) -> Array:
    """Each response's residual sum of squares from the flat columns alone."""
    responses = problems.responses
    return np.asarray(responses.rss + column_squares(responses.y.T))


def _are_quicker_alone(prior: ResolvedPrior, problems: ReducedProblems) -> bool:
    """Whether there are too few responses to repay the eigenvectors. The first is always alone."""
    if prior.components or prior.has_ratios or prior.capped:
        return False
    axes = min(len(problems.first.y), int(np.count_nonzero(problems.first.active)))
    return len(problems) <= 1 + axes // _AXES_PER_RESPONSE


def _at_origin(reduced: ReducedProblem) -> Combinations:
    return reduced.combinations(np.append(1.0, reduced.origin[1:])[None])


def _on_shared_nodes(
    spec: Specification, problems: ReducedProblems, at_hand: RowsAtHand | None
) -> tuple[Spectrum, Scores, SharedModel | None, _Averages]:
    """Take the fast route to the spectrum, unless it is too inaccurate for some response."""
    prior, first, responses = spec.prior, problems.first, problems.responses
    for form in first.factorisations():
        spectrum = form.spectrum
        if prior.components and not spectrum.orthonormal:
            continue
        scores = spectrum.scores(responses.y, responses.rss)
        is_suspect = at_hand and prior.can_collapse and may_fit_falsely(spectrum, first, at_hand)
        shared = None if is_suspect else SharedModel.of(spec, first, spectrum, scores)
        averages = _averaged_over_tau(shared, scores)
        if averages.error.max() <= ROUTE_TOLERANCE:
            break
    return spectrum, scores, shared, averages


def _averaged_over_tau(shared: SharedModel | None, scores: Scores) -> _Averages:
    total = len(scores.z)
    averages = _Averages(
        variances=np.zeros(scores.z.shape),
        answered=np.zeros(total, dtype=bool),
        at_boundary=np.zeros(total, dtype=bool),
        error=np.zeros(total),
    )
    if shared is None:
        return averages
    for batch in shared.batches():
        rows = batch.responses
        is_infinite = batch.tau == shared.evidence.ceiling
        error = rounding_error(shared.gamma.spectrum, np.where(is_infinite, np.inf, batch.tau))
        averages.variances[rows] = batch.averaged(shared.gamma.variances(batch.tau))
        averages.error[rows] = batch.averaged(error)
        averages.answered[rows] = True
        if batch.weight is None:  # these maximised the evidence
            averages.at_boundary[rows] = is_infinite | (batch.tau == 0)
    return averages
