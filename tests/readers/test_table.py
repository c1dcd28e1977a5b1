"""What `read_table` refuses, and its messages."""

import pytest

from .tables import CLEAN, GENES, SHEET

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
def test_a_refusal_names_its_cause(read, message):
    content, options = REFUSALS[message]
    with pytest.raises(ValueError, match=message):
        read(content, **options)
