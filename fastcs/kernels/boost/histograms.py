"""A node's histogram: for each bin of each column, the sum of its rows' packed gradients.

It is kept cumulated: a cell holds the sum of all cells before it. Such sums subtract like the bins
themselves, so only the smaller child needs the serial pass. They may wrap around, which a
difference undoes.
"""

from numba import int64, uint32, uint64

from fastcs.kernels.boost.binning import MAX_BINS
from fastcs.kernels.boost.workspace import BLOCK, Workspace
from fastcs.kernels.common.arrays import Ints, Longs
from fastcs.kernels.jit.compiler import subroutine

WEIGHT_STEPS = 2.0**30  # in a weight of 1: these sums are of integers too


@subroutine
def build_histogram(work: Workspace, rows: Ints, cells: Longs) -> None:
    """Rows are gathered in loops of their own, in which their loads from memory overlap."""
    table, gradients, words = work.sample.table, work.gathered[0], work.gathered[1]
    by_row = table.by_row
    for cell in range(len(cells) - 1):
        cells[cell] = 0
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        for i in range(len(block)):
            gradients[i] = work.gradients[uint32(block[i])]
        for word in range(by_row.words.shape[1]):
            for i in range(len(block)):
                words[i] = by_row.words[uint32(block[i]), word]
            first_cells, in_use = by_row.first_cell[8 * word :], gradients[: len(block)]
            if len(first_cells) > 4:
                _add_bytes(words, 8, in_use, first_cells, cells)
            else:
                _add_bytes(words, 4, in_use, first_cells, cells)
        for candidate in range(len(table.about) if len(table.wide) else 0):
            column = table.about[candidate]
            if column.n_bins > MAX_BINS:
                bins, in_use = table.wide[column.slot], cells[column.first_cell :]
                for i in range(len(block)):
                    in_use[uint32(bins[uint32(block[i])])] += gradients[i]
    for i in range(len(by_row.parts)):
        cells[uint64(by_row.parts[i, 1])] += cells[uint64(by_row.parts[i, 0])]
    before = 0
    for cell in range(len(cells) - 1):
        cells[cell], before = before, before + cells[cell]


@subroutine(forceinline=True)
def _add_bytes(words: Longs, n_bytes: int, gradients: Longs, first: Longs, cells: Longs) -> None:
    """``n_bytes`` is a constant, so that each column's histogram has its address in a register."""
    a, b, c, d = cells[first[0] :], cells[first[1] :], cells[first[2] :], cells[first[3] :]
    last = first[n_bytes - 4 :]
    e, f, g, h = cells[last[0] :], cells[last[1] :], cells[last[2] :], cells[last[3] :]
    word = words[0]
    for i in range(len(gradients)):
        gradient, following = gradients[i], words[i + 1]
        a[uint64(word & 255)] += gradient
        b[uint64((word >> 8) & 255)] += gradient
        c[uint64((word >> 16) & 255)] += gradient
        d[uint64((word >> 24) & 255)] += gradient
        if n_bytes == 8:
            e[uint64((word >> 32) & 255)] += gradient
            f[uint64((word >> 40) & 255)] += gradient
            g[uint64((word >> 48) & 255)] += gradient
            h[uint64((word >> 56) & 255)] += gradient
        word = following


@subroutine
def weigh(work: Workspace, rows: Ints) -> int:
    if not work.state[0].is_weighted:
        return len(rows) * int64(WEIGHT_STEPS)
    weight = 0
    for i in range(len(rows)):
        weight += int64(work.sample.weights[uint32(rows[i])] * WEIGHT_STEPS) + 1
    return weight


@subroutine
def subtract(parent: Longs, child: Longs, sibling: Longs) -> None:
    for cell in range(len(parent)):
        sibling[cell] = parent[cell] - child[cell]


@subroutine
def merge_stripes(work: Workspace, histogram: int, start: int, end: int) -> None:
    """Sum those cells over all stripes, into ``work.search.merged``."""
    merged = work.search.merged[start:end]
    for stripe in range(len(work.histograms)):
        of_stripe = work.histograms[stripe, histogram, start:end]
        for cell in range(len(merged)):
            merged[cell] = of_stripe[cell] + (merged[cell] if stripe else 0)
