"""`read_genotypes`, which opens a file of any of the formats and joins a sample sheet to it."""

from __future__ import annotations

from numbers import Real
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ..._base import in_terms, listing, log, repeats
from ..formats import genotypes_meant_by
from ..lines import naming
from ..reader import Reader
from ..sample_sheets import full_ids, with_frame, with_sheet
from .bed import open_bed
from .files import Opened
from .matrix import DEFAULT_MAF, Genotypes
from .pgen import open_pgen
from .source import AlleleCounts
from .variants import named
from .vcf import open_vcf

_OPENERS = {
    ".bed": open_bed,
    ".pgen": open_pgen,
    ".vcf": open_vcf,
    ".vcf.gz": open_vcf,
    ".vcf.bgz": open_vcf,
    ".bcf": open_vcf,
}


def read_genotypes(
    file: str | PathLike[str],
    *,
    samples: str | PathLike[str] | pd.DataFrame | None = None,
    maf: float = DEFAULT_MAF,
) -> Genotypes:
    """Open a file of genotypes, to give as X. It needs the `genotypes` extra.

    The counted allele is that in column 5 of a .bim, or else ALT. Dosages are used where a file
    has them, and a haploid call counts twice. Markers with more than two alleles are left out.

    Parameters
    ----------
    file : str or path
        PLINK's .bed or .pgen, with its other two files beside it; or a .vcf, .vcf.gz or .bcf.
    samples : str, path or pandas.DataFrame, optional
        A sample sheet, with traits and covariates. It is joined by ID, and its columns replace any
        of the same name in the genotypes' own. A frame has the IDs as its index, or in a column.
    maf : float, default 0.01
        A fit leaves out the markers whose minor allele is rarer than this in the rows that it
        uses. `predict` and `update` always take the model's markers.

    Returns
    -------
    Genotypes
        The file's samples and variants. The genotypes themselves are read as they are needed.

    Raises
    ------
    ValueError
        If a file is absent or truncated, or does not match the others.

    Examples
    --------
    `conjreg demo --files .` writes the files that are read here.

    >>> import conjreg as cr
    >>> G = cr.read_genotypes("mice.bed", samples="traits.csv")  # doctest: +SKIP
    >>> post = cr.fit(G, "CD8", cr.Shrinkage(keep=["sex"]))  # doctest: +SKIP
    """
    genotypes = open_genotypes(Path(file).expanduser(), maf)
    if samples is None:
        return genotypes
    if isinstance(samples, pd.DataFrame):
        return with_frame(genotypes, samples)
    return with_sheet(genotypes, Path(samples).expanduser(), Reader())


def open_genotypes(path: Path, maf: float | None = None) -> Genotypes:
    """The file's genotypes, with only its own table of samples."""
    maf = DEFAULT_MAF if maf is None else maf
    if not isinstance(maf, Real) or not 0 <= maf <= 0.5:
        raise ValueError(f"{in_terms('maf', '--maf')} must be from 0 to 0.5; got {maf!r}.")
    with naming(path):
        file, samples, records = _opened(path)
        samples = _by_id(samples)
        biallelic = np.flatnonzero(~records["is_multiallelic"])
        variants = named(records.iloc[biallelic])
        is_unique = ~variants.index.duplicated(keep=False)
        if not is_unique.any():
            raise ValueError(
                "No marker has two alleles and an ID or a position of its own. Name them, with "
                "plink2 --set-all-var-ids, or split them, with bcftools norm -m-."
            )
    used = biallelic[is_unique]
    counts = AlleleCounts(file, np.arange(len(samples)), used, np.zeros(len(used), dtype=bool))
    return Genotypes(
        counts,
        samples,
        variants[is_unique],
        maf=float(maf),
        _multiallelic=len(records) - len(biallelic),
        _repeated=len(biallelic) - len(used),
    )


def _opened(path: Path) -> Opened:
    for ending, opener in _OPENERS.items():
        if path.name.lower().endswith(ending):
            if not path.is_file():
                raise ValueError("There is no such file, or it is a folder or a pipe.")
            try:
                return opener(path)
            except OSError as error:
                raise ValueError(f"Cannot read it: {error}.") from error
    if meant := genotypes_meant_by(path):
        raise ValueError(f"Give the genotypes' own file, {meant}. The others are found beside it.")
    raise ValueError(
        f"The name of a genotype file must end in one of {', '.join(_OPENERS)}. Unpack any other, "
        "or convert it with plink2 --make-pgen."
    )


def _by_id(samples: pd.DataFrame) -> pd.DataFrame:
    """Index the samples by IID or, if only their families tell them apart, by FID_IID."""
    ids = samples["IID"]
    if ids.is_unique:
        return samples.set_index("IID")
    if "FID" in samples and (full := full_ids(samples)).is_unique:
        log.info(f"families share IIDs, so the samples are known by FID_IID, as {full.iloc[0]!r}.")
        return samples.set_axis(pd.Index(full, name="FID_IID"))
    raise ValueError(
        f"The samples {listing(repeats(ids))} are there more than once. Give each its own ID."
    )
