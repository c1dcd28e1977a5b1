"""`conjreg check`, on draws as CmdStan and others write them."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import simulate

import conjreg as cr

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
def run(run):
    """Run a command on the data, with the draws written as the files of two chains."""
    TABLE.to_csv("data.csv", index=False)

    def run_with_draws(command, draws=STAN, write=as_cmdstan):
        for name, rows in ("1.csv", slice(500)), ("2.csv", slice(500, None)):
            Path(name).write_text(write(draws[rows]), encoding="utf-8")
        return run(command)

    return run_with_draws


def test_the_exit_status_tells_the_verdicts_apart(run):
    for draws, status, verdict in [
        (STAN, 0, "pass"),
        (STAN.assign(sigma=1.2 * STAN["sigma"]), 3, "fail"),
        (STAN.assign(tau=np.where(STAN.index == 7, np.nan, STAN["tau"])), 3, "fail"),
        (STAN.assign(tau=STAN["tau"][0]), 4, "inconclusive"),
    ]:
        found, out, _ = run(CHECK, draws)
        assert found == status
        assert f"posterior: {verdict}\n" in out
        result = json.loads(run(f"{CHECK} --json", draws)[1], parse_constant=pytest.fail)
        assert result["verdict"] == verdict


def named(table):
    names = {f"beta.{j}": f"beta[gene {j - 1}]" for j in range(1, 12)}
    return as_cmdstan(table.rename(columns=names).iloc[:, ::-1])


def with_brackets(name):
    return re.sub(r"\.(\d+)", r"[\1]", name)


SAME_DRAWS = {
    "saved warm-up": lambda table: as_cmdstan(table, warm_up=100),
    "no comments": lambda table: table.to_csv(index=False, float_format="%.6g"),
    "brackets": lambda table: as_cmdstan(table.rename(columns=with_brackets)),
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
