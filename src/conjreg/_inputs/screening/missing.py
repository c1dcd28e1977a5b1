"""Refusing undeclared codes for missing values in y, in a kept column, or in the matrix.

One shrunk column is never judged alone: among thousands, some would have such a value by chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..._base import counted, in_terms
from ..._linalg import Index
from ..._linalg.sources import ALL, Source
from .codes import Tally, column_ends, is_code
from .places import Describer, place

_CROWD = 1000  # Among so many columns, one will end at a code by chance.


@dataclass(frozen=True)
class Tallies:
    """The tallies of some rows: one for each column judged alone, and one for all the others."""

    alone: dict[str, Tally] = field(default_factory=dict)  # by each column's description
    matrix: Tally = field(default_factory=Tally)

    def __add__(self, later: "Tallies") -> "Tallies":
        alone = dict(self.alone)
        for name, tally in later.alone.items():
            alone[name] = alone[name] + tally if name in alone else tally
        return Tallies(alone, self.matrix + later.matrix)

    def refuse_codes(self) -> None:
        for tally in self.alone.values():
            code = tally.code_apart()
            if code is not None:
                raise _undeclared(code, tally, "its other values")
        code = self.matrix.code_among_dosages() or self.matrix.code_apart()
        if code is not None:
            raise _undeclared(code, self.matrix, "the matrix's other values")


def _undeclared(code: float, tally: Tally, others: str) -> ValueError:
    column, row = tally.first[code]
    shown = f"{code:.10g}"
    missing = in_terms(
        f"fill in or drop those rows (na=[{shown}] treats it as NaN)",
        f"give --na {shown}, with --drop-missing to leave out those rows",
    )
    return ValueError(
        f"{column} has {shown} in row {row!r}. That is a common code for a missing value, and it "
        f"stands apart from {others} ({tally.low:g} to {tally.high:g}); it occurs "
        f"{counted(tally.counts[code], 'time')}. If it is missing, {missing}. If it is a real "
        f"value, give {in_terms('na=()', '--na none')}."
    )


def column_tallies(
    X: Source, columns: Index, rows: Sequence[Any], describe: Describer, step: int, is_part: bool
) -> dict[str, Tally]:
    """A tally for each of these columns that needs one, by the column's description.

    One row in `step` is sampled, and a column is read in full only if its least or greatest value
    there is a code. Any other has no code that stands apart, so its sample is tallied only if it
    will be added to other parts of the rows.

    Among a thousand genes, one will have a lone 9 or -1 by chance. So in such a crowd, a code that
    lies within the range of all the columns' other values is taken to be real.
    """
    if not len(columns):
        return {}
    sample = X.floats(slice(None, None, step), ALL if len(columns) == X.shape[1] else columns)
    ends = column_ends(sample)
    is_suspect = is_code(ends)
    if not (is_part or is_suspect.any()):
        return {}
    if len(columns) >= _CROWD:
        is_suspect &= Tally.of(ends.ravel()).is_outside(ends)
    ends_at_code = is_suspect.any(axis=0)
    tallies = {}
    for k in np.flatnonzero(ends_at_code | is_part).tolist():
        j = int(columns[k])
        values = X.floats(ALL, slice(j, j + 1))[:, 0] if ends_at_code[k] else sample[:, k]
        tallies[describe(j)] = Tally.of(values, partial(place, describe(j), rows))
    return tallies
