"""A latent posterior as plain arrays, from which a saved model is rebuilt.

With J values of the scale S at each of N nodes of ρ, p coefficients of which k are kept, and a
side m that is p for tall data and n for wide data, the arrays are those of `_SHAPES`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from ..._inputs import Integrated, Specification
from ..._linalg import Array
from ..._linalg.sources import Source, source_of
from ..._reduction import LiabilityDesign
from ..tau_priors import tau_prior
from .calibration import Calibration
from .check import POINTS, SelfCheck
from .family import Binary
from .fitting import FAMILIES
from .node import Node
from .posterior import LatentPosterior
from .share import ShareGrid
from .systems import Covariance, TallCovariance, WideCovariance

# Each array's axes. A letter stands for the same length wherever it appears.
_SHAPES = {
    "centre": "p",
    "sds": "p",
    "scale": "p",
    "total_variance": "",
    "share": "N",
    "noise": "N",
    "weight": "NJ",
    "unit": "NJ",
    "coordinates": "NJc",
    "root": "Nt",  # each lower triangle, row by row
    "decay": "",
    "log_time_centre": "",
    "log_evidence": "",
    "kept_only_log_evidence": "",
    "edge": "",
    "discrepancy": "",
    "skewed": "s",
    "shapes": "sNx",
}
_OF_GRID = {"grid": "g", "grid_log_evidence": "g"}
_OF_CLASSES = {"anchor": "", "factors": "f", "factor_weight": "f"}
_OF_WIDE_DATA = {"A": "nk"}
_OF_DENSE_X = {"X": "nq"}
_OF_SPARSE_X = {"X_values": "e", "X_rows": "e", "X_starts": "p"}


def to_record(posterior: LatentPosterior) -> dict[str, Any]:
    design, nodes, check = posterior.design, posterior.nodes, posterior.check
    lower = np.tri(len(nodes[0].covariance.root), dtype=bool)
    u = np.array([node.u for node in nodes])
    record = {
        "centre": design.centre,
        "sds": design.sds,
        "scale": design.scale,
        "total_variance": design.total_variance,
        "share": special.expit(u),
        "noise": [node.noise for node in nodes],
        "weight": [node.weight for node in nodes],
        "unit": [node.unit for node in nodes],
        "coordinates": [node.coordinates for node in nodes],
        "root": [node.covariance.root[lower] for node in nodes],
        "decay": posterior.decay,
        "log_time_centre": posterior.centre,
        "log_evidence": posterior.log_evidence,
        "kept_only_log_evidence": posterior.kept_only_log_evidence,
        "edge": posterior.edge,
        "discrepancy": check.discrepancy,
        "skewed": check.skewed,
        "shapes": check.shapes,
    }
    if (grid := posterior.grid) is not None:
        record |= {"grid": grid.t, "grid_log_evidence": grid.log_evidences}
    if (learned := posterior.calibration) is not None:
        record |= {"anchor": learned.anchor, "factors": learned.factors}
        record["factor_weight"] = learned.weight
    if design.X is not None and isinstance(nodes[0].covariance, WideCovariance):
        record |= {"A": nodes[0].covariance.A, **_arrays_of(design.X)}
    return {name: np.asarray(values) for name, values in record.items()}


def _arrays_of(X: Source) -> dict[str, Any]:
    if X.is_sparse:
        return {"X_values": X.values.data, "X_rows": X.values.indices, "X_starts": X.values.indptr}
    pieces = X.reread(slice(0, X.shape[1]))  # which refuses an X that has changed since the fit
    return {"X": np.hstack([p.toarray() if hasattr(p, "toarray") else p for p in pieces])}


def from_record(arrays: Mapping[str, Any], spec: Specification, family: str) -> LatentPosterior:
    likelihood, rule = FAMILIES[family], spec.prior.tau
    is_binary = issubclass(likelihood, Binary)
    side = _checked_side(arrays, spec, is_binary)
    v = float(arrays["total_variance"])
    design = LiabilityDesign(
        flat=spec.prior.flat,
        centre=arrays["centre"],
        sds=arrays["sds"],
        scale=arrays["scale"],
        total_variance=v,
        X=_source_in(arrays, spec),
    )
    grid = calibration = None
    if v and isinstance(rule, Integrated):
        prior = tau_prior(rule.distribution, v)
        grid = ShareGrid(prior, v, arrays["grid"], arrays["grid_log_evidence"])
    if is_binary:
        anchor = float(arrays["anchor"])
        calibration = Calibration(anchor, arrays["factors"], arrays["factor_weight"])
    skewed = arrays["skewed"].astype(np.intp)
    if not np.isin(skewed, np.arange(len(design.kept_positions))).all():
        raise ValueError("the array 'skewed' names a coefficient that is not kept")
    corrected = design.kept_positions[skewed]
    return LatentPosterior(
        spec=spec,
        likelihood=likelihood,
        design=design,
        nodes=[_node(arrays, i, side) for i in range(len(arrays["share"]))],
        grid=grid,
        decay=float(arrays["decay"]),
        centre=float(arrays["log_time_centre"]),
        log_evidence=float(arrays["log_evidence"]),
        kept_only_log_evidence=float(arrays["kept_only_log_evidence"]),
        edge=float(arrays["edge"]),
        check=SelfCheck(float(arrays["discrepancy"]), skewed, corrected, arrays["shapes"]),
        calibration=calibration,
    )


def _checked_side(arrays: Mapping[str, Any], spec: Specification, is_binary: bool) -> int:
    """Refuse arrays that are missing, misshapen or not finite, and return the side m."""
    n, p, k = spec.observations.used, spec.columns.width, int(np.count_nonzero(spec.prior.flat))
    is_wide = "A" in arrays
    side = n if is_wide else p
    lengths = {"n": n, "p": p, "q": p - 1, "k": k, "x": len(POINTS)}
    lengths |= {"c": k + n if is_wide else p, "t": side * (side + 1) // 2}
    shapes = _SHAPES | (_OF_CLASSES if is_binary else {})
    if isinstance(spec.prior.tau, Integrated) and np.any(arrays.get("total_variance")):
        shapes |= _OF_GRID
    if is_wide:
        shapes |= _OF_WIDE_DATA | (_OF_DENSE_X if "X" in arrays else _OF_SPARSE_X)
    for name, axes in shapes.items():
        if name not in arrays:
            raise ValueError(f"the array {name!r} is missing")
        values = arrays[name]
        expected = tuple(map(lengths.setdefault, axes, values.shape))
        if values.ndim != len(axes) or values.shape != expected:
            raise ValueError(f"the array {name!r} has the wrong shape, {values.shape}")
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise ValueError(f"the array {name!r} has values that are not finite numbers")
    if not (arrays["weight"].size and (arrays["noise"] > 0).all() and (arrays["share"] >= 0).all()):
        raise ValueError("the arrays 'weight', 'share' and 'noise' describe no posterior")
    return side


def _source_in(arrays: Mapping[str, Any], spec: Specification) -> Source | None:
    if "A" not in arrays:
        return None
    if "X" in arrays:
        return source_of(arrays["X"])
    from scipy import sparse

    shape = spec.observations.used, spec.columns.width - 1
    X = sparse.csc_array((arrays["X_values"], arrays["X_rows"], arrays["X_starts"]), shape=shape)
    X.check_format(full_check=True)
    return source_of(X)


def _node(arrays: Mapping[str, Any], i: int, side: int) -> Node:
    root: Array = np.zeros((side, side), order="F")
    root[np.tri(side, dtype=bool)] = arrays["root"][i]
    share = float(arrays["share"][i])
    covariance: Covariance = TallCovariance(root)
    if "A" in arrays:
        covariance = WideCovariance(root, arrays["A"], share)
    with np.errstate(divide="ignore"):
        u = float(np.log(share / arrays["noise"][i]))
    return Node(u, arrays["weight"][i], arrays["unit"][i], arrays["coordinates"][i], covariance)
