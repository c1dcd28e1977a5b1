"""The columns that options and models name: their roles, missing codes and replicates."""

import io
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import simulate

import conjreg as cr
from conjreg._cli import main
from conjreg._cli.options import parse
from conjreg._readers import names as _names

X, y = simulate(12, 3)
MEANS = pd.DataFrame(X, [f"1.{i}" for i in range(1, 13)], ["a", "b", "CAT"])
MEANS = MEANS.assign(diet=["fish", "sun"] * 6, w=np.arange(1.0, 13), y=y).rename_axis("plot")
FIT = "--y y --keep diet --weights w"


def scans():
    """One, two or three rows for each sample, whose mean is the sample's row of MEANS."""
    rows = []
    for i, (label, row) in enumerate(MEANS.iterrows()):
        for shift in [[0], [-1, 1], [-3, 1, 2]][i % 3]:
            rows.append({"plot": label, **row, "a": row["a"] + shift, "b": row["b"] - shift / 2})
    return pd.DataFrame(rows).sort_values("a", ignore_index=True)


SCANS = scans()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    SCANS.to_csv("scans.csv", index=False)
    return lambda command: (main(shlex.split(command)), *capsys.readouterr())


def fit(table=MEANS):
    return cr.fit(
        table[["a", "b", "CAT", "diet"]], table["y"], cr.Shrinkage(keep="diet"), True, table["w"]
    )


def assert_fits(result, table=MEANS):
    status, out, err = result
    assert status == 0, err
    found = pd.DataFrame(json.loads(out)["coef"]).set_index("name")
    expected = fit(table).summary()
    assert_allclose(found.loc[expected.index, expected.columns], expected, rtol=1e-6)
    assert len(found) == len(expected)


def as_table(text):
    return pd.read_csv(io.StringIO(text), dtype={"plot": str}).set_index("plot")


@pytest.mark.parametrize("options", ["--average plot", "--id plot --average PLOT"])
def test_replicates_are_averaged(run, options):
    assert_fits(run(f"fit scans.csv {FIT} {options} --json"))


def test_scans_that_nearly_repeat_are_fitted_once_averaged(run):
    rng = np.random.default_rng(0)
    spectra = np.repeat(rng.normal(size=(12, 40)), 3, axis=0) + rng.normal(0, 0.01, (36, 40))
    table = pd.DataFrame(spectra).add_prefix("x").assign(y=y.repeat(3), tube=np.arange(36) // 3)
    table.to_csv("scans.csv", index=False)
    means = table.groupby("tube").mean()
    expected = cr.fit(means.drop(columns="y"), means["y"])
    assert run("fit scans.csv --y y --average tube --no-loo")[:2] == (0, f"{expected}\n")


def test_a_long_file_is_averaged_whole(run, monkeypatch):
    monkeypatch.setattr("conjreg._readers.is_long", lambda *_: True)
    assert_fits(run(f"fit scans.csv {FIT} --average plot --json"))


def test_replicates_with_a_sample_sheet(run):
    named = SCANS.rename(index="scan{}".format)
    named[["a", "b", "CAT"]].T.to_csv("matrix.csv")
    named[["plot", "diet", "w", "y"]].assign(note=named.index + "!").to_csv("by_scan.csv")
    assert_fits(
        run(f"fit matrix.csv --transpose --samples by_scan.csv {FIT} --average plot --json")
    )

    SCANS[["plot", "a", "b", "CAT"]].to_csv("data.csv", index=False)
    MEANS[["diet", "w", "y"]].to_csv("by_plot.csv")
    assert_fits(run(f"fit data.csv --samples by_plot.csv --id plot {FIT} --average plot --json"))


def test_ids_that_were_read_as_fractions_are_refused(run):
    SCANS.drop(columns="diet").rename(index="scan{}".format).T.to_csv("matrix.csv")
    assert "holds fractions" in run("fit matrix.csv --transpose --y y --average plot")[2]


def test_rows_that_are_dropped_or_have_no_weight_are_left_out_of_the_mean(run):
    stray = SCANS[:1].assign(a=99.0)
    extra = [stray.assign(w=0), stray.assign(b=np.nan), stray.assign(plot=None)]
    pd.concat([SCANS, *extra]).to_csv("scans.csv", index=False)
    assert_fits(run(f"fit scans.csv {FIT} --average plot --drop-missing --json"))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"diet": "lard"}, "", "'diet' is text or a factor, and has"),
        ({}, "--factor w", "given to both --weights and --factor"),
        ({"w": -0.5}, "", "'w' is negative"),
        ({"a": 0.5}, "--factor a", "'a' is text or a factor"),
        ({"b": np.nan}, "", "'b' of X has a missing value in row 26"),
        ({"diet": None}, "", "missing value in row 26"),
        ({"plot": None}, "", "'plot' is missing in row"),
        ({}, "--x plot", "given to both --average and --x"),
    ],
)
def test_what_cannot_be_averaged_is_refused(run, change, options, message):
    pd.concat([SCANS, SCANS[:1].assign(**change)]).to_csv("scans.csv", index=False)
    status, _, err = run(f"fit scans.csv {FIT} --average plot {options}")
    assert status == 1
    assert message in err


@pytest.mark.parametrize("command", ["fit data.csv --y y", "update model data.csv"])
@pytest.mark.parametrize("average", ["", "--average tube"])
def test_a_missing_code_is_refused_unless_na_says_what_it_is(run, command, average):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=60), "y": rng.normal(25, 1, 60).round(2)})
    cr.fit(table[["x"]], table["y"]).save("model")
    table.loc[[4, 31], "y"] = -9
    (table.assign(tube=table.index // 2) if average else table).to_csv("data.csv", index=False)
    status, _, err = run(f"{command} {average}")
    assert status == 1
    assert "--na" in err
    assert run(f"{command} {average} --na none")[0] == 0
    assert "dropped 2 of 60 rows" in run(f"{command} {average} --na -9 --drop-missing")[2]


def test_the_commands_on_a_saved_model_average_too(run):
    post, rows = fit(), "scans.csv --average plot --weights w"
    post.save("model")
    found = as_table(run(f"predict model {rows}")[1]).loc[MEANS.index]
    assert_allclose(found["sd"], post.predict(MEANS, weights=MEANS["w"]).summary()["sd"])
    assert_allclose(found["mean"], post.predict(MEANS).mean())
    assert found["observed"].to_numpy() == pytest.approx(y)

    expected = cr.loo(MEANS.iloc[:, :4], MEANS["y"], post.prior, weights=MEANS["w"]).summary()
    found = as_table(run(f"loo model {rows} --csv")[1]).loc[MEANS.index]
    assert_allclose(found["mean"], expected["mean"], rtol=1e-6)
    post.save("other")
    assert run(f"compare model other --data {rows}")[0] == 0

    fit(MEANS[:8]).save("first")
    SCANS[SCANS["plot"].isin(MEANS.index[8:])].to_csv("scans.csv", index=False)
    assert_fits(run(f"update first {rows} --json"))


GENES = MEANS[["a", "b", "CAT"]].reset_index(drop=True)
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
    monkeypatch.setattr("conjreg._readers.is_long", lambda *_: long)
    table = GENES.assign(cat=pd.Categorical(["1", "2"] * 6))
    post = cr.fit(table, y, cr.Shrinkage(keep="CAT"))
    table.assign(y=y).to_csv("data.csv", index=False)
    assert run("fit data.csv --y y --keep CAT --factor cat --save model")[0] == 0
    found = pd.read_csv(io.StringIO(run("predict model data.csv")[1]))
    assert_allclose(found["mean"], post.predict(table).mean())


def test_a_predictor_is_not_reported_as_the_observed_response(run):
    cr.fit(GENES, CAT).save("model")
    GENES.rename(columns={"a": "A"}).to_csv("new.csv", index=False)
    status, out, _ = run("predict model new.csv")
    assert status == 0
    assert "observed" not in out


def test_a_model_from_arrays_is_matched_by_its_own_names_in_any_case(run):
    (post := cr.fit(X, y)).save("model")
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


@pytest.mark.parametrize(
    ("words", "codes", "guard"),
    [
        ("--na -9 scans.csv --y y", ["-9"], None),
        ("--y y --na . -9 scans.csv", [".", "-9"], None),
        ("scans.csv --na -1e30 - --na=? --y y", ["-1e30", "-", "?"], None),
        ("--y y --na scans.csv", [], ()),
        ("--y y --na -9 None scans.csv", ["-9"], ()),
    ],
)
def test_codes_end_at_an_option_or_a_file(run, words, codes, guard):
    for command in ("fit", "sample", "predict model", "loo model"):
        options = parse(f"{command} {words}".split())
        assert (options.file, options.na, options.numeric_na) == (Path("scans.csv"), codes, guard)


@pytest.mark.parametrize(
    ("words", "message"), [("-9 absent.csv", "codes -9 absent.csv"), ("-9,. scans.csv", "spaces")]
)
def test_doubtful_codes_are_a_usage_error(run, capsys, words, message):
    with pytest.raises(SystemExit, match="2"):
        run(f"fit --y y --na {words}")
    assert message in capsys.readouterr().err
