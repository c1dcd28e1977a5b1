"""`conjreg sample` and `conjreg check`."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import simulate

import conjreg as cr
from conjreg._cli import main

needs_mcmc = pytest.mark.skipif(
    not find_spec("pymc"), reason="needs the mcmc extra, and Python 3.12"
)

X, y = simulate(30, 11)
TABLE = pd.DataFrame(X).add_prefix("gene ").assign(y=y)
POST = cr.fit(TABLE.drop(columns="y"), y)
DRAWS = POST.sample(1000, 0)
COLUMNS = {"lp__": 0.0, "alpha": DRAWS["beta"][:, 0]}
COLUMNS |= {f"beta.{j}": DRAWS["beta"][:, j] for j in range(1, 12)}
STAN = pd.DataFrame(COLUMNS | {"sigma": DRAWS["phi"] ** -0.5, "tau": DRAWS["tau"]})
CHECK = "check data.csv 1.csv 2.csv --y y --rename alpha=intercept --alpha 1e-4"


def as_cmdstan(table, warm_up=0):
    header, *rows = table.to_csv(index=False, float_format="%.6g").splitlines()
    settings = [f"#   setting_{i} = 1, or 2 (Default)" for i in range(45)]
    adaptation = ["# Adaptation terminated", "# Diagonal elements:", "# 1.2, 0.8", "#"]
    start = [",".join(["9"] * table.shape[1])] * warm_up
    return "\n".join([*settings, header, *start, *adaptation, *rows, "# ", "#  Elapsed Time: 1"])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("data.csv", index=False)

    def run(command, draws=STAN, write=as_cmdstan):
        for name, rows in ("1.csv", slice(500)), ("2.csv", slice(500, None)):
            Path(name).write_text(write(draws[rows]), encoding="utf-8")
        return main(command.split()), *capsys.readouterr()

    return run


def test_the_exit_status_tells_the_verdicts_apart(run):
    for draws, status, verdict in [
        (STAN, 0, "pass"),
        (STAN.assign(sigma=1.2 * STAN["sigma"]), 3, "fail"),
        (STAN.assign(tau=np.where(STAN.index == 7, np.nan, STAN["tau"])), 3, "fail"),
        (STAN.assign(tau=STAN["tau"][0]), 4, "inconclusive"),
    ]:
        assert run(CHECK, draws)[0] == status
        assert f"posterior: {verdict}\n" in run(CHECK, draws)[1]
        result = json.loads(run(f"{CHECK} --json", draws)[1], parse_constant=pytest.fail)
        assert result["verdict"] == verdict


def named(table):
    names = {f"beta.{j}": f"beta[gene {j - 1}]" for j in range(1, 12)}
    return as_cmdstan(table.rename(columns=names).iloc[:, ::-1])


SAME_DRAWS = {
    "saved warm-up": lambda table: as_cmdstan(table, warm_up=100),
    "no comments": lambda table: table.to_csv(index=False, float_format="%.6g"),
    "brackets": lambda table: as_cmdstan(
        table.rename(columns=lambda c: c.replace(".", "[") + "]" * ("." in c))
    ),
    "columns sorted as text": lambda table: as_cmdstan(table.sort_index(axis=1)),
    "named coefficients": named,
    "an error in another column": lambda table: as_cmdstan(table.assign(lp__="#NUM!")),
    "capitals": lambda table: as_cmdstan(table.rename(columns=str.title)),
    "a spreadsheet's": lambda table: table.to_csv(sep=";", decimal=",", float_format="%.6g"),
}


@pytest.mark.parametrize("case", SAME_DRAWS)
def test_other_spellings_of_the_same_draws(run, case):
    assert run(f"{CHECK} --json", write=SAME_DRAWS[case]) == run(f"{CHECK} --json")


def test_a_renamed_variable_wins_over_one_with_the_usual_name(run):
    draws = STAN.rename(columns={"sigma": "s"}).assign(phi=STAN["tau"])
    assert run(f"{CHECK} --rename s=sigma", draws) == run(CHECK)


def test_one_file_with_a_chain_column(run):
    both = STAN.assign(chain=STAN.index // 500 + 1).iloc[
        np.argsort(STAN.index % 500, kind="stable")
    ]
    both.to_csv("both.csv", index=False, float_format="%.6g")
    assert run(CHECK.replace("1.csv 2.csv", "both.csv")) == run(CHECK)


ERRORS = {
    "beta has 11 coefficients, but the posterior has 12": ("check data.csv 1.csv 2.csv --y y",),
    "--rename: there is no column 'alfa'. Did you mean 'alpha'": (f"{CHECK} --rename alfa=tau",),
    "must be one of 'beta'": (f"{CHECK} --rename alpha=gamma",),
    "give --rename OLD=sigma": (CHECK, STAN.rename(columns={"sigma": "s"})),
    "no 'tau', only 'lp__', 'alpha', 'beta', 'sigma'": (CHECK, STAN.drop(columns="tau")),
    "differ in length: 500, 400": (CHECK, STAN[:900]),
    "1.csv: Line 550 has 2 values": (CHECK, STAN, lambda t: as_cmdstan(t).rsplit(",", 13)[0]),
    "must hold numbers, but row 51 has 'oops'": (CHECK, STAN.assign(tau="oops")),
    "given twice": (CHECK.replace("2.csv", "./1.csv"),),
    "No such file": (CHECK.replace("2.csv", "3.csv"),),
    "one netCDF file": (CHECK.replace("2.csv", "2.nc"),),
    "no folder": (f"{CHECK} --plot absent/figure.png",),
    "--reference shrinks nothing": (f"{CHECK} --reference --tau 1",),
    "Give both --noise-df and --noise-variance": (f"{CHECK} --noise-df 3",),
}


@pytest.mark.parametrize("message", ERRORS)
def test_an_error_is_one_line_with_status_1(run, message):
    status, out, err = run(*ERRORS[message])
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_the_plot_is_written(run):
    assert run(f"{CHECK} --plot figure.png")[0] == 0
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("command", ["sample data.csv --y y", "check data.csv draws.nc --y y"])
def test_without_the_extra_they_say_what_to_install(run, monkeypatch, command):
    for package in "pymc", "h5netcdf":
        monkeypatch.setitem(sys.modules, package, None)
    status, _, err = run(command)
    assert status == 1
    assert 'pip install ".[mcmc]"' in err


@needs_mcmc
def test_sampled_draws_are_checked_saved_and_checked_again(run):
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


@needs_mcmc
def test_sampling_that_cannot_be_trusted_or_done(run):
    status, out, err = run("sample data.csv --y y --draws 40 --chains 2")
    assert (status, err) == (4, "")
    assert "Not converged" in out
    assert "its model is hierarchical_tau" in run("sample data.csv --y y --model normal_gamma")[2]
    Path("data.nc").symlink_to("data.csv")
    assert "is an input" in run("sample data.csv --y y --out data.nc")[2]
