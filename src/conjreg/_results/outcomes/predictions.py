"""The classes and the survival times of new rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._base import Summarised, option
from ..._distributions import MarginalVector
from ..._inference.latent import Times
from ..._inputs import Observations, Outcome, numbers
from ..._linalg import Array
from ..predictions import name_far_rows

if TYPE_CHECKING:
    import pandas as pd


class ClassPredictions(Summarised):
    """The probability of the second class at each new row, from `BinaryPosterior.predict`.

    Examples
    --------
    >>> import conjreg as cr
    >>> post = cr.fit([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
    >>> post.predict([3.5]).mean().round(2)
    array([0.5])
    >>> post.predict([3.5]).summary().columns.tolist()
    ['probability', 'distance']
    """

    def __init__(
        self,
        probability: Array,
        *,
        link: MarginalVector,
        observations: Observations,
        distances: Callable[[], Array],
    ) -> None:
        """`distances` is a function, since only a table needs them."""
        self._probability, self._link, self._labels = probability, link, link._labels
        self._observations, self._distances = observations, distances

    @property
    def link(self) -> MarginalVector:
        """The posterior of each row's log odds, or probit. It is never recalibrated."""
        return self._link

    def mean(self) -> NDArray[np.float64]:
        """Give the probabilities of the second class, which are the means of y as 0 and 1.

        Returns
        -------
        numpy.ndarray, shape (m,)
            One for each new row.
        """
        return self._probability.copy()

    def summary(self) -> pd.DataFrame:
        """Tabulate the predictions. The `conjreg` logger names rows far from the training data.

        Returns
        -------
        pandas.DataFrame
            The `probability` of the second class, and the `distance`, which is about 1 at the edge
            of the training data.
        """
        import pandas as pd

        columns = {"probability": self._probability, "distance": self._distances()}
        table = pd.DataFrame(columns, index=pd.Index(self._labels, tupleize_cols=False))
        name_far_rows([table])
        return table.rename_axis(columns=self._observations.subject)


class SurvivalPredictions(Times):
    """The distribution of the time to the event at each new row, from `SurvivalPosterior.predict`.

    Its means are infinite, so use its medians.

    Examples
    --------
    >>> import conjreg as cr
    >>> days, died = [30, 45, 80, 70, 200, 260], [1, 1, 1, 0, 1, 0]
    >>> post = cr.fit([1, 2, 3, 4, 5, 6], (days, died), family="survival")
    >>> post.predict([2, 5]).summary(times=[100]).columns.tolist()
    ['median', 'lower', 'upper', 'survival_100', 'distance']
    """

    def __init__(
        self,
        log_times: MarginalVector,
        *,
        outcome: Outcome,
        observations: Observations,
        distances: Callable[[], Array],
    ) -> None:
        super().__init__(log_times)
        assert outcome.longest_time is not None
        self._longest_time = outcome.longest_time  # in the training data; a figure stops there
        self._observations, self._distances = observations, distances

    def survival(self, t: ArrayLike) -> Any:
        """Compute the probability of having had no event by the time t.

        Parameters
        ----------
        t : array_like
            One time, or a list of times at which to find every row's curve. To give each row a
            time of its own, use two dimensions, as in `[times]`: those broadcast against the rows.

        Returns
        -------
        numpy.ndarray
            For one time, a value for each row. For a list, the shape is (times, rows).
        """
        times = numbers(t, "t")
        return super().survival(times[:, None] if times.ndim == 1 else times)

    def summary(self, level: float = 0.95, times: ArrayLike = ()) -> pd.DataFrame:
        """Tabulate the predictions. The `conjreg` logger names rows far from the training data.

        Parameters
        ----------
        level : float, default 0.95
            The probability inside each equal-tailed interval.
        times : float or sequence of float, optional
            Times at which to give the probability of having had no event.

        Returns
        -------
        pandas.DataFrame
            The `median`, `lower` and `upper` of the time; a column such as `survival_365` for each
            of `times`; and the `distance`, which is about 1 at the edge of the training data.
        """
        import pandas as pd

        points = np.ravel(numbers(times, "times"))
        if not (points >= 0).all():
            raise ValueError(f"{option('times')} takes numbers of at least 0; got {times!r}.")
        lower, upper = self.interval(level)
        columns = {"median": self.median(), "lower": lower, "upper": upper}
        columns |= {f"survival_{time:.12g}": self.survival(time) for time in points}
        columns["distance"] = self._distances()
        table = pd.DataFrame(columns, index=pd.Index(self._labels, tupleize_cols=False))
        name_far_rows([table])
        return table.rename_axis(columns=f"{self._observations.subject}, {100 * level:g}%")
