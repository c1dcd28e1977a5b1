"""`Selection`, the result of `select`: a few large effects on top of the shrunken background."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._distributions import Distribution, MarginalVector, WithAtom, tails
from .._inference import Candidates, ConjugatePosterior, with_its_data
from .._inference.selection import (
    Averages,
    CoefficientAverages,
    Columns,
    GivenStates,
    averaged_over,
    credible_sets,
    sigma_distribution,
)
from .._inputs import CoefficientNames, Data
from .._linalg import Array, Index, Mask
from .._linalg.sources import Source
from .._reduction import NewRows
from . import selection_report as wording
from .loo_result import Loo
from .posterior import Posterior
from .predictions import ExactPredictions, Predictions
from .report import json_rows
from .result import Result
from .saved import write_model
from .saved_format import SavedModel
from .saved_selection import Selected
from .selection_loo import leave_out_of_selection

if TYPE_CHECKING:
    import pandas as pd


class AveragedPredictions(Predictions, WithAtom):
    """The predictions of a selection. Their distances are those of the background's own."""

    def __init__(self, averages: Averages, of_background: ExactPredictions) -> None:
        super().__init__(averages, averages.atom)
        self._binary = of_background._binary
        self._of_background = of_background

    def _distances(self) -> Array:
        return self._of_background._distances()


class Selection(Result[MarginalVector, Predictions]):
    """Which columns have large effects, as returned by `select`. Print it for an overview.

    Coefficients, contrasts and predictions are averaged over the sets of such columns, and are in
    the data's units. It keeps a copy of the rows for `loo`, which `save` leaves out.

    Examples
    --------
    >>> import numpy as np
    >>> import conjreg as cr
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(60, 4))
    >>> found = cr.select(X, 2 * X[:, 1] + rng.normal(size=60), background=False)
    >>> found.exact, found.inclusion.idxmax()
    (True, 'x1')
    >>> found.credible_sets()["column"].tolist()
    ['x1']
    """

    def __init__(
        self, conjugate: ConjugatePosterior, selected: Selected, data: Data | None = None
    ) -> None:
        self._conjugate, self._selected, self._data = conjugate, selected, data
        self._sets = selected.sets
        self._prior = conjugate.spec.prior
        self._columns = conjugate.spec.columns
        self._observations = conjugate.spec.observations
        self._fit = Posterior(conjugate)  # the model with no large effect
        self._known_sets: dict[float, list[Index]] = {}  # the credible sets, by level

    @property
    def inclusion(self) -> pd.Series:
        """For each shrunk coefficient, the probability that it has a large effect.

        A column that is constant, or that the kept columns explain, has NaN.
        """
        import pandas as pd

        names = pd.Index(self.names, name="column")
        return pd.Series(self._inclusion, names, name="inclusion")[self.shrunk]

    @property
    def prob_none(self) -> float:
        """The probability that no column has a large effect.

        If the sampler never came near that model, this is an upper bound, and the overview says so.
        """
        return self._sets.none_probability

    @property
    def exact(self) -> bool:
        """Whether every set of columns was enumerated, and not sampled."""
        return self._sets.exact

    @property
    def monte_carlo_error(self) -> float:
        """The largest standard error of an inclusion probability. It is 0 if they are exact."""
        return self._sets.error

    @property
    def converged(self) -> bool:
        """Whether `monte_carlo_error` reached its goal."""
        return self._sets.converged

    @property
    def shrunk(self) -> NDArray[np.bool_]:
        """For each name, whether it is open to selection; the others are flat, and always in."""
        return self._fit.shrunk

    @property
    def sigma(self) -> Distribution:
        """The posterior of the noise's standard deviation, for a row of weight 1."""
        return sigma_distribution(self._given)

    @property
    def notes(self) -> list[str]:
        """What the data could not determine, and whether the sampler fell short."""
        return [*self._doubts, *wording.notes(self._conjugate, self._selected)]

    def credible_sets(self, level: float = 0.95) -> pd.DataFrame:
        """Find sets of correlated columns, each of which probably holds a large effect.

        Parameters
        ----------
        level : float, default 0.95
            The least probability that a set holds one.

        Returns
        -------
        pandas.DataFrame
            A row for each member, with `set`, which counts from 1, `column` and `inclusion`.
        """
        import pandas as pd

        tails(level)  # which refuses a level that is not a probability
        positions, names = self._candidates.positions, self._columns.names
        if level not in self._known_sets:
            W = Columns.of(self._candidates, self.rows)
            self._known_sets[level] = credible_sets(self._sets, W.correlations, level)
        rows = [
            (number, names[positions[j]], self._sets.inclusion[j])
            for number, members in enumerate(self._known_sets[level], 1)
            for j in members
        ]
        table = pd.DataFrame(rows, columns=["set", "column", "inclusion"])
        return table.astype({"set": int, "inclusion": float})

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the coefficients, each with its background and any large effect together.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            A row for each of `names`, with `mean`, `sd`, `lower`, `upper`, `prob_positive` and
            `inclusion`. `prob_positive` is NaN for a coefficient that may be exactly 0, as it may
            with no background.
        """
        return super().summary(level).assign(inclusion=self._inclusion)

    def hyperparameters(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the number of large effects, the background's signal share and τ, and σ.

        `explained_share` is the part of y's variance, beyond the unshrunk columns, that the large
        effects and the background together explain in these rows. It comes from 4,000 draws.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            The `median`, `lower` and `upper` of each.
        """
        return wording.hyperparameter_table(self._given, self._selected, level)

    def loo(self, X: Any = None, y: Any = None, weights: Any = None, *, by: None = None) -> Loo:
        """Find how well each row is predicted from the others, for `compare`.

        The sets of columns and their scales are weighted again without each row, with the
        coefficients integrated out. If they were sampled, `pareto_k` says where that is unreliable.

        Parameters
        ----------
        X, y, weights : optional
            The data that `select` was given. They are needed only after `load`, or if Dask holds
            them, since the result then has no rows.
        by : None
            It is refused: a selection can leave out only a row at a time.

        Returns
        -------
        Loo
            Print it for an overview.
        """
        if by is not None:
            raise ValueError(
                "A selection cannot leave out groups (by), since the other rows might favour "
                "columns that it never sampled. Select again without each group, or use "
                "conjreg.loo, which does not select."
            )
        given, data = self._given, self._data
        if X is not None or y is not None or weights is not None:
            conjugate, data = with_its_data(self._conjugate, X, y, weights)
            given = averaged_over(conjugate, self._sets)
        if data is None:
            raise ValueError(
                "This selection has no rows. Give loo the X, y and weights that select was given."
            )
        return leave_out_of_selection(self, given, data, self._sets, self._doubts)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, whole or not at all, from which `load` gives these answers again.

        It reveals what the file of `Posterior.save` does, and no more.

        Parameters
        ----------
        path : str or path-like
            The file. If one is there already, it is replaced only if it is a saved model.
        """
        write_model(SavedModel.of(self._conjugate, self._selected), path)

    @property
    def _title(self) -> str:
        return super()._title.replace("Posterior", "Selection", 1)

    @property
    def _model_lines(self) -> list[str]:
        return [*super()._model_lines, wording.method_line(self._sets)]

    @property
    def _doubts(self) -> list[str]:
        return wording.doubts(self._sets)

    def _hyperparameter_sections(self, level: float) -> list[list[str]]:
        (section,) = super()._hyperparameter_sections(level)
        return [[*section, wording.none_line(self._sets)]]

    def _coefficient_sections(self, level: float) -> list[list[str]]:
        table, sets = self.summary(level), self.credible_sets(level)
        return wording.coefficient_sections(table, self.shrunk, sets, self._selected, level)

    def _hyperparameter_fields(self, level: float) -> dict[str, Any]:
        return super()._hyperparameter_fields(level) | {
            "background": self._selected.background,
            "models": self._selected.models,
            "g": self._sets.zellners_g,
            "exact": self.exact,
            "converged": self.converged,
            "monte_carlo_error": self.monte_carlo_error,
            "prob_none": self.prob_none,
            "prob_none_is_bound": self._sets.none_is_bound,
            "credible_sets": json_rows(self.credible_sets(level).set_index("set")),
        }

    @property
    def _pinned(self) -> Mask:
        return self._fit._pinned

    @property
    def _prior_text(self) -> str:
        return wording.prior_text(self._prior.given, self._selected)

    @property
    def _column_sds(self) -> Array:
        return self._fit._column_sds

    def _contrasts(self, L: Array, labels: Sequence[Any], single: bool) -> MarginalVector:
        contrasts = self._conjugate.reduced.combinations(L)
        return Averages(self._given, contrasts, "contrast", labels, single=single).with_atom()

    def _predictions(
        self, X: Source, subject: str, labels: Sequence[Any], noise: Array | None
    ) -> Predictions:
        rows = NewRows.of(X, self._conjugate.reduced)
        return AveragedPredictions(
            Averages(self._given, rows, subject, labels, noise=noise),
            ExactPredictions(self._conjugate, rows, subject, labels, noise),
        )

    @cached_property
    def _coef(self) -> MarginalVector:
        return CoefficientAverages(self._given, CoefficientNames(self._columns)).with_atom()

    @cached_property
    def _given(self) -> GivenStates:
        return averaged_over(self._conjugate, self._sets)

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates.of(self._conjugate)

    @property
    def _inclusion(self) -> Array:
        values = np.full(self._columns.width, np.nan)
        values[self._candidates.positions] = self._sets.inclusion
        return values
