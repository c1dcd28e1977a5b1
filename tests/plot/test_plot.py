import io
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose
from oracle import simulate
from scipy import stats

import conjreg as cr

X, y = simulate(25, 4)
FRAME = pd.DataFrame(X, columns=["$a$", r"$\oops{$", "_c", "d" * 60])
POST = cr.fit(FRAME, pd.Series(y, name="$y^$"))


def line(ax, label):
    return next(each for each in ax.lines if each.get_label() == label).get_data()


@pytest.mark.parametrize("per_sd", [False, True])
def test_coefficients_are_those_of_the_summary(per_sd):
    weights = np.full(25, 100.0)
    post = cr.fit(X, y, cr.Shrinkage(keep=0), weights=weights)
    ax = cr.plot.coefficients(post, ["x2", "x0"], level=0.9, per_sd=per_sd)
    expected = post.summary(0.9).loc[["x0", "x2"], ["mean", "lower", "upper"]].to_numpy()
    expected = expected * (X.std(axis=0, ddof=1)[[0, 2], None] if per_sd else 1)
    assert_allclose([line(ax, kind)[0][0] for kind in ("not shrunk", "shrunk")], expected[:, 0])
    drawn = [bars.get_segments()[0][:, 0] for bars in ax.collections]
    assert_allclose(drawn, expected[:, 1:], rtol=1e-6)
    assert ("per sd" in ax.get_xlabel()) == per_sd


def test_the_curves_of_tau():
    ax = cr.plot.tau(POST)
    tau, evidence = line(ax, "evidence")
    assert np.ptp(np.log(evidence) - POST.log_evidence_at(tau)) < 1e-9
    assert np.ptp(np.log(line(ax, "posterior")[1] / evidence / line(ax, "prior")[1])) < 1e-9


def test_paths_are_fixed_tau_fits_that_end_at_least_squares():
    ax, sds = cr.plot.paths(POST), X.std(axis=0, ddof=1)
    least_squares = cr.fit(X, y, cr.Reference()).coef.mean()[1:] * sds
    assert_allclose(line(ax, "least squares")[1], least_squares)
    tau, path = ax.lines[1].get_xydata()[40]
    clearest = (POST.summary()["prob_positive"][1:] - 0.5).abs().argmax()
    assert_allclose(path, (cr.fit(X, y, cr.Shrinkage(tau)).coef.mean()[1:] * sds)[clearest])
    wide = cr.plot.paths(cr.fit(*simulate(10, 30)))
    assert "least squares" not in wide.get_legend_handles_labels()[1]


def test_predictions_name_the_rows_outside_their_intervals():
    new = FRAME.rename(index="$m{}$".format)
    observed = POST.predict(new).summary()["mean"]
    observed.iloc[3], observed.iloc[5] = 1e3, np.nan
    ax = cr.plot.predictions(POST, new, observed)
    assert [text.get_text()[:17] for text in ax.texts] == ["$m3$", "95.8% of 24 insid"]
    assert_allclose(*ax.lines[0].get_data())


def test_names_stay_text():
    figure = cr.plot.overview(POST, FRAME, y)[0].figure
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    for name, count in [("$a$", 2), (r"$\oops{$", 2), ("_c<", 2), ("$y^$", 2)]:
        assert svg.getvalue().count(name) == count


def overprinted(figure, monkeypatch):
    """The pairs of texts that overlap, among all that are drawn."""
    boxes, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            boxes[text] = Text.get_window_extent(text).padded(-0.5)

    figure.draw_without_rendering()
    monkeypatch.setattr(Text, "draw", record)
    figure.draw_without_rendering()
    assert len(boxes) > 5
    return [(a, b) for a, b in combinations(boxes, 2) if boxes[a].overlaps(boxes[b])]


def with_long_names(rows, columns):
    X, y = simulate(rows, columns)
    index = [f"patient number {i} of the study" for i in range(rows)]
    X = pd.DataFrame(X * np.geomspace(1, 1e3, columns), index).add_prefix("a long measurement ")
    return X, pd.Series(1e7 * y, index, name="the response, under a long name")


@pytest.mark.parametrize("shape", [(30, 10), (30, 2000), (400, 3)])
def test_no_text_of_the_overview_overprints(shape, monkeypatch):
    X, y = with_long_names(*shape)
    assert not overprinted(cr.plot.overview(cr.fit(X, y), X, y)[0].figure, monkeypatch)


@pytest.mark.parametrize("figure", ["coefficients", "paths"])
def test_no_text_overprints_on_small_axes(figure, monkeypatch):
    _, ax = plt.subplots(figsize=(6, 3), layout="constrained")
    getattr(cr.plot, figure)(cr.fit(*with_long_names(30, 40)), most=25, ax=ax)
    assert not overprinted(ax.figure, monkeypatch)


def texts(labels):
    return [label.get_text() for label in labels]


def test_paths_name_the_columns_that_the_printed_fit_lists():
    """Two near copies have by far the largest effects, but only at a τ that the data rule out."""
    X, y = simulate(40, 20)
    X[:, 19] = X[:, 18] + 1e-4 * np.random.default_rng(0).normal(size=40)
    post = cr.fit(X, y)
    listed = repr(post).split("Shrunk: clearest")[1].splitlines()[1:4]
    assert set(texts(cr.plot.paths(post, most=3).texts)) == {row.split()[0] for row in listed}


def test_levels_are_never_drawn_per_sd_and_the_numbers_are_the_summarys():
    frame = pd.DataFrame({"dose": 100 * X[:, 0], "sex": pd.Categorical(X[:, 1] > 0)})
    post = cr.fit(frame, y, cr.Reference())
    means = post.summary()["mean"][1:]
    ax = cr.plot.coefficients(post)
    assert_allclose(line(ax, "not shrunk")[0], means * [frame["dose"].std(), 1])
    numbers = [text.split()[0] for text in texts(ax.child_axes[0].get_yticklabels())]
    assert numbers == [f"{mean:.3g}".replace("-", "−") for mean in means]

    ax = cr.plot.paths(cr.fit(frame, y))
    drawn = np.array([path.get_xydata()[40] for path in ax.lines[1:4]])
    at_tau = cr.fit(frame, y, cr.Shrinkage(drawn[0, 0])).coef.mean()[1:]
    assert_allclose(np.sort(drawn[:, 1]), np.sort(at_tau * [frame["dose"].std(), 1, 1]))


def test_a_second_fit_is_drawn_beside_the_first_by_name(monkeypatch):
    first, second = cr.fit(X, y), cr.fit(X, y, cr.Reference())
    ax = cr.plot.coefficients(first, ["x0", "x1", "x2"], per_sd=False)
    cr.plot.coefficients(second, ["x3", "x2", "x0"], ax=ax)
    names = np.array(texts(ax.get_yticklabels()))
    for key, post in ("fit 1", first), ("fit 2", second):
        means, rows = line(ax, key)
        assert_allclose(means, post.summary()["mean"][names[np.rint(rows).astype(int)]])
    assert not overprinted(ax.figure, monkeypatch)
    with pytest.raises(ValueError, match="the same level"):
        cr.plot.coefficients(second, level=0.5, ax=ax)


def test_a_second_fit_takes_the_names_that_are_there():
    ax = cr.plot.coefficients(cr.fit(X, y), ["x3", "x1"])
    cr.plot.coefficients(cr.fit(X, y, cr.Reference()), ax=ax)
    assert texts(ax.get_yticklabels()) == ["x3", "x1"]
    assert len(line(ax, "fit 2")[0]) == 2


def test_other_figures_need_axes_of_their_own():
    ax = cr.plot.paths(POST)
    for figure in cr.plot.paths, cr.plot.tau, cr.plot.coefficients:
        with pytest.raises(ValueError, match="holds a figure already"):
            figure(POST, ax=ax)
    ax.clear()
    assert cr.plot.tau(POST, ax=ax) is ax


@pytest.mark.parametrize("tau", [0.3, "mml", 0])
def test_a_fixed_tau_has_no_interval(tau):
    post = cr.fit(X, y, cr.Shrinkage(tau))
    for ax in cr.plot.tau(post), cr.plot.paths(post):
        assert "%" not in "".join(texts(ax.get_legend().get_texts()))
        assert not ax.patches
    assert ("interval" in cr.plot.coefficients(post, "x0").get_xlabel()) == (tau != 0)


def test_the_weighted_error_is_that_of_the_table():
    result = cr.loo(X, y, weights=np.geomspace(0.1, 10, 25))
    assert f"RMSE {result.rmse:.4g}" in cr.plot.loo(result).texts[-1].get_text()


UNUSUAL = {
    "reference": (X, y, cr.Reference()),
    "normal-gamma": (X, y, cr.NormalGamma(np.eye(5) + 0.1)),
    "tau of 0": (X, y, cr.Shrinkage(0)),
    "bounded tau": (X, y, cr.Shrinkage(stats.uniform(1, 1))),
    "exact fit": (X, X @ [1, 2, 3, 4]),
    "constant y": (X, y * 0 + 1),
    "constant column, zero weights": (np.c_[X, y * 0], y, cr.Shrinkage(), False, np.arange(25)),
    "intercept alone": (X[:, :0], y),
    "two rows": (X[:2], y[:2]),
    "groups": (X, y, cr.Shrinkage(groups="each")),
    "factors": (X, y, cr.Factors(2)),
    "flat factors": (X, y, cr.Factors(2, np.inf)),
    "tiny units": (X * 1e-12, y * 1e12),
}


@pytest.mark.parametrize("arguments", UNUSUAL.values(), ids=UNUSUAL)
def test_every_kind_of_fit_has_an_overview(arguments):
    axes = cr.plot.overview(cr.fit(*arguments), *arguments[:2], *arguments[4:])
    axes[0].figure.draw_without_rendering()
    assert all(ax.has_data() and np.isfinite(ax.axis()).all() for ax in axes)


def test_without_tau_its_figures_are_refused():
    with pytest.raises(ValueError, match="needs a prior with a tau"):
        cr.plot.paths(cr.fit(X, y, cr.Reference()))


def test_the_overview_predicts_each_row_from_the_others():
    ax = cr.plot.overview(cr.fit(X, y), X, y)[-1]
    points = np.vstack([line.get_xydata() for line in ax.lines[:2]])
    expected = np.column_stack([cr.loo(X, y).predictive.mean(), y])
    assert_allclose(points[np.argsort(points[:, 1])], expected[np.argsort(y)])
    with pytest.raises(ValueError, match="not the data of this fit"):
        cr.plot.overview(cr.fit(X, y), X, y + 1)


def test_risk():
    result = cr.risk(X, np.ones(4), 2)
    for ax, table in zip(
        cr.plot.risk(result), [result.coefficients, result.predictions], strict=True
    ):
        assert_allclose(ax.lines[0].get_data(), [result.tau, table["risk"]])
    with pytest.raises(ValueError, match="a prior that shrinks"):
        cr.plot.risk(cr.risk(X, np.ones(4), 2, cr.Reference()))
