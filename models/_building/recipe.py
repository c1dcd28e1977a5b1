"""What a builder tells `sample` about its model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np
import pymc as pm

from conjreg._inputs import prior_text

from .._gibbs import Chain, Problem
from .design import Design

ChainMaker = Callable[[Problem, np.random.Generator], Chain]


@dataclass(frozen=True)
class Recipe:
    design: Design
    prior_text: str
    errors: str = "normal"  # or "student_t", or "custom"
    gibbs: ChainMaker | None = None
    one_scale: Callable[[Any], Any] | None = None  # the draws' τ, if γ ~ N(0, τ/φ) given it
    terms: frozenset[str] = frozenset()  # of the log density, as built

    def attached_to(self, model: pm.Model) -> pm.Model:
        model._conjreg_recipe = replace(self, terms=_terms(model))
        return model


def conjugate_recipe(design: Design) -> Recipe:
    one_scale = itemgetter("tau") if design.shares is None else None
    return Recipe(design, prior_text(design.prior), one_scale=one_scale)


def recipe_of(model: pm.Model) -> Recipe | None:
    """If terms have been added, what relies on conjugacy is left out."""
    recipe: Recipe | None = getattr(model, "_conjreg_recipe", None)
    if recipe is None or recipe.terms == _terms(model):
        return recipe
    return replace(
        recipe, gibbs=None, one_scale=None, prior_text=f"{recipe.prior_text}; with added terms"
    )


def _terms(model: pm.Model) -> frozenset[str]:
    return frozenset(term.name for term in model.basic_RVs + model.potentials)
