"""What kind of file a path stands for, to judge by its name."""

import os
import re
from pathlib import Path

STANDARD_INPUT = Path("-")
_PARQUET = (".parquet", ".pq")
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_GENOTYPES = re.compile(r"\.(bed|pgen|bgen|vcf|bcf)(\.(b?gz|bz2|xz|zst))?$", re.IGNORECASE)


def is_spreadsheet(path: Path) -> bool:
    return path.suffix.lower() in _SPREADSHEETS


def is_genotypes(path: Path) -> bool:
    """Whether the name is that of a genotype file, even in a format that has to be converted."""
    return _GENOTYPES.search(path.name) is not None


def genotypes_meant_by(path: Path) -> Path | None:
    """The genotype file, if this is its .bim or its .fam, or just their prefix, as PLINK takes."""
    if path.suffix in (".bim", ".fam"):
        candidates = [f"{path.with_suffix('')}.bed"]
    else:
        candidates = [] if os.path.exists(path) else [f"{path}.bed", f"{path}.pgen"]
    return next(map(Path, filter(os.path.isfile, candidates)), None)


def is_h5ad(path: Path) -> bool:
    return path.suffix.lower() == ".h5ad"


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in _PARQUET or (path != STANDARD_INPUT and path.is_dir())


def stored_size(path: Path) -> int | None:
    """The file's size in bytes, or None for standard input and other pipes."""
    return path.stat().st_size if path != STANDARD_INPUT and path.is_file() else None
