"""Groups, factors, leave-one-out, updating, comparison, risk and several responses."""

import io
import json
import math
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import assert_same_posterior, simulate

import conjreg as cr
from conjreg._cli import main

values, acid = simulate(18, 5)
X = pd.DataFrame(values, [f"m{i}" for i in range(18)], ["g1", "g2", "h1", "h2", "7"])
X = X.assign(dose=[*"bcbcbcbc", *"abcab" * 2])
Y = pd.DataFrame({"y1": acid, "y2": np.cos(acid) + values[:, 0]}, X.index)
PRIOR, GROUPS = cr.Shrinkage(keep="dose"), {"G": ["g1", "g2"], "H": ["h1", "7"]}
FIT = "fit data.csv --y y1 --drop y2 --keep dose"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = X.join(Y).rename_axis("mouse")
    for name, rows in {"data": table, "first": table[:8], "rest": table[8:]}.items():
        rows.to_csv(f"{name}.csv")

    def run(command, status=0):
        found, (out, err) = main(shlex.split(command)), capsys.readouterr()
        assert found == status, err
        return err if status else out

    return run


def table(text):
    return pd.read_csv(io.StringIO(text), index_col=0)


@pytest.mark.parametrize(
    ("options", "prior"),
    [
        ("--group G 'g*' --group H H1,7", cr.Shrinkage(keep="dose", groups=GROUPS)),
        ("--groups each", cr.Shrinkage(keep="dose", groups="each")),
        ("--components 2 --per-factor", cr.Factors(2, keep="dose", per_factor=True)),
        ("--components mml", cr.Factors("mml", keep="dose")),
        ("--components all --reference", cr.Factors(None, math.inf, "dose")),
    ],
)
def test_priors_and_leave_one_out(run, options, prior):
    record = json.loads(run(f"{FIT} {options} --json --save model --plot figure.png"))
    result = cr.loo(X, Y["y1"], prior)
    post = result.posterior
    assert_same_posterior(cr.load("model"), post, X)
    assert_allclose(
        [record["loo"][key] for key in ("elpd", "se", "rmse")],
        [result.elpd, result.se, result.rmse],
    )
    if post.group_tau is not None:
        assert_allclose(pd.DataFrame(record["groups"]).set_index("name"), post.group_tau)
    if post.factors:
        assert_allclose(pd.DataFrame(record["factors"]).set_index("name"), post.factors.summary())
    assert f"elpd {result.elpd:.2f}" in run(f"{FIT} {options}")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.csv", "gene,pathway\ng1,G\ng2,G\nh1,H\n7,H\n"),
        ("g.csv", "g1,G\ng2,G\nh1,H\n7,H\nh2,NA\n"),
        (
            "g.tsv",
            "My sets\n\nSet\tnote\tGene\n"
            "G\ta\tG1\nG\t\tg2\nH\tb\th1\nH\tc\t7\nH\t\tdose\nK\t\tabsent\n",
        ),
        ("g.gmt", "G\tabout G\tg1\tg2\tabsent\nH\t\th1\t7\t\n\n"),
    ],
)
def test_groups_from_a_file(run, name, text):
    Path(name).write_text(text)
    assert (
        run(f"{FIT} --groups {name} --no-loo")
        == f"{cr.fit(X, Y['y1'], cr.Shrinkage(keep='dose', groups=GROUPS))}\n"
    )


def test_many_refits_wait_to_be_asked_for(run, monkeypatch):
    monkeypatch.setattr("conjreg._cli.present._MOST_REFITS", 10)
    assert "elpd" in run(FIT)
    assert "elpd" not in run(f"{FIT} --components 2")
    assert "elpd" in run(f"{FIT} --components 2 --loo")


@pytest.mark.parametrize("responses", ["y1 --drop y2", "y1 y2"])
def test_update_equals_one_fit_and_can_replace_its_model(run, responses):
    run(f"fit first.csv --y {responses} --keep dose --save model")
    before = Path("model").read_bytes()
    updated = table(run("update model rest.csv --csv"))
    assert Path("model").read_bytes() == before
    whole = table(run(f"fit data.csv --y {responses} --keep dose --csv"))
    pd.testing.assert_frame_equal(updated, whole, rtol=1e-8)
    run("update model rest.csv --save model")
    assert cr.load("model").rows == 18


def test_several_responses(run):
    many = cr.fit_many(X, Y, PRIOR)
    out = run("fit --y 'y*' data.csv --keep dose --save model --out all.csv")
    assert out == run("fit data.csv --y y1 --y Y2 --keep dose")
    assert f"{cr.loo(X, Y['y2'], PRIOR).rmse:.4g}" in next(
        line for line in out.splitlines() if line.startswith("  y2")
    )
    assert_allclose(pd.read_csv("all.csv")["mean"], many.coef_mean.ravel())
    records = json.loads(run("show model --json"))["responses"]
    assert [record["response"] for record in records] == ["y1", "y2"]
    assert run("show model --y y2") == f"{many['y2']}\n"
    predicted = table(run("predict model rest.csv"))
    assert_allclose(predicted["mean"], many.predict(X[8:]).mean().T.ravel())
    assert_allclose(predicted["observed"], Y[8:].to_numpy().T.ravel())
    assert_allclose(
        table(run("loo model data.csv --y y2 --csv"))["log_density"],
        cr.loo(X, Y["y2"], PRIOR).pointwise,
    )


def test_loo_and_compare_from_saved_models(run):
    run(f"{FIT} --save genes.conjreg")
    run(f"{FIT} --x g1 --save one.conjreg")
    genes, one = cr.loo(X, Y["y1"], PRIOR), cr.loo(X[["g1", "dose"]], Y["y1"], PRIOR)
    assert_allclose(
        table(run("loo genes.conjreg data.csv --csv --plot loo.svg")).iloc[:, :-1], genes.summary()
    )
    assert len(json.loads(run("loo genes.conjreg data.csv --json"))["rows"]) == 18
    assert (
        run("compare genes.conjreg one.conjreg --data data.csv")
        == f"{cr.compare(genes=genes, one=one)}\n"
    )
    models = json.loads(run("compare genes.conjreg one.conjreg --json"))["models"]
    assert_allclose(
        models[1]["log_bayes_factor"],
        -abs(genes.posterior.log_evidence - one.posterior.log_evidence),
    )


def test_risk(run):
    run(f"{FIT} --save model --out coefficients.csv")
    Path("beta.csv").write_text("name;beta\nG1;0,5\n7;-2\n")
    post = cr.load("model")
    expected = cr.risk(post, {"g1": 0.5, "7": -2}, 3)
    assert run("risk model --beta beta.csv --sigma 3 --plot risk.png") == f"{expected}\n"
    record = json.loads(run("risk model --beta beta.csv --sigma 3 --json"))
    assert_allclose(pd.DataFrame(record["predictions"]).set_index("tau"), expected.predictions)
    found = table(run("risk model --beta coefficients.csv --sigma 3 --csv"))
    assert_allclose(
        found["coefficients_risk"], cr.risk(post, post.coef.mean(), 3).coefficients["risk"]
    )


@pytest.mark.parametrize(
    ("message", "command"),
    [
        ("give a name and then columns", f"{FIT} --group G"),
        ("cannot be in a group", f"{FIT} --group G dose"),
        ("needs a column of names", f"{FIT} --groups data.csv"),
        ("would be overwritten", f"{FIT} --groups rest.csv --out rest.csv"),
        ("cannot be combined", f"{FIT} --groups each --components 2"),
        ("Give --components too", f"{FIT} --per-factor"),
        ("draws one response", "fit data.csv --y y1 y2 --keep dose --plot f.png"),
        ("needs one column here", "check data.csv draws.csv --y 'y*' --keep dose"),
        ("not the data of this fit", "loo both rest.csv --y y1"),
        ("Choose one with --y", "loo both data.csv"),
        ("lacks the response 'y2'", "update both short.csv --save both"),
        ("would be overwritten", "update both rest.csv --save rest.csv"),
        ("two or more different", "compare both both"),
    ],
)
def test_mistakes(run, message, command):
    run("fit data.csv --y y1 y2 --keep dose --save both")
    X.assign(y1=acid).to_csv("short.csv")
    assert message in run(command, status=1)


@pytest.mark.parametrize("factor", ["batch", "batch=2", "batch=10"])
def test_new_levels_leave_a_chosen_reference_alone(run, factor):
    rows = X.assign(y=acid, batch=[2, 3, 10, 2, 3, 10, 2, 3, *[1, 20, 2, 3, 10] * 2])
    for name, part in {"data": rows, "first": rows[:8], "rest": rows[8:]}.items():
        part.to_csv(f"{name}.csv", index=False)
    options = f"--y y --x g1 --keep batch --factor {factor} --csv"
    run(f"fit first.csv {options} --save model")
    pd.testing.assert_frame_equal(
        table(run("update model rest.csv --csv")), table(run(f"fit data.csv {options}")), rtol=1e-8
    )
    rows.assign(batch="02").to_csv("odd.csv", index=False)
    assert "look like one level" in run("update model odd.csv", status=1)


def test_fit_and_loo_name_the_same_lines_and_responses_stay_text(run):
    rows = X.assign(
        y=acid, w=np.arange(18) % 5, **{"=z": np.where(np.arange(18) == 7, np.nan, acid**2)}
    )
    rows.to_csv("data.csv", index=False)
    shared = "--weights w --drop-missing"
    out = run(f"fit data.csv --y y =z --keep dose {shared} --json --save model --out all.csv")
    assert '"\'=z"' in Path("all.csv").read_text()
    again = json.loads(run(f"loo model data.csv --y y {shared} --json"))
    pd.testing.assert_frame_equal(
        pd.DataFrame(again["surprising"]),
        pd.DataFrame(json.loads(out)["responses"][0]["loo"]["surprising"]),
    )
    assert [row["id"] for row in again["rows"][:2]] == [3, 4]
    assert "--weights" in run("loo model data.csv --y y --drop-missing", status=1)


@pytest.mark.parametrize(
    ("option", "text", "expected"),
    [
        ("--groups", "group,gene\ng2,g1\ng2,h1\n", {"g2": 2, "other": 3}),
        ("--groups", "g1,set\ng2,set\nh1,K\n", {"set": 2, "K": 1, "other": 2}),
        ("--groups", "gene,module\nzz,G\ng1,G\n", {"G": 1, "other": 4}),
        ("--groups", "G,H\ng1,h1\ng2,h2\n", "needs a column of names"),
        ("--beta", "(Intercept),5\ng1,2\n", "no coefficient '(Intercept)'"),
        ("--beta", "name,beta\ng1,2,5\n", "more cells"),
        ("--beta", "g1,2\ng1,3\n", "several rows"),
    ],
)
def test_side_files_lose_no_row(run, option, text, expected):
    Path("side.csv").write_text(text)
    run(f"{FIT} --save model")
    command = f"{FIT} --no-loo" if option == "--groups" else "risk model --sigma 1"
    if isinstance(expected, str):
        assert expected in run(f"{command} {option} side.csv", status=1)
    else:
        groups = json.loads(run(f"{command} {option} side.csv --json"))["groups"]
        assert {group["name"]: group["columns"] for group in groups} == expected
