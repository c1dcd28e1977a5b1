"""Reading a sample sheet together with the data."""

import pytest
from numpy.testing import assert_array_equal

import conjreg as cr

from .tables import GENES, IDS, MICE, SHEET, VALUES, assert_same, saved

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


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
@pytest.mark.parametrize("transpose", [False, True])
def test_ids_that_look_like_numbers_are_joined_as_text(kind, name, transpose):
    table = VALUES.set_axis(IDS[kind]).sample(frac=1, random_state=1)
    data = table[["a", "b"]].T.rename_axis("gene") if transpose else table[["a", "b"]]
    sheet = table[["y"]].rename_axis("label")[::-1]
    found = cr.read_table(saved(data, name), transpose=transpose, samples=saved(sheet, f"s{name}"))
    assert found["y"].to_dict() == table["y"].to_dict()


def test_the_sample_sheet_has_its_own_encoding():
    data, sheet = saved(MICE[["a"]]), saved(MICE[["y"]], "s.csv", encoding="utf-16")
    with pytest.raises(ValueError, match=r"s\.csv.*samples_encoding="):
        cr.read_table(data, samples=sheet)
    found = cr.read_table(data, samples=sheet, samples_encoding="utf-16")
    assert_array_equal(found, MICE[["y", "a"]])
