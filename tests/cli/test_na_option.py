"""`--na`: the codes that stand for missing values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import conjreg as cr
from conjreg._cli.options import parse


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


@pytest.mark.parametrize(
    ("words", "codes", "guard"),
    [
        ("--na -9 data.csv --y y", ["-9"], True),
        ("--y y --na . -9 data.csv", [".", "-9"], True),
        ("data.csv --na -1e30 - --na=? --y y", ["-1e30", "-", "?"], True),
        ("--y y --na data.csv", [], False),
        ("--y y --na -9 None data.csv", ["-9"], False),
    ],
)
def test_codes_end_at_an_option_or_a_file(run, words, codes, guard):
    Path("data.csv").touch()
    for command in ("fit", "sample", "predict model", "loo model"):
        options = parse(f"{command} {words}".split())
        assert (options.file, options.na, options.guard_codes) == (Path("data.csv"), codes, guard)


@pytest.mark.parametrize(
    ("words", "message"), [("-9 absent.csv", "codes -9 absent.csv"), ("-9,. data.csv", "spaces")]
)
def test_doubtful_codes_are_a_usage_error(run, capsys, words, message):
    Path("data.csv").touch()
    with pytest.raises(SystemExit, match="2"):
        run(f"fit --y y --na {words}")
    assert message in capsys.readouterr().err
