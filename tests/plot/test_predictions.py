"""The figures of observed against predicted values."""

import numpy as np
from numpy.testing import assert_allclose
from plot.figures import FRAME, POST, X, y

import conjreg as cr


def test_predictions_name_the_rows_outside_their_intervals():
    new = FRAME.rename(index="$m{}$".format)
    observed = POST.predict(new).summary()["mean"]
    observed.iloc[3], observed.iloc[5] = 1e3, np.nan
    ax = cr.plot.predictions(POST, new, observed)
    assert [text.get_text()[:17] for text in ax.texts] == ["$m3$", "95.8% of 24 insid"]
    assert_allclose(*ax.lines[0].get_data())


def test_the_weighted_error_is_that_of_the_table():
    result = cr.loo(X, y, weights=np.geomspace(0.1, 10, 25))
    assert f"RMSE {result.rmse:.4g}" in cr.plot.loo(result).texts[-1].get_text()
