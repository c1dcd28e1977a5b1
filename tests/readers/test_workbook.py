"""Spreadsheets."""

import tracemalloc

import openpyxl
import pytest
from numpy.testing import assert_array_equal

import conjreg as cr

from .tables import GENES, SHEET, TABLE, VALUES, assert_same, excel


def test_the_choice_of_sheet_is_said_and_can_be_made(read, caplog):
    book = excel(data=TABLE, notes=SHEET)
    read(book, "t.xlsx")
    assert "reading sheet 'data', of 'data', 'notes'" in caplog.text
    assert_same(read(book, "t.xlsx", sheet="Notes"), SHEET)


def test_both_tables_in_one_workbook(tmp_path):
    (path := tmp_path / "book.xlsx").write_bytes(excel(about=TABLE, genes=GENES.T, mice=SHEET))
    table = cr.read_table(path, transpose=True, samples=path, sheet="genes", samples_sheet="mice")
    assert_same(table, SHEET.join(GENES))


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
