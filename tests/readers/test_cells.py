"""Which cells are numbers, gaps or levels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import conjreg as cr

from .tables import MICE, VALUES, saved

rng = np.random.default_rng(0)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
@pytest.mark.parametrize("layout", ["rows", "transposed", "sample sheet"])
def test_codes_for_missing_values_spare_the_labels(name, layout):
    table = MICE.rename(index={"m0": "-9", "m1": "."}).assign(sex=list("MF.") * 4)
    table.iloc[[2, 5], [0, 2]] = -9
    expected = table.mask(table.isin([-9, "."]))
    if layout == "transposed":
        found = cr.read_table(saved(table.T.astype(str), name), transpose=True, na=[-9, "."])
    elif layout == "rows":
        found = cr.read_table(saved(table, name), na=[-9, "."])
    else:
        found = cr.read_table(
            saved(table[[]].assign(x=1), "a.csv"), samples=saved(table, name), na=[-9, "."]
        )
    assert found.index.tolist() == table.index.tolist()
    assert_array_equal(found[list(table)].isna(), expected.isna())
    assert_array_equal(found[list(VALUES)], expected[list(VALUES)])


@pytest.mark.parametrize("width", [3, 600])
def test_a_word_as_a_code_leaves_numbers(width):
    table = pd.DataFrame(rng.normal(size=(5, width))).add_prefix("g")
    table = table.mask(rng.uniform(size=table.shape) < 0.2)
    assert_allclose(cr.read_table(saved(table, index=False, na_rep="."), na="."), table)


@pytest.mark.parametrize(
    ("cells", "options", "names"),
    [
        (["1", "2", "1.0", "2.0"], "--factor f", ["f[2]"]),
        (["TRUE", "FALSE", "1", "0"], "", ["f"]),
        (["wild type", "ko", "wild  type", "ko"], "", ["f[wild type]"]),
        (["M", "F", "n/a", "."], "--drop-missing --na .", ["f[M]"]),
    ],
)
def test_a_level_in_two_spellings_is_one(coefficients, cells, options, names):
    saved(MICE.assign(f=cells * 3))
    assert coefficients(f"t.csv --y y --x a --keep f {options}") == ["a", *names]


def test_a_level_that_may_be_a_gap_is_named(caplog):
    cr.read_table(saved(MICE.assign(f=["M", "F", "null", "."] * 3)))
    assert "'.', 'null' is read as a word" in caplog.text


@pytest.mark.parametrize("layout", ["rows", "transposed", "sample sheet"])
def test_a_quoted_na_is_a_word_but_not_among_numbers(layout):
    rows = [["id", "region", "x"], ["a", '"NA"', "1"], ["b", "EU", '"NA"'], ["c", "NA", "3"]]
    if layout == "transposed":
        rows = zip(*rows, strict=True)
    name = saved("".join(",".join(row) + "\n" for row in rows))
    options = {"transpose": layout == "transposed", "id": "id"}
    if layout == "sample sheet":
        name, options = saved("id,z\na,1\nb,2\nc,3\n", "data.csv"), {"samples": name}
    found = cr.read_table(name, **options)
    assert found["region"].fillna("gap").tolist() == ["NA", "EU", "gap"]
    assert_array_equal(found["x"], [1, np.nan, 3])
    assert cr.read_table(name, na="NA", **options)["region"].isna().sum() == 2
