"""Numbers that stand for a missing value are refused, and honest ones are not."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import conjreg as cr
from conjreg._base import command_line
from conjreg._cli import main
from conjreg._inputs.screening import matrix as matrix_guard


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


@pytest.mark.parametrize("store", [np.asarray, in_dask])
@pytest.mark.parametrize(
    "codes", [[-9, -9, -8], [999, 999, 998], [999, 888], [999.9], [99.9], [-3.4028235e38]]
)
def test_further_codes_alone_and_in_company(codes, store):
    X, y = genotypes(200, 10)
    y[[3, 70, 140][: len(codes)]] = codes
    with pytest.raises(ValueError, match=r"y has \S+ in row 3\. That is a common code"):
        cr.fit(store(X), y)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, in_dask])
def test_fives_are_a_code_among_dosages_but_not_among_counts(store):
    X, y = genotypes(200, 40)
    X[range(10), range(10)] = 5
    with pytest.raises(ValueError, match="'x0' of X has 5 in row 0"):
        cr.fit(store(X), y)
    X[199, 39] = 3
    assert cr.fit(store(X), y).rows == 200


def test_nine_tops_a_skewed_score_but_not_an_even_one():
    X, _ = genotypes(42)
    assert cr.fit(X, np.repeat([1, 2, 3, 4, 5, 9], [17, 11, 6, 4, 2, 2])).rows == 42
    with pytest.raises(ValueError, match="y has 9 in row 40"):
        cr.fit(X, np.repeat([1, 2, 3, 4, 5, 9], [8, 8, 8, 8, 8, 2]))


@pytest.mark.parametrize("store", [np.asarray, in_dask])
@pytest.mark.parametrize("shape", [(60, 80), (200, 10)])
@pytest.mark.parametrize("fit", [cr.fit, cr.fit_many])
def test_a_model_remembers_its_codes(fit, shape, store, tmp_path):
    X, y = genotypes(*shape)
    fit(store(X), y, na=[9]).update(X[:2], y[:2] + 1, na=[-9]).save(tmp_path / "model")
    post, coded = cr.load(tmp_path / "model"), X[:2].copy()
    coded[1, 4] = 9
    with pytest.raises(ValueError, match="'x4' of X_new has a missing value, 9, in row 1"):
        post.predict(coded)
    for na in None, ():
        with pytest.raises(ValueError, match="has a missing value, -9, in row 0"):
            post.update(X[:2], np.array([-9, 25]), na=na)


def test_a_model_remembers_that_the_guard_is_off(tmp_path):
    X, y = genotypes()
    y[[0, 40]] = -9
    cr.fit(X[:30], y[:30], na=()).save(tmp_path / "model")
    assert cr.load(tmp_path / "model").update(X[30:], y[30:]).rows == 60


def test_the_estimator_remembers_its_codes():
    regressor = pytest.importorskip("conjreg.sklearn").ConjugateRegressor
    X, y = genotypes()
    model = regressor(na=[9]).fit(X, y)
    with pytest.raises(ValueError, match="X_new has a missing value, 9"):
        model.predict(np.full((1, 80), 9))
    with pytest.raises(ValueError, match="y has a missing value"):
        model.score(X[:2], [9, 25])


@pytest.mark.parametrize("code", ["9", "."])
def test_later_commands_use_the_codes_of_the_fit(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = genotypes(60, 4)
    table = pd.DataFrame(X).add_prefix("g").assign(y=y).astype(str)
    table.loc[[1, 58], "g2"] = code
    table[:57].to_csv("old.csv", index=False)
    table[57:].to_csv("new.csv", index=False)
    assert main(f"fit old.csv --y y --na {code} --drop-missing --save model".split()) == 0
    for command in "predict", "update":
        capsys.readouterr()
        assert main([command, "model", "new.csv"]) == 1
        assert "has a missing value" in capsys.readouterr().err
        assert main([command, "model", "new.csv", "--drop-missing"]) == 0
        assert "dropped 1 of 3 rows" in capsys.readouterr().err


def test_a_small_matrix_is_tallied_only_if_a_column_ends_at_a_code(monkeypatch):
    tally = Mock(wraps=matrix_guard._matrix_tally)
    monkeypatch.setattr(matrix_guard, "_matrix_tally", tally)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 12)), rng.normal(size=300)
    cr.fit(X, y)
    tally.assert_not_called()
    X[7, 3] = -999
    with pytest.raises(ValueError, match="'x3' of X has -999 in row 7"):
        cr.fit(X, y)
    tally.assert_called_once()
