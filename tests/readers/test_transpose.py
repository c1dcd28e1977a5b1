"""Files with their samples in columns, and the annotations beside them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import conjreg as cr

from .tables import COUNTS, GENES, MATRIX, TABLE, assert_same, saved


def test_a_gene_may_be_called_nan(read):
    assert read("gene,a,b\nnan,1,2\n007,3,4\n", transpose=True).columns.tolist() == ["nan", "007"]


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


@pytest.mark.parametrize("matrix", [MATRIX, COUNTS], ids=["measured", "counted"])
@pytest.mark.parametrize("name", ["Entrez_Gene_Id", "ncbi"])
@pytest.mark.parametrize("place", [0, 12])
def test_a_column_of_gene_numbers_is_not_a_sample(matrix, name, place):
    table = matrix.copy()
    table.insert(place, name, np.random.default_rng(1).integers(100, 90_000, 20))
    assert_array_equal(cr.read_table(saved(table), transpose=True), matrix.T)


def test_a_deep_library_is_a_sample():
    table = COUNTS.assign(s0=COUNTS["s0"] * 30 + np.arange(20))
    assert_array_equal(cr.read_table(saved(table), transpose=True), table.T)


@pytest.mark.parametrize("transpose", [False, True])
def test_a_counters_tallies_are_not_genes(transpose):
    table = COUNTS.rename(index={"g0": "N_unmapped", "g19": "__no_feature"})
    found = cr.read_table(saved(table if transpose else table.T), transpose=transpose)
    assert list(found) == COUNTS.index[1:-1].tolist()


def text_of(matrix, **annotations):
    return pd.DataFrame(annotations, matrix.index).join(matrix).to_csv(sep="\t")


MATRICES = {
    "SOFT": "^DATASET = D\n!title = a b\n^SUBSET = D_1\n#s0 = first\n!table_begin\n"
    + text_of(MATRIX, symbol="X")
    + "!table_end\n",
    "GCT 1.2": "#1.2\n20\t12\n" + text_of(MATRIX, Description="NA"),
    "GCT 1.3": "#1.3\n20\t12\t2\t0\n" + text_of(MATRIX, symbol="X", gc=np.linspace(0, 1, 20)),
    "PLINK's .traw": text_of(MATRIX, CHR=1, CM=0.5, POS=7, COUNTED="A"),
}


@pytest.mark.parametrize("kind", MATRICES)
def test_matrices_with_annotations(kind):
    Path("t.bgz").write_bytes(gzip.compress(MATRICES[kind].encode()))
    assert_array_equal(cr.read_table("t.bgz", transpose=True), MATRIX.T)


def test_a_gct_files_notes_on_samples_are_fitted_only_if_named(coefficients):
    table = MATRIX[:5].rename(index={"g0": "y", "g1": "dose"})
    saved("#1.3\n3\t12\t1\t2\n" + text_of(table, symbol=["na", "na", "A", "B", "C"]), "t.gct")
    assert coefficients("t.gct --transpose --y y") == ["g2", "g3", "g4"]
    assert coefficients("t.gct --transpose --y y --keep dose") == ["dose", "g2", "g3", "g4"]


def test_genotypes_in_letters_are_named_as_the_cause():
    letters = MATRIX.map(lambda value: "AA" if value > 8 else "AC")
    with pytest.raises(ValueError, match=r"'s11' has 'A.'.*count of one allele"):
        cr.read_table(saved(text_of(letters, pos=5, panel="NA")), transpose=True)


@pytest.mark.parametrize(
    ("matrix", "highest"), [(COUNTS % 3, 120), (COUNTS % 3, 0.5), (MATRIX, 120), (MATRIX, 1)]
)
@pytest.mark.parametrize("beside", [{}, {"chrom": 1}])
def test_a_leading_column_of_fractions_is_not_a_sample(matrix, highest, beside, caplog):
    table = matrix.assign(**beside, cM=np.linspace(0.01, highest, 20))[[*beside, "cM", *matrix]]
    assert cr.read_table(saved(table), transpose=True).index.tolist() == list(matrix)
    assert "'cM'" in caplog.text


def test_a_first_sample_on_another_scale_is_kept_if_it_follows_the_rest():
    table = (COUNTS + 0.5).assign(s0=(COUNTS["s0"] + 0.5) / 100)
    assert cr.read_table(saved(table), transpose=True).index.tolist() == list(table)
