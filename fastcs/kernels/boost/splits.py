"""A node's best split, from its histogram.

With the sums G and H of its gradients and Hessians, a node steps by v = -G / (H + l2), clipped to
its bounds, and lowers twice the loss by -v·(2G + (H + l2)·v). A split gains what its two sides
lower it by, less what the node does.

Each column first gets a ceiling on its gain, which is quick to find. Only those whose ceiling
tops the best gain so far are searched.
"""

import numpy as np

from fastcs.kernels.boost.candidates import ROUNDING
from fastcs.kernels.boost.category_splits import excess_variation, try_categories
from fastcs.kernels.boost.draws import uniform
from fastcs.kernels.boost.gradients import gradient_of, hessian_of
from fastcs.kernels.boost.histograms import merge_stripes
from fastcs.kernels.boost.numeric_splits import open_cuts, random_cut, try_cuts, unbounded_gain
from fastcs.kernels.boost.workspace import Workspace
from fastcs.kernels.common.arrays import Record
from fastcs.kernels.jit.compiler import subroutine

LEAST_HESSIAN = 1e-3  # of a leaf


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
    own_gain += ROUNDING * abs(own_gain)

    cells = work.histograms[0, node.histogram]
    if len(work.histograms) > 1:
        merge_stripes(work, node.histogram, 0, len(cells))
        cells = work.search.merged
    # Where a rare class is commoner than predicted, the gradients vary more than Hessians say.
    misfit = abs(gradient) / (hessian_of(node.sums) * state.hessian_unit)
    dispersion = state.dispersion * (1 + misfit)
    ceilings, n_wanted, highest = work.search.ceilings, settings.n_drawn, 0
    for candidate in range(len(about)):
        column, ceiling = about[candidate], 0.0
        n_left = len(about) - candidate
        if n_wanted == n_left or uniform(seed, candidate) * n_left < n_wanted:
            n_wanted -= 1
            column_cells, n_bins = cells[column.first_cell :], column.n_bins
            if column.is_categorical:
                ceiling = excess_variation(work, node, column_cells, n_bins, dispersion)
            elif settings.random_cuts:
                ceiling = np.inf
            else:
                ceiling = unbounded_gain(work, node, column_cells, n_bins, least) - own_gain
        ceilings[candidate] = ceiling
        highest = candidate if ceiling > ceilings[highest] else highest
    for turn in range(-1, len(about)):
        candidate = highest if turn < 0 else turn
        most, ceilings[candidate] = ceilings[candidate], 0
        if most <= node.gain:
            continue
        column = about[candidate]
        column_cells, n_bins = cells[column.first_cell :], column.n_bins
        if column.is_categorical:
            cut = try_categories(
                work, node, column_cells, n_bins, least, own_gain, dispersion, most
            )
        else:
            if settings.random_cuts:
                first = random_cut(column_cells, n_bins, uniform(seed, ~candidate))
                end = first + 1
            else:
                first, end = open_cuts(node, column_cells, n_bins, least)
            direction = work.sample.directions[column.column]
            cut = try_cuts(work, node, column_cells, n_bins, least, own_gain, direction, first, end)
        if cut >= 0:
            node.candidate, node.cut = candidate, cut
