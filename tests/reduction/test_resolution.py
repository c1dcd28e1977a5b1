"""A source remembers the precision in which the caller stored each column."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import conjreg as cr
from conjreg._inputs import library, training_data
from conjreg._reduction import distributed_data, rows_at_hand

HALF, SINGLE, DOUBLE = (float(np.finfo(kind).eps) for kind in (np.float16, np.float32, float))


def source(X, weights=None):
    rows = len(weights) if weights is not None else X.shape[0]
    y = np.random.default_rng(1).normal(size=rows)
    read = distributed_data if library(X) == "dask" else training_data
    return rows_at_hand(read(X, y, weights, cr.Shrinkage(), True, several=False, na=None)).data.X


def mixed(rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    frame = frame.astype({"a": "float32", "c": "float16", "d": "Float32"})
    frame.insert(1, "f", pd.Categorical(np.arange(rows) * 3 // rows))
    return frame.assign(count=rng.integers(9, size=rows, dtype=np.int8))


MIXED = [SINGLE, DOUBLE, DOUBLE, DOUBLE, DOUBLE, HALF, SINGLE, DOUBLE]


@pytest.mark.parametrize("store", [np.asarray, sparse.coo_array, pd.DataFrame])
@pytest.mark.parametrize(("kind", "expected"), [("f4", SINGLE), ("f8", DOUBLE), ("i1", DOUBLE)])
def test_one_type(store, kind, expected):
    X = source(store(np.random.default_rng(0).uniform(0, 9, (8, 3)).astype(kind)))
    for each in X, X.only(np.arange(4)), X.copy(""):
        assert each.resolution().tolist() == [expected] * 3


@pytest.mark.parametrize("rows", [12, 40_000])
def test_mixed_frames(rows):
    X = source(mixed(rows))
    for each in X, X.only(np.arange(4)), X.copy(""), pickle.loads(pickle.dumps(X)):
        assert each.resolution().tolist() == MIXED


def test_dask_frames():
    dd = pytest.importorskip("dask.dataframe")
    tall, wide = mixed(60), mixed(4).drop(columns="f")
    assert source(dd.from_pandas(tall, 4), np.ones(60)).resolution().tolist() == MIXED
    X = source(dd.from_pandas(wide, 2), np.arange(4.0))
    assert X.resolution().tolist() == [SINGLE, DOUBLE, HALF, SINGLE, DOUBLE]
