"""The names of a frame's columns, and matching those of new rows to a fit's."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from ..._base import in_terms, listing, repeats
from .series import shortest_spelling


def column_names(frame: pd.DataFrame) -> list[str]:
    """The frame's column names, as text."""
    labels = frame.columns.tolist()
    is_text = isinstance(frame.columns.dtype, pd.StringDtype) and not frame.columns.hasnans
    return labels if is_text else list(map(str, labels))


def matched(frame: pd.DataFrame, wanted: list[str]) -> pd.DataFrame:
    """The wanted columns of the frame, in that order."""
    labels = column_names(frame)
    if labels == wanted:
        return frame
    return frame.iloc[:, positions_of(wanted, labels)]


def positions_of(wanted: list[str], labels: list[str]) -> list[int]:
    """Where each of a fit's columns is among those of new rows."""
    where = {label: j for j, label in enumerate(labels)}
    needed = set(wanted)
    if not needed <= where.keys():  # A spreadsheet may have respelt the names that are numbers.
        ours, theirs = _by_shortest_spelling(wanted), _by_shortest_spelling(labels)
        where |= {name: where[theirs[key]] for key, name in ours.items() if key in theirs}
    if absent := [label for label in wanted if label not in where]:
        raise ValueError(
            f"{in_terms('X_new', 'The file')} lacks the column {listing(absent)}. It needs every "
            "column of the fit, by name."
        )
    refuse_repeats(label for label in labels if label in needed)
    return [where[label] for label in wanted]


def _by_shortest_spelling(names: list[str]) -> dict[str, str]:
    """Each name under its shortest spelling, unless it shares that, as 1.1 and 1.10 do."""
    keys = list(map(shortest_spelling, names))
    counts = Counter(keys)
    return {key: name for key, name in zip(keys, names, strict=True) if counts[key] == 1}


def refuse_repeats(names: Iterable[str]) -> None:
    if repeated := repeats(names):
        remedy = "Rename or drop the repeats."
        if "intercept" in repeated:
            without = in_terms("pass intercept=False", "give --no-intercept")
            remedy = f"fit adds the intercept itself: drop that column or {without}."
        raise ValueError(f"Column names must be unique, but {listing(repeated)} repeats. {remedy}")
