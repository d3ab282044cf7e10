"""A study's summary on a terminal: a screen or two, whatever the size of the grid."""

import io
from collections.abc import Iterable
from itertools import islice

from rich.console import Console
from rich.rule import Rule
from rich.table import Column, Table
from rich.text import Text

from fastcs.analysis.results import Results
from fastcs.report import findings
from fastcs.report.tables import scores
from fastcs.report.tables.comparisons import standing_tables
from fastcs.report.tables.text_table import TextTable, bounded
from fastcs.report.view import View

_MOST_ROWS = 60
_MOST_METHODS = 24
_LEAST_NAME_WIDTH = 24
_GAP = 2


def print_summary(results: Results, *, console: Console | None = None) -> None:
    """Print the costs, the findings and whatever failed, by default to standard output."""
    console = console or Console()
    if isinstance(console.file, io.TextIOWrapper):
        console.file.reconfigure(errors="replace")  # a redirected stream may lack some characters
    view = View.of(results.folds, results.description)
    main, n_shown = _main_tables(view, console.width)
    is_cut = n_shown < len(view.cells)
    extra = bounded(scores.filter_tables(view), 18)
    extra += bounded(scores.metric_tables(view), 24)
    if is_cut:
        extra += bounded(standing_tables(view), _MOST_METHODS)
    for table in [*main, *extra]:
        _print_table(console, table)

    notes = [findings.protocol(view)]
    if any(cell.error for table in main for row in table.rows for cell in row):
        notes.append("± is the standard error between repeats.")
    if is_cut:
        notes.append(f"This shows part of {len(view.cells):,} cells; summary.csv has them all.")
    lines = [" ".join(notes), *(note for table in [*main, *extra] for note in table.notes)]
    for line in dict.fromkeys(lines):
        if console.color_system or not line.startswith("Bold:"):
            console.print(Text(line, "dim"))
    console.print()
    for sentence in findings.findings(view):
        console.print(Text(sentence))
    for sentence in findings.caveats(view):
        console.print(Text(sentence, "bold yellow"))


def _main_tables(view: View, width: int) -> tuple[list[TextTable], int]:
    """The tables of as many cells as read well, and the number of those cells."""
    shown = view.best("learner", _MOST_METHODS // (len(view.values("cleaning")) or 1))
    n_levels = len(view.values("noise_level"))
    in_full = n_levels == 1 or ((n_levels == 2 or view.is_simulation) and len(view.cells) <= 48)
    row_keys = ["dataset", "noise", "method", *view.size_keys, *["noise_level"] * in_full]
    n_rows = len(shown.cells.drop_duplicates(row_keys))
    shown = shown.spread("costs", max(1, _MOST_ROWS // max(n_rows, 1)))
    if in_full:
        made = bounded(scores.score_tables(shown), _MOST_ROWS)
    else:
        for most_levels in range(min(n_levels, scores.MOST_LEVELS) or 1, 0, -1):
            made = bounded(scores.cost_tables(shown, most_levels), _MOST_ROWS)
            if all(_width(_without_errors(table)) <= width for table in made):
                break
    if any(_width(table) > width for table in made):
        made = [_without_errors(table) for table in made]
    return made, len(shown.cells)


def _without_errors(table: TextTable) -> TextTable:
    sections = [
        section._replace(rows=[[cell._replace(error="") for cell in row] for row in section.rows])
        for section in table.sections
    ]
    return table._replace(sections=sections)


def _columns(table: TextTable) -> list[list[Text]]:
    """Each column's lines of header, then its cells, padded so that the numbers line up."""
    titles = zip(*table.header_lines, strict=True)
    columns = []
    for position, (lines, *cells) in enumerate(zip(titles, *table.rows, strict=True)):
        digits = max(len(cell.text) for cell in cells) if position else 0
        entries = [
            Text.assemble(
                (cell.text.rjust(digits), "bold" if cell.is_best else ""),
                (f" ±{cell.error}" if cell.error else "", "dim"),
                (cell.marks, "yellow"),
            )
            for cell in cells
        ]
        columns.append([*(Text(line.rjust(digits)) for line in lines), *entries])
    return columns


def _widths(table: TextTable) -> list[int]:
    return [max(entry.cell_len for entry in column) for column in _columns(table)]


def _width(table: TextTable) -> int:
    """The least width at which the table reads well."""
    names, *numbers = _widths(table)
    return min(names, _LEAST_NAME_WIDTH) + sum(width + _GAP for width in numbers)


def _print_table(console: Console, table: TextTable) -> None:
    """Sections are printed one by one, at shared widths, so that a heading can span a line."""
    widths = _widths(table)
    widths[0] = max(8, min(widths[0], console.width - sum(w + _GAP for w in widths[1:])))
    rows = zip(*_columns(table), strict=True)
    console.print(Text(table.title, "bold"))
    console.print(_grid(widths, islice(rows, len(table.header_lines))))
    console.print(Rule(style="dim"), width=sum(widths) + _GAP * (len(widths) - 1))
    for section in table.sections:
        if section.heading:
            console.print(Text(section.heading, "cyan"))
        console.print(_grid(widths, islice(rows, len(section.rows))))
    console.print()


def _grid(widths: list[int], rows: Iterable[tuple[Text, ...]]) -> Table:
    columns = (Column(width=width, overflow="fold") for width in widths)
    grid = Table.grid(*columns, padding=(0, _GAP, 0, 0))
    for row in rows:
        grid.add_row(*row)
    return grid
