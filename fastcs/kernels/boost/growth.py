"""Growing boosted trees, the leaf that gains most first, in steps that stripes can take together.

Between two steps, each stripe waits for the others. Within a step it writes only its own rows and
histograms, and reads of the others' only what they finished in an earlier one.
"""

from typing import Any

from numba import float32, int64, uint32, uint64

from fastcs.kernels.boost.binning import MAX_BINS
from fastcs.kernels.boost.category_splits import category_rank
from fastcs.kernels.boost.draws import derive
from fastcs.kernels.boost.gradients import pack_gradients, sum_blocks, update_probabilities
from fastcs.kernels.boost.histograms import (
    WEIGHT_STEPS,
    build_histogram,
    merge_stripes,
    subtract,
    weigh,
)
from fastcs.kernels.boost.splits import find_split, newton_step
from fastcs.kernels.boost.workspace import MAX_FOLDS, NO_FOLD, Workspace
from fastcs.kernels.common.arrays import Bytes, Ints, Record, Records, Singles
from fastcs.kernels.jit.compiler import kernel, subroutine

MAX_VALUE = 4.0  # of a leaf. Where a class is rare, Newton's first step is far too long

_SUM, _START, _SPLIT = range(3)  # a tree's stages


@kernel(allocates=False)
def advance(work: Workspace, scores: Singles, n_steps: int) -> bool:
    """Take up to ``n_steps``. True once the last tree is grown, or there is no room for another."""
    state = work.state[0]
    for _ in range(n_steps):
        nodes, score = work.nodes[state.n_finished], state.tree % len(scores)
        if state.stage == _SUM:
            if score == 0:
                update_probabilities(work, scores)
            sum_blocks(work, score)
            state.stage = _START
        elif state.stage == _START:
            pack_gradients(work, score)
            _start_tree(work, nodes[0])
            state.stage = _SPLIT
        elif not _split_best_leaf(work, nodes):
            _add_tree(work, nodes[: state.n_nodes], scores[score])
            work.n_nodes[state.n_finished] = state.n_nodes
            state.tree, state.n_finished, state.stage = state.tree + 1, state.n_finished + 1, _SUM
            most_routes = work.settings[0].max_leaves * len(work.side_of_bin)
            is_full = state.n_routes + most_routes > len(work.routes)
            if is_full or state.n_finished == len(work.nodes) or state.tree == state.last_tree:
                return True
    return False


@subroutine
def _start_tree(work: Workspace, root: Record) -> None:
    state, settings = work.state[0], work.settings[0]
    root.start, root.held_end = state.first_row, state.last_row
    root.end = root.held_start = _list_rows(work)
    root.high = MAX_VALUE / settings.learning_rate
    root.low, root.histogram = -root.high, 0
    rows, cells = work.rows[root.start : root.end], work.histograms[state.stripe, 0]
    build_histogram(work, rows, cells)
    cells[-1] = weigh(work, rows)
    state.n_nodes, state.spare_histogram = 1, 1


@subroutine
def _list_rows(work: Workspace) -> int:
    """The stripe's rows to learn from, then the held-out ones. Returns where those start."""
    state = work.state[0]
    start, end = state.first_row, state.last_row
    rows, spare = work.rows[start:end], work.spare_rows[start:end]
    for i in range(len(rows)):
        rows[i] = start + i
    if state.fold == NO_FOLD:
        return end
    for fold in range(MAX_FOLDS):
        work.side_of_bin[fold] = fold == state.fold
    return start + _separate(work.sample.folds, work.side_of_bin, rows, spare)


@subroutine
def _split_best_leaf(work: Workspace, nodes: Records) -> bool:
    """Search the newest nodes, then split a leaf. False if the tree is finished."""
    state, n_cells = work.state[0], work.histograms.shape[2]
    if state.n_nodes == 1:
        _sum_root(work, nodes[0])
    for new in range(max(state.n_nodes - 2, 0), state.n_nodes):
        node = nodes[new]
        merge_stripes(work, node.histogram, n_cells - 1, n_cells)
        node.size, node.gain, node.first_child = work.search.merged[-1] / WEIGHT_STEPS, 0.0, 0
        if state.n_nodes < len(nodes) and node.sums:
            find_split(work, node, derive(derive(state.seed, state.tree), new))
    if state.n_nodes == len(nodes):
        return False
    best, best_gain = -1, 0.0
    for i in range(state.n_nodes):
        if not nodes[i].first_child and nodes[i].gain > best_gain:
            best, best_gain = i, nodes[i].gain
    if best < 0:
        return False
    node, first, second = nodes[best], nodes[state.n_nodes], nodes[state.n_nodes + 1]
    node.first_child = state.n_nodes
    state.n_nodes += 2
    _choose_sides(work, node)
    _bound_children(work, node, first, second)
    _divide_rows(work, node, first, second, state.n_nodes < len(nodes))
    return True


@subroutine
def _sum_root(work: Workspace, root: Record) -> None:
    """Every row is in one bin of the first column."""
    about = work.sample.table.about
    n_bins = about[0].n_bins + 1 if len(about) else 0
    merge_stripes(work, 0, n_bins, n_bins + 1)
    root.sums = work.search.merged[n_bins]
    root.step = newton_step(work, root.sums, root.low, root.high) if root.sums else 0.0


@subroutine
def _choose_sides(work: Workspace, node: Record) -> None:
    """Fill ``side_of_bin``, and list the node's routes."""
    state, table, sides = work.state[0], work.sample.table, work.side_of_bin
    column = table.about[node.candidate]
    node.first_route = state.n_routes
    if column.is_categorical:
        start, cells = column.first_cell, work.search.merged
        merge_stripes(work, node.histogram, start, start + column.n_bins + 1)
        for i in range(column.n_bins):
            sums = cells[start + i + 1] - cells[start + i]
            sides[i] = category_rank(work, sums) > node.cut if sums else node.missing_side
            work.routes[state.n_routes] = 2 * table.cell_value[start + i] + sides[i]
            state.n_routes += sums != 0
    else:
        for i in range(column.n_bins):
            sides[i] = i > node.cut
    sides[column.n_bins] = node.missing_side
    node.n_routes = state.n_routes - node.first_route


@subroutine
def _bound_children(work: Workspace, node: Record, first: Record, second: Record) -> None:
    """Under a split on a monotone column, no step may cross the middle of the two sides' steps."""
    first.sums, second.sums = node.first_sums, node.sums - node.first_sums
    for child in (first, second):
        child.low, child.high = node.low, node.high
        child.step = newton_step(work, child.sums, node.low, node.high)
    direction = work.sample.directions[work.sample.table.about[node.candidate].column]
    if direction:
        lower, upper = (first, second) if direction > 0 else (second, first)
        lower.high = upper.low = (first.step + second.step) / 2
        # The search, in float32, may have missed that they just cross.
        lower.step, upper.step = min(lower.step, lower.high), max(upper.step, upper.low)


@subroutine
def _divide_rows(
    work: Workspace, node: Record, first: Record, second: Record, needs_histograms: bool
) -> None:
    """Only the smaller child's histogram is built: the other is what remains of the parent's."""
    state = work.state[0]
    first.start, second.end = node.start, node.end
    first.end = second.start = _partition(work, node, node.start, node.end)
    first.held_start, second.held_end = node.held_start, node.held_end
    first.held_end = second.held_start = _partition(work, node, node.held_start, node.held_end)

    # Other stripes may still be reading the parent's, so it is free only from the next step on.
    first.histogram, second.histogram = state.spare_histogram, state.n_nodes // 2 + 1
    state.spare_histogram = node.histogram
    is_smaller = first.end - first.start <= second.end - second.start
    small, large = (first, second) if is_smaller else (second, first)
    stripe_histograms, rows = work.histograms[state.stripe], work.rows[small.start : small.end]
    weight = stripe_histograms[small.histogram, -1] = weigh(work, rows)
    rest = stripe_histograms[large.histogram, -1] = stripe_histograms[node.histogram, -1] - weight
    # Only a lone stripe knows yet whether both children are too light to split.
    can_split = max(weight, rest) / WEIGHT_STEPS >= 2 * work.settings[0].min_cases
    if needs_histograms and (can_split or len(work.histograms) > 1):
        build_histogram(work, rows, stripe_histograms[small.histogram])
        subtract(
            stripe_histograms[node.histogram],
            stripe_histograms[small.histogram],
            stripe_histograms[large.histogram],
        )


@subroutine
def _partition(work: Workspace, node: Record, start: int, end: int) -> int:
    """Returns where the second child's rows start."""
    table, rows, spare = work.sample.table, work.rows[start:end], work.spare_rows[start:end]
    column = table.about[node.candidate]
    if column.n_bins > MAX_BINS:
        return start + _separate(table.wide[column.slot], work.side_of_bin, rows, spare)
    return start + _separate(table.narrow[column.slot], work.side_of_bin, rows, spare)


@subroutine
def _separate(bins: Any, side_of_bin: Bytes, rows: Ints, spare: Ints) -> int:
    """Put the rows of side 0 first, and count them. Both sides keep their order."""
    n_first = n_second = 0
    for i in range(len(rows)):
        row = rows[i]
        side = int64(side_of_bin[uint32(bins[uint32(row)])])
        # Both sides get the row and one keeps it: a branch would be a coin toss.
        rows[uint64(n_first)] = spare[uint64(n_second)] = row
        n_first, n_second = n_first + 1 - side, n_second + side
    _copy(spare, rows[n_first:])
    return n_first


@subroutine
def _copy(source: Ints, target: Ints) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@subroutine
def _add_tree(work: Workspace, nodes: Records, scores: Singles) -> None:
    for i in range(len(nodes)):
        node = nodes[i]
        if not node.first_child:
            value = float32(node.step * work.settings[0].learning_rate)
            for row in work.rows[node.start : node.end]:
                scores[uint32(row)] += value
            for row in work.rows[node.held_start : node.held_end]:
                scores[uint32(row)] += value
