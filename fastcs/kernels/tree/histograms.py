"""A node's class weights in each cell of the counted columns.

Most splits peel off a few rows. The largest branch then *inherits* its parent's histogram, and
takes out the rows that it did not get.
"""

from numba import int32, int64, uint32, uint64

from fastcs.kernels.common.arrays import Floats, Ints, Longs, Record, Records
from fastcs.kernels.common.keys import RANK_SHIFT, label_of, look_ahead, rank_of, row_of
from fastcs.kernels.common.sorting import sort_by_rank
from fastcs.kernels.jit.bits import leading_zeros
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.cells import LISTED, NO_USUAL
from fastcs.kernels.tree.frames import other_rows, rows_of
from fastcs.kernels.tree.workspace import N_HISTOGRAMS, NONE, TreeWorkspace

ROOT = 0  # the histogram that growth leaves alone, since the next fit may have the same rows
_FEW_CELLS = 16  # are quicker to look at one by one
_RESIDUE = 1e-11  # of a class's weight: what rounding can leave in a cell without its rows
_MOST_SHRINKING = 16  # in weight, before rounding is cleared away by counting afresh


@subroutine
def pass_histogram_down(frame: Record, branches: Records, largest: Record) -> None:
    """The other branches use the next histogram, so they can go before or after the heir."""
    inherits = (
        frame.keys_from != NONE  # else its histogram has since served others
        and frame.histogram + 1 < N_HISTOGRAMS
        and frame.count - largest.count < largest.count + frame.n_missing
        and frame.counted_weight < _MOST_SHRINKING * largest.weight
    )
    for b in range(len(branches)):
        branches[b].histogram = frame.histogram + inherits
    largest.histogram, largest.inherits = frame.histogram, inherits


@subroutine
def count_afresh(work: TreeWorkspace, histogram: int, keys: Longs) -> None:
    weights, n_rows = _histogram(work, histogram)
    _clear(weights, n_rows)
    _count_rows(work, keys, 1.0, 1, histogram)


@subroutine
def fill_histogram(work: TreeWorkspace, frame: Record) -> None:
    rows, frame.counted_weight = work.rows, frame.weight
    if len(work.cells.key) == 0:
        return
    if frame.parent == NONE:
        _weigh_root(work, frame)
    elif not frame.inherits:
        count_afresh(work, frame.histogram, rows_of(frame, rows))
    else:
        parent = work.stack.frames[frame.parent]
        frame.counted_weight = parent.counted_weight
        for side in range(2):
            _count_rows(work, other_rows(parent, frame, rows, side), -1.0, -1, frame.histogram)
        # Rows that miss the parent's value stay, and are down to their share already.
        missing = rows_of(frame, rows)[frame.count - parent.n_missing :]
        _count_rows(work, missing, 1 - 1 / frame.share, 0, frame.histogram)


@subroutine
def _weigh_root(work: TreeWorkspace, frame: Record) -> None:
    """From its own histogram, where rows without weights of their own count as 1."""
    counted, n_counted = _histogram(work, ROOT)
    weights, n_rows = _histogram(work, frame.histogram)
    for cell in range(len(n_rows)):
        n_rows[cell] = n_counted[cell]
        for k in range(weights.shape[1]):
            factor = work.rows.class_weight[k] if frame.is_uniform else 1.0
            weights[cell, k] = factor * counted[cell, k]


@subroutine(allocates=True)
def _histogram(work: TreeWorkspace, index: int) -> tuple[Floats, Ints]:
    cells = slice(index * len(work.cells.key), (index + 1) * len(work.cells.key))
    return work.counts.weights[cells], work.counts.n_rows[cells]


@subroutine(hot=True)
def _clear(weights: Floats, n_rows: Ints) -> None:
    flat = weights.flat
    for i in range(weights.size):
        flat[i] = 0.0
    for cell in range(len(n_rows)):
        n_rows[cell] = 0


@subroutine
def _count_rows(work: TreeWorkspace, keys: Longs, factor: float, step: int, histogram: int) -> None:
    weights, n_rows = _histogram(work, histogram)
    entry_start, entry_cell = work.cells.entry_start, work.cells.entry_cell
    for i in range(len(keys)):
        row, label = row_of(keys[i]), label_of(keys[i])
        weight = factor * work.rows.weight[row]
        for entry in range(entry_start[row], entry_start[row + 1]):
            cell = uint32(entry_cell[uint64(entry)])
            weights[cell, label] += weight
            n_rows[cell] += step


@subroutine
def list_counted(
    weights: Floats, n_rows: Ints, usual: int, frame: Record, class_weights: Floats, present: Longs
) -> int:
    """Fill in one column's usual cell, and list its values that have rows. Returns their number."""
    missing = len(n_rows) - 1
    if usual != NO_USUAL:
        n_rows[usual] = 0
        n_rows[usual] = frame.count - _sum(n_rows)
        if n_rows[usual] == frame.count:
            return 0
    n_present = _list_nonzero(n_rows[:missing], present)
    for k in range(0 if usual == NO_USUAL else len(class_weights)):
        weights[usual, k] = 0.0
        rest = class_weights[k] - weights[missing, k]
        for i in range(n_present):
            rest -= weights[uint64(present[i]), k]
        weights[usual, k] = rest if rest > _RESIDUE * class_weights[k] else 0.0
    return n_present


@subroutine
def _list_nonzero(n_rows: Ints, present: Longs) -> int:
    n_present = 0
    if len(n_rows) <= _FEW_CELLS:
        for cell in range(len(n_rows)):
            present[uint64(n_present)] = cell
            n_present += n_rows[cell] != 0
        return n_present
    for start in range(0, len(n_rows), 64):
        bits = _nonzero_bits(n_rows[start : start + 64])
        while bits:
            present[uint64(n_present)] = start + 63 - leading_zeros(bits & -bits)
            n_present += 1
            bits &= bits - 1
    return n_present


@subroutine(hot=True)
def _sum(n_rows: Ints) -> int:
    result = int32(0)
    for cell in range(len(n_rows)):
        result = int32(result + n_rows[cell])
    return result


@subroutine(hot=True)
def _nonzero_bits(n_rows: Ints) -> int:
    """Vectorised, so that a small node steps over its many empty cells at little cost."""
    bits = 0
    for cell in range(len(n_rows)):
        bits |= int64(n_rows[cell] != 0) << cell
    return bits


@subroutine
def count_and_list(work: TreeWorkspace, frame: Record, column: int, present: Longs) -> int:
    """As ``list_counted``, for a listed column. Its cells are 0 between uses."""
    weights, n_rows = column_cells(work, frame, column)
    keys, codes, n_present = rows_of(frame, work.rows), work.columns.codes[column], 0
    missing = len(n_rows) - 1
    for i in range(len(keys)):
        look_ahead(codes, keys, i)
        code = min(int64(codes[row_of(keys[i])]), missing)
        present[uint64(n_present)] = code << RANK_SHIFT
        n_present += (n_rows[uint64(code)] == 0) & (code != missing)
        n_rows[uint64(code)] += 1
        weights[uint64(code), label_of(keys[i])] += work.rows.weight[row_of(keys[i])]
    if work.state[0].subsets:
        sort_by_rank(present[:n_present], work.rows.spare, work.rows.tally)
    for i in range(n_present):
        present[i] = rank_of(present[i])
    return n_present


@subroutine(allocates=True)
def column_cells(work: TreeWorkspace, frame: Record, column: int) -> tuple[Floats, Ints]:
    """The class weights and rows of each value. The last cell is for missing values."""
    layout, n_cells = work.cells.layout[column], len(work.cells.key)
    start = frame.histogram * n_cells + layout.first_cell
    if layout.method == LISTED:
        start = N_HISTOGRAMS * n_cells
    stop = start + layout.n_values + 1
    return work.counts.weights[start:stop], work.counts.n_rows[start:stop]
