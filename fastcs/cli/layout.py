"""Small tables as lines of plain text, which no terminal wraps or reads as markup."""

from collections.abc import Sequence

import pandas as pd
from rich.cells import cell_len

from fastcs.report.text import shorten

_MOST_CLASSES = 8


def aligned(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """Columns flush right, but for those at the positions ``left``."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [cell + gaps[i] if i in left else gaps[i] + cell for i, cell in enumerate(row)]
        lines.append("  ".join(cells).rstrip())
    return lines


def matrix_lines(title: str, matrix: pd.DataFrame, style: str = ",.10g") -> list[str]:
    """A matrix of classes that says on both axes which way it reads."""
    shown = matrix.iloc[:_MOST_CLASSES, :_MOST_CLASSES]
    rows = [[title, *(f"{matrix.columns.name} {shorten(label, 20)}" for label in shown.columns)]]
    for label, cells in zip(shown.index, shown.to_numpy(), strict=True):
        name = f"  {matrix.index.name} {shorten(label, 20)}"
        rows.append([name, *(format(cell, style) for cell in cells)])
    more = [f"  and {len(matrix) - len(shown):,} more classes"] * (len(matrix) > len(shown))
    return aligned(rows) + more
