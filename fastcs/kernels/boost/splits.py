"""A node's best split, from its histogram.

With the sums G and H of its gradients and Hessians, a node steps by v = -G / (H + l2), clipped to
its bounds, and lowers twice the loss by -v·(2G + (H + l2)·v). A split gains what its two sides
lower it by, less what the node does.

Each column first gets a ceiling on its gain, which is quick to find. Only those whose ceiling
tops the best gain so far are searched. Where a function takes ``cells`` and ``n_bins``, the cells
start at the column's first.
"""

import numpy as np
from numba import float32, int32, int64, uint64

from fastcs.kernels.boost.draws import uniform
from fastcs.kernels.boost.gradients import gradient_of, hessian_of
from fastcs.kernels.boost.histograms import merge_shards
from fastcs.kernels.boost.workspace import LANES, Workspace
from fastcs.kernels.common.arrays import Longs, Record
from fastcs.kernels.common.keys import pack, rank_of, row_of
from fastcs.kernels.common.sorting import sort_by_rank
from fastcs.kernels.jit.compiler import subroutine

LEAST_HESSIAN = 1e-3  # of a leaf
_SMOOTHING = 2.0  # Hessians that draw a small category's G / H towards 0
_CHANCE = 1.5  # dispersions for each category: one is expected, and nodes differ
_ROUNDING = 1e-6  # a gain below this share of the node's own is float32's error


@subroutine
def newton_step(work: Workspace, sums: int, low: float, high: float) -> float:
    state = work.state[0]
    curvature = hessian_of(sums) * state.hessian_unit + work.settings[0].l2
    return min(max(-gradient_of(sums) * state.gradient_unit / curvature, low), high)


@subroutine
def find_split(work: Workspace, node: Record, seed: int) -> None:
    """Among columns drawn at random. Leaves the node's gain at 0 if none gains."""
    about, settings, state = work.sample.table.about, work.settings[0], work.state[0]
    # A histogram holds no weights, so a side is taken to weigh in proportion to its Hessians.
    least = hessian_of(node.sums) * (settings.min_cases - 0.5) / node.size
    least = int(min(max(least, LEAST_HESSIAN / state.hessian_unit), 2**30)) + 1
    if node.size < 2 * settings.min_cases or hessian_of(node.sums) < 2 * least:
        return
    gradient = gradient_of(node.sums) * state.gradient_unit
    curvature = hessian_of(node.sums) * state.hessian_unit + settings.l2
    own_gain = -node.step * (2 * gradient + curvature * node.step)
    own_gain += _ROUNDING * abs(own_gain)

    cells = work.histograms[0, node.histogram]
    if len(work.histograms) > 1:
        merge_shards(work, node.histogram, 0, len(cells))
        cells = work.search.merged
    # Where a rare class is commoner than predicted, the gradients vary more than Hessians say.
    misfit = abs(gradient) / (hessian_of(node.sums) * state.hessian_unit)
    dispersion = state.dispersion * (1 + misfit)
    ceilings, n_wanted, highest = work.search.ceilings, settings.n_drawn, 0
    for candidate in range(len(about)):
        column, ceiling = about[candidate], 0.0
        if uniform(seed, candidate) * (len(about) - candidate) < n_wanted:
            n_wanted -= 1
            own, n_bins = cells[column.first_cell :], column.n_bins
            if column.is_categorical:
                ceiling = _excess_variation(work, node, own, n_bins, dispersion)
            elif settings.random_cuts:
                ceiling = np.inf
            else:
                ceiling = _unbounded_gain(work, node, own, n_bins, least) - own_gain
        ceilings[candidate] = ceiling
        highest = candidate if ceiling > ceilings[highest] else highest
    for turn in range(-1, len(about)):
        candidate = highest if turn < 0 else turn
        most, ceilings[candidate] = ceilings[candidate], 0
        if most <= node.gain:
            continue
        column = about[candidate]
        own, n_bins = cells[column.first_cell :], column.n_bins
        if column.is_categorical:
            cut = _try_categories(work, node, own, n_bins, least, own_gain, dispersion, most)
        else:
            first, end = 0, n_bins
            if settings.random_cuts:
                first = _random_cut(own, n_bins, uniform(seed, ~candidate))
                end = first + 1
            direction = work.sample.directions[column.column]
            cut = _try_cuts(work, node, own, n_bins, least, own_gain, direction, first, end)
        if cut >= 0:
            node.candidate, node.cut = candidate, cut


@subroutine(fastmath={"contract", "nsz"})
def _unbounded_gain(work: Workspace, node: Record, cells: Longs, n_bins: int, least: int) -> float:
    """The most that the sides of a cut lower twice the loss by, if no step is clipped.

    Cells are read in halves, of which a vector holds twice as many. That loses a carry, which is
    no more than the rounding of one row's gradient.
    """
    state, halves = work.state[0], cells.view(np.int32)
    unit, l2 = float32(state.hessian_unit), float32(work.settings[0].l2)
    all_gradients, all_hessians = float32(gradient_of(node.sums)), int32(hessian_of(node.sums))
    fewest, most = int32(least), int32(all_hessians - least)
    missing, best = cells[n_bins + 1] - cells[n_bins], int32(0)
    for missing_side in range(1, -1 if missing else 0, -1):
        before = cells[0] if missing_side else cells[0] - missing
        for i in range(-(-n_bins // LANES) * LANES):
            hessians = int32(halves[uint64(2 * i + 2)] - before)
            first = float32(int32(halves[uint64(2 * i + 3)] - gradient_of(before)))
            second = all_gradients - first
            first_curvature = float32(hessians) * unit + l2
            second_curvature = float32(int32(all_hessians - hessians)) * unit + l2
            gain = first * first * second_curvature + second * second * first_curvature
            bits = np.float32(gain / (first_curvature * second_curvature)).view(np.int32)
            is_allowed = (fewest <= hessians) & (hessians <= most) & (int32(i) < int32(n_bins))
            best = max(best, bits if is_allowed else int32(0))
    return np.int32(best).view(np.float32) * state.gradient_unit**2 * (1 + 4 * _ROUNDING)


@subroutine
def _random_cut(cells: Longs, n_bins: int, draw: float) -> int:
    """A bin from the node's first up to, but without, its last."""
    first, last = 0, n_bins - 1
    while first < last and cells[uint64(first + 1)] == cells[0]:
        first += 1
    while first < last and cells[uint64(last)] == cells[n_bins]:
        last -= 1
    return first + int(draw * (last - first))


@subroutine
def _try_cuts(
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
        best = _best_candidate(work, node, end - first, least, own_gain, direction, False)
        if best >= 0:
            cut = first + best
            _place_missing(node, missing, missing_side)
    # Any edge up to the node's next value parts its rows alike. The middle one is the safest.
    last = cut
    while 0 <= last < n_bins - 1 and cells[last + 2] == cells[cut + 1]:
        last += 1
    return last if last == n_bins - 1 else (cut + last) // 2


@subroutine
def _place_missing(node: Record, sums: int, side: int) -> None:
    node.has_missing = sums != 0
    node.missing_side = side if sums else 2 * hessian_of(node.first_sums) < hessian_of(node.sums)


@subroutine
def category_rank(work: Workspace, sums: int) -> int:
    """26 bits that sort as G / (H + a smoothing term) does."""
    state = work.state[0]
    curvature = hessian_of(sums) * state.hessian_unit + _SMOOTHING
    bits = int64(np.float32(gradient_of(sums) * state.gradient_unit / curvature).view(np.int32))
    return (~bits if bits < 0 else bits + 2**31) >> 6


@subroutine
def _excess_variation(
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
def _try_categories(
    work: Workspace,
    node: Record,
    cells: Longs,
    n_bins: int,
    least: int,
    own_gain: float,
    dispersion: float,
    most: float,
) -> int:
    """Cut the node's categories in the order of their ranks. Returns a rank, or -1, as above.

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
    cut = _best_candidate(work, node, n_present - 1, least, own_gain, 0, True)
    if cut < 0:
        return -1
    node.gain, missing = min(node.gain, most), cells[n_bins + 1] - cells[n_bins]
    _place_missing(node, missing, int64(category_rank(work, missing) > rank_of(keys[cut])))
    return rank_of(keys[cut])


@subroutine(fastmath=True)
def _best_candidate(
    work: Workspace,
    node: Record,
    count: int,
    least: int,
    own_gain: float,
    direction: int,
    is_penalised: bool,
) -> int:
    """The best in ``work.search``, if it beats the node's split so far, whose gain and sums it
    then replaces; else -1. A side needs Hessians of ``least``."""
    search, state = work.search, work.state[0]
    gradients, hessians, gains = search.gradients, search.hessians, search.gains
    for i in range(LANES):
        hessians[uint64(count + i)] = 0
    gradient_unit, hessian_unit = float32(state.gradient_unit), float32(state.hessian_unit)
    all_gradients, all_hessians = int32(gradient_of(node.sums)), int32(hessian_of(node.sums))
    l2, low, high = float32(work.settings[0].l2), float32(node.low), float32(node.high)
    fewest, most = int32(least), int32(all_hessians - least)
    sign, baseline, price = float32(direction), float32(own_gain), float32(is_penalised)
    best = int32(0)  # floats above 0 sort as their bits do, and a maximum of integers vectorises
    for i in range(-(-count // LANES) * LANES):
        first_gradient = float32(gradients[i]) * gradient_unit
        second_gradient = float32(int32(all_gradients - gradients[i])) * gradient_unit
        first_curvature = float32(max(hessians[i], int32(1))) * hessian_unit + l2
        second_curvature = (
            float32(max(int32(all_hessians - hessians[i]), int32(1))) * hessian_unit + l2
        )
        first = min(max(-first_gradient / first_curvature, low), high)
        second = min(max(-second_gradient / second_curvature, low), high)
        gain = -first * (first_gradient + first_gradient + first_curvature * first)
        gain -= second * (second_gradient + second_gradient + second_curvature * second)
        gain -= baseline + price * search.penalties[i]
        is_allowed = (fewest <= hessians[i]) & (hessians[i] <= most)
        gain = gain if is_allowed & (sign * (second - first) >= float32(0)) else float32(0)
        gains[i] = gain
        best = max(best, np.float32(gain).view(np.int32))
    gain = np.int32(best).view(np.float32)
    if gain <= node.gain:
        return -1
    for i in range(count):
        if gains[i] == gain:
            node.gain, node.first_sums = gain, (int64(gradients[i]) << 32) | hessians[i]
            return i
    return -1
