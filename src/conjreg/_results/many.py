"""Many responses on one design: one factorisation, and a posterior of τ for each."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, islice
from os import PathLike
from typing import Any

import numpy as np

from .._base import BoundaryWarning, NoRowsError, counted, in_terms, listing, suggestion, warn
from .._inference import ManyPosteriors, extended, specified_and_reduced
from .._inputs import DEFAULT_PRIOR, Codes, Prior, labelled, more_data, new_rows
from .._linalg import Array
from .._linalg.sources import Source
from .._reduction import Training, rows_at_hand
from .fit import intake
from .loo import Loo
from .posterior import Posterior
from .predictions import ExactPredictions
from .report import joined_sections, note_lines, size_text, text_table
from .result import IN_PARTS
from .saved import SavedModel, write_model
from .side_by_side import SideBySide

_MOST_RESPONSES = 25  # in the printed overview


def fit_many(
    X: Any,
    Y: Any,
    prior: Prior = DEFAULT_PRIOR,
    intercept: bool = True,
    weights: Any = None,
    *,
    na: Codes = None,
) -> "Posteriors":
    """A separate regression of each column of Y on X, at little more than the cost of one.

    Each has its own τ and σ, and equals what `fit` gives. The arguments are as for `fit`; Y is an
    array or a frame, with a row for each sample. Groups, and factors that are chosen or have
    their own τ, still need a search for each response.

    >>> X = [[1.0], [2.0], [3.0], [4.0]]
    >>> many = fit_many(X, [[1.1, 4.0], [1.9, 3.1], [3.2, 1.9], [3.8, 1.2]])
    >>> many.responses, many.coef_mean.shape
    (['y0', 'y1'], (2, 2))
    """
    return fit_many_data(intake(X, Y, weights, prior, intercept, several=True, na=na), prior)


def fit_many_data(training: Training, prior: Prior) -> "Posteriors":
    spec, problems = specified_and_reduced(training, prior)
    return _warned(ManyPosteriors(spec, problems, training.responses, rows_at_hand(training)))


def _warned(many: ManyPosteriors) -> "Posteriors":
    if many.at_boundary.any():
        names = listing(compress(many.responses, many.at_boundary))
        warn(
            BoundaryWarning(
                f"The evidence is highest at a tau of 0 or infinity for {names}. That overstates "
                "what the data show; the default prior, which integrates tau out, does not."
            )
        )
    return Posteriors(many)


class Posteriors:
    """The result of `fit_many`. Index it by position or name for a response's `Posterior`."""

    def __init__(self, many: ManyPosteriors) -> None:
        self._many, self._responses, self._columns = many, many.responses, many.spec.columns
        self._observations = many.spec.observations

    @property
    def prior(self) -> Prior:
        return self._many.spec.prior.given

    @property
    def responses(self) -> list[str]:
        """The names of Y's columns; y0, y1 and so on for an array."""
        return list(self._responses)

    @property
    def names(self) -> list[str]:
        """The coefficients, as in `Posterior.names`."""
        return list(self._columns.names)

    @property
    def rows(self) -> int:
        return self._observations.used

    @property
    def coef_mean(self) -> Array:
        """The posterior means: a row for each response, and a column for each of `names`."""
        if self._many.lacks_means:
            return np.array([post.coef.mean() for post in self])
        return self._many.coef_mean

    def __len__(self) -> int:
        return len(self._responses)

    def __contains__(self, name: object) -> bool:
        return name in self._responses

    def __iter__(self) -> Iterator[Posterior]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: int | str) -> Posterior:
        if not isinstance(key, str):
            if not -len(self) <= (i := operator.index(key)) < len(self):
                raise IndexError(
                    f"There is no response {i}, only {len(self):,}; positions start at 0."
                )
            i %= len(self)
        elif key in self._responses:
            i = self._responses.index(key)
        else:
            raise ValueError(f"There is no response {key!r}. {suggestion(key, self._responses)}")
        return Posterior(self._many[i])

    def predict(self, X_new: Any, noise: bool = True, weights: Any = None) -> SideBySide:
        """As `Posterior.predict`, with a row for each new row and a column for each response.

        Its `mean` is one matrix product; the other methods take the responses in turn.
        """
        X, weights, labels = new_rows(X_new, weights, self._columns, self._observations.codes)
        first = int(self._columns.intercept)
        mean, many = None, self._many
        if not many.lacks_means:
            mean = X.times(many.coef_mean[:, first:].T, many.problems.first.origin[first:])
            mean += many.level * first
        weights = None if weights is None else weights.copy()
        column = partial(self._predict_one, X.copy(IN_PARTS), noise, weights, labels)
        return SideBySide(self._responses, column, (len(X), len(self)), mean)

    def update(
        self, X_more: Any, Y_more: Any, weights: Any = None, *, na: Codes = None
    ) -> "Posteriors":
        """As `Posterior.update`. A frame of responses is matched by name."""
        Y_more, na = labelled(Y_more), self._observations.codes.plus(na)
        try:
            data = more_data(
                X_more, Y_more, weights, self._columns, several=True, na=na, prior=self.prior
            )
        except NoRowsError:
            return self
        given, named = data.responses, hasattr(Y_more, "columns") or hasattr(Y_more, "keys")
        if named and set(given) == set(self._responses):
            place = {name: j for j, name in enumerate(given)}
            order = [place[name] for name in self._responses]
            seen = data.observations.of_responses(order)
            data = replace(data, y=data.y[:, order], observations=seen)
        elif len(given) != len(self) or (named and not all(map(str.isdecimal, given))):
            raise ValueError(
                f"The fit has the {counted(len(self), 'response')} {listing(self._responses)}, but "
                f"Y_more has {listing(given)}. Give the same ones."
            )
        old = self._many
        spec, problems, at_hand = extended(old.spec, old.problems, data)
        return _warned(ManyPosteriors(spec, problems, old.responses, at_hand, merged=old.merged))

    def save(self, path: str | PathLike[str]) -> None:
        """As `Posterior.save`."""
        many = self._many
        write_model(
            SavedModel(many.spec, many.problems, self.responses, many.learned, many.merged), path
        )

    def __repr__(self) -> str:
        return self._report(0.95)

    def _predict_one(
        self, X: Source, noise: bool, weights: Array | None, labels: Sequence[Any], i: int
    ) -> ExactPredictions:
        return self[i]._predict(X, noise, weights, labels)

    def _centre(self) -> Array:
        """`coef_mean` or, where the data are so few that some means do not exist, medians."""
        if self._many.lacks_means:
            return np.array([post.coef._centre()[0] for post in self])
        return self._many.coef_mean

    def _report(self, level: float, left_out: Callable[[int], Loo | None] = lambda _: None) -> str:
        """A line for each of the first responses, and the notes that they all have."""
        import pandas as pd

        shown, rows, notes = list(islice(self, _MOST_RESPONSES)), [], []
        for i, post in enumerate(shown):
            table, result = post.hyperparameters(level), left_out(i)
            main = "explained_share" if "explained_share" in table.index else "sigma"
            row = dict(
                zip([main.removesuffix("_share"), "lower", "upper"], table.loc[main], strict=True)
            )
            row["sigma"] = table.loc["sigma", "median"]
            row |= {"factors": len(post.factors.names)} if post.factors else {}
            row |= {"log BF": post.log_bayes_factor}
            rows.append(
                row | ({"LOO RMSE": result.rmse, "LOO R2": result.r_squared} if result else {})
            )
            notes.append(post.notes + (result.notes if result else []))
        shared = [note for note in notes[0] if all(note in each for each in notes)]
        if any(len(each) > len(shared) for each in notes):
            remedy = in_terms("index the result by a name", "save the model, and use show --y")
            shared.append(f"Some responses have notes of their own. To see them, {remedy}.")
        size = size_text(shown[0]._observations, self._columns)
        part = f": first {len(shown)} of {len(self):,}" if len(shown) < len(self) else ""
        table = pd.DataFrame(rows, [post.response for post in shown]).dropna(axis=1, how="all")
        return joined_sections(
            [f"Posteriors for {counted(len(self), 'response')}: {size}", *shown[0]._model_lines],
            text_table(f"Medians, {100 * level:g}%{part}", table),
            note_lines(shared),
        )
