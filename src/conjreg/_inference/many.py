"""Many responses on one design: one factorisation, and a posterior of τ for each.

Most responses share their nodes of τ, and only their means are found. Any that needs more care, and
any whose intervals are asked for, goes through `infer` like a single response.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._inputs import Specification
from .._linalg import (
    ROUTE_TOLERANCE,
    Array,
    Mask,
    Scores,
    Spectrum,
    blocks,
    column_squares,
    product,
    rounding_error,
)
from .._reduction import (
    EXACT_AT_MOST,
    Combinations,
    ReducedProblem,
    ReducedProblems,
    RowsAtHand,
    Ties,
    may_fit_falsely,
)
from .components import on_components, with_ratios
from .conjugate import ShrunkCoefficients, evidence_of
from .guarded import infer_guarded, ties_in
from .inferring import infer
from .posterior import ConjugatePosterior
from .tau_rules import OwnTau, learn_each

_RESPONSES_AT_ONCE = 512


class _Shared(NamedTuple):
    """What the shared nodes gave. Each field has a row for each response."""

    variances: Array  # B⁻¹ along each axis, averaged over τ
    answered: Mask
    at_boundary: Mask
    error: Array  # what the fast route to the spectrum may have added


class ManyPosteriors:
    def __init__(
        self,
        spec: Specification,
        problems: ReducedProblems,
        responses: Sequence[str],
        at_hand: RowsAtHand | None = None,
        learned: Sequence[Array | None] | None = None,
        merged: Sequence[int] | None = None,
    ) -> None:
        """`learned` and `merged` have each response's ratios and merged rows, if known."""
        self.spec, self.problems, self.responses = spec, problems, responses
        self.learned = list(learned or [None] * len(problems))
        self.merged = list(merged or [0] * len(problems))
        self.spectrum, scores, shared = _on_shared_nodes(spec, problems, at_hand)
        self.at_boundary = shared.at_boundary
        self.lacks_means = False  # whether any tails are too heavy for a mean

        along_axes = ShrunkCoefficients(self.spectrum, scores).means(shared.variances)
        self.coef_mean, self.level = self._mapped_back(along_axes)

        ties = ties_in(at_hand, spec, problems.first) if at_hand else {}
        alone = ~shared.answered | (np.array(self.merged) > 0)
        alone[[0, *ties]] = True  # the first raises any error that the prior and the design share
        for i in np.flatnonzero(alone).tolist():
            self._record(i, self._infer(i, at_hand, ties.get(i)))
        self.coef_mean.flags.writeable = False

    def __getitem__(self, i: int) -> ConjugatePosterior:
        return self._infer(i)

    def _infer(
        self, i: int, at_hand: RowsAtHand | None = None, ties: Ties | None = None
    ) -> ConjugatePosterior:
        """The rows are at hand the first time, and are then searched for a false exact fit."""
        observations = self.spec.observations.of_responses([i])._replace(response=self.responses[i])
        spec = replace(self.spec, observations=observations, merged=self.merged[i])
        try:
            if at_hand is None:
                return infer(spec, self.problems[i], None, self.spectrum, self.learned[i])
            own = at_hand.of_response(i)
            return infer_guarded(spec, self.problems[i], own, ties, self.spectrum)
        except ValueError as error:
            raise type(error)(f"For the response {self.responses[i]!r}: {error}") from None

    def _record(self, i: int, posterior: ConjugatePosterior) -> None:
        self.learned[i], self.merged[i] = posterior.learned, posterior.spec.merged
        self.at_boundary[i] = posterior.is_at_boundary
        self.lacks_means |= posterior.evidence.df <= 1 or posterior.tau_limits_moment(1)
        self.coef_mean[i] = posterior.mean(posterior.reduced.coefficients())
        self.level[i] = posterior.mean(_at_origin(posterior.reduced))[0]

    def _mapped_back(self, along_axes: Array) -> tuple[Array, Array]:
        """From the means along the axes, to the coefficients and the fitted value at the origin."""
        first, responses, spectrum = self.problems.first, self.problems.responses, self.spectrum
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


def _at_origin(reduced: ReducedProblem) -> Combinations:
    return reduced.combinations(np.append(1.0, reduced.origin[1:])[None])


def _on_shared_nodes(
    spec: Specification, problems: ReducedProblems, at_hand: RowsAtHand | None
) -> tuple[Spectrum, Scores, _Shared]:
    """Take the fast route to the spectrum, unless it is too inaccurate for some response."""
    first, responses = problems.first, problems.responses
    for form in first.factorisations():
        spectrum = form.spectrum
        if spec.prior.components and not spectrum.orthonormal:
            continue
        scores = spectrum.scores(responses.y, responses.rss)
        shared = _averaged_over_tau(spec, first, spectrum, scores, at_hand)
        if shared.error.max() <= ROUTE_TOLERANCE:
            break
    return spectrum, scores, shared


def _averaged_over_tau(
    spec: Specification,
    reduced: ReducedProblem,
    spectrum: Spectrum,
    scores: Scores,
    at_hand: RowsAtHand | None,
) -> _Shared:
    prior, total = spec.prior, len(scores.z)
    shared = _Shared(
        variances=np.zeros(scores.z.shape),
        answered=np.zeros(total, dtype=bool),
        at_boundary=np.zeros(total, dtype=bool),
        error=np.zeros(total),
    )
    count = prior.components if isinstance(prior.components, int) else spectrum.rank
    is_suspect = at_hand and prior.can_collapse and may_fit_falsely(spectrum, reduced, at_hand)
    if prior.searched_for or count > spectrum.rank or is_suspect:
        return shared
    if not count:
        shared.answered[:] = True
        return shared

    ones = np.ones(count)
    evidence = evidence_of(spec, reduced, spectrum, scores)
    gamma = ShrunkCoefficients(spectrum, scores)
    if count < spectrum.rank:
        evidence = with_ratios(evidence, ones)
        gamma = on_components(spectrum, scores, ones)
    # An exact fit, or a constant response, has a limit that takes more care.
    explainable = column_squares(evidence.scores.z.T)
    has_residual = evidence.scores.rss > EXACT_AT_MOST * explainable
    is_regular = (explainable > 0) & (has_residual | (count == evidence.noise.rows))

    v = reduced.total_variance * spectrum.share(ones)
    for block in blocks(total, _RESPONSES_AT_ONCE):
        members = block.start + np.flatnonzero(is_regular[block])
        if not len(members):
            continue
        own = replace(evidence, scores=evidence.scores.of(members))
        for found in learn_each(prior.tau, own, v):
            rows = members[found.responses]
            variances = gamma.variances(np.minimum(found.tau, evidence.ceiling))
            error = rounding_error(spectrum, found.tau)
            if isinstance(found, OwnTau):
                shared.at_boundary[rows] = np.isin(found.tau, [0, np.inf])
            else:
                variances = product(found.weight.T, variances)
                error = product(found.weight.T, error)
            shared.variances[rows] = variances
            shared.error[rows] = error
            shared.answered[rows] = True
    return shared
