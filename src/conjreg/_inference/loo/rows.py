"""Each row's predictive distribution given the others, with τ learned again.

The evidence without row i is the whole evidence divided by that row's predictive density, so all
rows can share their nodes. A row for which rounding or the rule leaves any doubt is refitted.
"""

import math
from collections.abc import Generator, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._distributions import mix
from ..._inputs import Data, ResolvedPrior
from ..._linalg import Array, Index, Mask, column_squares, product
from ..conjugate import Nodes
from ..posterior import ConjugatePosterior
from ..shared_grid import LEVEL, SEARCH_STEP, SearchRange, integrate_each, maximise_each
from ..small_rule import gauss_rules
from ..tau import IntegratedTau
from .downdate import Conditionals, HeldOut, held_out_blocks
from .leaks import tied_sets
from .predictive import LeftOutRows
from .refit import held_scales, predicted, refitted
from .rescaled import Rescaler

ALONE = 1e-9  # a row with a flat leverage this close to 1 alone determines a coefficient

_TOLERANCE = 1e-7  # on a log density
_SHARE_DIGITS = 9  # shares that agree to this many digits are tied

# With twice as many rows as axes, and this many more, one row cannot move τ far. Then small Gauss
# rules for the whole posterior serve every row but an outlier, whose τ may lie where no node is.
_SPARE_ROWS = 200
_GAUSS_SIZES = (2, 3, 5, 9, 15)
_OUTLIER_SCALES = 5.0
# And a row's best τ lies near those within this many nats of the whole evidence's peak.
_NEAR_NATS, _NEAR_STEPS = 15.0, 6


class _Mixed(NamedTuple):
    """Some of a block's rows, with their own posteriors of τ."""

    members: Index
    log_density: Array
    weight: Array
    at: Conditionals

    def take(self, which: Mask) -> "_Mixed":
        if which.all():
            return self
        at = self.at.take(which)
        return _Mixed(self.members[which], self.log_density[which], self.weight[:, which], at)


def needs_refits(prior: ResolvedPrior) -> bool:
    """Whether more than τ and the standardisation are learned from the rows."""
    depends_on_the_axes = prior.components and not (prior.components == "all" and prior.has_scale)
    return bool(depends_on_the_axes or prior.searched_for)


class RowsLeftOut:
    def __init__(self, posterior: ConjugatePosterior, data: Data) -> None:
        self._posterior, self._data, self._prior = posterior, data, posterior.spec.prior
        self._evidence = posterior.evidence.diagonalised()
        self.alone: dict[int, str] = {}  # rows, and the coefficient that each determines
        self.refused: dict[int, str] = {}  # rows without which there is no fit, and why
        self.rescaled: dict[int, Index] = {}  # rows, and X's columns whose scale was learned again
        self.far_out: list[int] = []  # rows without which every scale was learned again
        self.together = {i: rows for rows in tied_sets(posterior, data) for i in rows.tolist()}
        self._rescaler = Rescaler(self._posterior, data)
        self._unusual_rows = sorted({*self.together, *self._rescaler.lone})

    def predictions(self) -> Iterator[LeftOutRows]:
        for block in held_out_blocks(self._posterior, self._data):
            waiting = 1 - column_squares(block.flat.T) > ALONE
            for i in np.flatnonzero(~waiting).tolist():
                self.alone[block.rows.start + i] = self._determined_by(block.flat[i])
            apart = self._rows_apart(block, waiting)
            waiting[apart] = False
            if not needs_refits(self._prior) and waiting.any():
                for mixed in self._closed_form(block, np.flatnonzero(waiting)):
                    sure = mix(mixed.at.doubt, mixed.weight) < _TOLERANCE
                    if sure.any():
                        waiting[mixed.members[sure]] = False
                        yield self._in_units(block.rows.start, mixed.take(sure))
            waiting[apart] = True
            for i in (block.rows.start + np.flatnonzero(waiting)).tolist():
                try:
                    yield self._by_itself(i)
                except ValueError as error:
                    self.refused[i] = str(error)

    def _rows_apart(self, block: HeldOut, waiting: Mask) -> list[int]:
        """The block's rows that leave with their twins, or that take a column's scale along."""
        apart = np.flatnonzero(waiting & self._rescaler.far_out(block)).tolist()
        self.far_out += [block.rows.start + member for member in apart]
        for i in self._unusual_rows:
            member = i - block.rows.start
            if not (0 <= member < len(waiting) and waiting[member]):
                continue
            lone = self._rescaler.lone.get(i)
            if lone and (needs_refits(self._prior) or self._rescaler.matters(block, member)):
                self.rescaled[i] = lone.columns
            if i in self.rescaled or i in self.together:
                apart.append(member)
        return sorted(set(apart))

    def _by_itself(self, i: int) -> LeftOutRows:
        only_scales_change = i in self.rescaled and not (i in self.together or i in self.far_out)
        searches = needs_refits(self._prior) or self._prior.maximises_tau
        if only_scales_change and not searches and (found := self._rescaler.predict(i)):
            log_density, weight, at = found
            return self._in_units(0, _Mixed(np.array([i]), log_density, weight, at))
        return self._refit(i)

    def _closed_form(self, block: HeldOut, members: Index) -> Iterator[_Mixed]:
        tau = self._posterior.tau

        def log_evidences(values: Array, members: Index) -> Array:
            whole, _ = self._evidence.evaluate(values)
            return whole[:, None] - block.at(values, members).log_density

        if isinstance(tau, IntegratedTau):
            if self._has_spare_rows:
                members = yield from self._by_gauss(block, members)
            if len(members):
                for found in integrate_each(log_evidences, members, tau.grid.prior, self._evidence):
                    log_density = tau.log_evidence - found.log_evidence
                    at = block.at(found.tau, found.members)
                    yield _Mixed(found.members, log_density, found.weight, at)
            return
        if self._prior.maximises_tau and self._evidence.form.rank:
            best = maximise_each(log_evidences, members, self._search_range)
            is_sure = ~np.isnan(best)
            members = members[is_sure]
            at = block.each_at(best[is_sure], members)
        else:
            at = block.at(tau.nodes.tau, members)
        yield _Mixed(members, at.log_density[0], np.ones((1, len(members))), at)

    def _by_gauss(self, block: HeldOut, members: Index) -> Generator[_Mixed, None, Index]:
        """Yield the rows on which two Gauss rules in a row agree, and return the others.

        Without a row, τ's posterior is the whole posterior over that row's predictive density.
        """
        before, outliers = None, []
        for rule in self._gauss_rules:
            at = block.at(rule.tau, members)
            least = at.log_density.min(axis=0)
            weight = rule.weight[:, None] * np.exp(least - at.log_density)
            total = weight.sum(axis=0)
            weight /= total
            log_density = least - np.log(total)
            squared_scale = mix(at.squared_scale, weight)
            standard_miss = mix(at.miss, weight) / np.sqrt(squared_scale)
            answers = np.array([log_density, standard_miss, np.log(squared_scale)])
            if before is not None:
                agree = np.abs(answers - before).max(axis=0) < _TOLERANCE
                usual = np.abs(standard_miss) < _OUTLIER_SCALES
                if (agree & usual).any():
                    yield _Mixed(members, log_density, weight, at).take(agree & usual)
                outliers.append(members[~usual])
                members, answers = members[usual & ~agree], answers[:, usual & ~agree]
                if not len(members):
                    break
            before = answers
        return np.sort(np.concatenate([members, *outliers]))

    @property
    def _has_spare_rows(self) -> bool:
        return self._evidence.df > 2 * self._evidence.form.rank + _SPARE_ROWS

    @cached_property
    def _gauss_rules(self) -> list[Nodes]:
        assert isinstance(self._posterior.tau, IntegratedTau)
        return list(gauss_rules(self._posterior.tau.grid, _GAUSS_SIZES))

    @cached_property
    def _search_range(self) -> SearchRange:
        evidence = self._evidence
        low, high = evidence.log_tau_range()
        grid = np.arange(low - LEVEL, high + LEVEL, SEARCH_STEP)
        first, last = 0, len(grid) - 1
        if self._has_spare_rows:
            heights, _ = evidence.evaluate(np.exp(grid))
            near = np.flatnonzero(heights > heights.max() - _NEAR_NATS)
            first, last = max(near[0] - _NEAR_STEPS, first), min(near[-1] + _NEAR_STEPS, last)
        reaches_infinity = last == len(grid) - 1 and evidence.saturated
        return SearchRange(
            low=grid[first],
            high=grid[last],
            tau_below=0.0 if first == 0 else math.nan,
            tau_above=evidence.ceiling if reaches_infinity else math.nan,
        )

    def _in_units(self, start: int, mixed: _Mixed) -> LeftOutRows:
        """From a block's weighted rows to the data's own."""
        rows = start + mixed.members
        log_density, miss, squared_scale = mixed.log_density, mixed.at.miss, mixed.at.squared_scale
        if self._data.weights is not None:
            w = self._data.weights[rows]
            log_density = log_density + np.log(w) / 2
            miss = miss / np.sqrt(w)
            squared_scale = squared_scale / w
        return LeftOutRows(
            rows=rows,
            df=self._evidence.df - 1,
            log_density=log_density,
            weight=mixed.weight,
            miss=miss,
            squared_scale=squared_scale,
        )

    def _refit(self, i: int) -> LeftOutRows:
        """The literal way, with τ's prior and most of the columns' scales held as they were."""
        whole = self._posterior
        if i in self.far_out:
            basis = whole.base.basis
        else:
            basis = held_scales(whole, self._rescaler.lone[i] if i in self.rescaled else None)
        posterior = refitted(whole, self._data, self.together.get(i, [i]), basis)
        prediction = predicted(posterior, self._data, i)

        is_unusual = i in self.rescaled or i in self.together or i in self.far_out
        if posterior.integrates_tau and not is_unusual and not needs_refits(self._prior):
            # A wild outlier has most of its density at values of τ that the other rows rule out,
            # so the ratio of the evidences is the more accurate.
            prediction.log_density[:] = whole.tau.log_evidence - posterior.tau.log_evidence
        return prediction

    def _determined_by(self, flat_row: Array) -> str:
        """The coefficient with the greatest share of its variance from this row."""
        positions, directions = self._flat_directions
        shares = product(directions, flat_row) ** 2
        last_of_the_best = len(shares) - 1 - int(shares[::-1].round(_SHARE_DIGITS).argmax())
        return self._posterior.spec.columns.names[int(positions[last_of_the_best])]

    @cached_property
    def _flat_directions(self) -> tuple[Index, Array]:
        """The coefficients that have a part in the flat span, and its direction there."""
        flat = self._posterior.reduced.coefficients().flat
        lengths = np.sqrt(column_squares(flat.T))
        positions = np.flatnonzero(lengths)
        return positions, flat[positions] / lengths[positions, None]
