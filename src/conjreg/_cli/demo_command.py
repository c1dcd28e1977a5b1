"""`conjreg demo`: fit the built-in data, or lay them out in files as a laboratory would."""

from argparse import Namespace
from functools import partial
from pathlib import Path

import conjreg

from .._inputs import Shrinkage, training_data
from .._results import fit_data
from .fit_report import report_fit
from .outputs import make_folder, require_absent, write_files
from .practice_genotypes import practice_genotypes

_DESIGN = ["genotype", "diet"]


def demo(options: Namespace) -> int:
    if options.files:
        print(*_write_practice_files(options.files), sep="\n")
        return 0
    X, y = conjreg.data.nutrimouse()
    prior = Shrinkage(keep=_DESIGN)
    data = training_data(X, y, None, prior, intercept=True)
    report_fit(fit_data(data, prior), options, data)
    return 0


def _write_practice_files(folder: Path) -> list[Path]:
    """Write an expression matrix and a sample sheet, and another pair for the mice held out.

    Simulated genotypes follow, in PLINK's format.
    """
    tables = {name: text.encode() for name, text in _practice_texts().items()}
    files = {folder / name: data for name, data in (tables | practice_genotypes()).items()}
    require_absent(files)
    make_folder(folder)
    write_files({path: partial(Path.write_bytes, data=data) for path, data in files.items()})
    return list(files)


def _practice_texts() -> dict[str, str]:
    """Return each file's name and text. The last mouse of each group is held out as new."""
    X, y = conjreg.data.nutrimouse()
    X = X.set_axis([f"m{i:02}" for i in range(1, len(X) + 1)]).rename_axis("mouse")
    sheet = X[_DESIGN].assign(acid=y.to_numpy())
    genes = X.drop(columns=_DESIGN)
    is_new = ~sheet.duplicated(_DESIGN, keep="last")
    texts = {}
    for prefix, rows in (("", ~is_new), ("new_", is_new)):
        matrix = genes[rows].T.rename_axis("gene")
        texts[f"{prefix}expression.tsv"] = matrix.to_csv(sep="\t", lineterminator="\n")
        texts[f"{prefix}samples.csv"] = sheet[rows].to_csv(lineterminator="\n")
    return texts
