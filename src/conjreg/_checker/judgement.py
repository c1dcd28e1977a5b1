"""From tests to a verdict. A failure is laid on the sampler only if nothing else explains it."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from .._base import in_terms
from .._linalg import Array
from .._results import Posterior
from . import defects as _defects
from . import findings as _findings
from . import particles as _particles
from . import rounding as _rounding
from .draws import Draws
from .marginal_pivots import is_given_tau
from .tests import INDEX, run_tests

Verdict = Literal["pass", "fail", "inconclusive"]

COLUMNS = ["family", "error", "detectable", "ess", "z", "p_value", "failed"]
_NO_TESTS = pd.DataFrame(columns=INDEX + COLUMNS)
# Where standard errors are doubtful, a failure needs this much more evidence.
_CAUTION = 1e-3
_WARM_UP = (
    "The chains begin far from the posterior, and their second halves fail no test. Leave out the "
    "warm-up, or make it longer."
)


class Judgement(NamedTuple):
    verdict: Verdict
    findings: list[str]
    tests: pd.DataFrame


def judge(
    draws: Draws, unused_tau: Array, post: Posterior, alpha: float, given_ratios: bool
) -> Judgement:
    """Reach a verdict on the draws, at the joint level `alpha`.

    `unused_tau` holds the draws' own τ, if any, which the tests ignore when the fit fixes it.
    """
    conjugate = post._conjugate
    about_tau = [] if conjugate.integrates_tau else list(_defects.other_tau(unused_tau, post))
    baseline = conjugate.reduced.baseline
    impossible = list(_defects.impossible(draws, post.names, conjugate.fixed, baseline))
    if impossible:
        # At τ = 0 the fit fixes every shrunk coefficient, and draws at another τ do not.
        because_of_tau = about_tau and conjugate.tau.mean() == 0
        return Judgement("fail", about_tau if because_of_tau else impossible, _NO_TESTS)
    if conjugate.held_fixed and not (conjugate.spec.prior.maximises_tau or given_ratios):
        return Judgement("inconclusive", [_conditional_on_ratios()], _NO_TESTS)
    particles = draws.particles
    unfit = list(_particles.untrustworthy(particles) if particles else _defects.too_few(draws))
    if unfit:
        return Judgement("inconclusive", unfit, _NO_TESTS)

    verdict, findings, tests = _compare(draws, post, alpha)
    wild = tests[tests["failed"] & (tests["statistic"] == "extreme")]
    if not particles and wild["starts_wild"].any() and _later_halves_hold(draws, post, alpha):
        return Judgement("inconclusive", [_WARM_UP], tests.assign(failed=False))
    about_tau += _defects.constant_tau(draws)
    # A different prior on τ explains every other finding, so it is then reported alone.
    if about_tau and (verdict == "fail" or conjugate.integrates_tau):
        return Judgement(verdict, about_tau, tests)
    return Judgement(verdict, findings + about_tau, tests)


def _conditional_on_ratios() -> str:
    return (
        "This fit is conditional on the estimated ratios between scales. It is not the full "
        "posterior, so draws from the full model cannot be held to it. If the sampler fixed the "
        f"ratios at those estimates, say so with {in_terms('given_ratios=True', '--given-ratios')}."
    )


@np.errstate(all="ignore")  # absurd draws overflow, and then fail as extreme
def _compare(draws: Draws, post: Posterior, alpha: float) -> Judgement:
    """Run the tests, and count the failures that neither rounding nor bad mixing explains."""
    tests = run_tests(draws, post, alpha)
    disorder = _disorder(draws, post)
    suspect = tests["p_value"] <= alpha
    rounding = []
    formats = _rounding.formats_of(draws) if suspect.any() or disorder else {}
    if formats:
        exact = Draws.exact(post, draws.phi.shape, rng=0)  # so that a verdict can be repeated
        rounded = _rounding.rounded_like(exact, formats)
        before = run_tests(exact, post, alpha)
        after = run_tests(rounded, post, alpha)
        excused = suspect & _rounding.explained(tests, before, after)
        suspect &= ~excused
        # Coarse enough rounding also makes a chain seem to stand still, or to repeat itself.
        seeming_disorder = bool(disorder and _disorder(rounded, post))
        if seeming_disorder:
            disorder = []
        if seeming_disorder or excused.any():
            rounding = [_rounding.finding(formats)]

    doubts = list(_defects.slow_mixing(tests, draws))
    if draws.particles and suspect.any():
        disorder += _particles.doubtful_tail(draws.particles)
        doubts += _particles.hidden_relatives(draws.particles)
    doubts = disorder or doubts
    if disorder:
        trusted = pd.Series(False, tests.index)
    elif doubts:
        trusted = (tests["p_value"] <= _CAUTION * alpha) & (tests["ess"] >= _defects.ENOUGH_ESS)
    else:
        trusted = pd.Series(True, tests.index)
    # The test of extreme draws uses no standard error, so it holds however the chains mix.
    tests["failed"] = suspect & (trusted | (tests["statistic"] == "extreme"))

    if tests["failed"].any():
        failures = _findings.failures(tests, is_given_tau(draws, post._conjugate))
        # A stuck or disordered chain is the likely cause of its wild draws, so it comes first.
        found = [*disorder, *failures, *rounding] if disorder else [*failures, *rounding, *doubts]
        return Judgement("fail", found, tests)
    if rounding or doubts:
        return Judgement("inconclusive", rounding + doubts, tests)
    return Judgement("pass", [_findings.sensitivity(tests)], tests)


def _disorder(draws: Draws, post: Posterior) -> list[str]:
    """List the defects under which no standard error can be trusted."""
    if draws.particles:  # these may repeat, and come in any order
        return []
    stuck = _defects.stuck(draws, post.names, post._conjugate.fixed)
    return [*stuck, *_defects.out_of_order(draws)]


def _later_halves_hold(draws: Draws, post: Posterior, alpha: float) -> bool:
    """Say whether the draws escape failure once the first half of each chain is dropped."""
    later = slice(draws.phi.shape[1] // 2, None)
    tau = None if draws.tau is None else draws.tau[:, later]
    halves = Draws(draws.beta[:, later], draws.phi[:, later], tau)
    return _compare(halves, post, alpha).verdict != "fail"
