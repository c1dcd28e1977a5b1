"""The commands, and the options that each takes. Nothing here imports a numerical library."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from .._base import __version__
from . import option_groups, own_options
from .missing_codes import with_codes_attached

_VERDICTS = "The exit status is 0 for a pass, 3 for a failure and 4 if inconclusive."
_UNCONVERGED = "The exit status is 4 if the sampler did not converge."
_PROBLEMS = (
    "Without --y, FILE names a standard problem: isotropic, collinear, badly-scaled, heavy-tailed, "
    f"funnel or wide. {_VERDICTS}"
)
_COLUMNS = "COLUMN ... takes names, and patterns in quotes such as 'CYP*'."
_LISTS_OF_COLUMNS = ("x", "keep", "drop", "factor", "random")
_SAVED_FIT = "a file from fit --save"
_FIT_OR_DRAWS = "a file from fit or select --save, or the draws from sample --out"

# The background of scan and select is shrunk by one tau, which is fixed or integrated out.
_NOT_FOR_A_BACKGROUND = ("--random", "--capped", "--reference", "--group", "--groups", "--tau mml")


def parse(argv: Sequence[str]) -> Namespace:
    """Parse the arguments, or exit with a usage error."""
    main = parser()
    words = with_codes_attached(argv)
    options, extra = main.parse_known_args(words)

    # argparse misses an optional FILE that comes after an option.
    has_spare_word = bool(extra) and not extra[0].startswith("--")
    if options.command == "loo" and options.file is None and has_spare_word:
        options.file = Path(extra.pop(0))
    if extra:
        main.error(f"unrecognized arguments: {' '.join(extra)}")

    if options.command in ("fit", "sample") and options.file is None:
        options.file = _file_among_columns(main, options)

    if options.loo_by and options.loo is False:
        main.error("--loo-by cannot go with --no-loo")
    if options.loo_by and options.coef:
        main.error("--loo-by cannot go with --coef, whose table has no leave-one-out")
    if options.loo_by:
        options.loo = True
    if options.sets_out and not options.sets:
        main.error("--sets-out needs --sets")
    if any("," in code for code in options.na) and options.decimal != ",":
        main.error("--na: put spaces between the codes. For a decimal comma, give --decimal ,")
    return options


def _file_among_columns(main: ArgumentParser, options: Namespace) -> Path:
    """In `fit --y acid mice.csv`, argparse takes the FILE for a second response. Take it back."""
    has_spare_response = len(options.y) > 1
    if not (has_spare_response and os.path.isfile(options.y[-1])):
        for name in _LISTS_OF_COLUMNS:
            if files := [word for word in getattr(options, name)[1:] if os.path.isfile(word)]:
                main.error(
                    f"{options.command} needs a FILE, but --{name} has taken {files[0]} for a "
                    "column. Put the FILE before the options"
                )
    if not has_spare_response:
        codes = f" (--na has the codes {' '.join(options.na)})" if options.na else ""
        main.error(f"{options.command} needs a FILE{codes}")
    return Path(options.y.pop())


def parser() -> ArgumentParser:
    main = ArgumentParser(
        prog="conjreg", description="Bayesian linear regression with exact answers."
    )
    main.add_argument("--version", action="version", version=f"conjreg {__version__}")
    # Code that the commands share reads these options, though not every command offers them.
    main.set_defaults(out=None, plot=None, save=None, loo=None, likelihood=None, coef=None, na=[])
    main.set_defaults(loo_by=None, maf=None, sets_out=None, family=None)
    commands = main.add_subparsers(
        title="commands", metavar="COMMAND", dest="command", required=True
    )

    def command(name: str, about: str, epilog: str | None = None) -> ArgumentParser:
        return commands.add_parser(name, help=about, description=about, epilog=epilog)

    _demo(command("demo", "regress a liver fatty acid on 120 genes in 40 mice (built-in data)"))
    _fit(command("fit", "regress one or more columns of a table on the others", _COLUMNS))
    _scan(command("scan", "test each column or set of columns, allowing for the rest", _COLUMNS))
    _select(command("select", "find the columns that have large effects", _UNCONVERGED))
    _show(command("show", "print a saved model"))
    _predict(command("predict", "predict new samples from a saved model, with intervals"))
    _update(command("update", "add rows to a saved model"))
    _loo(command("loo", "predict each of a saved model's own rows from the others"))
    _compare(command("compare", "rank saved models, by leave-one-out and by Bayes factors"))
    _risk(command("risk", "find a saved model's expected error at each tau, for given effects"))
    _sample(command("sample", "sample a sparse, robust, custom or conjugate model", _VERDICTS))
    _check(command("check", "test any sampler's draws against the exact posterior", _VERDICTS))
    _problem(command("problem", "write a Stan program and its data, to test a sampler", _PROBLEMS))
    return main


def _demo(command: ArgumentParser) -> None:
    _add_fit_outputs(command, saves=True)
    command.add_argument(
        "--files", type=Path, metavar="FOLDER", help="only write the data there, to practise on"
    )


def _fit(command: ArgumentParser) -> None:
    option_groups.add_files(command, nargs="?")
    option_groups.add_columns(command, several_responses=True)
    option_groups.add_prior(command, with_components=True)
    _add_fit_outputs(command, saves=True)
    option_groups.add_many_responses(command, fits=True)
    own_options.add_fitting(command)
    _add_loo_by(command)


def _scan(command: ArgumentParser) -> None:
    option_groups.add_files(command)
    option_groups.add_columns(command, several_responses=False, refused=_NOT_FOR_A_BACKGROUND)
    option_groups.add_prior(command, with_components=False, refused=(*_NOT_FOR_A_BACKGROUND, "--g"))
    own_options.add_scanning(command)
    option_groups.add_outputs(
        command, table="every column's test", figure="every column's p-value", intervals=False
    )


def _select(command: ArgumentParser) -> None:
    option_groups.add_files(command)
    option_groups.add_columns(command, several_responses=False, refused=_NOT_FOR_A_BACKGROUND)
    option_groups.add_prior(command, with_components=False, refused=_NOT_FOR_A_BACKGROUND)
    own_options.add_selecting(command)
    _add_fit_outputs(command, saves=True)


def _show(command: ArgumentParser) -> None:
    _add_model(command, _FIT_OR_DRAWS)
    _add_response(command)
    _add_fit_outputs(command, saves=False)
    option_groups.add_many_responses(command, fits=False)


def _predict(command: ArgumentParser) -> None:
    _add_model(command, _FIT_OR_DRAWS)
    _add_response(command)
    option_groups.add_files(command)
    option_groups.add_outputs(command, table="the predictions", figure="predicted against observed")
    own_options.add_prediction(command)


def _update(command: ArgumentParser) -> None:
    _add_model(command, _SAVED_FIT)
    option_groups.add_files(command)
    _add_weights(command)
    _add_fit_outputs(command, saves=True)
    option_groups.add_many_responses(command, fits=False)


def _loo(command: ArgumentParser) -> None:
    _add_model(command, _FIT_OR_DRAWS)
    _add_response(command)
    option_groups.add_files(command, nargs="?")
    _add_weights(command)
    _add_loo_by(command)
    option_groups.add_outputs(command, table="every row", figure="predicted against observed")


def _compare(command: ArgumentParser) -> None:
    command.add_argument("models", type=Path, nargs="+", metavar="MODEL", help=_FIT_OR_DRAWS)
    _add_response(command)
    option_groups.add_files(command, "--data", dest="file")
    _add_weights(command)
    _add_loo_by(command)
    option_groups.add_outputs(command, table="the table", intervals=False)


def _risk(command: ArgumentParser) -> None:
    _add_model(command, _SAVED_FIT)
    _add_response(command)
    option_groups.add_outputs(
        command, table="the risk at each tau", figure="the risk against tau", intervals=False
    )
    own_options.add_truth(command)


def _sample(command: ArgumentParser) -> None:
    option_groups.add_files(command, nargs="?")
    option_groups.add_columns(command, several_responses=True)
    option_groups.add_prior(command, with_components=False)
    option_groups.add_family(command)
    own_options.add_sampling(command)


def _check(command: ArgumentParser) -> None:
    option_groups.add_files(command)
    option_groups.add_columns(command, several_responses=False)
    option_groups.add_prior(command, with_components=False)
    own_options.add_checking(command)
    own_options.add_draw_variables(command)


def _problem(command: ArgumentParser) -> None:
    option_groups.add_files(command)
    option_groups.add_columns(command, several_responses=False, needs_response=False)
    option_groups.add_prior(command, with_components=True)
    about = "hold the ratios between scales at their estimates"
    command.add_argument("--given-ratios", action="store_true", help=about)
    add = command.add_mutually_exclusive_group(required=True).add_argument
    add("--files", type=Path, metavar="FOLDER", help="write model.stan and data.json there")
    add("--check", type=Path, nargs="+", metavar="DRAWS", help="check that program's draws")
    own_options.add_draw_variables(command)


def _add_model(command: ArgumentParser, about: str) -> None:
    command.add_argument("model", type=Path, metavar="MODEL", help=about)


def _add_response(command: ArgumentParser) -> None:
    command.add_argument("--y", dest="response", metavar="NAME", help="one of several responses")


def _add_weights(command: ArgumentParser) -> None:
    command.add_argument("--weights", metavar="COLUMN", help="the rows' precisions, as for fit")


def _add_loo_by(command: ArgumentParser) -> None:
    about = "leave out a group of rows at a time: those that share a value of this column"
    command.add_argument("--loo-by", metavar="COLUMN", help=about)


def _add_fit_outputs(command: ArgumentParser, *, saves: bool) -> None:
    option_groups.add_outputs(
        command, table="every coefficient", figure="a one-page overview", saves=saves
    )
