"""Results as CSV, JSON and figures, and the files that they go to."""

import csv
import io
import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from .._base import (
    is_model,
    log,
    printable,
    repeats,
    replacing,
    require,
    require_replaceable_by_model,
    require_writable,
)
from .._inputs import Observations
from .._readers import STANDARD_INPUT
from .terms import covariance_files

VERDICT_STATUS = {"pass": 0, "fail": 3, "inconclusive": 4}

Writer = Callable[[Path], object]

# These settings keep a figure's text as text in PDF and SVG, as journals ask.
_EDITABLE_TEXT: Any = {"pdf.fonttype": 42, "svg.fonttype": "none"}
_DOTS_PER_INCH = 200
_ROWS_AT_ONCE = 50_000  # A million markers' cells, as Python's objects, would take half a gigabyte.
_INPUT_OPTIONS = ("file", "samples", "model", "groups", "beta", "likelihood", "leave_out", "sets")
_FORMULA_STARTS = ("=", "+", "-", "@")  # A spreadsheet runs a cell that starts with one of these.


def check_outputs(options: Namespace) -> None:
    """Refuse, before any work, an output that could not be written or would destroy an input."""
    inputs = _input_files(options)
    outputs = [path for path in (options.out, options.sets_out, options.plot, options.save) if path]
    for path in outputs:
        if options.command == "update" and path is options.save:
            # An update may replace its own model, but not the same file given in another role.
            require_writable(path, [each for each in inputs if each is not options.model])
        else:
            require_writable(path, inputs)
        if path == options.save:
            require_replaceable_by_model(path)
        elif is_model(path):
            raise ValueError(f"{path} is a saved model, and would be lost. Choose another name.")
    repeated = repeats(str(path.resolve()) for path in outputs)
    if repeated:
        raise ValueError(f"Two outputs would go to {repeated[0]}. Give each its own name.")
    if options.plot:
        require("plot", "--plot")


def _input_files(options: Namespace) -> list[Path]:
    """List the files that the command will read, with any that standard input comes from."""
    given = vars(options)
    values = [given.get(name) for name in _INPUT_OPTIONS]
    values += covariance_files(given.get("random", ()))
    if options.command == "check":
        values += options.draws
    elif options.command == "compare":
        values += options.models
    paths = [value for value in values if isinstance(value, Path)]
    if STANDARD_INPUT in paths and sys.stdin is None:
        raise ValueError("Standard input is closed. Pipe the data in, or give a file's name for -.")
    return [Path("/dev/stdin") if path == STANDARD_INPUT else path for path in paths]


def deliver(
    options: Namespace,
    *,
    table: Callable[[], pd.DataFrame],
    record: Callable[[], dict[str, Any]],
    overview: Callable[[], str] | None = None,
    figure: Callable[[], Any] | None = None,
    save: Writer | None = None,
    further: Mapping[Path, Writer] | None = None,
    notes: Callable[[], Iterable[str]] = tuple,
) -> None:
    """Write the files that the options ask for, and then print the result.

    Each form of the result is a function, so that only those which are wanted are computed:
    `table` is for CSV, `record` for JSON, `figure` for --plot and `save` for --save. The `overview`
    is printed unless --csv or --json is given. A command that has none prints CSV in its place,
    unless the table goes to a file. Any `further` files are written together with the others.
    The `notes` go to standard error under --csv, since only the other forms have room for them.
    """

    @cache
    def text_as(form: str) -> str:
        return as_csv(table()) if form == "csv" else as_json(record())

    writers = dict(further or {})
    if options.out:
        form = form_of(options.out)
        writers[options.out] = lambda path: path.write_text(text_as(form), encoding="utf-8")
    if options.plot and figure:
        writers[options.plot] = figure_writer(figure)
    if options.save and save:
        writers[options.save] = save

    # The text comes first and is printed last, so that any failure leaves no files and no output.
    if overview and not options.form:
        text = overview()
        write_files(writers)
        print(text)
    elif options.form or not options.out:
        text = text_as(options.form or "csv")
        write_files(writers)
        print_table(text)
    else:
        write_files(writers)
    if options.form == "csv":
        for note in notes():
            log.info(printable(note))


def naming_class(table: pd.DataFrame, observations: Observations) -> pd.DataFrame:
    """The table with a column that names the class which is modelled, if y has two levels."""
    classes = observations.classes
    return table.assign(modelled_class=classes[1]) if classes else table


def form_of(path: Path) -> str:
    """The form of a table's file, which its ending gives."""
    return "json" if path.name.lower().endswith(".json") else "csv"


def require_absent(paths: Iterable[Path]) -> None:
    """Refuse to replace the files in a folder, whose names the user did not choose."""
    for path in paths:
        if path.exists():
            raise ValueError(f"{path} exists already. Choose another folder.")


def make_folder(folder: Path) -> None:
    with suppress(OSError):  # If the folder cannot be made, writing there says what is wrong.
        folder.mkdir(parents=True)


def write_files(writers: Mapping[Path, Writer], private: bool = False) -> None:
    """Write all of the files or, if any of them cannot be made, none."""
    with ExitStack() as stack:
        for path, writer in writers.items():
            writer(stack.enter_context(replacing(path, private)))


def figure_writer(draw: Callable[[], Any]) -> Writer:
    """Return a writer of the figure that `draw` returns, in the format of the path's ending."""

    def writer(path: Path) -> None:
        import matplotlib

        matplotlib.use("agg")
        from matplotlib import pyplot

        # The image is made in memory, since matplotlib's PDF writer hides a full disk behind an
        # error of its own.
        image = io.BytesIO()
        with matplotlib.rc_context(_EDITABLE_TEXT):
            figure = draw()
            figure.savefig(image, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH)
        pyplot.close(figure)
        path.write_bytes(image.getvalue())

    return writer


def print_table(text: str) -> None:
    """Print CSV or JSON: made harmless for a terminal, and as UTF-8 for a file or a pipe."""
    if sys.stdout.isatty():
        text = "".join(printable(line) + "\n" for line in text.splitlines())
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(text)


def as_json(record: dict[str, Any]) -> str:
    return json.dumps(record, allow_nan=False) + "\n"


def as_csv(table: pd.DataFrame) -> str:
    """Return the table with its index as CSV, in which all text is quoted."""
    parts = [_lines([map(_not_a_formula, [table.index.name, *table.columns])])]
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = table.iloc[start : start + _ROWS_AT_ONCE]
        labels = map(_not_a_formula, rows.index.tolist())
        parts.append(_lines(zip(labels, *(_cells(each) for _, each in rows.items()), strict=True)))
    return "".join(parts)


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _cells(column: "pd.Series[Any]") -> list[object]:
    """A column's values as Python's own, with None for a missing one."""
    if column.hasnans:
        cells = column.astype(object).where(column.notna(), None).tolist()
    else:
        cells = column.tolist()
    return cells if column.dtype.kind in "biuf" else list(map(_not_a_formula, cells))


def _not_a_formula(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
