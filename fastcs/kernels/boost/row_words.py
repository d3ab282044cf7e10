"""A row's bins in as few bytes as will do, eight to a word: a histogram takes an addition a byte.

Columns of few values share a byte, which numbers the combinations that occur. Each combination has
a cell of its own, which is afterwards added to the cells of its bins.
"""

from typing import NamedTuple

import numpy as np

from fastcs.kernels.common.arrays import Bytes, Longs
from fastcs.kernels.jit.bundles import Bundle

_ROWS_PER_COMBINATION = 128  # or the combinations would cost a node more than they save
_PADDING_CELLS = 32  # the search for a split also reads into them


class RowWords(Bundle):
    words: Longs  # (rows, words)
    first_cell: Longs  # of each byte of a row's words, in fours
    parts: Longs  # (pairs, 2) a combination's cell, and that of one of its bins
    n_cells: int  # of a histogram


class _Byte(NamedTuple):
    codes: Bytes  # by row
    cells: Longs  # (codes, columns) the bins that each stands for


def row_words(columns: Bytes, first_cells: Longs, n_bins: Longs, n_cells: int) -> RowWords:
    """``columns`` has each column's bins. Any further cells come after the first ``n_cells``."""
    n_rows = columns.shape[1]
    most = min(max(n_rows // _ROWS_PER_COMBINATION, 8), 256)
    found: list[_Byte] = []
    for i in np.argsort(n_bins, kind="stable").tolist():
        single = _Byte(columns[i], first_cells[i] + np.arange(n_bins[i] + 1)[:, None])
        if found and n_bins[i] <= most and (joint := _combine(found[-1], single, most)):
            found[-1] = joint
        else:
            found.append(single)

    words = np.zeros((n_rows, -(-len(found) // 8)), np.int64)
    firsts, parts = [], [np.empty((0, 2), np.int64)]
    for place, (codes, cells) in enumerate(found):
        words.view(np.uint8)[:, place] = codes
        if cells.shape[1] == 1:
            firsts.append(cells[0, 0])
            continue
        firsts.append(n_cells)
        joint_cells = (n_cells + np.arange(len(cells))).repeat(cells.shape[1])
        parts.append(np.column_stack([joint_cells, cells.ravel()]))
        n_cells += len(cells)
    # Padding is spread over cells of its own: additions to one cell would wait for each other.
    n_spare = -len(found) % 4
    spread = np.arange(n_rows)[:, None] % _PADDING_CELLS
    words.view(np.uint8)[:, len(found) : len(found) + n_spare] = spread
    first_cell = np.array(firsts + [n_cells] * n_spare, np.int64)
    return RowWords(words, first_cell, np.concatenate(parts), n_cells + _PADDING_CELLS)


def _combine(first: _Byte, second: _Byte, most: int) -> _Byte | None:
    """None if over ``most`` combinations occur."""
    width = len(second.cells)
    pairs = first.codes.astype(np.intp) * width + second.codes
    present = np.bincount(pairs).nonzero()[0]
    if len(present) > most:
        return None
    code_of = np.empty(present[-1] + 1, np.uint8)
    code_of[present] = np.arange(len(present))
    cells = first.cells[present // width], second.cells[present % width]
    return _Byte(code_of.take(pairs), np.concatenate(cells, axis=1))
