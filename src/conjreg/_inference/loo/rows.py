"""Each row's predictive distribution given the others, with τ learned again.

The evidence without row i is the whole evidence divided by that row's predictive density, so all
rows can share their nodes. A row for which rounding or the rule leaves any doubt is refitted.
"""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._distributions import mix
from ..._inputs import Data, ResolvedPrior, observations_of
from ..._linalg import Array, Index, Mask, column_squares, product
from ..._linalg.sources import Source
from ..._reduction import NewRows, project
from ..conjugate import Nodes
from ..infer import infer
from ..marginals import Marginals
from ..posterior import ConjugatePosterior
from ..shared_grid import LEVEL, integrate_each, maximise_each
from ..small_rule import gauss_rules
from ..tau import IntegratedTau
from .downdate import Conditionals, HeldOut, held_out_blocks
from .leaks import tied_sets
from .rescaled import Rescaler

_TOLERANCE = 1e-7
_GAUSS_SIZES = (2, 3, 5, 9, 15)
_SPARE_ROWS = 200  # with this many more rows than directions, one row cannot move τ far
ALONE = 1e-9  # a row with a flat leverage this close to 1 alone determines a coefficient


class _Mixed(NamedTuple):
    """Some of a block's rows, with their own posteriors of τ."""

    members: Index
    log_density: Array
    weight: Array
    at: Conditionals

    def take(self, which: Mask) -> "_Mixed":
        if which.all():
            return self
        at = Conditionals(*(each[:, which] for each in self.at))
        return _Mixed(self.members[which], self.log_density[which], self.weight[:, which], at)


class LeftOutRows(NamedTuple):
    """Of some rows, in y's units. The last three have a row for each node."""

    rows: Index
    df: float
    log_density: Array
    weight: Array
    miss: Array  # observed less predicted
    squared_scale: Array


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
                    if (sure := mix(mixed.at.doubt, mixed.weight) < _TOLERANCE).any():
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
            if 0 <= member < len(waiting) and waiting[member]:
                if i in self._rescaler.lone and (
                    needs_refits(self._prior) or self._rescaler.matters(block, member)
                ):
                    self.rescaled[i] = self._rescaler.lone[i].columns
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
            return (
                self._evidence.evaluate(values)[0][:, None] - block.at(values, members).log_density
            )

        if isinstance(tau, IntegratedTau):
            if self._has_spare_rows:
                members = yield from self._by_gauss(block, members)
            if len(members):
                found = integrate_each(log_evidences, members, tau.grid.prior, self._evidence)
                for some, nodes, weight, without in found:
                    yield _Mixed(some, tau.log_evidence - without, weight, block.at(nodes, some))
            return
        if self._prior.maximises_tau and self._evidence.form.rank:
            best = maximise_each(log_evidences, members, *self._search_range)
            members, best = members[best >= 0], best[best >= 0]
            at = block.at(best, members, each=True)
        else:
            at = block.at(tau.nodes.tau, members)
        yield _Mixed(members, at.log_density[0], np.ones((1, len(members))), at)

    def _by_gauss(self, block: HeldOut, members: Index) -> Generator[_Mixed, None, Index]:
        """Rows on which two Gauss rules of the full posterior agree. Returns the others."""
        before, outliers = None, []
        for rule in self._gauss_rules:
            at = block.at(rule.tau, members)
            top = at.log_density.min(axis=0)
            weight = rule.weight[:, None] * np.exp(top - at.log_density)
            total = weight.sum(axis=0)
            weight /= total
            squared_scale, miss = mix(at.squared_scale, weight), mix(at.miss, weight)
            now = np.array(
                [top - np.log(total), miss / np.sqrt(squared_scale), np.log(squared_scale)]
            )
            if before is not None:
                agree = np.abs(now - before).max(axis=0) < _TOLERANCE
                usual = np.abs(now[1]) < 5  # without an outlier, τ may lie where no node is
                if (done := agree & usual).any():
                    yield _Mixed(members, now[0], weight, at).take(done)
                outliers.append(members[~usual])
                members, now = members[usual & ~agree], now[:, usual & ~agree]
                if not len(members):
                    break
            before = now
        return np.sort(np.concatenate([members, *outliers]))

    @property
    def _has_spare_rows(self) -> bool:
        return self._evidence.df > 2 * self._evidence.form.rank + _SPARE_ROWS

    @cached_property
    def _gauss_rules(self) -> list[Nodes]:
        assert isinstance(self._posterior.tau, IntegratedTau)
        return list(gauss_rules(self._posterior.tau.grid, _GAUSS_SIZES))

    @cached_property
    def _search_range(self) -> tuple[float, float, tuple[float, float]]:
        """Where to look for each row's best log τ, and what a peak at either end stands for."""
        evidence = self._evidence
        low, high = evidence.log_tau_range()
        grid = np.arange(low - LEVEL, high + LEVEL, 0.2)
        near = np.ones(len(grid), dtype=bool)
        if self._has_spare_rows:
            heights = evidence.evaluate(np.exp(grid))[0]
            near = np.convolve(heights > heights.max() - 15, np.ones(13), "same") > 0
        first, last = np.flatnonzero(near)[[0, -1]]
        top = evidence.ceiling if near[-1] and evidence.saturated else math.nan
        return grid[first], grid[last], (0.0 if near[0] else math.nan, top)

    def _in_units(self, start: int, mixed: _Mixed) -> LeftOutRows:
        members, log_density, weight, (miss, squared_scale, *_) = mixed
        rows = start + members
        if self._data.weights is not None:
            w = self._data.weights[rows]
            miss, squared_scale, log_density = (
                miss / np.sqrt(w),
                squared_scale / w,
                log_density + np.log(w) / 2,
            )
        return LeftOutRows(rows, self._evidence.df - 1, log_density, weight, miss, squared_scale)

    def _refit(self, i: int) -> LeftOutRows:
        """The literal way, with the columns' scales and τ's prior held as they were."""
        data, base = self._data, self._posterior.base
        leaving = self.together.get(i, [i])
        X, y = data.X.only(np.delete(np.arange(len(data.y)), leaving)), np.delete(data.y, leaving)
        weights = None if data.weights is None else np.delete(data.weights, leaving)
        observations = observations_of(None, y, weights, 0)
        others = replace(
            data,
            X=X,
            y=y,
            weights=weights,
            mean=np.average(X.values, 0, weights) if X.is_plain else None,
            observations=observations,
        )
        precision = np.divide(1, base.scale**2, out=np.zeros_like(base.scale), where=base.scale > 0)
        if i in self.rescaled:
            precision[int(data.columns.intercept) + self.rescaled[i]] = self._rescaler.lone[
                i
            ].variances
        held = replace(base.basis, precision=precision, pooled=())
        reduced = project(others, base.basis if i in self.far_out else held).first
        reduced = replace(reduced, total_variance=base.total_variance)
        merged = max(self._posterior.spec.merged - (len(leaving) - 1), 0)
        spec = replace(self._posterior.spec, observations=observations, merged=merged)
        posterior = infer(spec, reduced)
        own_weight = np.ones(1) if data.weights is None else data.weights[[i]]
        row = NewRows.of(Source(data.X.floats(slice(i, i + 1))), posterior.reduced)
        predictive = Marginals(posterior, row, "left out", [i], noise=1 / own_weight)
        (block,) = predictive._blocks()
        unit, mixtures = block.unit, block.mixtures
        log_density = predictive.logpdf(data.y[i])
        is_same_model = not (
            needs_refits(self._prior) or i in {*self.rescaled, *self.together, *self.far_out}
        )
        if posterior.integrates_tau and is_same_model:
            # A wild outlier has most of its density at values of τ that the other rows rule out.
            log_density[:] = self._posterior.tau.log_evidence - posterior.tau.log_evidence
        return LeftOutRows(
            np.array([i]),
            mixtures.df,
            log_density,
            mixtures.weight[:, None],
            data.y[i] - block.centre - unit * mixtures.location,
            (unit / mixtures.inverse_scale) ** 2,
        )

    def _determined_by(self, flat_row: Array) -> str:
        """The coefficient with the greatest share of its variance from this row."""
        positions, directions = self._flat_directions
        shares = product(directions, flat_row) ** 2
        last_of_the_best = len(shares) - 1 - int(shares[::-1].round(9).argmax())
        return self._posterior.spec.columns.names[int(positions[last_of_the_best])]

    @cached_property
    def _flat_directions(self) -> tuple[Index, Array]:
        """The coefficients that have a part in the flat span, and its direction there."""
        flat = self._posterior.reduced.coefficients().flat
        lengths = np.sqrt(column_squares(flat.T))
        positions = np.flatnonzero(lengths)
        return positions, flat[positions] / lengths[positions, None]
