"""`Genotypes`: which markers a fit uses, and how new samples' markers become a model's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from ..._base import counted, in_terms, listing, log, option
from ..._inputs import Annotated, Annotation, Markers, Prior, column_keys, keys_in_groups
from ..._linalg import Array
from ..._linalg.sources import Source, observed
from .files import NO_CALL
from .source import AlleleCounts, held_if_small
from .variants import ABSENT, matches

DEFAULT_MAF = 0.01
MOST_ABSENT = 0.1  # New samples may lack this share of a model's markers.


@dataclass(frozen=True, eq=False, repr=False)
class Genotypes(Annotated):
    """The result of `read_genotypes`. Give it as X to `fit`, `scan`, `predict` and the rest.

    A value is the number of copies of the counted allele, from 0 to 2. The values stay in the
    file, which must not change while this is in use.

    Attributes
    ----------
    samples : pandas.DataFrame
        A row for each sample, by ID. y, the weights and `keep` may name its columns, and you can
        add your own.
    variants : pandas.DataFrame
        A row for each marker, by name, with its `chromosome`, `position`, counted `allele` and
        `other_allele`. A scan's `leave_out` may name its columns.
    maf : float
        A fit leaves out the markers whose minor allele is rarer than this in its rows.
    shape : tuple of int
        The numbers of samples and markers.

    Examples
    --------
    `conjreg demo --files .` writes the file that is read here.

    >>> import conjreg as cr
    >>> cr.read_genotypes("mice.bed").variants.head(1)  # doctest: +SKIP
           chromosome  position allele other_allele
    marker
    snp1            1    500000      G            A
    """

    maf: float = DEFAULT_MAF
    # These count the markers that have been left out so far.
    _multiallelic: int = 0
    _repeated: int = 0
    _rare: int = 0
    _rare_in_groups: tuple[str, ...] = ()  # A group passes over these.

    _default_missing: ClassVar[str | None] = "mean"
    _missing_code: ClassVar[float | None] = NO_CALL

    @property
    def variants(self) -> pd.DataFrame:
        """A row for each marker, by name."""
        return self.features

    def _for_fit(self, prior: Prior) -> Self:
        """Leave out the rare markers. One that the prior keeps stays, whatever its frequency."""
        counts = held_if_small(self._source)
        is_used = _minor_frequency(counts) >= self.maf
        if not is_used.any():
            raise ValueError(
                f"No marker has a minor allele frequency of {self.maf:g} or more in the "
                f"{counted(len(counts), 'row')} of this fit. Use more rows, or a lower "
                f"{option('maf')}."
            )
        names = self.variants.index
        is_used |= names.isin(column_keys(getattr(prior, "keep", ()), "keep"))
        rare = names[~is_used]
        return replace(
            self,
            features=self.variants[is_used],
            _source=counts.picked(np.flatnonzero(is_used)),
            _rare=self._rare + len(rare),
            _rare_in_groups=(*self._rare_in_groups, *rare[rare.isin(keys_in_groups(prior))]),
        )

    def _annotation(self) -> Annotation:
        markers = Markers(*(self.variants[name].tolist() for name in Markers._fields))
        reasons = list(self._left_out())
        notes = [f"Left out {'; '.join(reasons)}."] if reasons else []
        return replace(
            super()._annotation(), notes=notes, markers=markers, left_out=self._rare_in_groups
        )

    def _left_out(self) -> Iterator[str]:
        rare = f"a minor allele frequency below {self.maf:g}" if self.maf else "no calls"
        for count, reason in (
            (self._rare, f"with {rare}"),
            (self._multiallelic, "with more than two alleles"),
            (self._repeated, "whose ID and alleles are not unique"),
        ):
            if count:
                yield f"{counted(count, 'marker')} {reason}"

    def _aligned(self, names: Sequence[str], annotation: Annotation | None) -> Self:
        """The model's markers, counted by its alleles. Those that the file lacks are all gaps."""
        if annotation is None or annotation.markers is None:
            fit_to = in_terms("the result of read_genotypes", "a genotype file")
            raise ValueError(
                "This model was not fitted to genotypes, so it does not know which allele of each "
                f"marker it counts. Fit it to {fit_to}, or give the new rows as it had them."
            )
        found = matches(names, annotation.markers, self.variants)
        _report_absent(list(compress(names, found.places == ABSENT)), len(names))
        if swaps := int(np.count_nonzero(found.swapped)):
            log.info(f"the alleles of {counted(swaps, 'marker')} are swapped to match the model's.")
        assert isinstance(self._source, AlleleCounts)  # Only a new fit holds the counts in memory.
        return replace(
            self,
            _source=self._source.picked(found.places, found.swapped),
            features=pd.DataFrame(annotation.markers._asdict(), index=pd.Index(names)),
        )


def _minor_frequency(counts: Source) -> Array:
    """Each marker's, among its calls. It is NaN if there are none."""
    mean, gaps = observed(counts, {NO_CALL: np.ones(counts.shape[1], dtype=bool)})
    # The rounding puts a marker that is exactly at a threshold on the same side for either allele.
    minor = (np.minimum(mean, 2 - mean) / 2).round(12)
    return np.where(gaps < len(counts), minor, np.nan)


def _report_absent(absent: Sequence[str], total: int) -> None:
    """Say how many of the model's markers the new samples lack, or refuse them if that is many."""
    if not absent:
        return
    lack = f"lack {len(absent):,} of the model's {counted(total, 'marker')}: {listing(absent, 3)}"
    if len(absent) > MOST_ABSENT * total:
        raise ValueError(
            f"The genotypes {lack}. That is past the limit of {MOST_ABSENT:.0%}. Check that the "
            "files have the same marker IDs. Then impute the others, or fit to the shared ones."
        )
    log.warning(f"the genotypes {lack}. Those count as missing calls.")
