"""Leaving rows out under the capped prior, which is held as all of the rows built it.

Given κ, the held prior is ridge's on the principal coordinates, each with its own variance. So
`own_tau` serves at each κ, and the evidence without a member weighs its values of κ.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._base import require_values
from ..._inputs import Columns, Data
from ..._linalg import Array, Index
from ..._linalg.sources import Source
from ..._reduction import PriorBasis
from ..capped import CappedPosterior, given_cap
from ..posterior import ConjugatePosterior
from .downdate import Conditionals, HeldOut, coordinates
from .group_downdate import HeldGroups
from .own_tau import Mixed, OwnTau
from .predictive import LeftOutRows
from .refit import predicted, refitted

_NEGLIGIBLE_WEIGHT = 1e-12  # of a node, for every member
_ARRAYS_KEPT = 3  # each with a value for every node and row


class OwnCap:
    def __init__(self, posterior: CappedPosterior, data: Data) -> None:
        self._posterior, self._data = posterior, data

    def mixtures(self, held: HeldOut | HeldGroups, members: Index) -> Iterator[Mixed]:
        """Yield the members that `OwnTau` is sure of at every κ."""

        def at(kappas: Array) -> tuple[list[list[Mixed]], Array]:
            found, log_evidences = [], np.full((len(kappas), members.max() + 1), np.nan)
            for kappa, without in zip(kappas, log_evidences, strict=True):
                given = self._given(kappa)
                found.append(list(OwnTau(given).mixtures(replace(held, posterior=given), members)))
                for mixed in found[-1]:
                    without[mixed.members] = given.log_evidence - mixed.log_density
            # A member that is in doubt is given to ridge, where it asks for no finer rule.
            in_doubt = np.isnan(log_evidences).any(axis=0)
            log_evidences[:, in_doubt] = np.where(np.isinf(kappas), 0.0, -np.inf)[:, None]
            return found, log_evidences

        caps = self._posterior.model.integrated(at)
        # Members go together if, at every κ, they share their nodes of τ.
        places = np.full(caps.weight.shape, -1)
        for own, found in zip(places, caps.given, strict=True):
            for place, mixed in enumerate(found):
                own[mixed.members] = place
        sure = np.flatnonzero((places >= 0).all(axis=0))
        patterns, pattern_of = np.unique(places[:, sure], axis=1, return_inverse=True)
        for number, pattern in enumerate(patterns.T):
            alike = sure[pattern_of.ravel() == number]
            parts = [found[place] for found, place in zip(caps.given, pattern, strict=True)]
            log_density = self._posterior.log_evidence - caps.log_evidence[alike]
            yield Mixed(alike, log_density, *self._joined(parts, alike, caps.weight[:, alike]))

    def _joined(
        self, parts: Sequence[Mixed], members: Index, weight: Array
    ) -> tuple[Array, Conditionals]:
        """The nodes of every κ, end to end, for these members. They have these weights of κ."""
        weights, conditionals = [], []
        for mixed, of_kappa in zip(parts, weight, strict=True):
            own = mixed.take(np.isin(mixed.members, members))
            joint = of_kappa * own.weight
            matters = joint.max(axis=1) > _NEGLIGIBLE_WEIGHT
            weights.append(joint[matters])
            conditionals.append([values[matters] for values in own.at])
        joined = np.concatenate(weights)
        require_values(
            _ARRAYS_KEPT * len(joined) * len(self._data.y),
            "Leave-one-out under the capped prior",
            "Hold some rows out, and predict them.",
        )
        return joined, Conditionals.joined(conditionals)

    def refit(self, leaving: Index, scored: Index, twins: int) -> Iterator[LeftOutRows]:
        """The literal way: at each κ, fit ridge to the other rows' principal coordinates."""
        whole, rows = self._posterior, self._in_coordinates
        k = whole.reduced.flat_count
        flat = np.arange(rows.columns.count) < k
        prior = replace(whole.spec.prior, capped=False)
        spec = replace(whole.spec, prior=prior, columns=rows.columns)

        def at(kappas: Array) -> tuple[list[list[LeftOutRows]], Array]:
            found, log_evidences = [], []
            for kappa in kappas:
                given = replace(self._given(kappa), spec=spec)
                variances = given.evidence.form.spectrum.eigenvalues
                basis = PriorBasis(flat, np.append(np.ones(k), 1 / variances))
                others = refitted(given, rows, leaving, basis, twins)
                found.append(list(predicted(others, rows, scored)))
                log_evidences.append(others.log_evidence)
            return found, np.array(log_evidences)

        caps = whole.model.integrated(at)
        with np.errstate(divide="ignore"):
            log_weight = np.log(caps.weight)[:, None]
        for parts in zip(*caps.given, strict=True):
            log_density = np.logaddexp.reduce(log_weight + [part.log_density for part in parts])
            if len(leaving) == 1:
                # A wild outlier has most of its density at values of τ that the other rows rule
                # out, so the ratio of the evidences is the more accurate.
                log_density[:] = whole.log_evidence - whole.evidence.log_volume - caps.log_evidence
            weights = [share * part.weight for share, part in zip(caps.weight, parts, strict=True)]
            weight = np.concatenate(weights)
            matters = weight.max(axis=1) > _NEGLIGIBLE_WEIGHT
            yield LeftOutRows(
                rows=parts[0].rows,
                df=parts[0].df,
                log_density=log_density,
                weight=weight[matters],
                miss=np.concatenate([part.miss for part in parts])[matters],
                squared_scale=np.concatenate([part.squared_scale for part in parts])[matters],
            ).unweighted(self._data.weights)

    def _given(self, kappa: float) -> ConjugatePosterior:
        ridge, model = self._posterior.ridge, self._posterior.model
        return given_cap(ridge, model, kappa, model.tau_given(kappa))

    @cached_property
    def _in_coordinates(self) -> Data:
        """The weighted rows, with their flat and principal coordinates as X."""
        table = np.vstack([block for _, block in coordinates(self._posterior, self._data)])
        y, W = table[:, 0], table[:, 1:]
        columns = Columns(W.shape[1], intercept=False)
        return replace(self._data, X=Source(W), y=y, weights=None, mean=None, columns=columns)
