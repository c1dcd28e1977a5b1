"""A file with a square matrix, such as a pedigree's relationships, labelled on both sides."""

from pathlib import Path

import numpy as np
import pandas as pd

from .._base import counted, require_values
from .._linalg import Array
from .cells import as_number
from .header import Line, find_header, is_filled
from .lines import naming, table_lines

_LAYOUT = "Give a square table, with the levels in both its first line and its first column."


def read_covariances(path: Path, encoding: str) -> pd.DataFrame:
    """Read the matrix, with its labels as they are written. The corner may be empty, or absent."""
    with naming(path):
        lines = table_lines(path, encoding)
        try:
            header = find_header(lines, lambda cells: False)
        except ValueError:  # Its remedies are for a table of samples.
            raise ValueError(f"It has no labels in its first line. {_LAYOUT}") from None
        below = enumerate(lines[header.number :], header.number + 1)
        filled = [(number, text) for number, text in below if is_filled(text)]
        require_values(len(filled) ** 2, "Reading the matrix")
        labels, rows = [], []
        for number, text in filled:
            line = Line(number, text, header.separator)
            label, *cells = _without_padding(line)
            if cells or not line.is_comment:
                labels.append(label)
                rows.append(_numbers(cells, line))
        return _labelled(rows, labels, _without_padding(header))


def _without_padding(line: Line) -> list[str]:
    """The cells up to the last that is filled, and the first in any case."""
    last = max((j for j, cell in enumerate(line.cells) if cell), default=0)
    return line.cells[: last + 1]


def _numbers(cells: list[str], line: Line) -> Array:
    """A comma inside a cell can only be a decimal one, since the row would be split there."""
    try:
        values = np.array([cell.replace(",", ".") for cell in cells], dtype=float)
    except ValueError:
        values = np.array([as_number(cell.replace(",", ".")) for cell in cells], dtype=float)
    if not np.isfinite(values).all():
        j = int(np.argmin(np.isfinite(values)))
        raise ValueError(
            f"Line {line.number} has {cells[j]!r} in column {j + 2}, where a covariance should be. "
            "Give a number in every cell, with 0 for unrelated levels."
        )
    return values


def _labelled(rows: list[Array], labels: list[str], headings: list[str]) -> pd.DataFrame:
    count = len(rows)
    for label, row in zip(labels, rows, strict=True):
        if len(row) != count:
            raise ValueError(
                f"It has {counted(count, 'row')}, but that of {label!r} has "
                f"{counted(len(row), 'number')}. {_LAYOUT}"
            )
    if not count or len(headings) not in (count, count + 1):
        raise ValueError(
            f"It has {counted(count, 'row')} below {counted(len(headings), 'heading')}. {_LAYOUT}"
        )
    # A symmetric matrix with no labels has the same first line and first column, too.
    if len(headings) > count and as_number(headings[0]) is not None:
        raise ValueError(f"It starts with the number {headings[0]}, and has no labels. {_LAYOUT}")
    return pd.DataFrame(np.array(rows), labels, headings[-count:])
