"""The table of the T distribution, and the quantiles of its mixtures, against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from scipy.optimize.elementwise import find_root

import conjreg as cr
from conjreg._base import tuning
from conjreg._distributions import StudentMixtures, quick_cdf, student


@pytest.mark.parametrize("df", [3, 3.5, 10, 1e6])
def test_the_table_agrees_with_stdtr(df, monkeypatch):
    z = np.sinh(np.linspace(-20, 20, 20_001))
    expected = special.stdtr(df, z)
    quick_cdf(df, np.zeros(1))  # builds the table, after which SciPy must not be needed
    monkeypatch.setattr(student, "special", None)
    assert_allclose(quick_cdf(df, z), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("tabulated", [False, True])
@pytest.mark.parametrize("df", [1, 4, 60])
def test_quantiles_of_mixtures_agree_with_find_root(df, tabulated):
    rng = np.random.default_rng(0)
    q = np.array([0.001, 0.025, 0.5, 0.9, 0.999])
    weight = rng.dirichlet(np.ones(8))
    location = rng.normal(size=(8, len(q)))
    scale = rng.lognormal(sigma=0.5, size=(8, len(q)))

    def excess(x, column):
        j = column.astype(int)
        return weight @ special.stdtr(df, (x - location[:, j]) / scale[:, j]) - q[j]

    expected = find_root(excess, (-1e4, 1e4), args=(np.arange(len(q)),)).x
    mixtures = StudentMixtures(df, weight, location, 1 / scale, tabulated)
    tolerance = 1e-7 if tabulated else 1e-10
    assert_allclose(mixtures.ppf(q), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("kind", ["unrelated", "identical", "with outliers"])
def test_quantiles_guessed_from_pilots_are_right_however_poor_the_guess(kind):
    rng = np.random.default_rng(0)
    count, weight = int(tuning.WORTH_PILOTS), rng.dirichlet(np.ones(5))
    distinct = count if kind == "unrelated" else 1
    location = rng.normal(size=(5, distinct)) * np.ones(count)
    scale = rng.lognormal(sigma=0.5, size=(5, distinct)) * np.ones(count)
    if kind == "with outliers":
        scale[:, ::7] *= 1e120
    x = StudentMixtures(9, weight, location, 1 / scale, tabulated=True).ppf(np.array([[0.025]]))
    assert_allclose(weight @ special.stdtr(9, (x[0] - location) / scale), 0.025, rtol=0, atol=1e-8)


def test_on_wide_data_most_quantiles_take_one_step(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 2400))
    post = cr.fit(X, X[:, :50].sum(axis=1) + rng.normal(size=40))
    evaluated, evaluate = [], StudentMixtures._cdf_and_pdf

    def counted(self, x, which):
        evaluated.append(len(which))
        return evaluate(self, x, which)

    monkeypatch.setattr(StudentMixtures, "_cdf_and_pdf", counted)
    guessed = post.coef.ppf(0.025)
    assert sum(evaluated) < 1.3 * X.shape[1]
    monkeypatch.setattr(tuning, "WORTH_PILOTS", np.inf)
    assert_allclose(guessed, post.coef.ppf(0.025), rtol=1e-8)
