"""Which column labels the rows."""

import numpy as np
import pandas as pd
import pytest

import conjreg as cr
from conjreg._cli import main

from .tables import IDS, MICE, VALUES, saved

rng = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("first", "labelled"),
    [
        (["a", "b", "c"], True),
        (["1a", "2a", "3"], True),
        (["a", "b", "a"], False),
        (["1.5", "2.5", "oops"], False),
        (["12%", "15%", "9%"], False),
        (["2026-01-01", "2026-01-02", "2026-01-03"], False),
    ],
)
def test_only_distinct_words_are_taken_for_row_labels(read, first, labelled):
    table = read("first,y\n" + "".join(f"{cell},1\n" for cell in first))
    assert table.index.tolist() == (first if labelled else [0, 1, 2])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("field", IDS["plots"]),
        ("county", IDS["padded"]),
        ("well", IDS["wells"]),
        ("animal", rng.permutation(900)[:12]),
        ("eid", rng.integers(10**6, 6 * 10**6, 12)),
    ],
)
@pytest.mark.parametrize("row_numbers", [False, True])
def test_a_first_column_of_ids_labels_the_rows(name, cells, row_numbers):
    table = VALUES.set_axis(pd.Index(cells, name=name)).reset_index()
    found = cr.read_table(saved(table, index=row_numbers))
    assert (found.index.tolist(), list(found)) == (list(map(str, cells)), list(VALUES))


@pytest.mark.parametrize("name", ["year", "dose", "lipid"])
def test_other_whole_numbers_in_the_first_column_are_data(name):
    table = VALUES.set_axis(pd.RangeIndex(1990, 2002, name=name))
    assert cr.read_table(saved(table))[name].tolist() == list(range(1990, 2002))


def test_an_option_can_make_ids_a_predictor(coefficients):
    saved(VALUES.rename_axis("animal"))
    assert coefficients("t.csv --y y") == ["a", "b"]
    assert coefficients("t.csv --y y --keep animal") == ["animal", "a", "b"]


@pytest.mark.parametrize("prefix", ["", "s"])
def test_a_repeated_id_is_named_and_not_fitted(prefix, caplog):
    ids = [f"{prefix}{i}" for i in [*range(11), 7]]
    table = cr.read_table(saved(VALUES.set_axis(pd.Index(ids, name="animal"))))
    assert f"repeats '{prefix}7'" in caplog.text
    with pytest.raises(ValueError, match="'animal'"):
        cr.fit(table.drop(columns="y"), table["y"])


def test_a_pedigree_is_not_shrunk(coefficients, capsys):
    family = np.arange(12) // 3
    table = MICE.assign(FID=family, PAT=500 + family, MAT=700 + family)
    assert main(["fit", saved(table), "--y", "y"]) != 0
    assert "'FID', 'PAT'" in capsys.readouterr().err
    assert coefficients("t.csv --y y --drop FID PAT MAT") == ["a", "b"]
    assert coefficients("t.csv --y y --drop FID PAT") == ["a", "b", "MAT"]
