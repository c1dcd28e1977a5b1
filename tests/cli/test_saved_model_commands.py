"""`update`, `loo`, `compare` and `risk`, and models of several responses."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.mice import FIT, PRIOR, X, Y, acid, write_files
from numpy.testing import assert_allclose

import conjreg as cr


@pytest.fixture(autouse=True)
def _files(run):
    write_files()


def table(text):
    return pd.read_csv(io.StringIO(text), index_col=0)


@pytest.mark.parametrize("responses", ["y1 --drop y2", "y1 y2"])
def test_update_equals_one_fit_and_can_replace_its_model(output_of, responses):
    output_of(f"fit first.csv --y {responses} --keep dose --save model")
    before = Path("model").read_bytes()
    updated = table(output_of("update model rest.csv --csv"))
    assert Path("model").read_bytes() == before
    whole = table(output_of(f"fit data.csv --y {responses} --keep dose --csv"))
    pd.testing.assert_frame_equal(updated, whole, rtol=1e-8)
    output_of("update model rest.csv --save model")
    assert cr.load("model").rows == 18


@pytest.mark.parametrize("factor", ["batch", "batch=2", "batch=10"])
def test_new_levels_leave_a_chosen_reference_alone(output_of, error_of, factor):
    rows = X.assign(y=acid, batch=[2, 3, 10, 2, 3, 10, 2, 3, *[1, 20, 2, 3, 10] * 2])
    for name, part in {"data": rows, "first": rows[:8], "rest": rows[8:]}.items():
        part.to_csv(f"{name}.csv", index=False)
    options = f"--y y --x g1 --keep batch --factor {factor} --csv"
    output_of(f"fit first.csv {options} --save model")
    pd.testing.assert_frame_equal(
        table(output_of("update model rest.csv --csv")),
        table(output_of(f"fit data.csv {options}")),
        rtol=1e-8,
    )
    rows.assign(batch="02").to_csv("odd.csv", index=False)
    assert "look like one level" in error_of("update model odd.csv")


def test_several_responses(output_of):
    many = cr.fit_many(X, Y, PRIOR)
    out = output_of("fit --y 'y*' data.csv --keep dose --save model --out all.csv")
    assert out == output_of("fit data.csv --y y1 --y Y2 --keep dose")
    assert f"{cr.loo(X, Y['y2'], PRIOR).rmse:.4g}" in next(
        line for line in out.splitlines() if line.startswith("  y2")
    )
    assert_allclose(pd.read_csv("all.csv")["mean"], many.coef_mean.ravel())
    records = json.loads(output_of("show model --json"))["responses"]
    assert [record["response"] for record in records] == ["y1", "y2"]
    assert output_of("show model --y y2") == f"{many['y2']}\n"
    predicted = table(output_of("predict model rest.csv"))
    assert_allclose(predicted["mean"], many.predict(X[8:]).mean().T.ravel())
    assert_allclose(predicted["observed"], Y[8:].to_numpy().T.ravel())
    assert_allclose(
        table(output_of("loo model data.csv --y y2 --csv"))["log_density"],
        cr.loo(X, Y["y2"], PRIOR).pointwise,
    )


def test_loo_and_compare_from_saved_models(output_of):
    output_of(f"{FIT} --save genes.conjreg")
    output_of(f"{FIT} --x g1 --save one.conjreg")
    genes, one = cr.loo(X, Y["y1"], PRIOR), cr.loo(X[["g1", "dose"]], Y["y1"], PRIOR)
    assert_allclose(
        table(output_of("loo genes.conjreg data.csv --csv --plot loo.svg")).iloc[:, :-1],
        genes.summary(),
    )
    assert len(json.loads(output_of("loo genes.conjreg data.csv --json"))["rows"]) == 18
    assert (
        output_of("compare genes.conjreg one.conjreg --data data.csv")
        == f"{cr.compare(genes=genes, one=one)}\n"
    )
    models = json.loads(output_of("compare genes.conjreg one.conjreg --json"))["models"]
    assert_allclose(
        models[1]["log_bayes_factor"],
        -abs(genes.posterior.log_evidence - one.posterior.log_evidence),
    )


def test_fit_and_loo_name_the_same_lines_and_responses_stay_text(output_of, error_of):
    rows = X.assign(
        y=acid, w=np.arange(18) % 5, **{"=z": np.where(np.arange(18) == 7, np.nan, acid**2)}
    )
    rows.to_csv("data.csv", index=False)
    shared = "--weights w --drop-missing"
    out = output_of(f"fit data.csv --y y =z --keep dose {shared} --json --save model --out all.csv")
    assert '"\'=z"' in Path("all.csv").read_text()
    again = json.loads(output_of(f"loo model data.csv --y y {shared} --json"))
    pd.testing.assert_frame_equal(
        pd.DataFrame(again["surprising"]),
        pd.DataFrame(json.loads(out)["responses"][0]["loo"]["surprising"]),
    )
    assert [row["id"] for row in again["rows"][:2]] == [3, 4]
    assert "--weights" in error_of("loo model data.csv --y y --drop-missing")


def test_risk(output_of):
    output_of(f"{FIT} --save model --out coefficients.csv")
    Path("beta.csv").write_text("name;beta\nG1;0,5\n7;-2\n")
    post = cr.load("model")
    expected = cr.risk(post, {"g1": 0.5, "7": -2}, 3)
    assert output_of("risk model --beta beta.csv --sigma 3 --plot risk.png") == f"{expected}\n"
    record = json.loads(output_of("risk model --beta beta.csv --sigma 3 --json"))
    assert_allclose(pd.DataFrame(record["predictions"]).set_index("tau"), expected.predictions)
    found = table(output_of("risk model --beta coefficients.csv --sigma 3 --csv"))
    assert_allclose(
        found["coefficients_risk"], cr.risk(post, post.coef.mean(), 3).coefficients["risk"]
    )


@pytest.mark.parametrize(
    ("message", "command"),
    [
        ("draws one response", "fit data.csv --y y1 y2 --keep dose --plot f.png"),
        ("needs one column here", "check data.csv draws.csv --y 'y*' --keep dose"),
        ("not the data of this fit", "loo both rest.csv --y y1"),
        ("Choose one with --y", "loo both data.csv"),
        ("lacks the response 'y2'", "update both short.csv --save both"),
        ("would be overwritten", "update both rest.csv --save rest.csv"),
        ("two or more different", "compare both both"),
    ],
)
def test_mistakes_with_several_responses(output_of, error_of, message, command):
    output_of("fit data.csv --y y1 y2 --keep dose --save both")
    X.assign(y1=acid).to_csv("short.csv")
    assert message in error_of(command)
