"""The rows of a fit whose response is a class or a censored time: checked, and coded."""

import hashlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._base import in_terms, listing, option
from .annotated import named_values
from .arguments import as_annotated
from .classes import class_name, coded_as, require_both_classes, two_classes
from .data import Data
from .declared_codes import Codes
from .intake import arguments_of, training_data
from .later_rows import more_data
from .priors import Prior
from .specification import Specification
from .survival import is_structured, require_times_and_events, times_and_events

FAMILIES = ("normal", "logit", "probit", "survival")
# What other programs call these families, or their nearest kin.
_OTHER_NAMES = {
    "normal": ("gaussian", "linear"),
    "logit": ("binomial", "bernoulli", "binary", "logistic"),
    "survival": ("cox", "aft", "lognormal", "weibull"),
}


class Outcome(NamedTuple):
    """What a posterior keeps of such a response, beside its `Observations`."""

    family: str
    events: int  # the number of rows in the second class, or with an event
    checksum: str  # of the responses, in their order
    longest_time: float | None = None
    event_column: str | None = None
    event_level: str | None = None  # what stood for an event there, unless that was the number 1


def family_of(X: Any, y: Any, family: str | None) -> str:
    """The family as it was given, or else the default: "logit" if y has two levels."""
    if family is None:
        if is_structured(y):
            raise ValueError('This y has events and times. Give family="survival".')
        if isinstance(y, str | list | tuple):
            y = named_values(as_annotated(X), y, "y")
        _, classes = two_classes(y)
        return "logit" if classes else "normal"
    if not isinstance(family, str) or family not in FAMILIES:
        raise ValueError(
            f"{option('family')} takes {listing(FAMILIES)}; got {family!r}. {_instead_of(family)}"
        )
    return family


def _instead_of(unknown: object) -> str:
    for family, others in _OTHER_NAMES.items():
        if str(unknown).lower() in (family, *others):
            return f"The nearest is {family!r}."
    return "Counts and ordered classes can be sampled with conjreg.models.custom."


def outcome_data(
    X: Any,
    y: Any,
    weights: Any,
    prior: Prior,
    intercept: bool,
    *,
    family: str,
    by: Any = None,
    na: Codes = None,
    missing: str | None = None,
    event_level: str | None = None,
) -> tuple[Data, Outcome]:
    """The rows of a new fit. Their y is 0 and 1 or, for survival, has the times and the events."""
    if by is not None:
        raise ValueError(
            f"A {family} model does not support {in_terms('by=', '--loo-by')}. Fit it again "
            "without each group, and predict that group."
        )
    if family == "survival":
        X, y, weights, event_level = _survival_arguments(X, y, weights, event_level)
        data = training_data(X, y, weights, prior, intercept, several=True, na=na, missing=missing)
        require_times_and_events(data)
        is_named = hasattr(y, "columns")
        time_column, event_column = data.responses if is_named else ("time", "event")
        events = int(data.y[:, 1].sum())
        outcome = Outcome(
            family=family,
            events=events,
            checksum=_checksum(data.y),
            longest_time=float(data.y[:, 0].max()),
            event_column=event_column,
            event_level=event_level,
        )
        return replace(data, responses=()).noting(response=time_column), outcome

    X, y, weights = arguments_of(X, y, weights)
    if np.shape(y)[1:] not in [(), (1,)]:
        raise ValueError(
            f"The family {family!r} takes one response, but y has the shape {np.shape(y)}. Fit "
            "each in turn. A time and an event need the family 'survival'."
        )
    data = training_data(X, y, weights, prior, intercept, na=na, missing=missing)
    data = _with_classes(data, _holds_booleans(y), family)
    # Which class is called 1 makes no difference to the evidence.
    return data, Outcome(family, int(data.y.sum()), _checksum(data.y == data.y[0]))


def rows_of_fit(X: Any, y: Any, weights: Any, spec: Specification, outcome: Outcome) -> Data:
    """Rows that are said to be a fit's own, coded as that fit coded them."""
    X, observations = as_annotated(X, spec.columns), spec.observations
    is_survival = outcome.family == "survival"
    if is_survival:
        X, y, weights, _ = _survival_arguments(X, y, weights, outcome.event_level)
    else:
        X, y, weights = arguments_of(X, y, weights)
        y = coded_as(y, observations.classes, observations.codes.numbers)
    data = more_data(X, y, weights, spec.columns, several=is_survival, na=observations.codes)
    if is_survival:
        require_times_and_events(data)
    return replace(data, responses=())


def _survival_arguments(
    X: Any, y: Any, weights: Any, event_level: str | None
) -> tuple[Any, Any, Any, str | None]:
    if is_structured(y):
        event, time = y.dtype.names
        y, event_level = (y[time], y[event]), "True"
    if isinstance(y, tuple):  # A pair of series would otherwise be read as two rows.
        X, _, weights = arguments_of(X, None, weights)
        y = named_values(X, y, "y")
    else:
        X, y, weights = arguments_of(X, y, weights)
    y, event_level = times_and_events(y, X, event_level)
    return X, y, weights, event_level


def _with_classes(data: Data, holds_booleans: bool, family: str) -> Data:
    """Code a y of two numbers, too, as 0 and 1. Codes for missing values are gone by now."""
    observations = data.observations
    name, values = observations.response or "y", np.unique(data.y)
    if len(values) > 2:
        found = listing(map(class_name, values), show=str)
        normal = in_terms('family="normal"', "--family normal")
        raise ValueError(
            f"The family {family!r} needs a response with two values, but {name!r} has "
            f"{found}. Code it as two classes, or give {normal}."
        )
    if observations.classes:
        classes = [observations.classes[int(value)] for value in values]
    else:
        classes = [class_name(bool(value) if holds_booleans else value) for value in values]
    require_both_classes(name, classes)
    y = np.where(data.y == values[1], 1.0, 0.0)
    return replace(data, y=y).noting(classes=classes)


def _holds_booleans(y: Any) -> bool:
    cells = np.asarray(y)
    if cells.dtype == object:  # as booleans with gaps are
        return any(isinstance(cell, bool | np.bool_) for cell in cells.flat)
    return bool(cells.dtype == bool)


def _checksum(values: Any) -> str:
    """The values are rounded first, so that a trip through a text file makes no difference."""
    with np.errstate(over="ignore"):
        return hashlib.sha256(np.ascontiguousarray(values, dtype="<f4").tobytes()).hexdigest()
