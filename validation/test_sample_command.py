"""`conjreg sample` run until it converges, and `conjreg check` on the file that it writes."""

import os
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from oracle import simulate

from conjreg._cli import main

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not find_spec("pymc"), reason="needs the mcmc extra, and Python 3.12"),
]


def test_sampled_draws_are_checked_saved_and_checked_again(tmp_path, monkeypatch, capsys):
    def run(command):
        return main(command.split()), *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    X, y = simulate(30, 11)
    pd.DataFrame(X).add_prefix("gene ").assign(y=y).to_csv("data.csv", index=False)

    prior = "--y y --tau 0.3 --no-standardize --noise-df 2 --noise-variance 4"
    status, out, err = run(f"sample data.csv {prior} --model normal-gamma --out draws.nc")
    assert status == 0
    assert "can reveal the data's rows" in err
    assert os.name != "posix" or Path("draws.nc").stat().st_mode & 0o077 == 0
    assert out.startswith("Converged, with 0 divergences")
    assert out.endswith(run(f"check data.csv draws.nc {prior}")[1])
    assert run("check data.csv draws.nc --y y --reference")[0] == 3

    Path("cut.nc").write_bytes(Path("draws.nc").read_bytes()[:5000])
    assert "not a whole netCDF-4 file" in run(f"check data.csv cut.nc {prior}")[2]
    assert not list(Path().glob(".conjreg*"))
