"""A vector of marginal distributions, and its table."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._linalg import Array
from .distribution import Distribution, tails

if TYPE_CHECKING:
    import pandas as pd


class MarginalVector(Distribution):
    """Coefficients, contrasts or predictions. `summary` tabulates them."""

    _summarised: tuple[float, Array] | None = None  # kept, since printing and plots ask again

    def __init__(self, shape: tuple[int, ...], subject: str, labels: Sequence[Any]) -> None:
        self._shape, self._size = shape, shape[0] if shape else 1
        self._subject, self._labels = subject, labels

    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """A table of mean, sd, the interval's lower and upper ends, and prob_positive."""
        import pandas as pd

        names = ["mean", "sd", "lower", "upper", "prob_positive"]
        ends, latest = tails(level), self._summarised
        if latest is None or latest[0] != level:
            latest = self._summarised = level, self._statistics(ends)
        return pd.DataFrame(
            latest[1].copy().T,
            index=self._index(),
            columns=pd.Index(names, name=f"{self._subject}, {100 * level:g}%"),
            copy=False,
        )

    @abstractmethod
    def _statistics(self, ends: tuple[float, float]) -> Array:
        """The columns of `summary`, as rows."""

    def __repr__(self) -> str:
        return repr(self.summary())

    def _index(self) -> Any:
        import pandas as pd

        labels = self._labels
        if isinstance(labels, pd.Index | range):
            return pd.Index(labels) if isinstance(labels, range) else labels
        return pd.Index(list(labels), tupleize_cols=False)
