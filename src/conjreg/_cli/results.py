"""Results as CSV, JSON and figures, and the files that they go to."""

import csv
import io
import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from .._base import (
    is_model,
    printable,
    repeats,
    replacing,
    require,
    require_replaceable_by_model,
    require_writable,
)
from .._readers import STANDARD_INPUT

STATUS = {"pass": 0, "fail": 3, "inconclusive": 4}

Writer = Callable[[Path], object]


def check_outputs(options: Namespace) -> None:
    """Refuse, before any work, an output that could not be written or would destroy an input."""
    given = vars(options)
    outputs = [given[name] for name in ("out", "plot", "save") if given.get(name)]
    read = [
        given.get(name) for name in ("file", "samples", "model", "groups", "beta", "likelihood")
    ]
    read += given["draws"] if options.command == "check" else given.get("models", [])
    if STANDARD_INPUT in read and sys.stdin is None:
        raise ValueError("Standard input is closed. Pipe the data in, or give a file's name for -.")
    inputs = [Path("/dev/stdin") if p == STANDARD_INPUT else p for p in read if isinstance(p, Path)]
    for path in outputs:
        in_place = options.command == "update" and path is options.save
        require_writable(path, [p for p in inputs if not (in_place and p is options.model)])
        if path == given.get("save"):
            require_replaceable_by_model(path)
        elif is_model(path):
            raise ValueError(f"{path} is a saved model, and would be lost. Choose another name.")
    if repeated := repeats(str(path.resolve()) for path in outputs):
        raise ValueError(f"Two outputs would go to {repeated[0]}. Give each its own name.")
    if given.get("plot"):
        require("plot", "--plot")


def deliver(
    options: Namespace,
    render: Callable[[str], str],
    draw: Callable[[], Any] | None,
    overview: Callable[[], str] | None,
    save: Writer | None = None,
) -> None:
    """Write the files that were asked for, then print a table or else the overview."""
    render = cache(render)
    text = render(options.form) if options.form else overview and overview()
    outputs = [(options.out, table_writer(render))]
    outputs += [(options.plot, figure_writer(draw))] if draw else []
    write([*outputs, (getattr(options, "save", None), save)] if save else outputs)
    if text and text.endswith("\n"):
        print_table(text)
    elif text:
        print(text)


def write(outputs: Iterable[tuple[Path | None, Writer]], private: bool = False) -> None:
    """If any of the files cannot be made, none is."""
    with ExitStack() as stack:
        for path, writer in outputs:
            if path is not None:
                writer(stack.enter_context(replacing(path, private)))


def figure_writer(draw: Callable[[], Any]) -> Writer:
    """`draw` returns the figure. Its text stays text in PDF and SVG, as journals ask."""

    def writer(path: Path) -> None:
        import matplotlib

        matplotlib.use("agg")
        from matplotlib import pyplot

        image = io.BytesIO()  # matplotlib's PDF writer hides a full disk behind an error of its own
        with matplotlib.rc_context({"pdf.fonttype": 42, "svg.fonttype": "none"}):
            figure = draw()
            figure.savefig(image, format=path.suffix[1:].lower(), dpi=200)
        pyplot.close(figure)
        path.write_bytes(image.getvalue())

    return writer


def table_writer(render: Callable[[str], str]) -> Writer:
    """`render` gives the text of the form "csv" or "json"."""
    return lambda path: path.write_text(render(path.suffix[1:].lower()), encoding="utf-8")


def print_table(text: str) -> None:
    if sys.stdout.isatty():
        text = "".join(printable(line) + "\n" for line in text.splitlines())
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a file's encoding must not follow the locale
    sys.stdout.write(text)


def as_json(record: dict[str, Any]) -> str:
    return json.dumps(record, allow_nan=False) + "\n"


def as_csv(table: pd.DataFrame) -> str:
    """Text is quoted, and a mark goes before any that a spreadsheet would take for a formula."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
        return value

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(cell, [table.index.name, *table.columns]))
    columns = table.astype(object).where(table.notna(), None).to_numpy().T.tolist()
    for j, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            columns[j] = list(map(cell, columns[j]))
    writer.writerows(zip(map(cell, table.index.tolist()), *columns, strict=True))
    return text.getvalue()
