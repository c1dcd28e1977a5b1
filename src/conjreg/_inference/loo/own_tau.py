"""The posterior of τ without each row, or without each group of rows.

The evidence without some rows is the whole evidence divided by their joint predictive density, so
all that are left out in turn can share their nodes. Here a member is what is left out: a row of a
block, or a group of a batch. Each method answers only for the members that it is sure of.
"""

import math
from collections.abc import Generator, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from ..._linalg import Array, Index, Mask
from ..conjugate import Nodes
from ..posterior import ConjugatePosterior
from ..shared_grid import LEVEL, SEARCH_STEP, SearchRange, integrate_each, maximise_each
from ..small_rule import gauss_rules
from ..tau import IntegratedTau
from .downdate import Conditionals

_TOLERANCE = 1e-7  # on a log density

# With twice as many rows as axes, and this many more, a few rows seldom move τ far. Then small
# Gauss rules for the whole posterior serve all but outliers, whose τ may lie where no node is.
_SPARE_ROWS = 200
_GAUSS_SIZES = (2, 3, 5, 9, 15)
_OUTLIER_SCALES = 5.0
# And the best τ lies near those within this many nats of the whole evidence's peak.
_NEAR_NATS, _NEAR_STEPS = 15.0, 6

# A search of the whole range of τ evaluates about so many values, and one near the peak so many.
_NODES_OF_A_GRID, _NODES_NEAR_THE_PEAK = 300, 30


class Members(Protocol):
    """Rows or groups whose distributions given the other rows are known at any τ."""

    @property
    def size(self) -> int:
        """The number of rows in each member."""

    @property
    def most_nodes(self) -> float:
        """With more values of τ than this, a refit would be the cheaper."""

    def log_density(self, tau: Array, members: Index) -> Array: ...
    def at(self, tau: Array, members: Index) -> Conditionals: ...
    def each_at(self, tau: Array, members: Index) -> Conditionals: ...


class Mixed(NamedTuple):
    """Some of the members, with their own posteriors of τ."""

    members: Index
    log_density: Array  # of all of a member's rows together
    weight: Array
    at: Conditionals

    def take(self, which: Mask) -> "Mixed":
        if which.all():
            return self
        at = self.at.take(which)
        return Mixed(self.members[which], self.log_density[which], self.weight[:, which], at)


class OwnTau:
    def __init__(self, posterior: ConjugatePosterior) -> None:
        self._tau, self._prior = posterior.tau, posterior.spec.prior
        self._evidence = posterior.evidence.diagonalised()
        self._first_rule = 0

    def mixtures(self, held: Members, members: Index) -> Iterator[Mixed]:
        """Yield the members for which neither rounding nor the rule leaves any doubt."""
        for mixed in self._learned(held, members):
            sure = _average(mixed.at.doubt, mixed.weight) < _TOLERANCE
            if sure.any():
                yield mixed.take(sure)

    def _learned(self, held: Members, members: Index) -> Iterator[Mixed]:
        tau, evidence = self._tau, self._evidence
        has_spare_rows = evidence.df - held.size >= 2 * evidence.form.rank + _SPARE_ROWS

        def log_evidences(values: Array, members: Index) -> Array:
            whole, _ = evidence.evaluate(values)
            return whole[:, None] - held.log_density(values, members)

        if isinstance(tau, IntegratedTau):
            if has_spare_rows:
                members = yield from self._by_gauss(held, members)
            if len(members) and held.most_nodes >= _NODES_OF_A_GRID:
                for found in integrate_each(log_evidences, members, tau.grid.prior, evidence):
                    log_density = tau.log_evidence - found.log_evidence
                    at = held.at(found.tau, found.members)
                    yield Mixed(found.members, log_density, found.weight, at)
            return
        if self._prior.maximises_tau and evidence.form.rank:
            if held.most_nodes < (_NODES_NEAR_THE_PEAK if has_spare_rows else _NODES_OF_A_GRID):
                return
            search = self._near_the_peak if has_spare_rows else self._search(0, -1)
            best = maximise_each(log_evidences, members, search)
            is_sure = ~np.isnan(best)
            members = members[is_sure]
            at = held.each_at(best[is_sure], members)
        else:
            at = held.at(tau.nodes.tau, members)
        yield Mixed(members, at.log_density[0], np.ones((1, len(members))), at)

    def _by_gauss(self, held: Members, members: Index) -> Generator[Mixed, None, Index]:
        """Yield the members on which two Gauss rules in a row agree, and return the others."""
        before, outliers, nodes_used, settled_at = None, [], 0, []
        for place, rule in islice(enumerate(self._gauss_rules), self._first_rule, None):
            nodes_used += len(rule.tau)
            if nodes_used > held.most_nodes or not len(members):
                break
            mixed = _by_rule(held, members, rule)
            answers, usual = _answers(mixed)
            if before is not None:
                agree = np.abs(answers - before).max(axis=1) < _TOLERANCE
                if (agree & usual).any():
                    settled_at.append(place)
                    yield mixed.take(agree & usual)
                outliers.append(members[~usual])
                members, answers = members[usual & ~agree], answers[usual & ~agree]
            before = answers
        if settled_at:  # Batches are alike, so the next skips the rules that served nobody.
            self._first_rule = settled_at[0] - 1
        return np.sort(np.concatenate([members, *outliers]))

    @cached_property
    def _gauss_rules(self) -> list[Nodes]:
        assert isinstance(self._tau, IntegratedTau)
        return list(gauss_rules(self._tau.grid, _GAUSS_SIZES))

    @cached_property
    def _log_taus(self) -> Array:
        low, high = self._evidence.log_tau_range()
        return np.arange(low - LEVEL, high + LEVEL, SEARCH_STEP)

    @cached_property
    def _near_the_peak(self) -> SearchRange:
        heights, _ = self._evidence.evaluate(np.exp(self._log_taus))
        near = np.flatnonzero(heights > heights.max() - _NEAR_NATS)
        last = min(near[-1] + _NEAR_STEPS, len(heights) - 1)
        return self._search(max(near[0] - _NEAR_STEPS, 0), last)

    def _search(self, first: int, last: int) -> SearchRange:
        grid = self._log_taus
        reaches_infinity = grid[last] == grid[-1] and self._evidence.saturated
        return SearchRange(
            low=grid[first],
            high=grid[last],
            tau_below=0.0 if first == 0 else math.nan,
            tau_above=self._evidence.ceiling if reaches_infinity else math.nan,
        )


def _by_rule(held: Members, members: Index, rule: Nodes) -> Mixed:
    """Without a member, τ's posterior is the whole posterior over its predictive density."""
    at = held.at(rule.tau, members)
    least = at.log_density.min(axis=0)
    weight = rule.weight[:, None] * np.exp(least - at.log_density)
    total = weight.sum(axis=0)
    return Mixed(members, least - np.log(total), weight / total, at)


def _answers(mixed: Mixed) -> tuple[Array, Mask]:
    """What two rules must agree on, in a row for each member, and which members are no outliers."""
    count = len(mixed.members)
    squared_scale = _average(mixed.at.squared_scale, mixed.weight).reshape(count, -1)
    miss = _average(mixed.at.miss, mixed.weight).reshape(count, -1) / np.sqrt(squared_scale)
    answers = np.vstack([mixed.log_density, miss.T, np.log(squared_scale).T]).T
    return answers, np.mean(miss**2, axis=1) < _OUTLIER_SCALES**2


def _average(values: Array, weight: Array) -> Array:
    """Average over the nodes, with each member's own weights for all of its rows."""
    return np.asarray(np.einsum("ij,ij...->j...", weight, values))
