"""`conjreg sample`, and the commands that take its file of draws."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import simulate

import conjreg as cr
from conjreg._cli import main

pytest.importorskip("pymc", reason="needs the mcmc extra, and Python 3.12")

from conjreg import models
from conjreg.models import SampledPosterior, sample

pytestmark = [
    pytest.mark.filterwarnings("ignore:The chains have not converged"),
    pytest.mark.filterwarnings("ignore:Estimated shape parameter"),
]

values, y = simulate(24, 30)
X = pd.DataFrame(values, [f"s{i}" for i in range(24)]).add_prefix("g").rename_axis("id")
X = X.assign(one=1.0, batch=["lone", *"ab" * 11, "a"])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X.assign(y=y).to_csv("data.csv")

    def run(command):
        return main(command.split()), *capsys.readouterr()

    return run


FLOOR = math.ceil(np.quantile(y, 0.15))
SAMPLE = "sample data.csv --y y --keep batch --draws 100 --chains 2"


def test_a_file_of_draws_serves_as_a_model(run):
    status, out, _ = run(f"{SAMPLE} --model Student-T --out draws.nc")
    assert status == 4
    assert "against the default fit: elpd" in out
    post = SampledPosterior(sample(models.student_t(X, y, cr.Shrinkage(keep="batch")), 100, 2))
    shown = json.loads(run("show draws.nc --json --level 0.9 --plot page.png")[1])
    np.testing.assert_allclose([row["mean"] for row in shown["coef"]], post.coef.mean(), rtol=1e-6)
    assert shown["loo"]["elpd"] == pytest.approx(post.loo().elpd)
    assert shown["parameters"]["nu"]["median"] > 2
    predicted = json.loads(run("predict draws.nc data.csv --json")[1])["predictions"]
    np.testing.assert_allclose([row["upper"] for row in predicted], post.predict(X).interval()[1])
    assert run("loo draws.nc")[1].startswith("Leave-one-out for y: 24 rows")

    run("fit data.csv --y y --keep batch --save exact.nc")
    compared = json.loads(run("compare exact.nc draws.nc --data data.csv --json")[1])["models"]
    assert {row["model"] for row in compared if row["elpd_diff"] is not None} == {"exact", "draws"}
    assert run("loo exact.nc --id id data.csv")[0] == 0
    assert "Give the FILE" in run("loo exact.nc")[2]
    assert "give no data" in run("loo draws.nc data.csv")[2]
    Path("cut.nc").write_bytes(Path("draws.nc").read_bytes()[:5000])
    assert "not a whole netCDF-4 file" in run("show cut.nc")[2]
    assert "needs a model from fit --save" in run("update draws.nc data.csv")[2]


def test_a_model_file_is_run(run):
    X.assign(y=y.clip(FLOOR)).to_csv("data.csv")
    Path("beside_it.py").write_text(f"FLOOR = {FLOOR}\nprint('hello')\n")
    Path("mine.py").write_text(
        "import pymc as pm\nfrom beside_it import FLOOR\nprint('hello')\n"
        "likelihood = lambda m, s: pm.Censored.dist(pm.Normal.dist(m, s), FLOOR, None)\n"
    )
    assert "custom likelihood" in run(f"{SAMPLE} --model mine.py --out draws.nc")[1]
    assert "--likelihood FILE.py" in run("predict draws.nc data.csv")[2]
    assert run("predict draws.nc data.csv --no-noise")[0] == 0
    status, out, err = run("predict draws.nc data.csv --likelihood mine.py")
    assert (status, len(out.splitlines())) == (0, 25)
    assert "have not converged" in err
    Path("other.py").write_text("import pymc as pm\nlikelihood = pm.Normal.dist\n")
    assert "not the likelihood" in run("predict draws.nc data.csv --likelihood other.py")[2]
    rows = pd.DataFrame(json.loads(run("loo draws.nc --json")[1])["rows"]).dropna()
    assert (rows["tail_probability"][rows["observed"] == FLOOR] > 0.05).all()
    assert (rows["observed"] == FLOOR).sum() > 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("def coefficients(:", "", "mine.py, line 1: invalid syntax"),
        ("\nimport nothing", "", "mine.py, line 2: ModuleNotFoundError"),
        ("def coefficients(size, sigma):\n    return pm.Normal", "", "line 2: NameError"),
        ("def coefficients(size):\n    pass", "", "coefficients(size, sigma)"),
        ("import sys\nsys.exit()", "", "line 2: SystemExit"),
        ("prior = 1", "", "must define the function"),
        ("", "--model absent.py", "no such file"),
        ("", "--model lasso --effects 3", "only for --model horseshoe"),
        ("", "--model lasso --literal", "only for --model hierarchical_tau or normal_gamma"),
        ("", "--model lasso --target-accept 0.9", "--sampler nuts"),
    ],
)
def test_mistakes_on_the_command_line(run, text, options, message):
    Path("mine.py").write_text(text)
    status, out, err = run(f"{SAMPLE} --model mine.py {options} --out draws.nc")
    assert (status, out) == (1, "")
    assert message in err
    assert not Path("draws.nc").exists()
