"""Small tables that the tests of the readers share, and ways to save and compare them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

# Mice with a factor and awkward names, whole and as a matrix with its sample sheet.
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(9, 4)).round(4), columns=["y", "age", "größe", "基因"])
TABLE.insert(2, "diet", ["None", "null", "sun"] * 3)
TABLE.index = pd.Index([f"m{i}" for i in range(9)], name="mouse")
CLEAN = TABLE.to_csv(lineterminator="\n")
GENES = TABLE.drop(columns=["y", "diet"])
SHEET = TABLE[["y", "diet"]]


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


def excel(**sheets):
    """The bytes of a workbook, with each table indented below a title."""
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="openpyxl") as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, startrow=2, startcol=1)
            writer.sheets[name]["A1"] = "A title"
    return buffer.getvalue()


# Plain measurements, matrices with genes in rows, and IDs that look like numbers.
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


def saved(table, name="t.csv", **options):
    """Save text or a frame in the format that its name gives, and return the name."""
    if isinstance(table, str):
        Path(name).write_text(table, encoding="utf-8")
    else:
        writers = {".xlsx": table.to_excel, ".parquet": table.to_parquet}
        writers.get(Path(name).suffix, table.to_csv)(name, **options)
    return name
