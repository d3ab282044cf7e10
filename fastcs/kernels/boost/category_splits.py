"""Splits on categories. ``cells`` is a cumulated histogram from the column's first cell on."""

import numpy as np
from numba import float32, int64, uint64

from fastcs.kernels.boost.candidates import best_candidate, place_missing
from fastcs.kernels.boost.gradients import gradient_of, hessian_of
from fastcs.kernels.boost.workspace import Workspace
from fastcs.kernels.common.arrays import Longs, Record
from fastcs.kernels.common.keys import pack, rank_of, row_of
from fastcs.kernels.common.sorting import sort_by_rank
from fastcs.kernels.jit.compiler import subroutine

_SMOOTHING = 2.0  # Hessians that draw a small category's G / H towards 0
_CHANCE = 1.5  # dispersions for each category: one is expected, and nodes differ


@subroutine
def category_rank(work: Workspace, sums: int) -> int:
    """26 bits that sort as G / (H + a smoothing term) does."""
    state = work.state[0]
    curvature = hessian_of(sums) * state.hessian_unit + _SMOOTHING
    bits = int64(np.float32(gradient_of(sums) * state.gradient_unit / curvature).view(np.int32))
    return (~bits if bits < 0 else bits + 2**31) >> 6


@subroutine
def excess_variation(
    work: Workspace, node: Record, cells: Longs, n_bins: int, dispersion: float
) -> float:
    """What a leaf for each category would gain, less what all but two may by chance."""
    state, n_present = work.state[0], 0
    mean, variation = gradient_of(node.sums) / hessian_of(node.sums), 0.0
    for i in range(n_bins + 1):
        sums = cells[i + 1] - cells[i]
        surplus = gradient_of(sums) - mean * hessian_of(sums)
        variation += surplus * surplus / max(hessian_of(sums), 1)
        n_present += sums != 0
    variation *= state.gradient_unit**2 / state.hessian_unit
    # float32 rounds away what the order of the categories left in the sum.
    return float32(variation - _CHANCE * dispersion * (n_present - 2)) * (n_present > 1)


@subroutine
def try_categories(
    work: Workspace,
    node: Record,
    cells: Longs,
    n_bins: int,
    least: int,
    own_gain: float,
    dispersion: float,
    most: float,
) -> int:
    """Cut the node's categories in the order of their ranks. Returns the last rank of the first
    side, if that beats the node's split so far; else -1.

    To choose j of k categories is to look at C(k, j) splits, and the best gains about log C(k, j)
    dispersions by chance. That is taken off, or a column of codes would be learned by heart.
    Categories of a row or two can beat that estimate, so a split is also credited with no more
    than ``most``: what all categories differ by beyond chance.
    """
    search, keys, n_present = work.search, work.search.keys, 0
    for i in range(n_bins + 1):
        keys[uint64(n_present)] = pack(category_rank(work, cells[i + 1] - cells[i]), i, 0)
        n_present += cells[i + 1] != cells[i]
    sort_by_rank(keys[:n_present], search.spare_keys, search.tally)
    sums, logs = 0, search.log_factorials
    for i in range(n_present - 1):
        sums += cells[row_of(keys[i]) + 1] - cells[row_of(keys[i])]
        # Only their codes could part two categories of one rank.
        is_tied = rank_of(keys[i]) == rank_of(keys[i + 1])
        search.gradients[i] = gradient_of(sums)
        search.hessians[i] = 0 if is_tied else hessian_of(sums)
        choices = logs[n_present] - logs[i + 1] - logs[n_present - i - 1]
        search.penalties[i] = dispersion * (choices - logs[2])
    cut = best_candidate(work, node, n_present - 1, least, own_gain, 0, True)
    if cut < 0:
        return -1
    node.gain, missing = min(node.gain, most), cells[n_bins + 1] - cells[n_bins]
    place_missing(node, missing, int64(category_rank(work, missing) > rank_of(keys[cut])))
    return rank_of(keys[cut])
