"""Decimal commas and thousands separators."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import conjreg as cr

from .tables import MICE, saved


def test_numbers_with_three_decimals(read):
    assert read("y;x\n1,500;2,250\n3,125;1,000\n")["y"].tolist() == [1.5, 3.125]
    assert read("y\tx\n1,500\t1\n3\t2\n", decimal=",")["y"].tolist() == [1.5, 3]
    unclear = read("y\tx\n1,500\t1\n3\t2\n")
    with pytest.raises(ValueError, match="'1,500', whose comma may separate thousands"):
        cr.fit(unclear[["x"]], unclear["y"])


@pytest.mark.parametrize("cell", ["1.234", "1.5"])
def test_a_point_among_decimal_commas_is_named_and_not_guessed(read, cell):
    table = read(f"y;x\n1,5;2,5\n2,5;{cell}\n0,5;3,25\n1,5;1,25\n")
    with pytest.raises(ValueError, match=f"'x' is mostly numbers, but row 1 has '{cell}'"):
        cr.fit(table[["x"]], table["y"])


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(("usual", "rare"), [("1.234", "950"), ("950", "1.234")])
def test_thousands_points_are_asked_about_however_rare(separator, usual, rare):
    saved(pd.DataFrame({"y": 1, "reads": [usual, rare, *[usual] * 500]}), sep=separator)
    with pytest.raises(ValueError, match=r"'1\.234' could be a fraction.*decimal='\.'"):
        cr.read_table("t.csv")
    with pytest.raises(ValueError, match=r"^t\.csv: '1\.234' could be"):
        cr.read_table(saved(MICE, "m.csv"), samples="t.csv")
    assert set(cr.read_table("t.csv", decimal=".")["reads"]) == {1.234, 950}


def test_fractions_with_three_decimals_are_not_thousands():
    assert cr.read_table(saved("y,x\n1,7.000\n2,1.234\n"))["x"].tolist() == [7, 1.234]
    assert cr.read_table(saved("y,x\n1,0\n2,1.234\n"))["x"].tolist() == [0, 1.234]
    table = pd.DataFrame({"y": [1, 2], "x": [950, 1.234]})
    assert_array_equal(cr.read_table(saved(table, "t.xlsx")), table)
