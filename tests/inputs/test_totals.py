"""A row that sums up the others is refused, whatever its place and label."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import conjreg as cr


def sheet(rows, columns=3):
    """The first column is y."""
    return np.random.default_rng(0).normal(10, 2, (rows, columns + 1)).round(2)


def in_dask(X):
    return pytest.importorskip("dask.array").from_array(X, chunks=(len(X) // 3, 30))


@pytest.mark.parametrize("shape", [(24, 3), (20, 60), (2000, 3)])
@pytest.mark.parametrize("store", [np.asarray, np.float32, sparse.csr_array, in_dask])
@pytest.mark.parametrize("kind", ["sum", "mean"])
def test_anywhere_and_in_any_store(kind, store, shape):
    table = sheet(*shape)
    for place in 0, len(table) // 2, len(table):
        rows = np.insert(table, place, getattr(table, kind)(axis=0).round(2), axis=0)
        with pytest.raises(ValueError, match=f"Row {place} is the {kind} of other"):
            cr.fit(store(rows[:, 1:]), rows[:, 0])


@pytest.mark.parametrize("added", [["sum", "mean"], ["mean", "std"], ["count", "std", "sum"]])
def test_several_summaries_beside_a_factor_and_a_year(added):
    frame = pd.DataFrame(sheet(30), columns=list("yabc"))
    # A plain label such as "sum" would be refused before the values are compared.
    frame = pd.concat([frame, frame.agg(added).round(2).rename("my_{}_row".format)])
    frame = frame.assign(
        year=2000 + np.arange(len(frame)) % 7, site=np.resize(["p", "q"], len(frame))
    )
    with pytest.raises(ValueError, match=r"Row 'my_(sum|mean)_row' is the \1 of other rows"):
        cr.fit(frame.drop(columns="y"), frame["y"], cr.Shrinkage(keep="site"))


@pytest.mark.parametrize("store", [np.asarray, in_dask])
def test_subtotals(store):
    rows = np.vstack([np.vstack([part, part.sum(axis=0)]) for part in np.split(sheet(40), 4)])
    with pytest.raises(ValueError, match=r"Row 10 is the sum of other rows"):
        cr.fit(store(rows[:, 1:]), rows[:, 0])


def test_a_total_taken_before_the_data_were_rounded():
    table = np.random.default_rng(0).normal(10, 2, (50, 4))
    rows = np.vstack([table, table.sum(axis=0)]).round(1)
    with pytest.raises(ValueError, match="Row 50 is the sum"):
        cr.fit(rows[:, 1:], rows[:, 0])


def test_the_way_out():
    table = sheet(24)
    row = table.mean(axis=0)
    assert cr.fit(table[:, 1:], table[:, 0]).update(row[1:], row[0]).rows == 25


@pytest.mark.parametrize(
    "design",
    [
        [*product([100, 200], [20, 70], [1.5, 8.5]), (150, 45, 5)],
        [np.array(parts) / sum(parts) for parts in product([0, 1], repeat=3) if any(parts)],
        [(x,) for x in [0, 10, 30, 40, 50, 60, 70, 80, 90, 100, 20, 50]],
    ],
)
def test_a_centre_point_passes_even_with_the_mean_response(design):
    y = sheet(len(design) - 1)[:, 0]
    post = cr.fit(np.array(design), np.append(y, y.mean().round(2)))
    assert post.rows == len(design)


def test_small_whole_numbers_pass():
    rng = np.random.default_rng(0)
    for _ in range(100):
        table = rng.integers(0, 4, (8, 3))
        assert (
            cr.fit(table[:, 1:], table[:, 0], cr.Shrinkage(1, noise_df=1, noise_variance=1)).rows
            == 8
        )


def test_the_spectrum_of_a_mixtures_centre_passes_and_a_mean_of_spectra_does_not():
    rng = np.random.default_rng(0)
    pure = rng.uniform(0, 1, (3, 40))
    lattice = np.array([parts for parts in product(range(4), repeat=3) if sum(parts) == 3]) / 3
    assert cr.fit((lattice @ pure).round(3), (100 * lattice[:, 0]).round(1)).rows == 10
    shares = rng.dirichlet([1, 1, 1], 10)
    shares = np.vstack([shares, shares.mean(axis=0)])
    with pytest.raises(ValueError, match="Row 10 is the mean"):
        cr.fit((shares @ pure).round(4), (100 * shares[:, 0]).round(2))
