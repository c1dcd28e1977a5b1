"""`conjreg scan`: a test of each column, and of sets of them, against the shrunken background."""

from argparse import Namespace
from pathlib import Path

import conjreg

from .._base import log
from .._readers import STANDARD_INPUT, read_column_labels, read_sets
from .._results import json_rows
from .annotated_files import is_annotated
from .fit_arguments import read_for_fit, reader_for_fit
from .outputs import Writer, as_csv, as_json, deliver, form_of, naming_class


def scan(options: Namespace) -> int:
    arguments, choice, names = read_for_fit(options)
    leave_out = sets = None
    if options.leave_out:
        leave_out = _labels(options, choice.shrunk, names)
    if options.sets:
        sets = read_sets(options.sets, options.encoding, names)
    found = conjreg.scan(**arguments, leave_out=leave_out, sets=sets)

    further: dict[Path, Writer] = {}
    if options.sets_out:
        assert found.sets is not None  # --sets-out is refused without --sets
        is_csv = form_of(options.sets_out) == "csv"
        text = as_csv(found.sets) if is_csv else as_json({"sets": json_rows(found.sets)})
        further[options.sets_out] = lambda path: path.write_text(text, encoding="utf-8")
    deliver(
        options,
        table=lambda: naming_class(found._located_table, found._spec.observations),
        record=found._record,
        overview=lambda: str(found),
        figure=lambda: conjreg.plot.scan(found).figure,
        further=further,
        notes=lambda: found.notes,
    )
    if options.form == "csv" and options.sets and not options.sets_out:
        log.info("--csv prints the columns' table. For that of the sets, give --sets-out.")
    return 0


def _labels(options: Namespace, shrunk: list[str], names: list[str]) -> dict[str, str] | str:
    """Each shrunk column's label, from a file of its own or from an annotation of the matrix."""
    source: Path = options.leave_out
    if source == STANDARD_INPUT or (source.exists() and not source.is_dir()):
        return read_column_labels(source, options.encoding, shrunk, names)
    if is_annotated(options.file):
        return str(source)
    if not options.transpose:
        raise ValueError(
            f"--leave-out: there is no file {source}. Give a table with a row for each column of "
            "the data: its name and its label."
        )
    if options.file == STANDARD_INPUT or options.file.is_fifo():
        raise ValueError(
            f"--leave-out: there is no file {source}. A column of the matrix can give the labels "
            "only if the matrix can be read twice, so save it to a file."
        )
    return reader_for_fit(options).read_annotation(options.file, str(source), shrunk)
