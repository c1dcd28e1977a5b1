"""Small files that give the model's columns groups, sets, labels or true coefficients."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import zip_longest
from pathlib import Path

from .._base import counted, listing, log, repeats, suggestion
from .cells import BROKEN_CELL, MISSING, as_number
from .header import Line, find_header
from .lines import naming, read_lines, table_lines
from .names import Matcher, matcher, plain

_GROUP_HEADINGS = ("group", "pathway", "block", "set")
_LABEL_HEADINGS = ("chr", "chrom", "#chrom", "chromosome", "label", *_GROUP_HEADINGS)
_BETA_HEADINGS = ("beta", "value", "mean")
_AMBIGUOUS_COMMA = re.compile(r"-?[1-9]\d{0,2},\d{3}")  # a fraction, or thousands


def read_groups(
    path: Path, encoding: str, shrunk: Sequence[str], names: Sequence[str]
) -> dict[str, list[str]]:
    """Read each group's columns from a table of columns and groups, or a GMT file of gene sets.

    `names` are those of all the data's columns, whatever their role. Only the `shrunk` ones are
    put in groups.
    """
    find_any = matcher(names)
    shrunk_names = set(shrunk)

    def find(name: str) -> str | None:
        column = find_any(name)
        return column if column in shrunk_names else None

    with naming(path):
        if _has_ending(path, ".gmt"):
            sets = _gene_sets(path, encoding, find)
            pairs = [(gene, name) for name, genes in sets for gene in genes]
        else:
            pairs = _pairs(path, encoding, find, _GROUP_HEADINGS)
        groups: dict[str, list[str]] = {}
        for name, group in pairs:
            if (column := find(name)) and group not in MISSING:
                groups.setdefault(group, []).append(column)
        if not groups:
            raise ValueError(f"It puts none of the shrunk columns ({listing(shrunk)}) in a group.")
        _refuse_two_spellings(groups, "group")
    if absent := dict.fromkeys(name for name, _ in pairs if name and not find(name)):
        count = counted(len(absent), "name")
        log.info(f"{path}: ignored {count} not among the shrunk columns: {listing(absent)}.")
    return groups


def read_sets(path: Path, encoding: str, names: Sequence[str]) -> dict[str, list[str]]:
    """Read each set's members from a GMT file, or a table of columns and sets.

    A member that is among the data's `names` is spelt as it is there. The others stay as they are,
    for the scan to count.
    """
    find = cache(matcher(names))
    sets: dict[str, list[str]] = {}
    with naming(path):
        if _has_ending(path, ".gmt"):
            for name, genes in _gene_sets(path, encoding, find):
                if set(sets.setdefault(name, genes)) != set(genes):
                    raise ValueError(f"Two different sets are called {name!r}. Rename one.")
        else:
            try:
                pairs = _pairs(path, encoding, find, _GROUP_HEADINGS)
            except ValueError as error:
                raise ValueError(f"{error} If it is a GMT file, end its name in .gmt.") from None
            for member, name in pairs:
                if member and name not in MISSING:
                    sets.setdefault(name, []).append(member)
            _refuse_two_spellings(sets, "set")
        if not any(sets.values()):
            raise ValueError(
                "It has no set with a member. A GMT file has a line for each set: its name, a "
                "description and its members, with tabs between them."
            )
    return {name: [find(member) or member for member in own] for name, own in sets.items()}


def read_column_labels(
    path: Path, encoding: str, shrunk: Sequence[str], names: Sequence[str]
) -> dict[str, str]:
    """Read a label for each `shrunk` column, from a table of names and labels or PLINK's map."""
    find = matcher(names)
    with naming(path):
        if _has_ending(path, ".bim") or _has_ending(path, ".map"):
            pairs = _marker_pairs(path, encoding)
        else:
            pairs = _pairs(path, encoding, find, _LABEL_HEADINGS)
        return label_of_each(shrunk, ((find(name) or name, label) for name, label in pairs))


def label_of_each(shrunk: Sequence[str], pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The one label that pairs of a name and a label give to each of the `shrunk` columns."""
    wanted = set(shrunk)
    labels: dict[str, str] = {}
    others = []
    for name, label in pairs:
        if name not in wanted:
            others.append(name)
        elif label not in MISSING and labels.setdefault(name, label) != label:
            raise ValueError(f"{name!r} is labelled {labels[name]!r} and {label!r}. Choose one.")
    if lacking := [name for name in shrunk if name not in labels]:
        instead = f" It names {listing(others, 3)}." if any(others) and not labels else ""
        raise ValueError(
            f"It has no label for {counted(len(lacking), 'shrunk column')}: {listing(lacking, 3)}."
            f"{instead} Label each, or give it to --keep or --drop."
        )
    distinct = dict.fromkeys(labels.values())
    if broken := list(filter(BROKEN_CELL.match, distinct)):
        raise ValueError(f"A label is a spreadsheet's error, {broken[0]!r}. Correct the cell.")
    _refuse_two_spellings(distinct, "label")
    return {name: labels[name] for name in shrunk}


def read_coefficients(path: Path, encoding: str, names: Sequence[str]) -> dict[str, float]:
    """Read a value for some of the coefficients in `names`, from a table of names and values."""
    find = matcher(names)
    values: dict[str, float] = {}
    with naming(path):
        pairs = _pairs(path, encoding, find, _BETA_HEADINGS)
        for name, text in pairs:
            if (column := find(name)) is None:
                raise ValueError(
                    f"The model has no coefficient {name!r}. {suggestion(name, names)}"
                )
            if _AMBIGUOUS_COMMA.fullmatch(text):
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


def _has_ending(path: Path, ending: str) -> bool:
    return ending in map(str.lower, path.suffixes)


def _refuse_two_spellings(names: Collection[str], noun: str) -> None:
    forms = {name: plain(name).removesuffix(".0") for name in names}
    if alike := repeats(forms.values()):
        spellings = listing(name for name in names if forms[name] == alike[0])
        raise ValueError(f"{spellings} look like one {noun}. Spell them alike, or rename one.")


def _gene_sets(path: Path, encoding: str, find: Matcher) -> list[tuple[str, list[str]]]:
    """Each set of a GMT file with its genes. A line has a set's name, a description, and genes."""
    tidy = cache(_tidy)  # A large collection names each gene many times.
    sets = []
    undescribed = []
    for line in read_lines(path, encoding):
        name, *rest = map(tidy, _cells_between_tabs(line))
        if not any(rest) or name.startswith("#"):  # a title, a comment or an empty row
            continue
        description, *genes = rest
        if description != name and find(description):
            undescribed.append(name)
        sets.append((name, list(filter(None, genes))))
    if undescribed:
        raise ValueError(
            f"The set {listing(undescribed)} has a column where its description should be."
        )
    return sets


def _cells_between_tabs(line: str) -> list[str]:
    """Split a line, without the quotes that a spreadsheet adds. A stray quote is just a letter."""
    try:
        return next(csv.reader([line], delimiter="\t", strict=True)) or [""]
    except csv.Error:
        return line.split("\t")


def _marker_pairs(path: Path, encoding: str) -> list[tuple[str, str]]:
    """Each marker of PLINK's .bim or .map file with its chromosome.

    `plink --recode A` puts the counted allele after a marker's name, so those names are given too.
    """
    pairs = []
    for cells in map(str.split, read_lines(path, encoding)):
        if len(cells) > 1:
            chromosome, marker, alleles = cells[0], cells[1], cells[4:]
            names = [marker, *(f"{marker}_{allele}" for allele in alleles)]
            pairs += [(name, chromosome) for name in names]
    return pairs


def _pairs(
    path: Path, encoding: str, find: Matcher, headings: Collection[str]
) -> list[tuple[str, str]]:
    """Read a name and a value from each row of a table, which need not have a header.

    The names are in the column where `find` knows most cells. The values are in the column that
    has one of the `headings`, or else in the only other.
    """
    top, columns = _columns(path, encoding, headings)
    has_header = not any(find(cell) or as_number(cell) is not None for cell in top.cells)
    headed = [column for column in columns if has_header and column[0].casefold() in headings]
    others = [column for column in columns if column not in headed]
    known = [len(list(filter(find, column))) for column in others]
    # Groups may be named after columns. If both sides have many such names, they could be swapped.
    is_ambiguous = not headed and "group" in headings and 0 < max(known) <= 2 * min(known)
    columns_of_values = len(headed) if headed else len(others) - 1
    if not others or columns_of_values != 1 or is_ambiguous:
        raise ValueError(
            f"It needs a column of names, and one other or one headed {listing(headings)}. It has "
            f"{listing(column[0] for column in columns)}."
        )
    names = others.pop(known.index(max(known)))
    (values,) = headed or others
    pairs = list(zip(names, values, strict=True))
    return pairs[1:] if has_header else pairs


def _columns(path: Path, encoding: str, headings: Collection[str]) -> tuple[Line, list[list[str]]]:
    """The first line of a small table, and the cells of each filled column from that line down."""

    def has_heading(cells: Sequence[str]) -> bool:
        return len(cells) > 1 and any(cell.casefold() in headings for cell in cells)

    lines = table_lines(path, encoding)
    top = find_header(lines, has_heading)
    below = (Line(n, text, top.separator) for n, text in enumerate(lines, 1) if n > top.number)
    rows = [top.cells, *(line.cells for line in below if any(line.cells) and not line.is_comment)]
    if any(any(row[len(top.cells) :]) for row in rows):
        raise ValueError(f"Some rows have more cells than line {top.number}. Check the separators.")
    columns = zip_longest(*rows, fillvalue="")
    return top, [list(map(_tidy, column)) for column in columns if any(column)]
