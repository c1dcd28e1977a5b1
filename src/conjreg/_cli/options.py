"""The commands and their options. Nothing here imports a numerical library."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import conjreg

from . import values as _values
from .missing_codes import MissingCodes, with_codes_attached

_VERDICTS = "The exit status is 0 for a pass, 3 for a failure and 4 if inconclusive."
_COLUMNS = "COLUMN ... takes names, and patterns in quotes such as 'CYP*'."


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    main = parser()
    options, extra = main.parse_known_args(
        with_codes_attached(sys.argv[1:] if argv is None else argv)
    )
    if options.command == "loo" and options.file is None and extra and extra[0][:2] != "--":
        options.file = Path(extra.pop(0))  # argparse misses an optional FILE behind an option
    if extra:
        main.error(f"unrecognized arguments: {' '.join(extra)}")
    if options.command == "fit" and options.file is None:
        if len(options.y) < 2:
            codes = f" (--na has the codes {' '.join(options.na)})" if options.na else ""
            main.error(f"fit needs a FILE{codes}")
        options.file = Path(options.y.pop())  # as in `--y acid mice.csv`
    if any("," in code for code in getattr(options, "na", ())) and options.decimal != ",":
        main.error("--na: put spaces between the codes. For a decimal comma, give --decimal ,")
    return options


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(
        prog="conjreg", description="Bayesian linear regression with exact answers."
    )
    main.add_argument("--version", action="version", version=f"conjreg {conjreg.__version__}")
    commands = main.add_subparsers(
        title="commands", metavar="COMMAND", dest="command", required=True
    )

    def command(name: str, about: str, epilog: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=about, description=about, epilog=epilog)

    demo = command("demo", "regress a liver fatty acid on 120 genes in 40 mice (built-in data)")
    fit = command("fit", "regress one column of a table on the others", _COLUMNS)
    show = command("show", "print a saved model")
    predict = command("predict", "predict new samples from a saved model, with intervals")
    update = command("update", "add rows to a saved model")
    loo = command("loo", "predict each of a saved model's own rows from the others")
    compare = command("compare", "rank saved models, by leave-one-out and by Bayes factors")
    risk = command("risk", "a saved design's expected error for known coefficients, against tau")
    sample = command("sample", "sample a sparse, robust, custom or conjugate model", _VERDICTS)
    check = command("check", "test any sampler's draws against the exact posterior", _VERDICTS)
    for each in (update, risk):
        each.add_argument("model", type=Path, metavar="MODEL", help="a file from fit --save")
    either = "a file from fit --save, or the draws from sample --out"
    for each in (show, predict, loo):
        each.add_argument("model", type=Path, metavar="MODEL", help=either)
    compare.add_argument("models", type=Path, nargs="+", metavar="MODEL", help=either)
    for each in (show, predict, loo, compare, risk):
        each.add_argument("--y", dest="response", metavar="NAME", help="one of several responses")
    for each in (fit, loo):
        _add_files(each, nargs="?")
    _add_files(compare, "--data", dest="file")
    for each in (predict, update, sample, check):
        _add_files(each)
    for each in (update, loo, compare):
        each.add_argument("--weights", metavar="COLUMN", help="the rows' precisions, as for fit")
    for each in (fit, sample, check):
        _add_columns(each, several=each is fit)
        _add_prior(each, components=each is fit)
    for each in (demo, fit, show, update):
        _add_outputs(each, "every coefficient", "a one-page overview", saves=each is not show)
    _add_outputs(predict, "the predictions", "predicted against observed")
    _add_outputs(loo, "every row", "predicted against observed")
    _add_outputs(compare, "the table", None, intervals=False)
    _add_outputs(risk, "the risk at each tau", "the risk against tau", intervals=False)
    fit.add_argument(
        "--loo",
        action=argparse.BooleanOptionalAction,
        help="report leave-one-out (default: yes, but not for many refits or a long file)",
    )
    fit.add_argument(
        "--scheduler", metavar="ADDRESS", help="compute on this Dask cluster, as in tcp://host:8786"
    )
    _add_truth(risk)
    _add_prediction(predict)
    _add_sampling(sample)
    _add_checking(check)
    demo.add_argument(
        "--files", type=Path, metavar="FOLDER", help="only write the data there, to practise on"
    )
    return main


def _add_files(parser: argparse.ArgumentParser, name: str = "file", **options: Any) -> None:
    add = parser.add_argument_group("files").add_argument
    add(
        name,
        type=Path,
        metavar="FILE",
        help="CSV, TSV or whitespace (compressed or not), Parquet or xlsx; - for standard input",
        **options,
    )
    add("--transpose", action="store_true", help="FILE has the samples in its columns")
    add("--samples", type=Path, metavar="FILE2", help="a second file, joined by sample ID")
    add("--id", metavar="COLUMN", help="the column of row labels, if it is not recognised")
    add("--average", metavar="COLUMN", help="average the rows that share a value of this column")
    add("--drop-missing", action="store_true", help="leave out rows with missing values")
    add("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 (default: utf-8)")
    add("--samples-encoding", metavar="NAME", help="of --samples, if it is not that of FILE")
    add(
        "--na",
        nargs="*",
        action=MissingCodes,
        default=[],
        metavar="CODE",
        help="values that stand for a missing one, such as -9 or . ('none': no other number does)",
    )
    parser.set_defaults(numeric_na=None)
    add(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help=". or , if the numbers do not show which",
    )
    add("--sheet", metavar="NAME", help="of FILE, if it is a spreadsheet (default: the first)")
    add("--samples-sheet", metavar="NAME", help="the same for --samples")


def _add_columns(parser: argparse.ArgumentParser, several: bool) -> None:
    add = parser.add_argument_group("columns").add_argument
    about = "the response, or several" if several else "the response"
    add(
        "--y",
        required=True,
        nargs="+" if several else 1,
        action="extend",
        metavar="COLUMN",
        help=about,
    )
    for flag, purpose in (
        ("--x", "the columns to shrink (default: the rest of FILE's)"),
        ("--keep", "columns not to shrink; text ones become factors"),
        ("--drop", "columns to leave out"),
        ("--factor", "columns of levels, even if numbers; COLUMN=LEVEL chooses the reference"),
    ):
        add(flag, nargs="+", action="extend", default=[], metavar="COLUMN", help=purpose)
    add("--weights", metavar="COLUMN", help="the rows' relative precisions")
    add("--no-intercept", dest="intercept", action="store_false", help="fit no intercept")


def _add_prior(parser: argparse.ArgumentParser, components: bool) -> None:
    add = parser.add_argument_group("prior").add_argument
    add(
        "--tau",
        type=_values.tau,
        help="the shrinkage scale: a number, 'mml' for the highest evidence, or a prior such as "
        "'halfcauchy(scale=0.1)' (default: integrated out, with a uniform signal share)",
    )
    add("--no-standardize", dest="standardize", action="store_false", help="shrink in raw units")
    add("--noise-variance", type=float, metavar="V", help="a prior guess at sigma squared")
    add("--noise-df", type=float, default=0, metavar="N", help="how many rows that guess is worth")
    add("--reference", action="store_true", help="shrink nothing: least squares, with t intervals")
    add(
        "--group",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "COLUMN"),
        help="a group of columns with a tau of its own; repeat it for each group",
    )
    add(
        "--groups",
        type=lambda text: "each" if text.lower() == "each" else Path(text),
        metavar="FILE",
        help="groups from a table of columns and groups, or a GMT file; 'each' for one per column",
    )
    if not components:
        parser.set_defaults(components=None, per_factor=False)
        return
    add(
        "--components",
        type=_values.count,
        metavar="K",
        help="regress on K principal components, 'all', or 'mml' for the K of highest evidence",
    )
    add("--per-factor", action="store_true", help="give each of those components its own tau")


def _add_truth(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the truth").add_argument
    about = "a table of coefficients' names and values; the rest are 0"
    add("--beta", type=Path, required=True, metavar="FILE", help=about)
    add("--sigma", type=float, required=True, metavar="SD", help="of the noise")
    add("--encoding", default="utf-8", metavar="NAME", help="of that file (default: utf-8)")


def _add_outputs(
    parser: argparse.ArgumentParser,
    table: str,
    figure: str | None,
    saves: bool = False,
    intervals: bool = True,
) -> None:
    group = parser.add_argument_group("results")
    printed, add = group.add_mutually_exclusive_group().add_argument, group.add_argument
    for form in ("csv", "json"):
        about = f"print {table} as {form.upper()}"
        printed(f"--{form}", dest="form", action="store_const", const=form, help=about)
    add(
        "--out",
        type=_values.path_ending(".csv", ".json"),
        metavar="TABLE",
        help=f"write {table}, as CSV or JSON",
    )
    if figure:
        add(
            "--plot",
            type=_values.figure,
            metavar="FIGURE",
            help=f"draw {figure}, as PNG, PDF or SVG",
        )
    if saves:
        add(
            "--save",
            type=Path,
            metavar="MODEL",
            help="save the model, for the other commands. A wide one (more columns than rows) "
            "shows whether a given sample was used",
        )
    if intervals:
        add("--level", type=_values.level, default=0.95, help="of the intervals (default: 0.95)")


def _add_prediction(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("prediction").add_argument
    add("--no-noise", dest="noise", action="store_false", help="intervals for the regression mean")
    add("--weights", metavar="COLUMN", help="the new rows' relative precisions")
    add("--likelihood", type=Path, metavar="FILE.py", help="for draws under your own: its file")


def _add_sampling(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sampling").add_argument
    add(
        "--model",
        type=_values.model,
        metavar="NAME",
        help=f"{', '.join(_values.MODELS)}, or your own FILE.py (default: the one of the first "
        "two that suits the prior)",
    )
    add("--literal", action="store_const", const=True, help="a conjugate model's textbook form")
    add("--effects", type=float, metavar="N", help="horseshoe: how many may matter (default: 5)")
    add("--nu", type=float, metavar="DF", help="student_t: the errors' df (default: learned)")
    add("--sampler", type=str.lower, choices=["gibbs", "nuts"], help="(default: gibbs if it can)")
    add(
        "--target-accept",
        type=_values.level,
        metavar="P",
        help="of NUTS; 0.95 avoids more divergences",
    )
    add("--draws", type=int, default=1000, metavar="N", help="for each chain (default: 1000)")
    add("--chains", type=int, default=4, metavar="N", help="(default: 4)")
    add("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    add(
        "--out",
        type=_values.path_ending(".nc"),
        metavar="FILE.nc",
        help="write the draws, as netCDF. They can reveal the data's rows",
    )


def _add_checking(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("checking").add_argument
    add("draws", type=Path, nargs="+", metavar="DRAWS", help="a netCDF file, or CmdStan CSV files")
    add(
        "--rename",
        type=_values.renaming,
        nargs="+",
        action="extend",
        default=[],
        metavar="OLD=NEW",
        help="read a variable of the draws as beta, intercept, phi, sigma or tau",
    )
    add("--alpha", type=float, default=0.01, help="the chance of a false alarm (default: 0.01)")
    add("--given-ratios", action="store_true", help="the sampler held the groups' ratios fixed")
    add("--plot", type=_values.figure, metavar="FIGURE", help="write a plot, as PNG, PDF or SVG")
    add("--json", action="store_true", help="print every test, as JSON")
