"""`conjreg sample`, in brief. A run that converges is in validation/test_sample_command.py."""

from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from oracle import simulate

pytestmark = pytest.mark.skipif(
    not find_spec("pymc"), reason="needs the mcmc extra, and Python 3.12"
)


def test_sampling_that_cannot_be_trusted_or_done(run):
    X, y = simulate(30, 11)
    pd.DataFrame(X).add_prefix("gene ").assign(y=y).to_csv("data.csv", index=False)
    status, out, err = run("sample data.csv --y y --draws 40 --chains 2")
    assert (status, err) == (4, "")
    assert "Not converged" in out
    assert "its model is hierarchical_tau" in run("sample data.csv --y y --model normal_gamma")[2]
    Path("data.nc").symlink_to("data.csv")
    assert "is an input" in run("sample data.csv --y y --out data.nc")[2]
