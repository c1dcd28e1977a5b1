"""Matching typed names to a file's."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import conjreg as cr
from conjreg._cli import main

from .tables import VALUES, saved


def test_names_that_are_numbers_match_without_trailing_zeros():
    table = VALUES.set_axis(["y", "900.0", "900.50"], axis=1)
    short = table.set_axis(["y", 900, 900.5], axis=1)
    post = cr.fit(table.drop(columns="y"), table["y"])
    assert_allclose(post.predict(short.iloc[:, ::-1]).mean(), post.predict(table).mean())
    assert main(["fit", saved(table, index=False), "--y", "y", "--save", "m"]) == 0
    assert main(["predict", "m", saved(short, "t.xlsx", index=False), "--out", "p.csv"]) == 0
    assert_allclose(pd.read_csv("p.csv")["mean"], post.predict(table).mean())

    plots = VALUES[["a", "b"]].set_axis(["1.1", "1.10"], axis=1)
    with pytest.raises(ValueError, match=r"lacks the column '1\.10'"):
        cr.fit(plots, VALUES["y"]).predict(plots[["1.1"]])
