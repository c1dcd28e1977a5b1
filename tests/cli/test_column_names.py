"""Finding columns by name, where one is spelt like another."""

import io
import math
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import simulate

import conjreg as cr
from conjreg._readers import names as _names
from conjreg._readers import parts as _parts

X, y = simulate(12, 3)
GENES = pd.DataFrame(X, columns=["a", "b", "CAT"])
CAT = pd.Series(y, name="Cat")


@pytest.mark.parametrize(
    ("command", "columns", "message"),
    [
        ("predict model", "a b Cat", "lacks 1 of the model's 3 columns: 'CAT'"),
        ("predict model", "a b cat", "lacks 1 of the model's 3 columns: 'CAT'"),
        ("predict both --y z", "a b Cat", "lacks 1 of the model's 3 columns: 'CAT'"),
        ("predict model --weights B", "a B CAT", "lacks 1 of the model's 3 columns: 'b'"),
        ("predict model --weights B", "a b CAT", "--weights: there is no column 'B'"),
        ("predict model --average A", "a b CAT", "--average: there is no column 'A'"),
        ("update model", "a b CAT", "lacks the response 'Cat'"),
        ("update model", "a b Cat", "lacks 1 of the model's 3 columns: 'CAT'"),
    ],
)
def test_a_column_of_another_role_is_not_taken_for_the_models(run, command, columns, message):
    cr.fit(GENES, CAT).save("model")
    cr.fit_many(GENES, pd.DataFrame({"Cat": y, "z": y**2})).save("both")
    GENES.abs().set_axis(columns.split(), axis=1).to_csv("new.csv", index=False)
    status, _, err = run(f"{command} new.csv")
    assert status == 1
    assert message in err


@pytest.mark.parametrize("long", [False, True])
def test_a_column_spelt_like_a_factor_stays_numbers(run, monkeypatch, long):
    monkeypatch.setattr(_parts, "LONG", 0 if long else math.inf)
    table = GENES.assign(cat=pd.Categorical(["1", "2"] * 6))
    post = cr.fit(table, y, cr.Shrinkage(keep="CAT"))
    table.assign(y=y).to_csv("data.csv", index=False)
    status, _, err = run("fit data.csv --y y --keep CAT --factor cat --save model")
    assert (status, "in parts" in err) == (0, long)
    found = pd.read_csv(io.StringIO(run("predict model data.csv")[1]))
    assert_allclose(found["mean"], post.predict(table).mean())


def test_a_predictor_is_not_reported_as_the_observed_response(run):
    cr.fit(GENES, CAT).save("model")
    GENES.rename(columns={"a": "A"}).to_csv("new.csv", index=False)
    status, out, _ = run("predict model new.csv")
    assert status == 0
    assert "observed" not in out


def test_a_model_from_arrays_is_matched_by_its_own_names_in_any_case(run):
    post = cr.fit(X, y)
    post.save("model")
    names = [name.upper() for name in post.names[1:]]
    pd.DataFrame(X, columns=names).iloc[:, ::-1].to_csv("new.csv", index=False)
    found = pd.read_csv(io.StringIO(run("predict model new.csv")[1]))
    assert_allclose(found["mean"], post.predict(X).mean())


def test_the_response_is_not_taken_for_a_member_of_a_group(run):
    GENES.assign(Cat=y).to_csv("data.csv", index=False)
    assert "'Cat' is not among the predictors" in run("fit data.csv --y Cat --group g a Cat")[2]
    Path("groups.csv").write_text("name,group\nA,g\nCat,g\n")
    by_file = run("fit data.csv --y Cat --no-loo --groups groups.csv")
    assert by_file[:2] == run("fit data.csv --y Cat --no-loo --group g a")[:2]
    assert "not among the shrunk columns: 'Cat'" in by_file[2]


def test_each_name_is_looked_at_once_however_many_are_asked_for(monkeypatch):
    seen = []
    monkeypatch.setattr(_names, "plain", lambda name: seen.append(name) or name.casefold())
    names = [f"G{j}" for j in range(300)]
    assert _names.find_columns(map(str.lower, names), names, "--x") == (names, [])
    assert len(seen) <= 3 * len(names)


@pytest.mark.parametrize("long", [False, True])
def test_a_factor_has_the_same_levels_by_pattern_as_by_name(output_of, monkeypatch, long):
    if long:
        monkeypatch.setattr(_parts, "LONG", 10)
    plots = ["1.1", "1.10", "01"] * 4
    GENES.assign(plot=plots, plot_mean=y, PLOTS=X[:, 0] ** 2).to_csv("data.csv", index=False)
    command = "fit data.csv --y plot_mean --keep plot PLOTS --csv --factor"
    by_name = output_of(f"{command} plot")
    assert "plot[1.1]" in by_name
    assert "plot[1.10]" in by_name
    assert output_of(f"{command} 'plot*'") == by_name


def test_a_file_that_is_taken_for_a_column_is_named(run, capsys):
    Path("data.csv").touch()
    with pytest.raises(SystemExit, match="2"):
        run("fit --keep a data.csv --y b CAT")
    assert "--keep has taken data.csv for a column" in capsys.readouterr().err
