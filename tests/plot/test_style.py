"""What the figures share: literal names, text that fits, and axes of their own."""

import io

import matplotlib.pyplot as plt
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
