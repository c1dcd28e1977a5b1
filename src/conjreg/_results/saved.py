"""Saved models: a ZIP archive of one JSON description and some NumPy arrays.

The file holds the reduced problem, which is factorised again on loading. docs/saved-models.md
specifies it. A reader ignores keys and arrays that it does not know, so optional ones can be added.
Any other change needs a new version, and must go on reading the old ones.
"""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._base import (
    MODEL_DESCRIPTION,
    SAVED_BYTES,
    TooLargeError,
    __version__,
    in_terms,
    listing,
    log,
    replacing,
    require_memory,
    require_replaceable_by_model,
    size,
)
from .._inputs import (
    Arrays,
    Specification,
    arrays_of_prior,
    describe_columns,
    describe_observations,
    describe_prior,
    described_columns,
    described_observations,
    described_prior,
    resolve,
)
from .._linalg import Array, ExplicitZ, ImplicitZ, ZMatrix, blocks
from .._linalg.sources import block_length
from .._reduction import (
    SAME_SUM,
    PriorBasis,
    ReducedProblem,
    ReducedProblems,
    Responses,
    canonical,
    carriers,
    shrunk_factors,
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
# Each key of the prior's basis, with the field of `PriorBasis` that it holds, and its shape.
_BASIS = {
    "penalty_flat": ("flat", "p"),
    "penalty_precision": ("precision", "p"),
    "penalty_mean": ("mean", "p"),
    "penalty_rotation": ("root", "pp"),
}
_MASKS = ("active", "penalty_flat")


class SavedModel(NamedTuple):
    """All that a file holds. The last two have an entry for each response."""

    spec: Specification
    problems: ReducedProblems
    responses: Sequence[str] | None  # None for a single posterior
    learned: Sequence[Array | None]
    merged: Sequence[int]


def write_model(model: SavedModel, path: str | PathLike[str]) -> None:
    path, spec, problems = Path(path).expanduser(), model.spec, model.problems
    responses, prior = model.responses, spec.prior.given
    require_replaceable_by_model(path)
    description = {
        "format": _FORMAT,
        "version": _VERSION,
        "written_by": f"conjreg {__version__}",
        "prior": describe_prior(prior),
        "observations": describe_observations(spec.observations),
        "responses": responses,
        "ratios": [None if each is None else each.tolist() for each in model.learned],
        "merged": model.merged,
        "pooled": bool(problems.first.basis.pooled),
        **describe_columns(spec.columns),
    }
    if (needed := 8 * problems.first.Z.size) > SAVED_BYTES:
        instead = in_terms("Save its summary() instead", "Use --out instead")
        raise TooLargeError(
            f"This model would take {size(needed)}, past the limit of {size(SAVED_BYTES)} for a "
            f"saved one. {instead}, which has the coefficients."
        )

    revealed = _what_it_reveals(problems.first, spec)
    problems = canonical(problems, spec)
    reduced = problems.first
    arrays = {name: getattr(reduced, name) for name in _REDUCTION}
    if responses is not None:
        arrays |= {name: getattr(problems.responses, name) for name in _FOR_EACH_RESPONSE}
    arrays |= {key: getattr(reduced.basis, field) for key, (field, _) in _BASIS.items()}
    arrays |= arrays_of_prior(prior)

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


def _what_it_reveals(reduced: ReducedProblem, spec: Specification) -> list[str]:
    """What even the means and cross-products of these data say about single rows."""
    columns, rows = spec.columns, spec.observations
    revealed = []
    if rows.used <= columns.width:
        revealed.append(
            "whether a given sample is in its training data, since it has no more rows than "
            "coefficients"
        )
    # With weights, a level that weighs no more than the heaviest row may be a single row.
    heaviest = (rows.weight_bound or math.inf) if rows.weighted else 1.0
    one_row = heaviest + SAME_SUM * rows.used * rows.mean_weight
    weights, of_references = carriers(reduced, spec)
    single = [columns.names[j] for j in np.flatnonzero(weights < one_row)]
    with_reference = [(j, each) for j, each in columns.factors.items() if each.has_reference]
    for (j, factor), weight in zip(with_reference, of_references, strict=True):
        if weight < one_row:
            single.append(f"{columns.inputs[j]}[{factor.levels[0]}]")
    if single:
        revealed.append(f"all the values of any row that is alone in {listing(single)}")
    return revealed


def _write(file: IO[bytes], values: Any) -> None:
    if not isinstance(values, ImplicitZ):
        array = values.whole() if isinstance(values, ZMatrix) else values
        return np.save(file, array, allow_pickle=False)
    header = {"descr": np.dtype(float).str, "fortran_order": True, "shape": values.shape}
    np.lib.format.write_array_header_1_0(file, header)
    reader = values.reader()
    for columns in blocks(values.shape[1], block_length(len(values))):
        file.write(reader(columns).tobytes("F"))


def read_model(path: str | PathLike[str]) -> SavedModel:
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
                return _model_from(description, _arrays(archive))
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


def _model_from(description: Mapping[str, Any], arrays: Arrays) -> SavedModel:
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

    def fields(shapes: Mapping[str, str]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, shape in shapes.items():
            values, dtype = arrays[name], np.bool_ if name in _MASKS else np.float64
            if values.shape != tuple(map(sizes.get, shape)) or not _is_finite(values):
                raise ValueError(f"{name} has the wrong shape or values")
            found[name] = (
                values.astype(dtype, casting="equiv", copy=False) if shape else float(values)
            )
        return found

    stored = fields({key: shape for key, (_, shape) in _BASIS.items() if key in arrays})
    basis_fields: dict[str, Any] = {"precision": None}
    basis_fields |= {_BASIS[key][0]: stored[key] for key in stored}
    basis = PriorBasis(**basis_fields)
    if description.get("pooled"):  # before version 3, each level was standardised alone
        basis = replace(basis, pooled=shrunk_factors(columns, basis.flat))
    prior = resolve(described_prior(description["prior"], arrays), columns)
    spec = Specification(prior, columns, described_observations(description["observations"]))
    merged = description.get("merged", [0] * len(learned))

    shared = fields({key: _REDUCTION[key] for key in _REDUCTION if key not in _FOR_EACH_RESPONSE})
    shared["Z"] = ExplicitZ(shared["Z"])
    if names is None:
        own = fields({key: _REDUCTION[key] for key in _FOR_EACH_RESPONSE})
        problems = ReducedProblems.of(ReducedProblem(basis, **shared, **own))
    else:
        responses = Responses(**fields({key: "t" + _REDUCTION[key] for key in _FOR_EACH_RESPONSE}))
        problems = ReducedProblems(
            ReducedProblem(basis, **shared, **responses.fields(0)), responses
        )
    return SavedModel(spec, problems, names, learned, merged)
