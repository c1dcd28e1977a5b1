"""What the reader takes for IDs, gaps, annotations and values, in each kind of file."""

import gzip
import json
import shlex
import tracemalloc
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet

import conjreg as cr
from conjreg._cli import main

rng = np.random.default_rng(0)
VALUES = pd.DataFrame(rng.normal(8, 1, (12, 3)).round(2), columns=["y", "a", "b"])
MICE = VALUES.set_axis(pd.Index([f"m{i}" for i in range(12)], name="mouse"))
MATRIX = pd.DataFrame(
    rng.normal(8, 1, (20, 12)).round(2), pd.Index([f"g{j}" for j in range(20)], name="gene")
).add_prefix("s")
COUNTS = MATRIX.map(lambda _: 0) + rng.poisson(rng.lognormal(4, 1, (20, 1)), (20, 12))
IDS = {
    "plots": [f"1.{i}" for i in range(1, 13)],
    "wells": [f"{1 + i // 6}E{1 + i % 6}" for i in range(12)],
    "padded": [f"0{1005 + 7 * i}" for i in range(12)],
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(table, name="t.csv", **options):
    if isinstance(table, str):
        Path(name).write_text(table, encoding="utf-8")
    else:
        writers = {".xlsx": table.to_excel, ".parquet": table.to_parquet}
        writers.get(Path(name).suffix, table.to_csv)(name, **options)
    return name


@pytest.fixture
def coefficients(capsys):
    def fit(command):
        status = main(["fit", *shlex.split(command), "--json", "--no-loo"])
        out, err = capsys.readouterr()
        assert status == 0, err
        return [each["name"] for each in json.loads(out)["coef"]][1:]

    return fit


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
@pytest.mark.parametrize("transpose", [False, True])
def test_ids_that_look_like_numbers_are_joined_as_text(kind, name, transpose):
    table = VALUES.set_axis(IDS[kind]).sample(frac=1, random_state=1)
    data = table[["a", "b"]].T.rename_axis("gene") if transpose else table[["a", "b"]]
    sheet = table[["y"]].rename_axis("label")[::-1]
    found = cr.read_table(saved(data, name), transpose=transpose, samples=saved(sheet, f"s{name}"))
    assert found["y"].to_dict() == table["y"].to_dict()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("field", IDS["plots"]),
        ("county", IDS["padded"]),
        ("well", IDS["wells"]),
        ("animal", rng.permutation(900)[:12]),
        ("eid", rng.integers(10**6, 6 * 10**6, 12)),
    ],
)
@pytest.mark.parametrize("row_numbers", [False, True])
def test_a_first_column_of_ids_labels_the_rows(name, cells, row_numbers):
    table = VALUES.set_axis(pd.Index(cells, name=name)).reset_index()
    found = cr.read_table(saved(table, index=row_numbers))
    assert (found.index.tolist(), list(found)) == (list(map(str, cells)), list(VALUES))


@pytest.mark.parametrize("name", ["year", "dose", "lipid"])
def test_other_whole_numbers_in_the_first_column_are_data(name):
    table = VALUES.set_axis(pd.RangeIndex(1990, 2002, name=name))
    assert cr.read_table(saved(table))[name].tolist() == list(range(1990, 2002))


def test_an_option_can_make_ids_a_predictor(coefficients):
    saved(VALUES.rename_axis("animal"))
    assert coefficients("t.csv --y y") == ["a", "b"]
    assert coefficients("t.csv --y y --keep animal") == ["animal", "a", "b"]


@pytest.mark.parametrize("prefix", ["", "s"])
def test_a_repeated_id_is_named_and_not_fitted(prefix, caplog):
    ids = [f"{prefix}{i}" for i in [*range(11), 7]]
    table = cr.read_table(saved(VALUES.set_axis(pd.Index(ids, name="animal"))))
    assert f"repeats '{prefix}7'" in caplog.text
    with pytest.raises(ValueError, match="'animal'"):
        cr.fit(table.drop(columns="y"), table["y"])


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
@pytest.mark.parametrize("layout", ["rows", "transposed", "sample sheet"])
def test_codes_for_missing_values_spare_the_labels(name, layout):
    table = MICE.rename(index={"m0": "-9", "m1": "."}).assign(sex=list("MF.") * 4)
    table.iloc[[2, 5], [0, 2]] = -9
    expected = table.mask(table.isin([-9, "."]))
    if layout == "transposed":
        found = cr.read_table(saved(table.T.astype(str), name), transpose=True, na=[-9, "."])
    elif layout == "rows":
        found = cr.read_table(saved(table, name), na=[-9, "."])
    else:
        found = cr.read_table(
            saved(table[[]].assign(x=1), "a.csv"), samples=saved(table, name), na=[-9, "."]
        )
    assert found.index.tolist() == table.index.tolist()
    assert_array_equal(found[list(table)].isna(), expected.isna())
    assert_array_equal(found[list(VALUES)], expected[list(VALUES)])


@pytest.mark.parametrize("width", [3, 600])
def test_a_word_as_a_code_leaves_numbers(width):
    table = pd.DataFrame(rng.normal(size=(5, width))).add_prefix("g")
    table = table.mask(rng.uniform(size=table.shape) < 0.2)
    assert_allclose(cr.read_table(saved(table, index=False, na_rep="."), na="."), table)


@pytest.mark.parametrize("label", ["Median", "SD", "Std dev", "min"])
@pytest.mark.parametrize("first", [False, True])
def test_rows_of_statistics_are_refused(label, first):
    row = MICE.median().to_frame(label).T
    table = pd.concat([row, MICE] if first else [MICE, row]).rename_axis("mouse").reset_index()
    with pytest.raises(ValueError, match=f"is labelled '{label}'"):
        cr.read_table(saved(table[["a", "mouse", "y"]], index=False), id="mouse")


def test_south_dakota_is_not_a_statistic():
    states = ["ND", "OH", "SC", "SD"]
    assert cr.read_table(saved(VALUES[:4].set_axis(states))).index.tolist() == states


@pytest.mark.parametrize("matrix", [MATRIX, COUNTS], ids=["measured", "counted"])
@pytest.mark.parametrize("name", ["Entrez_Gene_Id", "ncbi"])
@pytest.mark.parametrize("place", [0, 12])
def test_a_column_of_gene_numbers_is_not_a_sample(matrix, name, place):
    table = matrix.copy()
    table.insert(place, name, np.random.default_rng(1).integers(100, 90_000, 20))
    assert_array_equal(cr.read_table(saved(table), transpose=True), matrix.T)


def test_a_deep_library_is_a_sample():
    table = COUNTS.assign(s0=COUNTS["s0"] * 30 + np.arange(20))
    assert_array_equal(cr.read_table(saved(table), transpose=True), table.T)


@pytest.mark.parametrize("transpose", [False, True])
def test_a_counters_tallies_are_not_genes(transpose):
    table = COUNTS.rename(index={"g0": "N_unmapped", "g19": "__no_feature"})
    found = cr.read_table(saved(table if transpose else table.T), transpose=transpose)
    assert list(found) == COUNTS.index[1:-1].tolist()


def text_of(matrix, **annotations):
    return pd.DataFrame(annotations, matrix.index).join(matrix).to_csv(sep="\t")


MATRICES = {
    "SOFT": "^DATASET = D\n!title = a b\n^SUBSET = D_1\n#s0 = first\n!table_begin\n"
    + text_of(MATRIX, symbol="X")
    + "!table_end\n",
    "GCT 1.2": "#1.2\n20\t12\n" + text_of(MATRIX, Description="NA"),
    "GCT 1.3": "#1.3\n20\t12\t2\t0\n" + text_of(MATRIX, symbol="X", gc=np.linspace(0, 1, 20)),
    "PLINK's .traw": text_of(MATRIX, CHR=1, CM=0.5, POS=7, COUNTED="A"),
}


@pytest.mark.parametrize("kind", MATRICES)
def test_matrices_with_annotations(kind):
    Path("t.bgz").write_bytes(gzip.compress(MATRICES[kind].encode()))
    assert_array_equal(cr.read_table("t.bgz", transpose=True), MATRIX.T)


def test_a_gct_files_notes_on_samples_are_fitted_only_if_named(coefficients):
    table = MATRIX[:5].rename(index={"g0": "y", "g1": "dose"})
    saved("#1.3\n3\t12\t1\t2\n" + text_of(table, symbol=["na", "na", "A", "B", "C"]), "t.gct")
    assert coefficients("t.gct --transpose --y y") == ["g2", "g3", "g4"]
    assert coefficients("t.gct --transpose --y y --keep dose") == ["dose", "g2", "g3", "g4"]


def test_genotypes_in_letters_are_named_as_the_cause():
    letters = MATRIX.map(lambda value: "AA" if value > 8 else "AC")
    with pytest.raises(ValueError, match=r"'s11' has 'A.'.*count of one allele"):
        cr.read_table(saved(text_of(letters, pos=5, panel="NA")), transpose=True)


@pytest.mark.parametrize(("opening", "closing"), [('"', '"'), ('"ill', '3"')])
def test_stray_quotes_do_not_swallow_rows(opening, closing):
    notes = ["ok", opening, "ok", "ok", closing, *["ok"] * 7]
    with pytest.raises(ValueError, match=r"Line 3 opens a quote.*line 4"):
        cr.read_table(saved(MICE.assign(note=notes), quoting=3))


def test_quoted_names_and_notes_may_have_line_breaks():
    table = MICE.assign(note="pale,\nthin, slow, old, wet, cold").rename(columns={"a": "mass\n(g)"})
    found = cr.read_table(saved(table.rename(columns={"b": "b\n\nc"})))
    assert (list(found), len(found)) == (["y", "mass (g)", "b  c", "note"], 12)


@pytest.mark.parametrize(
    "rows", ["12,340,7\n55,120,9\n31,98,4\n", "m1,12,7\nm2,30,9\n", "m1,gut\nm2,skin\nm3,gut\n"]
)
def test_a_first_row_is_not_taken_for_the_header(rows):
    with pytest.raises(ValueError, match=r"Line 1 holds \w+ like the rows below"):
        cr.read_table(saved(rows))


@pytest.mark.parametrize("header", ["0,1,2", "7157,672,1956", "gene,9,4"])
def test_numbers_can_be_names(header):
    assert list(cr.read_table(saved(f"{header}\n2,1,0\n1,1,2\n"))) == header.split(",")


@pytest.mark.parametrize("types", ["", "#q2:types\tcategorical\n"])
def test_a_header_that_begins_like_a_comment(types):
    table = cr.read_table(saved(f"#SampleID\tsite\n{types}s1\tgut\ns2\tskin\ns3\tgut\n"))
    assert table["site"].to_dict() == {"s1": "gut", "s2": "skin", "s3": "gut"}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(("usual", "rare"), [("1.234", "950"), ("950", "1.234")])
def test_thousands_points_are_asked_about_however_rare(separator, usual, rare):
    saved(pd.DataFrame({"y": 1, "reads": [usual, rare, *[usual] * 500]}), sep=separator)
    with pytest.raises(ValueError, match=r"'1\.234' could be a fraction.*decimal='\.'"):
        cr.read_table("t.csv")
    with pytest.raises(ValueError, match=r"^t\.csv: '1\.234' could be"):
        cr.read_table(saved(MICE, "m.csv"), samples="t.csv")
    assert set(cr.read_table("t.csv", decimal=".")["reads"]) == {1.234, 950}


def test_fractions_with_three_decimals_are_not_thousands():
    assert cr.read_table(saved("y,x\n1,7.000\n2,1.234\n"))["x"].tolist() == [7, 1.234]
    assert cr.read_table(saved("y,x\n1,0\n2,1.234\n"))["x"].tolist() == [0, 1.234]
    table = pd.DataFrame({"y": [1, 2], "x": [950, 1.234]})
    assert_array_equal(cr.read_table(saved(table, "t.xlsx")), table)


@pytest.mark.parametrize(
    ("cells", "options", "names"),
    [
        (["1", "2", "1.0", "2.0"], "--factor f", ["f[2]"]),
        (["TRUE", "FALSE", "1", "0"], "", ["f"]),
        (["wild type", "ko", "wild  type", "ko"], "", ["f[wild type]"]),
        (["M", "F", "n/a", "."], "--drop-missing --na .", ["f[M]"]),
    ],
)
def test_a_level_in_two_spellings_is_one(coefficients, cells, options, names):
    saved(MICE.assign(f=cells * 3))
    assert coefficients(f"t.csv --y y --x a --keep f {options}") == ["a", *names]


def test_a_level_that_may_be_a_gap_is_named(caplog):
    cr.read_table(saved(MICE.assign(f=["M", "F", "null", "."] * 3)))
    assert "'.', 'null' is read as a word" in caplog.text


def test_tiny_decimals_keep_their_digits():
    tiny = "0.00000000000000001234"
    table = cr.read_table(saved(f"a,b\n{tiny},{tiny}\n1,−1\n"))
    assert_allclose(table.iloc[0], 1.234e-17, rtol=1e-15)


def test_the_sample_sheet_has_its_own_encoding():
    data, sheet = saved(MICE[["a"]]), saved(MICE[["y"]], "s.csv", encoding="utf-16")
    with pytest.raises(ValueError, match=r"s\.csv.*samples_encoding="):
        cr.read_table(data, samples=sheet)
    found = cr.read_table(data, samples=sheet, samples_encoding="utf-16")
    assert_array_equal(found, MICE[["y", "a"]])


def workbook(**cells):
    book = openpyxl.Workbook()
    for row in [list(VALUES), *VALUES.to_numpy().tolist()]:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    return book


def test_a_workbooks_errors_are_words_as_in_text():
    workbook(B3="#DIV/0!", C3="#N/A").save("t.xlsx")
    assert cr.read_table("t.xlsx").iloc[1].fillna("gap").tolist()[1:] == ["#DIV/0!", "gap"]


def test_a_hidden_sheet_is_read_only_by_name():
    book = workbook()
    hidden = book.create_sheet("old", 0)
    hidden.append(["p", "q"])
    hidden.append([1, 2])
    hidden.sheet_state = "hidden"
    book.save("t.xlsx")
    assert_array_equal(cr.read_table("t.xlsx"), VALUES)
    assert list(cr.read_table("t.xlsx", sheet="old")) == ["p", "q"]


def test_a_far_cell_is_named_before_the_sheet_is_loaded():
    workbook(XFD1048576=" ").save("t.xlsx")
    with pytest.raises(ValueError, match="reaches to cell XFD1048576"):
        cr.read_table("t.xlsx")


def test_far_formatting_and_a_nearer_space_cost_little():
    book = workbook(CZ2000=" ")
    book.active["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    book.save("t.xlsx")
    tracemalloc.start()
    table = cr.read_table("t.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(table, VALUES)
    assert peak < 1e7


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(rng.permutation(99)[:12], name="k"),
        pd.Index(rng.permutation(99)[:12]),
        pd.RangeIndex(5, 29, 2, name="k"),
        pd.date_range("2026-01-01", periods=12, name="day"),
        pd.MultiIndex.from_arrays([np.arange(12) // 4, np.arange(12) + 50], names=["cage", "k"]),
    ],
)
def test_a_stored_index_labels_the_rows(index):
    found = cr.read_table(saved(VALUES.set_axis(index), "t.parquet"))
    assert found.index.tolist() == list(map(str, index.get_level_values(-1)))
    assert list(found) == list(VALUES)


def test_parquets_strings_are_words(coefficients):
    saved(VALUES.assign(f=["01", "02", "10"] * 4, g=["EU", "NA"] * 6), "t.parquet")
    assert coefficients("t.parquet --y y --x a --keep f g") == ["a", "f[02]", "f[10]", "g[NA]"]


def test_arrows_other_types():
    words = pa.array(["x", "z"] * 6).dictionary_encode()
    saved(VALUES.assign(f=pd.arrays.ArrowExtensionArray(words)), "t.parquet")
    assert cr.read_table("t.parquet")["f"].tolist() == ["x", "z"] * 6
    columns = {"gene": words[:2], "s1": [Decimal("1.5"), Decimal(2)], "s2": [True, None]}
    parquet.write_table(pa.table(columns), "t.parquet")
    assert_array_equal(cr.read_table("t.parquet", transpose=True), [[1.5, 2], [1, np.nan]])


def test_a_parquet_folder_is_one_table():
    table = MICE.assign(site=["n/e", "west"] * 6)
    saved(table, "t.parquet", partition_cols=["site"])
    Path("t.parquet/_SUCCESS").touch()
    assert cr.read_table("t.parquet").to_dict("index") == table.to_dict("index")
    saved(MICE[["a"]], "t.parquet/other.parquet")
    with pytest.raises(ValueError, match="Only some of its files have the column 'b'"):
        cr.read_table("t.parquet")


@pytest.mark.parametrize(
    "label", ["StDev", "Std. Deviation", "Standard error", "S.E.M.", "Max", "CV%", "median (n=12)"]
)
def test_a_statistic_is_known_by_its_words_in_a_file_and_in_a_frame(label):
    table = pd.concat([MICE, MICE.max().to_frame(label).T])
    with pytest.raises(ValueError, match="is labelled"):
        cr.read_table(saved(table))
    with pytest.raises(ValueError, match="is labelled"):
        cr.fit(table[["a", "b"]], table["y"])


@pytest.mark.parametrize("label", ["Max", "Std 1", "Total knee", "Standard", "N", "Minnie"])
def test_samples_with_names_like_statistics_are_fitted(label):
    table = cr.read_table(saved(MICE.rename({"m11": label})))
    assert cr.fit(table[["a", "b"]], table["y"]).names == cr.fit(MICE[["a", "b"]], MICE["y"]).names


@pytest.mark.parametrize(
    ("matrix", "highest"), [(COUNTS % 3, 120), (COUNTS % 3, 0.5), (MATRIX, 120), (MATRIX, 1)]
)
@pytest.mark.parametrize("beside", [{}, {"chrom": 1}])
def test_a_leading_column_of_fractions_is_not_a_sample(matrix, highest, beside, caplog):
    table = matrix.assign(**beside, cM=np.linspace(0.01, highest, 20))[[*beside, "cM", *matrix]]
    assert cr.read_table(saved(table), transpose=True).index.tolist() == list(matrix)
    assert "'cM'" in caplog.text


def test_a_first_sample_on_another_scale_is_kept_if_it_follows_the_rest():
    table = (COUNTS + 0.5).assign(s0=(COUNTS["s0"] + 0.5) / 100)
    assert cr.read_table(saved(table), transpose=True).index.tolist() == list(table)


def test_a_pedigree_is_not_shrunk(coefficients, capsys):
    family = np.arange(12) // 3
    table = MICE.assign(FID=family, PAT=500 + family, MAT=700 + family)
    assert main(["fit", saved(table), "--y", "y"]) != 0
    assert "'FID', 'PAT'" in capsys.readouterr().err
    assert coefficients("t.csv --y y --drop FID PAT MAT") == ["a", "b"]
    assert coefficients("t.csv --y y --drop FID PAT") == ["a", "b", "MAT"]


def test_names_that_are_numbers_match_without_trailing_zeros():
    table = VALUES.set_axis(["y", "900.0", "900.50"], axis=1)
    short = table.set_axis(["y", 900, 900.5], axis=1)
    post = cr.fit(table.drop(columns="y"), table["y"])
    assert_allclose(post.predict(short.iloc[:, ::-1]).mean(), post.predict(table).mean())
    assert main(["fit", saved(table, index=False), "--y", "y", "--save", "m"]) == 0
    assert main(["predict", "m", saved(short, "t.xlsx", index=False), "--out", "p.csv"]) == 0
    assert_allclose(pd.read_csv("p.csv")["mean"], post.predict(table).mean())

    plots = VALUES[["a", "b"]].set_axis(["1.1", "1.10"], axis=1)
    with pytest.raises(ValueError, match=r"lacks the column '1\.10'"):
        cr.fit(plots, VALUES["y"]).predict(plots[["1.1"]])


@pytest.mark.parametrize("layout", ["rows", "transposed", "sample sheet"])
def test_a_quoted_na_is_a_word_but_not_among_numbers(layout):
    rows = [["id", "region", "x"], ["a", '"NA"', "1"], ["b", "EU", '"NA"'], ["c", "NA", "3"]]
    if layout == "transposed":
        rows = zip(*rows, strict=True)
    name = saved("".join(",".join(row) + "\n" for row in rows))
    options = {"transpose": layout == "transposed", "id": "id"}
    if layout == "sample sheet":
        name, options = saved("id,z\na,1\nb,2\nc,3\n", "data.csv"), {"samples": name}
    found = cr.read_table(name, **options)
    assert found["region"].fillna("gap").tolist() == ["NA", "EU", "gap"]
    assert_array_equal(found["x"], [1, np.nan, 3])
    assert cr.read_table(name, na="NA", **options)["region"].isna().sum() == 2
