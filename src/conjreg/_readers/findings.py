"""What can be judged only once every row has been seen.

A whole file gives one `Findings`. Each part of a long file gives its own, and they add up.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._base import listing, log, option
from .._inputs.frames import EDGE_ROWS, summary_labels
from .cells import ANY_CASE_MISSING, TRUTH, as_number, level_key, levels_in, text_columns

# `fit` finds a sample that is the sum or mean of the others, whatever its label. Labels are checked
# here as well, because `fit` misses such a sample once others have been dropped, and never sees
# other statistics, or a variable that is a total. These are the labels of such a variable.
TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
_MOST_LEVELS = 1000  # a column with more is not a factor
_ROWS_GLANCED_AT = 20  # these show that most columns hold more than zeros and ones
_LIKE_GAPS = {*ANY_CASE_MISSING, ".", "?", "n.a."}


class _Row(NamedTuple):
    position: int  # among the rows, counting from 0
    number: int  # the number of its line in the file
    label: str


@dataclass(frozen=True)
class Summaries:
    """The rows that are labelled as a statistic of the others."""

    rows: int = 0  # how many rows have been seen, whatever their labels
    suspects: Sequence[_Row] = ()  # the first row with each such label
    counts: Counter[str] = field(default_factory=Counter)  # how many rows have each such label

    @classmethod
    def of(
        cls, table: pd.DataFrame, columns: Collection[str], only: Collection[str] | None = None
    ) -> "Summaries":
        """Look in `columns` for the name of any statistic, or `only` for these lower-case ones."""
        suspects = []
        counts = Counter[str]()
        for name in table.columns.intersection(list(columns)):
            labels = table[name]
            wanted = summary_labels(labels, table)
            if only is not None:
                wanted = [label for label in wanted if label.lower().rstrip(" :") in only]
            for i in np.flatnonzero(labels.isin(wanted)).tolist():
                label = labels.iloc[i]
                if not counts[label]:
                    suspects.append(_Row(i, labels.index[i], label))
                counts[label] += 1
        return cls(len(table), suspects, counts)

    def __add__(self, later: "Summaries") -> "Summaries":
        new = [
            row._replace(position=self.rows + row.position)
            for row in later.suspects
            if row.label not in self.counts
        ]
        return Summaries(self.rows + later.rows, [*self.suspects, *new], self.counts + later.counts)

    def refuse(self, place: str = "Line") -> None:
        """Refuse such a row near the top or the bottom, unless its label recurs as levels do."""
        for row in self.suspects:
            at_edge = not EDGE_ROWS <= row.position < self.rows - EDGE_ROWS
            if at_edge and self.counts[row.label] == 1:
                raise ValueError(
                    f"{place} {row.number} is labelled {row.label!r}, and so is not data. Remove "
                    "it or, if it is data, give it another label."
                )


@dataclass(frozen=True)
class Findings:
    """What has been noticed in the rows so far, to be reported once all have been seen."""

    comments: Sequence[int] = ()  # the numbers of the lines that were skipped as comments
    summaries: Summaries = field(default_factory=Summaries)
    levels: Mapping[str, frozenset[str]] = field(default_factory=dict)  # each text column's words
    truths: Mapping[str, str] = field(default_factory=dict)  # where a column first has TRUE
    measured: frozenset[str] = frozenset()  # the columns with numbers other than 0 and 1

    def with_levels(self, table: pd.DataFrame) -> "Findings":
        """Note the words of each text column that has few enough to be a factor."""
        levels = {name: frozenset(levels_in(table[name])) for name in text_columns(table)}
        return replace(self, levels={n: s for n, s in levels.items() if len(s) <= _MOST_LEVELS})

    def with_truths(self, cells: pd.DataFrame, values: pd.DataFrame) -> "Findings":
        """Note the columns whose `cells` have TRUE or FALSE, and those with other numbers.

        A part reads TRUE as 1, not knowing whether another part has measurements in that column.
        """
        numbers = values.select_dtypes(["number", "bool"])
        truths: dict[str, str] = {}
        for name in numbers.columns.difference(cells.select_dtypes("number").columns):
            words = cells[name].dropna().drop_duplicates()
            is_truth = words.astype(str).str.strip().str.lower().isin(TRUTH)
            for line, word in words[is_truth].items():
                truths.setdefault(name, f"row {line} has {str(word).upper()!r}")
        undecided = numbers.loc[:, _are_binary(numbers.head(_ROWS_GLANCED_AT))]
        binary = undecided.columns[_are_binary(undecided)]
        return replace(self, truths=truths, measured=frozenset(numbers.columns.difference(binary)))

    def __add__(self, later: "Findings") -> "Findings":
        levels = dict(self.levels)
        for name, seen in later.levels.items():
            known = levels.get(name, frozenset())
            if len(known) <= _MOST_LEVELS:
                levels[name] = known | seen
        return Findings(
            comments=[*self.comments, *later.comments],
            summaries=self.summaries + later.summaries,
            levels=levels,
            truths={**later.truths, **self.truths},  # the earlier place is kept
            measured=self.measured | later.measured,
        )

    def report(self) -> None:
        """Raise an error for what cannot be data, and warn of what may have been misread."""
        self.summaries.refuse()
        for name, place in self.truths.items():
            if name in self.measured:
                raise ValueError(f"Column {name!r} holds measurements, but {place}. Correct that.")
        for name, levels in self.levels.items():
            _report_levels(name, sorted(levels))
        if self.comments:
            log.warning(f"skipped, as comments: line {listing(self.comments)}.")


def _are_binary(numbers: pd.DataFrame) -> Any:
    return ((numbers == 0) | (numbers == 1) | numbers.isna()).all().to_numpy()


def _report_levels(name: str, levels: list[str]) -> None:
    """Report two spellings of one level, and levels that look like missing values."""
    by_key: dict[str, str] = {}
    by_number: dict[float, str] = {}
    for level in levels:
        other = by_key.setdefault(level_key(level), level)
        # This happens only in a long file, whose first rows had neither spelling to pass on.
        if other != level:
            raise ValueError(f"Column {name!r} has both {other!r} and {level!r}. Spell them alike.")
        number = as_number(level)
        if number is None:
            continue
        other = by_number.setdefault(number, level)
        if other != level:
            log.warning(f"in column {name!r}, {other!r} and {level!r} are read as two levels.")
    if gaps := [level for level in levels if level.casefold() in _LIKE_GAPS]:
        log.warning(
            f"in column {name!r}, {listing(gaps)} is read as a word. If it stands for a missing "
            f"value, give it to {option('na')}."
        )
