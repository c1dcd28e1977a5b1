"""Small files that give some of the model's columns a group, or a true coefficient."""

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path

from .._base import counted, listing, log, repeats, suggestion
from .cells import MISSING, as_number
from .header import Line, find_header
from .lines import is_spreadsheet, naming, read_lines, read_sheet
from .names import Matcher, matcher

_GROUP_HEADINGS = ("group", "pathway", "block", "set")
_BETA_HEADINGS = ("beta", "value", "mean")


def read_groups(
    path: Path, encoding: str, shrunk: Sequence[str], names: Sequence[str]
) -> dict[str, list[str]]:
    """From a table of columns and their groups, or from a GMT file of gene sets.

    `names` are those of all the data's columns, whatever their role.
    """
    find_any, is_shrunk = matcher(names), set(shrunk).__contains__

    def find(name: str) -> str | None:
        column = find_any(name)
        return column if is_shrunk(column) else None

    with naming(path):
        if ".gmt" in map(str.lower, path.suffixes):
            sets = [list(map(_tidy, line.split("\t"))) for line in read_lines(path, encoding)]
            pairs = [(gene, cells[0]) for cells in sets for gene in cells[2:]]
            if odd := [
                cells[0] for cells in sets if cells[1:2] != cells[:1] and any(map(find, cells[1:2]))
            ]:
                raise ValueError(
                    f"The set {listing(odd)} has a column where its description should be."
                )
        else:
            pairs = _pairs(path, encoding, find, _GROUP_HEADINGS)
        groups: dict[str, list[str]] = {}
        for name, group in pairs:
            if (column := find(name)) and group not in MISSING:
                groups.setdefault(group, []).append(column)
        if not groups:
            raise ValueError(f"It puts none of the shrunk columns ({listing(shrunk)}) in a group.")
        if alike := repeats(map(str.casefold, groups)):
            spellings = listing(name for name in groups if name.casefold() == alike[0])
            raise ValueError(f"{spellings} look like one group. Spell them alike, or rename one.")
    if absent := dict.fromkeys(name for name, _ in pairs if name and not find(name)):
        count = counted(len(absent), "name")
        log.info(f"{path}: ignored {count} not among the shrunk columns: {listing(absent)}.")
    return groups


def read_coefficients(path: Path, encoding: str, names: Sequence[str]) -> dict[str, float]:
    find, values = matcher(names), dict[str, float]()
    with naming(path):
        pairs = _pairs(path, encoding, find, _BETA_HEADINGS)
        for name, text in pairs:
            if (column := find(name)) is None:
                raise ValueError(
                    f"The model has no coefficient {name!r}. {suggestion(name, names)}"
                )
            if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
                raise ValueError(f"{name!r} has {text!r}, whose comma is ambiguous. Use a point.")
            if column in values:
                raise ValueError(f"{name!r} is in several rows. Give one response's coefficients.")
            if (value := as_number(text)) is None:
                raise ValueError(f"{name!r} needs a number, but has {text!r}.")
            values[column] = value
        if not values:
            raise ValueError("The file has a header but no rows.")
    return values


def _tidy(cell: str) -> str:
    return " ".join(cell.split())


def _pairs(
    path: Path, encoding: str, find: Matcher, headings: Collection[str]
) -> list[tuple[str, str]]:
    """The column that holds the model's names, beside the one so headed or else the only other."""
    lines = read_sheet(path, None) if is_spreadsheet(path) else read_lines(path, encoding)
    top = find_header(
        lines, lambda cells: len(cells) > 1 and any(c.casefold() in headings for c in cells)
    )
    below = (Line(n, text, top.separator) for n, text in enumerate(lines, 1) if n > top.number)
    rows = [top.cells, *(line.cells for line in below if any(line.cells) and not line.is_comment)]
    columns = [
        list(map(_tidy, column)) for column in zip_longest(*rows, fillvalue="") if any(column)
    ]

    has_header = not any(find(cell) or as_number(cell) is not None for cell in top.cells)
    if any(any(row[len(top.cells) :]) for row in rows):
        raise ValueError(f"Some rows have more cells than line {top.number}. Check the separators.")
    headed = [column for column in columns if has_header and column[0].casefold() in headings]
    others = [column for column in columns if column not in headed]
    counts = [sum(map(bool, map(find, column))) for column in others]
    two_of_names = not headed and "group" in headings and 0 < max(counts) <= 2 * min(counts)
    if not others or len(headed or others[1:]) != 1 or two_of_names:
        raise ValueError(
            f"It needs a column of names, and one other or one headed {listing(headings)}. It has "
            f"{listing(column[0] for column in columns)}."
        )
    names = others.pop(counts.index(max(counts)))
    pairs = list(zip(names, (headed or others)[0], strict=True))
    return pairs[1:] if has_header else pairs
