"""`conjreg problem`."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest
from problem_cases import SITES, y

import conjreg as cr
from conjreg._cli import main


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SITES.assign(y=y).to_csv("rows.csv", index=False)


def run(line):
    return main(["problem", *line.split()])


def test_it_writes_the_program_and_private_data(capsys):
    assert run("rows.csv --y y --keep site --components 2 --tau 0.5 --files new/stan") == 0
    expected = cr.problem(
        cr.read_table("rows.csv").drop(columns="y"), y, cr.Factors(2, 0.5, "site")
    )
    assert Path("new/stan/model.stan").read_text() == expected.stan_code
    data = json.loads(Path("new/stan/data.json").read_text())
    assert data["X"] == [pytest.approx(row) for row in expected.stan_data["X"]]
    assert os.name == "nt" or Path("new/stan/data.json").stat().st_mode & 0o077 == 0
    assert "A problem in 7 dimensions" in capsys.readouterr().out


def test_it_replaces_no_file(capsys):
    Path("data.json").write_text("mine")
    assert run("funnel --files .") == 1
    assert "exists already" in capsys.readouterr().err
    assert Path("data.json").read_text() == "mine"
    assert not Path("model.stan").exists()


@pytest.mark.parametrize(("factor", "status"), [(1, 0), (1.2, 3)])
def test_it_checks_draws_as_stan_writes_them(factor, status):
    draws = cr.problem("funnel").posterior.sample(1000, rng=0)
    table = pd.DataFrame(draws["beta"]).add_prefix("beta.").rename(columns={"beta.0": "intercept"})
    table.assign(sigma=factor * draws["phi"] ** -0.5, tau=draws["tau"]).to_csv("d.csv", index=False)
    assert run("funnel --check d.csv") == status


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rows.csv", "Give --y"),
        ("funnel --log-weights 0", "go with --check"),
        ("funnel --tau 1", "has its own data and prior"),
        ("rows.csv --y y --drop site --groups each", "--given-ratios"),
        ("rows.csv --y y --drop site --capped", "cannot state the prior of --capped"),
        ("rows.csv --y y --drop site --tau uniform()", "Give --tau one of"),
    ],
)
def test_a_refusal_writes_nothing(capsys, line, message):
    assert run(f"{line} --files out") == 1
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_it_takes_the_options_that_its_messages_name(capsys):
    draws = cr.problem("isotropic").posterior.sample(1000, rng=0)
    pd.DataFrame(draws["beta"]).add_prefix("b.").assign(phi=draws["phi"]).to_csv("d.csv")
    assert run("isotropic --check d.csv") == 1
    assert "--rename" in capsys.readouterr().err
    assert run("isotropic --check d.csv --rename b=beta --log-weights 0") == 0
    assert "1,000 weighted draws" in capsys.readouterr().out
