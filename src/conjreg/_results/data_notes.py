"""Notes on the rows and columns themselves: what was left out, recoded or of no use."""

from collections.abc import Iterator

import numpy as np

from .._base import counted, in_terms, listing
from .._inference import ConjugatePosterior
from .._inputs import Columns, Observations
from .._reduction import ReducedProblem

# A column may be rounding noise if it is this small, about a hundred machine epsilons, both
# absolutely and beside the upper quartile of the columns' sizes.
_ROUNDING_NOISE = 3e-14


def data_notes(conjugate: ConjugatePosterior) -> Iterator[str]:
    """The notes on the columns and the rows themselves."""
    prior = conjugate.spec.prior
    yield from column_notes(conjugate.base, conjugate.spec.columns)
    if prior.has_scale and not prior.components and not conjugate.base.total_variance:
        yield "No column that varies is shrunk, so the data say nothing about tau."
    yield from input_notes(conjugate)


def input_notes(conjugate: ConjugatePosterior) -> Iterator[str]:
    """Say where the values may not have been taken as the user meant them."""
    spec = conjugate.spec
    yield from class_notes(spec.observations)
    yield from missing_notes(spec.columns, spec.observations)
    yield from slope_notes(spec.columns, spec.observations)
    yield from _on_rounding_noise(conjugate.base, spec.columns)
    if spec.merged:
        yield (
            f"Merged {counted(spec.merged, 'repeated row')} with another that has the same y and "
            "(nearly) the same columns. y has so few values that such a tie can be chance, but "
            "left alone it would suggest that sigma is 0. The merged rows count as one, with their "
            "total weight."
        )


def class_notes(observations: Observations) -> Iterator[str]:
    """Say that two classes were taken as numbers, and what models them as classes."""
    remedy = in_terms('fit with family="logit"', "fit with --family logit")
    linear = f"The model is linear, so its predictions are not probabilities; for those, {remedy}."
    if observations.classes:
        first, second = observations.classes
        yield (
            f"y is taken as 0 for {first!r} and 1 for {second!r}, so a positive effect favours "
            f"{second!r}. {linear}"
        )
    elif observations.is_binary:
        yield f"y has two values, which are taken as numbers. {linear}"


def column_notes(reduced: ReducedProblem, columns: Columns) -> Iterator[str]:
    """Name the columns of which the data say nothing. A full prior mixes them, and names none."""
    if reduced.basis.root is not None:
        return
    uninformed = (reduced.scale > 0) & ~reduced.active & ~reduced.basis.is_random
    for j, factor in columns.factors.items():
        if factor.is_random and not reduced.active[columns.span(j)].any():
            yield (
                f"The unshrunk columns explain every level of {columns.inputs[j]!r}, so the data "
                "say nothing of its effects or its variance."
            )
    for mask, consequence in (
        (reduced.pinned, "Constant, so fixed at 0 with no interval"),
        (uninformed, "Constant or explained by the unshrunk columns, so left at the prior"),
    ):
        if mask.any():
            yield f"{consequence}: {listing(columns.names[j] for j in np.flatnonzero(mask))}."


def _on_rounding_noise(reduced: ReducedProblem, columns: Columns) -> Iterator[str]:
    """Name the columns that may be 0 but for rounding, though they may just have small units."""
    if reduced.basis.precision is not None or not reduced.scale.any():
        return
    standardised = np.flatnonzero(np.where(reduced.basis.is_random, 0.0, reduced.scale))
    if not len(standardised):
        return
    sizes = np.hypot(1 / reduced.scale[standardised], reduced.origin[standardised])
    limit = min(_ROUNDING_NOISE, _ROUNDING_NOISE * np.quantile(sizes, 0.75))
    tiny = standardised[sizes < limit]
    if len(tiny):
        yield (
            "These columns are so small that they may be only rounding noise, which standardising "
            f"would magnify: {listing(columns.names[j] for j in tiny)}. If so, drop them."
        )


def missing_notes(columns: Columns, rows: Observations) -> Iterator[str]:
    """Count what was left out of the data, and what was filled in."""
    if columns.annotation:
        yield from columns.annotation.notes
    if rows.incomplete:
        reason = "without y" if columns.missing == "mean" else "with a missing value"
        yield f"Left out {counted(rows.incomplete, 'row')} {reason}."
    if rows.filled:
        share = rows.filled / (rows.used * columns.count)
        yield (
            f"Filled in {counted(rows.filled, 'missing value')} ({100 * share:.2g}% of X) with the "
            "columns' means. The intervals do not allow for the error in those values."
        )
    if columns.learned_from not in (None, rows.used):
        kept = ["fill values"] if columns.missing == "mean" else []
        kept += ["choice of columns"] if columns.annotation and columns.annotation.notes else []
        if kept:
            yield (
                f"The update kept the {' and '.join(kept)} of the first fit, which had "
                f"{columns.learned_from:,} rows. A new fit to all of the rows may differ a little."
            )


def slope_notes(columns: Columns, observations: Observations) -> Iterator[str]:
    """Name the kept columns whose numbers may be labels. With two values, that changes nothing."""
    # A column that has random slopes is meant as a slope.
    random = {j for j, factor in columns.factors.items() if factor.is_random}
    terms = [term for j, term in columns.interactions.items() if j in random]
    slopes = {name for term in terms for name in term.numbers}
    coded = [
        f"{columns.inputs[j]!r} ({len(values)} values, {values[0]} to {values[-1]})"
        for j, values in observations.repeated_values.items()
        if len(values) > 2 and columns.inputs[j] not in slopes
    ]
    if coded:
        remedy = in_terms("make the column categorical", "give the column to --factor")
        yield (
            f"A kept column of a few whole numbers is fitted as a slope: {listing(coded, show=str)}"
            f". If the numbers only name groups, such as batches, {remedy}."
        )
