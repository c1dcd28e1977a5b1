"""The `conjreg` command's options and errors. Numerical libraries load only once it runs."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import conjreg

_VERDICTS = "The exit status is 0 for a pass, 3 for a failure and 4 if inconclusive."


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from . import _commands

        with warnings.catch_warnings():
            if options.command == "fit":
                warnings.filterwarnings("ignore", "The evidence is highest")  # printed as a note
            warnings.showwarning = lambda message, *_: print(f"conjreg: {message}", file=sys.stderr)
            status: int = getattr(_commands, options.command)(options)
        sys.stdout.flush()
    except (ValueError, MemoryError, ImportError) as error:
        print(f"conjreg: error: {str(error).strip() or 'out of memory'}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="conjreg", description="Bayesian linear regression with exact answers."
    )
    parser.add_argument("--version", action="version", version=f"conjreg {conjreg.__version__}")
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", dest="command", required=True
    )

    def command(name: str, about: str, epilog: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=about, description=about, epilog=epilog)

    demo = command("demo", "regress a liver fatty acid on 120 genes in 40 mice (built-in data)")
    fit = command("fit", "regress one column of a CSV file on the others")
    sample = command("sample", "sample a regression with PyMC, and check the draws", _VERDICTS)
    check = command("check", "test any sampler's draws against the exact posterior", _VERDICTS)
    for each in (fit, sample, check):
        _add_data(each)
        _add_prior(each)
    for each in (demo, fit):
        each.add_argument("--json", action="store_true", help="print every coefficient, as JSON")
    _add_sampling(sample)
    _add_checking(check)
    return parser


def _add_data(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("data").add_argument
    add("file", type=Path, metavar="FILE", help="CSV or CSV.gz, a row for each sample")
    add("--y", required=True, metavar="COLUMN", help="the response")
    for flag, purpose in (
        ("--keep", "columns not to shrink; text ones become factors"),
        ("--drop", "columns to leave out"),
    ):
        add(flag, nargs="+", action="extend", default=[], metavar="COLUMN", help=purpose)
    add("--id", metavar="COLUMN", help="the column of row labels")
    add("--weights", metavar="COLUMN", help="the rows' relative precisions")
    add("--no-intercept", dest="intercept", action="store_false", help="fit no intercept")


def _add_prior(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("prior").add_argument
    add(
        "--tau",
        type=_tau,
        help="fix the shrinkage scale at a number, or with 'mml' where the evidence is highest "
        "(default: integrate it out)",
    )
    add("--no-standardize", dest="standardize", action="store_false", help="shrink in raw units")
    add("--noise-variance", type=float, metavar="V", help="a prior guess at sigma squared")
    add("--noise-df", type=float, default=0, metavar="N", help="how many rows that guess is worth")
    add("--reference", action="store_true", help="shrink nothing: least squares, with t intervals")


def _add_sampling(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sampling").add_argument
    add(
        "--model",
        type=lambda name: name.lower().replace("-", "_"),
        choices=["hierarchical_tau", "normal_gamma"],
        help="normal_gamma needs --tau or --reference (default: the one that suits the prior)",
    )
    add("--literal", action="store_true", help="use the model's textbook form")
    add("--draws", type=int, default=1000, metavar="N", help="for each chain (default: 1000)")
    add("--chains", type=int, default=4, metavar="N", help="(default: 4)")
    add("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    add("--out", type=_path_ending(".nc"), metavar="FILE.nc", help="write the draws, as netCDF")


def _add_checking(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("checking").add_argument
    add("draws", type=Path, nargs="+", metavar="DRAWS", help="a netCDF file, or CmdStan CSV files")
    add(
        "--rename",
        type=_renaming,
        nargs="+",
        action="extend",
        default=[],
        metavar="OLD=NEW",
        help="read a variable of the draws as beta, intercept, phi, sigma or tau",
    )
    add("--alpha", type=float, default=0.01, help="the chance of a false alarm (default: 0.01)")
    figure = _path_ending(".png", ".pdf", ".svg")
    add("--plot", type=figure, metavar="FIGURE", help="write a plot, as PNG, PDF or SVG")
    add("--json", action="store_true", help="print every test, as JSON")


def _tau(text: str) -> float | Literal["mml"]:
    try:
        return "mml" if text.lower() == "mml" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a number or 'mml', not {text!r}") from None


def _renaming(text: str) -> tuple[str, str]:
    old, _, new = text.rpartition("=")
    if not (old and new):
        raise argparse.ArgumentTypeError(f"give OLD=NEW, as in alpha=intercept, not {text!r}")
    return old, new


def _path_ending(*suffixes: str) -> Callable[[str], Path]:
    def path(text: str) -> Path:
        if not text.lower().endswith(suffixes):
            raise argparse.ArgumentTypeError(f"the name must end in {' or '.join(suffixes)}")
        return Path(text)

    return path
