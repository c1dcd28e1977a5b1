"""The log density, against finite differences and against the closed form."""

import numpy as np
import pandas as pd
import pytest
from problem_cases import CASES, ONE_SCALE, SEVERAL_SCALES, case, exact_theta, y
from scipy import special, stats

import conjreg as cr


@pytest.mark.parametrize("name", CASES)
def test_the_gradient_matches_finite_differences(name):
    problem = case(name)
    theta = np.random.default_rng(0).normal(size=problem.dimension) / 2
    steps = 1e-5 * np.eye(problem.dimension)
    (above, below), _ = problem.log_density_and_gradient([theta + steps, theta - steps])
    _, gradient = problem.log_density_and_gradient(theta)
    np.testing.assert_allclose(gradient, (above - below) / 2e-5, rtol=1e-6, atol=1e-5)


def closed_form(post, theta):
    """log p(β | φ, τ, y) + log p(log σ | τ, y) + log p(log τ | y)."""
    p = len(post.names)
    beta, phi, tau = theta[:p], np.exp(-2 * theta[p]), np.exp(theta[p + 1 :])
    book = post.textbook(*tau)
    root = book._scale_root(list(range(p))) / np.sqrt(book.noise_variance * phi)
    value = stats.multivariate_normal(book.mean, root @ root.T).logpdf(beta)
    value += stats.gamma.logpdf(phi, book.df / 2, scale=2 / book.sum_of_squares) + np.log(phi)
    return value + sum(post.tau.logpdf(each) + np.log(each) for each in tau)


@pytest.mark.parametrize("name", ONE_SCALE)
def test_the_density_less_the_closed_form_is_constant(name):
    problem = case(name)
    theta = exact_theta(problem, 5, rng=0)
    values, _ = problem.log_density_and_gradient(theta)
    assert np.ptp(values - [closed_form(problem.posterior, point) for point in theta]) < 1e-7


def scales_by_importance(problem, count):
    """Draws of θ with their weights, from the density alone.

    Given the scales, the density's derivatives at β = 0 and at each unit vector give the
    normal-gamma distribution of β and φ. The scales come from a wide T distribution.
    """
    rng = np.random.default_rng(0)
    p = len(problem.posterior.names)
    proposal = stats.t(5, -0.5, 1.3)
    t = proposal.rvs((count, problem.dimension - p - 1), random_state=rng)
    points = np.zeros((count, p + 1, problem.dimension))
    points[:, :p, :p], points[..., p + 1 :] = np.eye(p), t[:, None]
    gradients = problem.log_density_and_gradient(points)[1][..., :p]
    B = gradients[:, p:] - gradients[:, :p]
    mean = np.linalg.solve(B, gradients[:, p, :, None])[..., 0]
    at_mean = np.column_stack([mean, np.zeros(count), t])
    values, gradients = problem.log_density_and_gradient(at_mean)
    df = problem.posterior.df
    q = gradients[:, p] + df + p
    log_marginal = values + q / 2 - np.linalg.slogdet(B)[1] / 2 - df / 2 * np.log(q)
    return at_mean, special.softmax(log_marginal - proposal.logpdf(t).sum(axis=1))


@pytest.mark.parametrize("name", SEVERAL_SCALES)
def test_several_scales_have_the_exact_posterior(name):
    problem = case(name)
    theta, weights = scales_by_importance(problem, 20_000)
    draws = problem.constrain(theta)
    levels = np.array([0.1, 0.5, 0.9])
    is_below = draws["tau"][:, None] < problem.posterior.tau.ppf(levels)
    errors = weights[:, None] * (is_below - levels)
    assert (np.abs(errors.sum(axis=0)) < 4 * np.linalg.norm(errors, axis=0)).all()
    assert np.linalg.norm(errors, axis=0).max() < 0.02


@pytest.mark.parametrize("name", SEVERAL_SCALES)
def test_several_scales_have_the_prior_that_the_fit_integrates(name):
    problem = case(name)
    scales, fitted = problem._model.scales, problem.posterior._conjugate.rays.prior
    groups, differences = len(scales.groups), []
    # The fit integrates the groups' common scale out of the prior, and so does this.
    common = np.linspace(-30, 30, 1201)[:, None]
    for logs in np.random.default_rng(0).normal(size=(4, scales.membership.shape[1])):
        t = logs[None]
        if groups:
            t = np.hstack([common, logs[groups:] + 0 * common, logs[:groups] - common])
        ours = special.logsumexp(scales._log_prior_and_slopes(t)[0])
        differences.append(ours - fitted.log_density(np.zeros(1), logs)[0])
    assert np.ptp(differences) < 1e-3


@pytest.mark.parametrize("name", [name for name in CASES if "component" in name])
def test_a_problem_on_the_scores_is_the_fit_to_the_components(name):
    X, prior, arguments = CASES[name]
    fit = cr.fit(X, y, prior, arguments.get("intercept", True), arguments.get("weights"))
    post, factors = case(name).posterior, fit.factors
    assert post.names[-len(factors.names) :] == factors.names
    np.testing.assert_allclose(
        post.summary().loc[factors.names], factors.coef.summary(), rtol=1e-6, atol=1e-9
    )
    np.testing.assert_allclose(post.sigma.median(), fit.sigma.median(), rtol=1e-6)


@pytest.mark.parametrize("name", ["fixed", "singular", "both"])
def test_a_batch_is_its_points_one_by_one(name):
    problem = case(name)
    theta = np.random.default_rng(0).normal(size=(3, 20, problem.dimension))
    theta.flags.writeable = False
    values, gradients = problem.log_density_and_gradient(theta)
    for place in np.ndindex(3, 20):
        value, gradient = problem.log_density_and_gradient(theta[place])
        assert isinstance(value, float)
        np.testing.assert_allclose([values[place], *gradients[place]], [value, *gradient], 1e-9)


def test_a_frame_of_points_is_matched_by_name():
    problem = case("default")
    theta = np.random.default_rng(0).normal(size=(3, problem.dimension))
    backwards = pd.DataFrame(theta, columns=problem.names).iloc[:, ::-1]
    values, _ = problem.log_density_and_gradient(backwards)
    np.testing.assert_allclose(values, problem.log_density_and_gradient(theta)[0])


@pytest.mark.parametrize("name", ["fixed", "default", "both"])
def test_wild_points_have_no_density_and_give_no_warning(name):
    problem = case(name)
    theta = np.outer([-1e3, 1e300, np.inf, np.nan], np.ones(problem.dimension))
    assert (problem.log_density_and_gradient(theta)[0] == -np.inf).all()
