"""From files, as users save them, to tables. Importing this package imports pandas.

Start at `table.read_table`. It hands its options to `reader.Reader`, which the command line also
uses, and a file then goes through three stages.

1. From bytes to cells. `loading` chooses the route, by what `formats` makes of the file's name.

   - `lines` unpacks and decodes text. `workbook` gives it a worksheet's rows, so that a
     spreadsheet takes the same route.
   - `header` finds the header and the separator, below any title or comments.
   - `rows` keeps the lines that hold data, and checks that each has a cell for each name.
   - `decimal` decides whether the decimal mark is a point or a comma.
   - `text` runs those three steps, and has pandas parse the rows.
   - `parquet` needs none of them, since its columns come with names and types.

2. From cells to samples, which `reader` directs.

   - `labels` finds the column of row labels.
   - `transpose` turns a file with samples in columns, without what `annotations` finds there.
   - `cells` decides which cells are numbers, gaps or words.
   - `findings` reports what only the whole file shows, such as a row of totals.

3. If there is a sample sheet, `join` adds its columns, with the rows paired by `ids`.

For a long file, only the first rows go this way. They settle the layout and the types, and `parts`
then parses the file piece by piece.

Three modules stand beside this path: `names` matches the names that people type to those in a file,
`side_files` reads groups, sets, labels and coefficients, and `netcdf` opens files of draws.
`genotypes` has a path of its own, and `sample_sheets` joins a sheet to the matrix that it makes.
"""

from .cells import (
    BROKEN_CELL,
    as_number,
    as_numbers,
    columns_with_levels,
    levels_in,
    text_columns,
    typed,
    with_columns,
)
from .covariances import read_covariances
from .findings import Findings
from .formats import STANDARD_INPUT, genotypes_meant_by, is_genotypes, is_h5ad
from .genotypes import Genotypes, open_genotypes, read_genotypes
from .join import disputed, versions
from .labels import are_words, as_label, as_labels, is_labelled, warn_of_row_numbers
from .lines import naming, read_lines
from .names import Matcher, find_column, find_columns, fitting_any, match, matcher, spellings
from .netcdf import is_netcdf, open_netcdf
from .parts import Head, Long, Part
from .reader import Reader
from .sample_sheets import with_sheet
from .side_files import read_coefficients, read_column_labels, read_groups, read_sets
from .table import read_table
from .text import parse_table

__all__ = [
    "BROKEN_CELL",
    "STANDARD_INPUT",
    "Findings",
    "Genotypes",
    "Head",
    "Long",
    "Matcher",
    "Part",
    "Reader",
    "are_words",
    "as_label",
    "as_labels",
    "as_number",
    "as_numbers",
    "columns_with_levels",
    "disputed",
    "find_column",
    "find_columns",
    "fitting_any",
    "genotypes_meant_by",
    "is_genotypes",
    "is_h5ad",
    "is_labelled",
    "is_netcdf",
    "levels_in",
    "match",
    "matcher",
    "naming",
    "open_genotypes",
    "open_netcdf",
    "parse_table",
    "read_coefficients",
    "read_column_labels",
    "read_covariances",
    "read_genotypes",
    "read_groups",
    "read_lines",
    "read_sets",
    "read_table",
    "spellings",
    "text_columns",
    "typed",
    "versions",
    "warn_of_row_numbers",
    "with_columns",
    "with_sheet",
]
