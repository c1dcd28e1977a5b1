"""Finding the header, the separator and the rows of a text table."""

import pytest

import conjreg as cr

from .tables import CLEAN, MICE, TABLE, assert_same, saved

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


def test_a_title_above_numeric_sample_names(read):
    table = read("Table S1: liver, kidney\ngene,101,102\na,1.5,2\nb,3,4\n", transpose=True)
    assert table["a"].to_dict() == {"101": 1.5, "102": 2}


def test_wavelengths_can_be_names(read):
    assert read("400.5,401,401.5,402.5\n0.3,0.1,0.2,0.4\n0.2,0.5,0.1,0.2\n").shape == (2, 4)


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
