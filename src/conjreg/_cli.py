"""The `conjreg` command. Numerical libraries load only once a command runs."""

import argparse
import io
import json
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import conjreg

if TYPE_CHECKING:
    from ._posterior import Posterior


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The evidence is highest")  # printed as a note
            post = options.run(options)
        print(_as_json(post) if options.json else post, flush=True)
    except (ValueError, MemoryError) as error:
        print(f"conjreg: error: {str(error).strip() or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="conjreg", description="Bayesian linear regression with exact answers."
    )
    parser.add_argument("--version", action="version", version=f"conjreg {conjreg.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    about = "regress a liver fatty acid on 120 genes in 40 mice (built-in data)"
    demo = commands.add_parser("demo", help=about, description=about)
    demo.set_defaults(run=_demo)

    about = "regress one column of a CSV file on the others"
    fit = commands.add_parser("fit", help=about, description=about)
    fit.set_defaults(run=_fit)
    fit.add_argument("file", type=Path, metavar="FILE", help="CSV or CSV.gz, a row for each sample")
    fit.add_argument("--y", required=True, metavar="COLUMN", help="the response")
    for flag, purpose in (
        ("--keep", "columns not to shrink; text ones become factors"),
        ("--drop", "columns to leave out"),
    ):
        fit.add_argument(
            flag, nargs="+", action="extend", default=[], metavar="COLUMN", help=purpose
        )
    fit.add_argument("--id", metavar="COLUMN", help="the column of row labels")
    fit.add_argument(
        "--tau",
        type=_tau,
        help="fix the shrinkage scale at a number, or with 'mml' where the evidence is highest "
        "(default: integrate it out)",
    )
    for command in (demo, fit):
        command.add_argument("--json", action="store_true", help="print every coefficient, as JSON")
    return parser


def _tau(text: str) -> float | Literal["mml"]:
    try:
        return "mml" if text.lower() == "mml" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a number or 'mml', not {text!r}") from None


def _demo(_: argparse.Namespace) -> "Posterior":
    X, y = conjreg.data.nutrimouse()
    return conjreg.fit(X, y, conjreg.Shrinkage(keep=["genotype", "diet"]))


def _fit(options: argparse.Namespace) -> "Posterior":
    from ._files import find_columns, read_table

    table = read_table(options.file, options.y)
    names = table.columns.tolist()
    typed = {
        "--y": [options.y],
        "--id": [options.id] if options.id else [],
        "--keep": options.keep,
        "--drop": options.drop,
    }
    chosen = {flag: find_columns(words, names, flag) for flag, words in typed.items()}
    roles: dict[str, str] = {}
    for flag, columns in chosen.items():
        for name in columns:
            if roles.setdefault(name, flag) != flag:
                raise ValueError(f"{name!r} is given to both {roles[name]} and {flag}. Choose one.")
    if chosen["--id"]:
        table = table.set_index(chosen["--id"])
    (response,) = chosen["--y"]
    X = table.drop(columns=[response, *chosen["--drop"]])
    return conjreg.fit(X, table[response], conjreg.Shrinkage(options.tau, chosen["--keep"]))


def _as_json(post: "Posterior") -> str:
    from ._report import record

    return json.dumps(record(post), allow_nan=False)
