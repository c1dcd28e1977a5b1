"""Parquet files, whole or in batches. Rows are numbered from 1, and a stored index comes first."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_scalar

from .._extras import require
from .._limits import require_memory
from ._cells import text_columns
from ._lines import WHOLE_FILE, reading

_BATCH_VALUES = 2**21


def parquet_shape(path: Path) -> tuple[int, int]:
    with _opened(path) as file:
        return file.metadata.num_rows, file.metadata.num_columns


def read_parquet(path: Path) -> pd.DataFrame:
    with _opened(path) as file:
        row = sum(field.type.byte_width if _is_fixed(field) else 8 for field in file.schema_arrow)
        require_memory(2 * row * file.metadata.num_rows, "Reading it whole", WHOLE_FILE)
        table = file.read().to_pandas()
    if table.empty:
        raise ValueError("The file has no rows or no columns.")
    return _tidied(table, 1)


def parquet_parts(path: Path) -> Iterator[tuple[range, int, int]]:
    """Runs of row groups that fill a batch, with the numbers of their first and last rows."""
    with _opened(path) as file:
        about = file.metadata
    first = done = rows = 0
    for group in range(about.num_row_groups):
        rows += about.row_group(group).num_rows
        if rows - done >= _batch_rows(about) or group == about.num_row_groups - 1:
            yield range(first, group + 1), done + 1, rows
            first, done = group + 1, rows


def parquet_batches(
    path: Path, groups: range | None = None, start: int = 1, wanted: Collection[str] | None = None
) -> Iterator[pd.DataFrame]:
    with _opened(path) as file:
        names = set(wanted or ())
        columns = wanted and [name for name in file.schema_arrow.names if name.strip() in names]
        size, chosen = _batch_rows(file.metadata), groups and list(groups)
        index = _named_range(file)
        for batch in file.iter_batches(size, chosen, columns, use_pandas_metadata=True):
            table = batch.to_pandas()
            if index is not None:
                table.index = index[start - 1 : start - 1 + len(table)]
            yield _tidied(table, start)
            start += batch.num_rows


def _named_range(file: Any) -> pd.RangeIndex | None:
    """pandas stores such an index only as its ends, and so a batch lacks it."""
    for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"]:
            return pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
    return None


def _batch_rows(about: Any) -> int:
    return int(max(_BATCH_VALUES // about.num_columns, about.num_columns))


def _is_fixed(field: Any) -> bool:
    from pyarrow import types

    return bool(types.is_integer(field.type) or types.is_floating(field.type))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require("parquet", "Reading Parquet")
    from pyarrow import ArrowException, parquet

    with reading(path, ArrowException), path.open("rb") as file:
        yield parquet.ParquetFile(file, buffer_size=2**18, pre_buffer=False)


def _tidied(table: pd.DataFrame, start: int) -> pd.DataFrame:
    if table.index.name or not isinstance(table.index, pd.RangeIndex):
        unnamed: list[Any] = [i for i, name in enumerate(table.index.names) if i and not name]
        table = table.droplevel(unnamed) if unnamed else table
        names = [name or "" for name in table.index.names]
        table = table.drop(columns=names, errors="ignore").reset_index(names=names)
    nested = [
        name
        for name in text_columns(table)
        if table[name].dtype == object and not table[name].map(is_scalar).all()
    ]
    table = table.astype(dict.fromkeys(nested, str)) if nested else table
    table.index = pd.RangeIndex(start, start + len(table), name="row")
    return table.set_axis([str(name).strip() for name in table.columns.tolist()], axis=1)
