"""The figure of a check."""

import numpy as np
import pandas as pd
import pytest
from checker.exact_draws import DRAWS, POST, STRICT, X, chains, y
from oracle import simulate

import conjreg as cr


def test_the_plot_shows_the_worst_coefficient_and_keeps_names_as_text():
    post = cr.fit(pd.DataFrame(X, columns=["a", "b", r"$\oops$", "d", "e", "f"]), y)
    shifted = DRAWS | {"beta": DRAWS["beta"] + np.eye(7)[3] * post.coef.std()}
    axes = cr.check(shifted, post).plot()
    axes[0, 0].figure.canvas.draw()
    titles = [one.get_title() for one in axes[0]]
    assert (titles[0], titles[2:4]) == (r"beta[$\oops$]", ["phi", "tau"])
    # A shift of one sd puts the CDFs apart by 2Φ(1/2) − 1 at most.
    assert axes[1, 0].lines[0].get_ydata().min() == pytest.approx(-0.383, abs=0.03)
    assert cr.check(DRAWS, POST, STRICT).plot(["x0", 0, "x4"]).shape == (2, 6)


def test_an_error_given_tau_is_called_so_and_drawn_so():
    post = cr.fit(*simulate(15, 40))
    draws = chains(post, seed=1)
    draws["phi"] = draws["phi"][:, ::-1]  # its marginal is still right
    result = cr.check(draws, post)
    [finding] = [each for each in result.findings if each.startswith("phi:")]
    assert finding.endswith("too large, given tau.")
    above, below = next(pair for pair in result.plot().T if pair[0].get_title() == "phi")
    assert above.get_xlabel() == "normal score, given tau"
    band = below.collections[0].get_paths()[0].vertices[:, 1].max()
    assert abs(below.lines[0].get_ydata()).max() > 2 * band


def test_a_failed_correlation_is_drawn():
    post = cr.fit(*simulate(40, 3), cr.Shrinkage(0.5))
    draws = chains(post, seed=1)
    result = cr.check(draws | {"phi": draws["phi"][:, ::-1]}, post)
    assert result.plot()[1, -1].get_title() == "fails: correlation"
    assert "given tau" not in repr(result)
