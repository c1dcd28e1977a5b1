"""What to know about an approximate posterior, in plain words."""

from collections.abc import Iterator

import numpy as np

from ..._base import counted, in_terms, listing
from ..._inference.latent import LatentPosterior
from ..._inputs import Columns, Observations, Outcome
from ..._linalg import Mask
from ..data_notes import missing_notes, slope_notes
from ..notes import PLAUSIBLE_NATS

_FEW_EVENTS = 10  # with fewer, the prior matters, and the approximation is at its worst
_NEARLY_NO_NOISE = 0.9  # a signal share whose interval reaches this is bounded by the prior alone


def sampling_remedy(family: str) -> str:
    how = in_terms(f"conjreg.models.{family}", f"conjreg sample --family {family}")
    return f"sample the same model with {how}"


def doubts(latent: LatentPosterior) -> list[str]:
    """The notes that every use of the result should repeat."""
    check = latent.check
    if not check.is_doubtful:
        return []
    harm = (
        "Do not rely on the intervals, the probabilities or the evidence"
        if check.is_unreliable
        else "Intervals may be a tenth to a quarter too narrow, though predictions change little"
    )
    return [
        f"The approximation is poor here: its self-check is {check.discrepancy:.2g}. {harm}. The "
        "usual causes are repeated rows, and a few columns that almost determine y. Average any "
        f"replicates or, to be sure, {sampling_remedy(latent.family)}."
    ]


def coding_notes(columns: Columns, observations: Observations, pinned: Mask) -> Iterator[str]:
    """What was done about missing values and constant columns."""
    yield from missing_notes(columns, observations)
    if pinned.any():
        constant = listing(columns.names[j] for j in np.flatnonzero(pinned))
        yield f"Constant, so fixed at 0 with no interval: {constant}."


def notes(latent: LatentPosterior, outcome: Outcome) -> Iterator[str]:
    columns, observations = latent.spec.columns, latent.spec.observations
    yield from coding_notes(columns, observations, latent.design.pinned)
    yield from slope_notes(columns, observations)

    if observations.classes:
        counts = [observations.used - outcome.events, outcome.events]
        fewest, rarer = min(zip(counts, observations.classes, strict=True))
        scarce = f"{counted(fewest, 'row')} of {rarer!r}"
    else:
        fewest, scarce = outcome.events, counted(outcome.events, "event")
    if fewest < _FEW_EVENTS:
        yield (
            f"With only {scarce}, the result leans on the prior, and the approximation is less "
            f"accurate than its self-check shows. To be sure, {sampling_remedy(latent.family)}."
        )
    if latent.spec.prior.learns_tau and latent.design.total_variance:
        yield from _on_tau(latent)

    shrunk = int(np.count_nonzero(~latent.design.flat & ~latent.design.pinned))
    if shrunk > 2 * observations.used:
        scan = f": ask {in_terms('cr.scan', 'conjreg scan')}" if observations.classes else ""
        yield (
            "With far more columns than rows, single coefficients are mostly prior. An interval "
            f"that covers 0 does not show that a column is irrelevant{scan}."
        )


def _on_tau(latent: LatentPosterior) -> Iterator[str]:
    if latent.kept_only_log_evidence > latent.log_evidence - PLAUSIBLE_NATS:
        yield (
            "The data do not rule out tau = 0: the shrunk columns may explain nothing, and the "
            "lower end of tau's interval comes from the prior."
        )
    _, highest_share = latent.share.interval()
    if highest_share > _NEARLY_NO_NOISE:
        ends = "the upper end of tau's interval, and the outer ends of the coefficients', come"
        if latent.family == "survival":
            ends = "the upper end of tau's interval comes"
        yield f"The data do not rule out a fit without noise, so {ends} largely from the prior."
