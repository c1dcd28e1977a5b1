"""What is printed of an exact posterior, and the same as fields for JSON."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inference import ConjugatePosterior, Marginals, log_factor_for_caps, variance_components
from .._inputs import SHRUNK
from .factor_posterior import FactorPosterior
from .hyperparameters import hyperparameter_table, log_bayes_factor
from .random_effects import variance_sections
from .report import (
    bayes_factor_line,
    coefficient_sections,
    hyperparameter_lines,
    json_rows,
    json_value,
    kept_lines,
    leading,
)
from .result import AnyFit
from .scan_result import Scan

if TYPE_CHECKING:
    import pandas as pd


def on_coefficients(
    post: AnyFit, conjugate: ConjugatePosterior, scan: Scan | None, level: float
) -> list[list[str]]:
    """The kept coefficients, and then the shrunk ones or a scan in their place.

    The levels of random terms are left to `random_effects`.
    """
    is_shown = ~conjugate.base.basis.is_random
    shrunk = post.shrunk
    if scan is None and (is_shown.all() or shrunk[is_shown].any()):
        return coefficient_sections(post.summary(level)[is_shown], shrunk[is_shown])

    # Summarising only the kept coefficients spares the work for all of the others.
    sections = []
    if len(kept := np.flatnonzero(~shrunk)):
        names = conjugate.spec.columns.names
        combinations = conjugate.reduced.coefficients().select(kept)
        marginals = Marginals(conjugate, combinations, "coefficient", [names[j] for j in kept])
        sections.append(kept_lines(marginals.summary(level)))
    return sections if scan is None else [*sections, scan._lines_for_a_fit]


def on_hyperparameters(
    conjugate: ConjugatePosterior, factors: FactorPosterior | None, level: float
) -> list[list[str]]:
    """σ and τ with the Bayes factors, and then any factors, variance components and scales."""
    prior = conjugate.spec.prior
    table = hyperparameter_table(conjugate, level)
    if prior.random_terms:  # The variance components say more than one τ could.
        table = table.drop(["signal_share", "tau"], errors="ignore")
    lines = hyperparameter_lines(table, level)
    if not math.isnan(log_factor := log_bayes_factor(conjugate)):
        lines.append(bayes_factor_line(log_factor))
    if prior.capped:
        lines.append(bayes_factor_line(log_factor_for_caps(conjugate), against="ridge's prior"))

    sections = [lines]
    if factors:
        sections.append(leading("Factors", "first", factors.coef.summary(level)))
    if prior.random_terms:
        sections += variance_sections(variance_components(conjugate, level))
    if (scales := _group_scales(conjugate, level)) is not None:
        largest_first = scales.sort_values("ratio", ascending=False, kind="stable")
        sections.append(leading("Scales", "largest", largest_first))
    return sections


def further_fields(
    conjugate: ConjugatePosterior, factors: FactorPosterior | None, level: float
) -> dict[str, Any]:
    """What an exact posterior adds to its table of hyperparameters."""
    prior = conjugate.spec.prior
    fields = {
        "df": conjugate.evidence.df,
        "log_evidence": json_value(conjugate.log_evidence),
        "log_bayes_factor": json_value(log_bayes_factor(conjugate)),
    }
    if prior.random_terms:
        fields["variance_components"] = json_rows(variance_components(conjugate, level))
    if (scales := _group_scales(conjugate, level)) is not None:
        fields["groups"] = json_rows(scales.rename_axis("name"))
    if prior.capped:
        fields["log_bayes_factor_against_ridge"] = log_factor_for_caps(conjugate)
    if factors:
        fields["factors"] = json_rows(factors.summary(level).rename_axis("name"))
    return fields


def _group_scales(conjugate: ConjugatePosterior, level: float) -> pd.DataFrame | None:
    """The table of scales, unless the variance components have said it all."""
    prior = conjugate.spec.prior
    has_groups = any(not term.is_random and term.name != SHRUNK for term in prior.terms)
    return None if prior.random_terms and not has_groups else conjugate.scales_table(level)
