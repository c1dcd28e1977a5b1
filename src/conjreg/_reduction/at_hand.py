"""The rows that a fit can still look at, which are all of them only for a fit in memory."""

from dataclasses import dataclass, replace

from .._inputs import Data, Observations
from .sufficient import Training


@dataclass(frozen=True)
class RowsAtHand:
    data: Data
    total: Observations  # of all the rows of the fit
    are_added: bool = False  # by an update. Otherwise, if they are not all, they are the first few

    @property
    def are_all(self) -> bool:
        return len(self.data.y) == self.total.used

    def of_response(self, i: int) -> "RowsAtHand":
        return replace(self, data=replace(self.data, y=self.data.y[:, i]))


def rows_at_hand(training: Training) -> RowsAtHand:
    rows = training if isinstance(training, Data) else training.first_rows
    return RowsAtHand(rows, training.observations)
