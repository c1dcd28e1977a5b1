"""From files, as users save them, to tables. It imports pandas."""

from .cells import (
    BROKEN_CELL,
    as_number,
    columns_with_levels,
    levels_in,
    text_columns,
    typed,
    with_columns,
)
from .findings import Findings
from .join import disputed, versions
from .labels import are_words, as_label, as_labels, is_labelled, warn_of_row_numbers
from .lines import STANDARD_INPUT, read_lines
from .names import Matcher, find_column, find_columns, match, matcher, spellings
from .netcdf import is_netcdf, open_netcdf
from .parts import Head, Long, Part
from .side_files import read_coefficients, read_groups
from .table import Reader, naming, read_table
from .text import parse_table

__all__ = [
    "BROKEN_CELL",
    "STANDARD_INPUT",
    "Findings",
    "Head",
    "Long",
    "Matcher",
    "Part",
    "Reader",
    "are_words",
    "as_label",
    "as_labels",
    "as_number",
    "columns_with_levels",
    "disputed",
    "find_column",
    "find_columns",
    "is_labelled",
    "is_netcdf",
    "levels_in",
    "match",
    "matcher",
    "naming",
    "open_netcdf",
    "parse_table",
    "read_coefficients",
    "read_groups",
    "read_lines",
    "read_table",
    "spellings",
    "text_columns",
    "typed",
    "versions",
    "warn_of_row_numbers",
    "with_columns",
]
