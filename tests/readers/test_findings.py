"""Rows of totals and other statistics."""

import pandas as pd
import pytest

import conjreg as cr

from .tables import MICE, VALUES, saved


@pytest.mark.parametrize("label", ["Median", "SD", "Std dev", "min"])
@pytest.mark.parametrize("first", [False, True])
def test_rows_of_statistics_are_refused(label, first):
    row = MICE.median().to_frame(label).T
    table = pd.concat([row, MICE] if first else [MICE, row]).rename_axis("mouse").reset_index()
    with pytest.raises(ValueError, match=f"is labelled '{label}'"):
        cr.read_table(saved(table[["a", "mouse", "y"]], index=False), id="mouse")


def test_south_dakota_is_not_a_statistic():
    states = ["ND", "OH", "SC", "SD"]
    assert cr.read_table(saved(VALUES[:4].set_axis(states))).index.tolist() == states


@pytest.mark.parametrize(
    "label", ["StDev", "Std. Deviation", "Standard error", "S.E.M.", "Max", "CV%", "median (n=12)"]
)
def test_a_statistic_is_known_by_its_words_in_a_file_and_in_a_frame(label):
    table = pd.concat([MICE, MICE.max().to_frame(label).T])
    with pytest.raises(ValueError, match="is labelled"):
        cr.read_table(saved(table))
    with pytest.raises(ValueError, match="is labelled"):
        cr.fit(table[["a", "b"]], table["y"])


@pytest.mark.parametrize("label", ["Max", "Std 1", "Total knee", "Standard", "N", "Minnie"])
def test_samples_with_names_like_statistics_are_fitted(label):
    table = cr.read_table(saved(MICE.rename({"m11": label})))
    assert cr.fit(table[["a", "b"]], table["y"]).names == cr.fit(MICE[["a", "b"]], MICE["y"]).names
