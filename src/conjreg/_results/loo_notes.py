"""What leave-one-out treated specially, and what it held fixed, in plain words."""

from collections.abc import Iterable, Iterator

import numpy as np

from .._base import listing
from .._inference.loo import GroupsLeftOut, RowsLeftOut, lone_scales_note
from .._inputs import Data, Integrated, ResolvedPrior
from .loo_result import row_name

_MOST_NAMED = 10  # of the rows that alone determine a coefficient


def row_notes(data: Data, rows: RowsLeftOut | GroupsLeftOut) -> Iterator[str]:
    """Say which rows were treated specially."""
    labels = list(data.row_labels) if rows.alone or rows.refused or rows.far_out else []
    unit = unit_of(data)

    def name(row: int) -> str:
        return row_name(data.row_labels, labels[row])

    def names_of_units(positions: Iterable[int]) -> str:
        if groups := data.groups:
            return listing(groups.labels[group] for group in positions)
        return listing(map(name, positions), show=str)

    if rows.alone:
        described = (f"{name(row)} ({coefficient})" for row, coefficient in rows.alone.items())
        pairs = listing(described, _MOST_NAMED, str)
        subject = "A row whose group" if data.groups else "A row that"
        yield (
            f"{subject} alone determines an unshrunk coefficient cannot be predicted from the "
            f"others, and is left out of the totals: {pairs}."
        )
    if rows.refused:
        names = names_of_units(rows.refused)
        reason = next(iter(rows.refused.values()))
        yield (
            f"A {unit} is left out of the totals if the model cannot be fitted without it: "
            f"{names}. {reason}"
        )
    if rows.together:
        yield (
            f"{len(rows.together):,} rows repeat another in X and in y. Each is left out together "
            "with its repeats, which would otherwise give its y away."
        )
    if rows.far_out:
        yield (
            f"Far from the other rows in most columns: {names_of_units(rows.far_out)}. When such a "
            f"{unit} is left out, every column is standardised again. Check its units, and whether "
            "it is an outlier."
        )
    if rows.to_first_order:
        yield (
            f"When a {unit} is left out, the ratios between the scales are updated by one step "
            "from their mode, or by a refit if they move far. The result is close to that of "
            "refits, but not the same."
        )


def held_fixed_notes(
    prior: ResolvedPrior, data: Data, rows: RowsLeftOut | GroupsLeftOut
) -> Iterator[str]:
    """Say what was not learned again without each row or group, if anything."""
    unit = unit_of(data)
    refitted = f"The rest is refitted as each {unit} is left out."
    if rows.rescaled:
        lone = np.sort(np.concatenate(list(rows.rescaled.values())))
        yield (
            f"{lone_scales_note(lone, data.columns, unit)} Their scales are learned again when "
            f"that {unit} is left out. The other columns are standardised once, with all rows."
        )
    elif prior.from_design:
        yield f"Zellner's prior is built once, from all rows. {refitted}"
    elif prior.standardises or prior.capped or prior.tau == Integrated(None):
        held = "The prior on tau is set once, from all rows."
        if prior.capped:
            held = "The prior is built once, from all rows of X."
        elif prior.standardises:
            held = "The columns are standardised once, with all rows."
        if rows.far_out:
            held = f"For the other {unit}s, {held[0].lower()}{held[1:]}"
        yield f"{held} {refitted}"


def unit_of(data: Data) -> str:
    """What is left out at a time."""
    return "group" if data.groups else "row"
