"""The figure of a check: draws against exact densities, and the differences between CDFs."""

import math
import textwrap
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import NDArray
from scipy import stats

from .._base import shortened
from .._distributions import Distribution
from .._inputs import column_keys, locate
from .._linalg import Array
from .._results import Posterior
from .dependence import Dependence
from .draws import Draws
from .judgement import Verdict
from .marginal_pivots import MarginalRanks, is_given_tau, pivots_of
from .pivots import Pivots, Standardised, normal_scores
from .tests import FAR_TAILS

_MOST_COEFFICIENTS = 12
_WORST_COEFFICIENTS = 2  # how many are shown if none is named
_PANEL_WIDTH, _HEIGHT = 2.7, 5.6  # inches
_NARROWEST = 5.4  # inches, for the title and the legend
_TITLE_WIDTH = 24  # letters
_LEVELS = np.linspace(0, 1, 201)
# A uniform sample's ECDF stays this many standard errors from the line about 99% of the time.
_BAND = 3.6
_RIGHT, _WRONG = "#3b75af", "#c44e52"


class _Panel(NamedTuple):
    """One column of the figure: the draws of a quantity, and its exact distribution."""

    quantity: str
    axis_label: str
    values: Array
    ppf: Callable[[Array], Array]
    pdf: Callable[[Array], Array]


def plot_check(
    table: pd.DataFrame,
    verdict: Verdict,
    draws: Draws,
    post: Posterior,
    names: Iterable[str | int] | str | int | None,
) -> NDArray[Any]:
    """Draw the figure for a check's table of tests, and return its two rows of axes."""
    failed = table.index[table["failed"]].to_frame(index=False)
    failures = failed.groupby("quantity")["statistic"].agg(list).to_dict()
    given_tau = is_given_tau(draws, post._conjugate)
    standardised = pivots_of(draws, post._conjugate, post.names)
    with np.errstate(all="ignore"):
        panels = [*_coefficients(table, draws, post, names), *_scalars(draws, post)]
        if given_tau:
            panels = _as_tested(panels, failures, standardised)
        panels += _worst_joint(table, standardised, given_tau)
    width = max(_PANEL_WIDTH * len(panels), _NARROWEST)
    figure, axes = plt.subplots(
        2, len(panels), figsize=(width, _HEIGHT), layout="constrained", squeeze=False
    )
    dependence = draws.dependence()
    for panel, (above, below) in zip(panels, axes.T, strict=True):
        difference, band = _ecdf_difference(panel, dependence)
        colour = _WRONG if panel.quantity in failures else _RIGHT
        if panel.quantity in failures:
            text = textwrap.fill(f"fails: {', '.join(failures[panel.quantity])}", _TITLE_WIDTH)
            below.set_title(text, fontsize="small", color=colour)
        _densities(above, panel, dependence.weight, colour)
        below.fill_between(_LEVELS, -band, band, color="0.88", label="range of chance (about 99%)")
        below.plot(_LEVELS, difference, color=colour, linewidth=1.2)
        below.set(xlabel="exact CDF", xlim=(0, 1))
    axes[0, 0].set_ylabel("density")
    axes[1, 0].set_ylabel("CDF of draws − exact CDF")
    keys = [*axes[0, 0].get_legend_handles_labels()[0], *axes[1, 0].get_legend_handles_labels()[0]]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.suptitle(f"Check against the exact posterior: {verdict}")
    return np.asarray(axes)


def _worst_first(table: pd.DataFrame) -> list[str]:
    """List the quantities: those that failed first, and then by the size of their z."""
    ordered = table.assign(size=table["z"].abs())
    ordered = ordered.sort_values(["failed", "size"], ascending=False)
    return list(ordered.index.unique("quantity"))


def _coefficients(
    table: pd.DataFrame,
    draws: Draws,
    post: Posterior,
    names: Iterable[str | int] | str | int | None,
) -> Iterator[_Panel]:
    """Yield a panel for each coefficient named or, if none is, for the worst ones."""
    labels = [f"beta[{name}]" for name in post.names]
    if names is None:
        where = {label: j for j, label in enumerate(labels)}
        worst_first = [where[label] for label in _worst_first(table) if label in where]
        positions = worst_first[:_WORST_COEFFICIENTS]
    else:
        positions = locate(column_keys(names, "names"), post.names, "names")
    if len(positions) > _MOST_COEFFICIENTS or post._conjugate.fixed[positions].any():
        raise ValueError(
            f"names may have at most {_MOST_COEFFICIENTS} coefficients, and none that the prior "
            "fixes, such as that of a constant column."
        )
    for j in positions:
        exact = post.contrast({post.names[j]: 1})
        yield _Panel(labels[j], "", draws.beta[..., j].ravel(), exact.ppf, exact.pdf)


def _scalars(draws: Draws, post: Posterior) -> Iterator[_Panel]:
    """Yield panels for φ and τ, on the log scale."""

    def on_log_scale(name: str, values: Array, exact: Distribution) -> _Panel:
        return _Panel(
            quantity=name,
            axis_label=f"log10 {name}",
            values=np.log10(values.ravel()),
            ppf=lambda q: np.log10(exact.ppf(q)),
            pdf=lambda x: exact.pdf(10**x) * 10**x * math.log(10),
        )

    return (on_log_scale(name, v, getattr(post, name)) for name, v in draws.scalars().items())


def _as_tested(
    panels: list[_Panel], failures: dict[Any, list[str]], standardised: Standardised | MarginalRanks
) -> list[_Panel]:
    """A quantity that failed given τ is drawn given τ, since its marginal may well be right."""
    conditional = {
        panel.quantity
        for panel in panels
        if panel.quantity != "tau" and set(failures.get(panel.quantity, ())) - set(FAR_TAILS)
    }
    if not conditional:
        return panels
    scores = _scores(chain([standardised.phi()], standardised.coefficients()), conditional)
    return [
        _normal(panel.quantity, "normal score, given tau", scores[panel.quantity])
        if panel.quantity in conditional
        else panel
        for panel in panels
    ]


def _worst_joint(
    table: pd.DataFrame, standardised: Standardised | MarginalRanks, given_tau: bool
) -> Iterator[_Panel]:
    """Yield panels for the worst direction or sum over directions, and any worst failed pair."""
    joint = table[table["family"] != "coefficient"].drop(["phi", "tau"], level=0, errors="ignore")
    paired = joint.index.get_level_values("statistic") == "correlation"
    single = _worst_first(joint[~paired])[:1]
    pair = _worst_first(joint[paired & joint["failed"]])[:1]
    members = pair[0].split(" with ") if pair else []
    pivots = chain(
        [standardised.phi()],
        standardised.tau(),
        standardised.summaries(),
        standardised.directions(),
    )
    scores = _scores(pivots, {*single, *members})
    for name in single:
        given = "phi and tau" if given_tau else "phi"
        is_marginal = isinstance(standardised, MarginalRanks) and name.startswith("principal")
        axis = "normal score" if is_marginal else f"normal score, given {given}"
        yield _normal(name, axis, scores[name])
    for name in pair:
        # The sum of independent scores is normal too, and a correlation changes its spread.
        total = (scores[members[0]] + scores[members[1]]) / math.sqrt(2)
        yield _normal(name, "sum of normal scores / √2", total)


def _scores(pivots: Iterable[Pivots], wanted: set[str]) -> dict[str, Array]:
    """Collect the normal scores of the pivots that are `wanted`, by name."""
    return {
        name: normal_scores(rank)
        for some in pivots
        for name, rank in zip(some.names, some.rank, strict=True)
        if name in wanted
    }


def _normal(quantity: str, axis: str, scores: Array) -> _Panel:
    return _Panel(quantity, axis, scores, stats.norm.ppf, stats.norm.pdf)


def _densities(axes: Axes, panel: _Panel, weight: Array, colour: str) -> None:
    """Draw the histogram of the draws under the exact density, over a range that shows both."""
    low, high = panel.ppf(np.array([0.002, 0.998]))
    first, last = np.quantile(panel.values, [0.01, 0.99], weights=weight, method="inverted_cdf")
    edges = np.linspace(min(low, first), max(high, last), 41)
    density = np.histogram(panel.values, edges, weights=weight)[0] / len(weight) / np.diff(edges)
    axes.stairs(density, edges, fill=True, color=colour, alpha=0.55, label="draws")
    x = np.union1d(np.linspace(edges[0], edges[-1], 100), np.linspace(low, high, 100))
    axes.plot(x, panel.pdf(x), color="black", linewidth=1.2, label="exact")
    title = textwrap.fill(shortened(panel.quantity, 4 * _TITLE_WIDTH), _TITLE_WIDTH)
    axes.set_title(title, fontsize="medium", parse_math=False)
    axes.set(xlabel=panel.axis_label, yticks=[])
    axes.locator_params(axis="x", nbins=3)
    axes.ticklabel_format(axis="x", scilimits=(-3, 4))


def _ecdf_difference(panel: _Panel, dependence: Dependence) -> tuple[Array, Array]:
    """Compute the draws' CDF less the exact one at `_LEVELS`, and the range of chance there."""
    cells = np.searchsorted(panel.ppf(_LEVELS[1:-1]), panel.values)
    in_cells = np.bincount(cells, dependence.weight, minlength=len(_LEVELS) - 1)
    ecdf = np.cumulative_sum(in_cells, include_initial=True)
    ranks = cells / (len(_LEVELS) - 2) - 0.5
    ess = dependence.means(np.array([ranks, np.abs(ranks)])).ess.min()
    return ecdf / len(cells) - _LEVELS, _BAND * np.sqrt(_LEVELS * (1 - _LEVELS) / ess)
