"""The layouts in which draws may be given, and those that are refused."""

import numpy as np
import pandas as pd
import pytest
from checker.exact_draws import DRAWS, POST, STRICT, X, each

import conjreg as cr

RESULT = cr.check(DRAWS, POST, STRICT)


def assert_same_result(draws):
    pd.testing.assert_frame_equal(cr.check(draws, POST, STRICT).table, RESULT.table, rtol=1e-3)


def test_other_layouts_of_the_same_draws():
    before = each(np.copy)
    assert_same_result({"beta": DRAWS["beta"], "sigma": DRAWS["phi"] ** -0.5, "tau": DRAWS["tau"]})
    assert_same_result(DRAWS | {"intercept": DRAWS["beta"][..., 0], "beta": DRAWS["beta"][..., 1:]})
    assert_same_result(each(np.ndarray.tolist))
    assert_same_result({"posterior": each(np.asfortranarray)})
    assert cr.check(each(np.float32), POST, STRICT)
    assert all(np.array_equal(DRAWS[name], before[name]) for name in DRAWS)

    single = POST.sample(1000, 0)
    frame = pd.DataFrame(single["beta"], columns=POST.names).iloc[:, ::-1]
    assert cr.check(single | {"beta": frame}, POST).table.equals(cr.check(single, POST).table)


def test_labelled_draws_are_matched_by_name():
    xr = pytest.importorskip("xarray", reason="needs the mcmc extra, and Python 3.12")
    axes = ("chain", "draw", "gene")
    data = xr.Dataset({k: (axes[: v.ndim], v) for k, v in DRAWS.items()}, {"gene": POST.names})
    assert_same_result(data.isel(gene=[3, 0, 6, 2, 1, 5, 4]).transpose("gene", "draw", "chain"))
    assert_same_result(xr.DataTree.from_dict({"posterior": data.assign_coords(gene=range(7))}))
    with pytest.raises(ValueError, match="lacks 'x5', and has the unknown 'other'"):
        cr.check(data.assign_coords(gene=[*POST.names[:-1], "other"]), POST)


REFUSALS = {
    "no 'tau', only 'beta', 'phi'": ({"beta": DRAWS["beta"], "phi": DRAWS["phi"]}, POST),
    "no 'phi'": ({"beta": DRAWS["beta"]}, POST),
    "beta has 6 coefficients, but the posterior has 7": (
        DRAWS | {"beta": DRAWS["beta"][..., 1:]},
        POST,
    ),
    "The axes must be": (DRAWS | {"beta": DRAWS["beta"].T}, POST),
    "differ in length: 1000, 900 draws": (each(lambda values: [values[0], values[1, :900]]), POST),
    "a dict of arrays": (DRAWS["beta"], POST),
    "result of conjreg.fit": (POST, DRAWS),
    "alpha must be": (DRAWS, POST, 5),
    "fitted exactly": (DRAWS, cr.fit(X, X[:, 0])),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(ValueError, match=message):
        cr.check(*REFUSALS[message])
