import io
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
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
    largest = np.abs(least_squares).argmax()
    assert_allclose(path, (cr.fit(X, y, cr.Shrinkage(tau)).coef.mean()[1:] * sds)[largest])
    wide = cr.plot.paths(cr.fit(*simulate(10, 30)))
    assert "least squares" not in wide.get_legend_handles_labels()[1]


def test_predictions_name_the_rows_outside_their_intervals():
    new = FRAME.rename(index="$m{}$".format)
    observed = POST.predict(new).summary()["mean"]
    observed.iloc[3], observed.iloc[5] = 1e3, np.nan
    ax = cr.plot.predictions(POST, new, observed)
    assert [text.get_text()[:17] for text in ax.texts] == ["$m3$", "96% of 24 covered"]
    assert_allclose(*ax.lines[0].get_data())


def test_names_stay_text():
    figure = cr.plot.overview(POST, FRAME, y)[0].figure
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    for name, count in [("$a$", 2), (r"$\oops{$", 2), ("_c<", 2), ("$y^$", 2)]:
        assert svg.getvalue().count(name) == count


@pytest.mark.parametrize("columns", [10, 20_000])
def test_labels_do_not_overlap(columns):
    X, y = simulate(30, columns)
    axes = cr.plot.overview(cr.fit(X, y), X, y)
    axes[0].figure.draw_without_rendering()
    for labels in axes[0].get_yticklabels(), axes[2].texts:
        boxes = [plt.Text.get_window_extent(text) for text in labels]
        assert len(boxes) >= 10
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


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
    expected = np.column_stack([y, cr.loo(X, y).predictive.mean()])
    assert_allclose(points[np.argsort(points[:, 0])], expected[np.argsort(y)])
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
