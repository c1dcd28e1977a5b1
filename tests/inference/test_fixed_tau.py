"""Every route against the formulas in 80-digit arithmetic, for one C at a time."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import SHAPES, conjugate, design, shrinkage, simulate
from scipy import stats

import conjreg as cr

every_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)

OPTIONS = {
    "default": {},
    "kept": {"keep": (1, 4)},
    "raw": {"standardize": False},
    "no intercept": {"intercept": False},
    "no intercept, kept": {"intercept": False, "keep": (2,)},
    "noise prior": {"noise_df": 3, "noise_variance": 5},
    "weights, kept": {"weighted": True, "keep": (0,)},
}


def rows_to_predict(X):
    """New rows, and training rows: at those a huge τ magnifies any rounding error."""
    return np.vstack([simulate(3, X.shape[1], seed=9)[0], X[:2]])


def assert_matches(post, exact, new, tolerance=1e-9):
    """`exact` describes the coefficients, followed by the regression means at the new rows."""
    distributions = post.coef, post.predict(new, noise=False)
    mean = np.concatenate([d.mean() for d in distributions])
    upper = np.concatenate([d.ppf(0.9) for d in distributions])
    sd = np.concatenate([d.std() for d in distributions])
    assert post.df == exact.df
    assert_allclose(mean, exact.location, rtol=tolerance)
    assert_allclose(sd, exact.scale * np.sqrt(exact.df / (exact.df - 2)), rtol=tolerance)
    assert_allclose(upper, stats.t.ppf(0.9, exact.df, exact.location, exact.scale), rtol=tolerance)
    assert_allclose(post.phi.mean(), 1 / exact.s, rtol=tolerance)
    assert_allclose(post.log_evidence, exact.log_evidence, rtol=tolerance)


@cache
def shrinkage_case(shape, tau, option):
    X, y = simulate(*shape)
    options = dict(OPTIONS[option])
    intercept = options.pop("intercept", True)
    weights = np.linspace(0.2, 5, len(y)) if options.pop("weighted", False) else None
    prior = cr.Shrinkage(tau, **options)
    c, _ = shrinkage(X, prior.keep, prior.standardize, intercept, weights)
    L = np.vstack([np.eye(len(c)), design(rows_to_predict(X), intercept)])
    a, b = prior.noise_df, prior.noise_df * (prior.noise_variance or 0)
    exact = conjugate(design(X, intercept), y, c / tau, 0, a, b, weights, L)
    return (X, y, prior, intercept, weights), exact


@every_shape
@pytest.mark.parametrize("tau", [1e-14, 1e-7, 1e-2, 10, 1e4, 1e7, 1e10, 1e14])
def test_any_tau(route, shape, tau):
    arguments, exact = shrinkage_case(shape, tau, "default")
    assert_matches(cr.fit(*arguments), exact, rows_to_predict(arguments[0]))


@every_shape
@pytest.mark.parametrize("option", list(OPTIONS)[1:])
@pytest.mark.parametrize("tau", [0.3, 1e14])
def test_options(route, shape, tau, option):
    arguments, exact = shrinkage_case(shape, tau, option)
    assert_matches(cr.fit(*arguments), exact, rows_to_predict(arguments[0]))


@every_shape
def test_memory_layout_is_irrelevant(route, shape):
    (X, *rest), exact = shrinkage_case(shape, 0.3, "weights, kept")
    for same in (np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X[::-1].copy()[::-1]):
        assert_matches(cr.fit(same, *rest), exact, rows_to_predict(X))


def precision_of_kind(kind, size):
    rng = np.random.default_rng(1)
    diagonal = rng.uniform(0.1, 10, size)
    if kind == "graded diagonal":
        return 10 ** rng.uniform(-14, 14, size)
    if kind == "diagonal with zeros":
        diagonal[[0, 3]] = 0
    if kind == "shrunk intercept, flat column":
        diagonal[2] = 0
    if not kind.startswith("full"):
        return diagonal
    # Small integers keep a singular matrix exactly singular.
    root = rng.integers(-3, 4, (size, size - 2 if kind == "full, singular" else 2 * size))
    if kind == "full, flat intercept":
        root[0] = 0
    return (root @ root.T).astype(float)


@cache
def normal_gamma_case(shape, kind):
    X, y = simulate(*shape)
    H = design(X)
    C, mean = precision_of_kind(kind, H.shape[1]), np.linspace(-1, 2, H.shape[1])
    L = np.vstack([np.eye(len(C)), design(rows_to_predict(X))])
    return X, y, cr.NormalGamma(C, mean, 2, 4), conjugate(H, y, C, mean, 2, 8, L=L)


@every_shape
@pytest.mark.parametrize(
    "kind",
    [
        "diagonal",
        "graded diagonal",
        "diagonal with zeros",
        "shrunk intercept, flat column",
        "full",
        "full, singular",
        "full, flat intercept",
    ],
)
def test_any_precision(route, shape, kind):
    X, y, prior, exact = normal_gamma_case(shape, kind)
    post = cr.fit(X, y, prior)
    assert_matches(post, exact, rows_to_predict(X))
    unit = np.sqrt(np.outer(exact.B.diagonal(), exact.B.diagonal()))
    assert_allclose(post.textbook().precision / unit, exact.B / unit, atol=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weights", [None, np.linspace(0.2, 5, 40)], ids=["equal", "weighted"])
def test_reference_prior(route, intercept, weights):
    X, y = simulate(40, 6)
    H, new = design(X, intercept), rows_to_predict(X)
    L = np.vstack([np.eye(H.shape[1]), design(new, intercept)])
    exact = conjugate(H, y, np.zeros(H.shape[1]), weights=weights, L=L)
    assert_matches(cr.fit(X, y, cr.Reference(), intercept, weights), exact, new)


@cache
def awkward_case(shape, flaw, tau):
    X, y = simulate(*shape)
    rng = np.random.default_rng(2)
    if flaw == "repeated column":
        X[:, 1] = X[:, 0]
    elif flaw == "repeated row":
        X[1] = X[0]
    elif flaw == "constant column":
        X[:, 2] = 4.0
    elif flaw == "mixed units":
        X *= 10 ** rng.uniform(-6, 6, X.shape[1])
    else:  # a condition number near 1e5, which a Gram matrix would square to 1e10
        U, d, Vt = np.linalg.svd(X, full_matrices=False)
        X = U * np.geomspace(1, 1e-5, len(d)) @ Vt
    c, _ = shrinkage(X, standardize=False)
    L = np.vstack([np.eye(len(c)), design(X[:3])])
    return X, y, conjugate(design(X), y, c / tau, L=L)


@pytest.mark.parametrize("shape", [SHAPES["tall"], SHAPES["wide"]], ids=["tall", "wide"])
@pytest.mark.parametrize(
    "flaw", ["repeated column", "repeated row", "constant column", "mixed units", "ill-conditioned"]
)
@pytest.mark.parametrize("tau", [0.1, 1e6, 1e14])
def test_awkward_designs(route, shape, flaw, tau):
    X, y, exact = awkward_case(shape, flaw, tau)
    assert_matches(cr.fit(X, y, cr.Shrinkage(tau, standardize=False)), exact, X[:3])


def test_evidence_is_accurate_at_a_tau_far_from_the_fit(route):
    X, y, exact = awkward_case(SHAPES["wide"], "ill-conditioned", 1e14)
    post = cr.fit(X, y, cr.Shrinkage(0.1, standardize=False))
    assert post._conjugate.evidence.form.squared == (route == "fast")
    assert_allclose(post.log_evidence_at(1e14), exact.log_evidence, rtol=1e-9)
    assert_allclose(post.textbook(1e14).mean, exact.location[:-3], rtol=1e-9)


@every_shape
def test_textbook_quantities(route, shape):
    arguments, exact = shrinkage_case(shape, 0.3, "noise prior")
    book, size = cr.fit(*arguments).textbook(), shape[1] + 1
    assert_allclose(book.mean, exact.location[:size], rtol=1e-9)
    assert_allclose(book.precision, exact.B, rtol=1e-9)
    assert_allclose(book.scale_matrix(range(size)), exact.scale_matrix[:size, :size], rtol=1e-9)
    assert_allclose(
        [book.misfit, book.df, book.sum_of_squares, book.noise_variance],
        [exact.q, exact.df, 15 + exact.q, exact.s],
        rtol=1e-9,
    )

    chosen, value = [0, 2, 5], np.array([9.0, 0.5, -1.0])
    gap = exact.location[chosen] - value
    statistic = gap @ np.linalg.solve(exact.scale_matrix[np.ix_(chosen, chosen)], gap) / 3
    test = book.joint_test(["intercept", "x1", 5], value)
    assert test.df == (3, exact.df)
    assert_allclose(test.statistic, statistic, rtol=1e-9)
    assert_allclose(test.tail_probability, stats.f.sf(statistic, 3, exact.df), rtol=1e-9)


def test_joint_test_under_the_reference_prior_is_the_f_test():
    X, y = simulate(30, 5)
    (full,), (reduced,) = (np.linalg.lstsq(design(part), y)[1] for part in (X, X[:, :3]))
    test = cr.fit(X, y, cr.Reference()).textbook().joint_test(["x3", "x4"])
    assert_allclose(test.statistic, (reduced - full) / 2 / (full / 24), rtol=1e-9)


@every_shape
def test_proper_evidence_is_the_density_of_y_and_the_product_of_its_predictions(route, shape):
    X, y = simulate(*shape)
    H, C = design(X), precision_of_kind("full", shape[1] + 1)
    prior = cr.NormalGamma(C, mean=0.5, noise_df=4, noise_variance=6)
    scale_matrix = 6 * (np.eye(len(y)) + H @ np.linalg.solve(C, H.T))
    density = stats.multivariate_t(0.5 * H.sum(axis=1), scale_matrix, df=4).logpdf(y)
    first = stats.t.logpdf(y[0], 4, 0.5 * H[0].sum(), np.sqrt(scale_matrix[0, 0]))
    steps = [cr.fit(X[:i], y[:i], prior).predict(X[i]).logpdf(y[i]) for i in range(1, len(y))]
    evidence = cr.fit(X, y, prior).log_evidence
    assert_allclose(evidence, density, rtol=1e-9)
    assert_allclose(evidence, first + np.sum(steps), rtol=1e-9)


def test_tau_of_zero_leaves_only_the_kept_columns(route):
    X, y = simulate(12, 34)
    post = cr.fit(X, y, cr.Shrinkage(0, keep=0))
    alone = cr.fit(X[:, :1], y, cr.Reference())
    assert_allclose(post.summary()[:2], alone.summary(), rtol=1e-9)
    assert not post.summary()[2:].to_numpy().any()
    assert_allclose(post.log_evidence, alone.log_evidence, rtol=1e-12)
