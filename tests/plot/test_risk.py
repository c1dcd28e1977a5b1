"""The figure of risk."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from plot.figures import X

import conjreg as cr


def test_risk():
    result = cr.risk(X, np.ones(4), 2)
    for ax, table in zip(
        cr.plot.risk(result), [result.coefficients, result.predictions], strict=True
    ):
        assert_allclose(ax.lines[0].get_data(), [result.tau, table["risk"]])
    with pytest.raises(ValueError, match="a prior that shrinks"):
        cr.plot.risk(cr.risk(X, np.ones(4), 2, cr.Reference()))
