"""A long file, read in parts, gives what it gives when read whole."""

import io
import json
import shlex
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tqdm
from numpy.testing import assert_allclose
from oracle import assert_same_posterior, simulate

import conjreg as cr
from conjreg._readers import lines as _lines
from conjreg._readers import parquet as _parquet
from conjreg._readers import parts as _parts

X, y = simulate(600, 4)
TABLE = pd.DataFrame(X, columns=list("abcd")).assign(
    site=np.repeat(["west", "north", "east"], 200),  # sorted, with the reference last
    batch=np.arange(600) // 70 + 5,
    y=y,
    w=np.arange(600) // 100,
)
FIT = "--y y --keep site --drop w"


@pytest.fixture
def run(run, monkeypatch):
    """Run a command with small parts. Unless `long` is false, any file counts as long."""
    monkeypatch.setattr(_lines, "_CHUNK", 4000)
    monkeypatch.setattr(_parquet, "_BATCH_VALUES", 300)

    def run_in_parts(command, long=True):
        monkeypatch.setattr(_parts, "LONG", 1000 if long else 1e9)
        return run(command)

    return run_in_parts


def assert_as_if_whole(run, command):
    status, out, err = run(f"fit {command} --save parts")
    assert (status, "in parts" in err) == (0, True), err
    assert run(f"fit {command} --save whole --no-loo", long=False)[:2] == (0, out)
    found, expected = cr.load("parts"), cr.load("whole")
    if not isinstance(expected, cr.Posteriors):
        found, expected = [found], [expected]
    for in_parts, whole in zip(found, expected, strict=True):
        assert_same_posterior(in_parts, whole, TABLE[:3].assign(t=1, **whole.reference_levels))
        assert in_parts._columns == whole._columns
    return err


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize(
    "options",
    [
        FIT,
        f"{FIT} --no-intercept --no-standardize",
        f"{FIT} --factor batch",
        f"{FIT} --keep batch --factor batch=12 site=north",
        f"{FIT} --group first a b",
        f"{FIT} --components 2",
        "--y y --reference --weights w",
        "--y y a --keep site --x b c",
    ],
)
def test_options(run, name, options):
    TABLE.to_csv("t.csv", index=False)
    TABLE.to_parquet("t.parquet", row_group_size=90)
    assert_as_if_whole(run, f"{name} {options}")


LABELLED = TABLE.set_axis(pd.Index([f"m{i}" for i in range(600)], name="mouse"))
PLAIN = TABLE.to_csv(index=False)
FILES = {
    "semicolons": TABLE.to_csv(index=False, sep=";", decimal=","),
    "title and empty rows": "My data\n\n" + PLAIN.replace("\n", "\n\n", 400) + ",,,,,,,\n" * 900,
    "labels": LABELLED.to_csv(),
    "R": LABELLED.to_csv(sep=" ", index_label=False, quoting=2),
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n").rstrip(),
    "quoted line breaks": PLAIN.replace("north", '"north\n\n\n\n\n\n\n\nend"'),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "levels like numbers": PLAIN.replace("east", "7"),
    "numbers and words": TABLE.assign(
        site=["1", "2", "1", "X", "Y"] * 20 + ["1", "X", "Y", "X", "2"] * 100
    ).to_csv(index=False),
    "rows commented out": LABELLED.rename({f"m{i}": f"#m{i}" for i in range(200, 400)}).to_csv(),
    "late decimal commas": TABLE.round()
    .astype(int, errors="ignore")[:300]
    .to_csv(index=False, sep=";")
    + TABLE[300:].to_csv(index=False, sep=";", decimal=",", header=False),
    "a rare level like a total": TABLE[["site", *TABLE.columns.drop("site")]]
    .assign(site=TABLE["site"].mask(TABLE.index % 200 == 199, "average"))
    .to_csv(index=False),
}


@pytest.mark.parametrize("kind", FILES)
def test_files_as_people_save_them(run, kind):
    Path("t.csv").write_text(FILES[kind], encoding="utf-8", newline="")
    assert_as_if_whole(run, f"t.csv {FIT}")


def test_compressed_files_and_standard_input(run, monkeypatch):
    LABELLED.to_parquet("t.parquet")
    for name in "t.csv.gz", "t.zip":
        TABLE.to_csv(name, index=False)
    for name in "t.parquet", "t.zip", "t.csv.gz":
        assert_as_if_whole(run, f"{name} {FIT}")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(PLAIN.encode())))
    assert run(f"fit - {FIT}")[1] == run(f"fit t.csv.gz {FIT}")[1]


def test_missing_values_and_comments_are_counted_once(run):
    gaps = TABLE.assign(b=TABLE["b"].mask((TABLE.index < 120) | (TABLE.index == 500)))
    lines = gaps.to_csv(index=False).splitlines(keepends=True)
    Path("t.csv").write_text("".join([*lines[:300], "# a\n", *lines[300:], "# b\n"]))
    err = assert_as_if_whole(run, f"t.csv {FIT} --drop-missing")
    assert "dropped 121 of 600 rows with missing values: 2, 3, 4, 5, 6 and 116 more (in 'b')" in err
    assert "as comments: line 301, 603." in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,oops,4,east,5,1,1", "'c' starts with numbers, but row 602 has 'oops'"),
        ("1,2,,4,east,5,1,1", "'c' of X has a missing value in row 602"),
        ("1,2,3,4,east,5,1", "Line 602 has 7 values"),
        ("1,2,3,4,east,5,1,1,1", "Line 602 has 9 values"),
        ("1,2,3,4,West,5,1,1", "both 'west' and 'West'"),
        ("Total,2,3,4,east,5,1,1", "row 602 has 'Total'"),
        ("1,2,3,4,\xe9,5,1,1", "Line 602, column 5 is not UTF-8"),
    ],
)
def test_a_fault_in_the_last_line_is_named_and_nothing_is_written(run, line, message):
    Path("t.csv").write_text(PLAIN + line, encoding="latin-1")
    status, out, err = run(f"fit t.csv {FIT} --out out.csv --save model")
    assert (status, out) == (1, "")
    assert message in err
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_leave_one_out_is_left_for_the_option(run):
    Path("t.csv").write_text(PLAIN)
    _, out, err = run(f"fit t.csv {FIT} --json --plot page.png")
    assert "loo" not in json.loads(out)
    assert "--loo to read it whole" in err
    assert run(f"fit t.csv {FIT} --loo")[1] == run(f"fit t.csv {FIT}", long=False)[1]


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    Path("t.csv").write_text(PLAIN)
    assert "%|" not in run(f"fit t.csv {FIT}")[2]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(tqdm.tqdm, "monitor_interval", 0)
    assert "%|" in run(f"fit t.csv {FIT}")[2]


def test_memory_does_not_grow_with_the_file(run, monkeypatch):
    monkeypatch.setattr(_lines, "_CHUNK", 100_000)
    header, rows = PLAIN.split("\n", 1)
    Path("t.csv").write_text(header + "\n" + rows * 4)
    assert "in parts" in run(f"fit t.csv {FIT} --json")[2]  # Imports would count in a first run.
    peaks = []
    for copies in 20, 200:
        Path("t.csv").write_text(header + "\n" + rows * copies)
        tracemalloc.start()
        _, out, _ = run(f"fit t.csv {FIT} --json")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert_allclose(json.loads(out)["rows"], 120_000)
    assert peaks[1] < 2 * peaks[0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_an_interrupt_leaves_nothing(tmp_path):
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from conjreg._readers import parts, lines; parts.LONG = lines._CHUNK = 4000;"
        "from conjreg._cli import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", script, *shlex.split(f"fit - {FIT} --out o.csv --save model")]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        process.stdin.write(PLAIN)
        process.stdin.flush()
        assert "in parts" in process.stderr.readline()
        # This is more than a pipe holds, so the reading is under way by the time it has gone in.
        _, rows = PLAIN.split("\n", 1)
        process.stdin.write(rows * (2**18 // len(rows) + 1))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "")
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("gaps", [slice(0, 150), slice(450, 600)])
def test_a_run_of_gaps_in_any_spelling(run, gaps):
    table = TABLE.astype({"batch": object})
    table.iloc[gaps, 5] = "null"
    table.to_csv("t.csv", index=False)
    assert "dropped 150" in assert_as_if_whole(run, f"t.csv {FIT} --keep batch --drop-missing")


def test_parquet_with_a_named_range_as_its_index(run):
    TABLE.set_axis(pd.RangeIndex(7, 1207, 2, name="t")).to_parquet("t.parquet", row_group_size=90)
    assert_as_if_whole(run, f"t.parquet {FIT} --keep t")


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_row_of_totals_is_refused(run, name):
    table = LABELLED.rename({"m599": "Total"})
    table.to_csv(name) if name == "t.csv" else table.to_parquet(name)
    assert "is labelled 'Total'" in run(f"fit {name} {FIT}")[2]


def test_thousands_points_that_appear_late_are_asked_about(run):
    rows = (f"{i % 7};{i:,}\n".replace(",", ".") for i in range(3000))
    Path("t.csv").write_text("y;x\n" + "".join(rows))
    assert "could be a fraction or have a thousands separator" in run("fit t.csv --y y")[2]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_codes_for_missing_values(run, name):
    table = TABLE.copy()
    table.loc[[3, 400], ["y", "d"]] = -9
    table.loc[500, "site"] = "."
    table.to_csv(name, index=False) if name == "t.csv" else table.to_parquet(name)
    assert "dropped 3 of" in assert_as_if_whole(run, f"{name} {FIT} --drop-missing --na -9 .")


@pytest.mark.parametrize("start", [599, 350])
def test_false_among_measurements_is_refused_either_way(run, start):
    table = TABLE.astype({"c": object})
    table.iloc[start:, 2] = "FALSE"
    table.to_csv("t.csv", index=False)
    for long in True, False:
        status, _, err = run(f"fit t.csv {FIT}", long)
        assert (status, f"row {start + 2} has 'FALSE'" in err) == (1, True)


def test_levels_in_two_spellings_are_merged_either_way(run):
    truths = ["TRUE", "FALSE"] * 150 + ["1", "0"] * 150
    batches = ["1", "2", "3"] * 100 + ["1.0", "2.0", "3.0"] * 100
    TABLE.assign(t=truths, batch=batches).to_csv("t.csv", index=False)
    run(f"fit t.csv {FIT} --factor batch --save parts")
    run(f"fit t.csv {FIT} --factor batch --save whole", long=False)
    found, expected = cr.load("parts"), cr.load("whole")
    assert_same_posterior(found, expected, TABLE[:3].assign(t=1, batch="2"))
    assert [name for name in found.names if "batch" in name] == [f"batch[{i}]" for i in "123"]


def test_a_parquet_folder_with_strings_like_numbers(run):
    table = LABELLED.assign(site=["01", "02", "10", "NA"] * 150)
    table.to_parquet("t", partition_cols=["w"])
    assert_as_if_whole(run, f"t {FIT} --factor site")
    assert "site[NA]" in cr.load("parts").names


def test_a_fault_in_a_part_is_worded_for_the_command_line(run):
    Path("t.csv").write_text(PLAIN + "1,2,3,4,\xe9,5,1,1", encoding="latin-1")
    assert "to --encoding" in run(f"fit t.csv {FIT}")[2]


@pytest.mark.parametrize("long", [True, False])
@pytest.mark.parametrize("kind", ["sum", "mean"])
def test_totals_are_found_before_rows_are_dropped(run, kind, long):
    table = TABLE[["a", "b", "c", "y"]].round(3)
    table.loc[[3, 400], "a"] = table.loc[250, "y"] = table.loc[500] = np.nan
    table.to_csv("t.csv", index=False)
    assert run("fit t.csv --y y --drop-missing", long)[0] == 0
    table.loc[600] = table.agg(kind).round(3)
    table.to_csv("t.csv", index=False)
    assert f"is the {kind} of other rows" in run("fit t.csv --y y --drop-missing", long)[2]
    table.loc[600, "b"] = np.nan  # the total is then dropped too
    table.to_csv("t.csv", index=False)
    assert run("fit t.csv --y y --drop-missing", long)[0] == 0
