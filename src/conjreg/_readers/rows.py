"""The lines below the header that hold data, each with a cell for each name."""

import re
from collections.abc import Iterator
from itertools import repeat
from operator import contains, itemgetter
from typing import NamedTuple

import numpy as np

from .._base import counted, log, repeats
from .cells import BROKEN_CELL, are_dotted_ids, as_number, is_value
from .header import Line, extent, split, without_quotes
from .lines import LONGEST_CELL


class Shape(NamedTuple):
    names: list[str]  # of a row's cells
    comments_are_rare: bool  # or else lines that begin like them have labels


def data_rows(
    lines: list[str], start: int, header: Line, known: Shape | None = None
) -> tuple[list[int], list[str], Shape, list[int]]:
    """The numbers and text of the lines with data, their shape, and the comments' numbers.

    `start` is the first line's number, and the shape is `known` in a later part of a long file.
    pandas would pad a short row, and so put its values under the wrong names.
    """
    separator, top = header.separator, [line[0] for line in lines[:1000] if line[:1].strip()]
    rare = sum(first in "#!" for first in top) <= len(top) / 2
    names, comments_are_rare = shape = known or Shape(header.cells[: header.extent], rare)
    if _are_plain(lines, separator, len(names)):
        return list(range(start, start + len(lines))), lines, shape, []
    numbers, rows, shapes, comments = [], [], list[int](), []
    for number, line, bare in _records(lines, start, separator, len(names)):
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
    if not rows:
        return numbers, rows, shape, comments
    widths, extents = np.reshape(shapes, (-1, 2)).T
    one_short = (widths > header.width).mean() > 0.5 and (extents > len(names)).any()
    if (
        not known
        and one_short
        and _are_row_names([split(row, separator)[0] for row in rows[:1000]])
    ):
        names = ["", *names]
        log.warning("the header is one name short, as from R, so it starts at the second column.")
    elif not known and extents.max() > len(names):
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
    return numbers, rows, shape._replace(names=names), comments


def _are_plain(lines: list[str], separator: str, width: int) -> bool:
    """Whether no line needs a closer look, which takes several times as long."""
    if separator == " " or set(map(str.count, lines, repeat(separator))) != {width - 1}:
        return False
    starts = set(map(itemgetter(0), lines))
    is_filled = all(first.isalnum() or first in "+-." for first in starts)
    return is_filled and not any(map(contains, lines, repeat('"')))


def _records(
    lines: list[str], start: int, separator: str, width: int
) -> Iterator[tuple[int, str, str]]:
    """Each row's line number and text, and that text without what is quoted."""
    opens_quote = re.compile(f'(^|[{separator}]) *"')
    rest = enumerate(lines, start)
    for number, line in rest:
        if separator == " ":
            aligned = "  " in line or "\t" in line
            line = (" ".join(line.split()) if aligned else line.strip()) + "\n"
        bare, opening = without_quotes(line), line
        while '"' in bare and opens_quote.search(bare):
            last, more = next(rest, (number + LONGEST_CELL, ""))
            if last >= number + LONGEST_CELL:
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
    """Whether it is a row by itself, as is the line whose open quote would take it in."""
    cells, first = line.split(separator), opening.split(separator)
    if min(len(cells), len(first)) < width:
        return False
    return _has_number(cells) or not _has_number(first)  # unlike prose with a few commas


def _has_number(cells: list[str]) -> bool:
    return any(as_number(cell.strip()) is not None for cell in cells)


def _are_row_names(cells: list[str]) -> bool:
    cells = [cell.strip() for cell in cells]
    are_names = all(cell.isdecimal() or not is_value(cell) for cell in cells)
    return not repeats(cells) and (are_names or are_dotted_ids(cells))
