"""Sides at which OpenBLAS's threaded routines overrun their buffer, and kill the process."""

import os
import subprocess
import sys

import pytest

from conjreg._base.limits import fits, size

pytestmark = pytest.mark.full

SIDE = 23_000
SQUARE = 8 * SIDE**2  # bytes

# OpenBLAS takes 256 columns at a time, and only a full 256 overrun the buffer.
THIN = f"""
import numpy as np
from conjreg._linalg.products import row_products

X = np.random.default_rng(0).integers(0, 3, ({SIDE}, 512)).astype(float)
lower = row_products(X)
for row in 0, 1023, 1024, {SIDE - 1}:
    assert (lower[row, : row + 1] == X[: row + 1] @ X[row]).all()
"""

# At the posterior mean for a given τ, the residuals sum to 0 and X' times them is β/τ.
WHOLE_FIT = f"""
import numpy as np
import conjreg as cr

def times(X, vector):
    return np.concatenate([X[start : start + 500] @ vector for start in range(0, len(X), 500)])

rng, tau = np.random.default_rng(0), 1e-4
X = rng.integers(0, 3, ({SIDE}, {SIDE + 500}), dtype=np.int8)
y = times(X, rng.normal(scale=tau**0.5, size=X.shape[1])) + rng.normal(size=len(X))
mean = cr.fit(X, y, cr.Shrinkage(tau=tau)).coef.mean()
residuals = y - mean[0] - times(X, mean[1:])
variances = np.concatenate([part.var(axis=0, ddof=1) for part in np.array_split(X, 50, axis=1)])
assert abs(residuals.mean()) < 1e-8
assert np.allclose(tau * times(X.T, residuals) / variances, mean[1:], rtol=0, atol=1e-9)
"""


@pytest.mark.parametrize(
    ("script", "needed"),
    [(THIN, SQUARE), (WHOLE_FIT, 5 * SQUARE + 10**9)],
    ids=["a thin product", "a whole fit"],
)
def test_two_threads_survive(script, needed):
    if not fits(needed):
        pytest.skip(f"needs {size(needed)} of free memory")
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    command = [sys.executable, "-X", "faulthandler", "-c", script]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
