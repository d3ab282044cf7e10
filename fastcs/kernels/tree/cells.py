"""How growth reads each column of a table.

- A column with few values is COUNTED: each value has a *cell* in a node's histogram, and one more
  cell takes the missing values. One pass over the node's rows fills the cells of all such columns.
- Any other column of numbers is KEYED: each node has its rows in the column's order.
- Any other column of categories is LISTED: a node counts it alone, and lists those that it meets.
"""

import numpy as np
from numba import int64, uint64

from fastcs.kernels.common.arrays import Ints, Longs, Records, record_type
from fastcs.kernels.common.columns import UNSORTED, Columns
from fastcs.kernels.common.keys import pack
from fastcs.kernels.jit.bundles import Bundle
from fastcs.kernels.jit.compiler import kernel

CONSTANT, COUNTED, KEYED, LISTED = range(4)
NO_USUAL = -1

# Every node looks at all the cells of a counted column, however few its rows.
MOST_VALUES = 512  # of numbers
_ROWS_PER_VALUE = 8
_MOST_WEIGHTS = 256  # categories × classes

LAYOUT = record_type(
    method=np.int64,
    slot=np.int64,  # a keyed column's row of RowState.keys
    first_cell=np.int64,  # counted columns come first, and then listed ones
    n_values=np.int64,
    usual=np.int64,  # a cell, from its first on, that is so common that it gets what others leave
)


class Cells(Bundle):
    layout: Records  # (columns,) of LAYOUT
    keyed: Longs  # those columns
    entry_start: Longs  # (rows + 1,) into ``entry_cell``
    entry_cell: Ints  # each row's cells in the histogram, but for the usual ones
    key: Longs  # (cells of the histogram,) the key of some row that has the cell's value
    n_cells: int  # with those of listed columns


def lay_out_cells(columns: Columns, n_classes: int) -> Cells:
    n_values, n_rows = columns.about["n_values"], columns.codes.shape[1]
    most_values = min(MOST_VALUES, n_rows // _ROWS_PER_VALUE) if n_classes == 2 else 0
    layout = np.zeros(len(n_values), LAYOUT)
    method = np.where(
        columns.about["slot"] == UNSORTED,
        np.where(n_values * n_classes <= _MOST_WEIGHTS, COUNTED, LISTED),
        np.where(n_values <= most_values, COUNTED, KEYED),
    )
    method[n_values < 2] = CONSTANT
    counted, keyed, listed = (np.flatnonzero(method == way) for way in (COUNTED, KEYED, LISTED))
    layout["method"], layout["n_values"] = method, n_values
    layout["slot"][keyed] = range(len(keyed))
    with_cells = np.concatenate([counted, listed])
    starts = np.cumsum(np.concatenate([[0], n_values[with_cells] + 1]))
    layout["first_cell"][with_cells] = starts[:-1]
    cells = Cells(
        layout,
        keyed,
        np.zeros(n_rows + 1, np.int64),
        np.empty(n_rows * len(counted) + 1, np.int32),  # what is not written takes no memory
        np.zeros(starts[len(counted)], np.int64),
        int(starts[-1]),
    )
    if len(counted):
        _list_entries(columns.codes, counted, cells, np.zeros(len(cells.key), np.int64))
    return cells


@kernel(branchy=True, allocates=False)
def _list_entries(codes: Ints, counted: Longs, cells: Cells, tally: Longs) -> None:
    n_rows, n_entries = codes.shape[1], 0
    for i in range(len(counted)):
        layout, column_codes = cells.layout[counted[i]], codes[counted[i]]
        first_cell, n_values = layout.first_cell, layout.n_values
        for row in range(n_rows):
            cell = uint64(first_cell + min(int64(column_codes[row]), n_values))
            tally[cell] += 1
            cells.key[cell] = pack(column_codes[row], row, 0)
        layout.usual, most = NO_USUAL, n_rows // 4
        for value in range(n_values + 1):
            if tally[first_cell + value] > most:
                layout.usual, most = value, tally[first_cell + value]
    for row in range(n_rows):
        for i in range(len(counted)):
            layout = cells.layout[uint64(counted[i])]
            value = min(int64(codes[uint64(counted[i]), row]), layout.n_values)
            cells.entry_cell[uint64(n_entries)] = layout.first_cell + value
            n_entries += value != layout.usual
        cells.entry_start[row + 1] = n_entries
