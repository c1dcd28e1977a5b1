"""Saved models: a ZIP archive of one JSON description and some NumPy arrays.

The file holds the reduced problem, which is factorised again on loading. docs/saved-models.md
specifies it. Any change here needs a new version, and must go on reading the old ones.
"""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from . import __version__
from ._columns import Columns, Factor
from ._lazy import ColumnReader, Lazy
from ._learn import Model
from ._limits import SAVED_BYTES, TooLargeError, require_memory, size
from ._linalg import blocks
from ._many import Posteriors
from ._named_distributions import distribution_named, name_and_parameters
from ._output import replacing, require_writable
from ._penalty import Penalty
from ._posterior import Posterior
from ._priors import (
    ContinuousDistribution,
    Factors,
    NormalGamma,
    Prior,
    Reference,
    Shrinkage,
)
from ._reduction import Reduction, Reductions, Responses
from ._solve import solve
from ._sources import block_length
from ._training import Observations

_FORMAT, _VERSION = "conjreg model", 2
_DESCRIPTION = "conjreg.json"

# Shapes are in terms of p coefficients, k of them flat, and m reduced rows, r = m − k.
# For several responses, the fields of `Responses` have a further, leading axis of length t.
_REDUCTION = {
    "Z": "mp",
    "y": "r",
    "rss": "",
    "scale": "p",
    "active": "p",
    "total_variance": "",
    "flat_rows": "kp",
    "flat_inverse": "kk",
    "origin": "p",
    "baseline": "p",
    "level": "",
    "rounding": "p",
    "y_rounding": "",
}
_PENALTY = {"flat": "p", "precision": "p", "mean": "p", "rotation": "pp"}
_MASKS = ("active", "flat")

Arrays = Mapping[str, NDArray[Any]]


def save(post: Posterior | Posteriors, path: str | PathLike[str]) -> None:
    path = Path(path).expanduser()
    require_writable(path)
    if isinstance(post, Posteriors):
        reduction, learned, responses = post._reductions.first, post._learned, post.responses
        stacked = post._reductions.responses._asdict()
    else:
        reduction, learned, responses = post._solution.base, [post._solution.learned], None
        stacked = {}
    description = {
        "format": _FORMAT,
        "version": _VERSION,
        "written_by": f"conjreg {__version__}",
        "prior": _describe(post.prior),
        "observations": post._model.observations._asdict(),
        "responses": responses,
        "ratios": [None if each is None else each.tolist() for each in learned],
        **describe_columns(post._columns),
    }
    arrays = {name: getattr(reduction, name) for name in _REDUCTION} | stacked
    arrays |= {f"penalty_{name}": getattr(reduction.penalty, name) for name in _PENALTY}
    if isinstance(post.prior, NormalGamma):
        arrays |= {"prior_precision": post.prior.precision, "prior_mean": post.prior.mean}

    if (needed := 8 * reduction.Z.size) > SAVED_BYTES:
        raise TooLargeError(
            f"This model would take {size(needed)}, past the limit of {size(SAVED_BYTES)} for a "
            "saved one. Save its summary() instead, which has the coefficients."
        )
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(description, allow_nan=False))
        for name, values in arrays.items():
            if values is not None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    _write(member, values)


def _write(file: IO[bytes], values: Any) -> None:
    if not isinstance(values, Lazy):
        return np.save(file, values, allow_pickle=False)
    header = {"descr": np.dtype(float).str, "fortran_order": True, "shape": values.shape}
    np.lib.format.write_array_header_1_0(file, header)
    reader = ColumnReader(values)
    for columns in blocks(values.shape[1], block_length(len(values))):
        file.write(reader[columns].tobytes("F"))


def load(path: str | PathLike[str]) -> Any:
    """What `save` or `conjreg fit --save` wrote: a `Posterior`, or the `Posteriors` of several.

    No code in the file is run.

    Raises
    ------
    ValueError : if the file is damaged, is not a saved model, or needs a newer conjreg.
    """
    path = Path(path).expanduser()
    foreign = f"{path} is not a conjreg model. Give a file written by --save or Posterior.save."
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if _DESCRIPTION in names:
                needed = sum(member.file_size for member in archive.infolist())
                require_memory(needed, f"Loading {path}", "Use a machine with more memory.")
            description = json.loads(archive.read(_DESCRIPTION)) if _DESCRIPTION in names else {}
            if description.get("format") != _FORMAT:
                problem = foreign
            elif (version := description["version"]) > _VERSION:
                problem = (
                    f"{path} has format version {version}, and conjreg {__version__} reads only "
                    f"up to version {_VERSION}. Upgrade conjreg."
                )
            else:
                return _posterior(description, _arrays(archive))
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from error
    except TooLargeError:
        raise
    except _DAMAGE as error:
        with path.open("rb") as file:
            ours = _DESCRIPTION.encode() in file.read(200)
        damaged = f"{path} is truncated or damaged ({error}). Copy it again, or fit and save again."
        raise ValueError(damaged if ours else foreign) from error
    raise ValueError(problem)


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError),
)


def describe_columns(columns: Columns) -> dict[str, Any]:
    return {
        "intercept": columns.intercept,
        "column_count": columns.count,
        "columns": columns.labels,
        "factors": [
            {"column": j, **vars(f), "levels": list(map(_plain, f.levels))}
            for j, f in columns.factors.items()
        ],
    }


def described_columns(description: Mapping[str, Any]) -> Columns:
    factors = {
        each["column"]: Factor(
            tuple(each["levels"]), each["has_reference"], each.get("ordered", True)
        )
        for each in description["factors"]
    }
    count, intercept = description["column_count"], description["intercept"]
    return Columns(count, intercept, description["columns"], factors)


def _plain(level: object) -> object:
    """A level that JSON cannot hold is saved as its text, by which new rows still match it."""
    plain = level.item() if isinstance(level, np.generic) else level
    exact = isinstance(plain, str | int) or (isinstance(plain, float) and np.isfinite(plain))
    return plain if exact and str(plain) == str(level) else str(level)


def _describe(prior: Prior) -> dict[str, Any]:
    if isinstance(prior, Reference):
        return {"kind": "Reference"}
    noise = {
        name: np.asarray(getattr(prior, name)).item() for name in ("noise_df", "noise_variance")
    }
    if isinstance(prior, NormalGamma):
        return {"kind": "NormalGamma", **noise}
    tau: object = prior.tau
    if isinstance(tau, ContinuousDistribution):
        name, arguments, keywords = name_and_parameters(tau)
        tau = {"name": name, "arguments": arguments, "keywords": keywords}
    scaled = {"tau": tau, "keep": prior.keep, "standardize": bool(prior.standardize), **noise}
    if isinstance(prior, Shrinkage):
        return {"kind": "Shrinkage", "groups": prior.groups, **scaled}
    scaled["tau"] = "inf" if tau == math.inf else tau
    return {"kind": "Factors", "k": prior.k, "per_factor": bool(prior.per_factor), **scaled}


def _prior(description: Mapping[str, Any], arrays: Arrays) -> Prior:
    fields = dict(description)
    kind = {each.__name__: each for each in (Reference, NormalGamma, Shrinkage, Factors)}
    build = kind[fields.pop("kind")]
    if build is NormalGamma:
        fields |= {"precision": arrays["prior_precision"], "mean": arrays["prior_mean"]}
    if isinstance(fields.get("tau"), dict):
        fields["tau"] = distribution_named(**fields["tau"])
    elif fields.get("tau") == "inf":
        fields["tau"] = math.inf
    prior: Prior = build(**fields)
    return prior


def _arrays(archive: zipfile.ZipFile) -> Arrays:
    arrays = {}
    for name in archive.namelist():
        with archive.open(name) as member:  # which holds its name to the one in the directory
            if name != _DESCRIPTION:
                values = np.lib.format.read_array(member, allow_pickle=False)
                arrays[name.removesuffix(".npy")] = values
                member.read()  # the checksum is tested only at the end
    return arrays


def _is_finite(values: NDArray[Any]) -> bool:
    return bool(np.isfinite([values.min(initial=0), values.max(initial=0)]).all())


def _posterior(description: Mapping[str, Any], arrays: Arrays) -> Posterior | Posteriors:
    columns = described_columns(description)
    k, m = int(np.count_nonzero(arrays["penalty_flat"])), len(arrays["Z"])
    names = description.get("responses")  # version 1 has neither these nor ratios
    learned = [
        None if each is None else np.array(each, dtype=np.float64)
        for each in description.get("ratios", [None])
    ]
    sizes = {"p": columns.width, "k": k, "m": m, "r": m - k, "t": len(learned)}
    if (columns.labels is not None and len(columns.labels) != columns.count) or len(
        names or [0]
    ) != len(learned):
        raise ValueError("the names do not match the columns")

    def fields(shapes: Mapping[str, str], prefix: str = "") -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, shape in shapes.items():
            values, dtype = arrays[prefix + name], np.bool_ if name in _MASKS else np.float64
            if values.shape != tuple(map(sizes.get, shape)) or not _is_finite(values):
                raise ValueError(f"{prefix}{name} has the wrong shape or values")
            found[name] = (
                values.astype(dtype, casting="equiv", copy=False) if shape else float(values)
            )
        return found

    present = {name: _PENALTY[name] for name in _PENALTY if f"penalty_{name}" in arrays}
    parts = fields(present, "penalty_")
    penalty = Penalty(precision=parts.pop("precision", None), **parts)
    prior = _prior(description["prior"], arrays)
    model = Model(prior, columns, Observations(**description["observations"]))
    if names is None:
        return Posterior(
            solve(model, Reduction(penalty, **fields(_REDUCTION)), ratios=learned[0]), model
        )
    responses = Responses(**fields({name: "t" + _REDUCTION[name] for name in Responses._fields}))
    shared = fields(
        {name: _REDUCTION[name] for name in _REDUCTION if name not in Responses._fields}
    )
    first = Reduction(penalty, **shared, **responses.fields(0))
    return Posteriors(Reductions(first, responses), model, names, learned=learned)
