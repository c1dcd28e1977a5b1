"""Numbers that stand for a missing value are refused, and honest ones are not."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import conjreg as cr
from conjreg._wording import command_line


def genotypes(rows=60, columns=80):
    rng = np.random.default_rng(0)
    X = rng.binomial(2, rng.uniform(0.1, 0.5, columns), (rows, columns)).astype(np.int8)
    return X, (25 + X[:, 0] + rng.normal(0, 3, rows)).round(1)


def in_dask(X):
    return pytest.importorskip("dask.array").from_array(X, chunks=(50, 100))


def test_a_coded_response_is_refused_by_every_function():
    X, y = genotypes()
    post, coded = cr.fit(X, y), np.where(np.arange(60) == 7, -9, y)
    for job in cr.fit, cr.loo, cr.fit_many, post.update:
        with pytest.raises(ValueError, match=r"has -9 in row 7\..*na=\[-9\].*na=\(\)"):
            job(X, coded)
    assert cr.fit(X, coded, na=()).rows == 60
    with command_line(), pytest.raises(ValueError, match=r"--na -9.*--na none"):
        cr.fit(X, coded)


@pytest.mark.parametrize("shape", [(60, 800), (900, 40)])
@pytest.mark.parametrize("store", [np.asarray, np.float64, sparse.csr_array, in_dask])
@pytest.mark.parametrize("code", [9, -1, -127])
def test_one_coded_genotype_is_found(code, store, shape):
    X, y = genotypes(*shape)
    X[59, 37] = code
    with pytest.raises(ValueError, match=f"'x37' of X has {code} in row 59"):
        cr.fit(store(X), y)
    with pytest.raises(ValueError, match=f"'x37' of X has a missing value, {code}, in row 59"):
        cr.fit(store(X), y, na=[code])


def test_one_code_in_a_wide_matrix_of_measurements():
    X = np.random.default_rng(0).normal(8, 1, (20, 4000))
    X[11, 1234] = -999
    with pytest.raises(ValueError, match="'x1234' of X has -999 in row 11"):
        cr.fit(X, genotypes(20)[1])


def test_a_code_is_judged_against_every_partition():
    X, y = genotypes(200, 10)
    y[150:] = -9
    with pytest.raises(ValueError, match=r"y has -9 in row 150.*50 times"):
        cr.fit(in_dask(X), y)
    y[:50] = np.arange(-20, 30)
    assert cr.fit(in_dask(X), y).rows == 200


def test_a_mapped_matrix(tmp_path):
    X, y = genotypes()
    X[3, 5] = -127
    np.save(tmp_path / "X.npy", X)
    with pytest.raises(ValueError, match="'x5' of X has -127 in row 3"):
        cr.fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y)


def test_covariates_neither_hide_a_code_nor_pass_for_one():
    X, y = genotypes()
    rng = np.random.default_rng(1)
    covariates = {"age": np.arange(60) + 9, "sex": [-1, 1] * 30, "pc": rng.normal(size=60)}
    frame = pd.DataFrame(X).add_prefix("snp").assign(**covariates)
    assert cr.fit(frame, y).rows == 60
    frame.loc[4, "snp2"] = 9
    with pytest.raises(ValueError, match="'snp2' of X has 9 in row 4"):
        cr.fit(frame, y)


@pytest.mark.parametrize("code", [-9, 999])
def test_a_kept_column_is_judged_alone_and_a_shrunk_one_is_not(code):
    X, y = genotypes()
    frame = pd.DataFrame(X).add_prefix("snp").assign(age=[code, *range(20, 79)])
    assert cr.fit(frame, y).rows == 60
    with pytest.raises(ValueError, match=f"'age' of X has {code} in row 0"):
        cr.fit(frame, y, cr.Shrinkage(keep="age"))


def test_declared_codes_are_like_nan_and_leave_the_guard_on():
    X, y = genotypes()
    y[:2] = 0, -99
    with pytest.raises(ValueError, match="y has a missing value, 0, in row 0"):
        cr.fit(X + 1, y, na=[0])
    weights = np.arange(60) > 0
    with pytest.raises(ValueError, match="-99 in row 1"):
        cr.fit(X + 1, y, weights=weights, na=[0])
    assert cr.fit(X + 1, y, weights=np.arange(60) > 1, na=[0]).rows == 58
    with pytest.raises(ValueError, match="na must be a list of numbers"):
        cr.fit(X, y, na="-9")


def test_honest_codings_pass():
    X, y = genotypes()
    scores = np.random.default_rng(1).choice([1, 3, 5, 9], 60, p=[0.4, 0.3, 0.2, 0.1])
    for matrix, response in (X - 1, y), (X, scores), (255 * (X > 0), y), (X, np.sign(y - 25)):
        assert cr.fit(matrix, response).rows == 60


def test_predict_refuses_a_genotype_that_was_not_read():
    X, y = genotypes()
    post = cr.fit(X, y)
    X[1, 2] = -127
    with pytest.raises(ValueError, match="'x2' of X_new has -127 in row 1"):
        post.predict(X[:3])
    assert len(post.predict(X[:3].astype(float)).mean()) == 3
