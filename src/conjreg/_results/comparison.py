"""Models side by side: by their predictions of rows left out, and by their evidence."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import Reported, Section, in_terms, listing
from .._linalg import Array, Index, Mask
from .bayes_factors import bayes_factors
from .loo_result import Loo, total_and_error
from .outcomes import (
    ApproximatePosterior,
    BinaryLoo,
    BinaryPosterior,
    SurvivalLoo,
    SurvivalPosterior,
    outcome_bayes_factors,
    require_one_kind,
)
from .posterior import Posterior
from .report import note_lines, text_table

if TYPE_CHECKING:
    import pandas as pd

AnyLoo = Loo | BinaryLoo | SurvivalLoo
Model = AnyLoo | Posterior | BinaryPosterior | SurvivalPosterior


def compare(*models: Any, **named: Any) -> Comparison:
    """Rank models by their predictions of rows left out, and by their evidence.

    Results of `loo` get paired differences in elpd. Results of `loo` and of `fit` get Bayes
    factors where their evidences are comparable, and a note that says why where they are not.

    Parameters
    ----------
    *models : Loo, Posterior or dict
        Models to be named by their positions, or dicts of models by name.
    **named : Loo or Posterior
        Models to be named by their keywords.

    Returns
    -------
    Comparison
        Print it for the table and the notes.

    Raises
    ------
    ValueError
        If the models take y in different ways, as a number, a class or a censored time. Also
        if there are fewer than two models, if two have the same name, or if results of `loo` left
        out different groups of rows.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> prior = cr.Shrinkage(keep=["genotype", "diet"])
    >>> design = cr.loo(X[["genotype", "diet"]], y, prior)
    >>> cr.compare(design=design, genes=cr.loo(X, y, prior)).table.index.tolist()
    ['genes', 'design']
    """
    given: list[tuple[str, Any]] = []
    for place, model in enumerate(models, 1):
        if isinstance(model, Mapping):
            given.extend(model.items())
        else:
            given.append((f"model {place}", model))
    every: dict[str, Model] = {}
    for name, model in [*given, *named.items()]:
        if not isinstance(model, Model):
            raise ValueError(
                f"{name!r} is a {type(model).__name__}; give a result of loo or fit. For a "
                "selection, give its loo(), and for draws, SampledPosterior(draws).loo()."
            )
        if str(name) in every:
            raise ValueError(f"Two models are named {name!r}. Give each its own name.")
        every[str(name)] = model
    if len(every) < 2:
        raise ValueError("Give at least two results of loo or fit to compare.")
    return Comparison(every)


class Comparison(Reported):
    """The result of `compare`. Print it for the table and the notes.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each model, the best first among those comparable. `elpd`, `se` and `rmse` are
        those of `loo`. `elpd_diff` and `diff_se` are from paired differences with the first model,
        by row or by group. `log_bayes_factor` is against the model named in `against`, which has
        the highest `log_evidence` among those comparable. What cannot be said is NaN. Classes
        have `log_loss`, `brier` and `auc` in place of `rmse`, and survival has `concordance`.
    notes : list of str
        The reasons for those gaps.

    Examples
    --------
    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> result = cr.compare(all=cr.fit(X, y), none=cr.fit(X, y, cr.Shrinkage(tau=0)))
    >>> result.table["against"].tolist()
    ['all', 'all']
    """

    def __init__(self, models: Mapping[str, Model]) -> None:
        scored = {name: model for name, model in models.items() if isinstance(model, AnyLoo)}
        posteriors = {
            name: model.posterior if isinstance(model, AnyLoo) else model
            for name, model in models.items()
        }
        require_one_kind(posteriors)
        approximate = {
            name: post
            for name, post in posteriors.items()
            if isinstance(post, ApproximatePosterior)
        }
        exact = {name: post for name, post in posteriors.items() if isinstance(post, Posterior)}
        sampled = [name for name in models if name not in exact and name not in approximate]
        doubts = {name: each._doubts for name, each in {**approximate, **scored}.items()}
        self._doubtful = any(doubts.values())

        orders = _paired_orders(scored)
        _require_the_same_units(scored, orders)
        paired = {name: scored[name].pointwise[order] for name, order in orders.items()}
        groups = next((result._groups for result in scored.values()), None)
        unpaired = [name for name in scored if name not in paired]
        if approximate:
            evidences, evidence_notes = outcome_bayes_factors(approximate)
        else:
            evidences, evidence_notes = bayes_factors(exact, unpaired)
        self.notes = [*_pairing_notes(paired, unpaired), *evidence_notes]
        if groups:
            self.notes.insert(0, f"Each of the {groups} was left out in turn.")
        if sampled:
            self.notes.append(
                f"No Bayes factor for {listing(sampled)}: selections and draws give no evidence."
            )
        self.notes += [f"For {name!r}: {doubt}" for name in doubts for doubt in doubts[name]]

        self.table = evidences
        if scored:
            unscored = [name for name in evidences.index if name not in scored]
            if unscored:
                remedy = in_terms("give the result of loo, not of fit", "give its rows with --data")
                self.notes.append(f"No elpd for {listing(unscored)}: {remedy}.")
            scores = _scores(scored, paired, unpaired)
            self.table = scores.reindex([*scores.index, *unscored]).join(evidences)
        self.table.index.name = "model"

    def _sections(self) -> list[Section]:
        table = self.table.filter(["elpd", "se", "elpd_diff", "diff_se", "log_bayes_factor"])
        ranked_by = "elpd_diff"
        if "elpd" not in table:
            table.insert(0, "log p(y)", self.table["log_evidence"])
            ranked_by = "log_bayes_factor"
        if table[ranked_by].isna().any():
            heading = "Models"
        else:
            heading = "Models, ranking in doubt" if self._doubtful else "Models, the best first"
        short = {"elpd_diff": "diff", "diff_se": "diff se", "log_bayes_factor": "log BF"}
        lines = text_table(heading, table.rename(columns=short))
        return [[*lines, *note_lines(self.notes)]]


def _paired_orders(scored: Mapping[str, AnyLoo]) -> dict[str, Index]:
    """For each model that has the first model's rows, where it has each of them."""
    import pandas as pd

    orders: dict[str, Index] = {}
    if not scored:
        return orders
    first = next(iter(scored.values()))
    first_labels = pd.Index(first._labels, tupleize_cols=False)
    for name, result in scored.items():
        labels = pd.Index(result._labels, tupleize_cols=False)
        # Labels come first, since two orders of the rows can have the same y, as classes do.
        tried = [np.arange(len(labels))]
        if labels.is_unique and len(labels) == len(first_labels):
            by_label = labels.get_indexer(first_labels)
            if np.array_equal(np.sort(by_label), tried[0]):
                tried.insert(0, by_label)
        for order in tried:
            if np.array_equal(result._observed[order], first._observed):
                orders[name] = order
                break
    return orders


def _require_the_same_units(scored: Mapping[str, AnyLoo], orders: Mapping[str, Index]) -> None:
    """Refuse results that left out different things, since those are tasks of unequal ease."""
    import pandas as pd

    def left_out(name: str) -> str:
        return f"{name!r} left out {scored[name]._groups or 'single rows'}"

    names = list(scored)
    for name in names[1:]:
        first, result = scored[names[0]], scored[name]
        if name in orders:  # Numbered as they first appear, the same groups have the same numbers.
            own, _ = pd.factorize(result._units[orders[name]])
            are_alike = np.array_equal(own, pd.factorize(first._units)[0])
        else:
            are_alike = (result._groups is None) == (first._groups is None)
        if not are_alike:
            raise ValueError(
                f"These results did not leave out the same rows together: {left_out(names[0])}, "
                f"and {left_out(name)}. Give loo the same by for each."
            )


def _predicted_by_all(paired: Mapping[str, Array]) -> Mask:
    return np.asarray(~np.isnan(list(paired.values())).any(axis=0))


def _pairing_notes(paired: Mapping[str, Array], unpaired: Sequence[str]) -> Iterator[str]:
    if not paired:
        return
    if unpaired:
        first = next(iter(paired))
        yield (
            f"No elpd difference for {listing(unpaired)}: the rows or y differ from those of "
            f"{first!r}."
        )
    shared = _predicted_by_all(paired)
    if not shared.all():
        yield (
            f"The differences are over the {shared.sum():,} of {len(shared):,} rows that "
            "every model can predict."
        )


def _scores(
    scored: Mapping[str, AnyLoo], paired: Mapping[str, Array], unpaired: Sequence[str]
) -> pd.DataFrame:
    """The table's leave-one-out columns, with the paired models first, from the best down."""
    import pandas as pd

    shared = _predicted_by_all(paired)
    ranking = sorted(paired, key=lambda name: -paired[name][shared].sum())
    best = paired[ranking[0]]
    units = next(iter(scored.values()))._units[shared]
    rows = {}
    for name in [*ranking, *unpaired]:
        result = scored[name]
        difference = error = math.nan
        if name in paired:
            with np.errstate(invalid="ignore"):  # both log densities may be −∞
                difference, error = total_and_error((paired[name] - best)[shared], units)
        rows[name] = {
            "elpd": result.elpd,
            "se": result.se,
            "elpd_diff": difference,
            "diff_se": error,
        } | ({"rmse": result.rmse} if isinstance(result, Loo) else result._headline)
    return pd.DataFrame(list(rows.values()), index=list(rows))
