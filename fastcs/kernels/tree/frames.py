"""Sending rows down a split, with an explicit stack in place of recursion.

A node's rows are one stretch of a list, rearranged in place. Rows that miss the split's value go
down every branch without being copied: they sit behind the branch whose turn it is, lightened to
its share, and then move on to the next.

    | branch 0 | branch 1 | branch 2 | missing |    branch 2 is visited first, then
    | branch 0 | branch 1 | missing | branch 2 |    branch 1, and so on
"""

from numba import int64, uint32, uint64

from fastcs.kernels.common.arrays import Floats, Longs, Record, Records
from fastcs.kernels.common.columns import UNSORTED
from fastcs.kernels.common.entropy import information
from fastcs.kernels.common.keys import MISSING, look_up_ranks, rank_of, row_of, with_rank
from fastcs.kernels.common.model import LEAF
from fastcs.kernels.common.partition import move_to_end, partition
from fastcs.kernels.common.sorting import sort_by_rank
from fastcs.kernels.common.weights import add_weights, clear_weights, sum_by_class, total
from fastcs.kernels.jit.compiler import subroutine
from fastcs.kernels.tree.workspace import (
    ALL_HELD,
    NONE,
    NONE_HELD,
    Merging,
    RowState,
    TreeWorkspace,
)

# What happens to a frame when it is next on top of the stack.
GROW, COLLAPSE, PRUNE, PROPOSE_RAISING, JUDGE, TRIAL, SUM_TRIAL, DONE = range(8)


@subroutine
def add_node(nodes: Records, state: Record, outcome: int, next_sibling: int) -> int:
    """A new empty leaf."""
    node = nodes[state.n_nodes]
    node.column, node.first_child, node.next_sibling = LEAF, NONE, next_sibling
    node.outcome, node.weight, node.is_current = outcome, 0.0, False
    state.n_nodes += 1
    return state.n_nodes - 1


@subroutine
def push(frames: Records, state: Record, task: int, node: int, start: int, count: int) -> Record:
    """A new frame, which is no branch of any other."""
    frame = frames[state.n_frames]
    frame.task, frame.node, frame.start, frame.count = task, node, start, count
    frame.parent, frame.share, frame.keys_top = NONE, 1.0, 0
    frame.weight, frame.held = 0.0, NONE_HELD
    frame.is_entered = frame.is_leaf = frame.may_regrow = frame.inherits = False
    state.n_frames += 1
    return frame


@subroutine
def enter(frames: Records, frame: Record, rows: RowState, class_weights: Floats) -> None:
    """Take on a share of the parent's missing rows. A root weighs its classes."""
    frame.is_entered = True
    if frame.parent != NONE:
        n_known = frame.count
        frame.count += frames[frame.parent].n_missing
        missing = rows_of(frame, rows)[n_known:]
        for i in range(0 if frame.is_leaf else len(missing)):
            rows.weight[row_of(missing[i])] *= frame.share
    elif frame.task != TRIAL:
        sum_weights(rows_of(frame, rows), frame.is_uniform, rows, class_weights)
        frame.weight = total(class_weights)


@subroutine
def leave(frames: Records, frame: Record, known_marks: Longs, rows: RowState) -> None:
    """Hand the parent's missing rows on, at their former weights."""
    if frame.parent == NONE or frames[frame.parent].n_missing == 0:
        return
    keys, parent = rows_of(frame, rows), frames[frame.parent]
    if frame.is_leaf:
        move_to_end(keys, frame.count - parent.n_missing)
        return
    for i in range(partition(keys, 0, known_marks[parent.column], rows.spare)):
        rows.weight[row_of(keys[i])] /= frame.share


@subroutine
def push_branches(work: TreeWorkspace, index: int, task: int) -> None:
    """Partition a frame's rows by its node's split, and push a frame for each branch that has some.

    Rows that a trial's subtree holds count too. A branch gets a node if it has none, unless this is
    a trial.
    """
    state, frames, nodes, rows = work.state[0], work.stack.frames, work.tree.nodes, work.rows
    frame = frames[index]
    node, keys = nodes[frame.node], rows_of(frame, rows)
    frame.column = node.column
    frame.estimate = frame.error = frame.pool_size = 0.0
    clear_weights(work.stack.pools[index])
    n_low, n_known = _order_by_outcome(work, node, keys)
    frame.n_missing = frame.count - n_known

    start, previous, sibling = 0, NONE, int64(node.first_child)
    while start < n_known or (frame.held != NONE_HELD and sibling != NONE):
        if start == n_known:
            outcome, stop = MISSING, start
        elif n_low != NONE:
            outcome, stop = (0, n_low) if start < n_low else (1, n_known)
        else:
            outcome, stop = rank_of(keys[start]), start + 1
            while stop < n_known and rank_of(keys[stop]) == outcome:
                stop += 1
        if frame.held != NONE_HELD and sibling != NONE and nodes[sibling].outcome < outcome:
            outcome, stop = int64(nodes[sibling].outcome), start
        while sibling != NONE and nodes[sibling].outcome < outcome:
            previous, sibling = sibling, nodes[sibling].next_sibling
        child = sibling if sibling != NONE and nodes[sibling].outcome == outcome else NONE
        if child == NONE and task != TRIAL:
            child = add_node(nodes, state, outcome, sibling)
            if previous == NONE:
                node.first_child = child
            else:
                nodes[previous].next_sibling = child
        if child != NONE:
            previous, sibling = child, nodes[child].next_sibling
        branch = push(frames, state, task, child, frame.start + start, stop - start)
        branch.parent, branch.is_uniform = index, frame.is_uniform and frame.n_missing == 0
        branch.is_leaf = task != GROW and (child == NONE or nodes[child].column == LEAF)
        branch.may_regrow, branch.held = frame.may_regrow, frame.held
        start = stop


@subroutine
def _order_by_outcome(work: TreeWorkspace, node: Record, keys: Longs) -> tuple[int, int]:
    """Returns the number of rows with outcome 0, and of those with any outcome, which come first.

    With more than two outcomes, the first number is NONE and a row's outcome replaces its rank.
    """
    column, rows, n_known = work.columns.about[node.column], work.rows, len(keys)
    look_up_ranks(keys, work.columns.codes[node.column])
    n_low = 0
    is_two_way = column.slot != UNSORTED or column.n_categories <= 2
    if is_two_way:
        last_rank = int64(node.last_rank) if column.slot != UNSORTED else 0
        n_low = partition(keys, last_rank, None, rows.spare)
    if column.has_missing:
        n_known = n_low + partition(keys[n_low:], MISSING - 1, None, rows.spare)
    if is_two_way:
        return n_low, n_known
    if node.n_routes:
        _write_outcomes(work, node, keys[:n_known], work.merging)
    sort_by_rank(keys[:n_known], rows.spare, rows.tally)
    return NONE, n_known


@subroutine
def _write_outcomes(
    work: TreeWorkspace, node: Record, keys: Longs, merging: Merging | None
) -> None:
    """Put each row's outcome in the place of its code."""
    if merging is None:  # only subsets have routes
        return
    routes = work.tree.routes[node.first_route : node.first_route + node.n_routes]
    route_of_code = work.counts.group[work.cells.layout[node.column].first_cell :]
    for i in range(len(routes)):
        route_of_code[routes[i, 0]] = i
    for i in range(len(keys)):
        code = rank_of(keys[i])
        # Other nodes leave their marks in the table, so a hit is checked.
        route = min(uint32(route_of_code[uint64(code)]), uint32(len(routes) - 1))
        outcome = int64(routes[route, 1]) if routes[route, 0] == code else len(routes)
        keys[i] = with_rank(keys[i], outcome)


@subroutine
def sum_branch_weights(work: TreeWorkspace, index: int) -> None:
    """Weigh the branches that were just pushed, and share out the rows that miss the split's value.

    A branch's share is its part of the known rows' cost-free weight.
    """
    frames, rows, end = work.stack.frames, work.rows, work.state[0].n_frames
    frame = frames[index]
    held = work.tree.class_weights if frame.held == ALL_HELD else work.tree.complete_weights
    for place in range(index + 1, end):
        branch, class_weights = frames[place], work.stack.class_weights[place]
        sum_weights(rows_of(branch, rows), frame.is_uniform, rows, class_weights)
        if frame.held != NONE_HELD and branch.node != NONE:
            add_weights(class_weights, held[branch.node], 1.0)
        branch.weight = total(class_weights)
    frame.missing_excess = 0.0
    if frame.n_missing == 0:
        return
    missing, known = work.scan.classes[0], 0.0
    sum_weights(
        rows_of(frame, rows)[frame.count - frame.n_missing :], frame.is_uniform, rows, missing
    )
    frame.missing_excess = total(missing) - _cost_free(missing, rows.cost_factor)
    for place in range(index + 1, end):
        frames[place].share = _cost_free(work.stack.class_weights[place], rows.cost_factor)
        known += frames[place].share
    for place in range(index + 1, end):
        branch, class_weights = frames[place], work.stack.class_weights[place]
        branch.share /= known
        add_weights(class_weights, missing, branch.share)
        branch.weight = total(class_weights)


@subroutine
def _cost_free(class_weights: Floats, cost_factor: Floats) -> float:
    result = 0.0
    for k in range(len(class_weights)):
        result += class_weights[k] / cost_factor[k]
    return result


@subroutine
def sum_weights(keys: Longs, is_uniform: bool, rows: RowState, class_weights: Floats) -> None:
    """Rows that weigh what their class does are only counted."""
    sum_by_class(keys, rows.weight[: 0 if is_uniform else len(rows.weight)], class_weights)
    if is_uniform:
        for k in range(len(class_weights)):
            class_weights[k] *= rows.class_weight[k]


@subroutine(allocates=True)
def rows_of(frame: Record, rows: RowState) -> Longs:
    return rows.list[frame.start : frame.start + frame.count]


@subroutine(allocates=True)
def other_rows(parent: Record, frame: Record, rows: RowState, behind: int) -> Longs:
    """The parent's rows that a branch does not get: those before its own, or those ``behind``."""
    start = frame.start + frame.count if behind else parent.start
    return rows.list[start : parent.start + parent.count if behind else frame.start]


@subroutine
def known_information(known: Floats, frame: Record) -> float:
    """Of the rows that have a value in some column. Mostly they are all the frame's rows."""
    return frame.information if total(known) == frame.weight else information(known)
