"""Small tables as lines of plain text, which no terminal wraps or reads as markup."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from rich.cells import cell_len

from fastcs.report.text import shorten

_MOST_CLASSES = 8
_MOST_CELLS = 6
_WIDTH = 100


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
    down = [f"  {matrix.index.name} {shorten(label, 30)}" for label in matrix.index]
    across = [f"{matrix.columns.name} {shorten(label, 30)}" for label in matrix.columns]
    values = matrix.to_numpy()
    if len(matrix) <= _MOST_CLASSES:
        rows = [[down[i], *(format(cell, style) for cell in row)] for i, row in enumerate(values)]
        lines = aligned([[title, *across], *rows])
        if cell_len(lines[0]) <= _WIDTH:
            return lines
    errors = np.argwhere(~np.eye(len(values), dtype=bool))
    largest = errors[np.argsort(-values[*errors.T], kind="stable")[:_MOST_CELLS]]
    rows = [[down[i], across[j], format(values[i, j], style)] for i, j in largest]
    return [f"{title}, the {len(rows)} largest of {len(errors):,} errors", *aligned(rows, (0, 1))]
