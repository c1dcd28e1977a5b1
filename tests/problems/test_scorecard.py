"""`benchmark`, with exact draws and with planted bugs."""

from functools import partial

import numpy as np
import pytest
from problem_cases import case, exact_theta
from scipy import stats

import conjreg as cr
from conjreg._problems import NAMES

SMALL = [name for name in NAMES if name != "wide"]


def exact(problem, rng):
    return exact_theta(problem, 1000, rng).reshape(2, 500, -1)


def test_exact_draws_pass_at_a_joint_level():
    card = cr.benchmark(exact)
    card.assert_passed()
    assert card.table.index.tolist() == list(NAMES)
    assert [check.alpha for check in card.checks.values()] == [0.01 / 6] * 6
    assert (card.table["distance"] < 4 * card.table["mc_error"]).all()
    assert card.table["ess"].between(400, 1000).all()
    assert card.table["ess_per_gradient"].isna().all()
    assert max(map(len, repr(card).splitlines())) <= 80


def too_narrow(theta):
    return 0.8 * theta + 0.2 * theta.mean(axis=0)


def independent(theta):
    return np.random.default_rng(0).permuted(theta, axis=0)


def normal(theta):
    return np.random.default_rng(0).multivariate_normal(theta.mean(0), np.cov(theta.T), len(theta))


def without_the_neck(theta):
    return theta[theta[:, -1] > np.quantile(theta[:, -1], 0.05)]


@pytest.mark.parametrize(
    ("bug", "name"),
    [
        (too_narrow, "isotropic"),
        (independent, "collinear"),
        (normal, "heavy-tailed"),
        (without_the_neck, "funnel"),
    ],
)
def test_a_planted_bug_fails_on_the_problem_that_is_made_for_it(bug, name):
    card = cr.benchmark(lambda problem, rng: bug(exact_theta(problem, 2000, rng)), name)
    assert card.verdict == "fail"
    assert not card
    assert f"- {name}: " in repr(card)


def test_the_distance_is_measured():
    def shifted(problem, rng):
        theta = exact_theta(problem, 4000, rng)
        return theta + theta.std(axis=0) / 2

    row = cr.benchmark(shifted, "isotropic").table.loc["isotropic"]
    assert row["distance"] == pytest.approx(0.5, abs=0.07)


def test_importance_sampling_passes_only_with_its_weights():
    def weighted(problem, rng):
        theta = exact_theta(problem, 1000, rng)
        proposal = stats.multivariate_t(theta.mean(axis=0), 1.2 * np.cov(theta.T), df=10)
        draws = proposal.rvs(4000, rng)
        values, _ = problem.log_density_and_gradient(draws)
        return {"draws": draws, "log_weights": values - proposal.logpdf(draws)}

    assert cr.benchmark(weighted, "collinear").verdict == "pass"
    assert cr.benchmark(lambda *given: weighted(*given)["draws"], "collinear").verdict == "fail"


def test_every_point_counts_as_a_gradient_and_each_run_starts_from_none():
    def costly(problem, rng):
        problem.log_density_and_gradient(np.zeros((3, 4, problem.dimension)))
        problem.log_density_and_gradient(np.zeros(problem.dimension))
        problem.gradients += 7
        return exact(problem, rng)

    table = cr.benchmark(costly, {"one": case("fixed"), "again": case("fixed")}).table
    assert table["gradients"].tolist() == [20, 20]
    assert table["ess_per_gradient"].tolist() == (table["ess"] / 20).tolist()


def test_a_sampler_that_breaks_on_one_problem_keeps_the_rest():
    outcomes = iter([lambda *_: 1 / 0, lambda *_: None, lambda *given: exact(*given)[:, :9], exact])
    card = cr.benchmark(lambda *given: next(outcomes)(*given), SMALL[:4])
    assert card.table["verdict"].tolist() == ["error", "error", "inconclusive", "pass"]
    assert card.verdict == "error"
    with pytest.raises(AssertionError, match="isotropic: ZeroDivisionError") as raised:
        card.assert_passed()
    assert raised.value.__cause__ is card.errors["isotropic"]


@pytest.mark.parametrize("rng", [-1, 0.5, "0"])
def test_a_bad_seed_is_refused(rng):
    with pytest.raises(ValueError, match="rng must be"):
        cr.benchmark(exact, "isotropic", rng=rng)


def test_a_problem_can_be_run_again_alone():
    together = cr.benchmark(exact, ["collinear", "isotropic"], rng=1).table["ess"]
    assert cr.benchmark(exact, "isotropic", rng=1).table["ess"].item() == together["isotropic"]
    assert cr.benchmark(exact, "isotropic", rng=2).table["ess"].item() != together["isotropic"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([None], "must be a function"),
        ([exact, []], "at least one name"),
        ([exact, {"mine": "funnel"}], "or be a dict"),
        ([exact, ["isotropic", "funel"]], "no problem called"),
        ([exact, None, 5], "alpha must be"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        cr.benchmark(*arguments)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "The sampler returned None."),
        ([np.zeros((500, 10)), np.zeros((400, 10))], "The chains differ in length: 500, 400"),
        ((np.zeros((500, 10)), 0.7), "The sampler returned a tuple"),
        ({"draws": np.zeros((500, 10)), "weights": 1}, "but not 'weights'"),
    ],
)
def test_a_slip_in_what_is_returned_is_named(returned, message):
    assert message in str(cr.benchmark(lambda *_: returned, "isotropic").errors["isotropic"])


def test_a_sampler_that_never_moves_is_called_stuck_and_not_efficient():
    card = cr.benchmark(lambda *_: np.zeros((4, 200, 10)), "isotropic")
    assert "stuck in 4 of 4 chains" in repr(card)
    assert card.table["ess"].item() <= 4


def test_weights_given_for_their_logarithms_are_pointed_out():
    def importance(problem, rng, scaled):
        draws = problem.posterior.sample(1000, rng)
        return {"draws": draws | {"phi": 2 * draws["phi"]}, "log_weights": scaled(rng.random(1000))}

    for scaled in lambda w: w / w.sum(), lambda w: w / w.mean(), lambda w: w / w.max(), np.log:
        card = cr.benchmark(partial(importance, scaled=scaled), "isotropic")
        assert ("look like plain weights" in repr(card)) == (scaled is not np.log)
