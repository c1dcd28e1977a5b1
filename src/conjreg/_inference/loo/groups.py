"""Each row's predictive distribution given the rows of the other groups, with τ learned again.

Groups of one size go through `group_downdate` together. A group is refitted if that is the cheaper
way, as it is for a few large groups, or if rounding or the rule for τ leaves any doubt.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..._base import require_values
from ..._distributions import log_mixture
from ..._inputs import Data
from ..._linalg import Array, Index, blocks, column_squares, one_thread, product, thin_svd
from ..posterior import ConjugatePosterior
from ..scales import ScalesPosterior
from .downdate import ALONE, coordinates, is_saturated, log_t_density
from .group_downdate import HeldGroups, SmallGroups, misses_at_zero
from .large_groups import LargeGroups
from .leaks import tied_rows
from .own_cap import OwnCap
from .own_ratios import OwnRatios
from .own_tau import Mixed
from .predictive import LeftOutRows
from .refit import held_scales, predicted, refitted
from .rescaled import Rescaler
from .reweighted import reweighted
from .rows import determined_by, needs_refits, own_scales
from .stacks import times

_WORTH_ONE_THREAD = 2**16  # values of W; with fewer, setting the threads costs more than it saves
_VALUES_IN_A_BATCH = 2**17

# In multiplications: a factorisation takes about so many times the cube of its side, and the steps
# of a refit that do not grow with the data take as long as so many.
_EIGEN_CUBES, _REFIT_OVERHEAD = 6, 3e7


class _Fold(NamedTuple):
    """What it takes to predict one group."""

    group: int
    leaving: Index  # the rows that the fit loses
    scored: Index  # those of them that it can predict


class GroupsLeftOut:
    """Its attributes are those of `RowsLeftOut`, but `refused` and the last two are by group."""

    def __init__(self, posterior: ConjugatePosterior, data: Data) -> None:
        assert data.groups is not None
        groups = data.groups
        self._posterior, self._data, self._groups = posterior, data, groups
        self._own_tau = own_scales(posterior, data, len(groups.labels))
        self._refits_all = needs_refits(posterior, len(groups.labels))
        self.to_first_order = isinstance(self._own_tau, OwnRatios)
        self._k = posterior.reduced.flat_count
        self.alone: dict[int, str] = {}
        self.refused: dict[int, str] = {}
        self.together = tied_rows(posterior, data, groups.codes)

        self._y, self._W = self._in_axes_of(posterior)
        self._folds = list(self._all_folds())

        self._rescaler = Rescaler(posterior, data, groups.codes)
        U = self._W[:, self._k :]
        is_scored = {fold.group: fold.scored for fold in self._folds}
        far = self._rescaler.far_out_groups(U, groups.codes)
        self.far_out = [group for group in np.flatnonzero(far).tolist() if group in is_scored]
        self.rescaled = {
            group: lone.columns
            for group, lone in self._rescaler.lone.items()
            if group in is_scored and self._scales_matter(group, is_scored[group])
        }

    def predictions(self) -> Iterator[LeftOutRows]:
        usual: list[_Fold] = []
        df = self._posterior.evidence.df
        unusual = {*self.rescaled, *self.far_out, *self._groups.codes[list(self.together)].tolist()}
        for fold in self._folds:
            if self._refits_all or fold.group in unusual or len(fold.leaving) >= df:
                yield from self._refit(fold)
            else:
                usual.append(fold)
        # Stacks of matrices go to NumPy's BLAS, whose threads would compete with SciPy's.
        with one_thread() if self._W.size >= _WORTH_ONE_THREAD else nullcontext():
            settled, unsettled = self._without_refits(usual)
        yield from settled
        for fold in unsettled:
            yield from self._refit(fold)

    def _without_refits(self, folds: list[_Fold]) -> tuple[list[LeftOutRows], list[_Fold]]:
        """The predictions that the whole fit can give, and the folds that it leaves to refits."""
        settled, unsettled = [], []
        batches = list(self._batches(folds))
        found = self._mixtures([rows for _, rows in batches])
        for (batch, rows), mixtures in zip(batches, found, strict=True):
            waiting = np.ones(len(batch), dtype=bool)
            for mixed in mixtures:
                waiting[mixed.members] = False
                scored = np.concatenate([batch[member].scored for member in mixed.members.tolist()])
                settled.append(self._in_units(rows[mixed.members], mixed, scored))
            unsettled += [batch[member] for member in np.flatnonzero(waiting).tolist()]
        return settled, unsettled

    def kept_only_misses(self) -> Array:
        """Each y less its prediction from the other groups at τ = 0, which is least squares."""
        miss = np.full(len(self._y), np.nan)
        for _, rows in self._batches(self._folds):
            miss[rows] = misses_at_zero(self._W[rows, : self._k], self._y[rows])
        return miss if self._data.weights is None else miss / np.sqrt(self._data.weights)

    def _in_axes_of(self, posterior: ConjugatePosterior) -> tuple[Array, Array]:
        """The weighted rows' residuals at τ = 0, and their flat and principal coordinates."""
        n, width = len(self._data.y), 1 + self._k + posterior.spectrum.rank
        require_values(n * width, "Leaving out groups")
        table = np.empty((n, width))
        for rows, block in coordinates(posterior, self._data):
            table[rows] = block
        return table[:, 0], table[:, 1:]

    def _all_folds(self) -> Iterator[_Fold]:
        """A fold for each group that has a row which the other groups can predict."""
        flat = self._W[:, : self._k]
        leverage = np.bincount(self._groups.codes, column_squares(flat.T))
        for group, rows in enumerate(self._groups.members()):
            fold = _Fold(group, rows, rows)
            if 1 - leverage[group] <= ALONE:
                fold = self._without_lone_directions(fold)
            if len(fold.scored):
                yield fold

    def _without_lone_directions(self, fold: _Fold) -> _Fold:
        """Allow for flat directions that only this group's rows determine.

        A row with a part in such a direction cannot be predicted. One such row for each direction
        stays in the fit, where it determines that direction and has no say in anything else.
        """
        rows, flat = fold.leaving, self._W[fold.leaving, : self._k]
        left, singular_values, _ = thin_svd(flat)
        lone = left[:, 1 - singular_values**2 <= ALONE]
        if not lone.size:
            return fold
        is_lost = column_squares(lone.T) > ALONE
        directions = product(lone[is_lost], product(lone.T, flat))
        self.alone |= zip(
            rows[is_lost].tolist(), determined_by(self._posterior, directions), strict=True
        )
        _, order = linalg.qr(lone.T, mode="r", pivoting=True)
        return _Fold(fold.group, np.delete(rows, order[: lone.shape[1]]), rows[~is_lost])

    def _scales_matter(self, group: int, rows: Index) -> bool:
        if self._refits_all:
            return True
        W_squared = self._W[rows] ** 2
        rest = np.maximum(1 - W_squared.sum(axis=1), 0)
        return self._rescaler.matters(group, rows, W_squared[:, self._k :], rest)

    def _tied_to(self, fold: _Fold) -> list[Index]:
        """The sets of rows that tie by chance, and have a row in the fold."""
        rows = fold.leaving.tolist() if self.together else []
        sets = (self.together[i] for i in rows if i in self.together)
        return list({int(each[0]): each for each in sets}.values())

    def _batches(self, folds: list[_Fold]) -> Iterator[tuple[list[_Fold], Index]]:
        """Some folds of one size at a time, with the rows that leave: a row of those for each."""
        by_size = defaultdict(list)
        for fold in folds:
            by_size[len(fold.leaving)].append(fold)
        for size, alike in sorted(by_size.items()):  # the smallest move τ the least
            at_once = _VALUES_IN_A_BATCH // (size * (self._W.shape[1] + 1))
            for part in blocks(len(alike), at_once):
                yield alike[part], np.array([fold.leaving for fold in alike[part]])

    def _mixtures(self, batches: list[Index]) -> Iterable[Iterable[Mixed]]:
        """For each batch, the groups that need no refit."""
        if not isinstance(self._posterior, ScalesPosterior):
            return map(self._closed_form, batches)

        def in_axes_of(given: ConjugatePosterior) -> Iterator[tuple[int, HeldGroups, Index]]:
            y, W = self._in_axes_of(given)
            for place, rows in enumerate(batches):
                yield place, self._held(given, y[rows], W[rows]), np.arange(len(rows))

        found = reweighted(self._posterior, in_axes_of) if batches else {}
        known = {place: [mixed] for place, mixed in found.items() if len(mixed.members)}
        return [known.get(place, []) for place in range(len(batches))]

    def _held(self, posterior: ConjugatePosterior, y: Array, W: Array) -> HeldGroups:
        """`y` and `W` have a first axis for the groups, and a second for their rows."""
        (n, p), (_, m, axes) = self._data.X.shape, W.shape
        side = min(n - m, p)
        refit_cost = n * p * side + _EIGEN_CUBES * side**3 + _REFIT_OVERHEAD
        if is_saturated(posterior, self._data):
            return SmallGroups(posterior, W, np.zeros_like(y), refit_cost, is_saturated=True)
        residual = y - times(W[..., self._k :], posterior.gamma.z)
        if m > axes:
            return LargeGroups(posterior, W, residual, refit_cost)
        return SmallGroups(posterior, W, residual, refit_cost, is_saturated=False)

    def _closed_form(self, rows: Index) -> Iterator[Mixed]:
        held = self._held(self._posterior, self._y[rows], self._W[rows])
        try:
            yield from self._own_tau.mixtures(held, np.arange(len(rows)))
        except np.linalg.LinAlgError:  # τ is so large that rounding has spoilt P_GG
            return

    def _in_units(self, rows: Index, mixed: Mixed, scored: Index) -> LeftOutRows:
        """From groups of weighted rows to the data's own rows."""
        size, rows = rows.shape[1], rows.ravel()
        df = self._posterior.evidence.df - size
        weight = np.repeat(mixed.weight, size, axis=1)
        miss = mixed.at.miss.reshape(weight.shape)
        squared_scale = mixed.at.squared_scale.reshape(weight.shape)
        spread = df * squared_scale
        at_nodes = log_t_density(df, spread, miss**2 / spread)
        log_density = log_mixture(at_nodes, weight)
        found = LeftOutRows(rows, df, log_density, weight, miss, squared_scale)
        if len(scored) < len(rows):
            found = found.take(np.flatnonzero(np.isin(rows, scored)))
        return found.unweighted(self._data.weights)

    def _refit(self, fold: _Fold) -> Iterator[LeftOutRows]:
        """The literal way, with τ's prior and most of the columns' scales held as they were."""
        whole, group, tied = self._posterior, fold.group, self._tied_to(fold)
        if group in self.far_out:
            basis = whole.base.basis
        else:
            lone = self._rescaler.lone[group] if group in self.rescaled else None
            basis = held_scales(whole, lone)
        leaving = np.unique(np.concatenate([fold.leaving, *tied]))
        twins = sum(len(rows) - 1 for rows in tied)
        scales_are_held = not (group in self.rescaled or group in self.far_out)
        try:
            if isinstance(self._own_tau, OwnCap) and scales_are_held:
                yield from self._own_tau.refit(leaving, fold.scored, twins)
            else:
                posterior = refitted(whole, self._data, leaving, basis, twins)
                yield from predicted(posterior, self._data, fold.scored)
        except ValueError as error:
            self.refused[group] = str(error)
