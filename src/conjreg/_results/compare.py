"""Models side by side: by their predictions of rows left out, and by their evidence."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._base import in_terms, listing, paragraph
from .._inference import FlatFactors
from .._linalg import Array, product, sum_of_squares
from .._reduction import ReducedProblems
from .loo import Loo, total_and_error
from .posterior import Posterior
from .report import text_table

if TYPE_CHECKING:
    import pandas as pd

Compared = Loo | Posterior


def compare(*models: Compared | Mapping[str, Compared], **named: Compared) -> "Comparison":
    """Rank results of `loo` or `fit`, given by name (as keywords or in a dict) or by position.

    Results of `loo` get paired differences in elpd. Both kinds get Bayes factors where their
    evidences are comparable, and a note that says why where they are not.

    >>> import conjreg as cr
    >>> X, y = cr.data.nutrimouse()
    >>> prior = cr.Shrinkage(keep=["genotype", "diet"])
    >>> design = cr.loo(X[["genotype", "diet"]], y, prior)
    >>> compare(design=design, genes=cr.loo(X, y, prior)).table.index.tolist()
    ['genes', 'design']
    """
    given: list[tuple[str, Any]] = []
    for place, model in enumerate(models, 1):
        given += model.items() if isinstance(model, Mapping) else [(f"model {place}", model)]
    every: dict[str, Compared] = {}
    for name, model in [*given, *named.items()]:
        if not isinstance(model, Compared):
            raise ValueError(
                f"{name!r} is a {type(model).__name__}; give a result of loo or fit. For draws, "
                "give SampledPosterior(draws).loo()."
            )
        if str(name) in every:
            raise ValueError(f"Two models are named {name!r}. Give each its own name.")
        every[str(name)] = model
    if len(every) < 2:
        raise ValueError("Give at least two results of loo or fit to compare.")
    return Comparison(every)


class Comparison:
    """The result of `compare`. Print it for the table and the notes.

    Attributes
    ----------
    table : a row for each model, the best first among those comparable.
        `elpd`, `se` and `rmse` are those of `loo`;
        `elpd_diff` and `diff_se` are from row-by-row differences with the first model.
        `log_bayes_factor` is against the model named in `against`, which has the highest
        evidence among those comparable. What cannot be said is NaN.
    notes : the reasons for those gaps.
    """

    def __init__(self, models: Mapping[str, Compared]) -> None:
        self.notes: list[str] = []
        posteriors = {
            name: model.posterior if isinstance(model, Loo) else model
            for name, model in models.items()
        }
        scored = {name: model for name, model in models.items() if isinstance(model, Loo)}
        scores, apart = self._scores(scored) if scored else (None, [])
        exact = {name: post for name, post in posteriors.items() if isinstance(post, Posterior)}
        self.table = self._evidences(exact, apart)
        self._doubtful = any(result._doubts for result in scored.values())
        if sampled := [name for name in models if name not in exact]:
            self.notes.append(f"No Bayes factor for {listing(sampled)}: draws give no evidence.")
            for name in sampled:
                self.notes += [f"For {name!r}: {doubt}" for doubt in scored[name]._doubts]
        if scores is not None:
            if unscored := [name for name in self.table.index if name not in scored]:
                remedy = in_terms("give the result of loo, not of fit", "give its rows with --data")
                self.notes.append(f"No elpd for {listing(unscored)}: {remedy}.")
            self.table = scores.reindex([*scores.index, *unscored]).join(self.table)
        self.table.index.name = "model"

    def __repr__(self) -> str:
        short = {"elpd_diff": "diff", "diff_se": "diff se", "log_bayes_factor": "log BF"}
        table = self.table.drop(columns=["rmse", "log_evidence", "against"], errors="ignore")
        if "elpd" not in table:
            table.insert(0, "log p(y)", self.table["log_evidence"])
        ranked = table["elpd_diff" if "elpd" in table else "log_bayes_factor"].notna().all()
        heading = "Models, ranking in doubt" if self._doubtful else "Models, the best first"
        lines = text_table(heading if ranked else "Models", table.rename(columns=short))
        return "\n".join([*lines, *(paragraph("Note: ", note) for note in self.notes)])

    def _scores(self, scored: Mapping[str, Loo]) -> tuple["pd.DataFrame", list[str]]:
        """The table, and the models whose rows are not the first one's."""
        import pandas as pd

        first = next(iter(scored))
        aligned = {name: _aligned(result, scored[first]) for name, result in scored.items()}
        paired = {name: values for name, values in aligned.items() if values is not None}
        if apart := [name for name in scored if name not in paired]:
            self.notes.append(
                f"No elpd difference for {listing(apart)}: other rows or another y than {first!r}."
            )
        shared = np.isnan(list(paired.values())).sum(axis=0) == 0
        if not shared.all():
            self.notes.append(
                f"The differences are over the {shared.sum():,} of {len(shared):,} rows that "
                "every model can predict."
            )
        order = sorted(paired, key=lambda name: -paired[name][shared].sum())
        rows = {}
        for name in order + apart:
            result, difference = scored[name], (math.nan, math.nan)
            if name in paired:
                with np.errstate(invalid="ignore"):
                    difference = total_and_error((paired[name] - paired[order[0]])[shared])
            rows[name] = result.elpd, result.se, *difference, result.rmse
        names = ["elpd", "se", "elpd_diff", "diff_se", "rmse"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=names), apart

    def _evidences(self, posteriors: Mapping[str, Posterior], apart: list[str]) -> "pd.DataFrame":
        import pandas as pd

        evidence = {name: post.log_evidence for name, post in posteriors.items()}
        grounds = {name: _Ground.of(post, name in apart) for name, post in posteriors.items()}
        families: list[list[str]] = []  # of comparable models, the highest evidence first
        for name, post in posteriors.items():
            if flaw := _flaw(post):
                self.notes.append(f"No Bayes factor for {name!r}: {flaw}.")
                continue
            like = [each for each in families if not grounds[name].difference(grounds[each[0]])]
            if like:
                like[0].append(name)
            else:
                families.append([name])
        for family in families[1:]:
            reason = grounds[family[0]].difference(grounds[families[0][0]])
            self.notes.append(
                f"No Bayes factor between {listing(families[0])} and {listing(family)}: {reason}."
            )
        for family in families:
            family.sort(key=lambda name: -evidence[name])
        against = {name: family[0] for family in families if len(family) > 1 for name in family}
        table = pd.DataFrame({"log_evidence": evidence})
        table["log_bayes_factor"] = pd.Series(
            {n: evidence[n] - evidence[best] for n, best in against.items()}, dtype=float
        )
        table["against"] = pd.Series(against, dtype=object)
        order = [name for family in families for name in family]
        return table.loc[order + [name for name in posteriors if name not in order]]


class _Ground(NamedTuple):
    """What two evidences must share, in terms of the sums that a posterior keeps of its rows."""

    rows: int
    digests: Sequence[int]
    unpaired: bool  # whether leave-one-out shows that its rows are not the first model's
    y_squares: float
    flat_count: int
    flat_log_volume: float  # log |R|, which is what a density of 1 on the flat terms depends on
    y_beyond_flat: float
    proper_noise: bool
    merged: int

    @classmethod
    def of(cls, post: Posterior, unpaired: bool) -> "_Ground":
        conjugate = post._conjugate
        base, k = conjugate.base, conjugate.base.flat_count
        rows = ReducedProblems.of(base).rows(post._columns.intercept)
        y = rows.y[:, 0] + rows.H[:, 0] * rows.y_origin
        if (mean := base.basis.mean) is not None:
            y += product(rows.H, mean) + rows.H[:, 0] * (rows.origin * mean).sum()
        total, beyond = base.rss + sum_of_squares(y), base.rss + sum_of_squares(y[k:])
        volume = -float(np.log(np.abs(base.flat_inverse.diagonal())).sum())
        if isinstance(conjugate.tau, FlatFactors):
            form, rss = conjugate.evidence.form.spectrum, conjugate.evidence.scores.rss
            k, volume, beyond = k + form.rank, volume + np.log(form.eigenvalues).sum() / 2, rss
        return cls(
            post.rows,
            post._observations.digests,
            unpaired,
            total,
            k,
            volume,
            beyond,
            post._prior.noise.a > 0,
            conjugate.spec.merged,
        )

    def difference(self, other: "_Ground") -> str | None:
        def differ(a: float, b: float) -> bool:
            return not math.isclose(a, b, rel_tol=1e-8, abs_tol=1e-20 * self.y_squares)

        same_y = len({*self.digests, *other.digests}) < 2 and self.unpaired == other.unpaired
        if self.rows != other.rows or not same_y or differ(self.y_squares, other.y_squares):
            return "they were fitted to other rows, weights or responses"
        if self.merged != other.merged:
            return "they do not merge the same repeated rows"
        same_volume = math.isclose(self.flat_log_volume, other.flat_log_volume, abs_tol=1e-7)
        if (
            self.flat_count != other.flat_count
            or not same_volume
            or differ(self.y_beyond_flat, other.y_beyond_flat)
        ):
            return "their flat (unshrunk) terms differ, and a flat prior has an arbitrary height"
        if self.proper_noise != other.proper_noise:
            return "only one has a noise prior, and the default 1/phi has an arbitrary height"
        return None


def _flaw(post: Posterior) -> str | None:
    if maximised := post._prior.maximised_over:
        return f"its evidence was maximised over {' and '.join(maximised)}, which flatters it"
    return (
        None
        if math.isfinite(post.log_evidence)
        else "it fits y exactly, so its evidence is infinite"
    )


def _aligned(result: Loo, to: Loo) -> Array | None:
    """The log densities in the other's order, if the rows are the same."""
    import pandas as pd

    order: Any = slice(None)
    own, other = (pd.Index(each._labels, tupleize_cols=False) for each in (result, to))
    if (
        not np.array_equal(result._observed, to._observed)
        and own.is_unique
        and len(own) == len(other)
    ):
        order = own.get_indexer(other)
    return (
        result.pointwise[order] if np.array_equal(result._observed[order], to._observed) else None
    )
