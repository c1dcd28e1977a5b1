"""`conjreg fit` on one table: its answers, its choice of columns, and its errors."""

import gzip
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import simulate
from scipy import stats

import conjreg as cr
from conjreg._cli import main

X, y = simulate(12, 3)
TABLE = pd.DataFrame(X, columns=["age", "bmi", "größe"]).round(4)
TABLE = TABLE.assign(diet=["None", "fish", "sun"] * 4, y=y.round(4))
TABLE.insert(0, "mouse", [f"m{i}" for i in range(12)])
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
OPTIONS = "--y y --id mouse --keep diet"


@pytest.fixture
def fit(tmp_path, capsys):
    """Write the content to a file, and fit that."""

    def fit(content, options=OPTIONS, name="table.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        status = main(["fit", str(tmp_path / name), *options.split()])
        return status, *capsys.readouterr()

    return fit


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("options", "drop", "prior"),
    [
        (OPTIONS, ["mouse"], cr.Shrinkage(keep="diet")),
        ("--y y --drop mouse diet --tau 0.5", ["mouse", "diet"], cr.Shrinkage(0.5)),
        ("--y Y --drop mouse,diet --tau mml", ["mouse", "diet"], cr.Shrinkage("mml")),
        (
            f"{OPTIONS} --tau lognorm(2,scale=.1)",
            ["mouse"],
            cr.Shrinkage(stats.lognorm(2, scale=0.1), "diet"),
        ),
        (f"{OPTIONS} --keep AGE", ["mouse"], cr.Shrinkage(keep=["diet", "age"])),
    ],
)
def test_fit_gives_the_answer_of_the_library(fit, options, drop, prior):
    post = cr.fit(TABLE.drop(columns=["y", *drop]), TABLE["y"], prior)
    assert fit(CLEAN, f"{options} --no-loo") == (0, f"{post}\n", "")

    result, summary = strict_json(fit(CLEAN, f"{options} --json")[1]), post.summary()
    table = pd.DataFrame(result["coef"]).set_index("name")
    assert table.index.tolist() == post.names
    assert table["shrunk"].tolist() == post.shrunk.tolist()
    assert_allclose(table[summary.columns], summary, rtol=1e-12)
    assert_allclose(result["sigma"]["upper"], post.sigma.interval()[1], rtol=1e-12)
    assert result["notes"] == post.notes


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--reference --no-intercept", (cr.Reference(), False)),
        (
            "--no-standardize --noise-df 3 --noise-variance 2",
            (cr.Shrinkage(keep="diet", standardize=False, noise_df=3, noise_variance=2), True),
        ),
    ],
)
def test_weights_and_prior_options(fit, options, arguments):
    weights = np.arange(12.0)
    post = cr.fit(TABLE.drop(columns=["y", "mouse"]), TABLE["y"], *arguments, weights)
    content = TABLE.assign(w=weights).to_csv(index=False)
    assert fit(content, f"{OPTIONS} --weights w --no-loo {options}") == (0, f"{post}\n", "")


def test_json_is_valid_with_infinite_and_absent_values(fit):
    result = strict_json(fit("y,x,c\n1,1,0\n3,2,0\n2,4,0\n", "--y y --json")[1])
    assert [row["sd"] for row in result["coef"]] == ["Infinity", "Infinity", None]


def test_a_maximum_at_the_edge_is_a_note_and_not_a_python_warning(fit):
    status, out, err = fit("y,x\n1,1\n-1,2\n-1,3\n1,4\n", "--y y --tau mml")
    assert (status, err) == (0, "")
    assert "highest at tau = 0" in out


def test_an_empty_row_does_not_turn_booleans_into_text(fit):
    content = TABLE.assign(treated=TABLE["age"] > 0).to_csv(index=False)
    assert fit(content)[0] == 0
    assert fit(content + "\n") == fit(content)


@pytest.mark.parametrize("title", ["y, by diet\n", "Study,Mice\n\n", "# y: the response, in g\n"])
def test_a_title_that_names_the_response_is_not_the_header(fit, title):
    assert fit(title + CLEAN) == fit(CLEAN)
    assert fit("A title of just six words\n" + CLEAN.replace(",", " ")) == fit(CLEAN)


def test_row_labels_are_recognised_and_said_so(fit):
    status, out, err = fit(CLEAN, "--y y --keep diet")
    assert (status, out) == fit(CLEAN)[:2]
    assert "row labels are from column 'mouse': 'm0', 'm1'" in err


@pytest.mark.parametrize("numbers", [range(1, 13), [5, 3, 11, 0, 1, 2, 4, 6, 7, 8, 9, 10]])
@pytest.mark.parametrize("prior", ["", "--reference"])
def test_a_column_that_counts_the_rows_is_not_fitted_silently(fit, numbers, prior):
    content = TABLE.assign(no=numbers).to_csv(index=False)
    assert "'no' looks like row numbers" in fit(content, f"{OPTIONS} {prior}")[2]
    assert fit(content, f"{OPTIONS} {prior} --x no age")[2] == ""


@pytest.mark.parametrize(
    ("options", "columns", "keep"),
    [
        ("--x *e --factor b*", ["age", "größe"], []),
        ("--x * --drop a* --keep d?et", ["bmi", "größe", "diet"], ["diet"]),
        ("--drop * --x bmi --keep AG*,diet", ["bmi", "diet"], ["diet"]),
        ("--keep [ad]* --drop age", ["bmi", "größe", "diet"], ["diet"]),
    ],
)
def test_columns_are_chosen_by_pattern_and_full_names_win(fit, options, columns, keep):
    post = cr.fit(TABLE[columns], TABLE["y"], cr.Shrinkage(keep=keep))
    assert fit(CLEAN, f"--y y --id mouse --no-loo {options}") == (0, f"{post}\n", "")


def test_numbers_can_be_factors_with_a_chosen_reference(fit):
    batch = [10, 2, 1] * 4
    content = (
        TABLE.drop(columns="diet").assign(batch=batch, cage=[1] * 6 + [2] * 6).to_csv(index=False)
    )
    out = fit(content, "--y y --keep batch --factor batch=2 cage --json")[1]
    levels = [(row["name"], row["shrunk"]) for row in strict_json(out)["coef"][4:]]
    assert levels == [
        ("batch[1]", False),
        ("batch[10]", False),
        ("cage[1]", True),
        ("cage[2]", True),
    ]


def test_levels_stay_as_they_are_written(fit):
    content = TABLE.assign(diet=["1.10", "1.1", "02"] * 4).to_csv(index=False)
    result = strict_json(fit(content, f"{OPTIONS} --factor diet=02 --json")[1])
    assert [row["name"] for row in result["coef"][-2:]] == ["diet[1.1]", "diet[1.10]"]


def test_rows_with_missing_values_are_dropped_and_counted(fit):
    holes = TABLE.assign(unused=np.nan)
    holes.loc[2, "bmi"] = holes.loc[5, "y"] = holes.loc[7, "diet"] = np.nan
    status, out, err = fit(holes.to_csv(index=False), f"{OPTIONS} --drop unused --drop-missing")
    assert (status, out) == fit(TABLE.drop(index=[2, 5, 7]).to_csv(index=False))[:2]
    assert "dropped 3 of 12 rows with missing values: 'm2', 'm5', 'm7'" in err


def test_a_matrix_and_a_sample_sheet_give_the_result_of_one_table(fit, tmp_path):
    sheet = (
        TABLE[["y", "mouse", "diet"]].assign(other=TABLE["y"] * 2).sample(frac=1, random_state=0)
    )
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    matrix = TABLE.set_index("mouse")[["age", "bmi", "größe"]].T
    options = f"--transpose --samples {tmp_path / 'sheet.csv'} --y y --keep diet"
    expected = fit(TABLE[["mouse", "diet", *matrix.index, "y"]].to_csv(index=False))[:2]
    status, out, err = fit(matrix.to_csv(), options)
    assert (status, out) == expected
    assert "'other' not used" in err

    with_stranger = matrix.assign(m99=1.0).to_csv()
    status, _, err = fit(with_stranger, options)
    assert status == 1
    assert "1 ID not in the sample sheet: 'm99'" in err
    assert fit(with_stranger, f"{options} --drop-missing")[:2] == expected


def test_standard_input(fit):
    command = [sys.executable, "-X", "utf8", "-m", "conjreg", "fit", "-", *OPTIONS.split()]
    piped = subprocess.run(command, input=CLEAN.encode(), capture_output=True, check=True)
    assert piped.stdout.decode() == fit(CLEAN)[1]


@pytest.mark.parametrize("tau", ["nonesuch(1)", "lognorm()", "__import__('os')", "gamma(x)", "a b"])
def test_a_bad_prior_on_tau_is_a_usage_error(tau, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["fit", "table.csv", "--y", "y", "--tau", tau])
    assert re.search("--tau: .*(scipy.stats|parameters of lognorm)", capsys.readouterr().err)


def with_cell(column, value):
    return TABLE.assign(**{column: np.where(TABLE.index == 2, value, TABLE[column])}).to_csv(
        index=False
    )


ERRORS = {
    "No such file": (None, OPTIONS),
    "empty": ("", OPTIONS),
    "no rows": ("y,x\n", "--y y"),
    "Line 1, column 4 is not UTF-8": (CLEAN.encode("latin-1"), OPTIONS),
    "Cannot read": (gzip.compress(CLEAN.encode())[:80], OPTIONS, "table.csv.gz"),
    "--y: there is no column 'bmj'. Did you mean 'bmi'": (CLEAN, "--y bmj"),
    "--keep: there is no column 'deit'. Did you mean 'diet'": (CLEAN, "--y y --keep deit"),
    "'y' is given to both --y and --drop": (CLEAN, "--y y --drop y"),
    "no column 'ages'": (CLEAN, "--y y,ages"),
    "'diet' is text": (CLEAN, "--y y"),
    "row 'm0' has the date '3/1/2026'": (TABLE.assign(day="3/1/2026").to_csv(index=False), OPTIONS),
    "row 2 has the date '2026-01-10'": (
        CLEAN.replace("\nm", "\n2026-01-1").replace("-110", "-20").replace("-111", "-21"),
        "--y y --keep diet",
    ),
    "thousands separators": (TABLE.assign(n="1,234.5").to_csv(index=False), OPTIONS),
    "--x: no column matches 'z*'": (CLEAN, f"{OPTIONS} --x z*"),
    "'diet' has no level 'lard'": (CLEAN, f"{OPTIONS} --factor diet=lard"),
    "'y' is a row, not a column": (TABLE.set_index("mouse").T.to_csv(), "--y y"),
    "Every row has a missing value. Fill in or --drop 'z'": (
        TABLE.assign(z=np.nan).to_csv(index=False),
        f"{OPTIONS} --drop-missing",
    ),
    "'ID' looks like row labels": (TABLE.to_csv(index_label="ID"), OPTIONS),
    "'bmi' of X has a missing value in row 'm2'": (with_cell("bmi", "NA"), OPTIONS),
    "missing value in row 4": (with_cell("bmi", ""), "--y y --drop mouse diet"),
    "'bmi' is mostly numbers, but row 'm2' has '<0.1'": (with_cell("bmi", "<0.1"), OPTIONS),
    "both 'Sun' and 'sun'": (with_cell("diet", "Sun"), OPTIONS),
    "Line 14 is labelled 'Total'": (CLEAN + "Total,1,2,3,sun,4", OPTIONS),
    "repeats 'age'": (CLEAN.replace("bmi", "age"), OPTIONS),
    "Column 3 has values but no name": (CLEAN.replace("bmi", ""), OPTIONS),
    "Line 5 has 7 values, but the header has 6": (CLEAN.replace("m3", "m3,1"), OPTIONS),
    "'mouse' holds measurements": (CLEAN.replace("age,", ""), OPTIONS),
    "Line 2 has 6 values, but the header has 4": (CLEAN.replace("age,bmi,", ""), OPTIONS),
    "Line 5 has 5 values": (CLEAN.replace("m3,", ""), OPTIONS),
    "tau must be finite": (CLEAN, f"{OPTIONS} --tau inf"),
}


@pytest.mark.parametrize("message", ERRORS)
def test_an_error_is_one_line_and_a_failing_status(fit, message):
    status, out, err = fit(*ERRORS[message])
    assert (status, out) == (1, "")
    *notes, last = err.splitlines()
    assert message in last
    assert last.startswith("conjreg: error: ")
    assert all(note.startswith("conjreg: ") for note in notes)
