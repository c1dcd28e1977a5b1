"""Adding the caller's further rows to the posterior of one response."""

from typing import Any

from .._inference import ConjugatePosterior, updated
from .._inputs import Codes, as_annotated, coded_as, more_data, named_values


def updated_one(
    old: ConjugatePosterior, X: Any, y: Any, weights: Any, missing: str | None, na: Codes
) -> ConjugatePosterior:
    """It raises `NoRowsError` if none of the rows can be used."""
    spec, observations = old.spec, old.spec.observations
    codes = observations.codes.plus(na)
    X = as_annotated(X, spec.columns)
    y = coded_as(named_values(X, y, "y_more"), observations.classes)
    prior = spec.prior.given
    data = more_data(
        X, y, weights, spec.columns, several=False, na=codes, prior=prior, missing=missing
    )
    fitted, given = observations.response, data.observations.response
    if fitted and given and fitted != given:
        raise ValueError(
            f"The fit is of {fitted!r}, but y_more is named {given!r}. Give the same response, or "
            "rename it."
        )
    return updated(old, data)
