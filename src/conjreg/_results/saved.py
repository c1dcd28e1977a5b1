"""Saved models: a ZIP archive of one JSON description and some NumPy arrays.

The file holds the reduced problem, which is factorised again on loading. docs/saved-models.md
specifies it. A reader ignores keys and arrays that it does not know, so optional ones can be added.
Any other change needs a new version, and must go on reading the old ones.
"""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .. import __version__
from .._base.limits import SAVED_BYTES, TooLargeError, require_memory, size
from .._base.output import MODEL_DESCRIPTION, replacing, require_replaceable_by_model
from .._base.wording import in_terms, listing, log
from .._inference.infer import solve
from .._inference.tau_rules import Model
from .._inputs.priors import NormalGamma
from .._linalg.products import blocks
from .._linalg.sources import block_length
from .._linalg.z import ColumnReader, Lazy
from .._reduction.basis import Penalty, shrunk_factors
from .._reduction.canonical import canonical
from .._reduction.problem import Reduction, Reductions, Responses
from .._reduction.rare import SAME_SUM, carriers
from .many import Posteriors
from .posterior import Posterior
from .saved_description import (
    Arrays,
    describe_columns,
    describe_observations,
    describe_prior,
    described_columns,
    described_observations,
    described_prior,
)

_FORMAT, _VERSION = "conjreg model", 3

# Shapes are in terms of p coefficients, k of them flat, and m reduced rows, r = m − k.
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
# With several responses, these have a further, leading axis of length t.
_FOR_EACH_RESPONSE = ("y", "rss", "baseline", "level", "y_rounding")
_PENALTY = {"flat": "p", "precision": "p", "mean": "p", "rotation": "pp"}
_MASKS = ("active", "flat")


def save(post: Posterior | Posteriors, path: str | PathLike[str]) -> None:
    path, model = Path(path).expanduser(), post._model
    require_replaceable_by_model(path)
    if isinstance(post, Posteriors):
        reductions, learned, responses = post._reductions, post._learned, post.responses
        merged = post._merged
    else:
        solution = post._solution
        reductions, learned, responses = Reductions.of(solution.base), [solution.learned], None
        merged = [model.merged]
    description = {
        "format": _FORMAT,
        "version": _VERSION,
        "written_by": f"conjreg {__version__}",
        "prior": describe_prior(model.prior),
        "observations": describe_observations(model.observations),
        "responses": responses,
        "ratios": [None if each is None else each.tolist() for each in learned],
        "merged": merged,
        "pooled": bool(reductions.first.penalty.pooled),
        **describe_columns(model.columns),
    }
    if (needed := 8 * reductions.first.Z.size) > SAVED_BYTES:
        instead = in_terms("Save its summary() instead", "Use --out instead")
        raise TooLargeError(
            f"This model would take {size(needed)}, past the limit of {size(SAVED_BYTES)} for a "
            f"saved one. {instead}, which has the coefficients."
        )

    revealed = _what_it_reveals(reductions.first, model)
    reductions = canonical(reductions, model)
    reduction = reductions.first
    arrays = {name: getattr(reduction, name) for name in _REDUCTION}
    if responses is not None:
        arrays |= {name: getattr(reductions.responses, name) for name in _FOR_EACH_RESPONSE}
    arrays |= {f"penalty_{name}": getattr(reduction.penalty, name) for name in _PENALTY}
    if isinstance(model.prior, NormalGamma):
        arrays |= {"prior_precision": model.prior.precision, "prior_mean": model.prior.mean}

    with (
        replacing(path, private=bool(revealed)) as temporary,
        zipfile.ZipFile(temporary, "w") as archive,
    ):
        archive.writestr(
            zipfile.ZipInfo(MODEL_DESCRIPTION), json.dumps(description, allow_nan=False)
        )
        for name, values in arrays.items():
            if values is not None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    _write(member, values)
    if revealed:
        log.warning(
            f"The saved model can reveal {'; and '.join(revealed)}. Only its owner can read the "
            "file. Share it as you would the data."
        )


def _what_it_reveals(reduction: Reduction, model: Model) -> list[str]:
    """What even the means and cross-products of these data say about single rows."""
    columns, rows = model.columns, model.observations
    revealed = []
    if rows.used <= columns.width:
        revealed.append(
            "whether a given sample is in its training data, since it has no more rows than "
            "coefficients"
        )
    # With weights, a level that weighs no more than the heaviest row may be a single row.
    heaviest = (rows.weight_bound or math.inf) if rows.weighted else 1.0
    one_row = heaviest + SAME_SUM * rows.used * rows.mean_weight
    weights, of_references = carriers(reduction, model)
    single = [columns.names[j] for j in np.flatnonzero(weights < one_row)]
    with_reference = [(j, each) for j, each in columns.factors.items() if each.has_reference]
    for (j, factor), weight in zip(with_reference, of_references, strict=True):
        if weight < one_row:
            single.append(f"{columns.inputs[j]}[{factor.levels[0]}]")
    if single:
        revealed.append(f"all the values of any row that is alone in {listing(single)}")
    return revealed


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
    writer = in_terms("Posterior.save", "--save")
    foreign = f"{path} is not a conjreg model. Give a file written by {writer}."
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if MODEL_DESCRIPTION in names:
                needed = sum(member.file_size for member in archive.infolist())
                require_memory(needed, f"Loading {path}", "Use a machine with more memory.")
            description = (
                json.loads(archive.read(MODEL_DESCRIPTION)) if MODEL_DESCRIPTION in names else {}
            )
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
            ours = MODEL_DESCRIPTION.encode() in file.read(200)
        damaged = f"{path} is truncated or damaged ({error}). Copy it again, or fit and save again."
        raise ValueError(damaged if ours else foreign) from error
    raise ValueError(problem)


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError),
)


def _arrays(archive: zipfile.ZipFile) -> Arrays:
    arrays = {}
    for name in archive.namelist():
        with archive.open(name) as member:  # which holds its name to the one in the directory
            if name != MODEL_DESCRIPTION:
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
        None if each is None else np.array(each, dtype=np.float64, ndmin=2)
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
    if description.get("pooled"):  # before version 3, each level was standardised alone
        penalty = replace(penalty, pooled=shrunk_factors(columns, penalty.flat))
    prior = described_prior(description["prior"], arrays)
    model = Model(prior, columns, described_observations(description["observations"]))
    merged = description.get("merged", [0] * len(learned))
    if names is None:
        model = replace(model, merged=merged[0])
        return Posterior(
            solve(model, Reduction(penalty, **fields(_REDUCTION)), ratios=learned[0]), model
        )
    responses = Responses(**fields({name: "t" + _REDUCTION[name] for name in _FOR_EACH_RESPONSE}))
    shared = fields(
        {name: _REDUCTION[name] for name in _REDUCTION if name not in _FOR_EACH_RESPONSE}
    )
    first = Reduction(penalty, **shared, **responses.fields(0))
    return Posteriors(Reductions(first, responses), model, names, learned=learned, merged=merged)
