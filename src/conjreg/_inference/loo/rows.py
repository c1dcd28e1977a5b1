"""Each row's predictive distribution given the others, with τ learned again.

A row for which rounding or the rule for τ leaves any doubt is refitted.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..._inputs import Data, ResolvedPrior
from ..._linalg import Array, Index, Mask, column_squares, product
from ..._linalg.sources import Source
from ..._reduction import NewRows
from ..capped import CappedPosterior
from ..posterior import ConjugatePosterior
from ..scales import ScalesPosterior
from .downdate import ALONE, HeldOut, held_out_blocks
from .leaks import tied_rows
from .own_cap import OwnCap
from .own_ratios import OwnRatios, has_small_steps
from .own_tau import Mixed, OwnTau
from .predictive import LeftOutRows
from .refit import held_scales, predicted, refitted
from .rescaled import Rescaler
from .reweighted import reweighted

_SHARE_DIGITS = 9  # shares that agree to this many digits are tied


def learns_more_than_tau(prior: ResolvedPrior) -> bool:
    """Whether more than τ and the standardisation are learned from the rows."""
    depends_on_the_axes = prior.components and not (prior.components == "all" and prior.has_scale)
    return bool(depends_on_the_axes or prior.searched_for)


def needs_refits(posterior: ConjugatePosterior, members: int) -> bool:
    """Whether each of so many rows or groups can be left out only by fitting again."""
    has_shortcut = isinstance(posterior, ScalesPosterior) or has_small_steps(posterior, members)
    return learns_more_than_tau(posterior.spec.prior) and not has_shortcut


def own_scales(
    posterior: ConjugatePosterior, data: Data, members: int
) -> OwnTau | OwnCap | OwnRatios:
    """What learns τ, and any cap or ratios at a mode, again without each row or group."""
    if isinstance(posterior, CappedPosterior):
        return OwnCap(posterior, data)
    if not isinstance(posterior, ScalesPosterior) and has_small_steps(posterior, members):
        return OwnRatios(posterior)
    return OwnTau(posterior)


class RowsLeftOut:
    def __init__(self, posterior: ConjugatePosterior, data: Data) -> None:
        self._posterior, self._data, self._prior = posterior, data, posterior.spec.prior
        self._own_tau = own_scales(posterior, data, len(data.y))
        self.to_first_order = isinstance(self._own_tau, OwnRatios)
        self.alone: dict[int, str] = {}  # rows, and the coefficient that each determines
        self.refused: dict[int, str] = {}  # rows without which there is no fit, and why
        self.rescaled: dict[int, Index] = {}  # rows, and X's columns whose scale was learned again
        self.far_out: list[int] = []  # rows without which every scale was learned again
        each_alone = np.arange(len(data.y))
        self.together = tied_rows(posterior, data, each_alone)
        self._rescaler = Rescaler(posterior, data, each_alone)
        self._unusual_rows = sorted({*self.together, *self._rescaler.lone})

    def predictions(self) -> Iterator[LeftOutRows]:
        for block in held_out_blocks(self._posterior, self._data):
            waiting = ~block.is_alone
            if not waiting.all():
                alone = (block.rows.start + np.flatnonzero(~waiting)).tolist()
                names = determined_by(self._posterior, block.flat[~waiting])
                self.alone |= zip(alone, names, strict=True)
            apart = self._rows_apart(block, waiting)
            waiting[apart] = False
            if not needs_refits(self._posterior, len(self._data.y)) and waiting.any():
                for mixed in self._mixtures(block, waiting):
                    waiting[mixed.members] = False
                    yield self._in_units(block.rows.start, mixed)
            waiting[apart] = True
            for i in (block.rows.start + np.flatnonzero(waiting)).tolist():
                try:
                    yield self._by_itself(i)
                except ValueError as error:
                    self.refused[i] = str(error)

    def kept_only_misses(self) -> Array:
        data = self._data
        return kept_only_misses(self._posterior, data.X, data.y, data.weights)

    def _mixtures(self, block: HeldOut, waiting: Mask) -> Iterator[Mixed]:
        if not isinstance(self._posterior, ScalesPosterior):
            yield from self._own_tau.mixtures(block, np.flatnonzero(waiting))
        elif (mixed := self._reweighted.get(block.rows.start)) and waiting[mixed.members].any():
            yield mixed.take(waiting[mixed.members])

    @cached_property
    def _reweighted(self) -> dict[int, Mixed]:
        """By each block's first row."""

        def batches(given: ConjugatePosterior) -> Iterator[tuple[int, HeldOut, Index]]:
            for block in held_out_blocks(given, self._data):
                if len(members := np.flatnonzero(~block.is_alone)):
                    yield block.rows.start, block, members

        assert isinstance(self._posterior, ScalesPosterior)
        return reweighted(self._posterior, batches)

    def _rows_apart(self, block: HeldOut, waiting: Mask) -> list[int]:
        """The block's rows that leave with their twins, or that take a column's scale along."""
        apart = np.flatnonzero(waiting & self._rescaler.far_out_rows(block)).tolist()
        self.far_out += [block.rows.start + member for member in apart]
        for i in self._unusual_rows:
            member = i - block.rows.start
            if not (0 <= member < len(waiting) and waiting[member]):
                continue
            lone = self._rescaler.lone.get(i)
            if lone and self._scales_matter(block, member):
                self.rescaled[i] = lone.columns
            if i in self.rescaled or i in self.together:
                apart.append(member)
        return sorted(set(apart))

    def _scales_matter(self, block: HeldOut, member: int) -> bool:
        if needs_refits(self._posterior, len(self._data.y)):
            return True
        i, rest = block.rows.start + member, 0.0 if block.rest is None else block.rest[member]
        return self._rescaler.matters(i, np.array([i]), block.U_squared[[member]], rest)

    def _by_itself(self, i: int) -> LeftOutRows:
        only_scales_change = i in self.rescaled and not (i in self.together or i in self.far_out)
        searches = (
            learns_more_than_tau(self._prior) or self._prior.maximises_tau or self._prior.capped
        )
        if only_scales_change and not searches and (found := self._rescaler.predict(i)):
            log_density, weight, at = found
            return self._in_units(0, Mixed(np.array([i]), log_density, weight, at))
        return self._refit(i)

    def _in_units(self, start: int, mixed: Mixed) -> LeftOutRows:
        """From a block's weighted rows to the data's own."""
        return LeftOutRows(
            rows=start + mixed.members,
            df=self._posterior.evidence.df - 1,
            log_density=mixed.log_density,
            weight=mixed.weight,
            miss=mixed.at.miss,
            squared_scale=mixed.at.squared_scale,
        ).unweighted(self._data.weights)

    def _refit(self, i: int) -> LeftOutRows:
        """The literal way, with τ's prior and most of the columns' scales held as they were."""
        whole, leaving = self._posterior, self.together.get(i, np.array([i]))
        if isinstance(self._own_tau, OwnCap) and not (i in self.rescaled or i in self.far_out):
            return next(self._own_tau.refit(leaving, np.array([i]), twins=len(leaving) - 1))
        if i in self.far_out:
            basis = whole.base.basis
        else:
            basis = held_scales(whole, self._rescaler.lone[i] if i in self.rescaled else None)
        posterior = refitted(whole, self._data, leaving, basis, twins=len(leaving) - 1)
        (prediction,) = predicted(posterior, self._data, np.array([i]))

        is_unusual = i in self.rescaled or i in self.together or i in self.far_out
        if posterior.integrates_tau and not is_unusual and not learns_more_than_tau(self._prior):
            # A wild outlier has most of its density at values of τ that the other rows rule out,
            # so the ratio of the evidences is the more accurate.
            prediction.log_density[:] = whole.tau.log_evidence - posterior.tau.log_evidence
        return prediction


def kept_only_misses(
    posterior: ConjugatePosterior, X: Source, y: Array, weights: Array | None
) -> Array:
    """Each y less its prediction from the other rows at τ = 0, which is least squares: e/(1 − h).

    It is NaN for a row that alone determines a coefficient.
    """
    rows = NewRows.of(X, posterior.base)
    spare = 1 - column_squares(rows.flat.T) * (1.0 if weights is None else weights)
    return np.asarray((y - rows.offset) / np.where(spare > ALONE, spare, np.nan))


def determined_by(posterior: ConjugatePosterior, directions: Array) -> list[str]:
    """For each direction of the flat span, the coefficient with most of its variance from there."""
    flat = posterior.reduced.coefficients().flat
    lengths = np.sqrt(column_squares(flat.T))
    positions = np.flatnonzero(lengths)[::-1]  # of those that tie, the last is named
    shares = product(directions, flat[positions].T / lengths[positions]) ** 2
    best = positions[shares.round(_SHARE_DIGITS).argmax(axis=1)]
    return [posterior.spec.columns.names[j] for j in best.tolist()]
