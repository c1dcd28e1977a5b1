"""`conjreg check`: test any sampler's draws against the exact posterior."""

from argparse import Namespace

import conjreg

from .._base import log
from .._results import json_rows
from .fit_arguments import read_fit_arguments
from .outputs import VERDICT_STATUS, as_json, figure_writer, print_table, write_files


def check(options: Namespace) -> int:
    post = conjreg.fit(**read_fit_arguments(options), family="normal")
    result = conjreg.check(
        conjreg.read_draws(options.draws),
        post,
        options.alpha,
        given_ratios=options.given_ratios,
        log_weights=options.log_weights,
        ancestors=options.ancestors,
        rename=dict(options.rename),
    )
    if options.json:
        tests = json_rows(result.table)
        record = {"verdict": result.verdict, "findings": result.findings, "tests": tests}
        if options.distance:
            record["distance"] = json_rows(result.distance.rename_axis("of"))
        print_table(as_json(record))
    else:
        print(result)
        if options.distance and result.table.empty:
            log.warning("these draws have no distance, since they could not be tested.")
        elif options.distance:
            print("\nDistance from the exact posterior, as root mean square errors")
            print(result.distance.to_string(float_format="{:.4f}".format))
    if options.plot and result.table.empty:
        log.warning("these draws cannot be plotted.")
    elif options.plot:
        write_files({options.plot: figure_writer(lambda: result.plot()[0, 0].figure)})
    return VERDICT_STATUS[result.verdict]
