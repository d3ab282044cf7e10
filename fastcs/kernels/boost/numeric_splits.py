"""Splits on a column with an order. ``cells`` is a cumulated histogram from its first cell on."""

import numpy as np
from numba import float32, int32, uint64

from fastcs.kernels.boost.candidates import ROUNDING, best_candidate, place_missing
from fastcs.kernels.boost.gradients import gradient_of, hessian_of
from fastcs.kernels.boost.workspace import LANES, Workspace
from fastcs.kernels.common.arrays import Longs, Record
from fastcs.kernels.jit.compiler import subroutine


@subroutine(forceinline=True)
def open_cuts(node: Record, cells: Longs, n_bins: int, least: int) -> tuple[int, int]:
    """A range of bins outside which a cut leaves one side too little."""
    fewest, most = (
        least - hessian_of(cells[n_bins + 1] - cells[n_bins]),
        hessian_of(node.sums) - least,
    )
    first, end = 0, LANES
    for i in range(1, (n_bins - 1) // LANES + 1):
        hessians = hessian_of(cells[uint64(i * LANES)] - cells[0])
        first += LANES * (hessians < fewest)
        end += LANES * (hessians <= most)
    return first, min(max(first, end), n_bins)


@subroutine(fastmath={"contract", "nsz"})
def unbounded_gain(work: Workspace, node: Record, cells: Longs, n_bins: int, least: int) -> float:
    """The most that the sides of a cut lower twice the loss by, if no step is clipped.

    Cells are read in halves, of which a vector holds twice as many. That loses a carry, which is
    no more than the rounding of one row's gradient.
    """
    start, end = open_cuts(node, cells, n_bins, least)
    state, halves = work.state[0], cells[start:].view(np.int32)
    unit, l2 = float32(state.hessian_unit), float32(work.settings[0].l2)
    all_gradients, all_hessians = float32(gradient_of(node.sums)), int32(hessian_of(node.sums))
    fewest, most = int32(least), int32(all_hessians - least)
    missing, best = cells[n_bins + 1] - cells[n_bins], int32(0)
    for missing_side in range(1, -1 if missing else 0, -1):
        before = cells[0] if missing_side else cells[0] - missing
        for i in range(-((start - end) // LANES) * LANES):
            hessians = int32(halves[uint64(2 * i + 2)] - before)
            first = float32(int32(halves[uint64(2 * i + 3)] - gradient_of(before)))
            second = all_gradients - first
            first_curvature = float32(hessians) * unit + l2
            second_curvature = float32(int32(all_hessians - hessians)) * unit + l2
            gain = first * first * second_curvature + second * second * first_curvature
            bits = np.float32(gain / (first_curvature * second_curvature)).view(np.int32)
            is_allowed = (fewest <= hessians) & (hessians <= most) & (int32(i) < int32(end - start))
            best = max(best, bits if is_allowed else int32(0))
    return np.int32(best).view(np.float32) * state.gradient_unit**2 * (1 + 4 * ROUNDING)


@subroutine
def random_cut(cells: Longs, n_bins: int, draw: float) -> int:
    """A bin from the node's first up to, but without, its last."""
    first, last = 0, n_bins - 1
    while first < last and cells[uint64(first + 1)] == cells[0]:
        first += 1
    while first < last and cells[uint64(last)] == cells[n_bins]:
        last -= 1
    return first + int(draw * (last - first))


@subroutine
def try_cuts(
    work: Workspace,
    node: Record,
    cells: Longs,
    n_bins: int,
    least: int,
    own_gain: float,
    direction: int,
    first: int,
    end: int,
) -> int:
    """Cut after each bin from ``first`` to ``end``, with missing values on either side.

    Returns the best, if it beats the node's split so far; else -1.
    """
    search, missing, cut = work.search, cells[n_bins + 1] - cells[n_bins], -1
    for missing_side in range(1, -1 if missing else 0, -1):
        before = cells[0] if missing_side else cells[0] - missing
        for i in range(end - first):
            sums = cells[uint64(first + i + 1)] - before
            search.gradients[i], search.hessians[i] = gradient_of(sums), hessian_of(sums)
        best = best_candidate(work, node, end - first, least, own_gain, direction, False)
        if best >= 0:
            cut = first + best
            place_missing(node, missing, missing_side)
    # Any edge up to the node's next value parts its rows alike. The middle one is the safest.
    last = cut
    while 0 <= last < n_bins - 1 and cells[last + 2] == cells[cut + 1]:
        last += 1
    return last if last == n_bins - 1 else (cut + last) // 2
