"""Bad input gets a ValueError that names the cause."""

import numpy as np
import pandas as pd
import pytest
from oracle import simulate
from scipy import sparse, stats

import conjreg as cr

X, y = simulate(10, 3)
TABLE = pd.DataFrame(X, columns=["age", "bmi", "bp"], index=[f"m{i}" for i in range(10)])
GROUPED = TABLE.assign(diet=["fish", "sun"] * 5)
POST = cr.fit(GROUPED, y, cr.Shrinkage(keep="diet"))
REFERENCE = cr.Reference()


def with_value(values, index, value):
    changed = values.copy()
    (changed if isinstance(changed, np.ndarray) else changed.loc)[index] = value
    return changed


def normal_gamma(precision, **options):
    return cr.fit(X, y, cr.NormalGamma(precision, **options))


def keeping(table, keep):
    return cr.fit(table, y, cr.Shrinkage(keep=keep))


REFUSALS = {
    # Values
    "'x1' of X has a missing value in row 4": lambda: cr.fit(with_value(X, (4, 1), np.nan), y),
    "'bp' of X has an infinite value in row 'm2'": lambda: cr.fit(
        with_value(TABLE, ("m2", "bp"), -np.inf), y
    ),
    "'diet' of X has a missing value in row 'm3'": lambda: keeping(
        with_value(GROUPED, ("m3", "diet"), None), "diet"
    ),
    "'age' of X has a missing value in row 'm1'": lambda: cr.fit(
        with_value(TABLE.astype("Float64"), ("m1", "age"), pd.NA), y
    ),
    "'bmi' of X has a missing value in row 'm1'": lambda: cr.fit(
        with_value(TABLE.astype(object), ("m1", "bmi"), pd.NA), y
    ),
    "'x0' of X has a missing value in row 0": lambda: cr.fit(np.ma.masked_equal(X, X[0, 0]), y),
    "y has a missing value in row 'm7'": lambda: cr.fit(TABLE, with_value(y, 7, np.nan)),
    "too large to square": lambda: cr.fit(with_value(X, (0, 0), 1e300), y),
    "too small to square": lambda: cr.fit(X * [1, 1e-200, 1], y),
    "y .* too small to square": lambda: cr.fit(X, y * 1e-200),
    "real numbers.*complex": lambda: cr.fit(X + 1j, y),
    "dense array": lambda: cr.fit_many(X, sparse.csr_array(X)),
    "'y' must hold numbers, or have two levels": lambda: cr.fit(X, list("abcabcabca")),
    # Shapes
    "10 rows but y has 9 values": lambda: cr.fit(X, y[:9]),
    "10 rows but weights has 2 values": lambda: cr.fit(X, y, weights=[1, 2]),
    "y must be one column": lambda: cr.fit(X, X),
    "table of rows and columns": lambda: cr.fit(X[:, :, None], y),
    "X and y have different pandas indexes": lambda: cr.fit(TABLE, pd.Series(y, TABLE.index[::-1])),
    "y and weights have different": lambda: cr.fit(X, pd.Series(y), weights=TABLE["age"].abs()),
    "no rows": lambda: cr.fit(X[:0], y[:0]),
    "intercept must be True or False; got the type ndarray": lambda: cr.fit(
        X, y, cr.Shrinkage(), y
    ),
    "nothing to fit": lambda: cr.fit(X[:, :0], y, intercept=False),
    "Too few rows: 1 row": lambda: cr.fit(X[:1], y[:1]),
    "more rows than coefficients.*4 rows for 4 .*Shrinkage": lambda: cr.fit(
        X[:4], y[:4], REFERENCE
    ),
    "'mouse' has 10 levels": lambda: cr.fit(TABLE.assign(mouse=TABLE.index), y, REFERENCE),
    # Weights
    "negative value -1 in row 'm2'": lambda: cr.fit(TABLE, y, weights=with_value(y * 0, 2, -1)),
    "weights has a missing": lambda: cr.fit(X, y, weights=y * np.nan),
    "every weight is zero": lambda: cr.fit(X, y, weights=0 * y),
    # Columns
    "'diet' is text.*keep.*categorical.*row labels.*drop": lambda: cr.fit(GROUPED, y),
    "'age' is mostly numbers, but row 'm5' has 'n.d.'": lambda: keeping(
        with_value(TABLE.astype(str), ("m5", "age"), "n.d."), "age"
    ),
    "'day' holds datetime": lambda: keeping(TABLE.assign(day=pd.Timestamp(2020, 1, 1)), "day"),
    "'site' has only the level": lambda: keeping(TABLE.assign(site="A"), "site"),
    "'sample_id' looks like row labels": lambda: cr.fit(TABLE.assign(sample_id=range(10)), y),
    "'age' repeats": lambda: cr.fit(TABLE.set_axis(["age", "age", "bp"], axis=1), y),
    "adds the intercept itself": lambda: cr.fit(TABLE.assign(intercept=1), y),
    "'bp' is also a column of X": lambda: cr.fit(TABLE, TABLE["bp"]),
    "Did you mean 'bmi'": lambda: keeping(TABLE, "BMI"),
    "position 3, but there are only 3": lambda: keeping(X, 3),
    "numbers stand for positions": lambda: keeping(TABLE.set_axis([1, 2, 3], axis=1), 1),
    "boolean mask": lambda: keeping(X, np.array([True, False, True])),
    # Collinear flat columns
    "'sum' is a linear combination of 'age', 'bp', so": lambda: cr.fit(
        TABLE.assign(sum=TABLE["age"] + TABLE["bp"]), y, REFERENCE
    ),
    "'kelvin' is a linear combination of .*'bmi'": lambda: keeping(
        TABLE.assign(kelvin=TABLE["bmi"] + 273.15), ["bmi", "kelvin"]
    ),
    "'one' is constant": lambda: keeping(TABLE.assign(one=1), "one"),
    "'again.sun.' is a linear combination of 'diet.sun.'": lambda: keeping(
        GROUPED.assign(again=GROUPED["diet"]), ["diet", "again"]
    ),
    "directions in which the precision is zero": lambda: cr.fit(
        X[:, [0, 0]], y, cr.NormalGamma([[0, 0, 0], [0, 1, 1], [0, 1, 1]])
    ),
    # Priors
    "semi-definite.*'x0' is -1": lambda: normal_gamma([1, -1, 1, 1]),
    "semi-definite.*eigenvalue": lambda: normal_gamma(2 - np.eye(4)),
    "semi-definite.*not symmetric": lambda: normal_gamma(np.tri(4)),
    "semi-definite.*0 on the diagonal": lambda: normal_gamma(1 - np.eye(4)),
    "precision has shape .3,.*4 coefficients: 'intercept'": lambda: normal_gamma([1, 1, 1]),
    "labelled, but not with": lambda: normal_gamma(pd.Series(1, ["x0", "x1", "x2", "intercept"])),
    "mean has shape": lambda: normal_gamma(np.ones(4), mean=[1, 2]),
    "precision has missing": lambda: cr.NormalGamma([np.inf]),
    "both noise_df and noise_variance, or": lambda: cr.Shrinkage(noise_df=2),
    "both noise_df and noise_variance": lambda: cr.NormalGamma([1], noise_variance=2),
    "noise_df must": lambda: cr.Shrinkage(noise_df=-1),
    "noise_variance must": lambda: cr.Shrinkage(noise_df=1, noise_variance=0),
    "at least 0; got -1": lambda: cr.Shrinkage(-1),
    "use Reference": lambda: cr.Shrinkage(np.inf),
    "too large to compute": lambda: cr.fit(X, y, cr.Shrinkage(1e300)),
    "tau must be None.*'ml'": lambda: cr.Shrinkage("ml"),
    "continuous": lambda: cr.Shrinkage(stats.poisson(1)),
    "positive numbers": lambda: cr.Shrinkage(stats.norm()),
    "freeze": lambda: cr.Shrinkage(stats.gamma),
    "prior must be": lambda: cr.fit(X, y, cr.Reference),
    # Using a posterior
    "lacks the column 'bmi'": lambda: POST.predict(GROUPED.drop(columns="bmi")),
    "level 'lard' in row 'm0'.*'fish', 'sun'": lambda: POST.predict(GROUPED.assign(diet="lard")),
    "'bp' must hold numbers": lambda: POST.predict(GROUPED.assign(bp="high")),
    "'bp' of X_new has a missing": lambda: POST.predict(GROUPED.assign(bp=np.nan)),
    "'bp' repeats": lambda: POST.predict(pd.concat([GROUPED, GROUPED["bp"]], axis=1)),
    "must be a data frame": lambda: POST.predict(X),
    "has 4 columns, but the fit had 3": lambda: cr.fit(X, y).predict(np.ones((2, 4))),
    "must be above 0": lambda: POST.predict(GROUPED, weights=0),
    "needs 5 numbers": lambda: POST.contrast([1, 2]),
    "Did you mean 'diet.sun.'": lambda: POST.contrast({"diet[Sun]": 1}),
    "L has missing": lambda: POST.contrast({"age": np.nan}),
    "such as 0.95": lambda: POST.summary(95),
    "between 0 and 1; got 2": lambda: POST.sigma.ppf(2),
    "x has missing": lambda: POST.coef.cdf(np.nan),
    "n must be a whole number": lambda: POST.sample(1e3),
    "tau must be at least 0": lambda: POST.log_evidence_at([1, -1]),
    "integrates it out": lambda: POST.textbook(),
    "each only once": lambda: POST.textbook(1).joint_test(["age", "age"]),
    "no joint ellipsoid": lambda: POST.textbook(0).joint_test(["age"]),
    "response must be one of": lambda: cr.data.nutrimouse("ACAT1"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal(message):
    with pytest.raises(ValueError, match=message):
        REFUSALS[message]()


@pytest.mark.parametrize("columns", [40, 2000])
def test_collinear_kept_columns_are_found_in_large_data(columns):
    X, y = simulate(500, columns)
    X[:, 7] = 0.3 * X[:, 1] - 1e3 * X[:, 4]
    with pytest.raises(ValueError, match="'x7' is a linear combination of 'x1', 'x4'"):
        cr.fit(X, y, cr.Shrinkage(keep=range(10)))
