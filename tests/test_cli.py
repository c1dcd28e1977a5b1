import gzip
import json
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import simulate

import conjreg as cr
from conjreg._cli import main

X, y = simulate(12, 3)
TABLE = pd.DataFrame(X, columns=["age", "bmi", "größe"]).round(4)
TABLE = TABLE.assign(diet=["None", "fish", "sun"] * 4, y=y.round(4))
TABLE.insert(0, "mouse", [f"m{i}" for i in range(12)])
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
OPTIONS = "--y y --id mouse --keep diet"


@pytest.fixture
def run(tmp_path, capsys):
    def run(content, options=OPTIONS, name="table.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        status = main(["fit", str(tmp_path / name), *options.split()])
        return status, *capsys.readouterr()

    return run


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("options", "drop", "prior"),
    [
        (OPTIONS, ["mouse"], cr.Shrinkage(keep="diet")),
        ("--y y --drop mouse diet --tau 0.5", ["mouse", "diet"], cr.Shrinkage(0.5)),
        ("--y Y --drop mouse,diet --tau mml", ["mouse", "diet"], cr.Shrinkage("mml")),
        (f"{OPTIONS} --keep AGE", ["mouse"], cr.Shrinkage(keep=["diet", "age"])),
    ],
)
def test_fit_gives_the_answer_of_the_library(run, options, drop, prior):
    post = cr.fit(TABLE.drop(columns=["y", *drop]), TABLE["y"], prior)
    assert run(CLEAN, options) == (0, f"{post}\n", "")

    result, summary = strict_json(run(CLEAN, f"{options} --json")[1]), post.summary()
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
def test_weights_and_prior_options(run, options, arguments):
    weights = np.arange(12.0)
    post = cr.fit(TABLE.drop(columns=["y", "mouse"]), TABLE["y"], *arguments, weights)
    content = TABLE.assign(w=weights).to_csv(index=False)
    assert run(content, f"{OPTIONS} --weights w {options}") == (0, f"{post}\n", "")


def test_json_is_valid_with_infinite_and_absent_values(run):
    result = strict_json(run("y,x,c\n1,1,0\n3,2,0\n2,4,0\n", "--y y --json")[1])
    assert [row["sd"] for row in result["coef"]] == ["Infinity", "Infinity", None]


def test_a_maximum_at_the_edge_is_a_note_and_not_a_python_warning(run):
    status, out, err = run("y,x\n1,1\n-1,2\n-1,3\n1,4\n", "--y y --tau mml")
    assert (status, err) == (0, "")
    assert "highest at tau = 0" in out


SAME_TABLE = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "combining accents": CLEAN.replace("ö", "o\u0308"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": "Mice, 2026\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\nm3", "\n\n,,,,,\n  \nm3") + "\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": TABLE.to_csv(index=False, quoting=1),
    "unnamed row numbers": TABLE.to_csv(),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_other_spellings_of_the_same_table(run, content):
    assert run(content, f"{OPTIONS} --json") == run(CLEAN, f"{OPTIONS} --json")


def test_an_empty_row_does_not_turn_booleans_into_text(run):
    content = TABLE.assign(treated=TABLE["age"] > 0).to_csv(index=False)
    assert run(content)[0] == 0
    assert run(content + "\n") == run(content)


def test_gzip(run):
    assert run(gzip.compress(CLEAN.encode()), name="table.csv.gz") == run(CLEAN)


def with_cell(column, value):
    return TABLE.assign(**{column: np.where(TABLE.index == 2, value, TABLE[column])}).to_csv(
        index=False
    )


ERRORS = {
    "No such file": (None, OPTIONS),
    "empty": ("", OPTIONS),
    "no rows": ("y,x\n", "--y y"),
    "not UTF-8": (CLEAN.encode("latin-1"), OPTIONS),
    "Cannot read": (gzip.compress(CLEAN.encode())[:80], OPTIONS, "table.csv.gz"),
    "--y: there is no column 'bmj'. Did you mean 'bmi'": (CLEAN, "--y bmj"),
    "--keep: there is no column 'deit'. Did you mean 'diet'": (CLEAN, "--y y --keep deit"),
    "'y' is given to both --y and --drop": (CLEAN, "--y y --drop y"),
    "no column 'y,age'": (CLEAN, "--y y,age"),
    "'mouse' is text": (CLEAN, "--y y --keep diet"),
    "'ID' looks like row labels": (TABLE.to_csv(index_label="ID"), OPTIONS),
    "'bmi' of X has a missing value in row 'm2'": (with_cell("bmi", "NA"), OPTIONS),
    "missing value in row 4": (with_cell("bmi", ""), "--y y --drop mouse diet"),
    "'bmi' is mostly numbers, but row 'm2' has '<0.1'": (with_cell("bmi", "<0.1"), OPTIONS),
    "both 'Sun' and 'sun'": (with_cell("diet", "Sun"), OPTIONS),
    "Line 14 is labelled 'Total'": (CLEAN + "Total,1,2,3,sun,4", OPTIONS),
    "repeats 'age'": (CLEAN.replace("bmi", "age"), OPTIONS),
    "Column 3 has values but no name": (CLEAN.replace("bmi", ""), OPTIONS),
    "Line 5 has 7 values, but the header has 6": (CLEAN.replace("m3", "m3,1"), OPTIONS),
    "Line 2 has 6 values, but the header has 5": (CLEAN.replace("age,", ""), OPTIONS),
    "Line 5 has 5 values": (CLEAN.replace("m3,", ""), OPTIONS),
    "tau must be finite": (CLEAN, f"{OPTIONS} --tau inf"),
}


@pytest.mark.parametrize("message", ERRORS)
def test_an_error_is_one_line_and_a_failing_status(run, message):
    status, out, err = run(*ERRORS[message])
    assert (status, out) == (1, "")
    assert message in err
    assert err.count("\n") == 1


def test_the_readme_shows_what_the_demo_prints():
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    command = [sys.executable, "-m", "conjreg", "demo"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout in readme


def test_the_commands_in_the_docs_run(tmp_path, monkeypatch, capsys):
    root = Path(__file__).parents[1]
    pages = [root / "README.md", *root.glob("docs/*.md")]
    lines = "".join(page.read_text("utf-8") for page in pages).splitlines()
    commands = [shlex.split(line)[1:] for line in lines if re.match(r"conjreg \w+ mice.csv", line)]
    assert {command[0] for command in commands} == {"fit", "sample", "check"}

    monkeypatch.chdir(tmp_path)
    X, y = cr.data.nutrimouse()
    X = X.astype({"genotype": str, "diet": str}).copy().assign(weight=20.0 + X.index % 7)
    X.assign(acid=y).rename(index="m{}".format).to_csv("mice.csv", index_label="mouse")
    post = cr.fit(X, y, cr.Shrinkage(keep=["genotype", "diet"]))
    for chain in 1, 2:
        draws = post.sample(500, chain)
        table = pd.DataFrame(draws.pop("beta")).add_prefix("beta.").assign(**draws)
        table.rename(columns={"beta.0": "alpha"}).to_csv(f"chain{chain}.csv", index=False)

    for command in sorted(commands, reverse=True):  # sample writes what check reads
        if find_spec("pymc") or not any(word.endswith(".nc") for word in command):
            assert main(command) == 0
            assert re.search(r"genotype\[wt\]|posterior: pass", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import conjreg._cli", ["numpy", "scipy", "pandas"]),
        (
            "import conjreg; conjreg.fit([1, 2, 3, 5], [1, 3, 2, 7]).coef.interval()",
            ["pandas", "polars", "scipy.stats", "scipy.optimize"],
        ),
    ],
)
def test_heavy_imports_wait_until_they_are_needed(code, unwanted):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert not set(unwanted) & set(loaded.decode().split())
