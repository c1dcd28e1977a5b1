"""PLINK's files, written and read without conjreg."""

import numpy as np

_HEADER = bytes([0x6C, 0x1B, 1])
_DOSAGE_OF_CODE = np.array([2, -1, 1, 0], np.int8)  # A missing genotype is read as −1.
_CODE_OF_DOSAGE = np.array([3, 2, 0], np.uint8)
_SHIFTS = np.arange(0, 8, 2, dtype=np.uint8)  # A byte holds the two-bit codes of four samples.
_CHROMOSOMES = 22


def unpacked(bed, samples):
    """The dosages in a .bed file's bytes, with a row for each sample."""
    of_byte = _DOSAGE_OF_CODE[(np.arange(256)[:, None] >> _SHIFTS) & 3]
    dosages = of_byte[np.frombuffer(bed, np.uint8, offset=len(_HEADER))]
    return dosages.reshape(-1, samples + -samples % 4).T[:samples]


def write_bed(path, blocks):
    """Each block has the dosages of some markers, with a row for each sample."""
    with path.open("wb") as bed:
        bed.write(_HEADER)
        for G in blocks:
            codes = _CODE_OF_DOSAGE[np.pad(G.T, [(0, 0), (0, -len(G) % 4)])]
            bed.write((codes.reshape(-1, 4) << _SHIFTS).sum(axis=1, dtype=np.uint8).tobytes())


def write_labels(path, markers, y):
    """The .bim and .fam files beside a .bed, with y as the phenotype."""
    bim = (f"{1 + _CHROMOSOMES * j // markers} rs{j} 0 {j + 1} A G\n" for j in range(markers))
    fam = (f"0 s{i} 0 0 0 {value}\n" for i, value in enumerate(y))
    path.with_suffix(".bim").write_text("".join(bim))
    path.with_suffix(".fam").write_text("".join(fam))
