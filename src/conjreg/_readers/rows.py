"""Picking out the lines below the header that hold data, each with a cell for each name."""

import re
from collections.abc import Iterator
from itertools import repeat
from operator import contains, itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import counted, log, repeats
from .cells import BROKEN_CELL, are_dotted_ids, as_number, is_value
from .header import Line, extent, split, without_quotes
from .lines import LONGEST_CELL

_LINES_EXAMINED = 1000  # these first lines show how comments and row names are written
_COMMENT_MARKS = "#!"


class Shape(NamedTuple):
    """What the first rows of a file settle about all of them."""

    names: list[str]  # a name for each cell of a row
    comments_are_rare: bool  # if not, a full line that begins with # or ! has a label such as #12


class DataRows(NamedTuple):
    numbers: list[int]  # the line number of each row
    rows: list[str]
    shape: Shape
    comments: list[int]  # the numbers of the lines that were skipped as comments


def data_rows(lines: list[str], start: int, header: Line, known: Shape | None = None) -> DataRows:
    """Drop comments and empty lines, and refuse a row with too few or too many cells.

    `start` is the first line's number, and the shape is `known` in a later part of a long file.
    pandas would pad a short row, and so put its values under the wrong names.
    """
    separator = header.separator
    shape = known or Shape(header.cells[: header.extent], _comments_are_rare(lines))
    names = shape.names
    if _are_plain(lines, separator, len(names)):
        return DataRows(list(range(start, start + len(lines))), lines, shape, comments=[])

    numbers, rows, comments = [], [], []
    sizes: list[int] = []  # the width and the extent of each row, in turn
    for number, line, bare in _records(lines, start, separator, len(names)):
        width = bare.count(separator) + 1
        ends_in_value = bare[-2:-1].isalnum()
        filled = width if ends_in_value else extent(bare, separator)
        if line[0] in _COMMENT_MARKS and _is_comment(line, width, shape):
            comments.append(number)
        elif filled:
            numbers.append(number)
            rows.append(line)
            sizes += width, filled
    if not rows:
        return DataRows(numbers, rows, shape, comments)

    widths, extents = np.reshape(sizes, (-1, 2)).T
    if not known:
        names = _names_of_cells(header, rows, widths, extents)
    starts_at_second_column = names[:1] != header.cells[:1]
    fewest_cells = header.extent + 1 if starts_at_second_column else header.extent
    ragged = (widths < fewest_cells) | (extents > len(names))
    if ragged.any():
        i = int(ragged.argmax())
        raise ValueError(
            f"Line {numbers[i]} has {counted(widths[i], 'value')}, but the header has "
            f"{counted(header.extent, 'name')} (on line {header.number}). Correct the line or the "
            "header, or remove the line if it is not data."
        )
    for i in np.flatnonzero(widths != len(names)).tolist():
        rows[i] = _resized(rows[i], separator, surplus=int(widths[i]) - len(names))
    return DataRows(numbers, rows, shape._replace(names=names), comments)


def _comments_are_rare(lines: list[str]) -> bool:
    starts = [line[0] for line in lines[:_LINES_EXAMINED] if line[:1].strip()]
    marked = [start for start in starts if start in _COMMENT_MARKS]
    return len(marked) <= len(starts) / 2


def _is_comment(line: str, width: int, shape: Shape) -> bool:
    """Whether a line that begins with a comment's mark is one, and not a row."""
    return width < len(shape.names) or (shape.comments_are_rare and not BROKEN_CELL.match(line))


def _names_of_cells(
    header: Line, rows: list[str], widths: NDArray[np.int_], extents: NDArray[np.int_]
) -> list[str]:
    """The header's names, with empty ones added if the rows have values beyond them."""
    names = header.cells[: header.extent]
    if extents.max() <= len(names):
        return names
    if (widths > header.width).mean() > 0.5:
        first_cells = [split(row, header.separator)[0] for row in rows[:_LINES_EXAMINED]]
        if _are_row_names(first_cells):
            log.warning(
                "the header is one name short, as from R, so it starts at the second column."
            )
            return ["", *names]
    return header.cells  # so that values under an empty name are reported as such


def _resized(row: str, separator: str, surplus: int) -> str:
    """Cut `surplus` empty cells from the end of a row or, if that is negative, add some."""
    row = row.rstrip("\n")
    if surplus > 0:
        return row.rsplit(separator, surplus)[0] + "\n"
    return row + separator * -surplus + "\n"


def _are_plain(lines: list[str], separator: str, width: int) -> bool:
    """Whether no line needs a closer look, which takes several times as long."""
    if separator == " " or set(map(str.count, lines, repeat(separator))) != {width - 1}:
        return False
    starts = set(map(itemgetter(0), lines))
    start_with_values = all(first.isalnum() or first in "+-." for first in starts)
    return start_with_values and not any(map(contains, lines, repeat('"')))


def _records(
    lines: list[str], start: int, separator: str, width: int
) -> Iterator[tuple[int, str, str]]:
    """Yield each row's line number, its text, and that text without what is quoted.

    Lines that are broken inside quotes are joined, and spaces that align columns become one.
    """
    opens_quote = re.compile(f'(^|[{separator}]) *"')
    rest = enumerate(lines, start)
    for number, line in rest:
        if separator == " ":
            aligned = "  " in line or "\t" in line
            line = (" ".join(line.split()) if aligned else line.strip()) + "\n"
        opening = line
        bare = without_quotes(line)
        while '"' in bare and opens_quote.search(bare):
            last, more = next(rest, (None, ""))
            if last is None or last >= number + LONGEST_CELL:
                raise ValueError(f"Line {number} opens a quote that is not closed. Correct it.")
            if _is_another_row(more, opening, separator, width):
                raise ValueError(
                    f"Line {number} opens a quote that is not closed, and would swallow the row "
                    f"on line {last}. Remove the quote or, if the two are one row, the line break."
                )
            line = f"{line[:-1]} {more}"
            bare = without_quotes(line)
        yield number, line, bare


def _is_another_row(line: str, opening: str, separator: str, width: int) -> bool:
    """Whether both a line and the `opening` one, whose quote would take it in, are full rows."""
    cells, first = line.split(separator), opening.split(separator)
    if min(len(cells), len(first)) < width:
        return False
    return _has_number(cells) or not _has_number(first)  # unlike prose with a few commas


def _has_number(cells: list[str]) -> bool:
    return any(as_number(cell.strip()) is not None for cell in cells)


def _are_row_names(cells: list[str]) -> bool:
    """Whether cells are distinct, and are words, whole numbers or IDs such as 1.10."""
    cells = [cell.strip() for cell in cells]
    are_names = all(cell.isdecimal() or not is_value(cell) for cell in cells)
    return not repeats(cells) and (are_names or are_dotted_ids(cells))
