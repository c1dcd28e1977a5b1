"""`Posteriors`, the result of `fit_many`: the public face of `PatternPosteriors`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._base import BoundaryWarning, NoRowsError, Reported, Section, listing, suggestion, warn
from .._inference import Moderation, Part, PatternPosteriors, naming_pattern
from .._inputs import (
    Factors,
    GPrior,
    NormalGamma,
    Reference,
    Shrinkage,
    as_annotated,
    in_memory,
    new_rows,
)
from .._linalg import Array
from .._linalg.sources import Source
from .many_predictions import ManyPredictions
from .many_report import overview
from .many_table import checked_contrast, ranked_table, weights_by_name
from .many_update import updated_many
from .posterior import Posterior
from .predictions import ExactPredictions
from .result import IN_PARTS
from .saved import write_model
from .saved_format import SavedModel, SavedPatterns

if TYPE_CHECKING:
    import pandas as pd

_NewRows = tuple[Source, Array | None, Sequence[Any]]  # X, its weights and its labels


def warned(many: PatternPosteriors) -> Posteriors:
    """Wrap the posteriors, after a warning if any response's τ is at 0 or infinity."""
    if many.at_boundary.any():
        names = listing(compress(many.responses, many.at_boundary))
        warn(
            BoundaryWarning(
                f"The evidence is highest at a tau of 0 or infinity for {names}. That overstates "
                "what the data show; the default prior, which integrates tau out, does not."
            )
        )
    return Posteriors(many)


class Posteriors(Reported):
    """The result of `fit_many`. Print it for an overview.

    Index it by position or name, or loop over it, for each response's `Posterior`.

    Examples
    --------
    >>> import conjreg as cr
    >>> Y = [[1.1, 4.0], [1.9, 3.1], [3.2, 1.9], [3.8, 1.2]]
    >>> many = cr.fit_many([[1.0], [2.0], [3.0], [4.0]], Y)
    >>> len(many), many["y1"].response
    (2, 'y1')
    """

    def __init__(self, many: PatternPosteriors) -> None:
        self._many = many
        self._responses = many.responses
        self._columns = many.spec.columns
        self._observations = many.spec.observations

    @property
    def prior(self) -> Shrinkage | Factors | GPrior | NormalGamma | Reference:
        """The prior that was given to `fit_many`."""
        return self._many.spec.prior.given

    @property
    def moderation(self) -> Moderation | None:
        """The `noise_df` and `noise_variance` that `moderate=True` learned, or else None."""
        return self._many.moderation

    @property
    def responses(self) -> list[str]:
        """The names of Y's columns; y0, y1 and so on for an array."""
        return list(self._responses)

    @property
    def names(self) -> list[str]:
        """The coefficients, as in `Posterior.names`."""
        return list(self._many.names)

    @property
    def rows(self) -> int:
        """The number of rows used: those with a positive weight, and any response."""
        return self._observations.used

    @property
    def coef_mean(self) -> NDArray[np.float64]:
        """The posterior means: a row for each response, and a column for each of `names`.

        One is NaN if the response is missing in all the rows of its level, or of the reference.
        """
        return self._coefficients(lambda post: post.coef.mean())

    def __len__(self) -> int:
        return len(self._responses)

    def __contains__(self, name: object) -> bool:
        return name in self._responses

    def __iter__(self) -> Iterator[Posterior]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: int | str) -> Posterior:
        if isinstance(key, str):
            if key not in self._responses:
                hint = suggestion(key, self._responses)
                raise ValueError(f"There is no response {key!r}. {hint}")
            return Posterior(self._many[self._responses.index(key)])
        i = operator.index(key)
        if not -len(self) <= i < len(self):
            raise IndexError(f"There is no response {i}, only {len(self):,}; positions start at 0.")
        return Posterior(self._many[i % len(self)])

    def summary(self, name: str | Mapping[str, float], level: float = 0.95) -> pd.DataFrame:
        """Tabulate one coefficient or contrast for all of the responses, the clearest first.

        Parameters
        ----------
        name : str or dict
            One of `names`, or {name: weight} for a contrast.
        level : float, default 0.95
            The probability inside each equal-tailed interval.

        Returns
        -------
        pandas.DataFrame
            A row for each response, with the columns of `Posterior.summary`. Under `Reference`
            it also has the t test's two-sided `p`, and Benjamini and Hochberg's `q`. An effect
            that is exactly 0, as in a constant response, has no `prob_positive`, `p` or `q`.
            A response's row is NaN if it is missing in all the rows of a level that is compared.

        Examples
        --------
        >>> import conjreg as cr
        >>> Y = [[1.1, 4.0], [1.9, 3.1], [3.2, 1.9], [3.8, 1.2]]
        >>> many = cr.fit_many([[1.0], [2.0], [3.0], [4.0]], Y, cr.Reference())
        >>> many.summary("x0")["p"].round(3).to_dict()
        {'y1': 0.005, 'y0': 0.009}
        """
        weights = weights_by_name(name, self._columns)
        return ranked_table(self._many, checked_contrast(weights, self._many.names), level)

    def predict(self, X_new: Any, noise: bool = True, weights: Any = None) -> ManyPredictions:
        """Find the distribution of every response at new rows.

        Parameters
        ----------
        X_new, noise, weights
            As for `Posterior.predict`.

        Returns
        -------
        ManyPredictions
            Its `mean` is one matrix product; its other methods take the responses in turn.

        Examples
        --------
        >>> import conjreg as cr
        >>> Y = [[1.1, 4.0], [1.9, 3.1], [3.2, 1.9], [3.8, 1.2]]
        >>> many = cr.fit_many([[1.0], [2.0], [3.0], [4.0]], Y)
        >>> many.predict([[2.5], [5.0], [6.0]]).mean().shape
        (3, 2)
        """
        many = self._many
        X_new, weights = in_memory(as_annotated(X_new, self._columns), weights)
        means = []
        rows_of: dict[int, _NewRows] = {}
        for members, part in zip(many.members, many.parts, strict=True):
            with naming_pattern(many.responses, members):
                X, own, labels = new_rows(
                    X_new, weights, part.spec.columns, self._observations.codes
                )
            if not many.lacks_means:
                means.append(part.predictive_means(X).T)
            rows = X.copy(IN_PARTS), None if own is None else own.copy(), labels
            rows_of |= dict.fromkeys(members.tolist(), rows)
        mean = None if many.lacks_means else many.gathered(means).T
        column = partial(self._predict_one, rows_of, noise)
        return ManyPredictions(self._responses, column, (len(X), len(self)), mean)

    def update(
        self,
        X_more: Any,
        Y_more: Any,
        weights: Any = None,
        *,
        missing: str | None = None,
        na: Any = None,
    ) -> Posteriors:
        """Add rows, with the result of one `fit_many` to all of them.

        A moderated fit learns its noise prior again.

        Parameters
        ----------
        X_more, weights, missing, na
            As for `Posterior.update`.
        Y_more : array_like or data frame, shape (m, responses)
            The further rows' responses. A frame is matched by name.

        Returns
        -------
        Posteriors
            The new posteriors. These are left as they were.

        Examples
        --------
        >>> import conjreg as cr
        >>> Y = [[1.1, 4.0], [1.9, 3.1], [3.2, 1.9], [3.8, 1.2]]
        >>> many = cr.fit_many([[1.0], [2.0], [3.0], [4.0]], Y)
        >>> many.update([[5.0]], [[5.1, 0.2]]).rows
        5
        """
        try:
            return warned(updated_many(self._many, X_more, Y_more, weights, missing, na))
        except NoRowsError:
            return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write all of the responses to one file, as `Posterior.save` does.

        Parameters
        ----------
        path : str or path-like
            The file, which `load` reads.
        """
        many = self._many
        models = [
            SavedModel(
                spec=pattern.spec,
                problems=pattern.problems,
                responses=[many.responses[j] for j in pattern.members.tolist()],
                learned=pattern.learned or [None] * len(pattern.members),
                merged=pattern.merged or [0] * len(pattern.members),
                moderated=many.moderation is not None,
            )
            for pattern in many.patterns()
        ]
        is_one = len(models) == 1
        write_model(models[0] if is_one else SavedPatterns(many.spec, many.responses, models), path)

    def _sections(self) -> list[Section]:
        return overview(self._many, 0.95, left_out=lambda _: None)

    def _predict_one(
        self, rows_of: Mapping[int, _NewRows], noise: bool, i: int
    ) -> ExactPredictions:
        X, weights, labels = rows_of[i]
        return self[i]._predict(X, noise, weights, labels)

    def _centre(self) -> Array:
        """`coef_mean` or, where the data are so few that some means do not exist, medians."""
        return self._coefficients(lambda post: post.coef._centre()[0])

    def _coefficients(self, one_by_one: Callable[[Posterior], Any]) -> Array:
        """The batches' means or, where some may not exist, what `one_by_one` gives."""

        def of_part(part: Part) -> Array:
            if not part.lacks_means:
                return part.coef_mean
            return np.array([one_by_one(Posterior(part[i])) for i in range(len(part.responses))])

        return self._many.by_name([of_part(part) for part in self._many.parts])
