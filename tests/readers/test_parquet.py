"""Parquet files and folders."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pyarrow import parquet

import conjreg as cr

from .tables import MICE, TABLE, VALUES, assert_same, saved

rng = np.random.default_rng(0)


def test_parquet_with_lists_and_its_index_as_a_column_too(read):
    table = TABLE.assign(mouse=TABLE.index, tags=[[1, 2]] * 9)
    assert_same(read(table.to_parquet(), "t.parquet").drop(columns="tags"))


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(rng.permutation(99)[:12], name="k"),
        pd.Index(rng.permutation(99)[:12]),
        pd.RangeIndex(5, 29, 2, name="k"),
        pd.date_range("2026-01-01", periods=12, name="day"),
        pd.MultiIndex.from_arrays([np.arange(12) // 4, np.arange(12) + 50], names=["cage", "k"]),
    ],
)
def test_a_stored_index_labels_the_rows(index):
    found = cr.read_table(saved(VALUES.set_axis(index), "t.parquet"))
    assert found.index.tolist() == list(map(str, index.get_level_values(-1)))
    assert list(found) == list(VALUES)


def test_parquets_strings_are_words(coefficients):
    saved(VALUES.assign(f=["01", "02", "10"] * 4, g=["EU", "NA"] * 6), "t.parquet")
    assert coefficients("t.parquet --y y --x a --keep f g") == ["a", "f[02]", "f[10]", "g[NA]"]


def test_arrows_other_types():
    words = pa.array(["x", "z"] * 6).dictionary_encode()
    saved(VALUES.assign(f=pd.arrays.ArrowExtensionArray(words)), "t.parquet")
    assert cr.read_table("t.parquet")["f"].tolist() == ["x", "z"] * 6
    columns = {"gene": words[:2], "s1": [Decimal("1.5"), Decimal(2)], "s2": [True, None]}
    parquet.write_table(pa.table(columns), "t.parquet")
    assert_array_equal(cr.read_table("t.parquet", transpose=True), [[1.5, 2], [1, np.nan]])


def test_a_parquet_folder_is_one_table():
    table = MICE.assign(site=["n/e", "west"] * 6)
    saved(table, "t.parquet", partition_cols=["site"])
    Path("t.parquet/_SUCCESS").touch()
    assert cr.read_table("t.parquet").to_dict("index") == table.to_dict("index")
    saved(MICE[["a"]], "t.parquet/other.parquet")
    with pytest.raises(ValueError, match="Only some of its files have the column 'b'"):
        cr.read_table("t.parquet")
