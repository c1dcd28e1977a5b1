import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import conjreg as cr
from conjreg._readers import text as _text

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(9, 4)).round(4), columns=["y", "age", "größe", "基因"])
TABLE.insert(2, "diet", ["None", "null", "sun"] * 3)
TABLE.index = pd.Index([f"m{i}" for i in range(9)], name="mouse")
CLEAN = TABLE.to_csv(lineterminator="\n")
GENES = TABLE.drop(columns=["y", "diet"])
SHEET = TABLE[["y", "diet"]]


@pytest.fixture
def read(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    def read(content, name="table.csv", samples=None, **options):
        samples = samples and write("sheet.csv", samples)
        return cr.read_table(write(name, content), samples=samples, **options)

    return read


def assert_same(table, expected=TABLE):
    assert table.index.tolist() == expected.index.tolist()
    assert table.columns.tolist() == expected.columns.tolist()
    assert table.dtypes.map(pd.api.types.is_numeric_dtype).tolist() == [
        dtype.kind in "biuf" for dtype in expected.dtypes
    ]
    assert_frame_equal(
        *(pd.DataFrame(each.to_numpy(object)).infer_objects() for each in (table, expected)),
        check_dtype=False,
        rtol=1e-14,
        atol=0,
    )


SPELLINGS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR alone, and no last newline": CLEAN.strip().replace("\n", "\r"),
    "combining accents": CLEAN.replace("ö", "o\u0308"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "single spaces": CLEAN.replace(",", " "),
    "aligned": TABLE.reset_index().to_string(index=False),
    "aligned with tabs": CLEAN.replace(",", "\t\t", 2).replace(",", " \t "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas in quotes": TABLE.to_csv(decimal=","),
    "decimal commas and spaces": TABLE.to_csv(sep=" ", decimal=","),
    "true minus signs": CLEAN.replace("-", "−"),
    "title": "Mice, 2026\n\n" + CLEAN,
    "title of as many cells": "Mice: a, b, c, d, e, f\n" + CLEAN,
    "a label and its value": "Study:,a,b,c,d,e\n" + CLEAN,
    "a row commented out": CLEAN.replace("\nm3", "\n#m9,1,2,sun,3,4\nm3"),
    "GEO's markers": "!Series_title,x\n!table_begin\n" + CLEAN + "!table_end\n",
    "write.csv of a frame with IDs": TABLE.reset_index().to_csv(quoting=2),
    "padded title": "Mice,,,,,\nExported,2026-01-01,,,,\n,,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "many comments": "# a,b,c,d,e,f\n" * 80 + CLEAN + "# the end\n",
    "header in a comment": "# made by numpy\n# " + CLEAN.replace(",", " "),
    "empty rows": CLEAN.replace("\nm3", "\n\n,,,,,\n  \nm3") + "\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty columns in some rows": CLEAN.replace("\nm", ",\nm").replace(",\n", "\n", 3),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "no-break spaces": CLEAN.replace(",", "\xa0,"),
    "quotes": TABLE.to_csv(quoting=1),
    "write.csv": TABLE.rename_axis("").to_csv(quoting=2),
    "write.table": TABLE.to_csv(sep=" ", quoting=2, index_label=False),
    "write.table with tabs": "Mice\n" + TABLE.to_csv(sep="\t", index_label=False),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_other_spellings_of_the_same_table(read, content):
    assert_same(read(content))


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
        archive.writestr("__MACOSX/._table.csv", "")
    return buffer.getvalue()


def excel(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="openpyxl") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, startrow=2, startcol=1)
            writer.sheets[name]["A1"] = "A title"
    return buffer.getvalue()


FORMATS = {
    "t.csv.gz": gzip.compress(CLEAN.encode()),
    "t.CSV.BZ2": bz2.compress(CLEAN.encode()),
    "t.xz": lzma.compress(CLEAN.encode()),
    "t.zip": zipped(CLEAN),
    "t.xlsx": excel(data=TABLE, notes=SHEET),
    "index.parquet": TABLE.to_parquet(),
    "column.parquet": TABLE.reset_index().to_parquet(),
}


@pytest.mark.parametrize("name", FORMATS)
def test_other_formats_whole_and_cut_short(read, name):
    assert_same(read(FORMATS[name], name))
    with pytest.raises(ValueError, match=f"{name}: Cannot read the file: it is damaged"):
        read(FORMATS[name][:-30], name)


def test_the_choice_of_sheet_is_said_and_can_be_made(read, caplog):
    read(FORMATS["t.xlsx"], "t.xlsx")
    assert "reading sheet 'data', of 'data', 'notes'" in caplog.text
    assert_same(read(FORMATS["t.xlsx"], "t.xlsx", sheet="Notes"), SHEET)


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_other_encodings_are_read_only_when_named(read, encoding):
    assert_same(read(CLEAN.encode(encoding), encoding=encoding))
    with pytest.raises(ValueError, match=r"Line 1, column \d is not UTF-8.* to encoding="):
        read(CLEAN.encode(encoding))


@pytest.mark.parametrize(
    ("first", "labelled"),
    [
        (["a", "b", "c"], True),
        (["1a", "2a", "3"], True),
        (["a", "b", "a"], False),
        (["1.5", "2.5", "oops"], False),
        (["12%", "15%", "9%"], False),
        (["2026-01-01", "2026-01-02", "2026-01-03"], False),
    ],
)
def test_only_distinct_words_are_taken_for_row_labels(read, first, labelled):
    table = read("first,y\n" + "".join(f"{cell},1\n" for cell in first))
    assert table.index.tolist() == (first if labelled else [0, 1, 2])


def test_ids_keep_their_zeros_and_quoted_cells_their_separators(read):
    table = read('y,no,note\n1,007,"a, ""b""\nc"\n2,08,5" tall\n', id="NO")
    assert table["note"].to_dict() == {"007": 'a, "b" c', "08": '5" tall'}


def test_numbers_with_three_decimals(read):
    assert read("y;x\n1,500;2,250\n3,125;1,000\n")["y"].tolist() == [1.5, 3.125]
    assert read("y\tx\n1,500\t1\n3\t2\n", decimal=",")["y"].tolist() == [1.5, 3]
    unclear = read("y\tx\n1,500\t1\n3\t2\n")
    with pytest.raises(ValueError, match="'1,500', whose comma may separate thousands"):
        cr.fit(unclear[["x"]], unclear["y"])


def test_a_title_above_numeric_sample_names(read):
    table = read("Table S1: liver, kidney\ngene,101,102\na,1.5,2\nb,3,4\n", transpose=True)
    assert table["a"].to_dict() == {"101": 1.5, "102": 2}


def test_both_tables_in_one_workbook(tmp_path):
    (path := tmp_path / "book.xlsx").write_bytes(excel(about=TABLE, genes=GENES.T, mice=SHEET))
    table = cr.read_table(path, transpose=True, samples=path, sheet="genes", samples_sheet="mice")
    assert_same(table, SHEET.join(GENES))


def test_parquet_with_lists_and_its_index_as_a_column_too(read):
    table = TABLE.assign(mouse=TABLE.index, tags=[[1, 2]] * 9)
    assert_same(read(table.to_parquet(), "t.parquet").drop(columns="tags"))


def test_a_gene_may_be_called_nan(read):
    assert read("gene,a,b\nnan,1,2\n007,3,4\n", transpose=True).columns.tolist() == ["nan", "007"]


def test_wavelengths_can_be_names(read):
    assert read("400.5,401,401.5,402.5\n0.3,0.1,0.2,0.4\n0.2,0.5,0.1,0.2\n").shape == (2, 4)


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}, {"index_label": False}])
@pytest.mark.parametrize("table", [GENES, TABLE], ids=["numbers", "with a row of text"])
def test_transposing(read, table, form):
    text = table.T.map(lambda cell: str(cell).replace(".", form.get("decimal", "."))).to_csv(**form)
    assert_same(read(text, transpose=True), table)


def test_descriptions_beside_the_gene_names_are_not_samples(read, caplog):
    matrix = GENES.T.rename_axis("probe")
    matrix.insert(0, "symbol", ["A", "B", "C"])
    matrix.insert(1, "Length", [900, 1200, 300])
    matrix["remark"] = ["checked", None, None]
    assert_same(read("#1.2\n3,9\n" + matrix.to_csv(), transpose=True), GENES)
    assert "'symbol', 'Length', 'remark'" in caplog.text
    assert read(matrix.to_csv(), transpose=True, id="symbol").columns.tolist() == ["A", "B", "C"]


SHEETS = {
    "reversed": SHEET[::-1].to_csv(),
    "IDs last, under another name": SHEET.assign(animal=SHEET.index)[::-1].to_csv(index=False),
    "with row numbers": SHEET[::-1].reset_index().to_csv(),
    "capitals": SHEET.rename(index=str.upper).to_csv(sep="\t"),
}


@pytest.mark.parametrize("sheet", SHEETS.values(), ids=SHEETS)
@pytest.mark.parametrize("transpose", [False, True])
def test_a_sample_sheet_is_joined_by_id(read, sheet, transpose):
    content = (GENES.T if transpose else GENES).to_csv()
    assert_same(read(content, samples=sheet, transpose=transpose), SHEET.join(GENES))


def test_numeric_ids_match_with_or_without_their_zeros(read):
    table = read("gene,01,02,03\ng,5,6,7\n", transpose=True, samples="y,no\n30,3\n10,1\n20,2\n")
    assert table["y"].to_dict() == {"01": 10, "02": 20, "03": 30}


def test_unmatched_ids_are_named(read, caplog):
    table = read(
        GENES.T.to_csv(), transpose=True, samples=SHEET.rename(index={"m3": "n3"}).to_csv()
    )
    assert table.index[table["y"].isna()].tolist() == ["m3"]
    assert "not in the sample sheet: 'm3'" in caplog.text
    assert "only in the sample sheet, and left out: 'n3'" in caplog.text


REFUSALS = {
    "is empty": ("\n , \n", {}),
    "no rows": ("y,x\n", {}),
    "Line 1 holds numbers": (GENES.to_csv(header=False, index=False).replace("\n", ",0.5\n"), {}),
    "Line 5 opens a quote": (CLEAN.replace("m3", '"m3'), {}),
    r"repeats 'age' \(line 1, columns 3, 5\)": (CLEAN.replace("größe", "age"), {}),
    "no encoding 'klingon'": (CLEAN, {"encoding": "klingon"}),
    "no column 'mose'. Did you mean 'mouse'": (CLEAN, {"id": "mose"}),
    r"row names repeat 'm1' \(lines 3, 4\)": (
        GENES.to_csv().replace("m2", "m1"),
        {"transpose": True},
    ),
    "Column 11 is labelled 'Mean'": (GENES.T.assign(Mean=0).to_csv(), {"transpose": True}),
    "Line 5 is labelled 'Total'": (GENES.assign(Total=0).T.to_csv(), {"transpose": True}),
    "'age' holds measurements": (GENES.to_csv(index=False), {"transpose": True}),
    "Line 11 is labelled 'Mean'": (CLEAN + "Mean,1,1,,1,1\nSD,1,1,,1,1\n", {}),
    "'1.234' could be a fraction": ("y;x\n987;1\n1.234;2\n", {}),
    "'unnamed' and 'no' could both": (
        "g,1,2,3\nx,3,4,5\n",
        {"samples": ",no\n1,2\n2,1\n3,33\n", "transpose": True},
    ),
    "'rank' and 'mouse' could both": (",x\n1,5\n2,6\n", {"samples": "mouse,rank\nm1,2\nm2,1\n"}),
    "may be row numbers": (",x\n1,5\n2,6\n", {"samples": ",y\n1,0.5\n2,0.7\n"}),
    "No sample ID matches.*transpose": (GENES.T.to_csv(), {"samples": SHEET.to_csv()}),
    "no row labels": (GENES.to_csv(index=False), {"samples": SHEET.to_csv()}),
    "'a' and 'b' could both": ("g,1,2\nx,3,4\n", {"samples": "a,b\n1,2\n2,1\n", "transpose": True}),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(read, message):
    content, options = REFUSALS[message]
    with pytest.raises(ValueError, match=message):
        read(content, **options)


@pytest.mark.parametrize("cell", ["1.234", "1.5"])
def test_a_point_among_decimal_commas_is_named_and_not_guessed(read, cell):
    table = read(f"y;x\n1,5;2,5\n2,5;{cell}\n0,5;3,25\n1,5;1,25\n")
    with pytest.raises(ValueError, match=f"'x' is mostly numbers, but row 1 has '{cell}'"):
        cr.fit(table[["x"]], table["y"])


@given(
    seed=st.integers(0, 999),
    kinds=st.lists(st.sampled_from("nnnnnngit"), min_size=2, max_size=12),
    form=st.sampled_from([(",", "."), (";", ","), ("\t", "."), (" ", "."), ("\t", ",")]),
    quoting=st.sampled_from([0, 1, 2]),
    wide=st.booleans(),
)
def test_any_table_comes_back_by_either_route(tmp_path_factory, seed, kinds, form, quoting, wide):
    rng = np.random.default_rng(seed)
    columns = {
        "n": lambda: rng.normal(size=11) * 10.0 ** rng.integers(-9, 9),
        "g": lambda: np.where(rng.uniform(size=11) < 0.3, np.nan, rng.normal(size=11)),
        "i": lambda: rng.integers(3, size=11),
        "t": lambda: rng.permutation(
            ["1", "a b", "c, d", "e;f", "x", "x", "x", "x", "x", "1", "1"]
        ),
    }
    table = pd.DataFrame({f"c{j}": columns[kind]() for j, kind in enumerate(kinds)})
    table.index = pd.Index([f"r{i}" for i in range(11)], name="id")
    path = tmp_path_factory.getbasetemp() / "any.txt"
    table.to_csv(path, sep=form[0], decimal=form[1], quoting=quoting, na_rep="NA")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_text, "_WIDE", 1 if wide else 99)
        patch.setattr(_text, "_BLOCK_CELLS", 20)
        patch.setattr(_text, "_FEWEST_ROWS", 2)
        assert_same(cr.read_table(path), table)


def test_a_word_far_into_a_wide_table_is_found(read):
    table = pd.DataFrame(rng.normal(size=(5, 600))).add_prefix("g").astype(object)
    table.iloc[3, 400] = "n.d."
    found = read(table.to_csv(index=False))
    with pytest.raises(ValueError, match=r"'g400' is mostly numbers, but row 3 has 'n\.d\.'"):
        cr.fit(found, np.arange(5))
