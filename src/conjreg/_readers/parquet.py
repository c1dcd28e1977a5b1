"""A Parquet file, or a folder of them, whole or in batches.

Rows are numbered from 1. A stored index comes first, and the columns that a folder's names spell
out (site=north/part.0.parquet) come last.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pandas as pd

from .._base import listing, repeats, require, require_memory
from .lines import reading, whole_file_remedy

_BATCH_VALUES = 2**21  # about how many values are read at once from a long file
_BUFFER_BYTES = 2**18
_POINTER_BYTES = 8  # what a frame holds for each cell that is not a number
_SORTED_DIGITS = 20  # numbers in file names are padded to this length, to sort 9 before 10
# What pandas and Dask call an index without a name, and Hive a folder for missing values.
_NO_NAME = re.compile(r"__index_level_\d+__|__null_dask_index__")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Run(NamedTuple):
    """Consecutive row groups of one file, with enough rows to fill a batch unless they end it."""

    path: Path
    groups: range
    skipped: int  # rows of this file before them
    first: int  # the number of their first row, among all the files
    last: int  # and that of their last row
    constants: Mapping[str, str | None]  # the columns that the file's folders give


class Contents(NamedTuple):
    """What the files' metadata say of a table, before any of its rows are read."""

    runs: list[Run]
    columns: int
    row_bytes: int
    stored_index: list[str]  # the columns that were a frame's index; "" if one had no name

    @property
    def rows(self) -> int:
        return self.runs[-1].last


def parquet_contents(path: Path) -> Contents:
    """Read the metadata of a file or a folder, and check that it holds one table."""
    runs: list[Run] = []
    names: set[str] = set()
    for each in _files(path):
        constants = _constants(each, path)
        with _opened(each) as file:
            about, schema = file.metadata, file.schema_arrow
        own = {*schema.names, *constants}
        names = names or own
        if differing := own ^ names:
            raise ValueError(
                f"Only some of its files have the column {listing(sorted(differing))}. Give a "
                "folder that holds one table."
            )
        rows_before = runs[-1].last if runs else 0
        runs += _runs(each.resolve(), about, rows_before, constants)
    if not runs or not names:
        raise ValueError("The file has no rows or no columns.")
    if repeated := repeats(name.strip() for name in schema.names):
        raise ValueError(f"The columns repeat {listing(repeated)}. Give each its own name.")
    row_bytes = sum(
        field.type.byte_width if _is_number(field.type) else _POINTER_BYTES for field in schema
    )
    return Contents(runs, len(schema), row_bytes, list(_stored_index(schema)))


def read_parquet(contents: Contents) -> pd.DataFrame:
    """Read the whole table, if there is memory for Arrow's copy and for pandas's."""
    require_memory(2 * contents.row_bytes * contents.rows, "Reading it whole", whole_file_remedy())
    by_file = dict[Path, list[Run]]()
    for run in contents.runs:
        by_file.setdefault(run.path, []).append(run)
    tables = []
    for path, runs in by_file.items():
        with _opened(path) as file:
            tables.append(_frame(file.read(), file.schema_arrow, runs[0], done=0))
    if len(tables) == 1:
        return tables[0]
    whole = pd.concat(tables)  # which makes text of categories that differ from file to file
    return whole.astype(dict.fromkeys(tables[0].select_dtypes("category"), "category"))


def parquet_batches(run: Run, wanted: Collection[str] | None = None) -> Iterator[pd.DataFrame]:
    """Read a run batch by batch: all its columns, or the `wanted` ones and the stored index."""
    with _opened(run.path) as file:
        schema = file.schema_arrow
        columns = None
        done = 0
        if wanted is not None:
            names = {*wanted, *_stored_index(schema).values()}
            columns = [name for name in schema.names if name.strip() in names]
        for batch in file.iter_batches(_batch_rows(file.metadata), list(run.groups), columns):
            yield _frame(batch, schema, run, done)
            done += batch.num_rows


def _files(path: Path) -> list[Path]:
    """A table's files in the order of their numbers, without the likes of _SUCCESS and .crc."""
    if not path.is_dir():
        return [path]
    files = [
        each
        for each in path.rglob("*")
        if each.is_file() and all(part[0] not in "._" for part in each.relative_to(path).parts)
    ]
    if not any(each.suffix.lower() in (".parquet", ".pq", ".parq", "") for each in files):
        raise ValueError("It is a folder, and holds no Parquet files. Give the table's own file.")
    return sorted(files, key=_with_padded_numbers)


def _with_padded_numbers(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(_SORTED_DIGITS), str(path))


def _constants(file: Path, top: Path) -> dict[str, str | None]:
    """The columns that the folders between `top` and a file spell out, as in site=north."""
    folders = (part.partition("=") for part in file.relative_to(top).parts[:-1])
    return {
        key: None if value == _NO_VALUE else unquote(value) for key, _, value in folders if value
    }


def _runs(path: Path, about: Any, before: int, constants: Mapping[str, str | None]) -> list[Run]:
    """Divide a file into runs, given its metadata and the number of rows in the files `before`."""
    runs = []
    first_group = skipped = rows = 0
    for group in range(about.num_row_groups):
        rows += about.row_group(group).num_rows
        is_last = group == about.num_row_groups - 1
        if rows > skipped and (is_last or rows - skipped >= _batch_rows(about)):
            run = Run(
                path=path,
                groups=range(first_group, group + 1),
                skipped=skipped,
                first=before + skipped + 1,
                last=before + rows,
                constants=constants,
            )
            runs.append(run)
            first_group = group + 1
            skipped = rows
    return runs


def _batch_rows(about: Any) -> int:
    """The number of rows in a batch, which is never less than the number of columns."""
    return int(max(_BATCH_VALUES // max(about.num_columns, 1), about.num_columns))


def _stored_index(schema: Any) -> dict[str, str | range]:
    """For each level that pandas stored, its field or, if only its ends are stored, its values."""
    about = schema.pandas_metadata or {}
    names = {each.get("field_name"): each["name"] for each in about.get("columns", ())}
    levels = dict[str, str | range]()
    for level in about.get("index_columns", ()):
        if isinstance(level, dict):
            if name := str(level["name"] or "").strip():
                levels[name] = range(level["start"], level["stop"], level["step"])
        elif level in schema.names:
            name = str(names.get(level) or "").strip()
            levels.setdefault("" if _NO_NAME.fullmatch(name) else name, level)
    return levels


def _frame(data: Any, schema: Any, run: Run, done: int) -> pd.DataFrame:
    """Convert Arrow's `data`, which follow the first `done` rows of the run, to a frame."""
    table: pd.DataFrame = _plain(data).to_pandas(ignore_metadata=True)
    index: dict[str, Any] = {}
    skipped = run.skipped + done
    for name, level in _stored_index(schema).items():
        if isinstance(level, str):
            index[name] = table[level]
        else:  # a tool that rewrote the rows may have left the old ends
            index[name] = level.start + level.step * (skipped + table.index)
    table = table.rename(columns=str.strip)
    spare = [name for name in table.columns.tolist() if name in index or _NO_NAME.fullmatch(name)]
    constants = {key: value for key, value in run.constants.items() if key not in table}
    if index or spare or constants:
        before = pd.DataFrame(index, table.index)
        after = pd.DataFrame(constants, table.index)
        table = pd.concat([before, table.drop(columns=spare), after], axis=1)
    table.index = pd.RangeIndex(run.first + done, run.first + done + len(table), name="row")
    return table


def _plain(data: Any) -> Any:
    """Turn lists into text, and into floats the numbers that pandas would hold as objects."""
    import pyarrow as pa

    for j, field in enumerate(data.schema):
        if _is_number(field.type):
            continue
        column, kind = data.column(j), field.type
        has_gaps = column.null_count and (pa.types.is_boolean(kind) or pa.types.is_null(kind))
        if pa.types.is_nested(kind):
            data = data.set_column(j, field.name, pa.array(map(str, column.to_pylist())))
        elif has_gaps or pa.types.is_decimal(kind):
            data = data.set_column(j, field.name, column.cast(pa.float64()))
    return data


def _is_number(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_integer(kind) or types.is_floating(kind))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require("parquet", "Reading Parquet")
    from pyarrow import ArrowException, parquet

    with reading(path, ArrowException), path.open("rb") as file:
        yield parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
