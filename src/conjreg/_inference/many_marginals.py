"""One linear combination of the coefficients, for each of many responses.

The responses share the design, so given τ they share h'B⁻¹h, and h'b̄ is one linear function of
their scores. A batch's mixtures of T distributions therefore take two matrix products.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from .._distributions import MixtureBlock, Mixtures, Values, mix
from .._linalg import Array, Mask, Scores, product
from .conjugate import Nodes, VarianceParts, noise_of
from .many import ManyPosteriors
from .many_batches import Batch, SharedModel
from .marginals import Marginals
from .patterns import PatternPosteriors
from .posterior import ConjugatePosterior
from .stacked import StackPosteriors, StudentTs


class ManyMarginals(Mixtures):
    """The posterior of h'β for each response."""

    def __init__(self, many: ManyPosteriors, h: Array, subject: str) -> None:
        approximate = many.spec.prior.integrates_tau
        super().__init__((len(many.responses),), subject, many.responses, approximate)
        self._many, self._h = many, h
        self._combination = many.problems.first.combinations(np.array([h]))

    @property
    def rounding(self) -> Array:
        """For each response, how far the rounding of its values alone could take h'β from 0."""
        return self._many.problems.responses.y_rounding * math.hypot(*self._combination.flat[0])

    @property
    def is_of_constants(self) -> bool:
        """Whether h has only constant columns, whose coefficients are fixed at 0."""
        return bool(self._many.problems.first.pinned[self._h != 0].all())

    def student_ts(self) -> StudentTs:
        """The same marginals, if no column is shrunk."""
        many = self._many
        df = many.a + noise_of(many.spec, many.problems.first.flat_count).rows
        spread = np.sum(self._combination.flat**2)  # h'B⁻¹h
        return StudentTs(
            responses=many.responses,
            location=self._offset,
            squared_scale=(many.b + many.rss) / df * spread,
            df=np.full(self._size, df),
            rounding=self.rounding,
        )

    def mean(self) -> Values:
        many = self._many
        mean = self._applied_to(many.level, many.coef_mean)
        if self._batches and self._lacks_moment(1):
            mean[self.var() == np.inf] = np.inf
        for i, marginal in self._alone.items():
            mean[i] = np.ravel(marginal.mean())[0]
        return mean

    def _blocks(self, exactly_at: Mask | None = None) -> Iterator[MixtureBlock]:
        wanted = np.broadcast_to(True if exactly_at is None else exactly_at, self._size)
        tabulated = self._approximate and exactly_at is None
        for batch in self._batches:
            if self._many.shared and wanted[batch.responses].any():
                yield self._block(self._many.shared, batch, tabulated)
        for i, marginal in self._alone.items():
            for block in marginal._blocks():
                yield block._replace(rows=np.array([i]))

    def _block(self, shared: SharedModel, batch: Batch, tabulated: bool) -> MixtureBlock:
        rows, tau, evidence = batch.responses, batch.tau, shared.evidence
        z, rss = evidence.scores.of(rows)
        q = rss + batch.summed_over_axes(evidence.form.spectrum.solve(tau, np.ones(1)), z**2)
        df = self._many.a + evidence.noise.rows
        s = (self._many.b[rows] + q) / df

        # With scores of 1 and s = 1, the model gives the factors that multiply each response's own.
        unit = replace(shared.gamma, scores=Scores(np.ones(shared.gamma.spectrum.rank), 0.0))
        ones = np.ones(len(tau))
        parts = self._parts
        _, spread = unit.student_t(parts, Nodes(tau=tau, weight=ones, noise=ones, signal=tau))
        per_score = unit.means(unit.variances(tau)) * parts.seen
        location = batch.summed_over_axes(per_score, shared.gamma.z[rows])
        squared_scale = s * (spread.T if batch.weight is None else spread)

        weight = np.ones((1, len(rows))) if batch.weight is None else batch.weight
        mean_squared_scale = mix(squared_scale, weight)
        if self._lacks_moment(2):
            mean_squared_scale[mean_squared_scale > 0] = np.inf
        return MixtureBlock.of(
            rows=rows,
            offset=self._offset[rows],
            df=df,
            weight=weight,
            location=location,
            squared_scale=squared_scale,
            mean_squared_scale=mean_squared_scale,
            tabulated=tabulated,
        )

    @cached_property
    def _batches(self) -> list[Batch]:
        shared = self._many.shared
        return [batch for batch in shared.batches() if len(batch.responses)] if shared else []

    @cached_property
    def _alone(self) -> dict[int, Marginals]:
        """The responses that no batch answers for. Their blocks come last, and so prevail."""
        marginals = {}
        for i in np.flatnonzero(self._many.needs_care).tolist():
            posterior = self._many[i]
            combination = posterior.reduced.combinations(np.array([self._h]))
            marginals[i] = Marginals(posterior, combination, self._subject, [i])
        return marginals

    @cached_property
    def _typical(self) -> ConjugatePosterior:
        """A response of the last batch, since any constant ones are in the first."""
        return self._many[int(self._batches[-1].responses[0])]

    @cached_property
    def _parts(self) -> VarianceParts:
        assert self._many.shared
        on_shared_axes = replace(self._typical, gamma=self._many.shared.gamma)
        parts = on_shared_axes.parts(self._combination, slice(0, 1), any_tau=True)
        return parts._replace(unseen=np.maximum(parts.unseen, 0))

    def _lacks_moment(self, order: int) -> bool:
        """Whether the tails of T or of τ are too heavy, which does not depend on the response."""
        typical = self._typical
        return typical.evidence.df <= order or bool(typical.lacks_moment(self._parts, order)[0])

    @cached_property
    def _offset(self) -> Array:
        responses = self._many.problems.responses
        return self._applied_to(responses.level, responses.baseline)

    def _applied_to(self, level: Array, beta: Array) -> Array:
        """h'β for each row of β. It is taken about the origin, where no digits cancel."""
        shifted = self._h - self._h[0] * self._many.problems.first.origin
        others = np.append(0.0, shifted[1:])
        return np.asarray(shifted[0] * level + product(beta, others))


class LeastSquaresMarginals(Mixtures):
    """The marginals of several patterns, one after another, if no column is shrunk.

    Each is then a single T. So all that have the same degrees of freedom go in one block, and a
    thousand patterns of missing values cost little more than one.
    """

    is_of_constants = False  # Only a shrunk column is fixed at 0 for being constant.

    def __init__(self, parts: Sequence[StudentTs], subject: str) -> None:
        responses = list(chain.from_iterable(part.responses for part in parts))
        super().__init__((len(responses),), subject, responses, approximate=False)
        self._location = np.concatenate([part.location for part in parts])
        self._squared_scale = np.concatenate([part.squared_scale for part in parts])
        self._df = np.concatenate([part.df for part in parts])
        self.rounding = np.concatenate([part.rounding for part in parts])

    def mean(self) -> Values:
        return np.where((self._df <= 1) & (self._squared_scale > 0), np.inf, self._location)

    def _blocks(self, exactly_at: Mask | None = None) -> Iterator[MixtureBlock]:
        for df in np.unique(self._df).tolist():
            rows = np.flatnonzero(self._df == df)
            yield MixtureBlock.of(
                rows=rows,
                offset=self._location[rows],
                df=df,
                weight=np.ones((1, len(rows))),
                location=np.zeros((1, len(rows))),
                squared_scale=self._squared_scale[None, rows],
                mean_squared_scale=self._squared_scale[rows],
                tabulated=False,
            )


def contrast_marginals(
    many: PatternPosteriors, weights: Mapping[str, float], subject: str
) -> Sequence[ManyMarginals | LeastSquaresMarginals]:
    """A contrast's marginals, in parts. They omit the responses that lack a coefficient in it."""
    marginals, student_ts = [], []
    for part in many.parts:
        position = many.shared_names(part)
        if not weights.keys() <= position.keys():
            continue
        h = np.zeros(part.spec.columns.width)
        h[[position[name] for name in weights]] = list(weights.values())
        if isinstance(part, StackPosteriors):
            student_ts.append(part.student_ts(h))
        elif part.spec.prior.terms:
            marginals.append(ManyMarginals(part, h, subject))
        else:
            student_ts.append(ManyMarginals(part, h, subject).student_ts())
    return [LeastSquaresMarginals(student_ts, subject)] if student_ts else marginals
