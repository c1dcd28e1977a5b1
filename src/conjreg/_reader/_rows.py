"""The lines below the header that hold data, each with a cell for each name."""

import re
from collections.abc import Iterator

import numpy as np

from .._wording import counted, listing, log, repeats
from ._cells import BROKEN_CELL, is_value
from ._header import Line, extent, split, without_quotes

_LONGEST_CELL = 100  # lines


def data_rows(lines: list[str], header: Line) -> tuple[list[int], list[str], list[str]]:
    """The numbers and the text of the lines with data, and a name for each of their cells.

    pandas would pad a short row, and so put its values under the wrong names.
    """
    separator, names = header.separator, header.cells[: header.extent]
    numbers, rows, shapes, comments = [], [], list[int](), []
    top = [line[0] for line in lines[header.number : header.number + 1000] if line[:1].strip()]
    comments_are_rare = sum(first in "#!" for first in top) <= len(top) / 2  # else they are labels
    for number, line, bare in _records(lines, header):
        width = bare.count(separator) + 1
        filled = width if bare[-2:-1].isalnum() else extent(bare, separator)
        if line[0] in "#!" and (
            width < len(names) or (comments_are_rare and not BROKEN_CELL.match(line))
        ):
            comments.append(number)
        elif filled:
            numbers.append(number)
            rows.append(line)
            shapes += width, filled
    if comments:
        log.warning(f"skipped, as comments: line {listing(comments)}.")
    if not rows:
        raise ValueError("The file has a header but no rows.")
    widths, extents = np.reshape(shapes, (-1, 2)).T
    one_short = (widths > header.width).mean() > 0.5 and (extents > len(names)).any()
    if one_short and _are_row_names([split(row, separator)[0] for row in rows[:1000]]):
        names = ["", *names]
        log.warning("the header is one name short, as from R, so it starts at the second column.")
    elif extents.max() > len(names):
        names = header.cells  # so that values under an empty name are reported as such
    ragged = (widths < header.extent + (names[:1] != header.cells[:1])) | (extents > len(names))
    if ragged.any():
        i = int(ragged.argmax())
        raise ValueError(
            f"Line {numbers[i]} has {counted(widths[i], 'value')}, but the header has "
            f"{counted(header.extent, 'name')} (on line {header.number}). Correct the line or the "
            "header, or remove the line if it is not data."
        )
    for i in np.flatnonzero(widths != len(names)).tolist():
        surplus = widths[i] - len(names)
        rows[i] = rows[i].rstrip("\n").rsplit(separator, max(surplus, 0))[0]
        rows[i] += separator * -surplus + "\n"
    return numbers, rows, names


def _records(lines: list[str], header: Line) -> Iterator[tuple[int, str, str]]:
    """Each row's line number and text, and that text without what is quoted."""
    separator = header.separator
    opens_quote = re.compile(f'(^|[{separator}]) *"')
    rest = enumerate(lines[header.number :], header.number + 1)
    for number, line in rest:
        if separator == " ":
            aligned = "  " in line or "\t" in line
            line = (" ".join(line.split()) if aligned else line.strip()) + "\n"
        bare = without_quotes(line)
        while '"' in bare and opens_quote.search(bare):
            last, more = next(rest, (number + _LONGEST_CELL, ""))
            if last >= number + _LONGEST_CELL:
                raise ValueError(f"Line {number} opens a quote that is not closed. Correct it.")
            line = f"{line[:-1]} {more}"
            bare = without_quotes(line)
        yield number, line, bare


def _are_row_names(cells: list[str]) -> bool:
    cells = [cell.strip() for cell in cells]
    return not repeats(cells) and all(cell.isdecimal() or not is_value(cell) for cell in cells)
