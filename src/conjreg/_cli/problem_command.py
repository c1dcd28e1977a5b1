"""`conjreg problem`: write a Stan program with its data, or check what a sampler made of them."""

from argparse import Namespace
from typing import TYPE_CHECKING

import conjreg

from .._base import listing, paragraph, replacing
from .fit_arguments import read_fit_arguments
from .options import parse
from .outputs import VERDICT_STATUS, as_json, make_folder, require_absent

if TYPE_CHECKING:
    from .._problems import Problem

# A standard problem takes only these options.
_FOR_ANY_PROBLEM = ("files", "check", "rename", "log_weights", "ancestors")


def problem(options: Namespace) -> int:
    if options.check:
        result = _posed(options).check(
            conjreg.read_draws(options.check),
            log_weights=options.log_weights,
            ancestors=options.ancestors,
            rename=dict(options.rename),
        )
        print(result)
        return VERDICT_STATUS[result.verdict]

    if options.rename or options.log_weights is not None or options.ancestors is not None:
        raise ValueError("--rename, --log-weights and --ancestors go with --check, not --files.")
    program, data = options.files / "model.stan", options.files / "data.json"
    require_absent([program, data])
    posed = _posed(options)
    data_text = as_json(posed.stan_data)
    make_folder(options.files)
    with replacing(program) as new_program, replacing(data, private=True) as new_data:
        new_program.write_text(posed.stan_code, encoding="utf-8")
        new_data.write_text(data_text, encoding="utf-8")
    advice = "To check Stan's draws, run this command with --check DRAWS ... in place of --files."
    print(posed, f"{program}\n{data}", paragraph("", advice), sep="\n\n")
    return 0


def _posed(options: Namespace) -> "Problem":
    from .._problems import NAMES  # It loads scipy.stats, which would slow every other command.

    if options.y:
        return conjreg.problem(**read_fit_arguments(options), given_ratios=options.given_ratios)
    name = str(options.file)
    if name not in NAMES:
        raise ValueError(
            f"Give --y to say which column of {name} is the response, or give one of the standard "
            f"problems in its place: {listing(NAMES, len(NAMES), str)}."
        )
    defaults = vars(parse(["problem", name, "--files", "."]))
    given = {option for option, value in vars(options).items() if value != defaults[option]}
    if given.difference(_FOR_ANY_PROBLEM):
        raise ValueError(f"The problem {name} has its own data and prior. Leave their options out.")
    return conjreg.problem(name)
