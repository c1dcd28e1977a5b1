"""Parsing rows, in blocks or as one long column."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import conjreg as cr
from conjreg._readers import text as _text

from .tables import assert_same, saved

rng = np.random.default_rng(0)


def test_ids_keep_their_zeros_and_quoted_cells_their_separators(read):
    table = read('y,no,note\n1,007,"a, ""b""\nc"\n2,08,5" tall\n', id="NO")
    assert table["note"].to_dict() == {"007": 'a, "b" c', "08": '5" tall'}


@given(
    seed=st.integers(0, 999),
    kinds=st.lists(st.sampled_from("nnnnnngit"), min_size=2, max_size=12),
    form=st.sampled_from([(",", "."), (";", ","), ("\t", "."), (" ", "."), ("\t", ",")]),
    quoting=st.sampled_from([0, 1, 2]),
    wide=st.booleans(),
)
def test_any_table_comes_back_by_either_route(tmp_path_factory, seed, kinds, form, quoting, wide):
    rng = np.random.default_rng(seed)
    columns = {
        "n": lambda: rng.normal(size=11) * 10.0 ** rng.integers(-9, 9),
        "g": lambda: np.where(rng.uniform(size=11) < 0.3, np.nan, rng.normal(size=11)),
        "i": lambda: rng.integers(3, size=11),
        "t": lambda: rng.permutation(
            ["1", "a b", "c, d", "e;f", "x", "x", "x", "x", "x", "1", "1"]
        ),
    }
    table = pd.DataFrame({f"c{j}": columns[kind]() for j, kind in enumerate(kinds)})
    table.index = pd.Index([f"r{i}" for i in range(11)], name="id")
    path = tmp_path_factory.getbasetemp() / "any.txt"
    table.to_csv(path, sep=form[0], decimal=form[1], quoting=quoting, na_rep="NA")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_text, "_WIDE", 1 if wide else 99)
        patch.setattr(_text, "_BLOCK_CELLS", 20)
        patch.setattr(_text, "_FEWEST_ROWS", 2)
        assert_same(cr.read_table(path), table)


def test_a_word_far_into_a_wide_table_is_found(read):
    table = pd.DataFrame(rng.normal(size=(5, 600))).add_prefix("g").astype(object)
    table.iloc[3, 400] = "n.d."
    found = read(table.to_csv(index=False))
    with pytest.raises(ValueError, match=r"'g400' is mostly numbers, but row 3 has 'n\.d\.'"):
        cr.fit(found, np.arange(5))


def test_tiny_decimals_keep_their_digits():
    tiny = "0.00000000000000001234"
    table = cr.read_table(saved(f"a,b\n{tiny},{tiny}\n1,−1\n"))
    assert_allclose(table.iloc[0], 1.234e-17, rtol=1e-15)


@pytest.mark.parametrize(("width", "widths_parsed"), [(400, {401}), (600, {1})])
def test_only_a_wide_run_of_numbers_is_parsed_as_one_column(
    read, monkeypatch, width, widths_parsed
):
    table = pd.DataFrame(rng.normal(size=(3, width)), index=["a", "b", "c"]).add_prefix("g")
    seen = set()
    read_csv = pd.read_csv

    def watched(*args, **options):
        seen.add(len(options["names"]))
        return read_csv(*args, **options)

    monkeypatch.setattr(pd, "read_csv", watched)
    assert_same(read(table.round(6).to_csv()), table.round(6))
    assert seen == widths_parsed
