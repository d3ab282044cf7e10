"""A node's class weights in each cell of the counted columns.

Most splits peel off a few rows. The largest branch then *inherits* its parent's histogram, and
takes out the rows that it did not get.
"""

from numba import uint32, uint64

from fastcs.kernels.common.arrays import Floats, Ints, Longs, Record, Records
from fastcs.kernels.common.keys import label_of, row_of
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.cells import NO_USUAL
from fastcs.kernels.tree.frames import other_rows, rows_of
from fastcs.kernels.tree.workspace import N_HISTOGRAMS, NONE, TreeWorkspace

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
def fill_histogram(work: TreeWorkspace, frame: Record) -> None:
    n_cells, rows = len(work.cells.key), work.rows
    cells = slice(frame.histogram * n_cells, (frame.histogram + 1) * n_cells)
    weights, n_rows, own = (
        work.counts.weights[cells],
        work.counts.n_rows[cells],
        rows_of(frame, rows),
    )
    frame.counted_weight = frame.weight
    if n_cells == 0:
        return
    if not frame.inherits:
        _clear(weights, n_rows)
        _count_rows(work, own, 1.0, 1, weights, n_rows)
        return
    parent = work.stack.frames[frame.parent]
    frame.counted_weight = parent.counted_weight
    for side in range(2):
        _count_rows(work, other_rows(parent, frame, rows, side), -1.0, -1, weights, n_rows)
    # Rows that miss the parent's value stay, and are down to their share already.
    missing = own[frame.count - parent.n_missing :]
    _count_rows(work, missing, 1 - 1 / frame.share, 0, weights, n_rows)


@subroutine(hot=True)
def _clear(weights: Floats, n_rows: Ints) -> None:
    flat = weights.flat
    for i in range(weights.size):
        flat[i] = 0.0
    for cell in range(len(n_rows)):
        n_rows[cell] = 0


@subroutine
def _count_rows(
    work: TreeWorkspace, keys: Longs, factor: float, step: int, weights: Floats, n_rows: Ints
) -> None:
    entry_start, entry_cell = work.cells.entry_start, work.cells.entry_cell
    for i in range(len(keys)):
        row, label = row_of(keys[i]), label_of(keys[i])
        weight = factor * work.rows.weight[row]
        for entry in range(entry_start[row], entry_start[row + 1]):
            cell = uint32(entry_cell[uint64(entry)])
            weights[cell, label] += weight
            n_rows[cell] += step


@subroutine(allocates=True)
def column_counts(
    work: TreeWorkspace, frame: Record, class_weights: Floats, layout: Record
) -> tuple[Floats, Ints]:
    """One column's cells, with the usual one filled in. The last is for missing values."""
    start = frame.histogram * len(work.cells.key) + layout.first_cell
    cells = slice(start, start + layout.n_values + 1)
    weights, n_rows, usual = work.counts.weights[cells], work.counts.n_rows[cells], layout.usual
    if usual != NO_USUAL:
        n_rows[usual], n_others = 0, 0
        for cell in range(len(n_rows)):
            n_others += n_rows[cell]
        n_rows[usual] = frame.count - n_others
        for k in range(len(class_weights)):
            weights[usual, k], rest = 0.0, class_weights[k]
            for cell in range(len(n_rows) if n_others else 0):
                rest -= weights[cell, k]
            weights[usual, k] = rest if rest > _RESIDUE * class_weights[k] else 0.0
    return weights, n_rows
