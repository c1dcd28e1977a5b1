"""The rows that a fit can still look at, which are all of them only for a fit in memory."""

from dataclasses import dataclass, replace

from .._inputs import Data, Observations
from .sufficient import Training


@dataclass(frozen=True)
class RowsAtHand:
    """Some or all of a fit's rows.

    If they are not all, they are either those that an update added, or the first few of data that
    were read in parts.
    """

    data: Data
    total: Observations  # describes all of the fit's rows
    are_added: bool = False  # whether an update added them

    @property
    def are_all(self) -> bool:
        return len(self.data.y) == self.total.used

    def of_response(self, i: int) -> "RowsAtHand":
        return replace(self, data=replace(self.data, y=self.data.y[:, i]))


def rows_at_hand(training: Training) -> RowsAtHand:
    rows = training if isinstance(training, Data) else training.first_rows
    return RowsAtHand(rows, training.observations)
