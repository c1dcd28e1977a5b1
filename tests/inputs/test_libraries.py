"""Whatever has labels is matched by them, or refused."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import conjreg as cr


def samples(rows=30):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), [f"s{i}" for i in range(rows)], list("abc"))
    return X, (X @ [3, -2, 0] + rng.normal(size=rows)).rename("y")


def as_arrow(frame):
    return pytest.importorskip("pyarrow").table(frame.to_dict("list"))


def as_records(frame):
    return np.asarray(frame.to_records(index=False))


def as_xarray(frame):
    return pytest.importorskip("xarray").DataArray(frame)


def as_dataset(frame):
    return pytest.importorskip("xarray").Dataset(frame)


def as_patsy(frame):
    """patsy's matrix is an array with this one attribute."""
    matrix = frame.to_numpy().view(type("DesignMatrix", (np.ndarray,), {}))
    matrix.design_info = SimpleNamespace(column_names=list(frame))
    return matrix


def as_formulaic(frame):
    """formulaic's matrix is a proxy for what it wraps."""
    proxy = type("ModelMatrix", (), {"__module__": "formulaic.model_matrix"})()
    proxy.__wrapped__ = frame
    return proxy


@pytest.mark.parametrize(
    "convert", [as_arrow, as_records, as_xarray, as_dataset, as_patsy, as_formulaic]
)
def test_columns_are_matched_by_name(convert):
    X, y = samples()
    expected, post = cr.fit(X, y), cr.fit(convert(X), y)
    assert post.names == ["intercept", "a", "b", "c"]
    assert_allclose(post.predict(convert(X[["c", "a", "b"]])).mean(), expected.predict(X).mean())


def test_named_tuples_are_matched_by_name():
    X, y = samples()
    post, rows = cr.fit(X, y), list(X[["c", "a", "b"]].itertuples(index=False))
    assert_allclose(post.predict(rows).mean(), post.predict(X).mean())
    assert_allclose(post.predict(rows[0]).mean(), post.predict(X[:1]).mean())


def test_rows_of_xarray_are_compared():
    X, y = samples()
    for arguments in (as_xarray(X), y[::-1]), (X, as_xarray(y[::-1])):
        with pytest.raises(ValueError, match="different pandas indexes"):
            cr.fit(*arguments)
    with pytest.raises(ValueError, match="X and weights have different"):
        cr.fit(X, y, weights=as_xarray(y.abs()[::-1]))


def test_an_unknown_table_is_refused():
    with pytest.raises(ValueError, match="has named columns"):
        cr.fit(SimpleNamespace(columns=["a"]), [1.0, 2.0])


def test_arrow_dictionaries_are_categorical():
    arrow = pytest.importorskip("pyarrow")
    X, y = samples()
    site = ["q", "p", "r"] * 10
    held = X.assign(site=pd.arrays.ArrowExtensionArray(arrow.array(site).dictionary_encode()))
    plain = X.assign(site=pd.Categorical(site, ["q", "p", "r"]))
    post, expected = cr.fit(held, y), cr.fit(plain, y)
    assert post.names == expected.names
    assert_allclose(post.predict(held).mean(), expected.predict(plain).mean())


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_a_repeated_boolean_entry_is_still_true(kind):
    X = kind((np.ones(5, dtype=bool), [0, 0, 1, 2, 3], [0, 2, 3, 4, 5]), shape=(4, 4))
    y, prior = [1.0, 3.0, 2.0, 5.0], cr.Shrinkage(1.0)
    assert_allclose(cr.fit(X, y, prior).coef.mean(), cr.fit(np.eye(4), y, prior).coef.mean())


@pytest.mark.parametrize(
    "levels", [("wild type", "wild  type"), ("TRUE", "1"), ("2", "2.0"), ("M", "m.")]
)
def test_one_level_spelt_two_ways(levels):
    X, y = samples()
    with pytest.raises(ValueError, match="look like one level"):
        cr.fit(X.assign(f=[*levels, "u", "v", "w"] * 6), y, cr.Shrinkage(keep="f"))


def test_a_category_spaced_two_ways():
    X, y = samples()
    with pytest.raises(ValueError, match="look like one level"):
        cr.fit(X.assign(f=pd.Categorical(["ko", "ko ", "wt"] * 10)), y)


def test_a_kept_column_of_ids_is_refused_before_it_is_coded():
    X, y = samples(50_000)
    with pytest.raises(ValueError, match="'f' has 50,000 levels"):
        cr.fit(X.assign(f=X.index), y, cr.Shrinkage(keep="f"))
