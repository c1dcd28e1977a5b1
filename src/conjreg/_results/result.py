"""What a posterior offers, whether it is exact or comes from a sampler's draws."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._base import counted, listing, printable
from .._distributions import MarginalVector
from .._inputs import Columns, Observations, column_keys, labelled, locate, new_rows, numbers
from .._linalg import Array, Mask
from .._linalg.sources import Source
from .predictions import Predictions
from .report import (
    coefficient_sections,
    hyperparameter_lines,
    joined_sections,
    json_rows,
    model_lines,
    note_lines,
    size_text,
)

if TYPE_CHECKING:
    import pandas as pd

IN_PARTS = "Predict a part of the rows at a time."

Marginal = TypeVar("Marginal", bound=MarginalVector, covariant=True)
Predicted = TypeVar("Predicted", bound=Predictions, covariant=True)


class Result(ABC, Generic[Marginal, Predicted]):
    _columns: Columns
    _observations: Observations

    @property
    def response(self) -> str | None:
        """y's name, if it had one."""
        return self._observations.response

    @property
    def rows(self) -> int:
        """The number of rows used: those with a positive weight."""
        return self._observations.used

    @property
    def names(self) -> list[str]:
        """The coefficients: "intercept", then X's columns, with a factor's as "diet[fish]"."""
        return list(self._columns.names)

    @property
    def reference_levels(self) -> dict[str, object]:
        """For each kept factor, the level that its coefficients are differences from."""
        factors = self._columns.factors.items()
        return {self._columns.inputs[j]: f.levels[0] for j, f in factors if f.has_reference}

    @property
    @abstractmethod
    def shrunk(self) -> Mask:
        """For each name, whether it has a proper prior; the others are flat."""

    @property
    @abstractmethod
    def coef(self) -> Marginal:
        """The marginal posteriors of the coefficients, in the order of `names`."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What the data could not determine, in plain words."""

    @abstractmethod
    def hyperparameters(self, level: float = 0.95) -> "pd.DataFrame":
        """Medians and intervals of σ and the other single numbers."""

    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """A row for each coefficient: mean, sd, lower, upper (equal-tailed) and prob_positive.

        A constant column has mean 0 and nothing else.
        """
        table = self.coef.summary(level)
        if (pinned := self._pinned).any():
            table.loc[pinned, table.columns[1:]] = np.nan
        return table

    def predict(self, X_new: Any, noise: bool = True, weights: Any = None) -> Predicted:
        """The distribution of y at each new row or, with noise=False, of its regression mean.

        A frame is matched to the fit's columns by name. `weights` are the new rows' precisions;
        by default a new row has the training rows' average noise variance. The result's `summary`
        has each row's distance from the training data, and names the far ones.
        """
        X, weights, labels = new_rows(X_new, weights, self._columns, self._observations.codes)
        return self._predict(X.copy(IN_PARTS), noise, weights, labels)

    def contrast(self, L: "ArrayLike | Mapping[str, float] | pd.DataFrame") -> Marginal:
        """The distribution of Lβ.

        L is {name: weight} or a vector for one contrast, or a matrix with a row for each. Plain
        arrays follow the order of `names`; pandas objects are matched by name.
        """
        L = labelled(L)
        matrix, index = self._in_order(L, "L"), getattr(L, "index", None)
        rows = np.array(matrix, ndmin=2)
        labels = index if hasattr(L, "columns") and index is not None else range(len(rows))
        return self._contrasts(rows, labels, single=matrix.ndim == 1)

    def __repr__(self) -> str:
        return self._report(self.summary(), 0.95)

    @property
    def _title(self) -> str:
        size = size_text(self._observations, self._columns)
        return printable(f"Posterior for {self.response or 'y'}: {size}")

    @property
    def _model_lines(self) -> list[str]:
        return model_lines(self._columns, self.shrunk, self.reference_levels, self._prior_text)

    def _report(self, table: "pd.DataFrame", level: float, further: Sequence[str] = ()) -> str:
        """One screen. `table` is the summary at this level, and `further` lines go above it."""
        return joined_sections(
            [self._title, *self._model_lines],
            *self._hyperparameter_sections(level),
            further,
            *coefficient_sections(table, self.shrunk),
            note_lines(self.notes),
        )

    def _hyperparameter_sections(self, level: float) -> list[list[str]]:
        return [hyperparameter_lines(self.hyperparameters(level), level)]

    def _record(self, table: "pd.DataFrame", level: float) -> dict[str, Any]:
        """Everything in the report and every coefficient, ready for JSON."""
        references = {name: str(first) for name, first in self.reference_levels.items()}
        return {
            "response": self.response,
            "rows": self.rows,
            "prior": self._prior_text,
            "level": level,
            **self._hyperparameter_fields(level),
            "reference_levels": references,
            "coef": json_rows(table.rename_axis("name").assign(shrunk=self.shrunk)),
            "notes": self.notes,
        }

    def _hyperparameter_fields(self, level: float) -> dict[str, Any]:
        rows = json_rows(self.hyperparameters(level).rename_axis("name"))
        return {row.pop("name"): row for row in rows}

    @property
    @abstractmethod
    def _pinned(self) -> Mask:
        """The coefficients of constant columns, which are fixed at 0."""

    @property
    @abstractmethod
    def _prior_text(self) -> str: ...

    @property
    @abstractmethod
    def _column_sds(self) -> Array:
        """Each coefficient's column's sd (root mean square without an intercept), or else 1."""

    @abstractmethod
    def _contrasts(self, L: Array, labels: Sequence[Any], single: bool) -> Marginal:
        """Lβ. L may be overwritten."""

    @abstractmethod
    def _predictions(
        self, X: Source, subject: str, labels: Sequence[Any], noise: Array | None
    ) -> Predicted:
        """Hβ, plus noise with these multiples of σ² as its variance. X may be kept."""

    def _predict(
        self, X: Source, noise: bool, weights: Array | None, labels: Sequence[Any]
    ) -> Predicted:
        if not noise:
            return self._predictions(X, "regression mean", labels, None)
        usual = self._observations.mean_inverse_weight
        variances = np.full(len(X), usual) if weights is None else 1 / weights
        return self._predictions(X, "new observation", labels, variances)

    def _in_order(self, values: Any, argument: str) -> Array:
        """A number for each coefficient, or rows of them, from an array or by name."""
        names = self._columns.names
        if hasattr(values, "keys"):
            keys = list(values.keys())
            positions = locate(column_keys(keys, argument), names, argument)
            weights = numbers([values[key] for key in keys], argument).T
            matrix = np.zeros((*weights.shape[:-1], len(names)))
            np.add.at(matrix.T, positions, weights.T)
        else:
            matrix = numbers(values, argument)
        if matrix.ndim not in (1, 2) or matrix.shape[-1] != len(names):
            raise ValueError(
                f"{argument} has shape {matrix.shape}, but needs {counted(len(names), 'number')}: "
                f"{listing(names)}. Give one for each, or a dict by name."
            )
        if not np.isfinite(matrix).all():
            raise ValueError(
                f"{argument} has missing or infinite values; use 0 to leave a name out."
            )
        return matrix


AnyResult = Result[MarginalVector, Predictions]
