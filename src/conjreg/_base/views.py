"""A report is written once, as sections, and is shown as text or as HTML.

A section is a list of blocks, and each block is the text that a terminal shows. A `Paragraph` or a
`Table` also remembers its parts, from which a notebook gets its own layout. Any other block is a
plain line, or a heading if it opens a section.
"""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any, Self

from .wording import log, printable

Section = Sequence[str]

_LINE_WIDTH = 80

# No colour is named but a translucent grey, so the notebook's own theme decides light or dark.
_STYLE = """
div.conjreg {line-height: 1.4; overflow-x: auto}
div.conjreg p {max-width: 48em}
div.conjreg section {margin: 0 0 0.9em}
div.conjreg section p {display: flex; margin: 0.1em 0; text-align: left; overflow-wrap: anywhere}
div.conjreg section p > b {flex: none; margin-right: 0.4em}
div.conjreg section p.heading {font-weight: bold}
div.conjreg table {border-collapse: collapse; margin: 0.4em 0; table-layout: auto; color: inherit}
div.conjreg table tbody tr:nth-child(n) {background: none; color: inherit}
div.conjreg table thead {border-bottom: 1px solid #888}
div.conjreg table :is(th, td) {padding: 0.15em 0.6em; text-align: right; border: none}
div.conjreg table td {font-variant-numeric: tabular-nums; white-space: nowrap; min-width: 4em}
div.conjreg table tbody th {font-weight: normal}
div.conjreg section table tr > :first-child {text-align: left; padding-left: 0; min-width: 14em}
"""


class Paragraph(str):
    """Text that is wrapped for a terminal, and indented to clear its lead, such as "Note: "."""

    lead: str
    text: str

    def __new__(cls, lead: str, text: str) -> Self:
        text, indent = printable(text), " " * len(lead)
        wrapped = textwrap.fill(
            text,
            _LINE_WIDTH,
            initial_indent=lead,
            subsequent_indent=indent,
            break_on_hyphens=False,  # which would split an option such as --log-weights
        )
        block = super().__new__(cls, wrapped)
        block.lead, block.text = lead, text
        return block


class Table(str):
    """A printed table with its cells. The first row has headings, and the first column labels."""

    cells: list[list[str]]

    def __new__(cls, printed: str, cells: Iterable[Iterable[str]]) -> Self:
        block = super().__new__(cls, printed)
        block.cells = [list(row) for row in cells]
        return block

    def with_column(self, column: Sequence[str]) -> "Table":
        """The same table with a last column of words, whose first entry is its heading."""
        lines = (f"{line}  {end}" for line, end in zip(self.split("\n"), column, strict=True))
        cells = ([*row, end] for row, end in zip(self.cells, column, strict=True))
        return Table("\n".join(lines), cells)


class Reported(ABC):
    """A result that is shown as a report."""

    @abstractmethod
    def _sections(self) -> Sequence[Section]:
        """The report, which fits on a screen however large the result is."""

    def __repr__(self) -> str:
        return as_text(self._sections())

    def _repr_html_(self) -> str:
        return as_html(self._sections())


class Summarised(ABC):
    """A result that is shown as its `summary`, which pandas cuts to the size of a screen."""

    @abstractmethod
    def summary(self) -> Any:
        """Tabulate the result."""

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str | None:
        # A notebook asks for the text too, and whatever `summary` logs should be said once.
        log.addFilter(_nothing)
        try:
            table = self.summary()._repr_html_()
        finally:
            log.removeFilter(_nothing)
        return table and _view(table)  # pandas gives None to those who have turned HTML off


def _nothing(_: object) -> bool:
    return False


def paragraph(lead: str, text: str) -> str:
    return Paragraph(lead, text)


def as_text(sections: Iterable[Section]) -> str:
    return "\n\n".join("\n".join(section) for section in sections if section)


def as_html(sections: Iterable[Section]) -> str:
    parts = (f"<section>{''.join(_blocks(section))}</section>" for section in sections if section)
    return _view("\n".join(parts))


def _view(body: str) -> str:
    # The last two classes keep MathJax from setting a name such as "$x$" as a formula.
    classes = "conjreg tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}"><style>{_STYLE}</style>{body}</div>'


def _blocks(section: Section) -> Iterator[str]:
    for place, block in enumerate(section):
        if isinstance(block, Table):
            yield _table(block)
        elif isinstance(block, Paragraph):
            yield _paragraph(block)
        elif place == 0 and len(section) > 1:
            yield f'<p class="heading">{_escaped(block)}</p>'
        else:
            yield f"<p>{_escaped(block)}</p>"


def _paragraph(block: Paragraph) -> str:
    """Leads of one width in the terminal get one width here, so that their texts line up."""
    lead, text = _escaped(block.lead), _escaped(block.text)
    if not lead:
        return f"<p>{text}</p>"
    return f'<p><b style="min-width: {len(block.lead)}ch">{lead}</b> <span>{text}</span></p>'


def _table(block: Table) -> str:
    headings, *rows = ([_escaped(cell) for cell in row] for row in block.cells)
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    body = []
    for label, *values in rows:
        cells = "".join(f"<td>{value}</td>" for value in values)
        body.append(f'<tr><th scope="row">{label}</th>{cells}</tr>')
    return f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody></table>"


def _escaped(text: str) -> str:
    """Every text in a view passes through here, since any of them may hold a user's name."""
    return escape(printable(text).strip())
