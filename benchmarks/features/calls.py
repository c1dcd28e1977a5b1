"""The jobs that are called from Python.

Each function is a topic. It yields each job's name, the seconds of its bare cost, and the job.
"""

import io
import os
from functools import partial

import numpy as np
from matplotlib import pyplot
from scipy import linalg

import conjreg as cr
from benchmarks.features.case import DRAWS, LABELS, RESPONSES, SETS, framed, product_time
from benchmarks.timing import gram, let_threads_rest, means, seconds
from conjreg.sklearn import ConjugateClassifier, ConjugateRegressor

SEARCH_STEPS = 25  # about how many inverses a search over several scales takes
NEWTON_STEPS = 10  # likewise, for the mode of a likelihood that is not normal
CONTRASTS, POINTS = 100, 64


def priors(case):
    X, y, p = case.X, case.y, case.p
    search_cost = case.fit_cost + SEARCH_STEPS * case.inverse_cost

    def groups(count):
        return cr.Shrinkage(groups=dict(enumerate(np.array_split(np.arange(p), count))))

    def fit(prior):
        return partial(means, X, y, prior)

    yield "fit", case.fit_cost, fit(cr.Shrinkage())
    yield "fit, kept columns", case.fit_cost, fit(cr.Shrinkage(keep=[0, 7]))
    yield "fit, fixed τ", case.fit_cost, fit(cr.Shrinkage(0.01))
    yield "fit, mml", case.spectrum_cost, fit(cr.Shrinkage("mml"))
    yield "fit, capped", case.spectrum_cost, fit(cr.Shrinkage(capped=True))
    precision = np.linspace(1, 9, p + 1) * p
    yield "fit, `NormalGamma`", case.fit_cost, fit(cr.NormalGamma(precision, 0.1))
    if not case.is_wide:
        yield "fit, `Reference`", case.gram_cost + case.inverse_cost, fit(cr.Reference())
        yield "fit, `GPrior`", case.gram_cost + case.inverse_cost, fit(cr.GPrior())
    yield "fit, `Factors`", case.spectrum_cost, fit(cr.Factors(10))
    yield "fit, two groups", search_cost, fit(groups(2))
    yield "fit, three groups", search_cost, fit(groups(3))
    yield "fit, five groups", search_cost, fit(groups(5))

    table = framed(X).assign(batch=case.batch, cage=case.cage)

    def components(*terms):
        return cr.fit(table, y, cr.Shrinkage(random=terms)).variance_components()

    yield "fit, a random term", search_cost, partial(components, "cage")
    yield "fit, two random terms", search_cost, partial(components, "cage", "batch")
    interaction = cr.Shrinkage(keep=["x0", "x1", "x0:x1"])
    yield "fit, an interaction", case.fit_cost, partial(means, framed(X), y, interaction)


def inputs(case):
    X, y, cost = case.X, case.y, case.fit_cost
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.03, np.nan, X)
    bed, h5ad = case.bed, case.h5ad
    yield "fit, Fortran array", cost, partial(means, np.asfortranarray(X), y)
    yield "fit, frame", cost, partial(means, framed(X), y)
    yield "fit, 3% missing", cost, partial(means, gappy, y, missing="mean")
    yield "fit, `.bed` file", cost, lambda: means(cr.read_genotypes(bed), "phenotype")
    yield "fit, `.h5ad` file", cost, lambda: means(cr.annotated(h5ad), "y")


def results(case):
    X, y, post, new = case.X, case.y, case.post, case.X_new
    yield "fit, `summary`", case.summary_cost, lambda: cr.fit(X, y).summary()
    yield "fit, printed", case.summary_cost, lambda: repr(cr.fit(X, y))
    yield "fit, as HTML", case.summary_cost, lambda: cr.fit(X, y)._repr_html_()
    yield "`loo`, printed", case.loo_cost, lambda: repr(cr.loo(X, y))
    by_group = partial(cr.loo, X, y, by=case.batch)
    yield f"`loo` by {LABELS} groups, printed", case.loo_cost, lambda: repr(by_group())
    yield "`predict`, intervals", case.predict_cost, lambda: post.predict(new).interval()
    yield "`predict`, with `distance`", case.predict_cost, lambda: post.predict(new).summary()
    more = new[: case.added], case.y_new[: case.added]
    update_cost = case.load_cost + product_time(case.added, case.p, case.m)
    yield "`update`, a tenth more", update_cost, partial(post.update, *more)
    L = np.random.default_rng(0).normal(size=(CONTRASTS, case.p + 1))
    contrast_cost = case.rotation_cost(CONTRASTS)
    yield f"`contrast`, {CONTRASTS}", contrast_cost, lambda: post.contrast(L).summary()


def columns(case):
    X, y, cost = case.X, case.y, case.summary_cost
    yield "`scan`", cost, lambda: cr.scan(X, y).table
    apart_cost = cost + LABELS * case.eigen_cost
    by_label = partial(cr.scan, X, y, leave_out=case.chromosome)
    yield f"`scan`, leaving out {LABELS} labels", apart_cost, lambda: by_label().table
    sets_cost = seconds(lambda: [linalg.eigvalsh(gram(X[:, each])) for each in case.sets.values()])
    yield f"`scan`, {SETS} sets", cost + sets_cost, lambda: cr.scan(X, y, sets=case.sets).sets
    yield "`select`", cost, lambda: cr.select(X, case.y_sparse).inclusion
    yield f"`fit_many`, {RESPONSES}", case.spectrum_cost, lambda: cr.fit_many(X, case.Y).coef_mean

    design = np.column_stack([case.is_high, case.times[:, 0]])
    moderated = partial(cr.fit_many, design, X, cr.Reference(), moderate=True)
    name = "`fit_many`, moderated, of every column"
    yield name, 2 * product_time(3, case.n, case.p), lambda: moderated().summary("x0")


def _mode_cost(case):
    # A Newton step on tall data forms a Gram matrix with new weights.
    step_cost = case.inverse_cost + (0 if case.is_wide else case.gram_cost)
    return case.gram_cost + NEWTON_STEPS * step_cost


def outcomes(case):
    cost = _mode_cost(case)
    for family, y in ("logit", case.is_high), ("probit", case.is_high), ("survival", case.times):
        fit = partial(cr.fit, case.X, y, family=family)
        post = fit()
        yield f"{family}: fit, `summary`", cost + case.vectors_cost, lambda f=fit: f().summary()
        yield f"{family}: `loo`", cost, partial(cr.loo, case.X, y, family=family)
        predict = partial(post.predict, case.X_new)
        yield f"{family}: `predict`", case.predict_cost, lambda f=predict: f().summary()


def estimators(case):
    X, y, new = case.X, case.y, case.X_new
    regressor, classifier = (
        ConjugateRegressor().fit(X, y),
        ConjugateClassifier().fit(X, case.is_high),
    )
    yield "regressor's fit", case.fit_cost, partial(ConjugateRegressor().fit, X, y)
    yield "regressor's fit, frame", case.fit_cost, partial(ConjugateRegressor().fit, framed(X), y)
    with_sd = partial(regressor.predict, new, return_std=True)
    yield "regressor's predict, sd", case.predict_cost, with_sd
    yield "classifier's fit", _mode_cost(case), partial(ConjugateClassifier().fit, X, case.is_high)
    yield "classifier's predict", case.predict_cost, partial(classifier.predict_proba, new)


def draws(case):
    post, rng = case.post, np.random.default_rng(0)
    normals_cost = seconds(partial(rng.standard_normal, (DRAWS, case.p)))
    there_and_back = 2 * case.rotation_cost(DRAWS)
    yield "`sample`", normals_cost + there_and_back, partial(post.sample, DRAWS, 0)
    proper = cr.Shrinkage(noise_df=4, noise_variance=1)
    from_prior = cr.fit(case.X, case.y, proper, intercept=False).sample_prior
    yield "`sample_prior`", normals_cost, partial(from_prior, DRAWS, rng=0)

    exact = post.sample(DRAWS, 0)
    check_cost = seconds(partial(np.sort, exact["beta"], axis=0)) + there_and_back
    yield "`check`", check_cost, partial(cr.check, exact, post)
    yield "`check`, with `distance`", check_cost, lambda: cr.check(exact, post).distance
    log_weights = rng.normal(scale=0.3, size=DRAWS)
    yield "`check`, weighted", check_cost, partial(cr.check, exact, post, log_weights=log_weights)

    yield "`problem`", case.fit_cost, partial(cr.problem, case.X, case.y)
    problem = cr.problem(case.X, case.y)
    for name, rows in ("one point", ()), (f"{POINTS} points", (POINTS,)):
        theta, beta = (rng.normal(size=(*rows, width)) for width in (problem.dimension, case.p))
        let_threads_rest()
        products_cost = seconds(lambda beta=beta: beta @ case.X.T @ case.X)
        gradient = partial(problem.log_density_and_gradient, theta)
        yield f"its gradient at {name}", products_cost, gradient
    let_threads_rest()


def files(case):
    bare, values = case.folder / "bare.npy", np.ones((case.m, case.p))

    def write():
        with bare.open("wb") as file:
            np.save(file, values)
            os.fsync(file.fileno())

    write_cost = seconds(write)
    read_cost = seconds(partial(np.load, bare)) + case.load_cost
    table = framed(case.X).assign(cage=case.cage)
    saved = {
        "a fit": case.post,
        "a random term": cr.fit(table, case.y, cr.Shrinkage(random=["cage"])),
        "logit": cr.fit(case.X, case.is_high, family="logit"),
        "a selection": case.selection,
    }
    for name, result in saved.items():
        result.save(path := case.folder / name)
        yield f"`save`, {name}", write_cost, partial(result.save, path)
        yield f"`load`, {name}", read_cost, partial(cr.load, path)


def _drawn(draw, *arguments):
    draw(*arguments)
    pyplot.gcf().savefig(io.BytesIO(), format="png", dpi=200)
    pyplot.close("all")


def plots(case):
    X, y = case.X, case.y
    page_cost = seconds(partial(_drawn, partial(pyplot.subplots, 2, 2, figsize=(11, 8))))
    overview = partial(_drawn, lambda: cr.plot.overview(cr.fit(X, y)))
    yield "fit, `plot.overview`", page_cost + case.summary_cost, overview

    scan, left_out = cr.scan(X, y), cr.loo(X, y)
    classes = cr.loo(X, case.is_high, family="logit")
    shown = {
        cr.plot.scan: scan,
        cr.plot.volcano: scan.table,
        cr.plot.inclusion: case.selection,
        cr.plot.residuals: left_out,
        cr.plot.pit: left_out,
        cr.plot.roc: classes,
        cr.plot.calibration: classes,
        cr.plot.survival: cr.loo(X, case.times, family="survival"),
    }
    blank_cost = seconds(partial(_drawn, pyplot.subplots))
    for draw, result in shown.items():
        yield f"`plot.{draw.__name__}`", blank_cost, partial(_drawn, draw, result)
