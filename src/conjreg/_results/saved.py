"""Writing a model in the format of `saved_format`, with a warning if the file can reveal rows."""

import json
import math
import zipfile
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from .._base import (
    MODEL_DESCRIPTION,
    SAVED_BYTES,
    TooLargeError,
    __version__,
    in_terms,
    listing,
    log,
    replacing,
    require_replaceable_by_model,
    size,
)
from .._inputs import (
    Specification,
    arrays_of_prior,
    describe_columns,
    describe_observations,
    describe_prior,
)
from .._linalg import ImplicitZ, ZMatrix, blocks
from .._linalg.sources import block_length
from .._reduction import SAME_SUM, ReducedProblem, canonical, carriers
from .saved_format import (
    BASIS,
    FOR_EACH_RESPONSE,
    FORMAT,
    REDUCTION,
    VERSION,
    SavedModel,
    SavedPatterns,
    pattern_folder,
)


class Contents(NamedTuple):
    description: dict[str, Any]
    arrays: dict[str, Any]
    revealed: list[str]  # what they can tell of single rows


def write_model(model: SavedModel | SavedPatterns, path: str | PathLike[str]) -> None:
    """Write the file whole or not at all, turned to axes that hide the order of the rows."""
    models = model.models if isinstance(model, SavedPatterns) else [model]
    require_savable(np.dtype(float).itemsize * sum(each.problems.first.Z.size for each in models))
    contents = _of_patterns(model) if isinstance(model, SavedPatterns) else _of_model(model)
    write_contents(contents, path)


def write_contents(contents: Contents, path: str | PathLike[str]) -> None:
    """Write the file. If it can reveal anything of single rows, say what, and make it private."""
    path = Path(path).expanduser()
    require_replaceable_by_model(path)
    description, arrays, revealed = contents
    heading = {"format": FORMAT, "version": VERSION, "written_by": f"conjreg {__version__}"}

    with (
        replacing(path, private=bool(revealed)) as temporary,
        zipfile.ZipFile(temporary, "w") as archive,
    ):
        archive.writestr(
            zipfile.ZipInfo(MODEL_DESCRIPTION), json.dumps(heading | description, allow_nan=False)
        )
        for name, values in arrays.items():
            if values is not None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    _write_array(member, values)
    if revealed:
        log.warning(
            f"The saved model can reveal {'; and '.join(revealed)}. Only its owner can read the "
            "file. Share it as you would the data."
        )


def require_savable(needed: int) -> None:
    if needed > SAVED_BYTES:
        instead = in_terms("Save its summary() instead", "Use --out instead")
        raise TooLargeError(
            f"This model would take {size(needed)}, past the limit of {size(SAVED_BYTES)} for a "
            f"saved one. {instead}, which has the coefficients."
        )


def described(spec: Specification) -> dict[str, Any]:
    return {
        "prior": describe_prior(spec.prior.given),
        "observations": describe_observations(spec.observations),
        **describe_columns(spec.columns),
    }


def _of_patterns(saved: SavedPatterns) -> Contents:
    """The contents of each pattern's model, whose arrays go in a folder of their own."""
    parts = [_of_model(model) for model in saved.models]
    description = described(saved.spec) | {
        "responses": saved.responses,
        "patterns": [part.description for part in parts],
    }
    arrays = {
        f"{pattern_folder(i)}{name}": values
        for i, part in enumerate(parts)
        for name, values in part.arrays.items()
    }
    # Each pattern has the cross-products of its own rows, and two of those can be subtracted.
    differences = "the predictors of any row that some responses have and others lack"
    revealed = dict.fromkeys([differences, *(each for part in parts for each in part.revealed)])
    return Contents(description, arrays, list(revealed))


def _of_model(model: SavedModel) -> Contents:
    spec, problems, responses = model.spec, model.problems, model.responses
    prior = spec.prior.given
    description = described(spec) | {
        "responses": responses,
        "ratios": [None if each is None else each.tolist() for each in model.learned],
        "merged": model.merged,
        "moderated": model.moderated,
        "pooled": bool(problems.first.basis.pooled),
    }
    if model.selected:
        description["selection"] = model.selected.described()

    revealed = _what_it_reveals(problems.first, spec)
    problems = canonical(problems, spec)
    reduced = problems.first
    arrays = {name: getattr(reduced, name) for name in REDUCTION}
    if responses is not None:
        arrays |= {name: getattr(problems.responses, name) for name in FOR_EACH_RESPONSE}
    arrays |= {key: getattr(reduced.basis, field) for key, (field, _) in BASIS.items()}
    for i, term in enumerate(reduced.basis.random):
        arrays |= {f"random_sds_{i}": term.sds, f"random_root_{i}": term.root}
    arrays |= arrays_of_prior(prior)
    if model.selected:
        arrays |= model.selected.arrays()
    return Contents(description, arrays, revealed)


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
    weights, reference_weights = carriers(reduced, spec)
    single = [columns.names[j] for j in np.flatnonzero(weights < one_row)]
    with_reference = [(j, each) for j, each in columns.factors.items() if each.has_reference]
    for (j, factor), weight in zip(with_reference, reference_weights, strict=True):
        if weight < one_row:
            single.append(f"{columns.inputs[j]}[{factor.levels[0]}]")
    # The cross-products do not show how many rows these levels have.
    uncounted = [
        columns.inputs[j]
        for j, factor in columns.factors.items()
        if j in columns.interactions or (factor.is_random and not factor.is_open)
    ]
    if uncounted:
        revealed.append(f"the rows of any level of {listing(uncounted)} that has only one or two")
    if single:
        revealed.append(f"all the values of any row that is alone in {listing(single)}")
    return revealed


def _write_array(file: IO[bytes], values: Any) -> None:
    """Write a .npy file. A Z that is not in memory goes out a block of columns at a time."""
    if not isinstance(values, ImplicitZ):
        array = values.whole() if isinstance(values, ZMatrix) else values
        np.save(file, array, allow_pickle=False)
        return
    header = {"descr": np.dtype(float).str, "fortran_order": True, "shape": values.shape}
    np.lib.format.write_array_header_1_0(file, header)
    reader = values.reader()
    for columns in blocks(values.shape[1], block_length(len(values))):
        file.write(reader(columns).tobytes("F"))
