"""Markdown tables that tests print a row at a time, for `python -m benchmarks.refresh`."""

from functools import cache


@cache
def _print_heading_once(*columns):
    print(f"\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", end="")


def print_row(cells):
    """`cells` maps each column's name to its text. pytest's own mark follows the last bar."""
    _print_heading_once(*cells)
    print(f"\n| {' | '.join(map(str, cells.values()))} | ", end="")
