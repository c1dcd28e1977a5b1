"""Many responses on one design: one factorisation, and a posterior of τ for each."""

import operator
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from os import PathLike
from typing import Any

import numpy as np

from .._base.wording import NoRowsError, counted, listing, suggestion
from .._inference.guarded import solve_guarded, ties_in
from .._inference.infer import solve
from .._inference.many import stacked
from .._inference.posterior import Solution
from .._inference.tau_rules import Model
from .._inference.update import extended
from .._inputs.data import Data
from .._inputs.intake import Codes, more_data, new_rows, training_data
from .._inputs.labelled import labelled
from .._inputs.priors import DEFAULT_PRIOR, Prior
from .._linalg.products import Array, product
from .._reduction.problem import Reductions
from .._reduction.replicates import Ties
from .fit import reduced
from .notes import boundary_note
from .posterior import Posterior
from .report import report_many
from .result import IN_PARTS
from .side_by_side import SideBySide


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
    data = training_data(X, Y, weights, prior, intercept, several=True, every_row=False, na=na)
    return fit_many_data(data, prior)


def fit_many_data(data: Data, prior: Prior) -> "Posteriors":
    model = Model(prior, data.columns, data.with_whole_values(prior).observations)
    return Posteriors(reduced(data, prior), model, data.responses, data)


class Posteriors:
    """The result of `fit_many`. Index it by position or name for a response's `Posterior`."""

    def __init__(
        self,
        reductions: Reductions,
        model: Model,
        responses: Sequence[str],
        data: Data | None = None,
        learned: Sequence[Array | None] | None = None,
        merged: Sequence[int] | None = None,
    ) -> None:
        self._reductions, self._model, self._responses = reductions, model, responses
        self._columns = model.columns
        self._learned = list(learned or [None] * len(reductions))
        self._merged = list(merged or [0] * len(reductions))  # each response's `Model.merged`
        self._stack = stacked(model, reductions, data)
        self._lacks_means = False  # whether any tails are too heavy for a mean; `_means` finds out
        self._coef_mean, self._level = self._means(data)
        self._coef_mean.flags.writeable = False

    @property
    def prior(self) -> Prior:
        return self._model.prior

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
        return self._model.observations.used

    @property
    def coef_mean(self) -> Array:
        """The posterior means: a row for each response, and a column for each of `names`."""
        if self._lacks_means:
            return np.array([post.coef.mean() for post in self])
        return self._coef_mean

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
        observations = self._model.observations.of_responses([i])
        observations = observations._replace(response=self._responses[i])
        return Posterior(self._solve(i), replace(self._model_of(i), observations=observations))

    def predict(self, X_new: Any, noise: bool = True, weights: Any = None) -> SideBySide:
        """As `Posterior.predict`, with a row for each new row and a column for each response.

        Its `mean` is one matrix product; the other methods take the responses in turn.
        """
        X, weights, labels = new_rows(X_new, weights, self._columns, self._model.observations.codes)
        first = int(self._columns.intercept)
        mean = X.times(self._coef_mean[:, first:].T, self._reductions.first.origin[first:])
        mean += self._level * first
        arguments = X.copy(IN_PARTS), noise, None if weights is None else weights.copy(), labels
        return SideBySide(self, mean, arguments)

    def update(
        self, X_more: Any, Y_more: Any, weights: Any = None, *, na: Codes = None
    ) -> "Posteriors":
        """As `Posterior.update`. A frame of responses is matched by name."""
        Y_more, na = labelled(Y_more), self._model.observations.codes.plus(na)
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
        model, reductions = extended(self._model, self._reductions, data, weights)
        return Posteriors(reductions, model, self._responses, data, merged=self._merged)

    def save(self, path: str | PathLike[str]) -> None:
        """As `Posterior.save`."""
        from .saved import save

        save(self, path)

    def __repr__(self) -> str:
        return report_many(self, 0.95)

    def _centre(self) -> Array:
        """`coef_mean` or, where the data are so few that some means do not exist, medians."""
        if self._lacks_means:
            return np.array([post.coef._centre()[0] for post in self])
        return self._coef_mean

    def _model_of(self, i: int) -> Model:
        return replace(self._model, merged=self._merged[i])

    def _solve(self, i: int, data: Data | None = None, ties: Ties | None = None) -> Solution:
        """`data` are given the first time, and are then searched for a false exact fit."""
        stack, model, reduction = self._stack, self._model_of(i), self._reductions[i]
        spectrum = replace(stack.spectrum, scores=stack.scores[i], rss=float(stack.rss[i]))
        try:
            if data is None:
                return solve(model, reduction, None, spectrum, self._learned[i])
            own = replace(data, y=data.y[:, i])
            solution, model = solve_guarded(model, reduction, own, ties, spectrum)
        except ValueError as error:
            raise type(error)(f"For the response {self._responses[i]!r}: {error}") from None
        self._merged[i] = model.merged
        return solution

    def _means(self, data: Data | None) -> tuple[Array, Array]:
        """Each response's mean coefficients, and its mean fitted value at the origin."""
        first, responses = self._reductions.first, self._reductions.responses
        spectrum, _, _, coordinates, alone, at_limit, _ = self._stack
        coefficients = first.coefficients()
        at_origin = np.append(1.0, first.origin[1:])
        origin = first.combinations(at_origin[None].copy())
        if len(self) > spectrum.rank:  # then it is cheaper to map the directions themselves
            directions = spectrum.expand(np.eye(spectrum.rank))
            level = product(coordinates, origin.apply(directions))
            mean = product(coordinates, coefficients.apply(directions))
        else:
            gamma = spectrum.expand(coordinates)
            level, mean = origin.apply(gamma), coefficients.apply(gamma)
        mean += responses.baseline
        level = level[:, 0] + responses.level
        ties = ties_in(data, self._model, first) if data else {}
        alone[list(ties)] = True
        for i in np.flatnonzero(alone | (np.array(self._merged) > 0)).tolist():
            solution = self._solve(i, data, ties.get(i))
            self._learned[i] = solution.learned
            self._lacks_means |= solution.evidence.df <= 1 or solution.tau_limits_moment(1)
            at_limit[i] = boundary_note(solution, self.prior) is not None
            mean[i] = solution.mean(solution.reduction.coefficients())
            level[i] = solution.mean(solution.reduction.combinations(at_origin[None].copy()))[0]
        if data and at_limit.any():
            warnings.warn(
                "The evidence is highest at a tau of 0 or infinity for "
                f"{listing(compress(self._responses, at_limit))}. That overstates what the data "
                "show; the default prior, which integrates tau out, does not.",
                stacklevel=5,
            )
        return mean, level
