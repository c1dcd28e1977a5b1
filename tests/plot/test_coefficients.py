"""The figure of coefficients."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from plot.figures import X, line, overprinted, texts, y

import conjreg as cr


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
