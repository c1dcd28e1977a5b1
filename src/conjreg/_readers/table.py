"""`read_table`, which gives Python the reader that the command line uses."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import cast

import pandas as pd
from pandas.api.types import is_scalar

from .labels import is_labelled, warn_of_row_numbers
from .reader import Reader


def read_table(
    file: str | PathLike[str],
    *,
    id: str | None = None,
    transpose: bool = False,
    samples: str | PathLike[str] | None = None,
    sheet: str | None = None,
    samples_sheet: str | None = None,
    encoding: str = "utf-8",
    samples_encoding: str | None = None,
    decimal: str | None = None,
    na: str | float | Iterable[str | float] = (),
) -> pd.DataFrame:
    """Read a data file as a frame with a row for each sample.

    The separator, the decimal mark and the header are found from the file itself. Titles,
    comments, and empty rows and unnamed empty columns are skipped.

    Parameters
    ----------
    file : str or path
        A text table, which may be compressed; a Parquet file or folder; or a spreadsheet. The
        ending of the name gives the format, and "-" stands for standard input.
    id : str, optional
        The column of row labels, in either file. By default it is the first column, if that has
        no name or has a different word or ID in each row.
    transpose : bool, default False
        Whether `file` has the samples in its columns, as a matrix of gene expression does.
    samples : str or path, optional
        A sample sheet: a second file with a row for each sample. Its columns are joined by sample
        ID, and come first in the result.
    sheet, samples_sheet : str, optional
        The worksheet to read, if `file` or `samples` is a spreadsheet. By default it is the first
        that is neither hidden nor empty.
    encoding : str, default "utf-8"
        The encoding of a text file.
    samples_encoding : str, optional
        The encoding of the sample sheet, if it differs from `encoding`.
    decimal : {".", ","}, optional
        The decimal mark, for a file whose numbers do not show it.
    na : str, float or an iterable of them, optional
        Further values that stand for a missing one, such as -9 or ".". Row labels keep them.

    Returns
    -------
    pandas.DataFrame
        The table, with NaN for missing values. Its index holds the row labels as text or, if
        there are none, counts from 0.

    Raises
    ------
    ValueError
        If a file cannot be read, or can be read in more than one way. The message gives the
        cause and the remedy.

    Notes
    -----
    Whatever is left out or assumed, such as an ID that only one of the files has, is reported on
    the "conjreg" logger.

    Examples
    --------
    This file has a title, semicolons, decimal commas, and -9 for a missing value.

    >>> import tempfile
    >>> from pathlib import Path
    >>> import conjreg as cr
    >>> text = '''Feeding trial
    ... mouse;diet;weight
    ... m1;fish;21,5
    ... m2;sun;-9
    ... m3;fish;19,25
    ... '''
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "mice.csv")
    ...     _ = path.write_text(text)
    ...     table = cr.read_table(path, na=-9)
    >>> table
           diet  weight
    mouse
    m1     fish   21.50
    m2      sun     NaN
    m3     fish   19.25
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ','; got {decimal!r}.")
    codes = [na] if is_scalar(na) else cast(Iterable[object], na)
    reader = Reader(
        id=id,
        transpose=transpose,
        sheet=sheet,
        samples_sheet=samples_sheet,
        encoding=encoding,
        decimal=decimal,
        na=[str(code).strip() for code in codes],
        samples_encoding=samples_encoding,
    )
    samples_path = None if samples is None else Path(samples).expanduser()
    table, _ = reader.read(Path(file).expanduser(), samples_path)
    warn_of_row_numbers(table)
    return table if is_labelled(table) else table.reset_index(drop=True)
