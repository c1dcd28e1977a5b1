import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from priors import PRIORS

import conjreg as cr


@pytest.mark.filterwarnings("ignore:The evidence is highest")
@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("intercept", [True, False])
def test_from_wide_to_tall_and_through_a_file(prior, intercept, route, tmp_path):
    X, y = oracle.simulate(70, 12)
    prior, weights = PRIORS[prior](12 + intercept), np.arange(70) % 11 / 3
    post = cr.fit(X[:7], y[:7], prior, intercept, weights[:7])
    for start, stop in [(7, 8), (8, 13), (13, 14), (14, 17), (17, 70)]:
        post.save(tmp_path / "model")
        post = cr.load(tmp_path / "model").update(X[start:stop], y[start:stop], weights[start:stop])
        oracle.assert_same_posterior(
            post, cr.fit(X[:stop], y[:stop], prior, intercept, weights[:stop]), X[-3:] + 1
        )


@given(
    st.permutations(range(24)),
    st.sets(st.integers(4, 23), min_size=1, max_size=5),
    st.sampled_from([2, 10, 40]),
)
def test_any_split_and_order(order, cuts, width):
    X, y = oracle.simulate(24, width)
    first, *rest = np.split(np.array(order), sorted(cuts))
    post = cr.fit(X[first], y[first])
    for rows in rest:
        post = post.update(X[rows], y[rows])
    oracle.assert_same_posterior(post, cr.fit(X, y), X[:2] + 1)


def test_row_by_row_with_large_levels_and_a_column_that_starts_constant():
    X, y = oracle.simulate(300, 4)
    X[:20, 1], X[:, 2] = 5.0, 0.1
    X, y = X + 1e6, y + 1e6
    post = first = cr.fit(X[:5], y[:5])
    before = first.summary()
    for i in range(5, 300):
        post = post.update(X[i], y[i])
    oracle.assert_same_posterior(post, cr.fit(X, y), X[:2])
    assert "fixed at 0 with no interval: 'x2'" in post.notes[0]
    assert cr.Posterior(first._conjugate).summary().equals(before)


def test_least_squares():
    X, y = oracle.simulate(30, 4)
    post = cr.fit(X[:9], y[:9], cr.Reference()).update(X[9:], y[9:])
    oracle.assert_same_posterior(post, cr.fit(X, y, cr.Reference()), X)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("width", [2, 30])
def test_factors_gain_levels_and_even_a_new_reference(intercept, width):
    X, y = oracle.simulate(24, width)
    frame = pd.DataFrame(X).assign(
        diet=[*"bdbdbdbd", *"abcd" * 4],
        site=[*"yyzzyzzy", *"xyzzyxzy" * 2],
        litter=pd.Categorical([9, 9, 9, 2, 2, 2, 2, 9, *[5, 2, 9, 9] * 4], [9, 5, 2]),
    )
    prior = cr.Shrinkage(keep=["diet", "site"])
    post = cr.fit(frame[:8], y[:8], prior, intercept).update(frame[8:].iloc[:, ::-1], y[8:])
    oracle.assert_same_posterior(post, cr.fit(frame, y, prior, intercept), frame)


def test_the_stored_size_stops_growing(tmp_path):
    X, y = oracle.simulate(5000, 6)
    post = cr.fit(X[:8], y[:8])
    post.save(tmp_path / "few")
    post.update(X[8:], y[8:]).save(tmp_path / "many")
    assert (tmp_path / "many").stat().st_size - (tmp_path / "few").stat().st_size < 8


def test_the_evidence_grows_by_the_predictive_density():
    X, y = oracle.simulate(9, 20)
    post = cr.fit(X[:8], y[:8], cr.Shrinkage(0.1, standardize=False))
    assert_allclose(
        post.update(X[8], y[8]).log_evidence - post.log_evidence, post.predict(X[8]).logpdf(y[8])
    )


@pytest.mark.parametrize("rows", [slice(1), slice(4), slice(None)])
def test_rows_given_twice_do_not_collapse_sigma(rows):
    X, y = oracle.simulate(12, 20)
    with pytest.raises(ValueError, match="rows that the fit has"):
        cr.fit(X, y).update(X[rows], y[rows])


def test_mistakes_are_refused():
    X, y = oracle.simulate(12, 3)
    with pytest.raises(ValueError, match="need them too"):
        cr.fit(X, y, weights=y**2).update(X, y)
    with pytest.raises(ValueError, match="X_more has 2 columns"):
        cr.fit(X, y).update(X[:, :2], y)
    with pytest.raises(ValueError, match="named 'b'"):
        cr.fit(X, pd.Series(y, name="a")).update(X, pd.Series(y, name="b"))
    frame = pd.DataFrame(X).assign(diet=["fish", "sun"] * 6)
    with pytest.raises(ValueError, match="look like one level"):
        cr.fit(frame, y, cr.Shrinkage(keep="diet")).update(frame.assign(diet="Fish"), y)


def test_no_rows_change_nothing():
    X, y = oracle.simulate(12, 3)
    for post, target in (cr.fit(X, y), y), (cr.fit_many(X, X**2), X):
        assert post.update(X[:0], target[:0]) is post.update(X, target, np.zeros(12)) is post
