"""What the figures share: literal names, text that fits, and axes of their own."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from plot.figures import FRAME, POST, overprinted, with_long_names, y

import conjreg as cr


def test_names_stay_text():
    figure = cr.plot.overview(POST, FRAME, y)[0].figure
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    for name, count in [("$a$", 2), (r"$\oops{$", 2), ("_c<", 2), ("$y^$", 2)]:
        assert svg.getvalue().count(name) == count


@pytest.mark.parametrize("figure", ["coefficients", "paths"])
def test_no_text_overprints_on_small_axes(figure, monkeypatch):
    _, ax = plt.subplots(figsize=(6, 3), layout="constrained")
    getattr(cr.plot, figure)(cr.fit(*with_long_names(30, 40)), most=25, ax=ax)
    assert not overprinted(ax.figure, monkeypatch)


def test_other_figures_need_axes_of_their_own():
    ax = cr.plot.paths(POST)
    for figure in cr.plot.paths, cr.plot.tau, cr.plot.coefficients:
        with pytest.raises(ValueError, match="holds a figure already"):
            figure(POST, ax=ax)
    ax.clear()
    assert cr.plot.tau(POST, ax=ax) is ax


def test_the_wrong_kind_of_result_is_refused():
    for name in "coefficients", "overview", "spectrum", "tau", "loo", "risk":
        with pytest.raises(ValueError, match="takes"):
            getattr(cr.plot, name)(cr.Shrinkage())
    with pytest.raises(ValueError, match="takes one fit"):
        cr.plot.predictions(cr.Shrinkage(), FRAME, y)
    for figure in cr.plot.coefficients, cr.plot.paths:
        with pytest.raises(ValueError, match="most must be"):
            figure(POST, most=-1)


def test_a_declared_code_in_float32_is_not_drawn():
    observed = np.array([-99.9, *np.asarray(y)[1:]], dtype=np.float32)
    ax = cr.plot.predictions(cr.fit(FRAME, y, na=[-99.9]), FRAME, observed)
    assert f"of {len(y) - 1} inside" in ax.texts[-1].get_text()
